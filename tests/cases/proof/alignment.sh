#!/bin/bash
# A function whose address anything in the link can see keeps its alignment, and room for a patch at its entry.
# shellcheck disable=SC2034,SC2154 # link.sh sets linkers, and blocks.sh reads seed
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/proof.sh
. "$root/tests/helpers/proof.sh"

# taker PREFIX FLAG...: the array of addresses, which it knows by names with that prefix.
taker() {
    gcc -O2 -fPIC -I"$programs" -DTAKER="$1" "$programs/proof/patched.c" "${@:2}"
}

functions=(tiny_a tiny_b tiny_c large_a)
taker '' -c -o taker.o
taker '' -shared -o libtaker.so
taker __real_ -c -o wrapping.o
taker other_ -c -o aliasing.o
defsyms=()
wraps=()
for name in "${functions[@]}"; do
    defsyms+=("-Wl,--defsym=other_$name=$name")
    wraps+=("-Wl,--wrap=$name")
    echo "other_$name = $name;"
done >aliases.ld

for compiler in 'gcc -O2' 'clang-19 -O2 -ffunction-sections'; do
    build patched.c "$compiler"
    same_program gcc main.o taker.o
    for linker in "${linkers[@]}"; do
        same_program gcc -fuse-ld="$linker" main.o -L. -ltaker -Wl,-rpath,"$work"
    done
    same_program gcc main.o aliasing.o "${defsyms[@]}"
    same_program gcc main.o aliasing.o aliases.ld
done
# gold and GNU ld leave alone the references within the object that defines a name.
same_program gcc -fuse-ld=bfd main.o wrapping.o "${wraps[@]}"
caught link 'alignment|overwrite' '--blocks -p counted.prof' gcc -fuse-ld=lld main.o -L. -ltaker -Wl,-rpath,"$work"

echo 'keep tiny_*' >keep.rules
hotcold link -q --blocks -p counted.prof --rules=keep.rules -- gcc main.o taker.o -o fast
run_linked fast ./fast

# GNU ld also serves the libraries that those on its line need.
mkdir elsewhere
taker '' -shared -Dhandlers=inner -o elsewhere/libinner.so
gcc -O2 -fPIC -shared -xc - -xnone -Lelsewhere -linner -Wl,-rpath,"$work/elsewhere" -o libouter.so <<'EOF'
extern void *inner[4];
void *handlers[4];
__attribute__((constructor)) static void copy(void) { __builtin_memcpy(handlers, inner, sizeof handlers); }
EOF
build patched.c 'gcc -O2 -fPIC'
same_program gcc -fuse-ld=bfd main.o -L. -louter -Wl,-rpath,"$work"
cp libouter.so elsewhere
same_program gcc -fuse-ld=bfd main.o -Lelsewhere -louter -Wl,-rpath,"$work"

# Those that nothing can see are packed.
unaligned() {
    nm fast | awk '$3 ~ /^plain_/ && $1 !~ /0$/' | wc -l
}
gcc -O2 -I"$programs" -c -xc - -o main.o <<<'#include "branchy.h"
#define F(name, k) SEPARATE int name(int x) { return x * k + 1; }
F(plain_a, 3) F(plain_b, 5) F(plain_c, 9) int puts(const char *);
int main(int argc) { return puts("done") + plain_a(argc) + plain_b(argc) + plain_c(argc) < 0; }' -w
same_program gcc main.o
[ "$(unaligned)" -gt 0 ] || fail 'no function was packed'
same_program gcc main.o -rdynamic
expect_equal "$(unaligned)" 0
