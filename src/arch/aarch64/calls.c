/*
 * A guard is `adrp x17, f; add x17, x17, :lo12:f; eor x17, x17, target`, and then a cbnz, so the flags stay as they
 * are.
 */
#include <elf.h>

#include "arch/aarch64/aarch64.h"
#include "base/vec.h"

#define RET UINT32_C(0xd65f03c0)

bool aarch64_make_guard(struct guard_code *guard, struct bytes branch, bool may_be_absolute)
{
    (void)may_be_absolute;
    const uint32_t target = bits_of(word_at(branch, 0), 5, 5);
    const uint32_t own = target == X17 ? X16 : X17;
    const uint32_t words[] = {0x90000000 | own, 0x91000000 | own << 5 | own,
                              0xca000000 | target << 16 | own << 5 | own};
    *guard = (struct guard_code){.length = sizeof words,
                                 .destroys = own == X16 ? FLAG_SCRATCH : FLAG_OTHERS,
                                 .fixup_count = 2,
                                 .if_unequal = (uint16_t)(CONDITION_ZERO | 1 << 6 | own << 1 | 1),
                                 .fixups = {{0, R_AARCH64_ADR_PREL_PG_HI21}, {SIZE, R_AARCH64_ADD_ABS_LO12_NC}}};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        store_uint(guard->bytes + i * SIZE, SIZE, LITTLE_ENDIAN_ORDER, words[i]);
    return (word_at(branch, 0) & 0xffdffc1f) == 0xd61f0000; /* br and blr */
}

/* Any field that could name the link register is taken to. Of system instructions, only barriers and reading the thread
 * pointer pass. */
enum leaf_role aarch64_role_in_leaf(struct bytes code, const struct instruction *instruction)
{
    const uint32_t word = word_at(code, 0);
    if (word == RET)
        return LEAF_RETURNS;
    if ((word & 0xffffff3f) == 0xd503241f) /* bti */
        return LEAF_DROPPED;
    if (instruction->is_nop || (word & 0xfffff0df) == 0xd503309f)
        return LEAF_COPIED;
    const bool is_system = word >> 25 == 0x6a && (word & ~31U) != 0xd53bd040;
    const bool has_registers = !instruction->is_plain_branch;
    return is_system || bits_of(word, 0, 5) == LR ||
                   (has_registers &&
                    (bits_of(word, 5, 5) == LR || bits_of(word, 10, 5) == LR || bits_of(word, 16, 5) == LR))
               ? LEAF_REFUSED
               : LEAF_COPIED;
}

struct fixup aarch64_put_call(struct buffer *out)
{
    buffer_put_uint(out, SIZE, LITTLE_ENDIAN_ORDER, 0x94000000);
    return (struct fixup){0, R_AARCH64_CALL26};
}

void aarch64_put_return(struct buffer *out)
{
    buffer_put_uint(out, SIZE, LITTLE_ENDIAN_ORDER, RET);
}
