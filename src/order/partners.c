#include "order/partners.h"

enum { MAX_CHOICES = 8 };

struct pair_vec {
    VEC_FIELDS(struct node_pair);
};

struct choice {
    uint32_t node;
    double likeness;
};

static void add_pair(struct arena *arena, struct pair_vec *pairs, const uint32_t *groups, uint32_t a, uint32_t b)
{
    if (groups[a] == NO_INDEX || groups[a] != groups[b])
        return;
    VEC_PUSH(arena, *pairs, (struct node_pair){a, b});
    VEC_PUSH(arena, *pairs, (struct node_pair){b, a});
}

/* Callers and callees, the successive callees of one caller, and whatever ran one after the other. */
static struct pair_vec find_candidates(struct arena *arena, const struct graph *graph, const struct episodes *episodes,
                                       const uint32_t *groups)
{
    struct pair_vec pairs = {0};
    const struct graph_edge *edges = graph->edges.items;
    for (size_t i = 0; i < graph->edges.len; i++) {
        add_pair(arena, &pairs, groups, edges[i].caller, edges[i].callee);
        if (i > 0 && edges[i - 1].caller == edges[i].caller)
            add_pair(arena, &pairs, groups, edges[i - 1].callee, edges[i].callee);
    }
    for (size_t i = 0; i < episodes->succession_count; i++)
        add_pair(arena, &pairs, groups, episodes->successions[i].node, episodes->successions[i].other);
    return pairs;
}

/* Keeps the best choices in order, and among equals the earliest. */
static void consider(struct choice *best, size_t *len, struct choice choice)
{
    size_t at = *len;
    for (; at > 0 && best[at - 1].likeness < choice.likeness; at--)
        best[at] = best[at - 1];
    best[at] = choice;
    *len += *len < MAX_CHOICES;
}

struct index_vec *choose_partners(struct arena *arena, const struct graph *graph, const struct episodes *episodes,
                                  const uint32_t *group_by_node)
{
    const size_t node_count = graph->nodes.len;
    struct arena *scratch = arena_new();
    const struct pair_vec pairs = find_candidates(scratch, graph, episodes, group_by_node);
    const struct buckets by_node = BUCKETS_BY(scratch, node_count, pairs.items, pairs.len, node);
    uint32_t *counts = ARENA_ARRAY(scratch, uint32_t, node_count);
    for (size_t node = 0; node < node_count; node++)
        counts[node] = episodes_count(&episodes->by_node[node]);

    struct index_vec *partners = ARENA_ARRAY(arena, struct index_vec, node_count);
    uint32_t *last_seen_by = new_index_array(scratch, node_count);
    for (uint32_t node = 0; node < node_count; node++) {
        const struct index_span candidates = bucket(&by_node, node);
        struct choice best[MAX_CHOICES + 1];
        size_t len = 0;
        for (size_t i = 0; i < candidates.len; i++) {
            const uint32_t other = pairs.items[candidates.items[i]].other;
            if (last_seen_by[other] == node)
                continue;
            last_seen_by[other] = node;
            /* Jaccard's index, nudged so that two nodes that no episode reached count as alike. */
            const uint32_t shared = episodes_shared(&episodes->by_node[node], &episodes->by_node[other]);
            consider(best, &len, (struct choice){other, (shared + 0.1) / (counts[node] + counts[other] - shared + 1)});
        }
        for (size_t i = 0; i < len; i++) {
            VEC_PUSH(arena, partners[node], best[i].node);
            VEC_PUSH(arena, partners[best[i].node], node);
        }
    }
    arena_free(scratch);
    return partners;
}
