/*
 * A function that holds data or an unknown instruction may be decoded out of step, and so hide a reference to another
 * function of its section. So it is decoded from every offset, and each of its words is tried as a distance. Whatever
 * that could lead to stays as far from it as it was. The other functions may leave.
 */
#include "base/arith.h"
#include "rewrite/code/survey.h"

enum { MAX_BASES = 16 };

static void pin(struct survey *survey, uint32_t from, uint32_t index)
{
    struct code_function *function = &survey->functions.items[index];
    struct code_function *first = &survey->functions.items[min_u64(from, index)];
    forbid_moving(function, SKIP_NEAR_OPAQUE);
    function->is_referenced = function->has_unseen_caller = function->may_give_flags = true;
    first->holds_up_to = (uint32_t)max_u64(first->holds_up_to, max_u64(from, index));
}

static void pin_place(struct survey *survey, uint32_t from, uint64_t offset)
{
    struct code_section *section = &survey->sections.items[survey->functions.items[from].section];
    const struct function_place place = place_at(survey, section, offset);
    const struct function_place next = place_or_prefix_at(survey, section, offset);
    if (place.function != NO_INDEX && place.function != from)
        pin(survey, from, place.function);
    if (next.function != NO_INDEX && next.function != from)
        pin(survey, from, next.function);
}

static bool is_likely_target(const struct survey *survey, const struct code_function *from, uint64_t offset,
                             bool must_be_entry)
{
    const struct function_place place = place_at(survey, &survey->sections.items[from->section], offset);
    return place.function != NO_INDEX &&
           (!place.offset ||
            (!must_be_entry && instruction_at(&survey->functions.items[place.function], place.offset)));
}

static bool is_relocated(const struct survey *survey, const struct code_function *function, uint64_t offset)
{
    const struct code_instruction *holder = instruction_holding(function, offset);
    return relocation_at(survey, function, holder, offset - holder->offset) != NULL;
}

static void pin_fields(struct survey *survey, uint32_t index)
{
    const struct code_function *function = &survey->functions.items[index];
    for (uint32_t offset = 0; offset < function->size; offset += survey->machine->instruction_alignment) {
        struct instruction instruction;
        if (!survey->machine->decode_afresh(bytes_part(function->code, offset, function->size - offset), &instruction,
                                            &(struct operation){0}) ||
            !instruction.use || is_relocated(survey, function, offset + instruction.relative_at))
            continue;
        const uint64_t target = (uint64_t)((int64_t)function->start + offset + instruction.distance);
        if (instruction_at(function, offset) || is_likely_target(survey, function, target, instruction.is_short))
            pin_place(survey, index, target);
    }
}

/* A word may count from itself, from the entry, or from an address that the function takes in itself. */
static bool pin_distances(struct survey *survey, uint32_t index)
{
    const struct code_function *function = &survey->functions.items[index];
    int64_t bases[MAX_BASES] = {0};
    size_t count = 2;
    for (const struct code_instruction *at = function->instructions; at->offset < function->size; at++) {
        if (at->decoded.use != USE_ADDRESS || !leads_within(function, at))
            continue;
        if (count == MAX_BASES)
            return false;
        bases[count++] = resolved_target(at);
    }
    for (uint32_t offset = 0; bytes_contain(function->code, offset, sizeof(int32_t)); offset++) {
        const int32_t word = (int32_t)load_uint(function->code.data + offset, sizeof word, LITTLE_ENDIAN_ORDER);
        bases[0] = offset;
        for (size_t i = 0; i < count; i++)
            if (is_likely_target(survey, function, (uint64_t)(function->start + bases[i] + word), true))
                pin_place(survey, index, (uint64_t)(function->start + bases[i] + word));
    }
    return true;
}

void hold_opaque_function(struct survey *survey, uint32_t index)
{
    struct code_function *function = &survey->functions.items[index];
    struct code_section *section = &survey->sections.items[function->section];
    function->is_opaque = true;
    forbid_moving(function, SKIP_OPAQUE);
    if (section->function_count == 1)
        return;
    /* An assembler's file may count from anywhere to anywhere. */
    if (!survey->producer || !pin_distances(survey, index))
        skip_section(section, SKIP_OPAQUE_SECTION);
    else
        pin_fields(survey, index);
}
