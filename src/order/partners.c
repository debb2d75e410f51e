#include "order/partners.h"

#include "base/parallel.h"

enum { MAX_CHOICES = 8, SHARES = 4 };

struct choice {
    uint32_t node;
    double likeness;
};

/* The best so far, in order. */
struct choices {
    struct choice items[MAX_CHOICES + 1];
    size_t len;
};

struct chooser {
    const struct graph *graph;
    const struct episodes *episodes;
    const uint32_t *groups;
    const uint32_t *counts; /* by node: its episodes */
    struct choices *choices;
};

/* One task's part of the nodes, and the candidates for each. */
struct share {
    const uint32_t *groups;
    struct arena *arena;
    uint32_t first;
    uint32_t len;
    VEC(struct node_pair) pairs; /* `node` counts from `first` */
};

static void add_candidate(struct share *share, uint32_t node, uint32_t other)
{
    if (node - share->first < share->len && share->groups[node] != NO_INDEX &&
        share->groups[node] == share->groups[other])
        VEC_PUSH(share->arena, share->pairs, (struct node_pair){node - share->first, other});
}

static void add_pair(struct share *share, uint32_t a, uint32_t b)
{
    add_candidate(share, a, b);
    add_candidate(share, b, a);
}

/* Callers and callees, the successive callees of one caller, and whatever ran one after the other. */
static void find_candidates(struct share *share, const struct graph *graph, const struct episodes *episodes)
{
    const struct graph_edge *edges = graph->edges.items;
    for (size_t i = 0; i < graph->edges.len; i++) {
        add_pair(share, edges[i].caller, edges[i].callee);
        if (i > 0 && edges[i - 1].caller == edges[i].caller)
            add_pair(share, edges[i - 1].callee, edges[i].callee);
    }
    for (size_t i = 0; i < episodes->succession_count; i++)
        add_pair(share, episodes->successions[i].node, episodes->successions[i].other);
}

/* Among equals the earliest stays ahead. */
static void consider(const struct chooser *chooser, uint32_t node, uint32_t other)
{
    /* Jaccard's index, nudged so that two nodes that no episode reached count as alike. */
    const uint32_t shared = episodes_shared(&chooser->episodes->by_node[node], &chooser->episodes->by_node[other]);
    const double likeness = (shared + 0.1) / (chooser->counts[node] + chooser->counts[other] - shared + 1);
    struct choices *best = &chooser->choices[node];
    size_t at = best->len;
    for (; at > 0 && best->items[at - 1].likeness < likeness; at--)
        best->items[at] = best->items[at - 1];
    best->items[at] = (struct choice){other, likeness};
    best->len += best->len < MAX_CHOICES;
}

static bool choose_for_share(void *context, const struct task *task)
{
    const struct chooser *chooser = context;
    const size_t node_count = chooser->graph->nodes.len;
    const uint32_t first = (uint32_t)(node_count * task->index / SHARES);
    struct share share = {chooser->groups, arena_new(), first,
                          (uint32_t)(node_count * (task->index + 1) / SHARES) - first};
    find_candidates(&share, chooser->graph, chooser->episodes);
    const struct buckets by_node = BUCKETS_BY(share.arena, share.len, share.pairs.items, share.pairs.len, node);
    uint32_t *last_seen_by = new_index_array(share.arena, node_count);
    for (uint32_t node = first; node < first + share.len; node++) {
        const struct index_span candidates = bucket(&by_node, node - first);
        for (size_t i = 0; i < candidates.len; i++) {
            const uint32_t other = share.pairs.items[candidates.items[i]].other;
            if (last_seen_by[other] != node)
                consider(chooser, node, other);
            last_seen_by[other] = node;
        }
    }
    arena_free(share.arena);
    return true;
}

struct index_vec *choose_partners(struct arena *arena, const struct graph *graph, const struct episodes *episodes,
                                  const uint32_t *group_by_node, size_t jobs)
{
    const size_t node_count = graph->nodes.len;
    struct arena *scratch = arena_new();
    uint32_t *counts = ARENA_ARRAY(scratch, uint32_t, node_count);
    for (size_t node = 0; node < node_count; node++)
        counts[node] = episodes_count(&episodes->by_node[node]);
    struct chooser chooser = {graph, episodes, group_by_node, counts, ARENA_ARRAY(scratch, struct choices, node_count)};
    parallel_for(scratch, &(struct diag){0}, jobs, SHARES, choose_for_share, &chooser);

    struct index_vec *partners = ARENA_ARRAY(arena, struct index_vec, node_count);
    for (uint32_t node = 0; node < node_count; node++) {
        for (size_t i = 0; i < chooser.choices[node].len; i++) {
            const uint32_t other = chooser.choices[node].items[i].node;
            VEC_PUSH(arena, partners[node], other);
            VEC_PUSH(arena, partners[other], node);
        }
    }
    arena_free(scratch);
    return partners;
}
