/*
 * The sections must fit in whatever order they are linked, since a plain `rename` leaves that to the linker. So choose
 * a power of two, the grain, and charge each section its size rounded up to the grain, plus as much as its alignment
 * exceeds the grain. The charges so far are then always a multiple of the grain, and never less than the bytes used.
 * That holds for every grain: each alignment in use is tried as one, and the best result wins.
 */
#include "order/budget.h"

#include "base/arith.h"
#include "order/candidates.h"
#include "order/knapsack.h"

struct selection {
    struct budget_use use;
    const bool *is_taken; /* by unit */
};

static uint64_t charge(const struct candidate *candidate, uint64_t grain)
{
    return add_saturating(align_up(candidate->size, grain), max_u64(candidate->alignment, grain) - grain);
}

/* The part of its charge that a section does not need when it comes last. */
static uint64_t tail_padding(const struct candidate *candidate, uint64_t grain)
{
    return align_up(candidate->size, grain) - candidate->size;
}

/* One bit for each. */
static uint64_t grains_of(const struct candidates *candidates)
{
    uint64_t grains = 0;
    for (size_t i = 0; i < candidates->len; i++)
        grains |= candidates->items[i].alignment;
    return grains;
}

static uint64_t lowest_bit(uint64_t bits)
{
    return bits & ~(bits - 1);
}

static uint64_t bytes_needed(const struct candidates *candidates, const bool *is_taken, uint64_t grain)
{
    uint64_t bytes = 0;
    uint64_t least_tail = grain;
    for (size_t i = 0; i < candidates->len; i++) {
        if (is_taken[candidates->items[i].unit]) {
            accumulate(&bytes, charge(&candidates->items[i], grain));
            least_tail = min_u64(least_tail, tail_padding(&candidates->items[i], grain));
        }
    }
    return bytes - min_u64(bytes, least_tail);
}

static struct budget_use measure(const struct candidates *candidates, const bool *is_taken, uint64_t room)
{
    struct budget_use use = {.bytes = candidates->len ? UINT64_MAX : 0};
    for (uint64_t grains = grains_of(candidates); grains; grains &= grains - 1)
        use.bytes = min_u64(use.bytes, bytes_needed(candidates, is_taken, lowest_bit(grains)));
    for (size_t i = 0; i < candidates->len; i++) {
        if (is_taken[candidates->items[i].unit]) {
            accumulate(&use.samples, candidates->items[i].samples);
            use.sections++;
        }
    }
    use.fits = use.bytes <= room;
    return use;
}

/* Charges may run over `room` up to `capacity`, if every section chosen ends in that much padding. */
static void try_grain(struct selection *best, struct arena *arena, const struct candidates *candidates, uint64_t room,
                      uint64_t capacity, uint64_t grain)
{
    struct knapsack_item *items = ARENA_ARRAY(arena, struct knapsack_item, candidates->unit_count);
    for (size_t i = 0; i < candidates->len; i++) {
        const struct candidate *candidate = &candidates->items[i];
        const bool is_allowed = capacity <= add_saturating(room, tail_padding(candidate, grain));
        accumulate(&items[candidate->unit].weight, is_allowed ? charge(candidate, grain) : UINT64_MAX);
        accumulate(&items[candidate->unit].value, candidate->samples);
    }
    const uint64_t required = items[REQUIRED_UNIT].weight;
    if (required > capacity)
        return;
    items[REQUIRED_UNIT].weight = 0; /* so it is always taken */
    const struct knapsack packed =
        knapsack_solve(arena, items, candidates->unit_count, capacity - required, KNAPSACK_EFFORT);

    struct budget_use use = measure(candidates, packed.is_taken, room);
    const uint64_t reach =
        max_u64(add_saturating(use.samples, packed.shortfall), add_saturating(best->use.samples, best->use.shortfall));
    if (use.samples > best->use.samples || (use.samples == best->use.samples && use.sections > best->use.sections))
        *best = (struct selection){use, packed.is_taken};
    best->use.shortfall = reach - best->use.samples;
}

