/*
 * Ext-TSP, after Newell and Pupyrev, "Improved Basic Block Reordering" (2018). An order is scored by its edges. One
 * that falls through earns its whole count, and a jump earns a part of it that shrinks to nothing with its length.
 *
 * Each block starts as a chain of one, and the two chains whose merge gains most are merged, until no merge gains. A
 * merge may cut one chain in two and put the pieces on either side of the other. That mends early choices:
 *
 *     a -> b -> d    60 times        a b d is chained first, which leaves c to jump out and back.
 *     a -> c -> d    40 times        Cutting it after b gives a b c d, where only two edges jump, and not far.
 *
 * A block knows its offset in its chain, so a merge is scored from the edges that it changes, without being made.
 */
#include "layout/blocks/ext_tsp.h"

#include <assert.h>

#include "base/heap.h"

enum {
    /* A jump that is longer leaves the cache lines that the processor is about to fetch. These are the paper's. */
    FORWARD_REACH = 1024,
    BACKWARD_REACH = 640,
    /* What a block's closing branch is likely to take. */
    BRANCH_SIZE = 2,
    /* A chain is scored against all its neighbours after each merge, so these bound the time that a block can cost. */
    MAX_CHAIN_BLOCKS = 512,
    MAX_CUT_BLOCKS = 128,
    /* A chain of so few is cut at every block. A longer one is cut only where the other chain would fall in or out. */
    MAX_FREELY_CUT_BLOCKS = 16,
};

static const double JUMP_WEIGHT = 0.1;
/* A block with one successor that falls through spares an instruction too. */
static const double UNCONDITIONAL_WEIGHT = 1.05;

struct chained_block {
    uint32_t chain;
    uint32_t next; /* in that, or NO_INDEX */
    uint64_t offset;
    uint64_t size;
    double bond; /* the least that is lost if the block before it no longer falls into it */
};

struct weighted_edge {
    uint32_t from;
    uint32_t to;
    double as_jump; /* its score if the jump has no length */
    double as_fall_through;
};

/* Each block starts a chain of the same index. */
struct block_chain {
    uint32_t head;
    uint32_t tail;
    uint32_t block_count; /* 0 once it is part of another */
    uint64_t size;
    double count;
    double turn;            /* what is won if its tail comes to fall into its head */
    struct index_vec edges; /* within it; kept only while it may be cut */
    struct index_vec pairs;
};

enum chain_piece { FRONT, BACK, OTHER, PIECE_COUNT };

/* Chain `cut` is parted at offset `at` into FRONT and BACK. At its size, BACK is empty. */
struct chain_merge {
    uint32_t cut;
    uint32_t other;
    uint64_t at;
    const enum chain_piece *pieces;
    double gain;
};

static const enum chain_piece piece_orders[][PIECE_COUNT] = {
    {FRONT, OTHER, BACK}, {OTHER, BACK, FRONT}, {BACK, FRONT, OTHER}};

/* Two chains with edges between them. */
struct chain_pair {
    uint32_t chains[2];
    struct index_vec edges; /* empty once the pair is gone */
    uint32_t version;
    double most; /* that those edges can earn */
    struct chain_merge best;
};

struct merger {
    struct arena *arena;
    struct chained_block *blocks;
    struct block_chain *chains;
    VEC(struct weighted_edge) edges;
    VEC(struct chain_pair) pairs;
    uint32_t *pair_by_partner; /* NO_INDEX but during a merge */
    struct heap heap;
};

static double edge_score(const struct weighted_edge *edge, uint64_t source_end, uint64_t target)
{
    if (source_end == target)
        return edge->as_fall_through;
    const uint64_t length = target > source_end ? target - source_end : source_end - target;
    const uint64_t reach = target > source_end ? FORWARD_REACH : BACKWARD_REACH;
    return length < reach ? edge->as_jump * (1 - (double)length / (double)reach) : 0;
}

static enum chain_piece piece_of(const struct chain_merge *merge, const struct chained_block *block)
{
    return block->chain == merge->other ? OTHER : block->offset < merge->at ? FRONT : BACK;
}

/* What the merge adds to the offsets in each piece. */
static void find_shifts(uint64_t shifts[PIECE_COUNT], const struct merger *merger, const struct chain_merge *merge)
{
    const uint64_t sizes[] = {[FRONT] = merge->at,
                              [BACK] = merger->chains[merge->cut].size - merge->at,
                              [OTHER] = merger->chains[merge->other].size};
    uint64_t start = 0;
    for (size_t i = 0; i < PIECE_COUNT; i++) {
        const enum chain_piece piece = merge->pieces[i];
        shifts[piece] = start - (piece == BACK ? merge->at : 0);
        start += sizes[piece];
    }
}

