#include "layout/blocks/arrange.h"

#include <assert.h>

#include "base/arith.h"
#include "layout/blocks/ext_tsp.h"
#include "layout/blocks/infer.h"
#include "layout/blocks/line_counts.h"
#include "layout/blocks/probe_counts.h"
#include "layout/blocks/weigh.h"

/* A branch to the cold part needs its long form, so a few cold bytes cost less where they are. */
static bool is_worth_splitting(const struct machine *machine, const struct flow_graph *graph, const bool *is_hot)
{
    enum { LEAST_SAVING = 8 };
    int64_t saved = 0;
    for (size_t i = 0; i < graph->blocks.len; i++)
        if (!is_hot[i])
            saved += graph->blocks.items[i].size + machine->branch_length(CONDITION_ALWAYS, BRANCH_SHORT);
    for (size_t i = 0; i < graph->edges.len; i++)
        if (is_hot[graph->edges.items[i].from] && !is_hot[graph->edges.items[i].to])
            saved -= machine->branch_length(0, BRANCH_LONG) - machine->branch_length(0, BRANCH_SHORT);
    return saved > LEAST_SAVING;
}

static const bool *find_preferences(struct arena *arena, const struct flow_graph *graph)
{
    bool *prefers_taken = ARENA_ARRAY(arena, bool, graph->blocks.len);
    for (size_t i = 1; i < graph->edges.len; i++) {
        const struct flow_edge *edge = &graph->edges.items[i];
        if (edge->kind == EDGE_TAKEN)
            prefers_taken[edge->from] = edge[-1].from != edge->from || edge->count >= edge[-1].count;
    }
    return prefers_taken;
}

/* Landing pads go with the blocks that never ran, since a throw costs far more than a miss. */
static bool *blocks_that_ran(struct arena *arena, const struct flow_graph *graph)
{
    bool *is_hot = ARENA_ARRAY(arena, bool, graph->blocks.len);
    for (size_t i = 0; i < graph->blocks.len; i++)
        is_hot[i] = i == 0 || (graph->blocks.items[i].count && !graph->blocks.items[i].is_landing_pad);
    return is_hot;
}

/*
 * A block costs a miss each time that it runs from the cold part, but in the hot part it takes room whenever its
 * function runs. What start-up ran stays, since there the miss is a page read from the disk. `early` may be NULL.
 */
static void drop_negligible_blocks(bool *is_hot, const struct flow_graph *graph, const struct flow_graph *early,
                                   uint64_t negligible_count)
{
    /* From 32 to 256, the benchmarks' misses are much the same. */
    enum { ONE_ENTRY_IN = 64 };
    const uint64_t limit = min_u64(negligible_count, graph->blocks.items[0].count / ONE_ENTRY_IN);
    for (size_t i = 1; i < graph->blocks.len; i++)
        is_hot[i] &= graph->blocks.items[i].count > limit || (early && early->blocks.items[i].count);
}

/* The other blocks keep their order. */
static void order_hot_blocks(struct arena *arena, struct arena *scratch, const struct flow_graph *graph,
                             const bool *is_hot, struct arrangement *arrangement)
{
    const size_t count = graph->blocks.len;
    uint32_t *blocks = ARENA_ARRAY(arena, uint32_t, count);
    const size_t hot_count = ext_tsp_order(blocks, scratch, graph, is_hot);
    size_t len = hot_count;
    for (uint32_t i = 0; i < count; i++)
        if (!is_hot[i])
            blocks[len++] = i;
    assert(len == count);
    const bool splits = arrangement->may_split && is_worth_splitting(arrangement->cfg->machine, graph, is_hot);
    arrangement->order = (struct block_order){blocks, splits ? hot_count : count, find_preferences(arena, graph)};
    arrangement->skip = SKIP_NONE;
}

static const struct function_counts *find_counts(const struct body_fit *fit, struct arrangement *arrangement)
{
    for (size_t i = 0; fit && i < fit->shape_count; i++)
        if (fit->counts[i].shape == arrangement->cfg->shape)
            return &fit->counts[i];
    if (fit && fit->fit != FIT_CALLED)
        arrangement->skip = fit->fit == FIT_NAMESAKE ? SKIP_NAMESAKE : SKIP_STALE_COUNTS;
    return NULL;
}

