#!/bin/bash
# AArch64 code that only looks like what a compiler writes is left alone, and what must stay together does.
# shellcheck disable=SC2034,SC2154,SC2086 # the helpers share variables, and $clang is two words
. "$(dirname "$0")/../../helpers/harness.sh"
# shellcheck source=../../helpers/arm64.sh
. "$root/tests/helpers/arm64.sh"

cat >main.c <<'END'
#include <stdio.h>
unsigned f(unsigned, unsigned);
unsigned value = 5, other = 7;
int main(void)
{
    for (unsigned i = 0; i < 32; i++)
        printf("%u\n", f(i, i + 1));
}
END
$cc -O1 -c main.c

# switch BEFORE CASE ENTRIES
switch() {
    assemble f.o <<END
function f
    branchy
    and w3, w0, #3
    adrp x4, 8f
    add x4, x4, :lo12:8f
    $1
    ldrb w5, [x4, w3, uxtw]
    adr x6, 1f
    add x5, x6, w5, sxtb #2
    br x5
1:  add w1, w1, #1
2:  $2
3:  add w1, w1, w1
4:  mov w0, w1
    ret
end f
function g
    mov w0, #99
    ret
end g
.section .rodata
8:  $3
END
    same_on_arm $cc -fuse-ld=lld main.o f.o
}

entries='.byte 0, (2b - 1b) / 4, (3b - 1b) / 4, (4b - 1b) / 4'
switch '' 'eor w1, w1, w0' "$entries"
expect_rewritten f
# An address in the middle of the table does not end it.
switch 'adrp x7, 8f + 2; add x7, x7, :lo12:8f + 2' 'eor w1, w1, w0' "$entries"
expect_rewritten f
# The label, or the target, is put to another use.
switch '' 'sub x7, x5, x6; add w1, w1, w7' "$entries"
expect_reason 'jump table without relocations'
# One lookup has two tables.
switch 'tbz w0, #4, 7f; add x4, x4, #4; 7:' 'eor w1, w1, w0' "$entries; .byte (4b - 1b) / 4, 0, 0, (2b - 1b) / 4"
expect_reason 'jump table without relocations'
# An outlined function gives the lookup another table.
switch 'mov x9, x30; bl OUTLINED_FUNCTION_0; mov x30, x9' 'eor w1, w1, w0' "$entries
9:  .byte (4b - 1b) / 4, 0, 0, (2b - 1b) / 4
.text
function OUTLINED_FUNCTION_0; add x4, x4, #4; ret; end OUTLINED_FUNCTION_0"
expect_reason 'jump table without relocations'
# The table may change.
assemble f.o <<END
function f
    branchy
    adrp x4, 8f
    add x4, x4, :lo12:8f
    and w3, w0, #1
    strb w3, [x4]
    ldrb w5, [x4, w3, uxtw]
    adr x6, 1f
    add x5, x6, w5, sxtb #2
    br x5
1:  add w1, w1, #1
    mov w0, w1
    ret
end f
.data
8:  .byte 0, 1
END
same_on_arm $cc -fuse-ld=lld main.o f.o
expect_kept f

# lld would relax a pair in the hot part, and not see that the cold part branches to its second half.
assemble f.o <<'END'
function f
    branchy
    cmp w0, #1000
    b.lo 2f
    add w1, w1, #3
2:  tbnz w0, #2, 3f
    adrp x2, :got:value
1:  ldr x2, [x2, :got_lo12:value]
    ldr w0, [x2]
    add w0, w0, w1
    ret
3:  adrp x2, :got:value
    b 1b
end f
END
for _ in 1 2 3 4; do
    same_on_arm $cc -fuse-ld=lld main.o f.o
    expect_rewritten f
done

# Data among code, and a conditional branch to a neighbour.
assemble f.o <<'END'
function f
    branchy
    ldr w2, =0x14000002
    add w0, w1, w2
    ret
end f
END
same_on_arm $cc main.o f.o
expect_kept f
assemble f.o <<'END'
function f
    branchy
    cbz w0, 1f
    mov w0, w1
    ret
end f
function g
1:  mov w0, #99
    ret
end g
END
same_on_arm $cc main.o f.o
expect_rewritten f

# A dead function is found by its distance, which an instruction holds.
for sum in 'add x2, x2, #dead - base' 'mov x3, #base - dead; sub x2, x2, x3'; do
    assemble f.o <<END
function base; ret; end base
.irp name, a, b, c, d, e, g, h, i, j, k, l, m
function between_\\name; branchy; ret; end between_\\name
.endr
.type dead, %function
dead: .cfi_startproc; add w0, w0, w1; ret; end dead
function f; branchy; adrp x2, base; add x2, x2, :lo12:base; $sum; br x2; end f
END
    same_on_arm $cc main.o f.o
    expect_reason 'only by its distance'
done

# The runtime's system calls must not cost a function its scalable vectors.
cat >vectors.c <<'END'
#include <arm_sve.h>
#include <stdio.h>
__attribute__((noipa)) svuint32_t twice(svuint32_t x, svbool_t some) { return svadd_m(some, x, x); }
int main(void) { printf("%lu\n", svaddv(svptrue_b32(), twice(svindex_u32(1, 3), svwhilelt_b32(0, 7)))); }
END
$cc -O2 -march=armv8.2-a+sve -c vectors.c
same_on_arm $cc vectors.o

# The entries of clang's table for control-flow integrity are found by their distances.
$clang -O2 -flto -fvisibility=hidden -fsanitize=cfi-icall -fno-sanitize-ignorelist -fno-asynchronous-unwind-tables \
    -c "$programs/arm64/traps.c" -o cfi.o
same_on_arm $clang -fuse-ld=lld -flto -O2 cfi.o
