#include "order/plan.h"

#include <assert.h>

/* GNU ld's default script sorts .text.sorted.* by name, which is why warm sections are ranked under that prefix. */
const struct region_traits region_table[REGION_COUNT] = {
    [REGION_HOT] = {BEFORE_TEXT, ".text.hot", ".text.hot", ".text.hot."},
    [REGION_WARM] = {BEFORE_TEXT, ".text.warm", NULL, ".text.sorted."},
    [REGION_ORDINARY] = {WITHIN_TEXT, NULL, NULL, NULL},
    [REGION_COLD] = {AFTER_TEXT, ".text.unlikely", ".text.unlikely", NULL},
};

/* What a section's functions are, as bits that combine by OR across its copies. */
enum content { HAS_HOT = 1, HAS_NEUTRAL = 2, HAS_KEPT = 4, HAS_RUN = 8, HAS_FUNCTIONS = 16 };

static uint8_t *find_contents(struct arena *arena, const struct credits *credits, const struct decision *decisions)
{
    const struct program *program = credits->args.program;
    uint8_t *contents = ARENA_ARRAY(arena, uint8_t, program->section_count);
    for (size_t i = 0; i < program->function_count; i++) {
        const struct evidence *evidence = evidence_of(credits, i);
        /* A function that is only ever inlined has no use for its own copy. */
        const bool has_run =
            evidence->is_sampled || evidence->incoming_calls || (evidence->is_named && !evidence->has_record);
        contents[program->sections[program->functions[i].section].leader] |=
            (uint8_t)(HAS_FUNCTIONS | (decisions[i].heat == HEAT_HOT ? HAS_HOT : 0) |
                      (decisions[i].heat == HEAT_NEUTRAL ? HAS_NEUTRAL : 0) |
                      (decisions[i].reason == REASON_KEPT ? HAS_KEPT : 0) | (has_run ? HAS_RUN : 0));
    }
    return contents;
}

static enum heat section_heat(const struct section *section, unsigned content)
{
    if (!(content & HAS_FUNCTIONS))
        return section->kind == SECTION_HOT ? HEAT_HOT : section->kind == SECTION_UNLIKELY ? HEAT_COLD : HEAT_NEUTRAL;
    return content & HAS_HOT ? HEAT_HOT : content & HAS_NEUTRAL ? HEAT_NEUTRAL : HEAT_COLD;
}

static struct placement place(const struct section *section, unsigned content)
{
    struct placement placement = {section_heat(section, content), REGION_ORDINARY, (content & HAS_KEPT) != 0};
    if (placement.is_kept || section->kind == SECTION_USER || section->kind == SECTION_SPLIT)
        return placement;
    if (placement.heat == HEAT_HOT)
        placement.region = REGION_HOT;
    else if (section->kind != SECTION_STARTUP_OR_EXIT)
        placement.region = placement.heat == HEAT_COLD ? REGION_COLD
                           : content & HAS_RUN         ? REGION_WARM
                                                       : REGION_ORDINARY;
    return placement;
}

const struct plan *plan_regions(struct arena *arena, const struct credits *credits, const struct decision *decisions)
{
    const struct program *program = credits->args.program;
    struct arena *scratch = arena_new();
    const uint8_t *contents = find_contents(scratch, credits, decisions);
    struct placement *placements = ARENA_ARRAY(arena, struct placement, program->section_count);
    uint32_t *regions = new_index_array(scratch, program->section_count);
    for (size_t i = 0; i < program->section_count; i++) {
        const struct section *section = &program->sections[i];
        if (section->leader != i && section->kind != SECTION_USER)
            placements[i] = placements[section->leader];
        else
            placements[i] = place(section, contents[section->leader]);
        if (section->leader == i)
            regions[i] = placements[i].region;
    }

    const struct buckets by_region =
        buckets_make(arena, REGION_COUNT, regions, sizeof *regions, program->section_count);
    struct plan *plan = ARENA_NEW(arena, struct plan);
    *plan = (struct plan){.program = program, .placements = placements, .order = by_region.items};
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
