#include "order/graph.h"

#include "base/parallel.h"
#include "order/estimate.h"
#include "resolve/calls.h"

#include <math.h>

struct builder {
    const struct program *program;
    struct graph *graph;
    uint32_t *node_by_section;
    const struct plan *plan;
    const struct credits *credits;
    struct calls profiled;
    struct static_calls static_calls;
};

static uint32_t node_of(const struct builder *builder, uint32_t function)
{
    const struct program *program = builder->program;
    return builder->node_by_section[program->sections[program->functions[function].section].leader];
}

static void add_nodes(struct builder *builder, const struct plan *plan, const struct credits *credits)
{
    const struct program *program = builder->program;
    /* Code that stays where it is, such as main, still ties its callees together. */
    bool *is_wanted = ARENA_ARRAY(builder->graph->arena, bool, program->section_count);
    for (size_t i = 0; i < program->function_count; i++)
        if (program->functions[i].body == i && credits->evidence_index[i])
            is_wanted[program->sections[program->functions[i].section].leader] = true;

    for (uint32_t i = 0; i < program->section_count; i++) {
        const struct section *section = &program->sections[i];
        if (section->leader != i || !(is_wanted[i] || plan->placements[i].region <= REGION_WARM))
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
        node->samples += (double)evidence_of(credits, i)->samples;
        node->entries = fmax(node->entries, (double)evidence_of(credits, i)->entry_count);
    }
}

static void add_profiled_calls(const struct builder *builder)
{
    const struct calls calls = builder->profiled;
    for (size_t i = 0; i < calls.len; i++) {
        const struct call *call = &calls.items[i];
        const struct graph_edge edge = {node_of(builder, call->caller), node_of(builder, call->callee),
                                        (double)call->count, call->line, UNKNOWN_PLACE};
        if (edge.caller != edge.callee)
            VEC_PUSH(builder->graph->arena, builder->graph->edges, edge);
    }
}

/* In the order of their offsets. A callee that never ran is NO_INDEX. */
static struct static_calls find_static_calls(const struct builder *builder, const struct references *references)
{
    struct graph_edge *items = ARENA_ARRAY(builder->graph->arena, struct graph_edge, references->len);
    size_t len = 0;
    for (size_t i = 0; i < references->len; i++) {
        const struct reference *reference = &references->items[i];
        if (reference->to == NO_INDEX)
            continue;
        items[len] = (struct graph_edge){node_of(builder, reference->from), node_of(builder, reference->to), 0,
                                         UNKNOWN_PLACE, reference->offset};
        len += items[len].caller != NO_INDEX && items[len].caller != items[len].callee;
    }
    return (struct static_calls){items, len};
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

static void sort_edges(struct graph *graph)
{
    const size_t count = graph->nodes.len;
    const struct buckets by_caller = BUCKETS_BY(graph->arena, count, graph->edges.items, graph->edges.len, caller);
    struct graph_edge *sorted =
        sorted_by_bucket(graph->arena, &by_caller, count, graph->edges.items, sizeof *sorted, compare_edges);
    VEC_DROP(graph->edges);
    graph->edges.items = sorted;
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
        const struct graph_edge *call = &calls.items[i];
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

/* For most of the samples. A count of 1 may be only what clang adds. */
static bool has_entry_counts(const struct graph *graph)
{
    double balance = 0;
    for (size_t i = 0; i < graph->nodes.len; i++)
        balance += graph->nodes.items[i].entries > 1 ? graph->nodes.items[i].samples : -graph->nodes.items[i].samples;
    return balance > 0;
}

static void survey_code(void *context, struct arena *arena)
{
    struct builder *builder = context;
    builder->graph->arena = arena;
    builder->node_by_section = new_index_array(arena, builder->program->section_count);
    add_nodes(builder, builder->plan, builder->credits);
    builder->static_calls = find_static_calls(builder, &builder->credits->sources.references);
}

static void survey_profile(void *context, struct arena *arena)
{
    struct builder *builder = context;
    builder->profiled = profiled_calls(arena, builder->credits);
}

const struct graph *graph_build(struct arena *arena, const struct plan *plan, const struct credits *credits)
{
    struct graph *graph = ARENA_NEW(arena, struct graph);
    struct builder builder = {.program = plan->program, .graph = graph, .plan = plan, .credits = credits};
    static step_function *const surveys[] = {survey_profile, survey_code};
    parallel_steps(arena, credits->sources.jobs, surveys, COUNT_OF(surveys), &builder);
    add_profiled_calls(&builder);

    const struct static_calls static_calls = builder.static_calls;
    const bool counts_calls = credits->sources.profile->counts[COUNT_CALL].len > 0 || has_entry_counts(graph);
    estimate_missing_calls(graph, plan->program, static_calls, counts_calls);
    const struct map edge_by_pair = merge_edges(graph);
    locate_calls(graph, static_calls, &edge_by_pair);
    sort_edges(graph);
    return graph;
}