static struct selection select_within(struct arena *arena, const struct candidates *candidates, uint64_t size,
                                      uint64_t reserve)
{
    const uint64_t room = size - min_u64(size, reserve);
    bool *only_required = ARENA_ARRAY(arena, bool, candidates->unit_count);
    only_required[REQUIRED_UNIT] = true;
    struct selection best = {measure(candidates, only_required, room), only_required};
    for (uint64_t grains = grains_of(candidates); grains && best.use.fits; grains &= grains - 1) {
        const uint64_t grain = lowest_bit(grains);
        try_grain(&best, arena, candidates, room, room - room % grain, grain);
        if (room % grain)
            try_grain(&best, arena, candidates, room, align_up(room, grain), grain);
    }
    return best;
}

enum choice { NOT_A_CANDIDATE, PASSED_OVER, CHOSEN };

static enum choice choice_for(const struct program *program, const uint8_t *choices, size_t function)
{
    return (enum choice)choices[program->sections[program->functions[function].section].leader];
}

static const struct verdict *revise(struct arena *arena, const struct credits *credits, const struct verdict *verdicts,
                                    const uint8_t *choices)
{
    const struct program *program = credits->sources.program;
    struct verdict *revised = ARENA_ARRAY(arena, struct verdict, program->function_count);
    for (size_t i = 0; i < program->function_count; i++) {
        const enum choice choice = choice_for(program, choices, i);
        const enum heat heat = choice == CHOSEN ? HEAT_HOT : HEAT_NEUTRAL;
        const bool changes = choice != NOT_A_CANDIDATE && is_eligible(credits, verdicts, i) && verdicts[i].heat != heat;
        revised[i] = changes ? (struct verdict){heat, REASON_BUDGET, NO_INDEX} : verdicts[i];
    }
    return revised;
}

static size_t count_outside_targets(struct arena *scratch, const struct sources *sources, const uint8_t *choices)
{
    struct map targets = map_in(scratch);
    for (size_t i = 0; i < sources->references.len; i++) {
        const struct reference *reference = &sources->references.items[i];
        if (choice_for(sources->program, choices, reference->from) == CHOSEN &&
            (reference->to == NO_INDEX || choice_for(sources->program, choices, reference->to) != CHOSEN))
            map_set(&targets, reference->to == NO_INDEX ? name_key(reference->name) : reference->to, 0);
    }
    return targets.len;
}

static int compare_sizes(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    return a->size != b->size ? COMPARE(b->size, a->size) : COMPARE(a->section, b->section);
}

const struct budget_outcome *apply_budget(struct arena *arena, const struct credits *credits,
                                          const struct verdict *verdicts, struct budget budget)
{
    struct arena *scratch = arena_new();
    struct candidates candidates = find_candidates(scratch, credits, verdicts);
    const struct selection selection = select_within(scratch, &candidates, budget.size, budget.reserve);
    struct budget_outcome *outcome = ARENA_NEW(arena, struct budget_outcome);
    *outcome = (struct budget_outcome){
        .budget = budget,
        .use = selection.use,
        .with_half = select_within(scratch, &candidates, budget.size / 2, budget.reserve).use,
        .with_twice = select_within(scratch, &candidates, multiply_saturating(budget.size, 2), budget.reserve).use,
    };

    uint8_t *choices = ARENA_ARRAY(scratch, uint8_t, credits->sources.program->section_count);
    VEC_SORT(candidates, compare_sizes);
    for (size_t i = 0; i < candidates.len; i++) {
        const struct candidate *candidate = &candidates.items[i];
        choices[candidate->section] = selection.is_taken[candidate->unit] ? CHOSEN : PASSED_OVER;
        if (candidate->unit == REQUIRED_UNIT)
            VEC_PUSH(arena, outcome->required, candidate->section);
    }
    outcome->verdicts = revise(arena, credits, verdicts, choices);
    outcome->outside_targets = count_outside_targets(scratch, &credits->sources, choices);
    arena_free(scratch);
    return outcome;
}
