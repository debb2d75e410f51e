#include "link/shared_names.h"

#include "output/namesakes.h"

/* A trifle is at most this fraction of the code in question. */
enum { TRIFLE = 100 };

static uint64_t symbol_key(const struct program *program, uint32_t section)
{
    const struct section *entry = &program->sections[section];
    return entry->function_count ? name_key(program->functions[entry->first_function].name) : section;
}

const struct plan *gather_namesakes(struct arena *arena, const struct plan *plan, bool at_any_cost)
{
    const size_t count = plan->region_starts[REGION_ORDINARY];
    struct map first_by_name = map_in(arena);
    uint32_t *firsts = ARENA_ARRAY(arena, uint32_t, count);
    uint64_t bytes = 0;
    uint64_t moved_bytes = 0;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t section = plan->order[i];
        const uint64_t key = hash_combine(symbol_key(plan->program, section), plan->placements[section].region);
        firsts[i] = map_intern(&first_by_name, key, i);
        accumulate(&bytes, plan->program->sections[section].size);
        if (firsts[i] != i)
            accumulate(&moved_bytes, plan->program->sections[section].size);
    }
    if (moved_bytes == 0 || (!at_any_cost && moved_bytes > bytes / TRIFLE))
        return plan;

    const struct buckets positions = buckets_make(arena, count, firsts, sizeof *firsts, count);
    uint32_t *order = ARENA_ARRAY(arena, uint32_t, plan->region_starts[REGION_COUNT]);
    for (size_t i = 0; i < plan->region_starts[REGION_COUNT]; i++)
        order[i] = plan->order[i < count ? positions.items[i] : i];
    struct plan *gathered = ARENA_NEW(arena, struct plan);
    *gathered = *plan;
    gathered->order = order;
    return gathered;
}

/* A slot is a place that one name can stand for: a run of namesakes in the hot region, or the whole of another. */
struct slots {
    const struct plan *plan;
    enum name_kind kind;
    struct buffer name;
    uint32_t *by_section;
    struct map by_name; /* or DISPUTED */
};

#define DISPUTED (NO_INDEX - 1)

static uint64_t key_of(struct slots *slots, uint32_t section)
{
    const struct program *program = slots->plan->program;
    return slots->kind == BY_SYMBOL_NAME ? symbol_key(program, section)
                                         : hash_str(str_of(section_name(&program->sections[section], &slots->name)));
}

static void assign_slots(struct slots *slots)
{
    const struct plan *plan = slots->plan;
    uint32_t hot_slot = REGION_COUNT;
    uint64_t previous = 0;
    for (size_t i = 0; i < plan->region_starts[REGION_COUNT]; i++) {
        const uint32_t section = plan->order[i];
        const enum region region = plan->placements[section].region;
        slots->by_section[section] = region;
        if (region == REGION_ORDINARY)
            continue;
        const uint64_t key = key_of(slots, section);
        if (region == REGION_HOT)
            slots->by_section[section] = hot_slot += key != previous;
        previous = key;
        map_intern(&slots->by_name, key, slots->by_section[section]);
    }
}

static void claim(struct slots *slots, uint64_t key, uint32_t section)
{
    const uint32_t slot = map_get(&slots->by_name, key);
    if (slot != NO_INDEX && slot != slots->by_section[slots->plan->program->sections[section].leader])
        map_set(&slots->by_name, key, DISPUTED);
}

static void find_disputes(struct slots *slots)
{
    const struct program *program = slots->plan->program;
    for (size_t i = 0; slots->kind == BY_SYMBOL_NAME && i < program->function_count; i++)
        if (!program->functions[i].is_overridden)
            claim(slots, name_key(program->functions[i].name), program->functions[i].section);
    for (uint32_t i = 0; slots->kind == BY_SECTION_NAME && i < program->section_count; i++)
        claim(slots, key_of(slots, i), i);
}

static bool is_singled_out(struct slots *slots, uint32_t section)
{
    if (map_get(&slots->by_name, key_of(slots, section)) == DISPUTED)
        return false;
    return slots->kind == BY_SYMBOL_NAME ? slots->plan->program->sections[section].function_count > 0
                                         : !has_common_name(slots->plan, section);
}

const bool *find_ambiguous(struct arena *arena, const struct plan *plan, enum name_kind kind)
{
    struct arena *scratch = arena_new();
    const struct program *program = plan->program;
    struct slots slots = {plan, kind, buffer_in(scratch), new_index_array(scratch, program->section_count),
                          map_in(scratch)};
    assign_slots(&slots);
    find_disputes(&slots);
    struct index_vec found = {0};
    uint64_t bytes = 0;
    uint64_t ambiguous_bytes = 0;
    for (size_t i = 0; i < plan->region_starts[REGION_COUNT]; i++) {
        const uint32_t section = plan->order[i];
        if (plan->placements[section].region == REGION_ORDINARY)
            continue;
        accumulate(&bytes, program->sections[section].size);
        if (is_singled_out(&slots, section))
            continue;
        VEC_PUSH(scratch, found, section);
        if (plan->placements[section].region != REGION_HOT)
            accumulate(&ambiguous_bytes, program->sections[section].size);
    }
    bool *is_ambiguous = NULL;
    for (size_t i = 0; i < found.len; i++) {
        if (plan->placements[found.items[i]].region != REGION_HOT && ambiguous_bytes <= bytes / TRIFLE)
            break;
        if (!is_ambiguous)
            is_ambiguous = ARENA_ARRAY(arena, bool, program->section_count);
        is_ambiguous[found.items[i]] = true;
    }
    arena_free(scratch);
    return is_ambiguous;
}
