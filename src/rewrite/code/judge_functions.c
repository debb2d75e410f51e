/* Looks in each function for signs of references that leave no trace, as hand-written code has them. */
#include "rewrite/code/survey.h"

static const struct code_instruction *last_real_instruction(const struct code_function *function)
{
    const struct code_instruction *last = &function->instructions[function->instruction_count - 1];
    while (last > function->instructions && last->decoded.is_nop && !last->is_leader)
        last--;
    return last;
}

/* A function, and its unwind rows once they are needed. */
struct judged_function {
    struct survey *survey;
    struct code_function *function;
    struct cfi cfi;
    bool has_read_cfi;
    bool has_cfi;
};

/* Whether the function's frame is known to be open at this instruction. */
static bool has_open_frame(struct judged_function *subject, uint32_t offset)
{
    if (!subject->has_read_cfi)
        subject->has_cfi = read_function_cfi(&subject->cfi, subject->survey, subject->function);
    subject->has_read_cfi = true;
    return subject->has_cfi && !same_cfa(&subject->cfi, &subject->cfi.initial, cfi_row_at(&subject->cfi, offset));
}

static bool has_exit(const struct survey *survey, const struct code_function *function)
{
    const struct code_instruction *last = last_real_instruction(function);
    for (const struct code_instruction *at = function->instructions; at <= last; at++) {
        const enum flow flow = at->decoded.flow;
        if (flow == FLOW_RETURN || ((flow == FLOW_JUMP || flow == FLOW_CONDITIONAL) && !is_inner_branch(function, at)))
            return true;
    }
    return falls_through(&last->decoded) &&
           !(last->decoded.flow == FLOW_CALL && calls_known_dead_end(survey, function, last));
}

/* Whether it takes anything from the stack, or reads the link register other than to return. */
static bool may_use_return_address(const struct survey *survey, const struct code_function *function)
{
    const uint32_t stack = survey->machine->stack_register;
    const uint32_t link = survey->machine->link_register;
    for (const struct code_instruction *at = function->instructions; at->offset < function->size; at++) {
        struct operation operation;
        describe_instruction(survey, function, at, &operation);
        const struct operand *input = &operation.inputs[operation.inputs[1].kind == OPERAND_MEMORY];
        if ((operation.kind == OPERATION_MOVE && (operation.writes >> stack & 1)) ||
            (input->kind == OPERAND_MEMORY && input->base == stack && input->number >= 0))
            return true;
        if (link != NO_REGISTER && at->decoded.flow != FLOW_RETURN &&
            ((operation.reads >> link & 1) || (input->kind == OPERAND_MEMORY && input->base == link)))
            return true;
    }
    return false;
}

static bool never_returns(const struct survey *survey, const struct code_function *function,
                          const struct code_instruction *call, const bool *is_dead_end)
{
    if (calls_known_dead_end(survey, function, call))
        return true;
    if (!is_direct(&call->decoded))
        return false;
    const struct function_place callee = decoded_place_at(survey, direct_target(survey, function, call));
    return callee.function != NO_INDEX && callee.offset == 0 && is_dead_end[callee.function];
}

/*
 * Compilers end a function with a call that never returns, or with nothing where control cannot come. Hand-written code
 * may go on into the next. That cannot be if it would take an open frame into a function that is also called.
 */
