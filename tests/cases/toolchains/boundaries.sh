#!/bin/bash
# Code that kept its jumps off 32-byte boundaries still does, with the comparisons that are fused with them.
# shellcheck disable=SC2086,SC2154 # options are several words, and the helpers share variables
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/toolchains.sh
. "$root/tests/helpers/toolchains.sh"

lapses() {
    objdump -d --insn-width=16 "$1" | awk -F'\t' "$awk_hex"'
        /^[0-9a-f]+ </ { is_ours = !/<(_|.*tm_clones|frame_dummy|.*plt)/ }
        is_ours && NF == 3 {
            gsub(/[ :]/, "", $1)
            start = hex($1)
            end = start + split($2, bytes, " ")
            from = $3 ~ /^j(e|ne) / && last ~ /^(test|cmp) +%/ && last !~ /\(/ ? last_start : start
            lapses += $3 ~ /^j[a-z]* +[0-9a-f]+ <.*[+.]/ && int(from / 32) != int(end / 32)
            last = $3
            last_start = start
        }
        END { print lapses + 0 }'
}

has_none() {
    [ "$1" = counting ] || expect_equal "$linked: $1: $(lapses "$1")" "$linked: $1: 0"
}

for compiler in 'gcc -O2 -g -Wa,-mbranches-within-32B-boundaries' 'clang-22 -O2 -ffunction-sections -mbranches-within-32B-boundaries'; do
    compile_lisp "$compiler"
    each_kind_of_link has_none gcc ./*.o
    has_none plain
    # With no counts for their blocks, functions move whole.
    expect_status 0 hotcold link --blocks -p "$lisp/lisp.prof" -- gcc ./*.o -o whole
    has_none whole
    [[ $compiler != gcc* ]] || "$build_dir/tests/debug_checker" eval.o 1
done

compile_lisp 'gcc -O2'
link_both gcc ./*.o
[ "$(lapses shuffled)" -gt 10 ] || fail 'other code is padded too'
