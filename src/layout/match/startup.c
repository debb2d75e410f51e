#include "layout/match/startup.h"

#include "base/arith.h"

static const uint32_t *rank_names(struct arena *arena, const struct profile *profile)
{
    uint32_t *ranks = new_index_array(arena, profile->name_count);
    for (uint32_t i = 0; profile->flags.is_list && i < profile->node_count; i++)
        ranks[profile->nodes[i].name] = i;
    for (size_t i = 0; i < profile->blocks.first_run_count; i++) {
        const uint32_t name = map_get(&profile->name_by_guid, profile->blocks.first_runs[i].guid);
        if (name != NO_INDEX)
            ranks[name] = profile->blocks.first_runs[i].rank;
    }
    return ranks;
}

const struct startup *find_startup(struct arena *arena, const struct credits *credits)
{
    const struct program *program = credits->args.program;
    const struct matches *matches = credits->args.matches;
    const uint32_t *by_name = rank_names(arena, credits->args.profile);
    uint32_t *ranks = new_index_array(arena, program->function_count);
    struct startup *startup = ARENA_NEW(arena, struct startup);
    *startup = (struct startup){credits->args.profile, ranks, 0, credits->args.amendments, credits->args.ownership};
    for (uint32_t i = 0; i < program->function_count; i++) {
        if (program->functions[i].body != i || !has_run(evidence_of(credits, i)))
            continue;
        ranks[i] = RANK_UNKNOWN;
        const struct index_span names = bucket(&matches->by_body, i);
        for (size_t k = 0; k < names.len; k++)
            ranks[i] = (uint32_t)min_u64(ranks[i], by_name[matches->items[names.items[k]].name]);
        startup->body_count++;
    }
    return startup;
}
