/*
 * The sections must fit in whatever order they are linked, since a plain `rename` leaves that to the linker. So choose
 * a power of two, the granule, and charge each section its size rounded up to the granule, plus as much as its
 * alignment exceeds the granule. The charges so far are then always a multiple of the granule, and never less than the
 * bytes used. With a granule of 4, a section of 10 bytes that is aligned to 16 is charged 12 + 12.
 *
 * That holds for every granule. Each alignment in use is tried as one, the charges are the weights of a knapsack
 * problem whose values are samples, and the best result wins.
 */
#include "layout/functions/budget.h"

#include <assert.h>

#include "arch/arch.h"
#include "base/arith.h"
#include "base/union_find.h"
#include "layout/functions/knapsack.h"

/* The unit that attributes and rules make hot. It may be empty. */
enum { REQUIRED_UNIT = 0 };

struct candidate {
    uint32_t section;
    uint32_t unit; /* candidates that no linker can be told to separate share one */
    uint64_t size; /* this and the alignment are the largest among its COMDAT copies, as any of them may be linked */
    uint64_t alignment;
    uint64_t samples;
    uint64_t score;
};

struct candidates {
    VEC_FIELDS(struct candidate); /* highest score first, and units are numbered in that order */
    size_t unit_count;
};

enum eligibility { IS_ELIGIBLE = 1, IS_REQUIRED = 2 };

/* Whether a budget may make this function hot. */
static bool is_eligible(const struct credits *credits, const struct decision *decisions, size_t function)
{
    return decisions[function].heat == HEAT_HOT ||
           (decisions[function].heat == HEAT_NEUTRAL && evidence_of(credits, function)->is_sampled);
}

/* By section. Later COMDAT copies and sections that cannot move have none. */
static const uint8_t *find_eligibility(struct arena *arena, const struct credits *credits,
                                       const struct decision *decisions, const struct constraints *constraints)
{
    const struct program *program = credits->args.program;
    const struct plan *plan = plan_regions(
        arena, &(struct plan_request){.credits = credits, .decisions = decisions, .constraints = constraints});
    uint8_t *eligibility = ARENA_ARRAY(arena, uint8_t, program->section_count);
    for (size_t i = 0; i < program->section_count; i++) {
        const struct section *section = &program->sections[i];
        const struct section *leader = &program->sections[section->leader];
        const struct placement *placement = &plan->placements[section->leader];
        if (leader->kind == SECTION_USER || leader->kind == SECTION_SPLIT || placement->is_kept || placement->hold ||
            placement->is_boot)
            continue;
        if (section->function_count == 0 && section->kind == SECTION_HOT)
            eligibility[section->leader] |= IS_REQUIRED;
        for (uint32_t k = section->first_function; k < section->first_function + section->function_count; k++) {
            if (decisions[k].heat == HEAT_HOT && decisions[k].reason != REASON_PROFILE)
                eligibility[section->leader] |= IS_REQUIRED;
            else if (is_eligible(credits, decisions, k))
                eligibility[section->leader] |= IS_ELIGIBLE;
        }
    }
    for (uint32_t i = 0; constraints->groups && i < program->section_count; i++)
        eligibility[constraints->groups[i]] |= eligibility[i];
    for (uint32_t i = 0; constraints->groups && i < program->section_count; i++)
        eligibility[i] = eligibility[constraints->groups[i]];
    return eligibility;
}

static int compare_scores(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    return a->score != b->score ? COMPARE(b->score, a->score) : COMPARE(a->section, b->section);
}

static struct candidates measure_candidates(struct arena *arena, struct arena *scratch, const struct credits *credits,
                                            const uint8_t *eligibility)
{
    const struct program *program = credits->args.program;
    struct candidates found = {0};
    uint32_t *position = ARENA_ARRAY(scratch, uint32_t, program->section_count);
    for (uint32_t i = 0; i < program->section_count; i++) {
        const struct section *section = &program->sections[i];
        if (!eligibility[section->leader])
            continue;
        if (section->leader == i) {
            position[i] = (uint32_t)found.len;
            VEC_PUSH(arena, found, (struct candidate){.section = i});
        }
        struct candidate *candidate = &found.items[position[section->leader]];
        candidate->size = max_u64(candidate->size, section->size);
        candidate->alignment = max_u64(candidate->alignment, UINT64_C(1) << section->alignment_log2);
        accumulate(&candidate->samples, section_samples(credits, i));
        for (uint32_t k = section->first_function; k < section->first_function + section->function_count; k++)
            candidate->score = max_u64(candidate->score, evidence_of(credits, k)->score);
    }
    VEC_SORT(found, compare_scores);
    return found;
}

