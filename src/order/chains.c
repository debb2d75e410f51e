#include "order/chains.h"

enum { PAGE_BYTES = 4096, MAX_PARTNERS = 24 };

/*
 * Where the page boundaries will fall is not known. So a join is judged with the boundary at each of a few places:
 * `depths[k]` bytes into one chain, which leaves the page's other `depths[DEPTH_COUNT - 1 - k]` bytes to the other.
 */
enum { DEPTH_COUNT = 2 };
static const uint64_t depths[DEPTH_COUNT] = {PAGE_BYTES / 4, PAGE_BYTES * 3 / 4};

enum side { HEAD, TAIL, SIDE_COUNT };

struct chain_end {
    const struct episode_set *within[DEPTH_COUNT]; /* the episodes that run code within each depth */
    uint64_t gap;                                  /* from this end to the nearest call */
    uint32_t count;                                /* summed over the depths */
    uint32_t node;
};

/* Each node starts a chain of the same index. */
struct chain {
    struct chain_end ends[SIDE_COUNT];
    struct episode_set *unions; /* room for each end and depth; a lone node's own set serves for all */
    uint64_t size;
    double samples;
    uint32_t version; /* changes with every join */
};

struct join {
    double worth;
    uint32_t chain;
    uint32_t version;
    uint32_t partner;
    uint32_t partner_version;
    enum side side; /* of `chain`, at which the partner goes */
};

struct chainer {
    struct arena *arena;
    const struct graph *graph;
    const struct episode_set *sets;
    struct chain *chains;
    struct index_vec *partners;
    uint32_t *inward[SIDE_COUNT]; /* by node: the next one when going in from that side */
    uint32_t *absorbed_by;        /* by chain, or NO_INDEX */
    uint32_t *last_seen;          /* by chain: the search that last met it */
    uint32_t search;
    VEC(struct join) heap; /* each chain's best join, some of them out of date */
};

static bool is_better(const struct join *a, const struct join *b)
{
    return a->worth != b->worth ? a->worth > b->worth : a->chain < b->chain;
}

static void heap_push(struct chainer *chainer, struct join join)
{
    size_t at = chainer->heap.len;
    VEC_PUSH(chainer->arena, chainer->heap, join);
    struct join *joins = chainer->heap.items;
    for (; at > 0 && is_better(&join, &joins[(at - 1) / 2]); at = (at - 1) / 2)
        joins[at] = joins[(at - 1) / 2];
    joins[at] = join;
}

static struct join heap_pop(struct chainer *chainer)
{
    struct join *joins = chainer->heap.items;
    const struct join best = joins[0];
    const size_t len = --chainer->heap.len;
    size_t at = 0;
    for (size_t child = 1; child < len; at = child, child = 2 * at + 1) {
        child += child + 1 < len && is_better(&joins[child + 1], &joins[child]);
        if (!is_better(&joins[child], &joins[len]))
            break;
        joins[at] = joins[child];
    }
    joins[at] = joins[len];
    return best;
}

static void survey_end(const struct chainer *chainer, struct chain *chain, enum side side)
{
    const struct graph_node *nodes = chainer->graph->nodes.items;
    struct chain_end *end = &chain->ends[side];
    end->gap = side == HEAD ? nodes[end->node].before_calls : nodes[end->node].after_calls;
    end->count = 0;
    const struct episode_set *within = &chainer->sets[end->node];
    uint64_t distance = nodes[end->node].size;
    uint32_t next = chainer->inward[side][end->node];
    for (size_t k = 0; k < DEPTH_COUNT; k++) {
        for (; next != NO_INDEX && distance <= depths[k]; next = chainer->inward[side][next]) {
            struct episode_set *wider = &chain->unions[(size_t)side * DEPTH_COUNT + k];
            episodes_unite(wider, within, &chainer->sets[next]);
            within = wider;
            distance = add_saturating(distance, nodes[next].size);
        }
        end->within[k] = within;
        end->count += episodes_count(within);
    }
}

