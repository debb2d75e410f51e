#include "layout/refit/flow.h"

#include <math.h>

#include "base/arith.h"

double weight_of_counts(const struct function_counts *counts)
{
    enum { BYTES_PER_BRANCH = 20 };
    double weight = 0;
    for (const struct counted_range *range = counts->ranges; range < counts->ranges + counts->range_count; range++)
        weight += (double)range->count * (range->end - range->start) *
                  (double)(counts->basis == BASIS_TIME ? BYTES_PER_SAMPLE : 1);
    /* It was on a stack, so it ran. */
    weight += counts->basis == BASIS_TIME && !counts->range_count ? (double)BYTES_PER_SAMPLE / 10 : 0;
    for (size_t i = 0; counts->basis == BASIS_EDGES && i < counts->jump_count; i++)
        weight += (double)counts->jumps[i].count * (double)BYTES_PER_BRANCH;
    return weight;
}

/* Given the counts of the blocks, and of the branches that were taken. */
static void fill_edges(const struct sketch_graph *graph, struct sketch_flow flow, const double *taken)
{
    for (size_t i = 0; i < graph->edges.len; i++) {
        const struct sketch_edge *edge = &graph->edges.items[i];
        const double count = flow.blocks[edge->from];
        if (graph->blocks[edge->from].ending == ENDS_BRANCH)
            flow.edges[i] = edge->is_taken ? taken[edge->from] : fmax(count - taken[edge->from], 0);
        else
            flow.edges[i] =
                graph->blocks[edge->from].ending == ENDS_SWITCH ? fmin(count, flow.blocks[edge->to]) : count;
    }
}

struct sketch_flow flow_of_runs(struct arena *arena, const struct sketch_graph *graph,
                                const struct function_counts *counts)
{
    const struct sketch_flow flow = new_flow(arena, graph, 0);
    uint32_t block = 0;
    for (const struct counted_range *range = counts->ranges; range < counts->ranges + counts->range_count; range++) {
        while (block < graph->block_count && sketch_block_end(graph->sketch, block) <= range->start)
            block++;
        for (uint32_t i = block; i < graph->block_count && graph->blocks[i].start < range->end; i++)
            flow.blocks[i] = fmax(flow.blocks[i], (double)range->count);
    }
    double *taken = ARENA_ARRAY(arena, double, graph->block_count);
    block = 0;
    for (const struct counted_jump *jump = counts->jumps; jump < counts->jumps + counts->jump_count; jump++) {
        while (block + 1 < graph->block_count && graph->blocks[block + 1].start <= jump->from)
            block++;
        taken[block] += (double)jump->count;
    }
    fill_edges(graph, flow, taken);
    return flow;
}

/* Padding at the end of a block leads to the next. */
static uint32_t block_entered_at(const struct sketch_graph *graph, uint32_t offset)
{
    const uint32_t block = sketch_block_at(graph->sketch, offset);
    if (offset == graph->blocks[block].start)
        return block;
    return offset > graph->blocks[block].last && block + 1 < graph->block_count ? block + 1 : NO_INDEX;
}

