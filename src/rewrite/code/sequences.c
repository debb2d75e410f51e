/* Finds the instructions that must stay together, and those that read a packed table. */
#include "rewrite/code/survey.h"

static void glue(struct code_instruction *first, const struct code_instruction *last)
{
    while (first++ < last)
        first->is_glued = true;
}

/*
 * The store is sure to succeed in the end only if it lies near its load, with no access to memory between. Returns it,
 * or NULL unless control runs straight there.
 */
static struct code_instruction *commit_of(const struct code_function *function, struct code_instruction *load)
{
    enum { MOST_BYTES = 64 };
    for (struct code_instruction *at = load + 1; at->offset < function->size && at->offset - load->offset < MOST_BYTES;
         at++) {
        if (at->decoded.commits)
            return at;
        if (at->decoded.reserves || (at->decoded.flow != FLOW_NEXT && at->decoded.flow != FLOW_CONDITIONAL))
            break;
    }
    return NULL;
}

/* Linkers rewrite the code from such a relocation to the call, and on some machines beyond it. */
static void glue_tls_sequence(const struct survey *survey, const struct code_function *function,
                              struct code_instruction *first)
{
    const struct edit_relocation *relocation = relocation_in(survey, function, first);
    if (!relocation || !survey->machine->starts_sequence(relocation->type))
        return;
    const struct code_instruction *end = function->instructions + function->instruction_count;
    const struct code_instruction *call = first;
    while (call < end && call->decoded.flow == FLOW_NEXT)
        call++;
    if (call + survey->machine->tls_tail < end && call->decoded.flow == FLOW_CALL)
        glue(first, call + survey->machine->tls_tail);
}

/* Only a compiler's is sure to leave a register that nothing reads. */
static void find_lookup(struct survey *survey, struct code_function *function, struct code_instruction *first)
{
    struct packed_switch found = {.instruction = (uint32_t)(first - function->instructions)};
    if (first->is_in_lookup ||
        !survey->machine->read_lookup(bytes_part(function->code, first->offset, function->size - first->offset),
                                      &found.lookup) ||
        (uint64_t)((int64_t)first->offset + found.lookup.label) > function->size)
        return;
    const struct code_instruction *last = instruction_holding(function, first->offset + found.lookup.length - 1U);
    if (first->first_relocation != last[1].first_relocation)
        return;
    glue(first, last);
    first->starts_lookup = true;
    for (struct code_instruction *at = first; at <= last; at++)
        at->is_in_lookup = true;
    VEC_PUSH(survey->arena, survey->switches, found);
    function->switch_count++;
}

static void find_in_function(struct survey *survey, struct code_function *function)
{
    const struct code_instruction *commit = NULL;
    function->first_switch = (uint32_t)survey->switches.len;
    for (struct code_instruction *at = function->instructions; at->offset < function->size; at++) {
        if (at->decoded.reserves)
            commit = commit_of(function, at);
        if (at->decoded.reserves && commit)
            glue(at, commit);
        else if ((at->decoded.reserves || at->decoded.commits) && at != commit)
            forbid_reordering(function, SKIP_EXCLUSIVE);
        if (at->decoded.binds_next && at[1].offset < function->size)
            glue(at, at + 1);
        if (at->first_relocation != at[1].first_relocation)
            glue_tls_sequence(survey, function, at);
        if (function->is_compiled && (at->decoded.use == USE_ADDRESS || at[1].decoded.use == USE_ADDRESS))
            find_lookup(survey, function, at);
    }
}

void find_sequences(struct survey *survey)
{
    for (struct code_function *function = survey->functions.items;
         survey->machine->read_lookup && function < VEC_END(survey->functions); function++)
        if (survey->sections.items[function->section].is_decoded)
            find_in_function(survey, function);
}