static double gain_on_edges(const struct merger *merger, const struct chain_merge *merge, const struct index_vec *edges)
{
    uint64_t shifts[PIECE_COUNT];
    find_shifts(shifts, merger, merge);
    double gain = 0;
    for (size_t i = 0; i < edges->len; i++) {
        const struct weighted_edge *edge = &merger->edges.items[edges->items[i]];
        const struct chained_block *from = &merger->blocks[edge->from];
        const struct chained_block *to = &merger->blocks[edge->to];
        const enum chain_piece from_piece = piece_of(merge, from);
        const enum chain_piece to_piece = piece_of(merge, to);
        if (from_piece == to_piece)
            continue;
        gain += edge_score(edge, from->offset + from->size + shifts[from_piece], to->offset + shifts[to_piece]);
        if (from->chain == to->chain)
            gain -= edge_score(edge, from->offset + from->size, to->offset);
    }
    return gain;
}

/* Scoring the edges within the cut chain is slow, so `hope` says roughly how much they can add. */
static void try_merge(const struct merger *merger, struct chain_pair *pair, struct chain_merge merge, double hope)
{
    const struct block_chain *cut = &merger->chains[merge.cut];
    if ((cut->head == 0 && merge.pieces[0] != FRONT) ||
        (merger->chains[merge.other].head == 0 && merge.pieces[0] != OTHER) || pair->most + hope <= pair->best.gain)
        return;
    merge.gain = gain_on_edges(merger, &merge, &pair->edges);
    if (merge.at < cut->size && merge.gain + hope > pair->best.gain)
        merge.gain += gain_on_edges(merger, &merge, &cut->edges);
    else
        merge.gain += hope;
    if (merge.gain > pair->best.gain)
        pair->best = merge;
}

static void try_cut_before(const struct merger *merger, struct chain_pair *pair, size_t side, uint32_t block)
{
    const struct block_chain *cut = &merger->chains[pair->chains[side]];
    for (size_t i = 0; i < COUNT_OF(piece_orders) && block != NO_INDEX && block != cut->head; i++)
        try_merge(merger, pair,
                  (struct chain_merge){pair->chains[side], pair->chains[!side], merger->blocks[block].offset,
                                       piece_orders[i], 0},
                  (piece_orders[i][0] == FRONT ? 0 : cut->turn) - merger->blocks[block].bond);
}

static void try_cuts(const struct merger *merger, struct chain_pair *pair, size_t side)
{
    const struct block_chain *cut = &merger->chains[pair->chains[side]];
    const struct block_chain *other = &merger->chains[pair->chains[!side]];
    if (cut->block_count <= MAX_FREELY_CUT_BLOCKS) {
        for (uint32_t i = cut->head; i != NO_INDEX; i = merger->blocks[i].next)
            try_cut_before(merger, pair, side, i);
        return;
    }
    for (size_t i = 0; i < pair->edges.len && cut->block_count <= MAX_CUT_BLOCKS; i++) {
        const struct weighted_edge *edge = &merger->edges.items[pair->edges.items[i]];
        if (edge->to == other->head)
            try_cut_before(merger, pair, side, merger->blocks[edge->from].next);
        else if (edge->from == other->tail)
            try_cut_before(merger, pair, side, edge->to);
    }
}

/* On a tie the earlier merge stays, which keeps the compiler's order. */
static void score_pair(struct merger *merger, uint32_t index)
{
    struct chain_pair *pair = &merger->pairs.items[index];
    const struct block_chain *chains[] = {&merger->chains[pair->chains[0]], &merger->chains[pair->chains[1]]};
    pair->version++;
    pair->best.gain = 0;
    if (chains[0]->block_count + chains[1]->block_count > MAX_CHAIN_BLOCKS)
        return;
    pair->most = 0;
    for (size_t i = 0; i < pair->edges.len; i++)
        pair->most += merger->edges.items[pair->edges.items[i]].as_fall_through;
    const size_t first = chains[1]->head < chains[0]->head;
    for (size_t side = first, turn = 0; turn < 2; side = !side, turn++)
        try_merge(merger, pair,
                  (struct chain_merge){pair->chains[side], pair->chains[!side], chains[side]->size, piece_orders[0], 0},
                  0);
    try_cuts(merger, pair, first);
    try_cuts(merger, pair, !first);
    if (pair->best.gain > 0)
        heap_push(merger->arena, &merger->heap, (struct heap_entry){pair->best.gain, index, pair->version});
}

static void move_indices(struct arena *arena, struct index_vec *to, struct index_vec *from)
{
    for (size_t i = 0; i < from->len; i++)
        VEC_PUSH(arena, *to, from->items[i]);
    from->len = 0;
}

