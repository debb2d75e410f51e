/* Looks in each function for signs of references that leave no trace, as hand-written code has them. */
#include "blocks/survey.h"

static const struct code_instruction *last_real_instruction(const struct code_function *function)
{
    const struct code_instruction *last = &function->instructions[function->instruction_count - 1];
    while (last > function->instructions && last->decoded.is_nop && !last->is_leader)
        last--;
    return last;
}

static bool calls_known_dead_end(const struct survey *survey, const struct code_function *function,
                                 const struct code_instruction *call)
{
    static const char *const names[] = {
        "abort",   "exit",          "_exit",          "__assert_fail", "__stack_chk_fail", "__stack_chk_fail_local",
        "longjmp", "__longjmp_chk", "_Unwind_Resume", "__cxa_throw",   "__cxa_rethrow"};
    if (!call->is_relocated)
        return false;
    const struct edit_relocation *relocation = relocation_in(survey, function, call);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(survey->edit->symbols.items[relocation->symbol].name, names[i]) == 0)
            return true;
    return false;
}

/* Whether the function's frame is still open at this instruction. Code that follows it could then not return. */
static bool has_open_frame(const struct survey *survey, const struct code_function *function, uint32_t offset)
{
    struct cfi cfi;
    return read_function_cfi(&cfi, survey, function) && !same_cfa(&cfi, &cfi.initial, cfi_row_at(&cfi, offset));
}

static bool is_compiled_without_unwind_tables(const struct survey *survey)
{
    for (size_t i = 1; !survey->frame->fdes.len && i < survey->edit->sections.len; i++)
        if (strcmp(survey->edit->sections.items[i].name, ".comment") == 0)
            return true;
    return false;
}

/* Compilers end a function with a call that never returns. Hand-written code may go on into the next. */
static bool may_fall_out(const struct survey *survey, const struct code_function *function,
                         const struct code_function *next, bool trusts_calls)
{
    const struct code_instruction *last = last_real_instruction(function);
    if (!falls_through(&last->decoded))
        return false;
    if (last->decoded.flow == FLOW_CALL &&
        (trusts_calls || function->is_fragment || calls_known_dead_end(survey, function, last)))
        return false;
    return !has_open_frame(survey, function, last->offset) ||
           (next && (last->decoded.flow != FLOW_CALL || (!next->is_fragment && has_open_frame(survey, next, 0))));
}

static bool has_unreachable_code(const struct code_function *function)
{
    bool is_reached = true;
    for (size_t i = 0; i < function->instruction_count; i++) {
        const struct code_instruction *instruction = &function->instructions[i];
        is_reached |= instruction->is_leader;
        if (!is_reached && !is_padding(instruction))
            return true;
        is_reached &= falls_through(&instruction->decoded) || instruction->decoded.flow == FLOW_TRAP;
    }
    return false;
}

/* The straight-line code that ends with this instruction. */
static struct bytes code_up_to(const struct code_function *function, const struct code_instruction *last)
{
    /* Compilers add a table's address to its entry just before they jump. */
    enum { WINDOW = 32 };
    const struct code_instruction *first = last;
    while (first > function->instructions && falls_through(&first[-1].decoded) && last - first < WINDOW)
        first--;
    return bytes_part(function->code, first->offset, last[1].offset - first->offset);
}

static void judge_indirect_jumps(struct survey *survey, struct code_function *function)
{
    const struct machine *machine = survey->machine;
    struct code_section *section = &survey->sections.items[function->section];
    for (size_t i = 0; i < function->instruction_count; i++) {
        if (!is_indirect_jump(&function->instructions[i]))
            continue;
        if (function->takes_own_address && !function->has_table)
            hinder(function, OBSTACLE_INNER_ADDRESS);
        const struct bytes code = code_up_to(function, &function->instructions[i]);
        if (function->has_relative_table && machine->indexes_words(code))
            return;
        if (!function->has_relative_table && !function->takes_inner_address && machine->jumps_to_sum(code))
            freeze(section, OBSTACLE_COMPUTED_JUMP);
    }
    /* Its entries may count from themselves, or from anywhere. */
    if (function->has_relative_table && !machine->indexes_words(function->code))
        freeze(section, OBSTACLE_COMPUTED_JUMP);
}

/* Data among code can throw the decoder out of step, and so hide a field that leads to another function's entry. */
static bool may_hide_reference(const struct survey *survey, uint32_t index)
{
    const struct code_function *function = &survey->functions.items[index];
    const struct code_section *section = &survey->sections.items[function->section];
    const size_t size = survey->machine->relative_size;
    const struct code_instruction *instruction = function->instructions;
    for (size_t offset = 1; offset + size <= function->size; offset++) {
        while (instruction[1].offset <= offset)
            instruction++;
        const enum address_use use = survey->machine->use_of_field(function->code, offset);
        if (use == USE_ACCESS || offset == (size_t)instruction->offset + instruction->decoded.relative_at)
            continue;
        const int32_t distance = (int32_t)load_uint(function->code.data + offset, size, LITTLE_ENDIAN_ORDER);
        const struct function_place target =
            place_at(survey, section, function->start + offset + size + (uint64_t)(int64_t)distance);
        if (target.function != NO_INDEX && target.function != index && target.offset == 0)
            return true;
    }
    return false;
}

void judge_functions(struct survey *survey)
{
    const bool trusts_calls = is_compiled_without_unwind_tables(survey);
    for (uint32_t i = 0; i < survey->functions.len; i++) {
        struct code_function *function = &survey->functions.items[i];
        struct code_section *section = &survey->sections.items[function->section];
        if (section->obstacle)
            continue;
        struct code_function *next = i + 1 < section->first_function + section->function_count ? function + 1 : NULL;
        if (may_fall_out(survey, function, next, trusts_calls)) {
            pin(function, OBSTACLE_FALLS_THROUGH);
            if (next)
                pin(next, OBSTACLE_FALLS_THROUGH);
        }
        judge_indirect_jumps(survey, function);
        if (has_unreachable_code(function))
            hinder(function, OBSTACLE_UNREACHABLE);
        if (function->obstacle && section->function_count > 1 && may_hide_reference(survey, i))
            freeze(section, OBSTACLE_NOT_CODE);
    }
}
