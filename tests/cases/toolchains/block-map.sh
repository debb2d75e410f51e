#!/bin/bash
# As llvm-readobj reads the map of blocks, each keeps its number, its instructions and its counts, and none overlap.
# shellcheck disable=SC2086,SC2154 # options are several words, and the helpers share variables
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/toolchains.sh
. "$root/tests/helpers/toolchains.sh"
need llvm-readobj-22 llvm-objdump-22 jq

# For each block: its function, its number, its counts and hash, and its instructions up to the first that branches.
blocks_of() {
    llvm-readobj-22 --elf-output-style=JSON --bb-addr-map "$1" 2>complaints | jq -r '
        .[0].BBAddrMap[].Function | .Name as $name | (."PGO analyses"."PGO BB entries" // []) as $counts |
        [."BB Ranges"[] | ."Base Address" as $base | ."BB Entries"[] | .Offset += $base] | to_entries[] |
        "\(.value.Offset) \(.value.Size) \(.value.CanFallThrough) \($name) \(.value.ID) \(.value.Hash)/\($counts[.key] | tojson)"' >blocks
    expect_empty "$(cat complaints)"
    llvm-objdump-22 -d --no-show-raw-insn "$1" | awk "$awk_hex"'
        NR == FNR && /^ +[0-9a-f]+:/ { code[hex(substr($1, 1, length($1) - 1))] = $2 == "notrack" ? $3 : $2 }
        NR == FNR { next }
        {
            text = last = ""
            for (at = $1; at < $1 + $2; at++) {
                if (at in owner || (at == $1 && !(at in code))) print "FAULT: it overlaps or is out of step:", $0
                owner[at]
                if (!(at in code)) continue
                last = code[at]
                if (last !~ /^(j|b$|b\.|[ct]bn?z|nop|int3|brk|udf|ldr|adr|add$)/) text = text " " last
            }
            if ($3 == "true" && last ~ /^(jmp|b$|ret)/) print "FAULT: it cannot fall through:", $0
            print $4, $5, $6 text
        }' - blocks | sort
}

same_blocks() {
    blocks_of "$1" >new.blocks
    expect_no_match FAULT new.blocks
    if [ "$1" = counting ]; then
        expect_same <(blocks_of plain | cut -d' ' -f1-3) <(cut -d' ' -f1-3 new.blocks)
    else
        expect_same <(blocks_of plain) new.blocks
    fi
}

more='-mllvm -pgo-analysis-map=all -mllvm -emit-bb-hash'
compile_lisp "clang-22 -O2 -fbasic-block-address-map $more"
each_kind_of_link same_blocks clang-22 -fuse-ld=lld ./*.o
expect_match '^eval [0-9]+ [0-9]+/\{"Frequency.* callq' new.blocks
compile_lisp 'clang-19 -O2 -fbasic-block-address-map -ffunction-sections'
each_kind_of_link same_blocks clang-19 -fuse-ld=bfd ./*.o
compile_lisp "$arm_clang -O2 -fbasic-block-address-map"
each_kind_of_link same_blocks $arm_clang -fuse-ld=lld ./*.o