static void arrange_by_blocks(const struct profile_arranger *profile, struct arena *arena,
                              struct arrangement *arrangement)
{
    const struct function_names *names = &profile->names[arrangement->request];
    arrangement->skip = SKIP_NO_COUNTS;
    const struct function_counts *counts = find_counts(names->fit, arrangement);
    const struct function_counts *early = counts || !names->is_sampled ? find_counts(names->early, arrangement) : NULL;
    if (!counts && !early)
        return;
    struct arena *scratch = arena_new();
    if (counts && early) {
        struct function_counts both[] = {*counts, *early};
        bool saturated = false;
        counts = block_counts_add(scratch, &(struct block_counts){0}, &(struct block_counts){both, COUNT_OF(both)}, 1,
                                  &saturated)
                     .functions;
    }
    counts = counts ? counts : early;
    struct flow_graph graph = weighed_flow_graph(scratch, arrangement->cfg, counts);
    const struct flow_graph at_start =
        early ? weighed_flow_graph(scratch, arrangement->cfg, early) : (struct flow_graph){0};
    bool *is_hot = blocks_that_ran(scratch, &graph);
    drop_negligible_blocks(is_hot, &graph, early ? &at_start : NULL, profile->negligible_count);
    is_hot = change_hot_calls(scratch, &profile->calls, arrangement, &graph, is_hot, counts->calls, counts->call_count);
    order_hot_blocks(arena, scratch, &graph, is_hot, arrangement);
    arena_free(scratch);
}

static void arrange_by_lines(const struct profile_arranger *profile, const struct survey *survey,
                             struct arrangement *const *arrangements, size_t count)
{
    struct arena *scratch = arena_new();
    struct line_query *queries = ARENA_ARRAY(scratch, struct line_query, count);
    struct flow_graph *graphs = ARENA_ARRAY(scratch, struct flow_graph, count);
    for (size_t i = 0; i < count; i++) {
        const struct code_function *function = arrangements[i]->cfg->function;
        graphs[i] = flow_graph_of(scratch, arrangements[i]->cfg);
        queries[i] = (struct line_query){.names = profile->names[arrangements[i]->request].symbols,
                                         .section = survey->sections.items[function->section].index,
                                         .offset = function->start,
                                         .code = function->code,
                                         .graph = &graphs[i],
                                         .wants_targets = arrangements[i]->changer != NULL};
    }
    const struct elf_view *view = &survey->edit->view;
    if (profile->lines->profile->flags.has_probes)
        count_by_probes(scratch, profile->lines, view, queries, count);
    else
        count_by_lines(scratch, profile->diag, profile->lines, survey->machine, view->label, view->bytes, queries,
                       count);
    for (size_t i = 0; i < count; i++) {
        if (queries[i].fit == LINES_STALE)
            arrangements[i]->skip = SKIP_STALE_COUNTS;
        if (queries[i].fit != LINES_FIT)
            continue;
        infer_counts(scratch, &graphs[i], queries[i].is_known);
        VEC_SORT(queries[i].targets, compare_counted_calls);
        const bool *is_hot =
            change_hot_calls(scratch, &profile->calls, arrangements[i], &graphs[i],
                             blocks_that_ran(scratch, &graphs[i]), queries[i].targets.items, queries[i].targets.len);
        order_hot_blocks(survey->arena, scratch, &graphs[i], is_hot, arrangements[i]);
    }
    arena_free(scratch);
}

enum { CACHE_LINE = 64 };

/* A function of under two lines is better off sharing them with its neighbours. */
static bool is_worth_aligning(const struct arrangement *arrangement)
{
    uint64_t size = 0;
    for (size_t i = 0; i < arrangement->order.hot_count; i++) {
        const struct basic_block *block = &arrangement->cfg->blocks.items[arrangement->order.blocks[i]];
        size += block->size + (block->taken == NO_INDEX ? 0U : arrangement->cfg->machine->usual_branch_size);
    }
    return size / CACHE_LINE >= 2;
}

void arrange_by_profile(void *context, const struct survey *survey, struct arrangement *arrangements, size_t count)
{
    const struct profile_arranger *profile = context;
    VEC(struct arrangement *) uncounted = {0};
    for (size_t i = 0; i < count; i++) {
        arrange_by_blocks(profile, survey->arena, &arrangements[i]);
        if (arrangements[i].skip)
            VEC_PUSH(survey->arena, uncounted, &arrangements[i]);
    }
    if (profile->lines && uncounted.len)
        arrange_by_lines(profile, survey, uncounted.items, uncounted.len);
    for (size_t i = 0; i < count; i++)
        if (!arrangements[i].skip && profile->names[arrangements[i].request].is_busy &&
            is_worth_aligning(&arrangements[i]))
            arrangements[i].order.alignment = CACHE_LINE;
}
