#!/bin/bash
# Counters leave the condition flags and the red zone alone wherever caller and callee pass them to each other.
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/proof.sh
. "$root/tests/helpers/proof.sh"

for flags in '' -ffunction-sections; do
    build outlined.c "clang-19 -Oz $flags" -mllvm -enable-machine-outliner
    expect_match OUTLINED <(nm main.o)
    same_program gcc main.o
    expect_no_match 'only calls' <(hotcold link --instrument -- gcc main.o -o counting 2>&1)
done
caught flags "program's flags" --instrument gcc main.o

# `is_small` answers in the zero flag, `choose` is told in it, and `pass` leaves it alone.
cat >helpers.c <<'EOF'
#define FUNCTION(name, code) \
    __asm__(".text\n.globl " #name "\n.type " #name ", @function\n" #name ": .cfi_startproc\n" code \
            "\n.cfi_endproc\n.size " #name ", . - " #name);
FUNCTION(is_small, "test $1, %dil; jz 1f; sub $1, %edi\n1: and $12, %edi; jp 2f; mov $7, %ecx\n2: ret")
FUNCTION(choose, "mov $5, %eax; jz 1f; mov $9, %eax\n1: ret")
FUNCTION(pass, "lea 1(%rdi), %ecx; ret")
FUNCTION(wrapper, "jmp is_small")
EOF
cat >main.c <<'EOF'
#include <stdio.h>
#ifdef TOGETHER
#include "helpers.c"
#endif
#define CLOBBERS "cc", "rcx", "memory"
int main(void)
{
    for (unsigned x = 0; x < 32; x++) {
        unsigned char answers[3];
        unsigned a = x, b = x, chosen;
        __asm__ volatile("call is_small; setz %0" : "=m"(answers[0]), "+D"(a) :: CLOBBERS);
        __asm__ volatile("call wrapper; jmp 1f; ud2\n1: setz %0" : "=m"(answers[1]), "+D"(b) :: CLOBBERS);
        __asm__ volatile("test $2, %1; call pass; setz %0" : "=m"(answers[2]) : "D"(x) : CLOBBERS);
        __asm__ volatile("test $6, %1; jp 1f; mov $1, %%ecx\n1: call choose" : "=a"(chosen) : "D"(x) : CLOBBERS);
        printf("%u %u %u %u\n", answers[0], answers[1], answers[2], chosen);
    }
}
EOF
for compiler in gcc clang-19; do
    $compiler -O2 -c main.c helpers.c
    same_program gcc main.o helpers.o
    objcopy --remove-section=.comment --remove-section=.llvm_addrsig helpers.o
    same_program gcc main.o helpers.o
    $compiler -O2 -DTOGETHER -c main.c
    same_program gcc main.o
done

assemble helpers.o <<'EOF'
.globl subject
function subject; mov %edi, -8(%rsp); jmp middle; end subject
function middle; xor %eax, %eax; jmp last; end middle
function last; add -8(%rsp), %eax; branchy; ret; end last
EOF
gcc -O2 -xc -c - -o main.o <<<'int printf(const char *, ...), subject(int); int main(void) { printf("%d", subject(5)); }'
same_program gcc main.o helpers.o
