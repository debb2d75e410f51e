#!/bin/bash
# Shuffled C++: exceptions, cancellation and backtraces, with COMDAT copies that differ, --gc-sections and --icf.
# shellcheck disable=SC2154 # link.sh sets linkers
. "$(dirname "$0")/../../helpers/harness.sh"
only_x86_64
# shellcheck source=../../helpers/blocks.sh
. "$root/tests/helpers/blocks.sh"
need g++ clang++-19

# try NAME 'CXX FLAG...' 'LINK-FLAG...' LINKER...
try() {
    local compile link linker
    read -ra compile <<<"$2 -std=c++14 -w"
    read -ra link <<<"$3"
    program_objects "catcher-$1" catcher.cc -- "${compile[@]}" -O2
    program_objects "thrower-$1" thrower.cc -- "${compile[@]}" -O1
    for linker in "${@:4}"; do
        same_results g++ -fuse-ld="$linker" "${link[@]}" catcher.o thrower.o -pthread
        expect_rewritten in_both_objects nested_handlers pushes_arguments catches_int has_specification \
            must_not_throw is_cancelled counts_frames
    done
}

try gcc 'g++ -fPIE' -pie "${linkers[@]}"
readelf -wf catcher.o >frames
expect_match DW_CFA_GNU_args_size frames
expect_match DW_CFA_remember_state frames
try clang 'clang++-19 -fPIE' -pie "${linkers[@]}"
try gcc-fixed 'g++ -fno-pie' -no-pie gold
try clang-fixed 'clang++-19 -fno-pie' -no-pie lld

for compiler in g++ clang++-19; do
    for linker in "${linkers[@]}"; do
        try "$compiler-sections" "$compiler -fPIE -ffunction-sections" '-pie -Wl,--gc-sections' "$linker"
        expect_no_match '^never_called' shuffled.code
    done
    for linker in lld mold; do
        try "$compiler-sections" "$compiler -fPIE -ffunction-sections" '-pie -Wl,--icf=all' "$linker"
    done
done
try g++-sections 'g++ -fPIE -ffunction-sections' '-pie -Wl,--icf=safe' gold

# The unwinder and the personality routine are shuffled too.
try gcc 'g++ -fPIE' -static bfd
expect_rewritten __gxx_personality_v0

# A signal handler throws from an instruction that is no call.
cat >divide.cc <<'EOF'
#include <signal.h>
#include <stdio.h>
#include "branchy.h"
extern "C" SEPARATE unsigned divides(unsigned x)
{
    unsigned sum = x;
    try {
        BRANCHY(x, sum);
        sum = 1000 / (x % 3);
        BRANCHY(x, sum);
    } catch (int) {
        return 7;
    }
    return sum;
}
int main()
{
    struct sigaction action = {};
    action.sa_handler = [](int) { throw 1; };
    action.sa_flags = SA_NODEFER;
    sigaction(SIGFPE, &action, nullptr);
    for (unsigned x = 0; x < INPUTS; x++)
        printf("%u\n", divides(x));
}
EOF
g++ -O2 -fnon-call-exceptions -I"$programs" -c divide.cc
same_results g++ divide.o
expect_rewritten divides
expect_match '^7$' shuffled.out
