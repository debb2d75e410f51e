/* Decodes x86-64 instructions, through Zydis. struct machine says what each function does. */
#ifndef HOTCOLD_ARCH_X86_64_DECODE_H
#define HOTCOLD_ARCH_X86_64_DECODE_H

#include "arch/machine.h"

enum {
    OPCODE_JCC_SHORT = 0x70,
    OPCODE_JCC_LONG = 0x80, /* after OPCODE_ESCAPE */
    OPCODE_LEA = 0x8d,
    OPCODE_INT3 = 0xcc,
    OPCODE_CALL = 0xe8,
    OPCODE_JMP_LONG = 0xe9,
    OPCODE_JMP_SHORT = 0xeb,
    OPCODE_ESCAPE = 0x0f,
    CONDITION_MASK = 0x0f,
    MODRM_MASK = 0xc7, /* all but the register operand */
    MODRM_RIP = 0x05,
};

enum x86_64_register { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15 };

bool x86_64_decode(struct bytes code, struct instruction *out);
void x86_64_describe(struct bytes code, struct operation *out);
bool x86_64_decode_afresh(struct bytes code, struct instruction *instruction, struct operation *operation);

#endif
