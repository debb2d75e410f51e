/*
 * Sampled counts are noisy and have gaps, but real ones obey a law: what enters a block leaves it. So the best guess is
 * the lawful flow that differs least from the measurements, which is a minimum-cost flow (He, Mestre, Pupyrev, Wang and
 * Yu, "Profile inference revisited", 2022). Each block becomes an arc between two nodes, and the root stands for all
 * the code outside the function.
 *
 * Where several paths through unmeasured blocks would do, the cheapest flow takes one, and the others would look cold
 * for no reason. So that flow is then spread evenly over them.
 */
#include "layout/blocks/infer.h"

#include "base/arith.h"
#include "base/buckets.h"
#include "layout/blocks/circulation.h"

/* What it costs to change a count by one. */
enum {
    RAISE_BLOCK = 10,
    RAISE_UNSEEN = 11,          /* of two paths, take the one that was seen to run */
    RAISE_UNKNOWN = 0,          /* nothing speaks against it */
    RAISE_BRANCH = 1,           /* compilers let the likelier path fall through */
    CHANGE_EDGE = 5,            /* one that was measured */
    ENTER_SIDEWAYS = 2,         /* rather than at block 0 */
    ENTER_UNSEEN_PAD = 1 << 20, /* exceptions are no explanation for anything else */
};

/*
 * A line has the count of its busiest copy, so a block's is often too high, and lowering it is cheap at first. It costs
 * more as the count nears 0: two arms that are too high together then both give some up, and neither looks cold. Each
 * tier is an arc of its own. The costs were tuned on line counts of the benchmarks, against callgrind's blocks.
 */
static const struct {
    uint64_t divisor; /* with the tiers before it, it holds the count divided by this */
    uint32_t lower_cost;
} tiers[] = {{64, 300}, {4, 20}, {1, 6}};

enum {
    /* Compiled code needs a small part of this; past it, the flow is lawful but may not be the nearest. */
    EFFORT = 1000,
    /* The most blocks, and edges out of each, over which flow is spread at one time. */
    MAX_REGION = 32,
};

struct inference {
    struct arena *arena;
    struct flow_block *blocks;
    struct flow_edge *edges;
    size_t block_count;
    size_t edge_count;
    const bool *is_known;
    struct buckets successors; /* edges, by block */
};

static uint32_t start_node(size_t block)
{
    return (uint32_t)(2 * block + 1);
}

static uint32_t end_node(size_t block)
{
    return (uint32_t)(2 * block + 2);
}

/* Marks the blocks that have a path to an exit. */
static const bool *find_finishing_blocks(const struct inference *inference)
{
    const struct buckets predecessors =
        BUCKETS_BY(inference->arena, inference->block_count, inference->edges, inference->edge_count, to);
    bool *can_finish = ARENA_ARRAY(inference->arena, bool, inference->block_count);
    struct index_vec pending = {0};
    for (uint32_t i = 0; i < inference->block_count; i++) {
        can_finish[i] = inference->blocks[i].is_exit;
        if (can_finish[i])
            VEC_PUSH(inference->arena, pending, i);
    }
    while (pending.len) {
        const struct index_span edges = bucket(&predecessors, pending.items[--pending.len]);
        for (size_t i = 0; i < edges.len; i++) {
            const uint32_t from = inference->edges[edges.items[i]].from;
            if (!can_finish[from])
                VEC_PUSH(inference->arena, pending, from);
            can_finish[from] = true;
        }
    }
    return can_finish;
}

static uint64_t find_divisor(const struct inference *inference)
{
    uint64_t largest = 0;
    for (size_t i = 0; i < inference->block_count; i++)
        largest = max_u64(largest, inference->is_known[i] ? inference->blocks[i].count : 0);
    for (size_t i = 0; i < inference->edge_count; i++)
        largest = max_u64(largest, inference->edges[i].count);
    return largest / (MAX_TOTAL_FLOW / (inference->block_count + inference->edge_count)) + 1;
}

