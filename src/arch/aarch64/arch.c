#include "arch/arch.h"

#include <elf.h>

#include "arch/aarch64/aarch64.h"

enum { B = 0x05, BL = 0x25, OFFSET_BITS = 26 };

static const struct relocation_fact relocations[] = {
    {R_AARCH64_ABS32, DEBUG_STORE, 4},          {R_AARCH64_ABS64, DEBUG_STORE, 8},
    {R_AARCH64_CALL26, .is_call = true},        {R_AARCH64_JUMP26, .is_call = true},
    {R_AARCH64_TSTBR14, .reach = 1 << 15},      {R_AARCH64_CONDBR19, .reach = 1 << 20},
    {R_AARCH64_LD_PREL_LO19, .reach = 1 << 20}, {R_AARCH64_ADR_PREL_LO21, .reach = 1 << 20},
};

static enum code_ending take_ending(struct cursor *code, char mapping)
{
    static const struct ending_rule rules[] = {
        {0xffffffff, 0xd503201f, ENDING_NOP},    {0xfc000000, 0x14000000, ENDING_CLOSED}, /* b */
        {0xfc000000, 0x94000000, ENDING_CALL},   {0xfee00000, 0xd6200000, ENDING_CALL},   /* bl; blr */
        {0xfe000000, 0xd6000000, ENDING_CLOSED}, {0xff800000, 0xd4000000, ENDING_CALL},   /* br, ret; svc, brk */
        {0xffff0000, 0x00000000, ENDING_CLOSED}, {0, 0, ENDING_OPEN},                     /* udf */
    };
    (void)mapping;
    return take_ending_by_rules(rules, code, SIZE);
}

static bool is_direct_branch(const uint8_t *code, struct direct_branch *branch)
{
    const uint64_t word = word_at((struct bytes){code, SIZE}, 0);
    const uint64_t sign = 1 << (OFFSET_BITS - 1);
    branch->distance = (((word & (2 * sign - 1)) ^ sign) - sign) * SIZE;
    branch->is_call = word >> OFFSET_BITS == BL;
    return branch->is_call || word >> OFFSET_BITS == B;
}

/* blr, with or without pointer authentication. */
static bool ends_with_indirect_call(struct bytes code)
{
    return (word_at(code, code.len - SIZE) & 0xfefff000) == 0xd63f0000;
}

static bool starts_with_call(struct bytes code)
{
    return word_at(code, 0) >> OFFSET_BITS == BL ||
           (code.len >= SIZE && ends_with_indirect_call(bytes_part(code, 0, SIZE)));
}

static bool starts_with_return(struct bytes code)
{
    return (word_at(code, 0) & 0xfffff000) == 0xd65f0000;
}

static bool ends_within_frame(struct bytes code)
{
    for (size_t at = 0; at + SIZE < code.len && at < MAX_PROLOGUE_SIZE; at += SIZE)
        if ((word_at(code, at) & 0xffc003ff) == 0x910003fd) /* add x29,sp,#n */
            return true;
    return false;
}

static const struct branch_recogniser branches = {
    SIZE, SIZE, is_direct_branch, ends_with_indirect_call, starts_with_call, starts_with_return, ends_within_frame};

const struct arch aarch64_arch = {ARCH_RELOCATIONS(relocations), take_ending, &branches, &aarch64_machine,
                                  .thunk_size = 24};
