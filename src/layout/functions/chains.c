/*
 * Orders nodes by greedy merging, as Pettis and Hansen did ("Profile guided code positioning", 1990). Every node starts
 * as a chain of one. The best join of one chain's tail to another's head is made, again and again, until no chain has
 * a partner left. The chains are then sorted by samples per byte.
 *
 * Their score for a join was a call count. Ours looks at the page that would hold both ends. An episode that runs both
 * ends saves a page; one that runs only one end loads the other's bytes for nothing. Take three nodes of 1 KiB:
 *
 *     a  1 0 1 1 0     a with b: 3 episodes save a page, and none wastes any
 *     b  1 0 1 1 0     a with c: 1 saves a page, and 2 waste a quarter of one each
 *     c  0 0 0 1 0
 *
 * So a and b are joined first, and c is then scored against the ends of the chain "a b".
 *
 * Each chain keeps its possible joins, best first, and a heap holds each chain's best. Joining makes the scores of
 * other chains' joins stale. Version numbers show that, and a stale join is scored again when it reaches the top.
 */
#include "layout/functions/chains.h"

#include "base/heap.h"
#include "base/parallel.h"

#include <assert.h>

enum {
    /* A chain inherits the partners of all its nodes. Keeping only the best bounds the time that a join takes. */
    MAX_PARTNERS = 24,
    NODES_PER_RANGE = 512,
    /* A version that no chain has. */
    UNSCORED = 0,
};

/* Where the page boundaries will fall is not known, so a join is scored with one at each of two depths. */
enum { DEPTH_COUNT = 2 };

enum chain_side { HEAD, TAIL, SIDE_COUNT };

struct chain_end {
    const struct episode_set *within[DEPTH_COUNT]; /* the episodes that run code within each depth */
    uint64_t gap;                                  /* from this end to the nearest call */
    uint32_t count;                                /* summed over the depths */
    uint32_t node;
};

/* All that scoring a join needs to know of a chain. */
struct chain_shape {
    struct chain_end ends[SIDE_COUNT];
    uint64_t size;
};

struct linked_nodes {
    const struct graph_node *nodes;
    const struct episode_set *sets;
    uint32_t *inward[SIDE_COUNT]; /* by node: the next one when going in from that side */
};

struct join_scores {
    double at[SIDE_COUNT]; /* by the side of `chain` at which `other` would go */
};

/* The smallest page in common use. Code that shares one also shares any larger page. */
enum { PAGE_BYTES = 4096 };

/* A boundary `depths[k]` bytes into one chain leaves the page's other `depths[DEPTH_COUNT - 1 - k]` to the other. */
static const uint64_t depths[DEPTH_COUNT] = {PAGE_BYTES / 4, PAGE_BYTES * 3 / 4};

/* Fills in both ends from their nodes. `unions` is storage for each end and depth; a lone node needs none. */
static void measure_ends(struct chain_shape *chain, const struct linked_nodes *linked, struct episode_set *unions)
{
    const struct graph_node *nodes = linked->nodes;
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        struct chain_end *end = &chain->ends[side];
        end->gap = side == HEAD ? nodes[end->node].before_calls : nodes[end->node].after_calls;
        end->count = 0;
        const struct episode_set *within = &linked->sets[end->node];
        uint64_t distance = nodes[end->node].size;
        uint32_t next = linked->inward[side][end->node];
        for (size_t k = 0; k < DEPTH_COUNT; k++) {
            for (; next != NO_INDEX && distance <= depths[k]; next = linked->inward[side][next]) {
                assert(unions);
                struct episode_set *wider = &unions[side * DEPTH_COUNT + k];
                episodes_unite(wider, within, &linked->sets[next]);
                within = wider;
                distance = add_saturating(distance, nodes[next].size);
            }
            end->within[k] = within;
            end->count += episodes_count(within);
        }
    }
}

