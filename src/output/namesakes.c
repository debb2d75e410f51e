#include "output/namesakes.h"

static const uint32_t *chain_copies(struct arena *arena, const struct program *program)
{
    uint32_t *next = new_index_array(arena, program->section_count);
    for (uint32_t i = (uint32_t)program->section_count; i-- > 0;) {
        const uint32_t leader = program->sections[i].leader;
        if (leader != i && program->sections[i].kind != SECTION_USER) {
            next[i] = next[leader];
            next[leader] = i;
        }
    }
    return next;
}

struct namesakes namesakes_find(struct arena *arena, const struct plan *plan)
{
    const struct program *program = plan->program;
    const size_t count = program->section_count;
    uint32_t *group = ARENA_ARRAY(arena, uint32_t, count);
    uint32_t *holder = ARENA_ARRAY(arena, uint32_t, count);
    uint8_t *regions = ARENA_ARRAY(arena, uint8_t, count);
    VEC(struct holder) holders = {0};
    VEC_RESERVE(arena, holders, 1);

    struct arena *scratch = arena_new();
    uint32_t *last_holder = ARENA_ARRAY(scratch, uint32_t, count);
    struct map first_by_hash = map_in(scratch);
    map_reserve(&first_by_hash, count);
    struct buffer name = buffer_in(scratch);
    for (uint32_t i = 0; i < count; i++) {
        const struct section *section = &program->sections[i];
        group[i] = map_intern(&first_by_hash, hash_str(str_of(section_name(section, &name))), i);
        if (group[i] == i || holders.items[last_holder[group[i]]].object != section->object) {
            last_holder[group[i]] = (uint32_t)holders.len;
            VEC_PUSH(arena, holders, (struct holder){.group = group[i], .object = section->object});
        }
        holder[i] = last_holder[group[i]];
        holders.items[holder[i]].regions |= region_bit(plan->placements[i].region);
        regions[group[i]] |= region_bit(plan->placements[i].region);
    }
    arena_free(scratch);
    return (struct namesakes){group,   holder,        chain_copies(arena, program),
                              regions, holders.items, BUCKETS_BY(arena, count, holders.items, holders.len, group)};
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
    return namesakes->regions[namesakes->group[section]] == region_bit(plan->placements[section].region) &&
           !has_common_name(plan, section);
}
