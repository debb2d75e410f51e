#include "link/emit/namesakes.h"

#include <assert.h>

#include "base/str_map.h"
#include "elf/read/section_name.h"

/* The destination of a name whose bearers belong in different places. */
#define CONFLICT (NO_INDEX - 1)

/* Misplacing one byte in this many is not worth the copies of the inputs that would prevent it. */
enum { NEGLIGIBLE_DIVISOR = 100, NEGLIGIBLE_HOT_DIVISOR = 1000 };

static const uint32_t *group_sections(struct arena *arena, struct arena *scratch, const struct plan *plan)
{
    const size_t count = plan->program->section_count;
    uint32_t *group = ARENA_ARRAY(arena, uint32_t, count);
    struct str_map first_by_name = str_map_copying_in(scratch);
    str_map_reserve(&first_by_name, count);
    struct buffer name = buffer_in(scratch);
    for (uint32_t i = 0; i < count; i++)
        group[i] = str_map_intern(&first_by_name, str_of(plan_section_name(plan, i, &name)), i);
    return group;
}

/* A global name already knows its definition, so only the names of statics need a look-up. */
static const uint32_t *group_functions(struct arena *arena, struct arena *scratch, const struct program *program)
{
    uint32_t *group = ARENA_ARRAY(arena, uint32_t, program->function_count);
    struct map first_by_name = map_in(scratch);
    for (uint32_t i = 0; i < program->function_count; i++) {
        if (i + MAP_LOOKAHEAD < program->function_count)
            prefetch(&program->functions[i + MAP_LOOKAHEAD].name->definition);
        const struct symbol_name *name = program->functions[i].name;
        group[i] = name->definition != NO_INDEX ? name->definition : map_intern(&first_by_name, name_key(name), i);
    }
    return group;
}

/* The item by which a list names the section, or NO_INDEX if there is none. */
static uint32_t item_for(const struct namesakes *namesakes, uint32_t section)
{
    const struct section *entry = &namesakes->plan->program->sections[section];
    if (namesakes->kind == SECTION_NAMES)
        return section;
    return entry->function_count ? entry->first_function : NO_INDEX;
}

/* Makes each run of namesakes in the hot region a destination of its own. A name goes where it is first listed. */
static void split_hot_region(const struct namesakes *namesakes, uint32_t *by_section, uint32_t *by_group)
{
    const struct plan *plan = namesakes->plan;
    uint32_t run = REGION_COUNT;
    uint32_t previous = NO_INDEX;
    for (size_t i = 0; i < plan_length(plan); i++) {
        const uint32_t section = plan->order[i];
        const enum region region = plan->placements[section].region;
        if (!region_moves(region))
            continue;
        const uint32_t item = item_for(namesakes, section);
        const uint32_t group = item == NO_INDEX ? NO_INDEX : namesakes->group[item];
        if (has_exact_place(plan, section)) {
            run += group == NO_INDEX || group != previous;
            by_section[section] = run;
        }
        previous = group;
        if (group != NO_INDEX && by_group[group] == NO_INDEX)
            by_group[group] = by_section[section];
    }
    for (size_t i = 0; i < plan->program->section_count; i++)
        by_section[i] = by_section[plan->program->sections[i].leader];
}

struct namesakes namesakes_find(struct arena *arena, const struct plan *plan, enum name_kind kind,
                                enum name_precision precision)
{
    const struct program *program = plan->program;
    const bool is_by_symbol = kind == SYMBOL_NAMES;
    const size_t count = is_by_symbol ? program->function_count : program->section_count;
    struct arena *scratch = arena_new();
    uint32_t *by_group = new_index_array(arena, count);
    const struct namesakes namesakes = {
        plan, kind, is_by_symbol ? group_functions(arena, scratch, program) : group_sections(arena, scratch, plan),
        by_group};

    uint32_t *by_section = ARENA_ARRAY(scratch, uint32_t, program->section_count);
    for (size_t i = 0; i < program->section_count; i++)
        by_section[i] = plan->placements[i].region;
    if (precision == SAME_POSITION)
        split_hot_region(&namesakes, by_section, by_group);

    for (uint32_t i = 0; i < count; i++) {
        if (is_by_symbol && program->functions[i].is_overridden)
            continue;
        assert(namesakes.group[i] < count);
        const uint32_t own = by_section[is_by_symbol ? program->functions[i].section : i];
        uint32_t *shared = &by_group[namesakes.group[i]];
        *shared = *shared == NO_INDEX || *shared == own ? own : CONFLICT;
    }
    arena_free(scratch);
    return namesakes;
}

/* Whether libraries that hotcold never saw have sections of this name, which belong elsewhere: .text, for one. */
static bool has_common_name(const struct plan *plan, uint32_t section)
{
    const struct section *entry = &plan->program->sections[section];
    const enum region region = plan->placements[section].region;
    if (plan_new_name(plan, section))
        return false;
    /* A function called "unlikely" has a section whose name means something else. */
    if (entry->kind == SECTION_PLAIN && entry->stem[0])
        return (strcmp(entry->stem, "unlikely") == 0 && region != REGION_COLD) ||
               (strcmp(entry->stem, "hot") == 0 && region != REGION_HOT) || strcmp(entry->stem, "startup") == 0 ||
               strcmp(entry->stem, "exit") == 0 ||
               (region != REGION_ORDINARY && is_instruction_set_stem(str_of(entry->stem)));
    const enum region implied = entry->kind == SECTION_HOT        ? REGION_HOT
                                : entry->kind == SECTION_UNLIKELY ? REGION_COLD
                                                                  : REGION_ORDINARY;
    return !entry->stem[0] && region != implied;
}

