#include "order/plan.h"

#include <assert.h>

/* GNU ld's default script sorts .text.sorted.* by name, which is why warm sections are ranked under that prefix. */
const struct region_traits region_table[REGION_COUNT] = {
    [REGION_HOT] = {BEFORE_TEXT, ".text.hot", ".text.hot", ".text.hot."},
    [REGION_WARM] = {BEFORE_TEXT, ".text.warm", NULL, ".text.sorted."},
    [REGION_ORDINARY] = {WITHIN_TEXT, NULL, NULL, NULL},
    [REGION_COLD] = {AFTER_TEXT, ".text.unlikely", ".text.unlikely", NULL},
    [REGION_HELD] = {UNPLACED, NULL, NULL, NULL},
};

/* What a section's functions are, as bits that combine by OR across its copies. */
enum content {
    HAS_HOT = 1,
    HAS_NEUTRAL = 2,
    HAS_KEPT = 4,
    HAS_RUN = 8,
    HAS_FUNCTIONS = 16,
    HAS_BOOT = 32,
    IS_DEMANDED = 64,
    IS_TIED = 128
};

static uint8_t content_of(const struct evidence *evidence, const struct decision *decision)
{
    /* A function that is only ever inlined has no use for its own copy. */
    const bool has_run =
        evidence->is_sampled || evidence->incoming_calls || (evidence->is_named && !evidence->has_record);
    const bool is_demanded =
        decision->heat == HEAT_HOT && (decision->reason == REASON_ATTRIBUTE || decision->reason == REASON_RULE);
    return (uint8_t)(HAS_FUNCTIONS | (decision->heat == HEAT_HOT ? HAS_HOT : 0) |
                     (decision->heat == HEAT_NEUTRAL ? HAS_NEUTRAL : 0) |
                     (decision->reason == REASON_KEPT ? HAS_KEPT : 0) | (has_run ? HAS_RUN : 0) |
                     (is_demanded ? IS_DEMANDED : 0));
}

/* By the first section of each group. */
static uint8_t *find_contents(struct arena *arena, const struct credits *credits, const struct decision *decisions,
                              const struct constraints *constraints)
{
    const struct program *program = credits->args.program;
    uint8_t *contents = ARENA_ARRAY(arena, uint8_t, program->section_count);
    for (size_t i = 0; i < program->function_count; i++)
        contents[group_of(constraints, program->sections[program->functions[i].section].leader)] |=
            content_of(evidence_of(credits, i), &decisions[i]);
    for (uint32_t i = 0; i < program->section_count; i++)
        contents[group_of(constraints, i)] |=
            (uint8_t)((group_of(constraints, i) != i ? IS_TIED : 0) |
                      (constraints->runs_at_boot && constraints->runs_at_boot[i] ? HAS_BOOT : 0));
    return contents;
}

static enum heat section_heat(const struct section *section, unsigned content)
{
    if (!(content & HAS_FUNCTIONS))
        return section->kind == SECTION_HOT ? HEAT_HOT : section->kind == SECTION_UNLIKELY ? HEAT_COLD : HEAT_NEUTRAL;
    return content & HAS_HOT ? HEAT_HOT : content & HAS_NEUTRAL ? HEAT_NEUTRAL : HEAT_COLD;
}

static enum region choose_region(const struct section *section, const struct placement *placement, unsigned content)
{
    if (placement->is_kept || section->kind == SECTION_USER || section->kind == SECTION_SPLIT)
        return REGION_ORDINARY;
    if (placement->heat == HEAT_HOT)
        return placement->is_boot ? REGION_WARM : REGION_HOT;
    if (section->kind == SECTION_STARTUP_OR_EXIT)
        return REGION_ORDINARY;
    return placement->heat == HEAT_COLD ? REGION_COLD : content & HAS_RUN ? REGION_WARM : REGION_ORDINARY;
}

static struct placement place(const struct section *section, unsigned content, enum hold hold)
{
    struct placement placement = {
        .heat = section_heat(section, content), .is_kept = (content & HAS_KEPT) != 0, .hold = (uint8_t)hold};
    placement.is_boot = !hold && (content & HAS_BOOT) && !(content & IS_DEMANDED) && (content & HAS_RUN);
    placement.region = choose_region(section, &placement, content);
    /* Only within an ordered region is it known what a section's neighbours will be. */
    const bool needs_neighbours = (content & IS_TIED) || section->kind == SECTION_LITERALS;
    if (hold || (needs_neighbours && !region_is_ordered(placement.region)) ||
        (section->kind == SECTION_OCAML && placement.region != REGION_HOT))
        placement.region = REGION_HELD;
    return placement;
}

