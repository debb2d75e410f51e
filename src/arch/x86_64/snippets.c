/*
 * Most counters are `incq %gs:slot(%rip)`. Without that segment, and with every option, one is:
 *
 *     lea -128(%rsp), %rsp;  push %r11;  lea entry(%rip), %r11;  call find
 *     incq slot(%r11);  pop %r11;  lea 128(%rsp), %rsp
 *
 * Instructions that name %r11 with no relocation have a REX.X that means nothing, and that no assembler writes, so the
 * checker can tell them from the program's own.
 */
#include <elf.h>

#include "arch/x86_64/x86_64.h"
#include "base/vec.h"

/* A function that calls nothing may keep data in this many bytes below the stack pointer. */
enum { RED_ZONE = 128, WORD = 8, FIELD = 4, SLOT_BIAS = 16 };

#define PUT(snippet, text) put(snippet, text, sizeof(text) - 1)

static void put(struct snippet_code *snippet, const void *bytes, size_t len)
{
    memcpy(snippet->bytes + snippet->length, bytes, len);
    snippet->length = (uint8_t)(snippet->length + len);
}

static void put_fixup(struct snippet_code *snippet, enum snippet_target target, uint32_t type, int32_t addend)
{
    snippet->fields[snippet->field_count].fixup = (struct fixup){snippet->length, type, addend};
    snippet->fields[snippet->field_count++].target = target;
    PUT(snippet, "\0\0\0\0");
}

static void put_field(struct snippet_code *snippet, enum snippet_target target)
{
    put_fixup(snippet, target, R_X86_64_PC32, -FIELD);
}

static void put_slot(struct snippet_code *snippet, struct snippet_form form)
{
    put_fixup(snippet, TARGET_SLOTS, R_X86_64_PC32, (int32_t)form.slot * WORD - FIELD);
}

static void put_call(struct snippet_code *snippet, enum snippet_target target)
{
    PUT(snippet, "\xe8");
    put_field(snippet, target);
}

static void move_stack(struct snippet_code *snippet, int bytes)
{
    const int depth = snippet->step_count ? snippet->steps[snippet->step_count - 1].depth : 0;
    snippet->steps[snippet->step_count].at = snippet->length;
    snippet->steps[snippet->step_count].spills_link = false;
    snippet->steps[snippet->step_count++].depth = (uint8_t)(depth + bytes);
}

/* ModR/M and the displacement of `distance`(%r11). */
static void put_operand(struct snippet_code *snippet, unsigned other, int64_t distance)
{
    const size_t size = distance >= INT8_MIN && distance <= INT8_MAX ? 1 : FIELD;
    uint8_t bytes[1 + FIELD] = {(uint8_t)((size == 1 ? 0x43U : 0x83U) | other << 3)};
    store_uint(bytes + 1, size, LITTLE_ENDIAN_ORDER, (uint64_t)distance);
    put(snippet, bytes, 1 + size);
}

static void count_sparing_flags(struct snippet_code *snippet, int64_t distance)
{
    PUT(snippet, "\x50"); /* push %rax */
    move_stack(snippet, WORD);
    PUT(snippet, "\x4b\x8b"); /* mov slot, %rax */
    put_operand(snippet, 0, distance);
    PUT(snippet, "\x48\x8d\x40\x01\x4b\x89"); /* lea 1(%rax), %rax; mov %rax, slot */
    put_operand(snippet, 0, distance);
    PUT(snippet, "\x58"); /* pop %rax */
    move_stack(snippet, -WORD);
}

static void move_scratch(struct snippet_code *snippet, int64_t distance)
{
    PUT(snippet, "\x4f\x8d"); /* lea distance(%r11), %r11 */
    put_operand(snippet, 3, distance);
}

/* Where the ModR/M byte lies, or 0 unless the branch has only prefixes that a push takes in the same sense. */
static size_t find_modrm(struct bytes branch)
{
    size_t at = 0;
    while (at < branch.len && (branch.data[at] == 0x3e || branch.data[at] == 0x64 || (branch.data[at] & 0xf0) == 0x40))
        at++;
    at += at < branch.len && branch.data[at] == PREFIX_REX2 ? 2 : 0;
    if (at + 1 >= branch.len || branch.data[at] != OPCODE_GROUP_5)
        return 0;
    const unsigned operation = branch.data[at + 1] & GROUP_MASK;
    return operation == GROUP_CALL || operation == GROUP_JUMP ? at + 1 : 0;
}

static bool is_based_on_stack(struct bytes branch, size_t modrm)
{
    const bool is_extended = modrm > 2 && branch.data[modrm - 3] == PREFIX_REX2
                                 ? (branch.data[modrm - 2] & 0x11) != 0
                                 : modrm > 1 && (branch.data[modrm - 2] & 0xf1) == 0x41;
    const uint8_t byte = branch.data[modrm];
    return !is_extended && (byte & 7) == 4 && (byte >= 0xc0 || (branch.data[modrm + 1] & 7) == 4);
}

static bool push_operand(struct snippet_code *snippet, struct bytes branch)
{
    const size_t modrm = find_modrm(branch);
    if (!modrm || (snippet->step_count && is_based_on_stack(branch, modrm)))
        return false;
    snippet->operand_at = snippet->length;
    put(snippet, branch.data, branch.len);
    snippet->bytes[snippet->operand_at + modrm] = (uint8_t)((branch.data[modrm] & ~GROUP_MASK) | GROUP_PUSH);
    move_stack(snippet, WORD);
    return true;
}

unsigned x86_64_flags_destroyed_by(struct snippet_form form)
{
    return form.kind == SNIPPET_COUNT && !form.finds ? FLAG_OTHERS : CONDITION_FLAGS;
}

