#include "order/chains.h"

#include "base/parallel.h"
#include "order/seams.h"

enum { MAX_PARTNERS = 24, NODES_PER_TASK = 512, UNJUDGED = 0 };

/* A join that a chain could make. It holds for as long as neither chain changes. */
struct prospect {
    double worth;
    uint32_t partner;
    uint32_t partner_version : 31;
    bool partner_goes_after : 1;
};

/* A chain of several nodes passes this on from join to join. */
struct room {
    struct episode_set unions[SIDE_COUNT * DEPTH_COUNT];
    struct prospect prospects[2 * MAX_PARTNERS];
};

/* Each node starts a chain of the same index. */
struct chain {
    struct outline outline;
    struct room *room;
    struct prospect *prospects; /* best first */
    size_t prospect_count;
    double samples;
};

/* Apart from the chains, since it is read far more often and then fits the cache. */
struct standing {
    uint32_t absorbed_by; /* or NO_INDEX */
    uint32_t version;     /* grows with every join */
};

struct chainer {
    size_t count;
    struct linked_nodes linked;
    const struct partners *partners;
    struct chain *chains;
    struct standing *standings;
};

/* A chain's best prospect, as it was at `version`. */
struct join {
    double worth;
    uint32_t chain;
    uint32_t version;
};

struct heap {
    VEC_FIELDS(struct join);
};

static bool is_better(const struct join *a, const struct join *b)
{
    return a->worth != b->worth ? a->worth > b->worth : a->chain < b->chain;
}

static void heap_push(struct arena *arena, struct heap *heap, struct join join)
{
    size_t at = heap->len;
    VEC_PUSH(arena, *heap, join);
    struct join *joins = heap->items;
    for (; at > 0 && is_better(&join, &joins[(at - 1) / 2]); at = (at - 1) / 2)
        joins[at] = joins[(at - 1) / 2];
    joins[at] = join;
}

