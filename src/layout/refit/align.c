/*
 * First come the sure pairs: blocks that are alone, on both sides, in what they and their neighbours do. Pairs then
 * spread along edges, to the neighbours that are most alike. The two steps alternate, and each round asks for less, so
 * a doubtful pair never takes a block from a better one. Blocks that only move values or jump play no part.
 */
#include "layout/refit/align.h"

#include <math.h>

#include "base/map.h"

enum { OLD, NEW, SIDE_COUNT };
/* A block's signature at a level covers its neighbours at the level below. The last is of its anchor alone. */
enum { LEVEL_COUNT = 4, BY_ANCHOR = LEVEL_COUNT };
/* More neighbours than this are paired by their signatures only. */
enum { MAX_NEIGHBOURS = 24 };

/* These are likenesses. The figures here matter little: the benchmarks are level over a wide range of each. */
static const float least_for_cold = 0.6F;
static const double as_good_as_equal = 0.8;

struct aligned_side {
    const struct sketch_graph *graph;
    uint32_t *target;
    struct buckets incoming; /* edges, by target */
    uint32_t *partner;
    bool *is_free;
    uint32_t *signatures[LEVEL_COUNT + 1];
};

struct aligner {
    struct arena *arena;
    struct aligned_side sides[SIDE_COUNT];
    struct index_vec paired; /* new blocks, in the order in which they were */
    struct map slots;
    VEC(struct signature_use) uses;
};

struct signature_use {
    uint32_t counts[SIDE_COUNT];
    uint32_t blocks[SIDE_COUNT]; /* the first of each side */
};

static bool does_nothing(const struct sketch_graph *graph, uint32_t block)
{
    const struct sketch_block *own = &graph->blocks[block];
    return !own->features && !own->anchor && (own->ending == ENDS_OPEN || own->ending == ENDS_JUMP) &&
           edge_count_of(graph, block) == 1;
}

static uint32_t first_to_work(const struct sketch_graph *graph, uint32_t block)
{
    enum { MAX_HOPS = 8 };
    for (unsigned hops = 0; block != NO_INDEX && does_nothing(graph, block); hops++)
        block = hops < MAX_HOPS ? graph->edges.items[graph->first_edge[block]].to : NO_INDEX;
    return block;
}

/* A layout turns one of the first two into the other, and a compiler a call into a tail call. */
static enum block_ending kind_of(const struct sketch_block *block)
{
    if (block->ending == ENDS_JUMP)
        return ENDS_OPEN;
    return block->anchor && (block->ending == ENDS_LEAVE || block->ending == ENDS_STOP) ? ENDS_CALL : block->ending;
}

static float likeness(const struct sketch_block *a, const struct sketch_block *b)
{
    const int all = __builtin_popcount(a->features | b->features);
    float value = all ? (float)__builtin_popcount(a->features & b->features) / (float)all : 1;
    if (a->anchor || b->anchor)
        value = a->anchor == b->anchor ? 0.65F + 0.35F * value : 0.6F * value;
    return kind_of(a) == kind_of(b) ? 0.15F + 0.85F * value : 0.6F * value;
}

static void sign_blocks(struct aligned_side *side, struct arena *arena)
{
    const struct sketch_graph *graph = side->graph;
    for (size_t level = 0; level <= LEVEL_COUNT; level++)
        side->signatures[level] = ARENA_ARRAY(arena, uint32_t, graph->block_count);
    for (uint32_t i = 0; i < graph->block_count; i++) {
        const struct sketch_block *block = &graph->blocks[i];
        side->signatures[0][i] = (uint32_t)hash_combine(pair_key(block->anchor, block->features), kind_of(block) << 20);
        side->signatures[BY_ANCHOR][i] = block->anchor;
    }
    for (size_t level = 1; level < LEVEL_COUNT; level++) {
        const uint32_t *below = side->signatures[level - 1];
        uint32_t *sums = side->signatures[level];
        for (size_t i = 0; i < graph->edges.len; i++) {
            const uint32_t from = graph->edges.items[i].from;
            if (side->target[i] != NO_INDEX && graph->blocks[from].ending != ENDS_SWITCH) {
                sums[from] += below[side->target[i]];
                sums[side->target[i]] += 3 * below[from];
            }
        }
        for (uint32_t i = 0; i < graph->block_count; i++)
            sums[i] = (uint32_t)hash_combine(level, pair_key(below[i], sums[i]));
    }
}

