#!/bin/bash
# Scripts, linked by GNU ld and lld with the flags that hotcold prints.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/layout.sh"
need gcc clang-19 ld.lld-19

use_linker lld ld.lld-19
for cc in gcc clang-19; do
    lisp_objects "$cc" "$cc" -O2 -ffunction-sections -fPIC
    hotcold classify -q -p "$lisp/lisp.prof" --format=tsv ./*.o >classes
    gcc ./*.o -o plain
    [ "$(class_runs plain classes | wc -w)" -gt 10 ] || fail "the plain link is already grouped"
    for linker in bfd lld; do
        expect_status 0 hotcold script -p "$lisp/lisp.prof" --linker=$linker -o "it's, odd.ld" ./*.o
        for mode in -pie -no-pie -static -Wl,--gc-sections -shared; do
            link_as_told "${linker/bfd/GNU ld}" gcc $mode ./*.o -o lisp
            [ $mode = -shared ] || expect_lisp_runs ./lisp
            expect_equal "$(class_runs lisp classes)" "hot neutral cold"
        done
        expect_equal "$(section_of lisp apply) $(section_of lisp list_sort) $(section_of lisp fail)" \
            ".text.hot .text .text.unlikely"
    done
done

# --sort=input keeps the input order within each class.
expect_status 0 hotcold script -p "$lisp/lisp.prof" --sort=input -o input.ld ./*.o
link_as_told 'GNU ld' gcc ./*.o -o unsorted
expect_equal "$(hot_order unsorted classes)" "$(awk '$1 == "hot" { print $5 }' classes | paste -sd' ')"
expect_different <(hot_order unsorted classes) <(hot_order lisp classes)

# --align pads both ends of the hot code, and marks them.
for linker in bfd lld; do
    expect_status 0 hotcold script -p "$lisp/lisp.prof" --linker=$linker --align=2M -o aligned.ld ./*.o
    link_as_told "${linker/bfd/GNU ld}" gcc ./*.o -o lisp
    expect_lisp_runs ./lisp
    start=$(address_of lisp __hot_start)
    expect_equal "$((start % 0x200000)) $(($(address_of lisp __hot_end) - start))" "0 2097152"
    expect_equal "$(($(address_of lisp apply) / 0x200000)) $(($(address_of lisp intern) / 0x200000))" \
        "$((start / 0x200000)) $((start / 0x200000 + 1))"
done
expect_error 'power of two' hotcold script -p "$lisp/lisp.prof" --align=3K ./*.o
expect_error 'plain: this is a linked file.*hotcold order' hotcold script -p "$lisp/lisp.prof" plain

# A profile that leaves no warm or cold code gives empty sections, which must link too.
echo 'int main(void) { return 0; }' | gcc -O2 -ffunction-sections -xc -c - -o only.obj
profile main:5 >only.prof
for linker in bfd lld; do
    expect_status 0 hotcold script -p only.prof --linker=$linker -o only.ld only.obj
    link_as_told "${linker/bfd/GNU ld}" gcc only.obj -o only
    ./only
    expect_equal "$(section_of only main)" .text.hot
done