static struct join heap_pop(struct heap *heap)
{
    struct join *joins = heap->items;
    const struct join best = joins[0];
    const size_t len = --heap->len;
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

static uint32_t chain_of(const struct chainer *chainer, uint32_t node)
{
    uint32_t chain = node;
    while (chainer->standings[chain].absorbed_by != NO_INDEX)
        chain = chainer->standings[chain].absorbed_by;
    while (node != chain) {
        const uint32_t next = chainer->standings[node].absorbed_by;
        chainer->standings[node].absorbed_by = chain;
        node = next;
    }
    return chain;
}

static struct prospect judge_join(const struct chainer *chainer, uint32_t index, uint32_t partner)
{
    const struct seam_worths worths = judge_seams(&chainer->chains[index].outline, &chainer->chains[partner].outline);
    const bool goes_after = worths.at[TAIL] != worths.at[HEAD] ? worths.at[TAIL] > worths.at[HEAD] : index < partner;
    return (struct prospect){worths.at[goes_after ? TAIL : HEAD], partner,
                             chainer->standings[partner].version & INT32_MAX, goes_after};
}

static bool is_current(const struct chainer *chainer, const struct prospect *prospect)
{
    return prospect->partner_version == chainer->standings[prospect->partner].version;
}

static bool lists_partner(const struct prospect *prospects, size_t len, uint32_t partner)
{
    while (len > 0 && prospects[len - 1].partner != partner)
        len--;
    return len > 0;
}

/* Also forgets all but the best partners, which bounds the time for the next review. */
static void review_prospects(const struct chainer *chainer, uint32_t index)
{
    struct chain *chain = &chainer->chains[index];
    struct prospect *prospects = chain->prospects;
    for (size_t i = 0; i < chain->prospect_count; i++) {
        if (is_current(chainer, &prospects[i]))
            continue;
        prospects[i] =
            (struct prospect){.partner = chain_of(chainer, prospects[i].partner), .partner_version = UNJUDGED};
        __builtin_prefetch(&chainer->chains[prospects[i].partner].outline);
        __builtin_prefetch(&chainer->chains[prospects[i].partner].outline.size);
    }
    for (size_t i = 0; i < chain->prospect_count; i++)
        if (prospects[i].partner_version == UNJUDGED)
            fetch_ends(&chainer->chains[prospects[i].partner].outline);
    size_t len = 0;
    for (size_t i = 0; i < chain->prospect_count; i++) {
        const uint32_t partner = prospects[i].partner;
        if (partner == index || lists_partner(prospects, len, partner))
            continue;
        const struct prospect prospect =
            prospects[i].partner_version == UNJUDGED ? judge_join(chainer, index, partner) : prospects[i];
        size_t at = len;
        for (; at > 0 && prospects[at - 1].worth < prospect.worth; at--)
            prospects[at] = prospects[at - 1];
        prospects[at] = prospect;
        len += len < MAX_PARTNERS;
    }
    chain->prospect_count = len;
}

static void pool_prospects(struct chain *chain, const struct chain *partner, struct room *room)
{
    struct prospect pooled[COUNT_OF(room->prospects)];
    size_t len = 0;
    for (const struct chain *from = chain; from; from = from == chain ? partner : NULL)
        for (size_t i = 0; i < from->prospect_count; i++)
            pooled[len++] = (struct prospect){.partner = from->prospects[i].partner, .partner_version = UNJUDGED};
    chain->prospects = memcpy(room->prospects, pooled, len * sizeof *pooled);
    chain->prospect_count = len;
}

static void make_best_join(const struct chainer *chainer, struct arena *arena, uint32_t index)
{
    struct chain *chain = &chainer->chains[index];
    const struct prospect best = chain->prospects[0];
    const struct chain *partner = &chainer->chains[best.partner];
    const enum side side = best.partner_goes_after ? TAIL : HEAD;
    const enum side opposite = best.partner_goes_after ? HEAD : TAIL;
    struct chain_end *end = &chain->outline.ends[side];
    chainer->linked.inward[opposite][end->node] = partner->outline.ends[opposite].node;
    chainer->linked.inward[side][partner->outline.ends[opposite].node] = end->node;
    end->node = partner->outline.ends[side].node;
    if (!chain->room)
        chain->room = partner->room ? partner->room : ARENA_NEW(arena, struct room);
    survey_ends(&chain->outline, &chainer->linked, chain->room->unions);
    pool_prospects(chain, partner, chain->room);
    chain->outline.size = add_saturating(chain->outline.size, partner->outline.size);
    chain->samples += partner->samples;
    chainer->standings[index].version++;
    chainer->standings[best.partner].version++;
    chainer->standings[best.partner].absorbed_by = index;
}

static bool find_first_prospects(void *context, const struct task *task)
{
    const struct chainer *chainer = context;
    const size_t first = task->index * NODES_PER_TASK;
    for (size_t node = first; node < first + NODES_PER_TASK && node < chainer->count; node++) {
        const struct index_span partners = bucket(&chainer->partners->by_node, node);
        struct chain *chain = &chainer->chains[node];
        chain->prospects = ARENA_ARRAY(task->arena, struct prospect, partners.len);
        for (size_t i = 0; i < partners.len; i++)
            chain->prospects[chain->prospect_count++].partner = partners.items[i];
        review_prospects(chainer, (uint32_t)node);
    }
    return true;
}

static void offer_best_join(const struct chainer *chainer, struct arena *arena, struct heap *heap, uint32_t index)
{
    const struct chain *chain = &chainer->chains[index];
    if (chain->prospect_count)
        heap_push(arena, heap, (struct join){chain->prospects[0].worth, index, chainer->standings[index].version});
}

/* Groups share no partners, so each can have a thread. */
static bool join_group(void *context, const struct task *task)
{
    const struct chainer *chainer = context;
    struct heap heap = {0};
    for (uint32_t i = 0; i < chainer->count; i++)
        if (chainer->partners->groups.by_node[i] == task->index)
            offer_best_join(chainer, task->arena, &heap, i);
    while (heap.len) {
        const struct join join = heap_pop(&heap);
        if (chainer->standings[join.chain].version != join.version)
            continue;
        if (is_current(chainer, &chainer->chains[join.chain].prospects[0]))
            make_best_join(chainer, task->arena, join.chain);
        review_prospects(chainer, join.chain);
        offer_best_join(chainer, task->arena, &heap, join.chain);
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
        const double density = chain->samples / (double)max_u64(chain->outline.size, 1);
        if (chainer->standings[i].absorbed_by == NO_INDEX)
            VEC_PUSH(arena, ranked, (struct ranked_chain){density, chain->outline.ends[HEAD].node});
    }
    VEC_SORT(ranked, compare_ranked);
    uint32_t *order = ARENA_ARRAY(arena, uint32_t, chainer->count);
    for (size_t i = 0, len = 0; i < ranked.len; i++)
        for (uint32_t node = ranked.items[i].head; node != NO_INDEX; node = chainer->linked.inward[HEAD][node])
            order[len++] = node;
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
        .standings = ARENA_ARRAY(arena, struct standing, count),
    };
    for (uint32_t i = 0; i < count; i++) {
        struct chain *chain = &chainer.chains[i];
        chain->outline = (struct outline){{{.node = i}, {.node = i}}, graph->nodes.items[i].size};
        chain->samples = graph->nodes.items[i].samples;
        survey_ends(&chain->outline, &chainer.linked, NULL);
        chainer.standings[i] = (struct standing){NO_INDEX, UNJUDGED + 1};
    }
    parallel_for(arena, &(struct diag){0}, jobs, count / NODES_PER_TASK + 1, find_first_prospects, &chainer);
    parallel_for(arena, &(struct diag){0}, jobs, partners->groups.count, join_group, &chainer);
    return list_nodes(arena, &chainer);
}
