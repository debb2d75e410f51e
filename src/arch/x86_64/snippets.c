#include "arch/x86_64/snippets.h"

/* A function that calls nothing may keep data in this many bytes below the stack pointer. */
enum { RED_ZONE = 128, WORD = 8, FIELD = 4 };

enum { OPCODE_GROUP_5 = 0xff, GROUP_MASK = 0x38, GROUP_CALL = 0x10, GROUP_JUMP = 0x20, GROUP_PUSH = 0x30 };

#define PUT(probe, text) put(probe, text, sizeof(text) - 1)

static void put(struct probe_code *probe, const void *bytes, size_t len)
{
    memcpy(probe->bytes + probe->length, bytes, len);
    probe->length = (uint8_t)(probe->length + len);
}

/* `after` bytes of the instruction are still to come. */
static void put_field(struct probe_code *probe, enum probe_target target, uint8_t after)
{
    probe->fields[probe->field_count].at = probe->length;
    probe->fields[probe->field_count].end = (uint8_t)(probe->length + FIELD + after);
    probe->fields[probe->field_count++].target = (uint8_t)target;
    PUT(probe, "\0\0\0\0");
}

static void set_depth(struct probe_code *probe, uint8_t depth)
{
    probe->steps[probe->step_count].at = probe->length;
    probe->steps[probe->step_count++].depth = depth;
}

static void skip_red_zone(struct probe_code *probe)
{
    PUT(probe, "\x48\x8d\x64\x24\x80"); /* lea -128(%rsp), %rsp */
    set_depth(probe, RED_ZONE);
}

static void leave_red_zone(struct probe_code *probe)
{
    PUT(probe, "\x48\x8d\xa4\x24\x80\0\0\0"); /* lea 128(%rsp), %rsp */
}

static void count_sparing_flags(struct probe_code *probe)
{
    skip_red_zone(probe);
    PUT(probe, "\x50"); /* push %rax */
    set_depth(probe, RED_ZONE + WORD);
    PUT(probe, "\x48\x8b\x05"); /* mov slot, %rax */
    put_field(probe, TARGET_SLOT, 0);
    PUT(probe, "\x48\x8d\x40\x01\x48\x89\x05"); /* lea 1(%rax), %rax; mov %rax, slot */
    put_field(probe, TARGET_SLOT, 0);
    PUT(probe, "\x58"); /* pop %rax */
    set_depth(probe, RED_ZONE);
    leave_red_zone(probe);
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
static bool count_target(struct probe_code *probe, struct bytes branch, bool is_jump)
{
    const size_t modrm = find_modrm(branch);
    if (!modrm || (is_jump && is_based_on_stack(branch, modrm)))
        return false;
    const uint8_t depth = is_jump ? RED_ZONE : 0;
    if (is_jump)
        skip_red_zone(probe);
    probe->operand_at = probe->length;
    put(probe, branch.data, branch.len);
    probe->bytes[probe->operand_at + modrm] = (uint8_t)((branch.data[modrm] & ~GROUP_MASK) | GROUP_PUSH);
    set_depth(probe, depth + WORD);
    PUT(probe, "\xe8");
    put_field(probe, TARGET_RUNTIME, 0);
    set_depth(probe, depth);
    PUT(probe, "\x0f\x1f\x05");
    put_field(probe, TARGET_SLOT, 0);
    if (is_jump)
        leave_red_zone(probe);
    return true;
}

bool x86_64_make_probe(struct probe_code *probe, enum probe_kind kind, struct bytes branch)
{
    probe->length = probe->field_count = probe->step_count = 0;
    switch (kind) {
    case PROBE_COUNT:
        PUT(probe, "\x48\xff\x05"); /* incq slot */
        put_field(probe, TARGET_SLOT, 0);
        return true;
    case PROBE_COUNT_SPARING_FLAGS:
        count_sparing_flags(probe);
        return true;
    case PROBE_FIRST_RUN:
        PUT(probe, "\x83\x3d"); /* cmpl $0, slot */
        put_field(probe, TARGET_SLOT, 1);
        PUT(probe, "\0\x75\x05\xe8"); /* jne over the call */
        put_field(probe, TARGET_RUNTIME, 0);
        return true;
    default:
        return count_target(probe, branch, kind == PROBE_JUMP);
    }
}
