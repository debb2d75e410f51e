#!/bin/bash
# --calls on AArch64.
# shellcheck disable=SC2154,SC2086 # the helpers share variables, and $clang is two words
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/arm64.sh
. "$root/tests/helpers/arm64.sh"
# shellcheck source=../../helpers/calls.sh
. "$root/tests/helpers/calls.sh"
need llvm-symbolizer-19

turn=0
for compiler in "$cc -O2 -g" "$clang -O2 -mbranch-protection=standard" "$cc -O2 -fno-pie -mbranch-protection=standard" "$clang -O2 -g"; do
    $compiler -c "$call_sources"/{main,leaves}.c
    same_calls $cc -fuse-ld="${linkers[turn++ % ${#linkers[@]}]}" -no-pie main.o leaves.o
    expect_changed_calls
done
expect_faults_caught $cc -no-pie main.o leaves.o
objdump -d --disassemble=direct fast | sed -nE 's/^ +([0-9a-f]+):.*/0x\1/p' | llvm-symbolizer-19 -p -e fast >stacks
expect_match '^value_of at .*leaves.c' stacks
expect_match 'inlined by. direct at .*main.c' stacks

# A function that signs its return address must have been called.
$cc -O2 -mbranch-protection=pac-ret+leaf -c "$call_sources"/{main,leaves}.c
same_calls $cc main.o leaves.o
expect_match 'made [3-9] indirect calls direct, and inlined 0 calls' stderr

$cxx -O2 -c "$call_sources"/{areas,shapes}.cc
same_calls $cxx areas.o shapes.o
expect_match 'made 1 indirect call direct, and inlined 2 calls' stderr