static struct aligned_side side_of(struct arena *arena, const struct sketch_graph *graph, const double *known)
{
    struct aligned_side side = {graph, new_index_array(arena, graph->edges.len),
                                .partner = new_index_array(arena, graph->block_count),
                                .is_free = ARENA_ARRAY(arena, bool, graph->block_count)};
    for (size_t i = 0; i < graph->edges.len; i++)
        if (!does_nothing(graph, graph->edges.items[i].from))
            side.target[i] = first_to_work(graph, graph->edges.items[i].to);
    for (uint32_t i = 0; i < graph->block_count; i++)
        side.is_free[i] = !does_nothing(graph, i) && !(known && known[i] >= 0);
    side.incoming = buckets_make(arena, graph->block_count, side.target, sizeof *side.target, graph->edges.len);
    sign_blocks(&side, arena);
    return side;
}

static void pair_blocks(struct aligner *aligner, uint32_t old, uint32_t block)
{
    aligner->sides[OLD].partner[old] = block;
    aligner->sides[NEW].partner[block] = old;
    aligner->sides[OLD].is_free[old] = aligner->sides[NEW].is_free[block] = false;
    VEC_PUSH(aligner->arena, aligner->paired, block);
}

/* Many blocks do as little as a test of a pointer, and then being alone in that is no sign. */
static bool says_enough(const struct sketch_block *block, size_t level)
{
    enum { FEW_FEATURES = 3 };
    if (level == BY_ANCHOR)
        return block->anchor != 0;
    return level > 0 || block->anchor || __builtin_popcount(block->features) > FEW_FEATURES;
}

/* Pairs the free blocks that are alone in their signature; or, if `in_order`, the first of each side that share one. */
static void pair_by_signature(struct aligner *aligner, size_t level, bool in_order)
{
    map_clear(&aligner->slots);
    aligner->uses.len = 0;
    for (size_t i = 0; i < SIDE_COUNT; i++) {
        const struct aligned_side *side = &aligner->sides[i];
        for (uint32_t block = 0; block < side->graph->block_count; block++) {
            if (!side->is_free[block] || !says_enough(&side->graph->blocks[block], level))
                continue;
            const uint32_t signature = side->signatures[level][block];
            const uint32_t slot = i == OLD ? map_intern(&aligner->slots, signature, (uint32_t)aligner->uses.len)
                                           : map_get(&aligner->slots, signature);
            if (slot == aligner->uses.len)
                VEC_PUSH(aligner->arena, aligner->uses, (struct signature_use){0});
            if (slot != NO_INDEX && !aligner->uses.items[slot].counts[i]++)
                aligner->uses.items[slot].blocks[i] = block;
        }
    }
    for (const struct signature_use *use = aligner->uses.items; use < VEC_END(aligner->uses); use++)
        if (use->counts[NEW] && (in_order || (use->counts[OLD] == 1 && use->counts[NEW] == 1)))
            pair_blocks(aligner, use->blocks[OLD], use->blocks[NEW]);
}

struct neighbours {
    uint32_t blocks[MAX_NEIGHBOURS];
    uint8_t ways[MAX_NEIGHBOURS]; /* which edge of a branch joins them, from 1; or 0 */
    size_t len;
};

/* Adds the free ones among those at most `depth` edges away. */
static void list_neighbours(struct neighbours *list, const struct aligned_side *side, uint32_t block, bool is_before,
                            unsigned depth)
{
    const struct sketch_graph *graph = side->graph;
    const struct index_span incoming = bucket(&side->incoming, block);
    const size_t count = is_before ? incoming.len : edge_count_of(graph, block);
    for (size_t i = 0; i < count && i < 8 * (size_t)MAX_NEIGHBOURS && list->len < MAX_NEIGHBOURS; i++) {
        const uint32_t edge = is_before ? incoming.items[i] : graph->first_edge[block] + (uint32_t)i;
        const uint32_t from = graph->edges.items[edge].from;
        const uint32_t neighbour = is_before ? from : side->target[edge];
        if (neighbour == NO_INDEX || !side->is_free[neighbour])
            continue;
        list->ways[list->len] =
            (uint8_t)(graph->blocks[from].ending == ENDS_BRANCH ? 1 + edge - graph->first_edge[from] : 0);
        list->blocks[list->len++] = neighbour;
        if (depth > 1)
            list_neighbours(list, side, neighbour, is_before, depth - 1);
    }
}

/* Of two candidates that are equally alike, the one with more alike around it is better. */
static float preference(const struct aligner *aligner, uint32_t old, uint32_t block, bool has_same_way)
{
    const struct aligned_side *sides = aligner->sides;
    float value = has_same_way ? 0.1F : 0;
    for (size_t level = 1; level < LEVEL_COUNT; level++)
        value += sides[OLD].signatures[level][old] == sides[NEW].signatures[level][block] ? 0.1F : 0;
    const uint32_t first = sides[NEW].graph->first_edge[block];
    const uint32_t old_first = sides[OLD].graph->first_edge[old];
    for (uint32_t i = 0; i < 2 && i < edge_count_of(sides[NEW].graph, block); i++) {
        const uint32_t next = sides[NEW].target[first + i];
        for (uint32_t k = 0; next != NO_INDEX && k < 2 && k < edge_count_of(sides[OLD].graph, old); k++) {
            const uint32_t old_next = sides[OLD].target[old_first + k];
            if (old_next != NO_INDEX && sides[NEW].partner[next] == old_next)
                value += 0.2F;
            else if (old_next != NO_INDEX && sides[NEW].signatures[0][next] == sides[OLD].signatures[0][old_next])
                value += 0.1F;
        }
    }
    return value;
}

