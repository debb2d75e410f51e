/* What this folder's files share. struct machine says what each function does. */
#ifndef HOTCOLD_ARCH_X86_64_X86_64_H
#define HOTCOLD_ARCH_X86_64_X86_64_H

#include "arch/machine.h"

enum {
    OPCODE_JCC_SHORT = 0x70,
    OPCODE_JCC_LONG = 0x80, /* after OPCODE_ESCAPE */
    OPCODE_LEA = 0x8d,
    OPCODE_INT3 = 0xcc,
    PREFIX_REX2 = 0xd5, /* and one more byte */
    OPCODE_CALL = 0xe8,
    OPCODE_JMP_LONG = 0xe9,
    OPCODE_JMP_SHORT = 0xeb,
    OPCODE_ESCAPE = 0x0f,
    OPCODE_GROUP_5 = 0xff, /* whose ModR/M byte says what it does: */
    GROUP_MASK = 0x38,
    GROUP_CALL = 0x10,
    GROUP_JUMP = 0x20,
    GROUP_PUSH = 0x30,
    CONDITION_MASK = 0x0f,
    MODRM_MASK = 0xc7, /* all but the register operand */
    MODRM_RIP = 0x05,
};

enum x86_64_register { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15 };

/* The ABI passes nothing in it, and the dynamic loader destroys it. */
#define SCRATCH R11

/* Of the PC-relative field. A short one ends its instruction. */
static inline size_t field_size(const struct instruction *instruction)
{
    return instruction->is_short ? instruction->relative_bias : sizeof(int32_t);
}

bool x86_64_decode(struct bytes code, struct instruction *out);
void x86_64_describe(struct bytes code, struct operation *out);
bool x86_64_decode_afresh(struct bytes code, struct instruction *instruction, struct operation *operation);
bool x86_64_make_snippet(struct snippet_code *snippet, struct snippet_form form, struct bytes branch);
bool x86_64_may_disturb_segment(struct bytes code, bool is_library, bool calls_syscall);
unsigned x86_64_flags_destroyed_by(struct snippet_form form);
bool x86_64_make_guard(struct guard_code *guard, struct bytes branch, bool may_be_absolute);
enum leaf_role x86_64_role_in_leaf(struct bytes code, const struct instruction *instruction);
struct fixup x86_64_put_call(struct buffer *out);
void x86_64_put_return(struct buffer *out);

extern const struct machine x86_64_machine;

#endif