static bool may_fall_out(struct judged_function *subject, struct code_function *next, const bool *is_dead_end)
{
    const struct code_function *function = subject->function;
    const struct code_instruction *last = last_real_instruction(function);
    if (!falls_through(&last->decoded))
        return false;
    const bool is_call = last->decoded.flow == FLOW_CALL;
    if (is_call && ((function->is_compiled && (function->is_fragment || !next)) ||
                    never_returns(subject->survey, function, last, is_dead_end)))
        return false;
    if (!has_open_frame(subject, last->offset))
        return true;
    if (!next || !is_call)
        return next != NULL;
    return !function->is_compiled || !next->is_compiled ||
           (!next->is_fragment &&
            (!next->is_referenced || has_open_frame(&(struct judged_function){subject->survey, next}, 0)));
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

/*
 * A jump that is no dispatch is a tail call, unless it comes back by some address of its function and a distance that
 * no relocation shows. Hand-written code may so reach any function of its section.
 */
static void judge_indirect_jump(struct judged_function *subject, const struct code_instruction *jump)
{
    struct survey *survey = subject->survey;
    struct code_function *function = subject->function;
    struct code_function *whole = function->parent == NO_INDEX ? function : &survey->functions.items[function->parent];
    if (jump->is_computed && !function->is_compiled) {
        skip_section(&survey->sections.items[function->section], SKIP_COMPUTED_JUMP);
    } else if (whole->takes_own_address || (!jump->is_dispatch && ((jump->is_computed && whole->is_address_seen) ||
                                                                   has_open_frame(subject, jump->offset)))) {
        forbid_reordering(function, SKIP_INDIRECT_JUMP);
        forbid_reordering(whole, SKIP_INDIRECT_JUMP);
    }
}

/*
 * The large code model finds the GOT by a label and a constant, which can be kept true if they share a block:
 *
 *     1: lea 1b(%rip), %rax;  movabs $_GLOBAL_OFFSET_TABLE_-1b, %r11;  add %r11, %rax
 *
 * Returns false if the label is put to any other use.
 */
static bool only_finds_got(const struct judged_function *subject, const struct code_instruction *base,
                           const struct code_instruction *distance)
{
    const struct code_function *function = subject->function;
    const struct code_instruction *label = instruction_at(function, (uint64_t)resolved_target(base));
    uint32_t terms = 0;
    for (const struct code_instruction *at = label;
         at->offset < function->size && (at == label || !at->is_leader) && at->decoded.flow == FLOW_NEXT; at++) {
        struct operation operation;
        describe_instruction(subject->survey, function, at, &operation);
        if ((operation.reads | operation.writes) & terms)
            return label <= base && at > base && at > distance && operation.kind == OPERATION_ADD &&
                   operation.reads == terms;
        terms |= at == base || at == distance ? operation.writes : 0;
    }
    return false;
}

static void judge_got_bases(const struct judged_function *subject)
{
    struct code_function *function = subject->function;
    for (const struct code_instruction *at = function->instructions; at->offset < function->size; at++) {
        if (!at->is_got_base)
            continue;
        struct code_instruction *distance = got_distance_for(subject->survey, function, at);
        distance->is_got_distance = only_finds_got(subject, at, distance);
        function->is_address_seen |= !distance->is_got_distance;
        if (!distance->is_got_distance)
            forbid_reordering(function, SKIP_INNER_ADDRESS);
    }
}

static void judge_instructions(struct judged_function *subject)
{
    struct code_function *function = subject->function;
    for (const struct code_instruction *at = function->instructions; at->offset < function->size; at++) {
        if (at->holds_distance && !at->is_got_distance) {
            forbid_reordering(function, SKIP_DISTANCE);
            if (got_base_of(subject->survey, function, at) >= function->size)
                skip_section(&subject->survey->sections.items[function->section], SKIP_DISTANCE);
        } else if (at->is_relocated && at->decoded.is_short && at->decoded.use == USE_JUMP) {
            forbid_moving(function, SKIP_ODD_BRANCH);
        } else if (at->may_leave && is_indirect_jump(at)) {
            judge_indirect_jump(subject, at);
        } else if (at->decoded.use == USE_CALL && !function->is_compiled) {
            const struct function_place callee =
                decoded_place_at(subject->survey, direct_target(subject->survey, function, at));
            if (callee.function != NO_INDEX && subject->survey->functions.items[callee.function].may_use_return_address)
                forbid_reordering(function, SKIP_RETURN_ADDRESS);
        }
    }
}

/* Data among code can throw the decoder out of step, and so hide a field that leads to another function's entry. */
static bool may_hide_reference(const struct survey *survey, uint32_t index)
{
    const struct code_function *function = &survey->functions.items[index];
    const struct code_section *section = &survey->sections.items[function->section];
    const struct code_instruction *instruction = function->instructions;
    for (size_t offset = 1; offset < function->size && survey->machine->may_be_field; offset++) {
        while (instruction[1].offset <= offset)
            instruction++;
        int64_t distance = 0;
        if (offset == (size_t)instruction->offset + instruction->decoded.relative_at ||
            !survey->machine->may_be_field(function->code, offset, &distance))
            continue;
        const struct function_place target = place_at(survey, section, function->start + (uint64_t)distance);
        if (target.function != NO_INDEX && target.function != index && target.offset == 0)
            return true;
    }
    return false;
}

void judge_functions(struct survey *survey)
{
    bool *is_dead_end = ARENA_ARRAY(survey->arena, bool, survey->functions.len);
    for (uint32_t i = 0; i < survey->functions.len; i++) {
        struct code_function *function = &survey->functions.items[i];
        if (!survey->sections.items[function->section].is_decoded)
            continue;
        is_dead_end[i] = function->fde == NO_INDEX && !has_exit(survey, function);
        function->may_use_return_address = !function->is_compiled && may_use_return_address(survey, function);
    }
    for (uint32_t i = 0; i < survey->functions.len; i++) {
        struct judged_function subject = {survey, &survey->functions.items[i]};
        struct code_function *function = subject.function;
        struct code_section *section = &survey->sections.items[function->section];
        if (!section->is_decoded)
            continue;
        struct code_function *next = i + 1 < section->first_function + section->function_count ? function + 1 : NULL;
        if (may_fall_out(&subject, next, is_dead_end)) {
            forbid_moving(function, SKIP_FALLS_THROUGH);
            if (next)
                forbid_moving(next, SKIP_FALLS_THROUGH);
        }
        if (function->finds_got)
            judge_got_bases(&subject);
        judge_instructions(&subject);
        if (has_unreachable_code(function))
            forbid_reordering(function, SKIP_UNREACHABLE);
        if (function->skip && !function->is_opaque && !section->skip && section->function_count > 1 &&
            may_hide_reference(survey, i))
            hold_opaque_function(survey, i);
    }
    for (const struct placed_symbol *label = survey->symbols.items; label < VEC_END(survey->symbols); label++)
        if (distance_of(label->place) < -(int64_t)survey->functions.items[label->place.function].prefix)
            skip_section(&survey->sections.items[survey->functions.items[label->place.function].section], SKIP_LABELS);
    keep_unnamed_neighbours(survey);
}
