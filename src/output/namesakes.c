#include "output/namesakes.h"

struct namesakes namesakes_find(struct arena *arena, const struct plan *plan)
{
    const struct program *program = plan->program;
    uint32_t *group = ARENA_ARRAY(arena, uint32_t, program->section_count);
    uint8_t *regions = ARENA_ARRAY(arena, uint8_t, program->section_count);
    struct map first_by_hash = map_in(arena);
    map_reserve(&first_by_hash, program->section_count);
    struct buffer name = buffer_in(arena);
    for (uint32_t i = 0; i < program->section_count; i++) {
        group[i] = map_intern(&first_by_hash, hash_str(str_of(section_name(&program->sections[i], &name))), i);
        regions[group[i]] |= (uint8_t)(1U << plan->placements[i].region);
    }
    return (struct namesakes){
        group, buckets_make(arena, program->section_count, group, sizeof *group, program->section_count), regions};
}

bool has_common_name(const struct plan *plan, uint32_t section)
{
    const struct section *entry = &plan->program->sections[section];
    const enum region region = plan->placements[section].region;
    if (entry->renamed_to)
        return false;
    /* A function called "unlikely" has a section whose name means something else. */
    if (entry->kind == SECTION_PLAIN && entry->stem[0])
        return (strcmp(entry->stem, "unlikely") == 0 && region != REGION_COLD) ||
               (strcmp(entry->stem, "hot") == 0 && region != REGION_HOT) || strcmp(entry->stem, "startup") == 0 ||
               strcmp(entry->stem, "exit") == 0;
    const enum region implied = entry->kind == SECTION_HOT        ? REGION_HOT
                                : entry->kind == SECTION_UNLIKELY ? REGION_COLD
                                                                  : REGION_ORDINARY;
    return !entry->stem[0] && region != implied;
}

bool name_is_enough(const struct namesakes *namesakes, const struct plan *plan, uint32_t section)
{
    return namesakes->regions[namesakes->group[section]] == 1U << plan->placements[section].region &&
           !has_common_name(plan, section);
}
