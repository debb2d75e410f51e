#!/bin/bash
# A function is rewritten only if its labels are used for nothing but jumps, and its jumps are all explained.
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/proof.sh
. "$root/tests/helpers/proof.sh"

for compiler in "${compilers[@]}" 'gcc -O0' 'clang-19 -O0'; do
    for use in NOTHING BIASED; do
        build labels.c "$compiler" -DUSE=$use
        same_program "${cc[@]}" main.o
        expect_rewritten subject
    done
done
for compiler in "${compilers[@]}"; do
    for use in RETURNS_ARRAY STORES_LABELS PASSES_ARRAY SUBTRACTS SUBTRACTS_BIASED COMPARES IN_STRUCT; do
        build labels.c "$compiler" -DUSE=$use
        same_program "${cc[@]}" main.o
        expect_kept subject
        expect_reason 'an address inside it'
    done
    for linkage in extern static; do
        build differences.c "$compiler" -DLINKAGE=$linkage
        same_program "${cc[@]}" main.o
        expect_kept subject
    done
    for section in .data.rel.ro .data.fixups; do
        build faults.c "$compiler" -DSECTION="\"$section, \\\"aw\\\"\""
        same_program "${cc[@]}" main.o
        expect_kept subject
    done
done
# A label may lie at the very entry, and a length be all that tells of the rest.
for section in .data marks; do
    gcc -O2 -I"$programs" -xc -c - -o main.o <<EOF
#include "branchy.h"
int printf(const char *, ...);
extern const struct { const unsigned char *start; long length; } region;
SEPARATE void subject(unsigned x)
{
    __asm__ volatile("1: test \$1, %0; jz 2f; test \$2, %0; jz 2f; pause\\n2: cld\\n"
                     ".pushsection $section, \\"aw\\"; region: .quad 1b, 2b - 1b; .popsection" :: "D"(x));
}
int main(void) { subject(3); printf("%x", region.start[region.length]); }
EOF
    same_program gcc main.o
    expect_kept subject
done

# There the labels lie right beside the switch's table.
build faults.c 'gcc -O2 -fno-pie -no-pie' -DSECTION='".rodata"'
same_program "${cc[@]}" main.o
expect_reason 'more than a jump'

caught tables 'is taken' --shuffle-blocks=1 "${cc[@]}" main.o
for use in RETURNS_ARRAY PASSES_ARRAY SUBTRACTS; do
    build labels.c 'gcc -O2' -DUSE=$use
    caught tables 'is taken' --shuffle-blocks=1 "${cc[@]}" main.o
done
build differences.c 'gcc -O2' -DLINKAGE=static
caught jumps 'computed jump' --shuffle-blocks=1 gcc main.o
