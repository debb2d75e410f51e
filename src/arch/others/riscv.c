#include "arch/arch.h"

#include <elf.h>

enum { SET_ULEB128 = 60, SUB_ULEB128 = 61 }; /* which older C libraries lack */

static const struct relocation_fact relocations[] = {
    {R_RISCV_32, DEBUG_STORE, 4},
    {R_RISCV_64, DEBUG_STORE, 8},
    {R_RISCV_ADD8, DEBUG_ADD, 1},
    {R_RISCV_ADD16, DEBUG_ADD, 2},
    {R_RISCV_ADD32, DEBUG_ADD, 4},
    {R_RISCV_ADD64, DEBUG_ADD, 8},
    {R_RISCV_SUB8, DEBUG_SUBTRACT, 1},
    {R_RISCV_SUB16, DEBUG_SUBTRACT, 2},
    {R_RISCV_SUB32, DEBUG_SUBTRACT, 4},
    {R_RISCV_SUB64, DEBUG_SUBTRACT, 8},
    {SET_ULEB128, DEBUG_STORE, WIDTH_ULEB},
    {SUB_ULEB128, DEBUG_SUBTRACT, WIDTH_ULEB},
    {R_RISCV_CALL, .is_call = true},
    {R_RISCV_CALL_PLT, .is_call = true},
    {R_RISCV_JAL, .is_call = true, .reach = 1 << 20},
    {R_RISCV_RVC_JUMP, .is_call = true, .reach = 2048},
    {R_RISCV_RVC_BRANCH, .reach = 256},
    {R_RISCV_BRANCH, .reach = 4096},
};

static const struct ending_rule rules[] = {
    {0xffffffff, 0x00000013, ENDING_NOP},
    {0xffffffff, 0x0001, ENDING_NOP},
    {0x0ff7, 0x0067, ENDING_CLOSED},         /* j, jr */
    {0x0077, 0x0067, ENDING_CALL},           /* jal, jalr */
    {0xe003, 0xa001, ENDING_CLOSED},         /* c.j */
    {0xf07f, 0x8002, ENDING_CLOSED},         /* c.jr */
    {0xf07f, 0x9002, ENDING_CALL},           /* c.jalr, c.ebreak */
    {0xe003, 0x2001, ENDING_CALL},           /* c.jal */
    {0xcfffffff, 0x00200073, ENDING_CLOSED}, /* mret, sret */
    {0xffefffff, 0x00000073, ENDING_CALL},   /* ecall, ebreak */
    {0, 0, ENDING_OPEN},
};

static enum code_ending take_ending(struct cursor *code, char mapping)
{
    (void)mapping;
    return take_ending_by_rules(rules, code, (code->bytes.data[code->offset] & 3) == 3 ? 4 : 2);
}

const struct arch riscv_arch = {ARCH_RELOCATIONS(relocations), take_ending};
