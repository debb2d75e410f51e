/*
 * Liveness, over all of an object's functions at once. The ABI says that flags are dead at calls and returns, but
 * functions that know each other need not heed it: LLVM's outliner cuts code anywhere, and assembly answers in a flag.
 * So flags pass through a call, into its callee and back from it, as if the callee were a part of the caller. Compiled
 * code that heeds the ABI sets them before it reads them, and so pays nothing for this.
 */
#include "rewrite/instrument/liveness.h"

struct liveness {
    const struct survey *survey;
    const bool *takes_flags;
    uint8_t **before;
    uint8_t *at_return; /* these two by function */
    uint8_t *at_tables; /* for it and its fragments */
    bool has_spread;    /* to another function */
};

static void add_flags(uint8_t *live, unsigned flags, bool *has_grown)
{
    *has_grown |= (flags & ~(unsigned)*live) != 0;
    *live |= (uint8_t)flags;
}

/* What is live where a branch to another function leads. `after` is what is read once that returns. */
static unsigned live_in_callee(struct liveness *live, const struct code_function *function,
                               const struct code_instruction *branch, unsigned after)
{
    const struct survey *survey = live->survey;
    const struct edit_relocation *relocation = relocation_in(survey, function, branch);
    const bool is_global = relocation && survey->edit->symbols.items[relocation->symbol].binding != STB_LOCAL;
    const unsigned outside =
        !function->is_compiled || (relocation && live->takes_flags[relocation->symbol]) ? ALL_FLAGS : 0;
    if (!is_direct(&branch->decoded))
        return outside;
    const struct function_place place = decoded_place_at(survey, direct_target(survey, function, branch));
    const struct code_function *callee = place.function == NO_INDEX ? NULL : &survey->functions.items[place.function];
    const struct code_instruction *target = callee ? instruction_at(callee, place.offset) : NULL;
    if (!target)
        return is_global ? outside : ALL_FLAGS;
    add_flags(&live->at_return[place.function], after, &live->has_spread);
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
        const unsigned flags = (after & ~(unsigned)decoded->flags_set) | decoded->flags_read;
        if (flags == live->before[index][i])
            continue;
        live->before[index][i] = (uint8_t)flags;
        has_grown |= instruction->is_leader;
        live->has_spread |= instruction->is_entry;
        if (instruction->is_table_target)
            add_flags(&live->at_tables[family_of(live->survey, index)], flags, &live->has_spread);
    }
    return has_grown;
}

uint8_t *const *find_live_flags(const struct survey *survey, const bool *takes_flags)
{
    /* Flags seldom live through more than a few blocks, or a few functions. */
    enum { MAX_ROUNDS = 16 };
    const size_t count = survey->functions.len;
    struct liveness live = {.survey = survey,
                            .takes_flags = takes_flags,
                            .before = ARENA_ARRAY(survey->arena, uint8_t *, count),
                            .at_return = ARENA_ARRAY(survey->arena, uint8_t, count),
                            .at_tables = ARENA_ARRAY(survey->arena, uint8_t, count),
                            .has_spread = true};
    for (size_t i = 0; i < count; i++) {
        const struct code_function *function = &survey->functions.items[i];
        live.before[i] = ARENA_ARRAY(survey->arena, uint8_t, function->instruction_count + 1);
        live.at_return[i] = !function->is_compiled || function->may_give_flags ? ALL_FLAGS : 0;
    }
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
        memset(live.before[i], ALL_FLAGS, survey->functions.items[i].instruction_count + 1);
    return live.before;
}
