#include "layout/functions/graph.h"

#include "base/parallel.h"
#include "layout/match/calls.h"

#include <assert.h>
#include <math.h>

/* A call that the code could make. */
struct static_call {
    uint32_t caller;
    uint32_t callee;
    uint64_t offset;
};

struct static_calls {
    VEC_FIELDS(struct static_call);
};

struct graph_builder {
    const struct program *program;
    struct graph *graph;
    uint32_t *node_by_section;
    const struct plan *plan;
    const struct credits *credits;
    struct calls profiled;
    struct static_calls static_calls;
};

static uint32_t node_of(const struct graph_builder *builder, uint32_t function)
{
    const struct program *program = builder->program;
    return builder->node_by_section[program->sections[program->functions[function].section].leader];
}

static void add_nodes(struct graph_builder *builder, const struct plan *plan, const struct credits *credits)
{
    const struct program *program = builder->program;
    /* Code that stays where it is, such as main, still ties its callees together. */
    bool *is_wanted = ARENA_ARRAY(builder->graph->arena, bool, program->section_count);
    for (size_t i = 0; i < program->function_count; i++)
        if (program->functions[i].body == i && credits->evidence_index[i])
            is_wanted[program->sections[program->functions[i].section].leader] = true;

    for (uint32_t i = 0; i < program->section_count; i++) {
        const struct section *section = &program->sections[i];
        if (section->leader != i || !(is_wanted[i] || region_is_ordered(plan->placements[i].region)))
            continue;
        builder->node_by_section[i] = (uint32_t)builder->graph->nodes.len;
        VEC_PUSH(
            builder->graph->arena, builder->graph->nodes,
            (struct graph_node){.section = i,
                                .size = align_up(max_u64(section->size, 1), UINT64_C(1) << section->alignment_log2)});
    }
    for (uint32_t i = 0; i < program->function_count; i++) {
        if (program->functions[i].body != i || !credits->evidence_index[i])
            continue;
        struct graph_node *node = &builder->graph->nodes.items[node_of(builder, i)];
        node->samples += (double)evidence_of(credits, i)->samples + (double)evidence_of(credits, i)->estimated_samples;
        node->entries = fmax(node->entries, (double)evidence_of(credits, i)->entry_count);
    }
}

static void add_profiled_calls(const struct graph_builder *builder)
{
    const struct calls calls = builder->profiled;
    for (size_t i = 0; i < calls.len; i++) {
        const struct call *call = &calls.items[i];
        const struct graph_edge edge = {node_of(builder, call->caller), node_of(builder, call->callee),
                                        (double)call->count, call->line, UNKNOWN_PLACE};
        assert(edge.caller != NO_INDEX && edge.callee != NO_INDEX);
        if (edge.caller != edge.callee)
            VEC_PUSH(builder->graph->arena, builder->graph->edges, edge);
    }
}

/* Between nodes, in the order of their offsets. */
static struct static_calls find_static_calls(struct arena *arena, const struct graph_builder *builder,
                                             const struct references *references)
{
    struct static_calls calls = {0};
    for (size_t i = 0; i < references->len; i++) {
        const struct reference *reference = &references->items[i];
        if (reference->to == NO_INDEX)
            continue;
        const struct static_call call = {node_of(builder, reference->from), node_of(builder, reference->to),
                                         reference->offset};
        if (call.caller != NO_INDEX && call.callee != NO_INDEX && call.caller != call.callee)
            VEC_PUSH(arena, calls, call);
    }
    return calls;
}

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

/* Virtual functions and callbacks have no known caller. Those of one neighbourhood share a synthetic one. */
static void add_synthetic_callers(struct graph *graph, const struct program *program)
{
    const double *incoming = incoming_counts(graph);
    /* It calls its busiest callee in a short loop, so that one visit reaches the less busy ones too. */
    enum { SYNTHETIC_ITERATIONS = 5 };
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
            fmax(graph->nodes.items[caller].entries, node.entries / (double)SYNTHETIC_ITERATIONS);
        VEC_PUSH(graph->arena, graph->edges, (struct graph_edge){caller, i, node.entries, 0, i});
    }
}

/*
 * Settles each node's entries, and gives callers to every node that has none. Unless the profile `counts_calls`, its
 * edges only say who calls whom, and their counts are estimated too.
 */
static void estimate_missing_calls(struct graph *graph, const struct program *program, struct static_calls static_calls,
                                   bool counts_calls)
{
    const double *incoming = incoming_counts(graph);
    for (size_t i = 0; i < graph->nodes.len; i++) {
        struct graph_node *node = &graph->nodes.items[i];
        node->entries = counts_calls ? fmax(fmax(node->entries, incoming[i]), 1) : entries_from_samples(node);
    }
    const size_t first_estimated = counts_calls ? graph->edges.len : 0;
    for (size_t i = 0; i < static_calls.len; i++) {
        const struct static_call call = static_calls.items[i];
        if (incoming[call.callee] == 0)
            VEC_PUSH(graph->arena, graph->edges,
                     (struct graph_edge){call.caller, call.callee, graph->nodes.items[call.caller].entries,
                                         UNKNOWN_PLACE, call.offset});
    }
    share_entries(graph, first_estimated);
    add_synthetic_callers(graph, program);
}