/* Rounds up, so that what ran still has. */
static int64_t scaled(uint64_t count, uint64_t divisor)
{
    return (int64_t)(count / divisor + (count % divisor != 0));
}

static void add_entries_and_exits(const struct inference *inference, struct network *network)
{
    const bool *can_finish = find_finishing_blocks(inference);
    for (size_t i = 0; i < inference->block_count; i++) {
        const struct flow_block *block = &inference->blocks[i];
        const bool is_unseen_pad = block->is_landing_pad && !(inference->is_known[i] && block->count);
        const uint32_t entry_cost = i == 0 ? 0 : is_unseen_pad ? ENTER_UNSEEN_PAD : ENTER_SIDEWAYS;
        if (block->is_entry || i == 0)
            VEC_PUSH(inference->arena, network->arcs, (struct arc){ROOT_NODE, start_node(i), entry_cost});
        if (block->is_exit || !can_finish[i])
            VEC_PUSH(inference->arena, network->arcs, (struct arc){end_node(i), ROOT_NODE});
    }
}

static void add_block(const struct inference *inference, struct network *network, size_t block, uint64_t divisor)
{
    const int64_t count = inference->is_known[block] ? scaled(inference->blocks[block].count, divisor) : 0;
    const uint32_t raise = count ? RAISE_BLOCK : inference->is_known[block] ? RAISE_UNSEEN : RAISE_UNKNOWN;
    int64_t held = 0;
    for (size_t i = 0; i < COUNT_OF(tiers); i++) {
        const int64_t part = scaled((uint64_t)count, tiers[i].divisor) - held;
        if (part || i == 0)
            VEC_PUSH(inference->arena, network->arcs,
                     (struct arc){start_node(block), end_node(block), raise, tiers[i].lower_cost, part});
        held += part;
    }
}

/* Its first arcs are the edges. */
static struct network network_of(const struct inference *inference)
{
    const uint64_t divisor = find_divisor(inference);
    struct network network = {.node_count = start_node(inference->block_count)};
    for (size_t i = 0; i < inference->edge_count; i++) {
        const struct flow_edge *edge = &inference->edges[i];
        const uint32_t raise = edge->count ? CHANGE_EDGE : edge->kind == EDGE_NEXT ? 0 : RAISE_BRANCH;
        VEC_PUSH(
            inference->arena, network.arcs,
            (struct arc){end_node(edge->from), start_node(edge->to), raise, CHANGE_EDGE, scaled(edge->count, divisor)});
    }
    for (size_t i = 0; i < inference->block_count; i++)
        add_block(inference, &network, i, divisor);
    add_entries_and_exits(inference, &network);
    return network;
}

static void take_counts(const struct inference *inference, const struct network *network)
{
    for (size_t i = 0; i < inference->block_count; i++)
        inference->blocks[i].count = 0;
    for (size_t i = 0; i < network->arcs.len; i++) {
        const struct arc *arc = &network->arcs.items[i];
        if (i < inference->edge_count)
            inference->edges[i].count = (uint64_t)arc->flow;
        else if (arc->from != ROOT_NODE && arc->to != ROOT_NODE)
            inference->blocks[arc->from / 2].count += (uint64_t)arc->flow;
    }
}

/* Unmeasured blocks without a loop among them, through which all paths from `source` lead to one block, the sink. */
struct inferred_region {
    uint32_t source;
    uint32_t sink; /* NO_INDEX until one is found */
    uint32_t seen[MAX_REGION];
    size_t seen_count;
    uint32_t finished[MAX_REGION]; /* those that lead to the sink, each after its successors */
    size_t finished_count;
    uint32_t dead_ends[MAX_REGION]; /* those that lead only to blocks which did not run */
    size_t dead_end_count;
};

static bool is_among(const uint32_t *blocks, size_t count, uint32_t block)
{
    for (size_t i = 0; i < count; i++)
        if (blocks[i] == block)
            return true;
    return false;
}

