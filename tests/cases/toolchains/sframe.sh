#!/bin/bash
# At every instruction, readelf finds the same frame in .sframe as in .eh_frame, which the checker has proved.
# shellcheck disable=SC2086,SC2154 # options are several words, and the helpers share variables
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/toolchains.sh
. "$root/tests/helpers/toolchains.sh"

same_frames() {
    nm ./*.o | awk '$2 ~ /[tT]/ { print " " $3 "(\\.cold.*)?$" }' >names
    { nm -S "$1" | grep -Ef names && $readelf --sframe "$1" && $readelf --debug-dump=frames-interp "$1"; } >tables
    awk "$awk_hex"'
        /^[0-9a-f]+ [0-9a-f]+ [tT] / && $4 !~ /^_/ { size[hex($1)] = hex($2); name[hex($1)] = $4 }
        /^Contents of the SFrame/ { table = "sframe" }
        /^Contents of the .eh_frame/ { table = "eh" }
        table == "sframe" && /func idx/ { described[hex(substr($6, 1, length($6) - 1))] = $9 }
        table == "sframe" && length($1) == 16 { sframe[hex($1)] = $2 }
        table == "eh" && $4 == "FDE" { split($6, range, /[=.]/); eh[hex(range[2])] = initial }
        table == "eh" && $4 == "CIE" { in_cie = 1 }
        table == "eh" && length($1) == 16 {
            sub(/^rsp/, "sp", $2); sub(/^(rbp|x29)/, "fp", $2)
            if (in_cie) initial = $2; else eh[hex($1)] = $2
            in_cie = 0
        }
        END {
            for (start in size) {
                if (described[start] != size[start]) print name[start], "has no descriptor of its size"
                for (at = start + 0; at < start + size[start]; at++) {
                    if (at in eh) a = eh[at]
                    if (at in sframe) b = sframe[at]
                    if (a != b) { print name[start], at - start, a, b; break }
                    checked++
                }
            }
            print checked, "bytes agree"
        }' tables >verdict
    expect_no_match ' .* .* ' verdict
    expect_match '^[0-9]{5,} bytes agree' verdict
}

readelf=readelf
compile_lisp 'gcc -O2 -Wa,--gsframe'
each_kind_of_link same_frames gcc ./*.o
compile_lisp "$arm_gcc -O2 -ffunction-sections -Wa,--gsframe"
each_kind_of_link same_frames $arm_gcc ./*.o
readelf=$new_tools-readelf
compile_lisp "$new_tools-gcc -O2 -fno-omit-frame-pointer -Wa,--gsframe"
each_kind_of_link same_frames "$new_tools-gcc" -Wl,--gc-sections ./*.o
expect_match SFRAME_VERSION_3 tables

# Other linkers do not merge it, but must still take it.
compile_lisp 'gcc -O2 -Wa,--gsframe'
for linker in gold lld mold; do
    link_both gcc -fuse-ld=$linker -Wl,--gc-sections ./*.o
    expect_rewritten eval
    expect_lisp_runs ./shuffled
done

objcopy --dump-section .sframe=sframe eval.o
at=$(readelf -SW eval.o | sed -n 's/.* \.sframe *[A-Z_a-z+0-9]* *[0-9a-f]* \([0-9a-f]*\) .*/\1/p')
printf '\x09' | dd of=eval.o bs=1 seek=$((0x$at + 2)) conv=notrunc status=none
expect_status 0 hotcold link --shuffle-blocks=1 -- gcc -fuse-ld=lld ./*.o -o newer
expect_match 'alone.*\.sframe section.*--gsframe=no' stderr