/* Makes one chain of the pieces, under the index of the one that is cut. */
static void splice_blocks(struct merger *merger, const struct chain_merge *merge)
{
    struct block_chain *chain = &merger->chains[merge->cut];
    struct block_chain *other = &merger->chains[merge->other];
    uint32_t last_in_front = chain->head;
    while (merger->blocks[last_in_front].offset + merger->blocks[last_in_front].size < merge->at)
        last_in_front = merger->blocks[last_in_front].next;
    const uint32_t heads[] = {
        [FRONT] = chain->head, [BACK] = merger->blocks[last_in_front].next, [OTHER] = other->head};
    merger->blocks[last_in_front].next = NO_INDEX;

    uint32_t *end = &chain->head;
    chain->size = 0;
    for (size_t i = 0; i < PIECE_COUNT; i++) {
        for (*end = heads[merge->pieces[i]]; *end != NO_INDEX; end = &merger->blocks[*end].next) {
            struct chained_block *block = &merger->blocks[*end];
            block->chain = merge->cut;
            block->bond = 0;
            block->offset = chain->size;
            chain->size += block->size;
            chain->tail = *end;
        }
    }
    chain->block_count += other->block_count;
    chain->count += other->count;
    other->block_count = 0;
}

static void find_bonds(struct merger *merger, struct block_chain *chain)
{
    chain->turn = 0;
    for (size_t i = 0; i < chain->edges.len; i++) {
        const struct weighted_edge *edge = &merger->edges.items[chain->edges.items[i]];
        if (merger->blocks[edge->from].next == edge->to)
            merger->blocks[edge->to].bond += edge->as_fall_through - edge->as_jump;
        if (edge->from == chain->tail && edge->to == chain->head)
            chain->turn += edge->as_fall_through;
    }
}

static uint32_t partner_in(const struct chain_pair *pair, uint32_t chain)
{
    return pair->chains[pair->chains[0] == chain];
}

/* Drops the chain's pairs that are gone, and makes one of those that have the same partner. */
static void tidy_pairs(struct merger *merger, uint32_t chain)
{
    struct index_vec *pairs = &merger->chains[chain].pairs;
    size_t kept = 0;
    for (size_t i = 0; i < pairs->len; i++) {
        struct chain_pair *pair = &merger->pairs.items[pairs->items[i]];
        if (pair->edges.len == 0)
            continue;
        uint32_t *twin = &merger->pair_by_partner[partner_in(pair, chain)];
        if (*twin == NO_INDEX)
            *twin = pairs->items[kept++] = pairs->items[i];
        else
            move_indices(merger->arena, &merger->pairs.items[*twin].edges, &pair->edges);
    }
    pairs->len = kept;
    for (size_t i = 0; i < kept; i++)
        merger->pair_by_partner[partner_in(&merger->pairs.items[pairs->items[i]], chain)] = NO_INDEX;
}

static void merge_pair(struct merger *merger, struct chain_pair *pair)
{
    const struct chain_merge merge = pair->best;
    struct block_chain *chain = &merger->chains[merge.cut];
    struct block_chain *other = &merger->chains[merge.other];
    splice_blocks(merger, &merge);
    if (chain->block_count <= MAX_CUT_BLOCKS) {
        move_indices(merger->arena, &chain->edges, &other->edges);
        move_indices(merger->arena, &chain->edges, &pair->edges);
        find_bonds(merger, chain);
    }
    pair->edges.len = 0;

    for (size_t i = 0; i < other->pairs.len; i++) {
        uint32_t *chains = merger->pairs.items[other->pairs.items[i]].chains;
        chains[chains[1] == merge.other] = merge.cut;
    }
    /* The longer list is kept, so that a block with very many edges is not copied at each merge. */
    if (other->pairs.len > chain->pairs.len) {
        const struct index_vec longer = other->pairs;
        other->pairs = chain->pairs;
        chain->pairs = longer;
    }
    move_indices(merger->arena, &chain->pairs, &other->pairs);
    tidy_pairs(merger, merge.cut);
    for (size_t i = 0; i < chain->pairs.len; i++)
        score_pair(merger, chain->pairs.items[i]);
}

static void add_edge(struct merger *merger, const struct flow_graph *graph, size_t index)
{
    const struct flow_edge *edge = &graph->edges.items[index];
    const bool has_sibling =
        (index > 0 && edge[-1].from == edge->from) || (index + 1 < graph->edges.len && edge[1].from == edge->from);
    const double weight = edge->kind == EDGE_INDIRECT ? JUMP_WEIGHT : has_sibling ? 1 : UNCONDITIONAL_WEIGHT;
    struct chain_pair pair = {.chains = {edge->from, edge->to}};
    VEC_PUSH(merger->arena, pair.edges, (uint32_t)merger->edges.len);
    VEC_PUSH(
        merger->arena, merger->edges,
        (struct weighted_edge){edge->from, edge->to, JUMP_WEIGHT * (double)edge->count, weight * (double)edge->count});
    for (size_t side = 0; side < 2; side++)
        VEC_PUSH(merger->arena, merger->chains[pair.chains[side]].pairs, (uint32_t)merger->pairs.len);
    VEC_PUSH(merger->arena, merger->pairs, pair);
}

