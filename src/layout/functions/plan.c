#include "layout/functions/plan.h"

#include <assert.h>

#include "base/arith.h"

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
    IS_TIED = 128,
    IS_GATHERED = 256, /* even if it is cold */
    RAN_BESIDES_MAIN = 512,
};

static unsigned content_of(const struct plan_request *request, size_t function)
{
    const struct decision *decision = &request->decisions[function];
    const bool ran = has_run(evidence_of(request->credits, function));
    const bool is_told = decision->reason == REASON_ATTRIBUTE || decision->reason == REASON_RULE;
    const bool is_early =
        startup_rank(request->startup, &request->credits->args.program->functions[function]) != NO_INDEX;
    const bool is_gathered = is_early ? decision->reason != REASON_RULE : ran && request->gathers_rare_code && !is_told;
    const bool is_main = ran && str_is(name_str(request->credits->args.program->functions[function].name), "main");
    return HAS_FUNCTIONS | (ran && !is_main ? RAN_BESIDES_MAIN : 0) | (decision->heat == HEAT_HOT ? HAS_HOT : 0) |
           (decision->heat == HEAT_NEUTRAL ? HAS_NEUTRAL : 0) | (decision->reason == REASON_KEPT ? HAS_KEPT : 0) |
           (ran || is_early ? HAS_RUN : 0) | (decision->heat == HEAT_HOT && is_told ? IS_DEMANDED : 0) |
           (is_gathered ? IS_GATHERED : 0);
}

struct group_content {
    unsigned bits;
    uint32_t earliness; /* the complement of its lowest rank at start-up, so that 0 is none */
};

/* By the first section of each group. */
static const struct group_content *find_contents(struct arena *arena, const struct plan_request *request)
{
    const struct program *program = request->credits->args.program;
    const struct constraints *constraints = request->constraints;
    struct group_content *contents = ARENA_ARRAY(arena, struct group_content, program->section_count);
    for (size_t i = 0; i < program->function_count; i++) {
        const struct function *function = &program->functions[i];
        struct group_content *content = &contents[group_of(constraints, program->sections[function->section].leader)];
        content->bits |= content_of(request, i);
        content->earliness = (uint32_t)max_u64(content->earliness, ~startup_rank(request->startup, function));
    }
    for (uint32_t i = 0; i < program->section_count; i++)
        contents[group_of(constraints, i)].bits |=
            (group_of(constraints, i) != i ? IS_TIED : 0U) |
            (constraints->runs_at_boot && constraints->runs_at_boot[i] ? HAS_BOOT : 0U);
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
    if (content & IS_GATHERED)
        return REGION_WARM;
    if (section->kind == SECTION_STARTUP_OR_EXIT)
        return content & RAN_BESIDES_MAIN ? REGION_WARM : REGION_ORDINARY;
    return placement->heat == HEAT_COLD ? REGION_COLD : content & HAS_RUN ? REGION_WARM : REGION_ORDINARY;
}

static struct placement place(const struct section *section, struct group_content group, enum hold hold)
{
    const unsigned content = group.bits;
    struct placement placement = {.heat = section_heat(section, content),
                                  .is_kept = (content & HAS_KEPT) != 0,
                                  .hold = (uint8_t)hold,
                                  .is_initialiser = section->kind == SECTION_STARTUP_OR_EXIT,
                                  .first_use = ~group.earliness};
    placement.is_boot = !hold && (content & HAS_BOOT) && !(content & IS_DEMANDED) && (content & HAS_RUN);
    placement.region = choose_region(section, &placement, content);
    /* Only within an ordered region is it known what a section's neighbours will be. */
    const bool needs_neighbours = (content & IS_TIED) || section->kind == SECTION_LITERALS;
    if (hold || (needs_neighbours && !region_is_ordered(placement.region)) ||
        (section->kind == SECTION_OCAML && placement.region != REGION_HOT))
        placement.region = REGION_HELD;
    return placement;
}

const struct plan *plan_regions(struct arena *arena, const struct plan_request *request)
{
    const struct program *program = request->credits->args.program;
    const struct constraints *constraints = request->constraints;
    struct arena *scratch = arena_new();
    const struct group_content *contents = find_contents(scratch, request);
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
    bool *is_displaced = ARENA_ARRAY(scratch, bool, plan->program->section_count);
    for (size_t i = 0; i < plan_length(plan); i++)
        is_displaced[plan->order[i]] = order[i] != plan->order[i];
    bool is_valid = true;
    for (size_t i = 0; is_valid && i < plan_length(plan); i++) {
        const uint32_t section = order[i];
        if (section == plan->order[i])
            continue;
        is_valid = section < plan->program->section_count && is_displaced[section] &&
                   plan->placements[section].region == plan->placements[plan->order[i]].region;
        if (is_valid)
            is_displaced[section] = false;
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

const struct plan *plan_by_first_use(struct arena *arena, const struct plan *plan)
{
    const struct index_span warm = plan_region(plan, REGION_WARM);
    struct gathered_section *items = ARENA_ARRAY(arena, struct gathered_section, warm.len);
    for (uint32_t i = 0; i < warm.len; i++) {
        const struct placement *placement = &plan->placements[warm.items[i]];
        items[i] = (struct gathered_section){placement->first_use, placement->is_initialiser, i, warm.items[i]};
    }
    sort_items(items, warm.len, sizeof *items, compare_gathered);
    uint32_t *order =
        memcpy(ARENA_ARRAY(arena, uint32_t, plan_length(plan)), plan->order, plan_length(plan) * sizeof *order);
    for (size_t i = 0; i < warm.len; i++)
        order[plan->region_starts[REGION_WARM] + i] = items[i].section;
    return plan_reordered(arena, plan, order);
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