/*
 * Two weak definitions both take space, and only the linker knows which will run. Two statics of one name, each alone
 * in its section, have one record in the profile and one line in an order file.
 */
static void form_units(struct candidates *found, struct arena *scratch, const struct credits *credits,
                       const uint8_t *eligibility, const struct constraints *constraints)
{
    const struct program *program = credits->args.program;
    uint32_t *parents = new_sets(scratch, found->len);
    struct map by_group = map_in(scratch);
    struct map by_body = map_in(scratch);
    struct map by_name = map_in(scratch);
    for (uint32_t i = 0; i < found->len; i++) {
        if (eligibility[found->items[i].section] & IS_REQUIRED)
            continue;
        join_sets(parents, i, map_intern(&by_group, group_of(constraints, found->items[i].section), i));
        const struct section *section = &program->sections[found->items[i].section];
        const struct function *functions = program->functions + section->first_function;
        for (size_t k = 0; k < section->function_count; k++) {
            if (functions[0].body == functions[section->function_count - 1].body && !functions[k].is_overridden)
                join_sets(parents, i, map_intern(&by_name, name_key(functions[k].name), i));
            if (evidence_of(credits, functions[k].body)->is_sampled)
                join_sets(parents, i, map_intern(&by_body, functions[k].body, i));
        }
    }
    found->unit_count = REQUIRED_UNIT + 1;
    for (uint32_t i = 0; i < found->len; i++) {
        const uint32_t root = set_root(parents, i);
        if (eligibility[found->items[i].section] & IS_REQUIRED)
            found->items[i].unit = REQUIRED_UNIT;
        else
            found->items[i].unit = root == i ? (uint32_t)found->unit_count++ : found->items[root].unit;
    }
}

static struct candidates find_candidates(struct arena *arena, const struct credits *credits,
                                         const struct decision *decisions, const struct constraints *constraints)
{
    struct arena *scratch = arena_new();
    const uint8_t *eligibility = find_eligibility(scratch, credits, decisions, constraints);
    struct candidates found = measure_candidates(arena, scratch, credits, eligibility);
    form_units(&found, scratch, credits, eligibility, constraints);
    arena_free(scratch);
    return found;
}

struct selection {
    struct budget_use use;
    const bool *is_taken; /* by unit */
};

static uint64_t charge(const struct candidate *candidate, uint64_t granule)
{
    return add_saturating(align_up(candidate->size, granule), max_u64(candidate->alignment, granule) - granule);
}

/* The part of its charge that a section does not need when it comes last. */
static uint64_t tail_padding(const struct candidate *candidate, uint64_t granule)
{
    return align_up(candidate->size, granule) - candidate->size;
}

/* One bit for each. */
static uint64_t granules_of(const struct candidates *candidates)
{
    uint64_t granules = 0;
    for (size_t i = 0; i < candidates->len; i++)
        granules |= candidates->items[i].alignment;
    return granules;
}

static uint64_t lowest_bit(uint64_t bits)
{
    return bits & ~(bits - 1);
}

static uint64_t bytes_needed(const struct candidates *candidates, const bool *is_taken, uint64_t granule)
{
    uint64_t bytes = 0;
    uint64_t least_tail = granule;
    for (size_t i = 0; i < candidates->len; i++) {
        if (is_taken[candidates->items[i].unit]) {
            accumulate(&bytes, charge(&candidates->items[i], granule));
            least_tail = min_u64(least_tail, tail_padding(&candidates->items[i], granule));
        }
    }
    return bytes - min_u64(bytes, least_tail);
}