/* Waiting for a chain's sets takes longer than comparing them. */
static void prefetch_ends(const struct chain_shape *chain)
{
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        for (size_t k = 0; k < DEPTH_COUNT; k++) {
            prefetch(&chain->ends[side].within[k]->words[0]);
            prefetch(&chain->ends[side].within[k]->words[EPISODE_WORDS / 2]);
            prefetch(&chain->ends[side].within[k]->words[EPISODE_WORDS - 1]);
        }
    }
}

/* Most ends have one set for all depths, so the same two are often compared again. */
struct chain_comparison {
    const struct episode_set *a;
    const struct episode_set *b;
    uint32_t shared;
};

static uint32_t count_shared(struct chain_comparison *last, const struct episode_set *a, const struct episode_set *b)
{
    if (!(last->a == a && last->b == b) && !(last->a == b && last->b == a))
        *last = (struct chain_comparison){a, b, episodes_shared(a, b)};
    return last->shared;
}

/*
 * Pages saved, for each page wasted. The 1 keeps a join that wastes nothing finite. The 0.05 is far less than one
 * shared episode, and makes code that no episode reached prefer the join that wastes least: one with its own kind.
 */
static double score_of_join(struct chain_comparison *last, const struct chain_shape *first,
                            const struct chain_shape *second)
{
    const struct chain_end *tail = &first->ends[TAIL];
    const struct chain_end *head = &second->ends[HEAD];
    uint32_t shared = 0;
    for (size_t k = 0; k < DEPTH_COUNT; k++)
        shared += count_shared(last, tail->within[k], head->within[DEPTH_COUNT - 1 - k]);
    const uint64_t wasted = (head->count - shared) * min_u64(first->size, PAGE_BYTES) +
                            (tail->count - shared) * min_u64(second->size, PAGE_BYTES);
    /* A tie-breaker, worth under 1%: calls near the joined ends are better, and most so within a few cache lines. */
    const double gap = (double)tail->gap + (double)head->gap;
    const double nearness = 1 + 2 / (256 + gap);
    return nearness * (shared + 0.05) / ((double)wasted / (double)PAGE_BYTES + 1);
}

static struct join_scores score_both_ways(const struct chain_shape *chain, const struct chain_shape *other)
{
    struct chain_comparison last = {0};
    const double after = score_of_join(&last, chain, other);
    return (struct join_scores){{[TAIL] = after, [HEAD] = score_of_join(&last, other, chain)}};
}

/* A join that a chain could make. It holds for as long as neither chain changes. */
struct join {
    double score;
    uint32_t partner;
    uint32_t partner_version : 31;
    bool partner_goes_after : 1;
};

/* What a chain of several nodes needs beyond a single one. A join reuses that of either chain. */
struct chain_storage {
    struct episode_set unions[SIDE_COUNT * DEPTH_COUNT];
    struct join joins[2 * MAX_PARTNERS];
};

/* Each node starts a chain of the same index. */
struct chain {
    struct chain_shape shape;
    struct chain_storage *storage;
    struct join *joins; /* best first */
    size_t join_count;
    double samples;
};

/* A union-find forest over the chains. It is read far more often than they are, and kept apart to fit the cache. */
struct chain_state {
    uint32_t merged_into; /* or NO_INDEX */
    uint32_t version;     /* grows with every join */
};

struct chainer {
    size_t count;
    struct linked_nodes linked;
    const struct partners *partners;
    struct chain *chains;
    struct chain_state *states;
};

static uint32_t chain_of(const struct chainer *chainer, uint32_t node)
{
    uint32_t chain = node;
    while (chainer->states[chain].merged_into != NO_INDEX)
        chain = chainer->states[chain].merged_into;
    while (node != chain) {
        const uint32_t next = chainer->states[node].merged_into;
        chainer->states[node].merged_into = chain;
        node = next;
    }
    return chain;
}

static struct join score_join(const struct chainer *chainer, uint32_t index, uint32_t partner)
{
    const struct join_scores scores = score_both_ways(&chainer->chains[index].shape, &chainer->chains[partner].shape);
    const bool goes_after = scores.at[TAIL] != scores.at[HEAD] ? scores.at[TAIL] > scores.at[HEAD] : index < partner;
    return (struct join){scores.at[goes_after ? TAIL : HEAD], partner, chainer->states[partner].version & INT32_MAX,
                         goes_after};
}