struct ranked_edge {
    uint64_t count;
    uint32_t index;
};

static int compare_counts(const void *left, const void *right)
{
    const struct ranked_edge *a = left;
    const struct ranked_edge *b = right;
    return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->index, b->index);
}

/* No chain could hold all the neighbours of a large switch, so only a block's heaviest edges are scored. */
static const bool *choose_edges(struct arena *arena, const struct flow_graph *graph, const bool *is_included)
{
    VEC(struct ranked_edge) ranked = {0};
    for (uint32_t i = 0; i < graph->edges.len; i++) {
        const struct flow_edge *edge = &graph->edges.items[i];
        if (edge->count && edge->from != edge->to && is_included[edge->from] && is_included[edge->to])
            VEC_PUSH(arena, ranked, (struct ranked_edge){edge->count, i});
    }
    if (ranked.len > MAX_CHAIN_BLOCKS)
        VEC_SORT(ranked, compare_counts);
    bool *is_chosen = ARENA_ARRAY(arena, bool, graph->edges.len);
    uint32_t *degrees = ARENA_ARRAY(arena, uint32_t, graph->blocks.len);
    for (size_t i = 0; i < ranked.len; i++) {
        const struct flow_edge *edge = &graph->edges.items[ranked.items[i].index];
        const bool has_room = degrees[edge->from] < MAX_CHAIN_BLOCKS && degrees[edge->to] < MAX_CHAIN_BLOCKS;
        is_chosen[ranked.items[i].index] = has_room;
        degrees[edge->from] += has_room;
        degrees[edge->to] += has_room;
    }
    return is_chosen;
}

static int compare_density(const void *left, const void *right)
{
    const struct block_chain *a = left;
    const struct block_chain *b = right;
    if ((a->head == 0) != (b->head == 0))
        return COMPARE(a->head, b->head);
    const int by_density = COMPARE(b->count / (double)b->size, a->count / (double)a->size);
    return by_density ? by_density : COMPARE(a->head, b->head);
}

static size_t list_blocks(uint32_t *order, struct merger *merger, size_t block_count)
{
    size_t chain_count = 0;
    for (size_t i = 0; i < block_count; i++)
        if (merger->chains[i].block_count)
            merger->chains[chain_count++] = merger->chains[i];
    sort_items(merger->chains, chain_count, sizeof *merger->chains, compare_density);
    size_t len = 0;
    for (size_t i = 0; i < chain_count; i++) {
        for (uint32_t block = merger->chains[i].head; block != NO_INDEX; block = merger->blocks[block].next) {
            assert(len < block_count);
            order[len++] = block;
        }
    }
    return len;
}

size_t ext_tsp_order(uint32_t *order, struct arena *scratch, const struct flow_graph *graph, const bool *is_included)
{
    const size_t count = graph->blocks.len;
    struct merger merger = {.arena = scratch,
                            .blocks = ARENA_ARRAY(scratch, struct chained_block, count),
                            .chains = ARENA_ARRAY(scratch, struct block_chain, count),
                            .pair_by_partner = new_index_array(scratch, count)};
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t size = (uint64_t)graph->blocks.items[i].size + BRANCH_SIZE;
        merger.blocks[i] = (struct chained_block){i, NO_INDEX, 0, size};
        merger.chains[i] = (struct block_chain){.head = i,
                                                .tail = i,
                                                .block_count = is_included[i],
                                                .size = size,
                                                .count = (double)graph->blocks.items[i].count};
    }
    const bool *is_chosen = choose_edges(scratch, graph, is_included);
    for (size_t i = 0; i < graph->edges.len; i++)
        if (is_chosen[i])
            add_edge(&merger, graph, i);
    for (uint32_t i = 0; i < count; i++)
        tidy_pairs(&merger, i);
    for (uint32_t i = 0; i < merger.pairs.len; i++)
        if (merger.pairs.items[i].edges.len)
            score_pair(&merger, i);
    while (merger.heap.len) {
        const struct heap_entry entry = heap_pop(&merger.heap);
        struct chain_pair *pair = &merger.pairs.items[entry.index];
        if (pair->edges.len && pair->version == entry.version)
            merge_pair(&merger, pair);
    }
    return list_blocks(order, &merger, count);
}
