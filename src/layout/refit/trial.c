#include "layout/refit/trial.h"

#include <math.h>

#include "layout/refit/align.h"
#include "layout/refit/estimate.h"
#include "layout/refit/flow.h"

/* Inlining changes code, but a fit that is worse than this is chance. */
static const double least_when_inlined = 0.4;

/* The code that was profiled. */
struct old_function {
    struct sketch sketch;
    struct sketch_graph graph;
    struct sketch_flow flow;
};

/* `*fit` falls below 1 where the offsets show that the counts are not of this code. */
static struct sketch_flow flow_through(struct arena *scratch, const struct trial_context *context,
                                       const struct sketch_graph *graph, const struct function_counts *counts,
                                       double *fit)
{
    *fit = 1;
    if (counts->basis == BASIS_TIME)
        return flow_of_samples(scratch, graph, samples_by_block(scratch, graph, counts, fit), context->hints);
    return counts->basis == BASIS_EDGES ? flow_of_edges(scratch, graph, counts, fit)
                                        : flow_of_runs(scratch, graph, counts);
}

/* NULL if the counts have no sketch. */
static const struct old_function *recall(struct arena *scratch, const struct trial_context *context,
                                         const struct function_counts *counts)
{
    struct old_function *old = ARENA_NEW(scratch, struct old_function);
    if (!unpack_sketch(&old->sketch, scratch, counts->sketch))
        return NULL;
    old->graph = graph_of_sketch(scratch, &old->sketch);
    if (counts->basis == BASIS_TIME)
        analyse_graph(&old->graph, scratch);
    old->flow = flow_through(scratch, context, &old->graph, counts, &(double){0});
    return old;
}

static uint64_t callee_between(const struct function_counts *counts, uint32_t start, uint32_t end)
{
    size_t at = 0;
    BISECT(at, counts->call_count, counts->calls[at].from < start);
    return at < counts->call_count && counts->calls[at].from < end ? counts->calls[at].callee : 0;
}

/* An indirect call is taken to have the targets that its partner had. */
static void carry_targets(struct function_counts *new, struct arena *arena, const struct sketch_graph *graph,
                          const struct function_counts *old, const struct alignment *alignment)
{
    VEC(struct counted_call) calls = {0};
    const struct sketch *sketch = alignment ? alignment->old->sketch : graph->sketch;
    for (uint32_t i = 0; i < graph->block_count; i++) {
        const struct sketch_block *block = &graph->blocks[i];
        const uint32_t partner = alignment ? alignment->partner[i] : i;
        if (partner == NO_INDEX || block->callee != NO_INDEX || block->ending != sketch->blocks.items[partner].ending ||
            (block->ending != ENDS_CALL && block->ending != ENDS_LEAVE && block->ending != ENDS_SWITCH))
            continue;
        size_t at = 0;
        BISECT(at, old->call_count, old->calls[at].from < sketch->blocks.items[partner].start);
        for (const size_t first = at; at < old->call_count && old->calls[at].from == old->calls[first].from &&
                                      old->calls[at].from < sketch_block_end(sketch, partner);
             at++)
            VEC_PUSH(arena, calls, (struct counted_call){block->last, old->calls[at].callee, old->calls[at].count});
    }
    new->calls = calls.items;
    new->call_count = calls.len;
}

/* `alignment` is NULL if the code is the same, and `counts` if there are none. */
static struct trial_result result_of(struct arena *arena, const struct sketch_graph *graph, struct sketch_flow flow,
                                     const struct function_counts *counts, const struct alignment *alignment)
{
    size_t count = 0;
    for (uint32_t i = 0; i < graph->block_count; i++)
        count += graph->blocks[i].callee != NO_INDEX && whole_count(flow.blocks[i]);
    struct fitted_call *calls = ARENA_ARRAY(arena, struct fitted_call, count);
    struct trial_result result = {1, 1, alignment && !are_alike(alignment), counts_of_flow(arena, graph, flow), calls};
    for (uint32_t i = 0; i < graph->block_count; i++) {
        if (graph->blocks[i].callee == NO_INDEX || !whole_count(flow.blocks[i]))
            continue;
        const struct sketch *old = alignment ? alignment->old->sketch : graph->sketch;
        const uint32_t block = alignment ? alignment->partner[i] : i;
        calls[result.call_count++] =
            (struct fitted_call){graph->blocks[i].callee, whole_count(flow.blocks[i]),
                                 counts && block != NO_INDEX ? callee_between(counts, old->blocks.items[block].start,
                                                                              sketch_block_end(old, block))
                                                             : 0};
    }
    if (counts)
        carry_targets(&result.counts, arena, graph, counts, alignment);
    return result;
}

static int compare_calls(const void *left, const void *right)
{
    const struct counted_call *a = left;
    const struct counted_call *b = right;
    return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->from, b->from);
}

