#!/bin/bash
# A function with data in it holds back only those that it may refer to. Notes on a section's code hold back none.
# shellcheck disable=SC2086,SC2154 # options are several words, and the helpers share variables
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/toolchains.sh
. "$root/tests/helpers/toolchains.sh"

cat >data.c <<'END'
#include <stdio.h>
volatile int sink;
#define F(name, n) \
    __attribute__((noipa, used)) static int name(int x) \
    { \
        for (int i = 0; i < x; i++) \
            if (sink + i == n) \
                sink += n * x; \
            else if (i & n) \
                sink ^= i; \
        return sink + n; \
    }
F(first, 1) F(called, 2) F(between, 3) F(counted_to, 4) F(also_between, 5)
__attribute__((noipa)) static int opaque(int x)
{
    int (*function)(int);
#ifdef __x86_64__
    /* The last byte of data makes the instruction after it look like an operand. */
    __asm__ volatile("jmp 2f; 1: .long counted_to - 1b; .byte 0x06, 0xb8; 2: lea 1b(%%rip), %0; movslq (%0), %%rax; add %%rax, %0"
                     : "=c"(function) : : "rax");
#else
    __asm__ volatile("b 2f; 1: .word counted_to - 1b; .word 0xffffffff; 2: adr %0, 1b; ldrsw x9, [%0]; add %0, %0, x9"
                     : "=r"(function) : : "x9");
#endif
    switch (x) {
    case 0: return called(9) + 1;
    case 1: return function(7) + 2;
    case 2: return sink * 3;
    case 3: return puts("three") + sink;
    case 4: return sink << 4;
    case 5: return sink - 55;
    }
    return 0;
}
F(after, 6) F(last, 7)
int main(void)
{
    for (int i = 0; i < 7; i++)
        printf("%d\n", first(i) + between(i) + also_between(i) + opaque(i) + after(i) + last(i) + counted_to(i));
}
END
for compiler in gcc $arm_gcc; do
    runner=()
    [ $compiler = gcc ] || runner=(qemu-aarch64)
    $compiler -O2 -fno-toplevel-reorder -c data.c
    $compiler data.o -o plain
    "${runner[@]}" ./plain >plain.out
    for option in --instrument --shuffle-blocks={1,2,3}; do
        expect_status 0 hotcold link $option -- $compiler data.o -o changed
        expect_no_match 'warning' stderr
        expect_same plain.out <(HOTCOLD_COUNTS=counts "${runner[@]}" ./changed)
    done
    expect_match 'rewrote [67] functions' stderr
    expect_match 'left 1 function alone.*holds data, or an instruction that hotcold does not know' stderr
    expect_match 'left 2 functions alone.*may refer to it; compile with -ffunction-sections' stderr
done
aarch64-linux-gnu-objdump -d changed >code
expect_match '\.word.0xffffffff' code
expect_no_match '\.(word|inst).0xd65f03c0' code

for compiler in gcc "$arm_gcc -ffunction-sections"; do
    compile_lisp "$compiler -O2 -Wa,--generate-missing-build-notes=yes"
    link_both $compiler ./*.o
    expect_no_match 'left .* alone' stderr
    expect_lisp_runs "${runner[@]}" ./shuffled
    readelf -nW shuffled | awk "$awk_hex"'/Applies to region from .* to/ && hex($(NF - 2)) > hex($NF)' >backwards
    expect_empty "$(cat backwards)"
done