static struct budget_use measure(const struct candidates *candidates, const bool *is_taken, uint64_t limit)
{
    struct budget_use use = {.bytes = candidates->len ? UINT64_MAX : 0};
    for (uint64_t granules = granules_of(candidates); granules; granules &= granules - 1)
        use.bytes = min_u64(use.bytes, bytes_needed(candidates, is_taken, lowest_bit(granules)));
    for (size_t i = 0; i < candidates->len; i++) {
        if (is_taken[candidates->items[i].unit]) {
            accumulate(&use.samples, candidates->items[i].samples);
            use.sections++;
        }
    }
    use.fits = use.bytes <= limit;
    return use;
}

/* Charges may run over `limit` up to `capacity`, if every section chosen ends in that much padding. */
static void try_granule(struct selection *best, struct arena *arena, const struct candidates *candidates,
                        uint64_t limit, uint64_t capacity, uint64_t granule)
{
    struct knapsack_item *items = ARENA_ARRAY(arena, struct knapsack_item, candidates->unit_count);
    for (size_t i = 0; i < candidates->len; i++) {
        const struct candidate *candidate = &candidates->items[i];
        const bool is_allowed = capacity <= add_saturating(limit, tail_padding(candidate, granule));
        accumulate(&items[candidate->unit].weight, is_allowed ? charge(candidate, granule) : UINT64_MAX);
        accumulate(&items[candidate->unit].value, candidate->samples);
    }
    const uint64_t required = items[REQUIRED_UNIT].weight;
    if (required > capacity)
        return;
    items[REQUIRED_UNIT].weight = 0; /* so it is always taken */
    const struct knapsack packed =
        knapsack_solve(arena, items, candidates->unit_count, capacity - required, KNAPSACK_EFFORT);

    struct budget_use use = measure(candidates, packed.is_taken, limit);
    const uint64_t reach =
        max_u64(add_saturating(use.samples, packed.shortfall), add_saturating(best->use.samples, best->use.shortfall));
    if (use.samples > best->use.samples || (use.samples == best->use.samples && use.sections > best->use.sections))
        *best = (struct selection){use, packed.is_taken};
    best->use.shortfall = reach - best->use.samples;
}

static struct selection select_within(struct arena *arena, const struct candidates *candidates, uint64_t size,
                                      uint64_t reserve)
{
    const uint64_t limit = size - min_u64(size, reserve);
    bool *only_required = ARENA_ARRAY(arena, bool, candidates->unit_count);
    only_required[REQUIRED_UNIT] = true;
    struct selection best = {measure(candidates, only_required, limit), only_required};
    for (uint64_t granules = granules_of(candidates); granules && best.use.fits; granules &= granules - 1) {
        const uint64_t granule = lowest_bit(granules);
        try_granule(&best, arena, candidates, limit, limit - limit % granule, granule);
        if (limit % granule)
            try_granule(&best, arena, candidates, limit, align_up(limit, granule), granule);
    }
    return best;
}

enum budget_choice { NOT_A_CANDIDATE, PASSED_OVER, CHOSEN };

static enum budget_choice choice_for(const struct program *program, const uint8_t *choices, size_t function)
{
    return (enum budget_choice)choices[program->sections[program->functions[function].section].leader];
}

static const struct decision *revise(struct arena *arena, const struct credits *credits,
                                     const struct decision *decisions, const uint8_t *choices)
{
    const struct program *program = credits->args.program;
    struct decision *revised = ARENA_ARRAY(arena, struct decision, program->function_count);
    for (size_t i = 0; i < program->function_count; i++) {
        const enum budget_choice choice = choice_for(program, choices, i);
        const enum heat heat = choice == CHOSEN ? HEAT_HOT : HEAT_NEUTRAL;
        const bool changes =
            choice != NOT_A_CANDIDATE && is_eligible(credits, decisions, i) && decisions[i].heat != heat;
        revised[i] = changes ? (struct decision){heat, REASON_BUDGET, NO_INDEX} : decisions[i];
    }
    return revised;
}

