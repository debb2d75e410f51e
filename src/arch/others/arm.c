#include "arch/arch.h"

#include <elf.h>

/* Numbers that <elf.h> has under older names. */
enum { THM_CALL = 10, THM_JUMP11 = 102, THM_JUMP8 = 103 };

static const struct relocation_fact relocations[] = {
    {R_ARM_ABS32, DEBUG_STORE, 4},
    {R_ARM_PC24, .is_call = true},
    {R_ARM_CALL, .is_call = true},
    {R_ARM_JUMP24, .is_call = true},
    {THM_CALL, .is_call = true},
    {R_ARM_THM_JUMP24, .is_call = true},
    {R_ARM_THM_JUMP19, .is_call = true},
    {THM_JUMP11, .is_call = true, .reach = 2048},
    {R_ARM_THM_JUMP6, .reach = 128},
    {THM_JUMP8, .reach = 256},
    {R_ARM_THM_PC8, .reach = 1024},
    {R_ARM_THM_PC12, .reach = 4096},
    {R_ARM_THM_ALU_PREL_11_0, .reach = 4096},
    {R_ARM_PC13, .reach = 4096},
    {R_ARM_ALU_PC_G0, .reach = 256},
};

static const struct ending_rule arm[] = {
    {0xffffffff, 0xe320f000, ENDING_NOP},
    {0xffffffff, 0xe1a00000, ENDING_NOP},
    {0xff000000, 0xea000000, ENDING_CLOSED}, /* b */
    {0xff000000, 0xeb000000, ENDING_CALL},   /* bl */
    {0xff000000, 0xef000000, ENDING_CALL},   /* svc */
    {0xfe000000, 0xfa000000, ENDING_CALL},   /* blx */
    {0xfffffff0, 0xe12fff30, ENDING_CALL},
    {0xfe108000, 0xe8108000, ENDING_CLOSED}, /* ldm with pc */
    {0xf800f000, 0xe000f000, ENDING_CLOSED}, /* bx, and whatever else writes pc */
    {0xfff000f0, 0xe7f000f0, ENDING_CLOSED}, /* udf */
    {0, 0, ENDING_OPEN},
};

/* An instruction of two halves has the first in its low bits. */
static const struct ending_rule thumb[] = {
    {0xffffffff, 0xbf00, ENDING_NOP},
    {0xffffffff, 0x46c0, ENDING_NOP},
    {0xffffffff, 0x8000f3af, ENDING_NOP},
    {0xf800, 0xe000, ENDING_CLOSED},         /* b */
    {0xff87, 0x4700, ENDING_CLOSED},         /* bx */
    {0xff87, 0x4780, ENDING_CALL},           /* blx */
    {0xfd87, 0x4487, ENDING_CLOSED},         /* mov or add to pc */
    {0xff00, 0xbd00, ENDING_CLOSED},         /* pop with pc */
    {0xff00, 0xdf00, ENDING_CALL},           /* svc */
    {0xff00, 0xde00, ENDING_CLOSED},         /* udf */
    {0xd000f800, 0x9000f000, ENDING_CLOSED}, /* b.w */
    {0xc000f800, 0xc000f000, ENDING_CALL},   /* bl, blx */
    {0x8000fe50, 0x8000e810, ENDING_CLOSED}, /* ldm with pc */
    {0xf000ff70, 0xf000f850, ENDING_CLOSED}, /* ldr to pc */
    {0, 0, ENDING_OPEN},
};

static enum code_ending take_ending(struct cursor *code, char mapping)
{
    const bool is_half = mapping == 't' && cursor_left(code) > 1 && code->bytes.data[code->offset + 1] < 0xe8;
    return take_ending_by_rules(mapping == 't' ? thumb : arm, code, is_half ? 2 : 4);
}

/* glibc passes the number of a system call in ip, the register that thunks destroy. The largest is GNU ld's for v6-M.
 */
const struct arch arm_arch = {ARCH_RELOCATIONS(relocations), take_ending, .near_callee = "__libc_do_syscall",
                              .near_callee_reach = 16 << 20, .thunk_size = 16};
