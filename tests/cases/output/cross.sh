#!/bin/bash
# Other machines: AArch64, Thumb, RISC-V and big-endian s390x, run under qemu.
. "$(dirname "$0")/../../helpers/harness.sh"
. "$root/tests/helpers/layout.sh"
need ld.lld-22

use_linker lld ld.lld-22
hotcold script -q --ranked -o ranked.ld
for pair in aarch64-linux-gnu:aarch64 arm-linux-gnueabihf:arm riscv64-linux-gnu:riscv64 s390x-linux-gnu:s390x; do
    target=${pair%:*}
    cc=$target-gcc
    run=("qemu-${pair#*:}" -L "/usr/$target")
    need "$cc" "${run[0]}"
    lisp_objects "$target" "$cc" -O2 -ffunction-sections -funwind-tables
    hotcold classify -q -p "$lisp/lisp.prof" --format=tsv ./*.o >classes
    expect_match $'^hot\tprofile\t[0-9]+\t[0-9]+\tapply\t' classes
    expect_no_match $'\t([$]|\\.L)' classes

    expect_status 0 hotcold script -p "$lisp/lisp.prof" -o hot.ld ./*.o
    link_as_told 'GNU ld' "$cc" ./*.o -o scripted
    expect_equal "$target $(class_runs scripted classes)" "$target hot neutral cold"

    expect_status 0 hotcold order -p "$lisp/lisp.prof" -o hot.order ./*.o
    link_as_told lld "$cc" -B"$work/linkers" ./*.o -o ordered
    expect_equal "$target $(class_runs ordered classes)" "$target hot neutral cold"

    expect_status 0 hotcold rename -p "$lisp/lisp.prof" --ranked --output-dir=renamed ./*.o
    link_as_told 'GNU ld' "$cc" renamed/*.o -o ranked
    expect_grouped ranked classes
    for program in scripted ordered ranked; do
        expect_lisp_runs "${run[@]}" ./$program
        expect_equal "$(hot_order $program classes)" "$(hot_order scripted classes)"
    done
done