static const uint8_t *choices_of(struct arena *arena, const struct program *program,
                                 const struct candidates *candidates, const struct selection *selection)
{
    uint8_t *choices = ARENA_ARRAY(arena, uint8_t, program->section_count);
    for (size_t i = 0; i < candidates->len; i++)
        choices[candidates->items[i].section] = selection->is_taken[candidates->items[i].unit] ? CHOSEN : PASSED_OVER;
    return choices;
}

/* Each function that the chosen code calls beyond itself may need a veneer. */
static uint64_t room_for_veneers(const struct program *program, const struct references *references,
                                 const uint8_t *choices)
{
    /* GNU ld aligns its veneers, and ends them with a gap. */
    enum { VENEER_PADDING = 8 };
    struct map targets = map_in(arena_new());
    uint64_t room = 0;
    for (const struct reference *call = references->items; call < VEC_END(*references); call++) {
        const uint64_t key = call->to == NO_INDEX ? name_key(call->name) : call->to;
        if (!call->is_call || choice_for(program, choices, call->from) != CHOSEN || map_has(&targets, key) ||
            (call->to != NO_INDEX && choice_for(program, choices, call->to) == CHOSEN))
            continue;
        map_set(&targets, key, 0);
        room += arch_for(object_of(program, &program->functions[call->from])->machine)->thunk_size;
    }
    arena_free(targets.arena);
    return room ? room + VENEER_PADDING : 0;
}

/*
 * The veneers depend on the choice, and the choice on the room that they leave. So room is added, a part of what is
 * lacking at a time, until the choice fits with its own veneers. It always ends, since the room only grows.
 */
static struct selection select_with_veneers(struct arena *arena, const struct candidates *candidates,
                                            const struct budget_request *request, uint64_t size, uint64_t *veneers)
{
    enum { CAREFUL_ROUNDS = 12 };
    const struct program *program = request->credits->args.program;
    for (uint64_t reserve = request->budget.reserve, round = 0;; round++) {
        struct selection selection = select_within(arena, candidates, size, reserve);
        *veneers =
            request->budget.is_reserve_given
                ? 0
                : room_for_veneers(program, request->references, choices_of(arena, program, candidates, &selection));
        const uint64_t needed = add_saturating(selection.use.bytes, *veneers + request->budget.reserve);
        if (!*veneers || needed <= size || !selection.use.fits) {
            /* Whether the required code needs its veneers is for the linker to say. */
            selection.use.fits = selection.use.bytes <= size - min_u64(size, request->budget.reserve);
            return selection;
        }
        reserve = size - selection.use.bytes + (round < CAREFUL_ROUNDS ? (needed - size + 1) / 2 : needed - size);
        if (!selection.use.bytes)
            return selection;
    }
}

static int compare_sizes(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    return a->size != b->size ? COMPARE(b->size, a->size) : COMPARE(a->section, b->section);
}

const struct budget_outcome *apply_budget(struct arena *arena, const struct budget_request *request)
{
    struct arena *scratch = arena_new();
    const struct credits *credits = request->credits;
    const uint64_t size = request->budget.size;
    struct candidates candidates = find_candidates(scratch, credits, request->decisions, request->constraints);
    struct budget_outcome *outcome = ARENA_NEW(arena, struct budget_outcome);
    outcome->budget = request->budget;
    outcome->with_half = select_with_veneers(scratch, &candidates, request, size / 2, &outcome->veneers).use;
    outcome->with_twice =
        select_with_veneers(scratch, &candidates, request, multiply_saturating(size, 2), &outcome->veneers).use;
    const struct selection selection = select_with_veneers(scratch, &candidates, request, size, &outcome->veneers);
    outcome->use = selection.use;
    outcome->decisions =
        revise(arena, credits, request->decisions, choices_of(scratch, credits->args.program, &candidates, &selection));
    VEC_SORT(candidates, compare_sizes);
    for (size_t i = 0; i < candidates.len; i++)
        if (candidates.items[i].unit == REQUIRED_UNIT)
            VEC_PUSH(arena, outcome->required, candidates.items[i].section);
    arena_free(scratch);
    return outcome;
}
