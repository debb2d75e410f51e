#!/bin/bash
# A jump table starts and ends where the code that jumps through it says, whatever else points into it.
# shellcheck disable=SC2016,SC2028 # the text is C and assembly
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/proof.sh
. "$root/tests/helpers/proof.sh"

for compiler in "${compilers[@]}"; do
    for array in int:1 int:3 long:1 char:1 short:3 int:8; do
        build biased.c "$compiler" -DTYPE="${array%:*}" -DBIAS="${array#*:}"
        same_program "${cc[@]}" main.o
        # With that bias, the array is read through the very address of the table.
        [ "$array" = int:8 ] || expect_rewritten subject
    done
done

# Every form in which compilers write a switch is understood.
for compiler in gcc clang-19; do
    for flags in -O0 '-O0 -fno-pie -no-pie' '-O2 -fPIC -mcmodel=large' '-O0 -fPIC -mcmodel=large' \
        '-O2 -fno-pie -no-pie -mcmodel=large' '-O2 -fPIC -mcmodel=medium' '-O2 -fcf-protection'; do
        build biased.c "$compiler $flags" -DTYPE=int -DBIAS=1
        same_program "${cc[@]}" main.o
        expect_rewritten subject
        expect_no_match 'left' summary
    done
done

cat >main.c <<'EOF'
#include <stdio.h>
unsigned subject(unsigned);
int main(void) { for (unsigned x = 0; x < 64; x++) printf("%u\n", subject(x)); }
EOF
gcc -O2 -c main.c

# dispatching CODE ENTRY: CODE gets from the table at %rdx and the index in %rcx to a jump. ENTRY names case \n.
dispatching() {
    assemble subject.o <<EOF
.globl subject
function subject
    mov %edi, %eax; mov %edi, %ecx; and \$3, %ecx; lea table(%rip), %rdx
    $1
.irp n, 0, 1, 2, 3
.Lcase\\n: add \$\\n + 5, %rax; add \$7, %rax; add \$9, %rax; branchy; ret
.endr
end subject
.section .rodata
table:
.irp n, 0, 1, 2, 3
    .long $2
.endr
EOF
    same_program gcc main.o subject.o
}

dispatching 'movslq (%rdx,%rcx,4), %rcx; add %rdx, %rcx; jmp *%rcx' '.Lcase\n - table'
expect_rewritten subject
# Read from the last entry, that one's label would be three instructions later.
dispatching 'test $32, %dil; jnz .Lcase3; lea table + 12(%rip), %rsi; movslq (%rdx,%rcx,4), %rcx; add %rdx, %rcx; jmp *%rcx' '.Lcase\n - table'
caught tables '' --shuffle-blocks=1 gcc main.o subject.o
dispatching 'mov %rdx, -8(%rsp); movslq (%rdx,%rcx,4), %rcx; xor %edx, %edx; add -8(%rsp), %rcx; jmp *%rcx' '.Lcase\n - table'
expect_rewritten subject
dispatching 'lea (%rdx,%rcx,4), %rdx; movslq (%rdx), %rcx; add %rdx, %rcx; jmp *%rcx' '.Lcase\n - .'
expect_kept subject
dispatching 'movslq (%rdx,%rcx,4), %rcx; lea 16(%rdx,%rcx), %rcx; jmp *%rcx' '.Lcase\n - table - 16'
expect_kept subject
dispatching 'movslq (%rdx,%rcx,4), %rcx; mov 4(%rdx), %eax; sub (%rdx), %eax; add %rdx, %rcx; jmp *%rcx' '.Lcase\n - table'
expect_kept subject
