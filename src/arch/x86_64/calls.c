/*
 * A guard is `cmpq $f, operand` where addresses are small, and otherwise `lea f(%rip), %r11; cmp %r11, operand`.
 */
#include <elf.h>

#include "arch/x86_64/x86_64.h"

enum { FIELD = 4, PREFIX_FS = 0x64, PREFIX_NOTRACK = 0x3e, REX_W = 0x48, REX_R = 4, REX_OF_OPERAND = 3 };
enum { OPCODE_CMP_REGISTER = 0x39, OPCODE_GROUP_1 = 0x81, GROUP_COMPARE = 0x38, CONDITION_UNEQUAL = 5 };

static void put(struct guard_code *guard, const uint8_t *bytes, size_t len)
{
    memcpy(guard->bytes + guard->length, bytes, len);
    guard->length = (uint8_t)(guard->length + len);
}

static void put_field(struct guard_code *guard, uint32_t type, int32_t addend)
{
    guard->fixups[guard->fixup_count++] = (struct fixup){guard->length, type, addend};
    guard->length += FIELD;
}

bool x86_64_make_guard(struct guard_code *guard, struct bytes branch, bool may_be_absolute)
{
    *guard =
        (struct guard_code){.destroys = may_be_absolute ? CONDITION_FLAGS : ALL_FLAGS, .if_unequal = CONDITION_UNEQUAL};
    size_t at = branch.data[0] == PREFIX_NOTRACK;
    const bool has_segment = at < branch.len && branch.data[at] == PREFIX_FS;
    at += has_segment;
    const uint8_t rex = at < branch.len && branch.data[at] >> 4 == 4 ? branch.data[at++] : 0;
    if (at + 2 > branch.len || branch.data[at] != OPCODE_GROUP_5)
        return false;
    const unsigned modrm = branch.data[at + 1];
    if ((modrm & GROUP_MASK) != GROUP_CALL && (modrm & GROUP_MASK) != GROUP_JUMP)
        return false;
    if (!may_be_absolute) {
        put(guard, (const uint8_t[]){REX_W | REX_R, OPCODE_LEA, SCRATCH % 8 << 3 | MODRM_RIP}, 3);
        put_field(guard, R_X86_64_PC32, -FIELD);
    }
    put(guard, (const uint8_t[]){PREFIX_FS}, has_segment);
    put(guard,
        (const uint8_t[]){(uint8_t)(REX_W | (rex & REX_OF_OPERAND) | (may_be_absolute ? 0 : REX_R)),
                          may_be_absolute ? OPCODE_GROUP_1 : OPCODE_CMP_REGISTER,
                          (uint8_t)((modrm & MODRM_MASK) | (may_be_absolute ? GROUP_COMPARE : SCRATCH % 8 << 3))},
        3);
    put(guard, branch.data + at + 2, branch.len - at - 2);
    if (may_be_absolute)
        put_field(guard, R_X86_64_32S, 0);
    return true;
}

enum leaf_role x86_64_role_in_leaf(struct bytes code, const struct instruction *instruction)
{
    const struct str text = str_of_bytes(code);
    if (instruction->is_nop || instruction->is_landing_mark)
        return LEAF_DROPPED;
    if (str_is(text, "\xc3") || str_is(text, "\xf3\xc3"))
        return LEAF_RETURNS;
    if (str_is(text, "\x55"))
        return LEAF_SAVES_FRAME;
    if (str_is(text, "\x48\x89\xe5"))
        return LEAF_SETS_FRAME;
    if (str_is(text, "\x5d"))
        return LEAF_RESTORES_FRAME;
    /* syscall and int enter the kernel, which may look at the stack. rdssp reads the shadow one. */
    const bool is_special = str_is(text, "\x0f\x05") || code.data[0] == 0xcd ||
                            (code.data[0] == 0xf3 && (has_text(text, "\x0f\x1e") || has_text(text, "\x0f\xae")));
    return is_special ? LEAF_REFUSED : LEAF_COPIED;
}

struct fixup x86_64_put_call(struct buffer *out)
{
    buffer_add(out, (const uint8_t[]){OPCODE_CALL, 0, 0, 0, 0}, 1 + FIELD);
    return (struct fixup){1, R_X86_64_PLT32, -FIELD};
}

void x86_64_put_return(struct buffer *out)
{
    buffer_put(out, "\xc3");
}
