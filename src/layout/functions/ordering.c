#include "layout/functions/ordering.h"

#include "layout/functions/chains.h"
#include "layout/functions/partners.h"

/* By node: its region, if that is one to order; else NO_INDEX. */
static const uint32_t *ordered_regions(struct arena *arena, const struct plan *plan, const struct graph *graph)
{
    uint32_t *regions = new_index_array(arena, graph->nodes.len);
    for (size_t i = 0; i < graph->nodes.len; i++) {
        const uint32_t section = graph->nodes.items[i].section;
        if (section != NO_INDEX && region_is_ordered(plan->placements[section].region))
            regions[i] = plan->placements[section].region;
    }
    return regions;
}

const struct plan *plan_by_calls(struct arena *arena, struct diag *diag, const struct plan *plan,
                                 const struct credits *credits, size_t jobs)
{
    if (plan_ordered_count(plan) == 0)
        return plan;
    struct arena *scratch = arena_new();
    const struct graph *graph = graph_build(scratch, plan, credits);
    const uint32_t *regions = ordered_regions(scratch, plan, graph);
    const struct episodes episodes = simulate_episodes(scratch, diag, graph, jobs);
    const struct partners partners =
        choose_partners(scratch, graph, &episodes, (struct node_groups){regions, REGION_COUNT}, jobs);
    const uint32_t *nodes = chain_nodes(scratch, graph, episodes.by_node, &partners, jobs);

    uint32_t *order = ARENA_ARRAY(arena, uint32_t, plan_length(plan));
    memcpy(order, plan->order, plan_length(plan) * sizeof *order);
    size_t next[REGION_COUNT];
    memcpy(next, plan->region_starts, sizeof next);
    for (size_t i = 0; i < graph->nodes.len; i++)
        if (regions[nodes[i]] != NO_INDEX)
            order[next[regions[nodes[i]]]++] = graph->nodes.items[nodes[i]].section;
    arena_free(scratch);
    return plan_reordered(arena, plan, order);
}