/* Most ends have one set for all depths, so the same two are often compared again. */
struct comparison {
    const struct episode_set *a;
    const struct episode_set *b;
    uint32_t shared;
};

static uint32_t count_shared(struct comparison *last, const struct episode_set *a, const struct episode_set *b)
{
    if (!(last->a == a && last->b == b) && !(last->a == b && last->b == a))
        *last = (struct comparison){a, b, episodes_shared(a, b)};
    return last->shared;
}

/* Pages saved, for each page wasted. The small terms let code that no episode reached join its own kind. */
static double worth_of_join(struct comparison *last, const struct chain *first, const struct chain *second)
{
    const struct chain_end *tail = &first->ends[TAIL];
    const struct chain_end *head = &second->ends[HEAD];
    uint32_t shared = 0;
    for (size_t k = 0; k < DEPTH_COUNT; k++)
        shared += count_shared(last, tail->within[k], head->within[DEPTH_COUNT - 1 - k]);
    const uint64_t wasted = (head->count - shared) * min_u64(first->size, PAGE_BYTES) +
                            (tail->count - shared) * min_u64(second->size, PAGE_BYTES);
    /* Between joins that are otherwise equal, the one that puts calls nearest the seam wins. */
    const double gap = (double)tail->gap + (double)head->gap;
    const double nearness = 1 + 2 / (256 + gap);
    return nearness * (shared + 0.05) / ((double)wasted / (double)PAGE_BYTES + 1);
}

static uint32_t chain_of(const struct chainer *chainer, uint32_t node)
{
    uint32_t chain = node;
    while (chainer->absorbed_by[chain] != NO_INDEX)
        chain = chainer->absorbed_by[chain];
    while (node != chain) {
        const uint32_t next = chainer->absorbed_by[node];
        chainer->absorbed_by[node] = chain;
        node = next;
    }
    return chain;
}

static struct join join_with(const struct chainer *chainer, uint32_t index, uint32_t partner)
{
    const struct chain *chain = &chainer->chains[index];
    const struct chain *other = &chainer->chains[partner];
    struct comparison last = {0};
    const double after = worth_of_join(&last, chain, other);
    const double before = worth_of_join(&last, other, chain);
    const bool goes_after = after != before ? after > before : index < partner;
    return (struct join){goes_after ? after : before, index, chain->version, partner, other->version,
                         goes_after ? TAIL : HEAD};
}

/* Waiting for these takes longer than comparing them. */
static void fetch_ends(const struct chain *chain)
{
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        for (size_t k = 0; k < DEPTH_COUNT; k++) {
            __builtin_prefetch(&chain->ends[side].within[k]->words[0]);
            __builtin_prefetch(&chain->ends[side].within[k]->words[EPISODE_WORDS / 2]);
            __builtin_prefetch(&chain->ends[side].within[k]->words[EPISODE_WORDS - 1]);
        }
    }
}

/* Also forgets all but the best partners, which bounds the time for the next search. */
static void offer_best_join(struct chainer *chainer, uint32_t index)
{
    struct index_vec *partners = &chainer->partners[index];
    struct join best[MAX_PARTNERS + 1];
    size_t len = 0;
    chainer->last_seen[index] = ++chainer->search;
    for (size_t i = 0; i < partners->len; i++) {
        partners->items[i] = chain_of(chainer, partners->items[i]);
        __builtin_prefetch(&chainer->chains[partners->items[i]]);
        __builtin_prefetch(&chainer->chains[partners->items[i]].version);
    }
    for (size_t i = 0; i < partners->len; i++)
        fetch_ends(&chainer->chains[partners->items[i]]);
    for (size_t i = 0; i < partners->len; i++) {
        const uint32_t partner = partners->items[i];
        if (chainer->last_seen[partner] == chainer->search)
            continue;
        chainer->last_seen[partner] = chainer->search;
        const struct join join = join_with(chainer, index, partner);
        size_t at = len;
        for (; at > 0 && best[at - 1].worth < join.worth; at--)
            best[at] = best[at - 1];
        best[at] = join;
        len += len < MAX_PARTNERS;
    }
    partners->len = len;
    for (size_t i = 0; i < len; i++)
        partners->items[i] = best[i].partner;
    if (len > 0)
        heap_push(chainer, best[0]);
}

