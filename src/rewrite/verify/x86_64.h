/* The few facts about x86-64 that the checker needs beyond the decoder, stated apart from the rewriter's. */
#ifndef HOTCOLD_REWRITE_VERIFY_X86_64_H
#define HOTCOLD_REWRITE_VERIFY_X86_64_H

#include <elf.h>

#include "arch/machine.h"

enum {
    LONGEST_TLS_SEQUENCE = 4, /* instructions, in the large code model */
    LEAST_FUNCTION_ALIGNMENT = 2,
    USUAL_FUNCTION_ALIGNMENT = 16,
    FRAME_COLUMN = 6,
    STACK_COLUMN = 7,
    RESULT_REGISTER = 1 << 0,                               /* these are masks: %rax; */
    ARGUMENT_REGISTERS = 1 << 5 | 1 << 4 | 1 << 1 | 1 << 2, /* %rdi, %rsi, %rdx and %rcx; */
    SAVED_REGISTERS = 1 << 3 | 1 << 6 | 0xf000,             /* %rbx, %rbp, and %r12 to %r15 */
};

static inline bool are_opposite_conditions(uint8_t a, uint8_t b)
{
    return (a ^ b) == 1;
}

/* Linkers replace everything from this relocation's instruction to the next call, and take its relocation too. */
static inline bool starts_tls_sequence(uint32_t type)
{
    return type == R_X86_64_TLSGD || type == R_X86_64_TLSLD;
}

/* What code that has not been decoded does with the PC-relative field at `offset`, going by the opcode before it. */
static inline enum address_use use_by_opcode(struct bytes code, uint64_t offset)
{
    if (offset < 1 || offset > code.len)
        return USE_ACCESS;
    const uint8_t *field = code.data + offset;
    if (field[-1] == 0xe8)
        return USE_CALL;
    if (field[-1] == 0xe9 || (offset >= 2 && field[-2] == 0x0f && field[-1] >> 4 == 8))
        return USE_JUMP;
    return offset >= 2 && field[-2] == 0x8d ? USE_ADDRESS : USE_ACCESS;
}

#endif