static void pair_neighbours(struct aligner *aligner, uint32_t block, bool is_before, float least, unsigned depth)
{
    const struct aligned_side *sides = aligner->sides;
    struct neighbours lists[SIDE_COUNT];
    lists[OLD].len = lists[NEW].len = 0;
    list_neighbours(&lists[NEW], &sides[NEW], block, is_before, depth);
    if (lists[NEW].len)
        list_neighbours(&lists[OLD], &sides[OLD], sides[NEW].partner[block], is_before, depth);
    for (bool has_paired = lists[OLD].len > 0; has_paired;) {
        float best = 0;
        uint32_t chosen[SIDE_COUNT] = {0};
        for (size_t i = 0; i < lists[OLD].len; i++) {
            const uint32_t old = lists[OLD].blocks[i];
            for (size_t k = 0; sides[OLD].is_free[old] && k < lists[NEW].len; k++) {
                const uint32_t own = lists[NEW].blocks[k];
                float value = sides[NEW].is_free[own]
                                  ? likeness(&sides[OLD].graph->blocks[old], &sides[NEW].graph->blocks[own])
                                  : 0;
                if (value < least)
                    continue;
                value += preference(aligner, old, own, lists[OLD].ways[i] == lists[NEW].ways[k]);
                if (value <= best)
                    continue;
                best = value;
                chosen[OLD] = old;
                chosen[NEW] = own;
            }
        }
        has_paired = best > 0;
        if (has_paired)
            pair_blocks(aligner, chosen[OLD], chosen[NEW]);
    }
}

static void spread(struct aligner *aligner, size_t first, float least, unsigned depth)
{
    for (size_t i = first; i < aligner->paired.len; i++) {
        pair_neighbours(aligner, aligner->paired.items[i], false, least, depth);
        pair_neighbours(aligner, aligner->paired.items[i], true, least, depth);
    }
}

static void pair_entries(struct aligner *aligner, float least)
{
    const struct aligned_side *sides = aligner->sides;
    const uint32_t old = first_to_work(sides[OLD].graph, 0);
    const uint32_t block = first_to_work(sides[NEW].graph, 0);
    if (old != NO_INDEX && block != NO_INDEX && sides[OLD].is_free[old] && sides[NEW].is_free[block] &&
        likeness(&sides[OLD].graph->blocks[old], &sides[NEW].graph->blocks[block]) >= least)
        pair_blocks(aligner, old, block);
}

struct alignment align_blocks(struct arena *arena, const struct sketch_graph *graph, const double *known,
                              const struct sketch_graph *old)
{
    static const struct {
        size_t level;
        float least;
        unsigned depth;
    } rounds[] = {{3, 0.99F, 1},         {2, 0.99F, 1}, {1, 0.99F, 1}, {0, 0.8F, 1},
                  {BY_ANCHOR, 0.65F, 1}, {1, 0.8F, 3},  {0, 0.45F, 1}, {BY_ANCHOR, 0.6F, 2}};
    enum { ROUNDS_IN_ORDER = 3 };
    struct aligner aligner = {arena, {side_of(arena, old, NULL), side_of(arena, graph, known)}, .slots = map_in(arena)};
    for (size_t i = 0; i < COUNT_OF(rounds); i++) {
        const size_t before = aligner.paired.len;
        pair_by_signature(&aligner, rounds[i].level, false);
        pair_entries(&aligner, rounds[i].least);
        spread(&aligner, i && rounds[i].least >= rounds[i - 1].least && rounds[i].depth == 1 ? before : 0,
               rounds[i].least, rounds[i].depth);
    }
    /* Copies of one piece of code tend to keep their order. */
    for (size_t i = 0, before = SIZE_MAX; i < ROUNDS_IN_ORDER && before != aligner.paired.len; i++) {
        before = aligner.paired.len;
        pair_by_signature(&aligner, 0, true);
        spread(&aligner, before, 0.65F, 1);
    }
    spread(&aligner, 0, 0.4F, 1);
    return (struct alignment){graph,
                              old,
                              aligner.sides[NEW].partner,
                              aligner.sides[OLD].partner,
                              aligner.sides[NEW].target,
                              aligner.sides[OLD].target};
}

