#!/bin/bash
# GNU ld's ordering file, which needs binutils 2.44: put that on PATH, or name its ld in HOTCOLD_NEW_LD.
. "$(dirname "$0")/../../helpers/harness.sh"
only_x86_64
. "$root/tests/helpers/layout.sh"
need gcc clang-19
ld=$(find_new_ld) || skip "no GNU ld with --section-ordering-file; set HOTCOLD_NEW_LD"

use_linker bfd "$ld"
for cc in gcc clang-19; do
    lisp_objects "$cc" "$cc" -O2 -ffunction-sections -fPIC
    hotcold classify -q -p "$lisp/lisp.prof" --format=tsv ./*.o >classes
    expect_status 0 hotcold order -p "$lisp/lisp.prof" --linker=bfd -o bfd.order ./*.o
    link_as_told 'GNU ld' gcc ./*.o -o ordered
    expect_lisp_runs ./ordered
    expect_equal "$(class_runs ordered classes)" "hot neutral cold"

    expect_status 0 hotcold script -p "$lisp/lisp.prof" -o hot.ld ./*.o
    link_as_told 'GNU ld' gcc ./*.o -o scripted
    expect_equal "$(hot_order ordered classes)" "$(hot_order scripted classes)"
done
