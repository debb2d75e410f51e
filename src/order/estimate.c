#include "order/estimate.h"

#include <math.h>

static double *incoming_counts(const struct graph *graph)
{
    double *incoming = ARENA_ARRAY(graph->arena, double, graph->nodes.len);
    for (size_t i = 0; i < graph->edges.len; i++)
        incoming[graph->edges.items[i].callee] += graph->edges.items[i].count;
    return incoming;
}

/* A larger function takes more samples on each call. One with none, seen on a stack or by attribute, still ran. */
static double entries_from_samples(const struct graph_node *node)
{
    return (node->samples + 0.5) / (double)node->size;
}

/* Shares out each callee's entries among the edges from `first` on, in proportion to their present counts. */
static void share_entries(struct graph *graph, size_t first)
{
    const double *incoming = incoming_counts(graph);
    for (size_t i = first; i < graph->edges.len; i++) {
        struct graph_edge *edge = &graph->edges.items[i];
        edge->count *= graph->nodes.items[edge->callee].entries / incoming[edge->callee];
    }
}

/* Code in one object serves one purpose. In a linked file, nearby code is the best guess at that. */
static uint64_t neighbourhood(const struct program *program, uint32_t section)
{
    enum { TYPICAL_OBJECT_SIZE = 64 << 10 };
    return pair_key(program->sections[section].object,
                    (uint32_t)(program->sections[section].address / TYPICAL_OBJECT_SIZE));
}

/* Virtual functions and callbacks have no known caller. Those of one neighbourhood get one between them. */
static void add_stand_ins(struct graph *graph, const struct program *program)
{
    const double *incoming = incoming_counts(graph);
    enum { STAND_IN_ITERATIONS = 5 };
    const size_t real_nodes = graph->nodes.len;
    uint64_t current = UINT64_MAX;
    for (uint32_t i = 0; i < real_nodes; i++) {
        const struct graph_node node = graph->nodes.items[i];
        if (incoming[i] > 0)
            continue;
        if (current != neighbourhood(program, node.section))
            VEC_PUSH(graph->arena, graph->nodes, (struct graph_node){.section = NO_INDEX});
        current = neighbourhood(program, node.section);
        const uint32_t caller = (uint32_t)graph->nodes.len - 1;
        graph->nodes.items[caller].entries =
            fmax(graph->nodes.items[caller].entries, node.entries / (double)STAND_IN_ITERATIONS);
        VEC_PUSH(graph->arena, graph->edges, (struct graph_edge){caller, i, node.entries, 0, i});
    }
}

void estimate_missing_calls(struct graph *graph, const struct program *program, struct static_calls static_calls,
                            bool counts_calls)
{
    const double *incoming = incoming_counts(graph);
    for (size_t i = 0; i < graph->nodes.len; i++) {
        struct graph_node *node = &graph->nodes.items[i];
        node->entries = counts_calls ? fmax(fmax(node->entries, incoming[i]), 1) : entries_from_samples(node);
    }
    const size_t first_estimated = counts_calls ? graph->edges.len : 0;
    for (size_t i = 0; i < static_calls.len; i++) {
        struct graph_edge call = static_calls.items[i];
        call.count = graph->nodes.items[call.caller].entries;
        if (call.callee != NO_INDEX && incoming[call.callee] == 0)
            VEC_PUSH(graph->arena, graph->edges, call);
    }
    share_entries(graph, first_estimated);
    add_stand_ins(graph, program);
}
