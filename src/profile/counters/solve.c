/* The edges without a counter form a tree. At one of its leaves all other edges are known, so that one is too. */
#include "profile/counters/solve.h"

#include <assert.h>

struct flow_node {
    uint64_t surplus; /* of what is known to enter over what is known to leave; it wraps */
    uint32_t unknown_count;
    uint32_t unknown; /* the exclusive or of those edges, which is the edge itself once only one is left */
};

static void settle(struct flow_node *nodes, const struct flow_link *link, uint64_t count)
{
    nodes[link->from].surplus -= count;
    nodes[link->to].surplus += count;
}

static void toggle_unknown(struct flow_node *nodes, const struct flow_link *link, uint32_t index, uint32_t change)
{
    const uint32_t ends[] = {link->from, link->to};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        nodes[ends[i]].unknown_count += change;
        nodes[ends[i]].unknown ^= index;
    }
}

struct function_flow solve_flow(struct flow_solver *solver, const struct described_function *function,
                                const uint64_t *counters)
{
    VEC_RESERVE(solver->arena, solver->blocks, function->blocks.len);
    VEC_RESERVE(solver->arena, solver->nodes, flow_node_count(function));
    assert(solver->blocks.items && solver->nodes.items);
    struct function_flow flow = {memset(solver->blocks.items, 0, function->blocks.len * sizeof *flow.blocks), true};
    struct flow_node *nodes = memset(solver->nodes.items, 0, flow_node_count(function) * sizeof *nodes);
    list_flow_links(&solver->links, solver->arena, function);
    const struct flow_links links = solver->links;
    for (uint32_t i = 0, slot = 0; i < links.len; i++) {
        const struct flow_link *link = &links.items[i];
        const struct described_block *block = &function->blocks.items[link->block];
        if (link->kind < LINK_ENTRY && (block->flags & 1U << link->kind))
            settle(nodes, link, flow.blocks[link->block].by_link[link->kind] = counters[slot++]);
        else
            toggle_unknown(nodes, link, i, 1);
    }

    for (uint32_t first = OUTSIDE_NODE + 1; first < flow_node_count(function); first++) {
        for (uint32_t node = first; node != OUTSIDE_NODE && nodes[node].unknown_count == 1;) {
            const uint32_t index = nodes[node].unknown;
            const struct flow_link *link = &links.items[index];
            const uint64_t count = link->from == node ? nodes[node].surplus : 0 - nodes[node].surplus;
            const bool is_negative = count > INT64_MAX;
            /* setjmp and fork return more often than they are called. */
            flow.is_exact &= !is_negative || link->kind == LINK_LOSS;
            flow.blocks[link->block].by_link[link->kind] = is_negative ? 0 : count;
            settle(nodes, link, count);
            toggle_unknown(nodes, link, index, UINT32_MAX);
            node = link->from == node ? link->to : link->from;
        }
    }
    return flow;
}
