#!/bin/bash
# Sections that hold several functions or share a name, and objects that cannot be placed.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/layout.sh"
need gcc clang-19 ld.lld-19 ld.gold

use_linker lld ld.lld-19
define() {
    local name
    for name; do
        echo "__attribute__((noinline)) int $name(int x) { return x * $((${#name} + 2)) + __LINE__; }"
    done
}

# Without -ffunction-sections an object's code moves whole. Paths that end alike must not be confused.
mkdir d1 d2 'odd dir' thin
define n1 | gcc -O2 -xc -c - -o d1/u.o
define h1 passenger | gcc -O2 -xc -c - -o d2/u.o
define c1 | gcc -O2 -xc -c - -o xu.o
define h2 | gcc -O2 -xc -c - -o 'odd dir/a (1).o'
define n2 c_shared | gcc -O2 -xc -c - -o n2.o
define h3 | gcc -O2 -xc -c - -o u.o && ar rcs libx.a u.o
define c2 | gcc -O2 -xc -c - -o m.o && ar rcs libx.a m.o
define n3 | gcc -O2 -xc -c - -o u.o
define h4 | gcc -O2 -xc -c - -o thin/u.o && ar rcsT thin/libthin.a thin/u.o
echo 'int h3(int), h4(int), c2(int); int main(void) { return h3(0) + h4(0) + c2(0) == 0; }' | gcc -xc -c - -o main.o
profile h1:9 h2:9 h3:9 h4:9 >p
echo 'cold c*' >rules
check_namesakes() {
    if [ "$1" = order-gold ]; then
        expect_match "not moved.*h1 in .text of d2/u.o.*'hotcold rename'" stderr
        return
    fi
    expect_together "$1" 'h[1-4]|passenger' 'n[1-3]|c[12]|c_shared|main'
    expect_together "$1" 'c[12]' 'h[1-4]|n[1-3]|c_shared|main'
    expect_match 'shared sections carry along [0-9]+ B.*-ffunction-sections.*: d2/u.o, n2.o' stderr
}
inputs=(main.o d1/u.o d2/u.o xu.o 'odd dir/a (1).o' n2.o u.o libx.a thin/libthin.a)
in_every_layout check_namesakes gcc -p p --rules=rules

# The link may spell the paths differently, or find the archive through -L.
hotcold script -q -p p --rules=rules -o hot.ld "${inputs[@]}"
for linker in bfd lld; do
    gcc -fuse-ld=$linker -Wl,-T,hot.ld main.o "$PWD"/d{1,2}/u.o ./xu.o 'odd dir/a (1).o' n2.o u.o -L. -Lthin -lx -lthin -o moved
    expect_equal "$(for name in h1 h2 h3 h4 n1 n3; do section_of moved $name; done | paste -sd' ')" \
        '.text.hot .text.hot .text.hot .text.hot .text .text'
done

# Two statics of one name, of which an attribute makes one cold.
for name in one two; do
    echo "static __attribute__((noipa$([ $name = one ] || echo ', cold'))) int st(void) { return ${#name}; }" \
        "int $name(void) { return st(); }" | gcc -O2 -ffunction-sections -xc -c - -o $name.o
done
profile st:5 one:100 >p
hotcold script -q -p p --hot-count=50 -o hot.ld one.o two.o
gcc -Wl,-T,hot.ld -shared one.o two.o -o statics
expect_equal "$(section_of statics st)" '.text.warm .text.unlikely'

# Sections that all have one name: only renaming and symbols can tell them apart.
{
    define h1 n1 c1 h2 n2 c2
    echo 'int main(void) { return 0; }'
} | clang-19 -O2 -ffunction-sections -fno-unique-section-names -xc -c - -o same.o
profile h1:9 h2:9 >p
check() {
    case $1 in
    rename-* | order-lld)
        expect_together "$1" 'h[12]' 'n[12]|c[12]'
        expect_together "$1" 'c[12]' 'n[12]|h[12]'
        ;;
    *) expect_match "(of the same name|not moved).*h1 in .text of same.o.*'hotcold rename'" stderr ;;
    esac
}
inputs=(same.o)
in_every_layout check gcc -p p --rules=rules

# LTO objects are named, with the remedy.
define h1 >lto.c
clang-19 -O2 -flto -c lto.c -o bitcode.o
gcc -O2 -flto -c lto.c -o slim.o
gcc -O2 -flto -ffat-lto-objects -c lto.c -o fat.o
expect_status 0 hotcold order -q -p p bitcode.o slim.o fat.o
expect_match "warning: bitcode.o, slim.o: LTO objects.*'hotcold link'" stderr
expect_match 'warning: fat.o: fat LTO.*-fno-lto' stderr
expect_error 'bitcode.o: LTO objects' hotcold order -p p bitcode.o
