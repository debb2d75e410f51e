#!/bin/bash
# Matching a profile's names to symbols, and accounting for every sample.
. "$(dirname "$0")/../../helpers/harness.sh"
only_x86_64
. "$root/tests/helpers/layout.sh"
need gcc g++ clang-19 jq

# Aliases, and COMDAT copies, share their samples.
cat >shape.h <<'EOF'
struct Shape { int sides; Shape(); };
template <class T> __attribute__((noinline)) T twice(T x) { return x + x; }
EOF
cat >a.cpp <<'EOF'
#include "shape.h"
Shape::Shape() : sides(twice(2)) {}
extern "C" int real(int x) { return x + 1; }
extern "C" int nickname(int) __attribute__((alias("real")));
EOF
printf '#include "shape.h"\nint other(int x) { return twice(x); }\n' >b.cpp
g++ -O1 -ffunction-sections -c a.cpp b.cpp
profile _ZN5ShapeC1Ev:60 _ZN5ShapeC2Ev:60 _Z5twiceIiET_S0_:200 nickname:200 >p
expect_classes '_ZN5ShapeC1Ev=hot/profile _ZN5ShapeC2Ev=hot/profile _Z5twiceIiET_S0_=hot/profile,hot/profile
    real=hot/profile nickname=hot/profile' -p p --hot-count=100 a.o b.o
expect_match 'functions: 3 hot' stderr
expect_match '100.0% matched' stderr
expect_no_match ambiguous stderr

# Suffixes, on either side.
symbols() {
    local name
    for name; do
        printf '.section ".text.%s","ax",@progbits\n.type "%s",@function\n"%s": ret\n' "$name" "$name" "$name"
    done | gcc -xassembler -c - -o symbols.o
}
for suffix in .llvm.123 .__uniq.456 .isra.0 .part.0 .constprop.0 .lto_priv.0 .constprop.0.isra.0 .__uniq.4.llvm.5; do
    symbols "with$suffix" without bystander
    profile with:100 "without$suffix:100" >p
    expect_classes "with$suffix=hot/profile without=hot/profile bystander=neutral/unsampled" -p p symbols.o
done
symbols f.llvm.222 g.__uniq.1 g.__uniq.2
profile f.llvm.111:100 g.__uniq.1:100 >p
expect_classes 'f.llvm.222=hot/profile g.__uniq.1=hot/profile g.__uniq.2=neutral/unsampled' -p p symbols.o

# Statics of one name cannot be told apart, unless the compiler names them apart.
for name in one two; do
    printf 'static __attribute__((noinline)) int st(int x) { return x * %d; }\nint %s(int x) { return st(x) + 1; }\n' \
        ${#name} $name >$name.c
done
clang-19 -O2 -ffunction-sections -c one.c two.c
profile st:100 >p
expect_classes 'st=hot/profile,hot/profile' -p p one.o two.o
expect_match 'ambiguous.*: st; .*-funique-internal-linkage-names' stderr
clang-19 -O2 -ffunction-sections -funique-internal-linkage-names -c one.c two.c
unique() { nm "$1" | awk '/__uniq/ { print $3 }'; }
profile "$(unique two.o):100" >p
expect_classes "$(unique one.o)=neutral/unsampled $(unique two.o)=hot/profile" -p p one.o two.o

# An IFUNC's samples are not its resolver's, and an overridden weak function is dead.
cat >c.c <<'EOF'
__attribute__((target_clones("default", "avx2"))) int cloned(int x) { return x + 1; }
__attribute__((weak)) int hook(int x) { return x; }
EOF
echo 'int hook(int x) { return x * 9; }' >d.c
gcc -O2 -ffunction-sections -c c.c d.c
profile cloned:100 hook:100 >p
expect_classes 'cloned.default=hot/profile cloned.avx2=hot/profile cloned.resolver=neutral/unsampled
    hook=neutral/overridden,hot/profile' -p p c.o d.o

# Every sample is matched, inlined, defined elsewhere or gone.
cat >e.c <<'EOF'
int outside(int);
static inline int helper(int x) { return x * 7; }
int host(int x) { return outside(helper(x)); }
EOF
gcc -O2 -ffunction-sections -c e.c
{
    printf 'host:700:1\n 1: 400\n 2: helper:300\n  1: 300\n'
    profile outside:200 removed:100
} >p
expect_status 0 hotcold classify -p p --format=json e.o
expect_equal "$(jq -c '[.samples, .gone[].function, .functions[].samples]' stdout)" \
    '[{"total":1000,"matched":400,"inlined":300,"external":200,"gone":100},"removed",700]'
expect_match '40.0% matched, 30.0% inlined into callers, 20.0% defined elsewhere, 10.0% gone' stderr
expect_match 'the profile is stale.*: removed$' stderr

# Names, 0x GUIDs, decimal GUIDs and the order of records make no difference.
need llvm-profdata-19
rm ./*.o
lisp_objects gcc gcc -O2 -ffunction-sections -fPIC
llvm-profdata-19 merge --sample --extbinary --use-md5 "$lisp/lisp.prof" -o md5
llvm-profdata-19 merge --sample --text md5 -o decimal
sed "s/\\beval\\b/$(hotcold classify -q -p md5 --format=json eval.o | jq -r '.functions[] | select(.function == "eval").guid')/g" \
    "$lisp/lisp.prof" >mixed
expect_match '^\[0x' mixed
for command in script order 'order --linker=gold' 'script --budget=2K' 'classify --format=tsv'; do
    read -ra words <<<"$command"
    hotcold "${words[@]}" -q -p "$lisp/lisp.prof" -j1 ./*.o >wanted
    for name in md5 decimal mixed; do
        hotcold "${words[@]}" -q -p $name -j3 ./*.o >"with-$name"
        expect_same "with-$name" wanted
    done
done
