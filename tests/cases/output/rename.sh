#!/bin/bash
# Renamed objects, plain and ranked, linked by all four linkers with the flags that hotcold prints.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/layout.sh"
need gcc clang-19 ld.lld-19 ld.gold mold

use_linker lld ld.lld-19
hotcold script -q --ranked -o ranked.ld
for cc in gcc clang-19; do
    lisp_objects "$cc" "$cc" -O2 -ffunction-sections -fPIC
    hotcold classify -q -p "$lisp/lisp.prof" --format=tsv ./*.o >classes
    expect_status 0 hotcold script -p "$lisp/lisp.prof" -o hot.ld ./*.o
    link_as_told 'GNU ld' gcc ./*.o -o scripted

    for ranked in '' --ranked; do
        expect_status 0 hotcold rename -p "$lisp/lisp.prof" $ranked --output-dir=renamed ./*.o
        for linker in bfd gold lld mold; do
            link_as_told "${linker/bfd/GNU ld}" gcc -fuse-ld=$linker renamed/*.o -o $linker
            expect_lisp_runs ./$linker
            expect_grouped $linker classes
            [ -z "$ranked" ] || expect_equal "$linker $(hot_order $linker classes)" "$linker $(hot_order scripted classes)"
        done
    done
done
readelf -SW renamed/eval.o >sections
expect_match ' \.text\.hot\.[0-9]{7}\.apply ' sections
expect_error '--ranked takes no profile' hotcold script --ranked -p "$lisp/lisp.prof" eval.o
