#include <elf.h>

#include "arch/x86_64/x86_64.h"

/* A function that calls nothing may keep data in this many bytes below the stack pointer. */
enum { RED_ZONE = 128, WORD = 8, FIELD = 4 };

#define PUT(snippet, text) put(snippet, text, sizeof(text) - 1)

static void put(struct snippet_code *snippet, const void *bytes, size_t len)
{
    memcpy(snippet->bytes + snippet->length, bytes, len);
    snippet->length = (uint8_t)(snippet->length + len);
}

/* `after` bytes of the instruction are still to come. */
static void put_field(struct snippet_code *snippet, enum snippet_target target, uint8_t after)
{
    snippet->fields[snippet->field_count].fixup = (struct fixup){snippet->length, R_X86_64_PC32, -FIELD - after};
    snippet->fields[snippet->field_count++].target = target;
    PUT(snippet, "\0\0\0\0");
}

static void set_depth(struct snippet_code *snippet, uint8_t depth)
{
    snippet->steps[snippet->step_count].at = snippet->length;
    snippet->steps[snippet->step_count++].depth = depth;
}

static void skip_red_zone(struct snippet_code *snippet)
{
    PUT(snippet, "\x48\x8d\x64\x24\x80"); /* lea -128(%rsp), %rsp */
    set_depth(snippet, RED_ZONE);
}

static void leave_red_zone(struct snippet_code *snippet)
{
    PUT(snippet, "\x48\x8d\xa4\x24\x80\0\0\0"); /* lea 128(%rsp), %rsp */
}

static void count_sparing_flags(struct snippet_code *snippet)
{
    skip_red_zone(snippet);
    PUT(snippet, "\x50"); /* push %rax */
    set_depth(snippet, RED_ZONE + WORD);
    PUT(snippet, "\x48\x8b\x05"); /* mov slot, %rax */
    put_field(snippet, TARGET_SLOT, 0);
    PUT(snippet, "\x48\x8d\x40\x01\x48\x89\x05"); /* lea 1(%rax), %rax; mov %rax, slot */
    put_field(snippet, TARGET_SLOT, 0);
    PUT(snippet, "\x58"); /* pop %rax */
    set_depth(snippet, RED_ZONE);
    leave_red_zone(snippet);
}

/* Where the ModR/M byte lies, or 0 unless the branch has only prefixes that a push takes in the same sense. */
static size_t find_modrm(struct bytes branch)
{
    size_t at = 0;
    while (at < branch.len && (branch.data[at] == 0x3e || branch.data[at] == 0x64 || (branch.data[at] & 0xf0) == 0x40))
        at++;
    if (at + 1 >= branch.len || branch.data[at] != OPCODE_GROUP_5)
        return 0;
    const unsigned operation = branch.data[at + 1] & GROUP_MASK;
    return operation == GROUP_CALL || operation == GROUP_JUMP ? at + 1 : 0;
}

static bool is_based_on_stack(struct bytes branch, size_t modrm)
{
    const bool is_extended = modrm > 1 && (branch.data[modrm - 2] & 0xf1) == 0x41;
    const uint8_t byte = branch.data[modrm];
    return !is_extended && (byte & 7) == 4 && (byte >= 0xc0 || (branch.data[modrm + 1] & 7) == 4);
}

/* The branch's own operand is pushed. The runtime finds the slot in the nop after its return address, and pops. */
static bool count_target(struct snippet_code *snippet, struct bytes branch, bool is_jump)
{
    const size_t modrm = find_modrm(branch);
    if (!modrm || (is_jump && is_based_on_stack(branch, modrm)))
        return false;
    const uint8_t depth = is_jump ? RED_ZONE : 0;
    if (is_jump)
        skip_red_zone(snippet);
    snippet->operand_at = snippet->length;
    put(snippet, branch.data, branch.len);
    snippet->bytes[snippet->operand_at + modrm] = (uint8_t)((branch.data[modrm] & ~GROUP_MASK) | GROUP_PUSH);
    set_depth(snippet, depth + WORD);
    PUT(snippet, "\xe8");
    put_field(snippet, TARGET_RUNTIME, 0);
    set_depth(snippet, depth);
    PUT(snippet, "\x0f\x1f\x05");
    put_field(snippet, TARGET_SLOT, 0);
    if (is_jump)
        leave_red_zone(snippet);
    return true;
}

bool x86_64_make_snippet(struct snippet_code *snippet, enum snippet_kind kind, struct bytes branch)
{
    snippet->length = snippet->field_count = snippet->step_count = 0;
    switch (kind) {
    case SNIPPET_COUNT:
        PUT(snippet, "\x48\xff\x05"); /* incq slot */
        put_field(snippet, TARGET_SLOT, 0);
        return true;
    case SNIPPET_COUNT_SPARING_FLAGS:
        count_sparing_flags(snippet);
        return true;
    case SNIPPET_FIRST_RUN:
        PUT(snippet, "\x83\x3d"); /* cmpl $0, slot */
        put_field(snippet, TARGET_SLOT, 1);
        PUT(snippet, "\0\x75\x05\xe8"); /* jne over the call */
        put_field(snippet, TARGET_RUNTIME, 0);
        return true;
    default:
        return count_target(snippet, branch, kind == SNIPPET_JUMP);
    }
}
