#!/bin/bash
# LLVM's tools read what convert writes, and clang compiles the same code from it.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/profiles.sh"
need llvm-profdata-14 llvm-profdata-19 llvm-profdata-22 clang-19 clang-22

for name in flat nested contexts probes probe-contexts; do
    expect_llvm_round_trip 19 "$profiles/$name.prof"
done
expect_llvm_round_trip 14 "$profiles/contexts.prof"
expect_llvm_round_trip 22 "$profiles/probes.prof"
expect_llvm_round_trip 22 "$profiles/vtables.prof"

# expect_same_code PROFILE SOURCE CC FLAG...
expect_same_code() {
    local form compile=("${@:3}" -O2 -gline-tables-only -ffunction-sections -c "$2")
    "${compile[@]}" -o plain.o
    "${compile[@]}" -fprofile-sample-use="$1" -o wanted.o
    if cmp -s plain.o wanted.o; then
        fail "$1 makes no difference"
    fi
    for form in --to=text --compress '--md5 --to=extbinary'; do
        # shellcheck disable=SC2086
        hotcold convert -q $form "$1" -o converted
        "${compile[@]}" -fprofile-sample-use=converted -o got.o
        expect_same got.o wanted.o
    done
}

expect_same_code "$root/fixtures/lisp/lisp.prof" "$root/fixtures/lisp/heap.c" clang-19 -fdebug-info-for-profiling

cat >code.c <<'END'
volatile int n;
__attribute__((noinline)) static void peek(void) { n++; }
static void next_token(void) { for (int i = 0; i < n; i++) peek(); }
void parse(void) { peek();
    if (n)
        next_token();
    next_token(); }
END
expect_same_code "$profiles/nested.prof" code.c clang-22

# A build with probes names its statics by the source's path, and checks each function's checksum.
clang-19 -O2 -fpseudo-probe-for-profiling -S -emit-llvm code.c -o code.ll
sed -nE 's/^![0-9]+ = !\{i64 -?[0-9]+, i64 ([0-9]+), !"(.*)"\}/\2:9000:9000\n 1: 9000\n !CFGChecksum: \1/p' code.ll >probes.prof
expect_match 'peek.*__uniq' probes.prof
expect_same_code probes.prof code.c clang-19 -fpseudo-probe-for-profiling