struct inlined_calls {
    struct inlined_call items[6];
    size_t len;
    double coverage;
};

/* A call that is gone may have been inlined, and then the callee's counts fit blocks that the caller's did not. */
static void carry_inlined(struct arena *scratch, const struct trial_context *context, struct sketch_flow known,
                          const struct alignment *outer, const struct function_counts *counts,
                          struct inlined_calls *found)
{
    const struct sketch_graph *graph = outer->graph;
    VEC(struct counted_call) lost = {0};
    for (const struct counted_call *call = counts->calls; call < counts->calls + counts->call_count; call++) {
        const uint32_t block = sketch_block_at(outer->old->sketch, call->from);
        const uint32_t partner = outer->old_partner[block];
        if (outer->old->blocks[block].anchor &&
            (partner == NO_INDEX || graph->blocks[partner].anchor != outer->old->blocks[block].anchor))
            VEC_PUSH(scratch, lost, *call);
    }
    VEC_SORT(lost, compare_calls);
    for (size_t i = 0; i < lost.len && i < COUNT_OF(found->items); i++) {
        size_t unknown = 0;
        for (uint32_t k = 0; k < graph->block_count; k++)
            unknown += known.blocks[k] < 0 && graph->blocks[k].features;
        const struct block_counts named = block_counts_named(context->counts, lost.items[i].callee);
        const struct old_function *callee = named.len && unknown > 1 ? recall(scratch, context, named.functions) : NULL;
        if (!callee || callee->flow.blocks[0] <= 0)
            continue;
        const struct alignment inner = align_blocks(scratch, graph, known.blocks, &callee->graph);
        const double quality = fit_of(&inner, callee->flow);
        if (quality < least_when_inlined)
            continue;
        carry_flow(known, &inner, callee->flow, (double)lost.items[i].count / callee->flow.blocks[0]);
        found->coverage += coverage_of(&inner);
        found->items[found->len++] = (struct inlined_call){(uint32_t)(named.functions - context->counts->functions),
                                                           (float)quality, lost.items[i].count};
    }
}

struct trial_result try_counts(struct arena *arena, const struct trial_context *context,
                               const struct sketch_graph *graph, const struct function_counts *counts,
                               bool is_same_code)
{
    struct arena *scratch = arena_new();
    struct trial_result result = {0};
    const struct old_function *old = is_same_code ? NULL : recall(scratch, context, counts);
    if (is_same_code || !has_shape(counts)) {
        double fit = 0;
        result = result_of(arena, graph, flow_through(scratch, context, graph, counts, &fit), counts, NULL);
        result.likeness = result.quality = is_same_code ? 1 : fit;
    } else if (old) {
        const struct sketch_flow known = new_flow(scratch, graph, -1);
        const struct alignment alignment = align_blocks(scratch, graph, NULL, &old->graph);
        carry_flow(known, &alignment, old->flow, 1);
        struct inlined_calls inlined = {0};
        carry_inlined(scratch, context, known, &alignment, counts, &inlined);
        result = result_of(arena, graph, complete_flow(scratch, graph, known, old->flow.blocks[0]), counts, &alignment);
        result.quality = fit_of(&alignment, old->flow);
        result.likeness = (result.quality + fmin(coverage_of(&alignment) + inlined.coverage, 1)) / 2;
        result.inlined = copy_items(arena, inlined.items, inlined.len, sizeof *inlined.items);
        result.inlined_count = inlined.len;
    }
    arena_free(scratch);
    return result;
}

struct trial_result try_as_callee(struct arena *arena, const struct trial_context *context,
                                  const struct sketch_graph *graph, const struct function_counts *caller,
                                  uint64_t entries)
{
    struct arena *scratch = arena_new();
    const struct sketch_flow known = new_flow(scratch, graph, -1);
    const struct old_function *old = caller && graph->block_count > 2 ? recall(scratch, context, caller) : NULL;
    double quality = 0;
    if (old) {
        const struct alignment alignment = align_blocks(scratch, graph, NULL, &old->graph);
        double first = 0;
        for (uint32_t i = graph->block_count; i-- > 0;) {
            const uint32_t partner = alignment.partner[graph->order[i]];
            first = partner == NO_INDEX || old->flow.blocks[partner] <= 0 ? first : old->flow.blocks[partner];
        }
        if (first > 0 && coverage_of(&alignment) >= least_when_inlined) {
            carry_flow(known, &alignment, old->flow, (double)entries / first);
            quality = fit_of(&alignment, old->flow);
        }
    }
    struct trial_result result =
        result_of(arena, graph, complete_flow(scratch, graph, known, (double)entries), NULL, NULL);
    result.quality = quality;
    arena_free(scratch);
    return result;
}
