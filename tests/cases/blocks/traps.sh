#!/bin/bash
# Code that cannot be shuffled is left unchanged, and does not stop its neighbours from being shuffled.
. "$(dirname "$0")/../../helpers/harness.sh"
only_x86_64
# shellcheck source=../../helpers/blocks.sh
. "$root/tests/helpers/blocks.sh"
need clang-19

cat >main.c <<'EOF'
#include <stdio.h>
#include "branchy.h"
unsigned subject(unsigned);
SEPARATE unsigned ordinary(unsigned x) { unsigned sum = x; BRANCHY(x, sum); return sum; }
int main(void)
{
    for (unsigned x = 0; x < INPUTS; x++)
        printf("%u\n", subject(x) + ordinary(x));
}
EOF
gcc -O2 -I"$programs" -c main.c

# assembly: links the text on standard input, which defines `subject`.
assembly() {
    {
        cat <<'EOF'
.macro function name
.globl \name
.type \name, @function
\name: mov %edi, %eax
.endm
.macro branchy
.irp bit, 1, 2, 4, 8, 16
test $\bit, %dil
jz 9f
lea \bit(%rax,%rax,2), %eax
9:
.endr
.endm
.section .note.GNU-stack, "", @progbits
.text
EOF
        cat
    } | gcc -c -xassembler - -o subject.o
    same_results gcc main.o subject.o
    expect_rewritten ordinary
}

# compiled CC FLAG...: links a C function that was compiled that way.
compiled() {
    "$@" -O2 -I"$programs" -c subject.c
    same_results gcc main.o subject.o "${link_flags[@]}"
    expect_rewritten ordinary
}

# What follows would be shuffled but for its trap.
assembly <<'EOF'
function subject; branchy; ret
.size subject, . - subject
EOF
expect_rewritten subject

assembly <<'EOF' # a cold part whose blocks differ only in where they lead back
function subject
.irp bit, 1, 2, 4, 8
test $\bit, %dil; jz .Lcold\bit; add $\bit, %eax
.Lback\bit: lea \bit(%rax,%rax,2), %eax
.endr
ret
.size subject, . - subject
.section .text.unlikely, "ax"
.type subject.cold, @function
subject.cold:
.irp bit, 1, 2, 4, 8
.Lcold\bit: not %eax; jmp .Lback\bit
.endr
.size subject.cold, . - subject.cold
EOF
expect_rewritten subject

assembly <<'EOF' # the same, beside a function with a cold part that can only move whole
.macro with_cold_part name, trap
function \name; \trap
.irp bit, 1, 2, 4, 8
test $\bit, %dil; jz .Lcold\name\bit; add $\bit, %eax
.Lback\name\bit: lea \bit(%rax,%rax,2), %eax
.endr
ret
.size \name, . - \name
.pushsection .text.unlikely, "ax"
.type \name\().cold, @function
\name\().cold:
.irp bit, 1, 2, 4, 8
.Lcold\name\bit: not %eax; jmp .Lback\name\bit
.endr
.size \name\().cold, . - \name\().cold
.popsection
.endm
with_cold_part subject
with_cold_part whole, "jrcxz 1f; 1: lea 1b(%rip), %rcx"
EOF
for _ in 1 2 3 4 5 6; do
    same_results gcc main.o subject.o
done

assembly <<'EOF' # a last block that only jumps to the cold part, and looks the same once it is split off
function subject
1: shr %edi; jc 1b; jmp .Lsecond
.size subject, . - subject
.section .text.unlikely, "ax"
.type subject.cold, @function
subject.cold: not %eax
.Lsecond: add $3, %eax; ret
.size subject.cold, . - subject.cold
EOF
for _ in $(seq 16); do
    same_results gcc main.o subject.o
done

assembly <<'EOF' # data among code, which happens to decode
function subject; branchy; add 1f(%rip), %eax; ret
1: .long 0xc3909090
.size subject, . - subject
EOF
expect_kept subject

assembly <<'EOF' # falling into the next symbol
function before; branchy; ret
.size before, . - before
function subject; branchy; mov %eax, %edi
.size subject, . - subject
function next; branchy; ret
.size next, . - next
EOF
expect_kept subject next

assembly <<'EOF' # a computed entry into an unrolled loop
function subject; branchy
mov %edi, %ecx; and $3, %ecx; lea 1f(%rip), %rdx; lea (%rdx,%rcx,2), %rdx
test $32, %dil; jz 1f; jmp *%rdx
1: inc %eax; inc %eax; inc %eax; inc %eax; ret
.size subject, . - subject
EOF
expect_kept subject

assembly <<'EOF' # several entries
function outer; branchy
function subject; branchy; ret
.size subject, . - subject
.size outer, . - outer
EOF
expect_kept subject

