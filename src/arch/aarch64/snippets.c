/*
 * x16 holds the function's slots, and a counter is `ldr x17, [x16, #slot]; add x17, x17, #1; str x17, [x16, #slot]`.
 * No snippet changes the condition flags. With a segment, the slots are found in line, from the thread's distance:
 *
 *     mrs x17, tpidr_el0;  add x17, x17, #:tprel_hi12:distance;  add x17, x17, #:tprel_lo12_nc:distance
 *     ldr x17, [x17];  adrp x16, slots;  add x16, x16, :lo12:slots;  add x16, x16, x17
 *
 * The runtime gets its arguments on the stack, since a thunk on the way there would destroy both registers.
 */
#include <elf.h>

#include "arch/aarch64/aarch64.h"

enum { WORD = 8, STEP = 16, LOW_BITS = 12 };

static void put(struct snippet_code *snippet, uint32_t word)
{
    store_uint(snippet->bytes + snippet->length, SIZE, LITTLE_ENDIAN_ORDER, word);
    snippet->length = (uint8_t)(snippet->length + SIZE);
}

static void put_field(struct snippet_code *snippet, uint32_t word, enum snippet_target target, uint32_t type)
{
    snippet->fields[snippet->field_count].fixup = (struct fixup){snippet->length, type};
    snippet->fields[snippet->field_count++].target = target;
    put(snippet, word);
}

static void move_stack(struct snippet_code *snippet, uint32_t word, int bytes, bool spills_link)
{
    const int depth = snippet->step_count ? snippet->steps[snippet->step_count - 1].depth : 0;
    put(snippet, word);
    snippet->steps[snippet->step_count].at = snippet->length;
    snippet->steps[snippet->step_count].spills_link = spills_link;
    snippet->steps[snippet->step_count++].depth = (uint8_t)(depth + bytes);
}

static void put_address(struct snippet_code *snippet, enum snippet_target target)
{
    put_field(snippet, 0x90000010, target, R_AARCH64_ADR_PREL_PG_HI21); /* adrp x16 */
    put_field(snippet, 0x91000210, target, R_AARCH64_ADD_ABS_LO12_NC);
}

static void put_call(struct snippet_code *snippet, enum snippet_target target)
{
    put_field(snippet, 0x94000000, target, R_AARCH64_CALL26);
}

/* The runtime answers in one of the two registers, and the other takes the argument off the stack. */
static void ask_runtime(struct snippet_code *snippet, enum snippet_target target, uint32_t other)
{
    put_address(snippet, TARGET_DIRECTORY);
    move_stack(snippet, 0xa9bf7bf0, STEP, true); /* stp x16, x30, [sp, #-16]! */
    put_call(snippet, target);
    snippet->found_at = snippet->length;
    move_stack(snippet, 0xa8c17be0 | other, -STEP, false); /* ldp other, x30, [sp], #16 */
}

static void find_by_segment(struct snippet_code *snippet, bool enters)
{
    put(snippet, 0xd53bd051);
    put_field(snippet, 0x91400231, TARGET_PER_THREAD, R_AARCH64_TLSLE_ADD_TPREL_HI12);
    /* mold 1.10 cannot relocate the load itself. */
    put_field(snippet, 0x91000231, TARGET_PER_THREAD, R_AARCH64_TLSLE_ADD_TPREL_LO12_NC);
    put(snippet, 0xf9400231);
    if (enters) {
        put_field(snippet, 0x90000010, TARGET_DIRECTORY, R_AARCH64_ADR_PREL_PG_HI21);
        put(snippet, 0x8b110210);
        put_field(snippet, 0x39400210, TARGET_DIRECTORY, R_AARCH64_LDST8_ABS_LO12_NC); /* ldrb w16, entry */
        put(snippet, 0x350000d0);                                                      /* cbnz w16, over the call */
        ask_runtime(snippet, TARGET_ENTER, X16);
    }
    put_address(snippet, TARGET_SLOTS);
    put(snippet, 0x8b110210);
}

