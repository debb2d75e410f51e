#include "layout/blocks/hot_calls.h"

#include "base/arith.h"

enum { MOST_GUARDS = 2 };

struct call_planner {
    struct arena *arena;
    const struct call_policy *policy;
    struct call_changer *changer;
    struct cfg *cfg;
    struct flow_graph *graph;
    const struct counted_call *calls;
    size_t call_count;
};

struct likely_targets {
    const struct callee *callees[MOST_GUARDS];
    double shares[MOST_GUARDS];
    size_t count;
};

/* A copy saves the same few cycles whatever its size, so a larger one must run more often. */
static bool is_worth_copying(const struct call_planner *planner, const struct leaf *leaf, double count)
{
    enum { LARGEST = 64, USUAL_SIZE = 16 };
    return leaf && leaf->code.len <= LARGEST &&
           count * (double)USUAL_SIZE >= (double)planner->policy->least_count * (double)leaf->code.len;
}

/* A guard that often fails only adds a branch that is as hard to predict as the call. */
static struct likely_targets find_likely_targets(const struct call_planner *planner, uint32_t offset, uint64_t count)
{
    size_t first = 0;
    BISECT(first, planner->call_count, planner->calls[first].from < offset);
    struct counted_call top[MOST_GUARDS] = {0};
    double total = 0;
    for (size_t i = first; i < planner->call_count && planner->calls[i].from == offset; i++) {
        struct counted_call call = planner->calls[i];
        total += (double)call.count;
        for (size_t k = 0; k < COUNT_OF(top); k++) {
            const struct counted_call other = top[k];
            top[k] = call.count > other.count ? call : other;
            call = call.count > other.count ? other : call;
        }
    }
    struct likely_targets targets = {0};
    for (double left = 1; targets.count < COUNT_OF(top) && top[targets.count].count;) {
        const uint32_t index = map_get(planner->policy->callee_by_guid, top[targets.count].callee);
        const double share = (double)top[targets.count].count / total;
        if (index == NO_INDEX || share < left / 2 || share * (double)count < (double)planner->policy->least_count)
            break;
        targets.callees[targets.count] = &planner->changer->known->items[index];
        targets.shares[targets.count++] = share;
        left -= share;
    }
    return targets;
}

static void weigh_new_block(const struct call_planner *planner, uint32_t block, uint64_t count)
{
    while (planner->graph->blocks.len < planner->cfg->blocks.len)
        VEC_PUSH(planner->arena, planner->graph->blocks, (struct flow_block){0});
    if (block != NO_INDEX)
        planner->graph->blocks.items[block].count = count;
}

static void add_edge(const struct call_planner *planner, uint32_t from, uint32_t to, enum edge_kind kind,
                     uint64_t count)
{
    if (to != NO_INDEX)
        VEC_PUSH(planner->arena, planner->graph->edges, (struct flow_edge){from, to, kind, count});
}

static uint32_t guard_targets(const struct call_planner *planner, uint32_t block, uint32_t index,
                              const struct likely_targets *targets)
{
    const uint64_t count = planner->graph->blocks.items[block].count;
    struct guarded_callee callees[MOST_GUARDS];
    for (size_t i = 0; i < targets->count; i++)
        callees[i] = (struct guarded_callee){targets->callees[i], is_worth_copying(planner, targets->callees[i]->leaf,
                                                                                   targets->shares[i] * (double)count)};
    const struct changed_blocks changed =
        guard_call(planner->changer, planner->cfg, block, index, callees, targets->count);
    uint64_t left = count;
    for (size_t i = 0; i < targets->count; i++) {
        const double share = targets->shares[i] * (double)count;
        const uint64_t hits = share < (double)left ? (uint64_t)share : left;
        const uint32_t next = i + 1 < targets->count ? changed.guards[i + 1] : changed.as_is;
        left -= hits;
        weigh_new_block(planner, changed.bodies[i], hits);
        weigh_new_block(planner, next, left);
        add_edge(planner, changed.guards[i], changed.bodies[i], EDGE_NEXT, hits);
        add_edge(planner, changed.guards[i], next, EDGE_TAKEN, left);
        add_edge(planner, changed.bodies[i], changed.rest, EDGE_NEXT, hits);
    }
    add_edge(planner, changed.as_is, changed.rest, EDGE_NEXT, left);
    return changed.rest;
}

/* Returns the block that now ends as this one did; NO_INDEX if it ended in a tail call that has changed. */
static uint32_t change_block(const struct call_planner *planner, uint32_t block)
{
    struct cfg *cfg = planner->cfg;
    const uint64_t count = planner->graph->blocks.items[block].count;
    const uint32_t end = cfg->blocks.items[block].end;
    for (uint32_t i = cfg->blocks.items[block].first; i < end && block != NO_INDEX; i++) {
        const struct call_site_facts site = judge_call(planner->changer, cfg, block, i);
        const struct likely_targets targets =
            site.can_be_guarded ? find_likely_targets(planner, cfg->function->instructions[i].offset, count)
                                : (struct likely_targets){0};
        if (targets.count) {
            block = guard_targets(planner, block, i, &targets);
        } else if (site.callee && is_worth_copying(planner, site.callee->leaf, (double)count)) {
            const uint32_t rest = inline_call(planner->changer, cfg, block, i);
            add_edge(planner, block, rest, EDGE_NEXT, count);
            block = rest;
        }
        weigh_new_block(planner, block, count);
    }
    return block;
}

static int compare_edges(const void *left, const void *right)
{
    const struct flow_edge *a = left;
    const struct flow_edge *b = right;
    return a->from != b->from   ? COMPARE(a->from, b->from)
           : a->kind != b->kind ? COMPARE(a->kind, b->kind)
                                : COMPARE(a->to, b->to);
}

bool *change_hot_calls(struct arena *arena, const struct call_policy *policy, const struct arrangement *arrangement,
                       struct flow_graph *graph, bool *is_hot, const struct counted_call *calls, size_t call_count)
{
    const struct call_planner planner = {arena, policy,    arrangement->changer, arrangement->cfg, graph,
                                         calls, call_count};
    const size_t old_blocks = graph->blocks.len;
    const size_t old_edges = graph->edges.len;
    uint32_t *ends = new_index_array(arena, old_blocks);
    for (uint32_t i = 0; i < old_blocks && planner.changer; i++)
        if (is_hot[i] && graph->blocks.items[i].count >= policy->least_count)
            ends[i] = change_block(&planner, i);
    bool *now_hot = memcpy(ARENA_ARRAY(arena, bool, graph->blocks.len), is_hot, old_blocks);
    for (size_t i = 0; i < graph->blocks.len && planner.changer; i++) {
        graph->blocks.items[i].size = planner.cfg->blocks.items[i].size;
        now_hot[i] |= i >= old_blocks && graph->blocks.items[i].count > policy->negligible_count;
    }
    if (graph->blocks.len == old_blocks)
        return now_hot;
    for (struct flow_edge *edge = graph->edges.items; edge < VEC_AT(graph->edges, old_edges); edge++)
        edge->from = ends[edge->from] == NO_INDEX ? edge->from : ends[edge->from];
    VEC_SORT(graph->edges, compare_edges);
    return now_hot;
}