static bool is_current(const struct chainer *chainer, const struct join *join)
{
    return join->partner_version == chainer->states[join->partner].version;
}

static bool lists_partner(const struct join *joins, size_t len, uint32_t partner)
{
    while (len > 0 && joins[len - 1].partner != partner)
        len--;
    return len > 0;
}

/* Scores again the joins whose partner has changed, sorts them, and keeps the best. */
static void rescore_joins(const struct chainer *chainer, uint32_t index)
{
    struct chain *chain = &chainer->chains[index];
    struct join *joins = chain->joins;
    for (size_t i = 0; i < chain->join_count; i++) {
        if (is_current(chainer, &joins[i]))
            continue;
        joins[i] = (struct join){.partner = chain_of(chainer, joins[i].partner), .partner_version = UNSCORED};
        prefetch(&chainer->chains[joins[i].partner].shape);
        prefetch(&chainer->chains[joins[i].partner].shape.size);
    }
    for (size_t i = 0; i < chain->join_count; i++)
        if (joins[i].partner_version == UNSCORED)
            prefetch_ends(&chainer->chains[joins[i].partner].shape);
    size_t len = 0;
    for (size_t i = 0; i < chain->join_count; i++) {
        const uint32_t partner = joins[i].partner;
        if (partner == index || lists_partner(joins, len, partner))
            continue;
        const struct join join = joins[i].partner_version == UNSCORED ? score_join(chainer, index, partner) : joins[i];
        size_t at = len;
        for (; at > 0 && joins[at - 1].score < join.score; at--)
            joins[at] = joins[at - 1];
        joins[at] = join;
        len += len < MAX_PARTNERS;
    }
    chain->join_count = len;
}

static void merge_joins(struct chain *chain, const struct chain *partner, struct chain_storage *storage)
{
    struct join pooled[COUNT_OF(storage->joins)];
    assert(chain->join_count + partner->join_count <= COUNT_OF(pooled));
    size_t len = 0;
    for (const struct chain *from = chain; from; from = from == chain ? partner : NULL)
        for (size_t i = 0; i < from->join_count; i++)
            pooled[len++] = (struct join){.partner = from->joins[i].partner, .partner_version = UNSCORED};
    chain->joins = memcpy(storage->joins, pooled, len * sizeof *pooled);
    chain->join_count = len;
}

static void make_best_join(const struct chainer *chainer, struct arena *arena, uint32_t index)
{
    struct chain *chain = &chainer->chains[index];
    const struct join best = chain->joins[0];
    const struct chain *partner = &chainer->chains[best.partner];
    assert(best.partner != index && chainer->states[best.partner].merged_into == NO_INDEX);
    const enum chain_side side = best.partner_goes_after ? TAIL : HEAD;
    const enum chain_side opposite = best.partner_goes_after ? HEAD : TAIL;
    struct chain_end *end = &chain->shape.ends[side];
    chainer->linked.inward[opposite][end->node] = partner->shape.ends[opposite].node;
    chainer->linked.inward[side][partner->shape.ends[opposite].node] = end->node;
    end->node = partner->shape.ends[side].node;
    if (!chain->storage)
        chain->storage = partner->storage ? partner->storage : ARENA_NEW(arena, struct chain_storage);
    measure_ends(&chain->shape, &chainer->linked, chain->storage->unions);
    merge_joins(chain, partner, chain->storage);
    chain->shape.size = add_saturating(chain->shape.size, partner->shape.size);
    chain->samples += partner->samples;
    chainer->states[index].version++;
    chainer->states[best.partner].version++;
    chainer->states[best.partner].merged_into = index;
}