static void make_join(struct chainer *chainer, const struct join *join)
{
    const enum side side = join->side;
    const enum side opposite = side == HEAD ? TAIL : HEAD;
    struct chain *chain = &chainer->chains[join->chain];
    struct chain *partner = &chainer->chains[join->partner];
    chainer->inward[opposite][chain->ends[side].node] = partner->ends[opposite].node;
    chainer->inward[side][partner->ends[opposite].node] = chain->ends[side].node;
    chain->ends[side].node = partner->ends[side].node;
    if (!chain->unions)
        chain->unions = partner->unions
                            ? partner->unions
                            : ARENA_ARRAY(chainer->arena, struct episode_set, (size_t)SIDE_COUNT * DEPTH_COUNT);
    survey_end(chainer, chain, HEAD);
    survey_end(chainer, chain, TAIL);
    chain->size = add_saturating(chain->size, partner->size);
    chain->samples += partner->samples;
    chain->version++;
    partner->version++;

    chainer->absorbed_by[join->partner] = join->chain;
    const struct index_vec *inherited = &chainer->partners[join->partner];
    for (size_t i = 0; i < inherited->len; i++)
        VEC_PUSH(chainer->arena, chainer->partners[join->chain], inherited->items[i]);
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

static void list_nodes(const struct chainer *chainer, uint32_t *order)
{
    VEC(struct ranked_chain) ranked = {0};
    for (size_t i = 0; i < chainer->graph->nodes.len; i++) {
        const struct chain *chain = &chainer->chains[i];
        if (chainer->absorbed_by[i] == NO_INDEX)
            VEC_PUSH(chainer->arena, ranked,
                     (struct ranked_chain){chain->samples / (double)max_u64(chain->size, 1), chain->ends[HEAD].node});
    }
    VEC_SORT(ranked, compare_ranked);
    for (size_t i = 0; i < ranked.len; i++)
        for (uint32_t node = ranked.items[i].head; node != NO_INDEX; node = chainer->inward[HEAD][node])
            *order++ = node;
}

const uint32_t *chain_nodes(struct arena *arena, const struct graph *graph, const struct episode_set *sets,
                            struct index_vec *partners)
{
    const size_t count = graph->nodes.len;
    struct chainer chainer = {
        .arena = arena,
        .graph = graph,
        .sets = sets,
        .chains = ARENA_ARRAY(arena, struct chain, count),
        .partners = partners,
        .inward = {new_index_array(arena, count), new_index_array(arena, count)},
        .absorbed_by = new_index_array(arena, count),
        .last_seen = ARENA_ARRAY(arena, uint32_t, count),
    };
    for (uint32_t i = 0; i < count; i++) {
        struct chain *chain = &chainer.chains[i];
        chain->size = graph->nodes.items[i].size;
        chain->samples = graph->nodes.items[i].samples;
        chain->ends[HEAD].node = chain->ends[TAIL].node = i;
        survey_end(&chainer, chain, HEAD);
        survey_end(&chainer, chain, TAIL);
    }
    for (uint32_t i = 0; i < count; i++)
        offer_best_join(&chainer, i);

    while (chainer.heap.len) {
        const struct join join = heap_pop(&chainer);
        if (chainer.chains[join.chain].version != join.version)
            continue;
        if (chainer.chains[join.partner].version == join.partner_version)
            make_join(&chainer, &join);
        offer_best_join(&chainer, join.chain);
    }
    uint32_t *order = ARENA_ARRAY(arena, uint32_t, count);
    list_nodes(&chainer, order);
    return order;
}
