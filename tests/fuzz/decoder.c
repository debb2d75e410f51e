/* Each machine's decoder, on any bytes: both ways of decoding agree, and what is written reads back the same. */
#include <elf.h>

#include "arch/machine.h"
#include "fuzz.h"

static void check_branch(struct arena *arena, const struct machine *machine, const struct instruction *branch)
{
    struct buffer out = buffer_in(arena);
    struct instruction again;
    const uint16_t opposite = branch->flow == FLOW_JUMP ? branch->condition : machine->invert(branch->condition);
    if (!machine->short_branch_reaches(opposite, branch->distance))
        return;
    machine->put_branch(&out, opposite, BRANCH_SHORT, branch->distance);
    REQUIRE(machine->decode(buffer_bytes(&out), &again));
    REQUIRE(again.is_plain_branch && again.condition == opposite && again.distance == branch->distance);
}

static void check_instruction(struct arena *arena, const struct machine *machine, struct bytes code)
{
    struct instruction quick;
    struct instruction afresh;
    struct operation operation;
    const bool is_valid = machine->decode(code, &quick);
    REQUIRE(is_valid == machine->decode_afresh(code, &afresh, &operation));
    if (!is_valid)
        return;
    REQUIRE(quick.length == afresh.length && quick.length <= code.len && quick.flow == afresh.flow &&
            quick.distance == afresh.distance && quick.flags_read == afresh.flags_read &&
            quick.flags_set == afresh.flags_set);
    if (quick.is_plain_branch)
        check_branch(arena, machine, &quick);
    if (quick.use) {
        uint8_t copy[UINT8_MAX];
        memcpy(copy, code.data, quick.length);
        machine->set_target(copy, &quick, 64);
        REQUIRE(machine->decode((struct bytes){copy, quick.length}, &afresh) && afresh.distance == 64);
        machine->set_target(copy, &quick, quick.distance);
        REQUIRE(memcmp(copy, code.data, quick.length) == 0);
    }
    struct packed_lookup lookup;
    if (machine->read_lookup && machine->read_lookup(code, &lookup))
        REQUIRE(lookup.length <= code.len && lookup.result != lookup.leftover);
}

static void fuzz(struct arena *arena, struct diag *diag, struct bytes input)
{
    (void)diag;
    for (size_t at = 0; at < input.len; at++) {
        check_instruction(arena, machine_for(EM_X86_64, true), bytes_part(input, at, input.len - at));
        check_instruction(arena, machine_for(EM_AARCH64, true), bytes_part(input, at, input.len - at));
    }
}