/* A new thread has its creator's segment, so each entry asks whether the thread is known too. */
static void put_segment_body(struct snippet_code *snippet, struct snippet_form form)
{
    if (form.kind == SNIPPET_ENTER) {
        PUT(snippet, "\x65\x80\x3d"); /* cmpb $0, %gs:entry(%rip) */
        put_fixup(snippet, TARGET_DIRECTORY, R_X86_64_PC32, -FIELD - 1);
        PUT(snippet, "\0\x74\x0b\x64\x80\x3c\x25"); /* je to the call; cmpb $0, %fs:is_known */
        put_fixup(snippet, TARGET_PER_THREAD, R_X86_64_TPOFF32, 0);
        PUT(snippet, "\0\x75\x05"); /* jne over it */
        put_call(snippet, TARGET_ENTER);
        snippet->found_at = snippet->length;
    } else if (form.kind >= SNIPPET_CALL) {
        put_call(snippet, form.spares_flags ? TARGET_BRANCH_SPARING : TARGET_BRANCH);
        move_stack(snippet, -WORD);
        PUT(snippet, "\x0f\x1f\x05"); /* nopl slot(%rip) */
        put_slot(snippet, form);
    } else if (form.spares_flags) {
        PUT(snippet, "\x50");
        move_stack(snippet, WORD);
        PUT(snippet, "\x65\x48\x8b\x05");
        put_slot(snippet, form);
        PUT(snippet, "\x48\x8d\x40\x01\x65\x48\x89\x05");
        put_slot(snippet, form);
        PUT(snippet, "\x58");
        move_stack(snippet, -WORD);
    } else {
        PUT(snippet, "\x65\x48\xff\x05");
        put_slot(snippet, form);
    }
}

static void put_scratch_body(struct snippet_code *snippet, struct snippet_form form)
{
    const int64_t distance = ((int64_t)form.slot - SLOT_BIAS) * WORD;
    if (form.finds) {
        PUT(snippet, "\x4c\x8d\x1d");
        put_field(snippet, TARGET_DIRECTORY);
        put_call(snippet, form.spares_flags            ? TARGET_FIND_SPARING
                          : form.kind == SNIPPET_ENTER ? TARGET_ENTER
                                                       : TARGET_FIND);
        snippet->found_at = snippet->length;
    }
    if (form.kind >= SNIPPET_CALL) {
        move_scratch(snippet, distance);
        put_call(snippet, form.spares_flags ? TARGET_BRANCH_SPARING : TARGET_BRANCH);
        move_stack(snippet, -WORD);
        if (form.kind == SNIPPET_JUMP && !form.saves_scratch)
            move_scratch(snippet, -distance);
    } else if (form.kind == SNIPPET_COUNT && form.spares_flags) {
        count_sparing_flags(snippet, distance);
    } else if (form.kind == SNIPPET_COUNT) {
        PUT(snippet, "\x4b\xff");
        put_operand(snippet, 0, distance);
    }
}

bool x86_64_make_snippet(struct snippet_code *snippet, struct snippet_form form, struct bytes branch)
{
    snippet->length = snippet->field_count = snippet->step_count = 0;
    const bool skips = form.skips_red_zone && (form.finds || form.spares_flags || form.kind != SNIPPET_COUNT);
    if (skips) {
        PUT(snippet, "\x48\x8d\x64\x24\x80");
        move_stack(snippet, RED_ZONE);
    }
    if (form.saves_scratch) {
        PUT(snippet, "\x43\x53");
        move_stack(snippet, WORD);
    }
    if (form.kind >= SNIPPET_CALL && !push_operand(snippet, branch))
        return false;
    (form.uses_segment ? put_segment_body : put_scratch_body)(snippet, form);
    if (form.saves_scratch) {
        PUT(snippet, "\x43\x5b");
        move_stack(snippet, -WORD);
    }
    if (skips)
        PUT(snippet, "\x48\x8d\xa4\x24\x80\0\0\0");
    return true;
}

/* `opcode` moves a constant to the register that takes the number of a system call. */
static bool names_harmful_call(struct bytes code, uint8_t opcode)
{
    static const uint16_t numbers[] = {56, 57, 154, 158, 435}; /* clone, fork, modify_ldt, arch_prctl, clone3 */
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        const uint8_t move[] = {opcode, (uint8_t)numbers[i], (uint8_t)(numbers[i] >> 8), 0, 0};
        if (code.len && memmem(code.data, code.len, move, sizeof move))
            return true;
    }
    return false;
}

/* It goes by bytes, since a false alarm costs only time. The C library makes those system calls for good reasons. */
bool x86_64_may_disturb_segment(struct bytes code, bool is_library, bool calls_syscall)
{
    enum { WINDOW = 48 };
    for (size_t at = 2; at + 2 < code.len; at++) {
        const uint8_t *escape = memchr(code.data + at, OPCODE_ESCAPE, code.len - 2 - at);
        if (!escape)
            break;
        at = (size_t)(escape - code.data);
        const bool has_prefix = escape[-1] == 0xf3 || (escape[-2] == 0xf3 && escape[-1] >> 4 == 4);
        const size_t start = at < WINDOW ? 0 : at - WINDOW;
        if ((escape[1] == 0xae && escape[2] >> 3 == 0x1b && has_prefix) || /* wrgsbase */
            (escape[1] == 0x05 && !is_library && names_harmful_call(bytes_part(code, start, at - start), 0xb8)))
            return true;
    }
    return calls_syscall && !is_library && names_harmful_call(code, 0xbf);
}