bool name_singles_out(const struct namesakes *namesakes, uint32_t item)
{
    return namesakes->destination[namesakes->group[item]] != CONFLICT &&
           (namesakes->kind == SYMBOL_NAMES || !has_common_name(namesakes->plan, item));
}

/* Whether the hot ones among `found` bring next to nothing along when their symbols are listed. */
static bool carries_little(struct arena *scratch, const struct namesakes *namesakes, const struct index_vec *found)
{
    const struct plan *plan = namesakes->plan;
    const struct program *program = plan->program;
    struct map groups = map_in(scratch);
    for (size_t i = 0; i < found->len; i++) {
        const uint32_t item = item_for(namesakes, found->items[i]);
        if (has_exact_place(plan, found->items[i]) && item == NO_INDEX)
            return false;
        if (has_exact_place(plan, found->items[i]))
            map_set(&groups, namesakes->group[item], 0);
    }
    uint64_t carried = 0;
    uint64_t hot = 0;
    for (size_t i = 0; i < program->function_count && groups.len; i++)
        if (map_has(&groups, namesakes->group[i]))
            accumulate(&carried, program->sections[program->functions[i].section].size);
    const struct index_span sections = plan_region(plan, REGION_HOT);
    for (size_t i = 0; i < sections.len; i++)
        accumulate(&hot, program->sections[sections.items[i]].size);
    return carried <= hot / NEGLIGIBLE_HOT_DIVISOR && !plan->is_budgeted;
}

const bool *find_ambiguous(struct arena *arena, const struct plan *plan, enum name_kind kind)
{
    struct arena *scratch = arena_new();
    const struct program *program = plan->program;
    const struct namesakes namesakes = namesakes_find(scratch, plan, kind, SAME_POSITION);
    struct index_vec found = {0};
    uint64_t bytes = 0;
    uint64_t other_ambiguous_bytes = 0; /* outside the hot region */
    for (size_t i = 0; i < plan_length(plan); i++) {
        const uint32_t section = plan->order[i];
        const enum region region = plan->placements[section].region;
        if (!region_moves(region))
            continue;
        accumulate(&bytes, program->sections[section].size);
        const uint32_t item = item_for(&namesakes, section);
        if (item != NO_INDEX && name_singles_out(&namesakes, item))
            continue;
        VEC_PUSH(scratch, found, section);
        if (!has_exact_place(plan, section))
            accumulate(&other_ambiguous_bytes, program->sections[section].size);
    }
    const bool only_hot_matters = other_ambiguous_bytes <= bytes / NEGLIGIBLE_DIVISOR;
    if (only_hot_matters && kind == SYMBOL_NAMES && carries_little(scratch, &namesakes, &found))
        found.len = 0;
    bool *is_ambiguous = NULL;
    for (size_t i = 0; i < found.len; i++) {
        if (only_hot_matters && !has_exact_place(plan, found.items[i]))
            continue;
        if (!is_ambiguous)
            is_ambiguous = ARENA_ARRAY(arena, bool, program->section_count);
        is_ambiguous[found.items[i]] = true;
    }
    arena_free(scratch);
    return is_ambiguous;
}

/* By position in the plan: the first position in its region whose section starts with a symbol of the same name. */
static const uint32_t *find_first_namesakes(struct arena *arena, const struct plan *plan, size_t count)
{
    const struct program *program = plan->program;
    uint32_t *firsts = ARENA_ARRAY(arena, uint32_t, count);
    struct map first_by_name = map_in(arena);
    for (uint32_t i = 0; i < count; i++) {
        const struct section *section = &program->sections[plan->order[i]];
        if (i == plan->region_starts[plan->placements[plan->order[i]].region])
            first_by_name = map_in(arena);
        firsts[i] = section->function_count
                        ? map_intern(&first_by_name, name_key(program->functions[section->first_function].name), i)
                        : i;
    }
    return firsts;
}

const struct plan *gather_namesakes(struct arena *arena, const struct plan *plan, bool at_any_cost)
{
    const size_t count = plan_ordered_count(plan);
    const uint32_t *firsts = find_first_namesakes(arena, plan, count);
    uint64_t bytes = 0;
    uint64_t moved_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t size = plan->program->sections[plan->order[i]].size;
        accumulate(&bytes, size);
        if (firsts[i] != i)
            accumulate(&moved_bytes, size);
    }
    if (moved_bytes == 0 || (!at_any_cost && moved_bytes > bytes / NEGLIGIBLE_DIVISOR))
        return plan;

    const struct buckets positions = buckets_make(arena, count, firsts, sizeof *firsts, count);
    uint32_t *order = ARENA_ARRAY(arena, uint32_t, plan_length(plan));
    for (size_t i = 0; i < plan_length(plan); i++)
        order[i] = plan->order[i < count ? positions.items[i] : i];
    return plan_gathered(arena, plan_reordered(arena, plan, order));
}
