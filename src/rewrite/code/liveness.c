/*
 * Liveness, over all of an object's functions at once. The ABI says that flags are dead at calls and returns, but
 * functions that know each other need not heed it: LLVM's outliner cuts code anywhere, and assembly answers in a flag.
 * So flags pass through a call, into its callee and back from it, as if the callee were a part of the caller. Compiled
 * code that heeds the ABI sets them before it reads them, and so pays nothing for this.
 *
 * The same goes for the scratch register, which gcc keeps across a call if it sees that the callee leaves it alone. No
 * caller can count on a compiled function that calls unknown code without saving it.
 */
#include "rewrite/code/liveness.h"

struct liveness {
    const struct survey *survey;
    const bool *takes_flags;
    unsigned followed;
    uint8_t **before;
    bool *keeps_scratch;
    bool *is_relied_on;
    uint8_t *at_return;  /* these two by function */
    uint8_t *at_tables;  /* for it and its fragments */
    uint8_t at_pointers; /* the scratch register, if a function whose address is seen takes an argument there */
    bool has_spread;     /* to another function */
};

static void add_flags(uint8_t *live, unsigned flags, bool *has_grown)
{
    *has_grown |= (flags & ~(unsigned)*live) != 0;
    *live |= (uint8_t)flags;
}

/* An argument is set in the block of its call. */
static bool may_pass_scratch(const struct code_function *function, const struct code_instruction *call)
{
    for (; call > function->instructions && !call->is_leader && call[-1].decoded.flow == FLOW_NEXT; call--)
        if (call[-1].decoded.flags_set & FLAG_SCRATCH)
            return true;
    return false;
}

/* What is live where a branch to another function leads. `after` is what is read once that returns. */
static unsigned live_in_callee(struct liveness *live, const struct code_function *function,
                               const struct code_instruction *branch, unsigned after)
{
    const struct survey *survey = live->survey;
    const struct edit_relocation *relocation = relocation_in(survey, function, branch);
    const bool is_global = relocation && survey->edit->symbols.items[relocation->symbol].binding != STB_LOCAL;
    const unsigned outside = !function->is_compiled || (relocation && live->takes_flags[relocation->symbol]) ? ALL_FLAGS
                             : function->sets_scratch && may_pass_scratch(function, branch) ? FLAG_SCRATCH
                                                                                            : 0;
    if (is_global && (after & FLAG_SCRATCH))
        live->is_relied_on[relocation->symbol] = true;
    if (!is_direct(&branch->decoded))
        return outside | live->at_pointers;
    const struct function_place place = decoded_place_at(survey, direct_target(survey, function, branch));
    const struct code_function *callee = place.function == NO_INDEX ? NULL : &survey->functions.items[place.function];
    const struct code_instruction *target = callee ? instruction_at(callee, place.offset) : NULL;
    if (!target)
        return is_global ? outside : ALL_FLAGS;
    add_flags(&live->at_return[place.function],
              after & (live->keeps_scratch[place.function] ? ALL_FLAGS : CONDITION_FLAGS), &live->has_spread);
    return outside | live->before[place.function][target - callee->instructions];
}

static unsigned live_after(struct liveness *live, uint32_t index, const struct code_instruction *instruction)
{
    const struct code_function *function = &live->survey->functions.items[index];
    const uint8_t *before = live->before[index];
    const unsigned next = before[instruction - function->instructions + 1];
    const unsigned at_return = live->at_return[index];
    switch (instruction->decoded.flow) {
    case FLOW_CALL:
        return next | live_in_callee(live, function, instruction, next);
    case FLOW_RETURN:
        return at_return;
    case FLOW_JUMP:
    case FLOW_CONDITIONAL:
        break;
    default:
        return next;
    }
    unsigned flags = instruction->decoded.flow == FLOW_CONDITIONAL ? next : 0;
    if (is_inner_branch(function, instruction))
        return flags |
               before[instruction_holding(function, (uint64_t)resolved_target(instruction)) - function->instructions];
    if (!is_direct(&instruction->decoded))
        flags |= live->at_tables[family_of(live->survey, index)];
    return flags | at_return | live_in_callee(live, function, instruction, at_return);
}

/* Returns whether the flags have grown at a place that a branch of this function may have read already. */
static bool sweep_function(struct liveness *live, uint32_t index)
{
    const struct code_function *function = &live->survey->functions.items[index];
    bool has_grown = false;
    for (uint32_t i = function->instruction_count; i-- > 0;) {
        const struct code_instruction *instruction = &function->instructions[i];
        const struct instruction *decoded = &instruction->decoded;
        const unsigned after =
            decoded->flow == FLOW_NEXT ? live->before[index][i + 1] : live_after(live, index, instruction);
        const unsigned flags = ((after & ~(unsigned)decoded->flags_set) | decoded->flags_read) & live->followed;
        if (flags == live->before[index][i])
            continue;
        live->before[index][i] = (uint8_t)flags;
        has_grown |= instruction->is_leader;
        live->has_spread |= instruction->is_entry;
        if (i == 0 && function->is_compiled && function->reads_scratch && function->is_address_seen)
            add_flags(&live->at_pointers, flags & FLAG_SCRATCH, &live->has_spread);
        if (instruction->is_table_target)
            add_flags(&live->at_tables[family_of(live->survey, index)], flags, &live->has_spread);
    }
    return has_grown;
}