assembly <<'EOF' # a jump past a prefix, into the middle of an instruction
function subject; branchy; mov %eax, -4(%rsp); test $32, %dil; jz 1f; lock
1: incl -4(%rsp); mov -4(%rsp), %eax; ret
.size subject, . - subject
EOF
expect_kept subject

assembly <<'EOF' # code that reads its own address
function subject; branchy; call 1f
1: pop %rcx; movzbl 2f - 1b(%rcx), %ecx; branchy; add %ecx, %eax
2: ret
.size subject, . - subject
EOF
expect_kept subject

assembly <<'EOF' # branches that have only a short form
function subject; mov %edi, %ecx; jrcxz 2f
1: branchy; loop 1b
2: ret
.size subject, . - subject
EOF
expect_kept subject

assembly <<'EOF' # xbegin, which few processors run
function subject; branchy; test %edi, %edi; jns 1f; xbegin 2f; inc %eax; xend
1: ret
2: dec %eax; ret
.size subject, . - subject
EOF
expect_kept subject

assembly <<'EOF' # a neighbour that stays reaches one that leaves, by a short jump
function subject; branchy; mov %eax, %edi; lea 1f(%rip), %rcx; jmp *%rcx
1: jmp helper
.size subject, . - subject
.type helper, @function
helper: mov %edi, %eax; branchy; ret
.size helper, . - helper
EOF
expect_kept subject

assembly <<'EOF' # a USDT probe, whose note must follow its nop
function subject; branchy
1: nop; xchg %eax, %edx; xchg %eax, %edx; branchy; ret
.size subject, . - subject
.section .note.stapsdt, "", @note
.balign 4
.long 8, 3f - 2f, 3; .asciz "stapsdt"
2: .quad 1b, 0, 0; .asciz "test", "probe", ""
3: .balign 4
EOF
expect_rewritten subject
probe=$(readelf -n shuffled | sed -n 's/.*Location: \(0x[0-9a-f]*\),.*/\1/p')
expect_equal "$(objdump -d --no-show-raw-insn --start-address="$probe" --stop-address=$((probe + 2)) shuffled |
    awk '/^ *[0-9a-f]+:\t/ { print $2 }' | paste -sd' ')" 'nop xchg'

cat >subject.c <<'EOF'
#include "branchy.h"
unsigned ordinary(unsigned);
unsigned (*volatile callback)(unsigned) = ordinary;
SEPARATE unsigned subject(unsigned x)
{
    unsigned sum = callback(x);
#ifdef ASM_GOTO
    __asm__ goto("1: .byte 0x0f, 0x1f, 0x44, 0, 0\n.pushsection jump_keys, \"a\"\n.long 1b - ., %l0 - .\n.popsection"
                 :::: patched);
#endif
    BRANCHY(x, sum);
    return sum;
patched:
    return 0;
}
EOF
link_flags=()

# Nops that other sections point at.
compiled gcc -DASM_GOTO
expect_kept subject
compiled clang-19 -fxray-instrument -fxray-instruction-threshold=1
expect_kept subject

# Prologues that something else reads or rewrites.
link_flags=(-fuse-ld=gold -fsplit-stack)
compiled gcc -fsplit-stack
expect_kept subject
link_flags=()
compiled gcc -mindirect-branch=thunk-inline
expect_kept subject
compiled clang-19 -mretpoline
expect_kept __llvm_retpoline_r11
expect_rewritten subject
# Each indirect call compares the word before its target with the type that it expects.
clang-19 -O2 -fsanitize=kcfi -I"$programs" -c main.c subject.c
same_results gcc main.o subject.o
expect_kept ordinary
gcc -O2 -I"$programs" -c main.c

# Other descriptions of the code stay true, or do not reach the output.
compiled gcc -g
expect_rewritten subject
link_flags=('-Wl,-S')
compiled gcc -g
expect_rewritten subject
compiled clang-19 -g -gz
expect_rewritten subject

# New local symbols renumber those in .llvm_addrsig and in the call graph profile.
cat >twins.c <<'EOF'
#include <stdio.h>
#include "branchy.h"
#define TWIN(name) SEPARATE unsigned name(unsigned x) { return x * 5 + 1; }
TWIN(folded_a) TWIN(folded_b) TWIN(compared_a) TWIN(compared_b)
unsigned (*volatile pointers[])(unsigned) = {compared_a, compared_b};
SEPARATE unsigned subject(unsigned x)
{
    unsigned sum = folded_a(x) + folded_b(x);
    BRANCHY(x, sum);
    BRANCHY(x >> 1, sum);
    return sum + (pointers[0] == pointers[1]);
}
__asm__(".cg_profile subject, folded_a, 100");
EOF
clang-19 -O2 -ffunction-sections -I"$programs" -c twins.c
same_results gcc -fuse-ld=lld -Wl,--icf=safe main.o twins.o
expect_rewritten subject
expect_equal "$(nm shuffled | awk '$3 ~ /^compared_.$/ { print $1 }' | sort -u | wc -l)" 2
