#include "arch/machine.h"
#include "unit.h"

#include <elf.h>

#define WORDS(...) ((struct bytes){(const uint8_t *)(const uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__})})

static const struct machine *arm(void)
{
    return machine_for(EM_AARCH64, true);
}

static struct instruction decoded(struct bytes code)
{
    struct instruction instruction = {0};
    CU_ASSERT(arm()->decode(code, &instruction));
    return instruction;
}

UNIT_TEST(branches_reach_as_far_as_their_fields)
{
    const uint16_t bit = decoded(WORDS(0x37080043)).condition;  /* tbnz w3, #1 */
    const uint16_t zero = decoded(WORDS(0xb4000043)).condition; /* cbz x3 */
    CU_ASSERT(arm()->short_branch_reaches(bit, -32768) && arm()->short_branch_reaches(bit, 32764));
    CU_ASSERT_FALSE(arm()->short_branch_reaches(bit, 32768));
    CU_ASSERT(arm()->short_branch_reaches(zero, (1 << 20) - 4) && !arm()->short_branch_reaches(zero, 1 << 20));

    struct buffer out = buffer_in(unit_arena);
    arm()->put_branch(&out, bit, BRANCH_LONG, 40000);
    /* tbz w3, #1, over; b */
    CU_ASSERT(str_equal(buffer_str(&out), str_of_bytes(WORDS(0x36080043, 0x14000000 | 39996 / 4))));
}

UNIT_TEST(a_lookup_needs_all_three_instructions_to_agree)
{
    struct packed_lookup lookup;
    /* ldrb w2, [x1, w0, uxtw]; adr x0, .+12; add x2, x0, w2, sxtb #2 */
    CU_ASSERT_FATAL(arm()->read_lookup(WORDS(0x38604822, 0x10000060, 0x8b228802), &lookup));
    CU_ASSERT(lookup.table == 1 && lookup.index == 0 && lookup.result == 2 && lookup.leftover == 0);
    CU_ASSERT(lookup.label == 16 && lookup.entry_size == 1 && lookup.shift == 2 && lookup.is_signed);
    CU_ASSERT_FALSE(arm()->read_lookup(WORDS(0x38604822, 0x10000060, 0x8b22a802), &lookup)); /* sxth */
    CU_ASSERT_FALSE(arm()->read_lookup(WORDS(0x38604822, 0x10000060, 0x8b238802), &lookup)); /* w3 */
    CU_ASSERT_FALSE(arm()->read_lookup(WORDS(0x10000060, 0x38604822, 0x8b228802), &lookup)); /* it sets the index */
}

UNIT_TEST(the_scratch_registers_are_followed)
{
    CU_ASSERT_EQUAL(decoded(WORDS(0xaa1103f0)).flags_read, FLAG_OTHERS); /* mov x16, x17 */
    CU_ASSERT_EQUAL(decoded(WORDS(0xaa1103f0)).flags_set, FLAG_SCRATCH);
    CU_ASSERT_EQUAL(decoded(WORDS(0xf2a00030)).flags_read, FLAG_SCRATCH);               /* movk x16 */
    CU_ASSERT_EQUAL(decoded(WORDS(0xd503211f)).flags_read, FLAG_SCRATCH | FLAG_OTHERS); /* pacia1716 */
    CU_ASSERT_EQUAL(decoded(WORDS(0x4eb11e10)).flags_read, 0);                          /* orr v16, v16, v17 */
}

UNIT_TEST(code_that_signs_with_its_own_address_is_refused)
{
    struct instruction instruction;
    CU_ASSERT_FALSE(arm()->decode(WORDS(0xd50324ff), &instruction)); /* pacm */
    CU_ASSERT_FALSE(arm()->decode(WORDS(0xdac1a3fe), &instruction)); /* paciasppc */
    CU_ASSERT(decoded(WORDS(0xd503233f)).is_landing_mark);           /* paciasp */
}