static void put_count(struct snippet_code *snippet, uint32_t slot)
{
    const uint32_t far = (slot >> LOW_BITS) * WORD << 10;
    const uint32_t near = bits_of(slot, 0, LOW_BITS) << 10;
    if (far)
        put(snippet, 0x91400210 | far); /* add x16, x16, #far, lsl #12 */
    put(snippet, 0xf9400211 | near);
    put(snippet, 0x91000631);
    put(snippet, 0xf9000211 | near);
    if (far)
        put(snippet, 0xd1400210 | far);
}

/* The stack gets the slots, the return address, the root of the branch's targets, and this target. */
static void put_branch_count(struct snippet_code *snippet, uint32_t slot, uint32_t target)
{
    const uint32_t offset = slot * WORD;
    move_stack(snippet, 0xa9be7bf0, 2 * STEP, true);               /* stp x16, x30, [sp, #-32]! */
    put(snippet, 0x91000211 | bits_of(offset, 0, LOW_BITS) << 10); /* add x17, x16, #root */
    if (offset >> LOW_BITS)
        put(snippet, 0x91400231 | offset >> LOW_BITS << 10);
    if (target == X16 || target == X17) { /* then both were saved */
        put(snippet, 0xf94013f0 + ((target - X16) << 10));
        target = X16;
    }
    put(snippet, 0xa90103f1 | target << 10); /* stp x17, target, [sp, #16] */
    put_call(snippet, TARGET_BRANCH);
    move_stack(snippet, 0xa8c27bf0, -2 * STEP, false);
}

unsigned aarch64_flags_destroyed_by(struct snippet_form form)
{
    (void)form;
    return FLAG_OTHERS;
}

bool aarch64_make_snippet(struct snippet_code *snippet, struct snippet_form form, struct bytes branch)
{
    enum { MAX_SLOTS = 1 << 21 };
    const uint32_t target = bits_of(word_at(branch, 0), 5, 5);
    const bool is_branch = form.kind >= SNIPPET_CALL;
    snippet->length = snippet->field_count = snippet->step_count = snippet->operand_at = 0;
    /* A signed pointer is no address. */
    if (form.slot >= MAX_SLOTS || (is_branch && ((word_at(branch, 0) & 0xff9ffc1f) != 0xd61f0000 || target == ZR)))
        return false;
    if (form.saves_scratch)
        move_stack(snippet, 0xa9bf47f0, STEP, false); /* stp x16, x17, [sp, #-16]! */
    else if (form.spares_flags)
        move_stack(snippet, 0xa9bf47ff, STEP, false); /* stp xzr, x17, [sp, #-16]! */
    if (form.finds && form.uses_segment)
        find_by_segment(snippet, form.kind == SNIPPET_ENTER);
    else if (form.finds)
        ask_runtime(snippet, form.kind == SNIPPET_ENTER ? TARGET_ENTER : TARGET_FIND, X17);
    if (is_branch)
        put_branch_count(snippet, form.slot, target);
    else if (form.kind == SNIPPET_COUNT)
        put_count(snippet, form.slot);
    if (form.saves_scratch || form.spares_flags)
        move_stack(snippet, form.saves_scratch ? 0xa8c147f0 : 0xa8c147ff, -STEP, false);
    return true;
}

/* It goes by single words, since a false alarm costs only time. The C library does all this for good reasons. */
bool aarch64_may_disturb_segment(struct bytes code, bool is_library, bool calls_syscall)
{
    enum { CLONE = 220, CLONE3 = 435 };
    for (size_t at = 0; at + SIZE <= code.len && !is_library; at += SIZE) {
        const uint32_t word = word_at(code, at);
        const bool names_clone =
            (word & 0x7fe00000) == 0x52800000 && (bits_of(word, 5, 16) == CLONE || bits_of(word, 5, 16) == CLONE3);
        if ((word & ~0x1fU) == 0xd51bd040 || (names_clone && calls_syscall && bits_of(word, 0, 5) == 0))
            return true;
        for (size_t next = at; names_clone && bits_of(word, 0, 5) == 8 && next < at + 12 * (size_t)SIZE; next += SIZE)
            if (word_at(code, next) == 0xd4000001)
                return true;
    }
    return false;
}