/* How much speaks for the edge being that old one. */
static float agreement(const struct alignment *alignment, uint32_t edge, uint32_t old_edge)
{
    const uint32_t to = alignment->target[edge];
    const uint32_t old_to = alignment->old_target[old_edge];
    if (to == NO_INDEX || old_to == NO_INDEX)
        return to == old_to ? 1 : 0;
    return alignment->partner[to] == old_to ? 2
                                            : likeness(&alignment->graph->blocks[to], &alignment->old->blocks[old_to]);
}

static void carry_branch(struct sketch_flow known, const struct alignment *alignment, struct sketch_flow old,
                         uint32_t block, double scale)
{
    const uint32_t partner = alignment->partner[block];
    const uint32_t edge = alignment->graph->first_edge[block];
    const uint32_t old_edge = alignment->old->first_edge[partner];
    /* The operands of an inequality may have changed places. */
    const bool tests_equality = alignment->graph->blocks[block].relation <= RELATION_UNEQUAL &&
                                alignment->old->blocks[partner].relation <= RELATION_UNEQUAL;
    const float lean = agreement(alignment, edge, old_edge) + agreement(alignment, edge + 1, old_edge + 1) -
                       agreement(alignment, edge, old_edge + 1) - agreement(alignment, edge + 1, old_edge) +
                       (tests_equality ? 0.5F : 0.15F);
    if (fabsf(lean) < 0.3F)
        return;
    const double counts[] = {old.edges[old_edge + (lean < 0)], old.edges[old_edge + (lean > 0)]};
    /* The call that a successor makes is surer than the likeness of two branches. */
    for (uint32_t i = 0; i < COUNT_OF(counts); i++) {
        const uint32_t to = alignment->target[edge + i];
        const uint32_t old_to = to == NO_INDEX ? NO_INDEX : alignment->partner[to];
        if (old_to != NO_INDEX && counts[i] > 0 && old.blocks[old_to] <= 0 && alignment->graph->blocks[to].anchor &&
            alignment->graph->blocks[to].anchor == alignment->old->blocks[old_to].anchor)
            return;
    }
    known.edges[edge] = counts[0] * scale;
    known.edges[edge + 1] = counts[1] * scale;
}

void carry_flow(struct sketch_flow known, const struct alignment *alignment, struct sketch_flow old, double scale)
{
    for (uint32_t i = 0; i < alignment->graph->block_count; i++) {
        const uint32_t partner = alignment->partner[i];
        if (partner == NO_INDEX)
            continue;
        const struct sketch_block *block = &alignment->graph->blocks[i];
        const struct sketch_block *before = &alignment->old->blocks[partner];
        /* A wrong "cold" costs more than a wrong "hot". */
        if (old.blocks[partner] <= 0 && likeness(block, before) < least_for_cold)
            continue;
        known.blocks[i] = old.blocks[partner] * scale;
        if (block->ending == ENDS_BRANCH && before->ending == ENDS_BRANCH && old.blocks[partner] > 0)
            carry_branch(known, alignment, old, i, scale);
    }
}

double fit_of(const struct alignment *alignment, struct sketch_flow old)
{
    double all = 0;
    double kept = 0;
    for (uint32_t i = 0; i < alignment->old->block_count; i++) {
        const uint32_t partner = alignment->old_partner[i];
        const double work =
            does_nothing(alignment->old, i) ? 0 : old.blocks[i] * sketch_block_size(alignment->old->sketch, i);
        all += work;
        if (partner != NO_INDEX)
            kept += work * fmin((double)likeness(&alignment->old->blocks[i], &alignment->graph->blocks[partner]) /
                                    as_good_as_equal,
                                1);
    }
    return all > 0 ? kept / all : 1;
}

bool are_alike(const struct alignment *alignment)
{
    for (uint32_t i = 0; i < alignment->old->block_count; i++)
        if (alignment->old_partner[i] == NO_INDEX && alignment->old->blocks[i].features)
            return false;
    for (uint32_t i = 0; i < alignment->graph->block_count; i++)
        if (alignment->partner[i] == NO_INDEX
                ? alignment->graph->blocks[i].features != 0
                : kind_of(&alignment->graph->blocks[i]) != kind_of(&alignment->old->blocks[alignment->partner[i]]))
            return false;
    return true;
}

double coverage_of(const struct alignment *alignment)
{
    double all = 0;
    double paired = 0;
    for (uint32_t i = 0; i < alignment->graph->block_count; i++) {
        const uint32_t partner = alignment->partner[i];
        all += !does_nothing(alignment->graph, i);
        paired +=
            partner == NO_INDEX ? 0 : (double)likeness(&alignment->graph->blocks[i], &alignment->old->blocks[partner]);
    }
    return all > 0 ? paired / all : 0;
}