static void score_first_joins(void *context, const struct index_range *range)
{
    const struct chainer *chainer = context;
    for (size_t node = range->first; node < range->end; node++) {
        const struct index_span partners = bucket(&chainer->partners->by_node, node);
        struct chain *chain = &chainer->chains[node];
        chain->joins = ARENA_ARRAY(range->arena, struct join, partners.len);
        for (size_t i = 0; i < partners.len; i++)
            chain->joins[chain->join_count++].partner = partners.items[i];
        rescore_joins(chainer, (uint32_t)node);
    }
}

static void queue_best_join(const struct chainer *chainer, struct arena *arena, struct heap *heap, uint32_t index)
{
    const struct chain *chain = &chainer->chains[index];
    if (chain->join_count)
        heap_push(arena, heap, (struct heap_entry){chain->joins[0].score, index, chainer->states[index].version});
}

/* Groups share no partners, so each can have a thread. */
static bool join_group(void *context, const struct task *task)
{
    const struct chainer *chainer = context;
    struct heap heap = {0};
    for (uint32_t i = 0; i < chainer->count; i++)
        if (chainer->partners->groups.by_node[i] == task->index)
            queue_best_join(chainer, task->arena, &heap, i);
    while (heap.len) {
        const struct heap_entry join = heap_pop(&heap);
        if (chainer->states[join.index].version != join.version)
            continue;
        if (is_current(chainer, &chainer->chains[join.index].joins[0]))
            make_best_join(chainer, task->arena, join.index);
        rescore_joins(chainer, join.index);
        queue_best_join(chainer, task->arena, &heap, join.index);
    }
    return true;
}

struct ranked_chain {
    double density;
    uint32_t head;
};

static int compare_ranked(const void *left, const void *right)
{
    const struct ranked_chain *a = left;
    const struct ranked_chain *b = right;
    return a->density != b->density ? COMPARE(b->density, a->density) : COMPARE(a->head, b->head);
}

static const uint32_t *list_nodes(struct arena *arena, const struct chainer *chainer)
{
    VEC(struct ranked_chain) ranked = {0};
    for (size_t i = 0; i < chainer->count; i++) {
        const struct chain *chain = &chainer->chains[i];
        const double density = chain->samples / (double)max_u64(chain->shape.size, 1);
        if (chainer->states[i].merged_into == NO_INDEX)
            VEC_PUSH(arena, ranked, (struct ranked_chain){density, chain->shape.ends[HEAD].node});
    }
    VEC_SORT(ranked, compare_ranked);
    uint32_t *order = ARENA_ARRAY(arena, uint32_t, chainer->count);
    size_t len = 0;
    for (size_t i = 0; i < ranked.len; i++) {
        for (uint32_t node = ranked.items[i].head; node != NO_INDEX; node = chainer->linked.inward[HEAD][node]) {
            assert(len < chainer->count);
            order[len++] = node;
        }
    }
    assert(len == chainer->count);
    return order;
}

const uint32_t *chain_nodes(struct arena *arena, const struct graph *graph, const struct episode_set *sets,
                            const struct partners *partners, size_t jobs)
{
    const size_t count = graph->nodes.len;
    struct chainer chainer = {
        .count = count,
        .linked = {graph->nodes.items, sets, {new_index_array(arena, count), new_index_array(arena, count)}},
        .partners = partners,
        .chains = ARENA_ARRAY(arena, struct chain, count),
        .states = ARENA_ARRAY(arena, struct chain_state, count),
    };
    for (uint32_t i = 0; i < count; i++) {
        struct chain *chain = &chainer.chains[i];
        chain->shape = (struct chain_shape){{{.node = i}, {.node = i}}, graph->nodes.items[i].size};
        chain->samples = graph->nodes.items[i].samples;
        measure_ends(&chain->shape, &chainer.linked, NULL);
        chainer.states[i] = (struct chain_state){NO_INDEX, UNSCORED + 1};
    }
    parallel_ranges(arena, jobs, (struct ranges){count, NODES_PER_RANGE}, score_first_joins, &chainer);
    parallel_for(arena, &(struct diag){0}, jobs, partners->groups.count, join_group, &chainer);
    return list_nodes(arena, &chainer);
}
