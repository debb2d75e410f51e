#!/bin/bash
# LTO code is ordered, and keeps its attributes, on every linker that can make it.
# shellcheck source=../../helpers/harness.sh
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/link.sh
. "$root/tests/helpers/link.sh"

need clang-19
[ -e "$(dirname "$(realpath "$(command -v clang-19)")")/../lib/LLVMgold.so" ] || missing LLVMgold.so

# in_order LINKERS CC FLAG...
in_order() {
    local linker orders=() before
    small_objects "${@:2}"
    rm -f libtwo.a
    if [ "$2" = gcc ]; then gcc-ar rc libtwo.a two.o; else llvm-ar-19 rc libtwo.a two.o; fi
    for linker in $1; do
        echo "linking with $linker: ${*:2}" >&2
        touch out stdout stderr
        before=$(ls)
        wrapped -p small.prof -- "${@:2}" -O2 -fuse-ld="$linker" main.o one.o -L. -ltwo -o out
        expect_equal "$(ls)" "$before"
        expect_small_layout "$linker" out
        expect_no_match "$TMPDIR" out
        orders+=("$(address_order out 'hot_.')")
    done
    expect_all_equal "${orders[@]}"
}

need gcc-ar llvm-ar-19 llvm-addr2line-19
in_order 'bfd gold mold' gcc -flto -g
in_order 'bfd lld mold' gcc -flto -ffat-lto-objects -ffunction-sections
in_order "${linkers[*]}" clang-19 -flto -Wl,--export-dynamic -Qunused-arguments
in_order "${linkers[*]}" clang-19 -flto=thin -g

# The user's ThinLTO cache, whether empty or full, changes nothing.
for turn in 1 2; do
    wrapped -p small.prof -- clang-19 -flto=thin -fuse-ld=lld -Wl,--thinlto-cache-dir=cache main.o one.o two.o -o "cached$turn"
    expect_small_layout lld "cached$turn"
done
expect_same cached1 cached2

# mold links the first link's objects, so their random names and order must not show.
small_objects gcc -flto -g
for turn in 1 2; do
    wrapped -p small.prof -- gcc -flto -g -O2 -flto-partition=1to1 -fuse-ld=mold main.o one.o two.o -o "turn$turn"
done
expect_same turn1 turn2
expect_match 'two\.c:[0-9]' <(llvm-addr2line-19 -e turn1 "$(printf %x "$(address_of turn1 hot_c)")")

expect_status 0 hotcold link -p small.prof -- gcc -flto -g -O2 -save-temps -fuse-ld=mold main.o one.o two.o -o saved
expect_match 'warning: linked without a layout: mold .*-save-temps' stderr

# The profile knows only a function that LTO has inlined. Debug information tells where it went.
echo 'int tiny(int x) { return x * x + 3; }' >tiny.c
echo 'int tiny(int); __attribute__((noinline, used)) int host(int x) { return tiny(x); }' >host.c
profile tiny:90000 hot_a:90000 >tiny.prof
for cc in gcc clang-19; do
    wrapped -p tiny.prof -- $cc -flto -g -O2 main.c one.c two.c tiny.c host.c -o inlined
    expect_equal "$(address_order inlined tiny) $(section_of inlined host)" " .text.hot"
done

# LTO and ordinary objects together.
gcc -O2 -ffunction-sections -c two.c
for linker in gold mold; do
    wrapped -p small.prof -- gcc -flto -O2 -fuse-ld=$linker main.o one.o two.o -o mixed
    expect_small_layout $linker mixed
done
gcc-ar rc libmixed.a one.o two.o
expect_status 0 hotcold link -p small.prof -- gcc -flto -O2 -fuse-ld=mold main.o \
    -Wl,--whole-archive libmixed.a -Wl,--no-whole-archive -o whole
expect_match 'warning: linked without a layout: mold .*--whole-archive' stderr
./whole

# mold leaves gcc's temporary files behind when it fails.
expect_status 1 hotcold link -p small.prof -- gcc -flto -fuse-ld=mold main.o one.o -o unfinished
expect_no_temporaries
expect_status 1 hotcold link -p small.prof -- gcc -flto main.o one.o -o unfinished
expect_equal "$(grep -c 'undefined reference to .hot_c' stderr)" 1
expect_no_match hotcold: stderr
expect_status 0 hotcold link -n -p small.prof -- gcc -flto main.o one.o two.o -o dry
expect_match 'only the first link' stderr
[ ! -e dry ] || fail "--dry-run linked"
expect_no_temporaries
