#include "order/candidates.h"

#include "base/arith.h"

enum standing { IS_ELIGIBLE = 1, IS_REQUIRED = 2 };

bool is_eligible(const struct credits *credits, const struct verdict *verdicts, size_t function)
{
    return verdicts[function].heat == HEAT_HOT ||
           (verdicts[function].heat == HEAT_NEUTRAL && evidence_of(credits, function)->is_sampled);
}

/* By section. Later COMDAT copies and sections that cannot move have none. */
static const uint8_t *find_standings(struct arena *arena, const struct credits *credits, const struct verdict *verdicts)
{
    const struct program *program = credits->sources.program;
    const struct plan *plan = plan_regions(arena, credits, verdicts);
    uint8_t *standings = ARENA_ARRAY(arena, uint8_t, program->section_count);
    for (size_t i = 0; i < program->section_count; i++) {
        const struct section *section = &program->sections[i];
        const struct section *leader = &program->sections[section->leader];
        if (leader->kind == SECTION_USER || leader->kind == SECTION_SPLIT || plan->placements[section->leader].is_kept)
            continue;
        if (section->function_count == 0 && plan->placements[i].region == REGION_HOT)
            standings[section->leader] |= IS_REQUIRED;
        for (uint32_t k = section->first_function; k < section->first_function + section->function_count; k++) {
            if (verdicts[k].heat == HEAT_HOT && verdicts[k].reason != REASON_PROFILE)
                standings[section->leader] |= IS_REQUIRED;
            else if (is_eligible(credits, verdicts, k))
                standings[section->leader] |= IS_ELIGIBLE;
        }
    }
    return standings;
}

static int compare_scores(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    return a->score != b->score ? COMPARE(b->score, a->score) : COMPARE(a->section, b->section);
}

static struct candidates measure(struct arena *arena, struct arena *scratch, const struct credits *credits,
                                 const uint8_t *standings)
{
    const struct program *program = credits->sources.program;
    struct candidates found = {0};
    uint32_t *position = ARENA_ARRAY(scratch, uint32_t, program->section_count);
    for (uint32_t i = 0; i < program->section_count; i++) {
        const struct section *section = &program->sections[i];
        if (!standings[section->leader])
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

static uint32_t find_root(uint32_t *parents, uint32_t index)
{
    while (parents[index] != index)
        index = parents[index] = parents[parents[index]];
    return index;
}

static void join(uint32_t *parents, uint32_t a, uint32_t b)
{
    a = find_root(parents, a);
    b = find_root(parents, b);
    parents[a > b ? a : b] = a > b ? b : a;
}

/*
 * Two weak definitions both take room, and only the linker knows which will run. Two statics of one name, each alone in
 * its section, have one record in the profile and one line in an order file.
 */
static void form_units(struct candidates *found, struct arena *scratch, const struct credits *credits,
                       const uint8_t *standings)
{
    const struct program *program = credits->sources.program;
    uint32_t *parents = ARENA_ARRAY(scratch, uint32_t, found->len);
    struct map by_body = map_in(scratch);
    struct map by_name = map_in(scratch);
    for (uint32_t i = 0; i < found->len; i++) {
        parents[i] = i;
        if (standings[found->items[i].section] & IS_REQUIRED)
            continue;
        const struct section *section = &program->sections[found->items[i].section];
        const struct function *functions = program->functions + section->first_function;
        for (size_t k = 0; k < section->function_count; k++) {
            if (functions[0].body == functions[section->function_count - 1].body && !functions[k].is_overridden)
                join(parents, i, map_intern(&by_name, name_key(functions[k].name), i));
            if (evidence_of(credits, functions[k].body)->is_sampled)
                join(parents, i, map_intern(&by_body, functions[k].body, i));
        }
    }
    found->unit_count = REQUIRED_UNIT + 1;
    for (uint32_t i = 0; i < found->len; i++) {
        const uint32_t root = find_root(parents, i);
        if (standings[found->items[i].section] & IS_REQUIRED)
            found->items[i].unit = REQUIRED_UNIT;
        else
            found->items[i].unit = root == i ? (uint32_t)found->unit_count++ : found->items[root].unit;
    }
}

struct candidates find_candidates(struct arena *arena, const struct credits *credits, const struct verdict *verdicts)
{
    struct arena *scratch = arena_new();
    const uint8_t *standings = find_standings(scratch, credits, verdicts);
    struct candidates found = measure(arena, scratch, credits, standings);
    form_units(&found, scratch, credits, standings);
    arena_free(scratch);
    return found;
}