static int compare_edges(const void *left, const void *right)
{
    const struct graph_edge *a = left;
    const struct graph_edge *b = right;
    if (a->line != b->line)
        return COMPARE(a->line, b->line);
    if (a->offset != b->offset)
        return COMPARE(a->offset, b->offset);
    /* Calls that are made about as often are likely to be on one path. */
    return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->callee, b->callee);
}

static void sort_edges(struct graph *graph, struct arena *arena)
{
    const size_t count = graph->nodes.len;
    const struct buckets by_caller = BUCKETS_BY(graph->arena, count, graph->edges.items, graph->edges.len, caller);
    graph->edges.items =
        sorted_by_bucket(arena, &by_caller, count, graph->edges.items, sizeof *graph->edges.items, compare_edges);
    graph->edges.cap = graph->edges.len;
}

/* Returns each pair's index. */
static struct map merge_edges(struct graph *graph)
{
    struct map index_by_pair = map_in(graph->arena);
    map_reserve(&index_by_pair, graph->edges.len);
    uint32_t len = 0;
    for (size_t i = 0; i < graph->edges.len; i++) {
        const struct graph_edge edge = graph->edges.items[i];
        const uint32_t index = map_intern(&index_by_pair, pair_key(edge.caller, edge.callee), len);
        if (index == len)
            graph->edges.items[len++] = edge;
        else
            graph->edges.items[index].count += edge.count;
    }
    graph->edges.len = len;
    return index_by_pair;
}

static void locate_calls(struct graph *graph, struct static_calls calls, const struct map *edge_by_pair)
{
    for (size_t i = 0; i < graph->nodes.len; i++)
        graph->nodes.items[i].before_calls = graph->nodes.items[i].after_calls = graph->nodes.items[i].size;
    uint64_t line = 0;
    for (size_t i = 0; i < calls.len; i++) {
        const struct static_call *call = &calls.items[i];
        struct graph_node *node = &graph->nodes.items[call->caller];
        const uint32_t index = map_get(edge_by_pair, pair_key(call->caller, call->callee));
        if (i > 0 && call->caller != call[-1].caller)
            line = 0;
        if (index == NO_INDEX || call->offset >= node->size)
            continue;
        node->before_calls = min_u64(node->before_calls, call->offset);
        node->after_calls = min_u64(node->after_calls, node->size - call->offset);
        /* A call that the profile lacks goes with the one before it in the code. */
        struct graph_edge *edge = &graph->edges.items[index];
        edge->offset = min_u64(edge->offset, call->offset);
        line = edge->line = edge->line == UNKNOWN_PLACE ? line : edge->line;
    }
    /* A function that calls nothing is joined by its entry. */
    for (size_t i = 0; i < graph->nodes.len; i++)
        if (graph->nodes.items[i].before_calls == graph->nodes.items[i].size)
            graph->nodes.items[i].before_calls = 0;
}

/* Whether the nodes with most of the samples have them. A count of 1 may be only what clang adds. */
static bool has_entry_counts(const struct graph *graph)
{
    double balance = 0;
    for (size_t i = 0; i < graph->nodes.len; i++)
        balance += graph->nodes.items[i].entries > 1 ? graph->nodes.items[i].samples : -graph->nodes.items[i].samples;
    return balance > 0;
}

static void gather_static_calls(void *context, struct arena *arena)
{
    struct graph_builder *builder = context;
    builder->graph->arena = arena;
    builder->node_by_section = new_index_array(arena, builder->program->section_count);
    add_nodes(builder, builder->plan, builder->credits);
    builder->static_calls = find_static_calls(arena, builder, &builder->credits->args.references);
}

static void gather_profiled_calls(void *context, struct arena *arena)
{
    struct graph_builder *builder = context;
    builder->profiled = profiled_calls(arena, builder->credits);
}

const struct graph *graph_build(struct arena *arena, const struct plan *plan, const struct credits *credits)
{
    struct graph *graph = ARENA_NEW(arena, struct graph);
    struct graph_builder builder = {.program = plan->program, .graph = graph, .plan = plan, .credits = credits};
    static step_function *const steps[] = {gather_profiled_calls, gather_static_calls};
    struct arena *scratch = arena_new();
    parallel_steps(scratch, credits->args.jobs, steps, COUNT_OF(steps), &builder);
    add_profiled_calls(&builder);

    const struct static_calls static_calls = builder.static_calls;
    const bool counts_calls = credits->args.profile->counts[COUNT_CALL].len > 0 || has_entry_counts(graph);
    estimate_missing_calls(graph, plan->program, static_calls, counts_calls);
    const struct map edge_by_pair = merge_edges(graph);
    locate_calls(graph, static_calls, &edge_by_pair);

    /* Building takes several times the memory of the result, which is therefore moved out. */
    sort_edges(graph, arena);
    graph->nodes.items = memcpy(ARENA_ARRAY(arena, struct graph_node, graph->nodes.len), graph->nodes.items,
                                graph->nodes.len * sizeof *graph->nodes.items);
    graph->nodes.cap = graph->nodes.len;
    graph->arena = arena;
    arena_free(scratch);
    return graph;
}
