#include "layout/functions/partners.h"

#include "base/parallel.h"

enum {
    /* A node can lie beside only two. The rest are for when its favourites have been joined to others first. */
    MAX_CHOICES = 8,
    /* Enough work to pay for a range's table of seen nodes. */
    NODES_PER_RANGE = 1024,
};

struct choice {
    uint32_t node;
    double similarity;
};

/* The best so far, in order. */
struct choices {
    struct choice items[MAX_CHOICES + 1];
    size_t len;
};

/* Each node's neighbours lie together. They are listed twice: first to count them, and then to store them. */
struct neighbour_table {
    const uint32_t *groups;
    size_t *ends;    /* by node; its neighbours start where those of the node before it end */
    uint32_t *items; /* NULL while counting */
};

struct partner_search {
    size_t node_count;
    const struct episodes *episodes;
    struct neighbour_table neighbours;
    uint32_t *counts; /* by node: its episodes */
    struct choices *choices;
};

static void add_pair(const struct neighbour_table *neighbours, uint32_t a, uint32_t b)
{
    if (neighbours->groups[a] == NO_INDEX || neighbours->groups[a] != neighbours->groups[b])
        return;
    const size_t for_a = neighbours->ends[a]++;
    const size_t for_b = neighbours->ends[b]++;
    if (neighbours->items) {
        neighbours->items[for_a] = b;
        neighbours->items[for_b] = a;
    }
}

/* Callers and callees, the successive callees of one caller, and whatever ran one after the other. */
static void list_pairs(const struct neighbour_table *neighbours, const struct graph *graph,
                       const struct episodes *episodes)
{
    const struct graph_edge *edges = graph->edges.items;
    for (size_t i = 0; i < graph->edges.len; i++) {
        add_pair(neighbours, edges[i].caller, edges[i].callee);
        if (i > 0 && edges[i - 1].caller == edges[i].caller)
            add_pair(neighbours, edges[i - 1].callee, edges[i].callee);
    }
    for (size_t word = 0; word < EPISODE_WORDS; word++)
        for (size_t i = 0; i < episodes->successions[word].len; i++)
            add_pair(neighbours, episodes->successions[word].items[i].node, episodes->successions[word].items[i].other);
}

static struct neighbour_table find_neighbours(struct arena *arena, const struct graph *graph,
                                              const struct episodes *episodes, const uint32_t *groups)
{
    struct neighbour_table neighbours = {groups, ARENA_ARRAY(arena, size_t, graph->nodes.len), NULL};
    list_pairs(&neighbours, graph, episodes);
    size_t total = 0;
    for (size_t node = 0; node < graph->nodes.len; node++) {
        const size_t count = neighbours.ends[node];
        neighbours.ends[node] = total;
        total += count;
    }
    neighbours.items = ARENA_ARRAY(arena, uint32_t, total);
    list_pairs(&neighbours, graph, episodes);
    return neighbours;
}

/* Among equals the earliest stays ahead. */
static void consider(const struct partner_search *search, uint32_t node, uint32_t other)
{
    /* Jaccard's index, smoothed so that two nodes that no episode reached get 0.1 and not 0 / 0. */
    const uint32_t shared = episodes_shared(&search->episodes->by_node[node], &search->episodes->by_node[other]);
    const double similarity = (shared + 0.1) / (search->counts[node] + search->counts[other] - shared + 1);
    struct choices *best = &search->choices[node];
    size_t at = best->len;
    for (; at > 0 && best->items[at - 1].similarity < similarity; at--)
        best->items[at] = best->items[at - 1];
    best->items[at] = (struct choice){other, similarity};
    best->len += best->len < MAX_CHOICES;
}

static void choose_for_some(void *context, const struct index_range *range)
{
    const struct partner_search *search = context;
    const struct neighbour_table *neighbours = &search->neighbours;
    struct arena *scratch = arena_new();
    bool *is_seen = ARENA_ARRAY(scratch, bool, search->node_count);
    for (size_t node = range->first; node < range->end; node++) {
        const size_t start = node ? neighbours->ends[node - 1] : 0;
        for (size_t i = start; i < neighbours->ends[node]; i++) {
            if (!is_seen[neighbours->items[i]])
                consider(search, (uint32_t)node, neighbours->items[i]);
            is_seen[neighbours->items[i]] = true;
        }
        for (size_t i = start; i < neighbours->ends[node]; i++)
            is_seen[neighbours->items[i]] = false;
    }
    arena_free(scratch);
}

static struct buckets make_mutual(struct arena *arena, struct arena *scratch, const struct partner_search *search)
{
    struct pair_vec pairs = {0};
    for (uint32_t node = 0; node < search->node_count; node++) {
        for (size_t i = 0; i < search->choices[node].len; i++) {
            const uint32_t other = search->choices[node].items[i].node;
            VEC_PUSH(scratch, pairs, (struct node_pair){node, other});
            VEC_PUSH(scratch, pairs, (struct node_pair){other, node});
        }
    }
    const struct buckets by_node = BUCKETS_BY(arena, search->node_count, pairs.items, pairs.len, node);
    uint32_t *others = ARENA_ARRAY(arena, uint32_t, pairs.len);
    for (size_t i = 0; i < pairs.len; i++)
        others[i] = pairs.items[by_node.items[i]].other;
    return (struct buckets){by_node.starts, others};
}

struct partners choose_partners(struct arena *arena, const struct graph *graph, const struct episodes *episodes,
                                struct node_groups groups, size_t jobs)
{
    const size_t node_count = graph->nodes.len;
    struct arena *scratch = arena_new();
    struct partner_search search = {node_count, episodes, find_neighbours(scratch, graph, episodes, groups.by_node),
                                    ARENA_ARRAY(scratch, uint32_t, node_count),
                                    ARENA_ARRAY(scratch, struct choices, node_count)};
    for (size_t node = 0; node < node_count; node++)
        search.counts[node] = episodes_count(&episodes->by_node[node]);
    parallel_ranges(scratch, jobs, (struct ranges){node_count, NODES_PER_RANGE}, choose_for_some, &search);
    const struct partners partners = {make_mutual(arena, scratch, &search), groups};
    arena_free(scratch);
    return partners;
}
