/*
 * Flow is poured down from the entry, and divided at each branch. What lies behind an edge is the code that the edge
 * dominates, so the counts known there say what share it takes. With none, its prior does. No edge gets nothing on a
 * guess, so only code that is unlikely several times over ends with no count.
 */
#include "layout/refit/estimate.h"

#include <math.h>

static const double usual_turns = 3;
static const double least_share = 0.04;
static const double fair_guess = 0.02; /* of the function's entries */

/* The least flow that must reach each block, for the known counts of those that it dominates; or negative. */
static const double *find_needs(struct arena *arena, const struct sketch_graph *graph, struct sketch_flow known)
{
    double *needs = new_flow(arena, graph, -1).blocks;
    for (uint32_t i = graph->block_count; i-- > 0;) {
        const uint32_t block = graph->order[i];
        const struct sketch_edge *only =
            edge_count_of(graph, block) == 1 ? &graph->edges.items[graph->first_edge[block]] : NULL;
        if (known.blocks[block] >= 0)
            needs[block] = known.blocks[block];
        else if (needs[block] <= 0 && only && only->is_forward && needs[only->to] >= 0 && needs[only->to] <= 0)
            needs[block] = 0;
        const uint32_t above = graph->dominator[block];
        if (above != NO_INDEX && needs[block] > 0)
            needs[above] = fmax(needs[above], needs[block] / (graph->starts_loop[block] ? usual_turns : 1));
    }
    return needs;
}

/* What is known to pass along the edge, or a negative number. */
static double evidence_for(const struct sketch_graph *graph, struct sketch_flow known, const double *needs,
                           uint32_t index)
{
    const struct sketch_edge *edge = &graph->edges.items[index];
    if (known.edges[index] >= 0 || edge->to == NO_INDEX)
        return known.edges[index];
    if (needs[edge->to] > 0 && edge->is_sole)
        return needs[edge->to] / (graph->starts_loop[edge->to] ? usual_turns : 1);
    return needs[edge->to] > 0 ? -1 : needs[edge->to];
}

static void divide_flow(const struct sketch_graph *graph, struct sketch_flow known, const double *needs,
                        struct sketch_flow flow, uint32_t block)
{
    const double count = flow.blocks[block];
    double claimed = 0;
    double open_priors = 0;
    for (uint32_t k = graph->first_edge[block]; k < graph->first_edge[block + 1]; k++) {
        flow.edges[k] = evidence_for(graph, known, needs, k);
        claimed += fmax(flow.edges[k], 0);
        open_priors += flow.edges[k] < 0 ? (double)graph->edges.items[k].prior : 0;
    }
    /* An edge that nothing is known of may be new, so it keeps a little even if the others claim all. */
    const double rest = open_priors > 0 ? fmax(count - claimed, count * open_priors * least_share) : 0;
    for (uint32_t k = graph->first_edge[block]; k < graph->first_edge[block + 1]; k++) {
        const double prior = (double)graph->edges.items[k].prior;
        if (flow.edges[k] < 0)
            flow.edges[k] = rest * prior / open_priors;
        else if (claimed + rest > 0)
            flow.edges[k] = claimed > 0 ? flow.edges[k] * (count - rest) / claimed : 0;
        else
            flow.edges[k] = count * prior;
    }
}

/* It cannot run unless the call does, whatever block it was taken for. */
static bool follows_call(const struct sketch_graph *graph, uint32_t block)
{
    return block && graph->dominator[block] == block - 1 && graph->blocks[block - 1].ending == ENDS_CALL;
}

struct sketch_flow complete_flow(struct arena *arena, const struct sketch_graph *graph, struct sketch_flow known,
                                 double entries)
{
    const struct sketch_flow flow = new_flow(arena, graph, 0);
    const double *needs = find_needs(arena, graph, known);
    double *sure = ARENA_ARRAY(arena, double, graph->block_count); /* the part of its inflow that was measured */
    flow.blocks[0] = sure[0] = known.blocks[0] > 0 ? 0 : entries;
    for (uint32_t i = 0; i < graph->block_count; i++) {
        const uint32_t block = graph->order[i];
        double *count = &flow.blocks[block];
        if (*count <= 0 && follows_call(graph, block))
            continue;
        if (known.blocks[block] >= 0)
            *count = fmax(known.blocks[block], sure[block]);
        else
            *count = fmax(*count * (graph->starts_loop[block] ? usual_turns : 1), needs[block]);
        divide_flow(graph, known, needs, flow, block);
        const double sure_share = known.blocks[block] >= 0 ? 1 : *count > 0 ? sure[block] / *count : 0;
        for (uint32_t k = graph->first_edge[block]; k < graph->first_edge[block + 1]; k++) {
            const struct sketch_edge *edge = &graph->edges.items[k];
            if (!edge->is_forward)
                continue;
            flow.blocks[edge->to] += flow.edges[k];
            sure[edge->to] += known.edges[k] >= 0 || edge_count_of(graph, block) == 1 ? flow.edges[k] * sure_share : 0;
        }
    }
    /* In a function that seldom ran, a fair guess would round to nothing. */
    const double least = fmin(flow.blocks[0] * fair_guess, 0.5);
    for (uint32_t i = 0; i < graph->block_count; i++)
        flow.blocks[i] = flow.blocks[i] > least ? fmax(flow.blocks[i], 1) : 0;
    return flow;
}
