#include "order/partners.h"

#include "base/parallel.h"

enum { MAX_CHOICES = 8, NODES_PER_TASK = 1024 };

struct choice {
    uint32_t node;
    double likeness;
};

/* The best so far, in order. */
struct choices {
    struct choice items[MAX_CHOICES + 1];
    size_t len;
};

/* Each node's candidates lie together. They are listed twice: first to count them, and then to store them. */
struct candidates {
    const uint32_t *groups;
    size_t *ends;    /* by node; its candidates start where those of the node before it end */
    uint32_t *items; /* NULL while counting */
};

struct chooser {
    size_t node_count;
    const struct episodes *episodes;
    struct candidates candidates;
    uint32_t *counts; /* by node: its episodes */
    struct choices *choices;
};

static void add_pair(const struct candidates *candidates, uint32_t a, uint32_t b)
{
    if (candidates->groups[a] == NO_INDEX || candidates->groups[a] != candidates->groups[b])
        return;
    const size_t for_a = candidates->ends[a]++;
    const size_t for_b = candidates->ends[b]++;
    if (candidates->items) {
        candidates->items[for_a] = b;
        candidates->items[for_b] = a;
    }
}

/* Callers and callees, the successive callees of one caller, and whatever ran one after the other. */
static void list_pairs(const struct candidates *candidates, const struct graph *graph, const struct episodes *episodes)
{
    const struct graph_edge *edges = graph->edges.items;
    for (size_t i = 0; i < graph->edges.len; i++) {
        add_pair(candidates, edges[i].caller, edges[i].callee);
        if (i > 0 && edges[i - 1].caller == edges[i].caller)
            add_pair(candidates, edges[i - 1].callee, edges[i].callee);
    }
    for (size_t word = 0; word < EPISODE_WORDS; word++)
        for (size_t i = 0; i < episodes->successions[word].len; i++)
            add_pair(candidates, episodes->successions[word].items[i].node, episodes->successions[word].items[i].other);
}

static struct candidates find_candidates(struct arena *arena, const struct graph *graph,
                                         const struct episodes *episodes, const uint32_t *groups)
{
    struct candidates candidates = {groups, ARENA_ARRAY(arena, size_t, graph->nodes.len), NULL};
    list_pairs(&candidates, graph, episodes);
    size_t total = 0;
    for (size_t node = 0; node < graph->nodes.len; node++) {
        const size_t count = candidates.ends[node];
        candidates.ends[node] = total;
        total += count;
    }
    candidates.items = ARENA_ARRAY(arena, uint32_t, total);
    list_pairs(&candidates, graph, episodes);
    return candidates;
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

static bool choose_for_some(void *context, const struct task *task)
{
    const struct chooser *chooser = context;
    const struct candidates *candidates = &chooser->candidates;
    struct arena *scratch = arena_new();
    bool *is_seen = ARENA_ARRAY(scratch, bool, chooser->node_count);
    const size_t first = task->index * NODES_PER_TASK;
    for (size_t node = first; node < first + NODES_PER_TASK && node < chooser->node_count; node++) {
        const size_t start = node ? candidates->ends[node - 1] : 0;
        for (size_t i = start; i < candidates->ends[node]; i++) {
            if (!is_seen[candidates->items[i]])
                consider(chooser, (uint32_t)node, candidates->items[i]);
            is_seen[candidates->items[i]] = true;
        }
        for (size_t i = start; i < candidates->ends[node]; i++)
            is_seen[candidates->items[i]] = false;
    }
    arena_free(scratch);
    return true;
}

static struct buckets make_mutual(struct arena *arena, struct arena *scratch, const struct chooser *chooser)
{
    struct pair_vec pairs = {0};
    for (uint32_t node = 0; node < chooser->node_count; node++) {
        for (size_t i = 0; i < chooser->choices[node].len; i++) {
            const uint32_t other = chooser->choices[node].items[i].node;
            VEC_PUSH(scratch, pairs, (struct node_pair){node, other});
            VEC_PUSH(scratch, pairs, (struct node_pair){other, node});
        }
    }
    const struct buckets by_node = BUCKETS_BY(arena, chooser->node_count, pairs.items, pairs.len, node);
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
    struct chooser chooser = {node_count, episodes, find_candidates(scratch, graph, episodes, groups.by_node),
                              ARENA_ARRAY(scratch, uint32_t, node_count),
                              ARENA_ARRAY(scratch, struct choices, node_count)};
    for (size_t node = 0; node < node_count; node++)
        chooser.counts[node] = episodes_count(&episodes->by_node[node]);
    parallel_for(scratch, &(struct diag){0}, jobs, node_count / NODES_PER_TASK + 1, choose_for_some, &chooser);
    const struct partners partners = {make_mutual(arena, scratch, &chooser), groups};
    arena_free(scratch);
    return partners;
}