static bool carries_flow(const struct inferred_region *region, uint32_t to)
{
    return to == region->sink || is_among(region->finished, region->finished_count, to);
}

static size_t count_ways_on(const struct inference *inference, const struct inferred_region *region, uint32_t block)
{
    const struct index_span edges = bucket(&inference->successors, block);
    size_t ways = 0;
    for (size_t i = 0; i < edges.len; i++)
        ways += carries_flow(region, inference->edges[edges.items[i]].to);
    return ways;
}

/* False if what follows `block` makes no region. */
static bool explore(const struct inference *inference, struct inferred_region *region, uint32_t block)
{
    const struct index_span edges = bucket(&inference->successors, block);
    const bool ends_region = inference->is_known[block] || block == region->source ||
                             inference->blocks[block].is_exit || edges.len == 0 || edges.len > MAX_REGION;
    if (ends_region && inference->blocks[block].count == 0)
        return true;
    if (ends_region) {
        region->sink = region->sink == NO_INDEX ? block : region->sink;
        return region->sink == block;
    }
    if (is_among(region->seen, region->seen_count, block))
        return carries_flow(region, block) || is_among(region->dead_ends, region->dead_end_count, block);
    if (region->seen_count == MAX_REGION)
        return false;
    region->seen[region->seen_count++] = block;
    for (size_t i = 0; i < edges.len; i++)
        if (!explore(inference, region, inference->edges[edges.items[i]].to))
            return false;
    if (count_ways_on(inference, region, block))
        region->finished[region->finished_count++] = block;
    else
        region->dead_ends[region->dead_end_count++] = block;
    return true;
}

static void share_out(const struct inference *inference, const struct inferred_region *region, uint32_t block,
                      uint64_t amount)
{
    const struct index_span edges = bucket(&inference->successors, block);
    size_t ways = count_ways_on(inference, region, block);
    for (size_t i = 0; i < edges.len && ways; i++) {
        struct flow_edge *edge = &inference->edges[edges.items[i]];
        if (!carries_flow(region, edge->to))
            continue;
        const uint64_t share = (amount + ways - 1) / ways;
        if (edge->to != region->sink)
            inference->blocks[edge->to].count += share - edge->count;
        edge->count = share;
        amount -= share;
        ways--;
    }
}

static void spread_flow_from(const struct inference *inference, uint32_t source)
{
    const struct index_span edges = bucket(&inference->successors, source);
    struct inferred_region region = {.source = source, .sink = NO_INDEX};
    for (size_t i = 0; i < edges.len; i++) {
        const uint32_t to = inference->edges[edges.items[i]].to;
        if (!inference->is_known[to] && !explore(inference, &region, to))
            return;
    }
    uint64_t amount = 0;
    for (size_t i = 0; i < edges.len; i++)
        if (carries_flow(&region, inference->edges[edges.items[i]].to))
            amount += inference->edges[edges.items[i]].count;
    if (region.finished_count == 0 || amount == 0)
        return;
    share_out(inference, &region, source, amount);
    for (size_t i = region.finished_count; i-- > 0;)
        share_out(inference, &region, region.finished[i], inference->blocks[region.finished[i]].count);
}

void infer_counts(struct arena *scratch, struct flow_graph *graph, const bool *is_known)
{
    if (graph->blocks.len == 0)
        return;
    const struct inference inference = {
        .arena = scratch,
        .blocks = graph->blocks.items,
        .edges = graph->edges.items,
        .block_count = graph->blocks.len,
        .edge_count = graph->edges.len,
        .is_known = is_known,
        .successors = BUCKETS_BY(scratch, graph->blocks.len, graph->edges.items, graph->edges.len, from),
    };
    struct network network = network_of(&inference);
    find_circulation(scratch, &network, EFFORT);
    take_counts(&inference, &network);
    for (uint32_t i = 0; i < inference.block_count; i++)
        if ((is_known[i] || i == 0) && inference.blocks[i].count)
            spread_flow_from(&inference, i);
}
