#!/bin/bash
# Shuffled C: tables, computed gotos, setjmp, TLS, neighbours in one section, and unwinding from every instruction.
# shellcheck disable=SC2154 # link.sh sets linkers
. "$(dirname "$0")/../../helpers/harness.sh"
only_x86_64
# shellcheck source=../../helpers/blocks.sh
. "$root/tests/helpers/blocks.sh"
need clang-19 strip

expect_flow_rewritten() {
    expect_rewritten neighbour tail_jumps jump_table table_with_hole table_into_cold computed_goto never_returns \
        sets_jump thread_locals realigns_stack aligned_entry compares_pointers
    expect_kept label_differences
}

# try NAME 'CC FLAG...' 'LINK-FLAG...' LINKER...
try() {
    local compile link linker
    read -ra compile <<<"$2"
    read -ra link <<<"$3"
    program_objects "flow-$1" flow.c -- "${compile[@]}"
    for linker in "${@:4}"; do
        same_results gcc -fuse-ld="$linker" "${link[@]}" flow.o
        expect_flow_rewritten
    done
}

try gcc 'gcc -O2 -fPIE' -pie "${linkers[@]}"
expect_match '^steps that could not be unwound: 0$' shuffled.out
expect_rewritten table_into_cold.cold
strip shuffled
./shuffled | cmp - plain.out

try clang 'clang-19 -O2 -fPIE -ffunction-sections' '-pie -Wl,--gc-sections' "${linkers[@]}"
expect_match '^steps that could not be unwound: 0$' shuffled.out
try gcc-fixed 'gcc -O2 -fno-pie -ffunction-sections' -no-pie bfd lld
try clang-fixed 'clang-19 -Os -fno-pie' -no-pie gold mold
try gcc-unoptimised 'gcc -O0 -fPIE' -pie bfd
try clang-unoptimised 'clang-19 -O0 -fPIE' -pie lld

# Linkers relax these TLS and GOT sequences, which they know by their bytes.
try gcc-pic 'gcc -O2 -fPIC' -pie "${linkers[@]}"
try clang-no-plt 'clang-19 -O2 -fPIC -fno-plt' -pie bfd lld
try gcc-descriptors 'gcc -O2 -fPIC -mtls-dialect=gnu2' -pie bfd mold

# A shared library, whose main is called by an empty program.
program_objects flow-gcc-pic flow.c -- gcc -O2 -fPIC
for linker in "${linkers[@]}"; do
    link_both gcc -fuse-ld="$linker" -shared flow.o
    expect_flow_rewritten
    for library in plain shuffled; do
        gcc "./$library" -o loader
        ./loader >"$library.out"
    done
    expect_same plain.out shuffled.out
    expect_same <(nm -D --format=just-symbols plain) <(nm -D --format=just-symbols shuffled)
done

# With CET, longjmp comes back to an endbr64 right after the call.
try gcc-cet 'gcc -O2 -fPIE -fcf-protection=full' -pie bfd
expect_equal "$(objdump -d shuffled | grep -A1 'call.*<_setjmp' | grep -c endbr64)" 1
expect_match '^jump_table [0-9]+ endbr64 ' shuffled.code

# The C library is shuffled too.
program_objects flow-gcc flow.c -- gcc -O2 -fPIE
same_results gcc -static flow.o
expect_flow_rewritten
expect_rewritten __vfprintf_internal __printf_fp_l uw_update_context_1