struct sketch_flow flow_of_edges(struct arena *arena, const struct sketch_graph *graph,
                                 const struct function_counts *counts, double *fit)
{
    const struct sketch_flow flow = new_flow(arena, graph, 0);
    double *taken = ARENA_ARRAY(arena, double, graph->block_count);
    double *fallen = ARENA_ARRAY(arena, double, graph->block_count);
    double all = 0;
    double misfits = 0;
    flow.blocks[0] = counts->range_count ? (double)counts->ranges[0].count : 0;
    for (const struct counted_jump *jump = counts->jumps; jump < counts->jumps + counts->jump_count; jump++) {
        const double count = (double)jump->count;
        const uint32_t from = sketch_block_at(graph->sketch, jump->from);
        const uint32_t to = jump->to < graph->sketch->end ? block_entered_at(graph, jump->to) : NO_INDEX;
        const struct sketch_block *block = &graph->blocks[from];
        const bool is_own = jump->from == block->last && block->ending != ENDS_OPEN;
        all += count;
        if (is_own && (block->ending == ENDS_SWITCH || (has_taken(block) && to == block->taken))) {
            taken[from] += count;
            if (to != NO_INDEX)
                flow.blocks[to] += count;
        } else if (to != NO_INDEX && to > from && jump->from < graph->sketch->end &&
                   (to == from + 1 || block->ending == ENDS_CALL || block->ending == ENDS_OPEN)) {
            /* BOLT's blocks do not end at calls, and a fall-through may be given from anywhere in one. */
            fallen[to - 1] += count;
        } else if (!is_own || (has_taken(block) && block->taken != NO_INDEX)) {
            /* A case that another runs on into starts no block here. */
            misfits += count;
        }
    }
    for (uint32_t i = 0; i < graph->block_count; i++) {
        flow.blocks[i] = fmax(flow.blocks[i], taken[i] + fallen[i]);
        if (i + 1 < graph->block_count && runs_on(&graph->blocks[i]))
            flow.blocks[i + 1] += fallen[i] > 0 ? fallen[i] : flow.blocks[i] - taken[i];
    }
    fill_edges(graph, flow, taken);
    *fit = all > 0 ? 1 - misfits / all : 1;
    return flow;
}

struct block_samples samples_by_block(struct arena *arena, const struct sketch_graph *graph,
                                      const struct function_counts *counts, double *fit)
{
    const struct block_samples samples = {ARENA_ARRAY(arena, double, graph->block_count),
                                          ARENA_ARRAY(arena, double, graph->block_count)};
    double all = 0;
    double within = 0;
    for (const struct counted_range *range = counts->ranges; range < counts->ranges + counts->range_count; range++) {
        const double count = (double)range->count * (range->end - range->start);
        all += count;
        if (range->start < graph->sketch->end) {
            within += count;
            samples.own[sketch_block_at(graph->sketch, range->start)] += count;
        }
    }
    for (const struct counted_call *call = counts->calls; call < counts->calls + counts->call_count; call++)
        if (call->from < graph->sketch->end)
            samples.below[sketch_block_at(graph->sketch, call->from)] += (double)call->count;
    *fit = all > 0 ? within / all : 1;
    return samples;
}

uint64_t whole_count(double count)
{
    return count >= 0x1p63 ? UINT64_MAX : count > 0 ? (uint64_t)(count + 0.5) : 0;
}

struct function_counts counts_of_flow(struct arena *arena, const struct sketch_graph *graph, struct sketch_flow flow)
{
    struct arena *scratch = arena_new();
    VEC(struct counted_range) ranges = {0};
    VEC(struct counted_jump) jumps = {0};
    for (uint32_t i = 0; i < graph->block_count; i++) {
        const uint64_t count = whole_count(flow.blocks[i]);
        if (count)
            VEC_PUSH(scratch, ranges,
                     (struct counted_range){graph->blocks[i].start, sketch_block_end(graph->sketch, i), count});
        for (uint32_t k = graph->first_edge[i]; count && k < graph->first_edge[i + 1]; k++) {
            const struct sketch_edge *edge = &graph->edges.items[k];
            if (edge->is_taken && whole_count(flow.edges[k]))
                VEC_PUSH(scratch, jumps,
                         (struct counted_jump){graph->blocks[i].last,
                                               edge->to == NO_INDEX ? OFFSET_OUTSIDE : graph->blocks[edge->to].start,
                                               min_u64(whole_count(flow.edges[k]), count)});
        }
    }
    const struct function_counts counts = {.ranges = VEC_COPY(arena, ranges),
                                           .range_count = ranges.len,
                                           .jumps = VEC_COPY(arena, jumps),
                                           .jump_count = jumps.len};
    arena_free(scratch);
    return counts;
}