static bool may_keep_scratch(const struct survey *survey, const struct code_function *function)
{
    for (const struct code_instruction *at = function->instructions;
         function->is_compiled && !function->reads_scratch && at && at->offset < function->size; at++)
        if (at->decoded.flow == FLOW_CALL && (!is_direct(&at->decoded) || !direct_target(survey, function, at).section))
            return false;
    return true;
}

/* Whether code that is not surveyed may read the scratch register, or pass it on for code that does. */
static bool hides_use_of_scratch(const struct survey *survey)
{
    for (const struct code_function *function = survey->functions.items; function < VEC_END(survey->functions);
         function++)
        if (function->reads_scratch)
            return true;
    for (uint32_t i = 1; i < survey->edit->view.section_count; i++) {
        const uint32_t surveyed = survey->section_by_index[i];
        if (!elf_is_code(&survey->edit->view, i) ||
            (surveyed != NO_INDEX && survey->sections.items[surveyed].is_decoded))
            continue;
        const struct bytes code = survey->edit->sections.items[i].contents;
        struct instruction instruction;
        for (size_t offset = 0; offset < code.len; offset += instruction.length)
            if (!survey->machine->decode(bytes_part(code, offset, code.len - offset), &instruction) ||
                (instruction.flags_read & FLAG_SCRATCH))
                return true;
    }
    return false;
}

static void start_at_returns(struct liveness *live)
{
    const struct survey *survey = live->survey;
    enum { NOT_KNOWN = 2 };
    unsigned is_hidden = NOT_KNOWN;
    for (size_t i = 0; i < survey->functions.len; i++) {
        const struct code_function *function = &survey->functions.items[i];
        live->keeps_scratch[i] = (live->followed & FLAG_SCRATCH) && may_keep_scratch(survey, function);
        unsigned flags = !function->is_compiled || function->may_give_flags ? ALL_FLAGS : 0;
        /* A compiler counts on no function that the linker may replace. */
        if (function->has_unseen_caller && live->keeps_scratch[i] &&
            survey->edit->symbols.items[function->symbol].binding == STB_GLOBAL) {
            is_hidden = is_hidden == NOT_KNOWN ? hides_use_of_scratch(survey) : is_hidden;
            flags |= is_hidden ? FLAG_SCRATCH : 0;
        }
        live->at_return[i] = (uint8_t)(flags & (live->keeps_scratch[i] ? ALL_FLAGS : CONDITION_FLAGS));
    }
}

struct live_flags find_live_flags(const struct survey *survey, const bool *takes_flags, unsigned followed)
{
    /* Flags seldom live through more than a few blocks, or a few functions. */
    enum { MAX_ROUNDS = 16 };
    const size_t count = survey->functions.len;
    struct liveness live = {.survey = survey,
                            .takes_flags = takes_flags,
                            .followed = followed,
                            .before = ARENA_ARRAY(survey->arena, uint8_t *, count),
                            .keeps_scratch = ARENA_ARRAY(survey->arena, bool, count),
                            .is_relied_on = ARENA_ARRAY(survey->arena, bool, survey->edit->symbols.len),
                            .at_return = ARENA_ARRAY(survey->arena, uint8_t, count),
                            .at_tables = ARENA_ARRAY(survey->arena, uint8_t, count),
                            .has_spread = true};
    for (size_t i = 0; i < count; i++)
        live.before[i] = ARENA_ARRAY(survey->arena, uint8_t, survey->functions.items[i].instruction_count + 1);
    start_at_returns(&live);
    for (unsigned round = 0; live.has_spread && round < MAX_ROUNDS; round++) {
        live.has_spread = false;
        for (uint32_t i = 0; i < count; i++) {
            unsigned sweeps = 0;
            while (sweeps < MAX_ROUNDS && sweep_function(&live, i))
                sweeps++;
            live.has_spread |= sweeps == MAX_ROUNDS;
        }
    }
    for (size_t i = 0; live.has_spread && i < count; i++)
        memset(live.before[i], (int)followed, survey->functions.items[i].instruction_count + 1);
    for (size_t i = 0; i < count; i++)
        live.keeps_scratch[i] &= !(live.at_return[i] & FLAG_SCRATCH);
    return (struct live_flags){live.before, live.is_relied_on, live.keeps_scratch};
}