const struct plan *plan_regions(struct arena *arena, const struct credits *credits, const struct decision *decisions,
                                const struct constraints *constraints)
{
    const struct program *program = credits->args.program;
    struct arena *scratch = arena_new();
    const uint8_t *contents = find_contents(scratch, credits, decisions, constraints);
    struct placement *placements = ARENA_ARRAY(arena, struct placement, program->section_count);
    bool has_hot_ocaml = false;
    for (uint32_t i = 0; i < program->section_count; i++) {
        const struct section *section = &program->sections[i];
        const uint32_t first = group_of(constraints, section->leader);
        if (section->leader != i && section->kind != SECTION_USER)
            placements[i] = placements[section->leader];
        else
            placements[i] = place(section->kind == SECTION_USER ? section : &program->sections[first], contents[first],
                                  constraints->holds[section->leader]);
        has_hot_ocaml |= section->kind == SECTION_OCAML && placements[i].region == REGION_HOT;
    }
    uint32_t *regions = new_index_array(scratch, program->section_count);
    for (size_t i = 0; i < program->section_count; i++) {
        if (has_hot_ocaml && ocaml_marker(&program->sections[i]))
            placements[i].region = REGION_HOT;
        if (program->sections[i].leader == i)
            regions[i] = placements[i].region;
    }

    const struct buckets by_region =
        buckets_make(arena, REGION_COUNT, regions, sizeof *regions, program->section_count);
    struct plan *plan = ARENA_NEW(arena, struct plan);
    *plan = (struct plan){
        .program = program, .placements = placements, .order = by_region.items, .groups = constraints->groups};
    for (size_t region = 0; region <= REGION_COUNT; region++)
        plan->region_starts[region] = by_region.starts[region];
    arena_free(scratch);
    return plan;
}

static inline bool is_permutation_within_regions(const struct plan *plan, const uint32_t *order)
{
    struct arena *scratch = arena_new();
    bool *is_seen = ARENA_ARRAY(scratch, bool, plan->program->section_count);
    bool is_valid = true;
    for (size_t i = 0; is_valid && i < plan_length(plan); i++) {
        const uint32_t section = order[i];
        is_valid = section < plan->program->section_count && !is_seen[section] &&
                   plan->program->sections[section].leader == section &&
                   plan->placements[section].region == plan->placements[plan->order[i]].region;
        if (is_valid)
            is_seen[section] = true;
    }
    arena_free(scratch);
    return is_valid;
}

const struct plan *plan_reordered(struct arena *arena, const struct plan *plan, const uint32_t *order)
{
    assert(is_permutation_within_regions(plan, order));
    struct plan *reordered = ARENA_NEW(arena, struct plan);
    *reordered = *plan;
    reordered->order = order;
    return reordered;
}

struct gathered_section {
    uint32_t place; /* of its group */
    int rank;       /* within that */
    uint32_t position;
    uint32_t section;
};

static int compare_gathered(const void *left, const void *right)
{
    const struct gathered_section *a = left;
    const struct gathered_section *b = right;
    if (a->place != b->place)
        return COMPARE(a->place, b->place);
    return a->rank != b->rank ? COMPARE(a->rank, b->rank) : COMPARE(a->position, b->position);
}

/* Tied sections keep their input order, with constants first. OCaml's keep the plan's, between the two markers. */
const struct plan *plan_gathered(struct arena *arena, const struct plan *plan)
{
    const struct program *program = plan->program;
    const size_t count = plan_ordered_count(plan);
    struct arena *scratch = arena_new();
    struct gathered_section *items = ARENA_ARRAY(scratch, struct gathered_section, count);
    struct map places = map_in(scratch);
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t index = plan->order[i];
        const struct section *section = &program->sections[index];
        if (section->kind == SECTION_OCAML)
            items[i] = (struct gathered_section){map_intern(&places, NO_INDEX, i), ocaml_marker(section), i, index};
        else
            items[i] = (struct gathered_section){plan->groups ? map_intern(&places, plan->groups[index], i) : i,
                                                 section->kind != SECTION_LITERALS, index, index};
    }
    if (places.len) {
        sort_items(items, count, sizeof *items, compare_gathered);
        uint32_t *order = ARENA_ARRAY(arena, uint32_t, plan_length(plan));
        for (size_t i = 0; i < plan_length(plan); i++)
            order[i] = i < count ? items[i].section : plan->order[i];
        plan = plan_reordered(arena, plan, order);
    }
    arena_free(scratch);
    return plan;
}

size_t plan_ordered_count(const struct plan *plan)
{
    size_t count = 0;
    for (enum region region = 0; region < REGION_COUNT; region++) {
        if (!region_is_ordered(region))
            continue;
        assert(plan->region_starts[region] == count);
        count += plan_region(plan, region).len;
    }
    return count;
}

const char *plan_section_name(const struct plan *plan, uint32_t section, struct buffer *scratch)
{
    assert(section < plan->program->section_count);
    struct section entry = plan->program->sections[section];
    entry.renamed_to = plan_new_name(plan, section);
    return section_name(&entry, scratch);
}
