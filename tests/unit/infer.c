#include "layout/blocks/infer.h"
#include "base/map.h"
#include "layout/blocks/circulation.h"
#include "unit.h"

#define UNKNOWN UINT64_MAX

struct example {
    struct flow_graph graph;
    VEC(bool) is_known;
};

static void add_block(struct example *example, uint64_t count)
{
    VEC_PUSH(unit_arena, example->graph.blocks,
             (struct flow_block){.count = count, .is_entry = example->graph.blocks.len == 0, .is_exit = true});
    VEC_PUSH(unit_arena, example->is_known, count != UNKNOWN);
}

static void add_edge(struct example *example, uint32_t from, uint32_t to)
{
    example->graph.blocks.items[from].is_exit = false;
    VEC_PUSH(unit_arena, example->graph.edges, (struct flow_edge){from, to, to == from + 1 ? EDGE_NEXT : EDGE_TAKEN});
}

/* `edges` are pairs of digits: "01 02". */
static struct example example_of(const uint64_t *counts, size_t len, const char *edges)
{
    struct example example = {0};
    for (size_t i = 0; i < len; i++)
        add_block(&example, counts[i]);
    for (size_t at = 0; at < strlen(edges); at += 3)
        add_edge(&example, (uint32_t)(edges[at] - '0'), (uint32_t)(edges[at + 1] - '0'));
    return example;
}

#define EXAMPLE(edges, ...) example_of((uint64_t[]){__VA_ARGS__}, COUNT_OF(((uint64_t[]){__VA_ARGS__})), edges)

/* "blocks / edges". */
static const char *inferred(struct example example)
{
    infer_counts(unit_arena, &example.graph, example.is_known.items);
    struct buffer text = buffer_in(unit_arena);
    for (size_t i = 0; i < example.graph.blocks.len; i++) {
        buffer_put_decimal(&text, example.graph.blocks.items[i].count);
        buffer_put_char(&text, ' ');
    }
    buffer_put_char(&text, '/');
    for (size_t i = 0; i < example.graph.edges.len; i++) {
        buffer_put_char(&text, ' ');
        buffer_put_decimal(&text, example.graph.edges.items[i].count);
    }
    return buffer_text(&text);
}

static const char diamond[] = "01 02 13 23";

UNIT_TEST(gaps_and_noise_are_mended)
{
    CU_ASSERT_STRING_EQUAL(inferred(EXAMPLE(diamond, 100, 30, UNKNOWN, 100)), "100 30 70 100 / 30 70 30 70");
    CU_ASSERT_STRING_EQUAL(inferred(EXAMPLE(diamond, 100, 0, 90, 100)), "100 0 100 100 / 0 100 0 100");
    CU_ASSERT_STRING_EQUAL(inferred(EXAMPLE("01 12 23 34", 50, 50, 150, 50, 50)), "50 50 50 50 50 / 50 50 50 50");
    CU_ASSERT_STRING_EQUAL(inferred(EXAMPLE("01 11 12", 5, 500, 5)), "5 500 5 / 5 495 5");
    CU_ASSERT_STRING_EQUAL(inferred(EXAMPLE(diamond, 0, 0, UNKNOWN, 0)), "0 0 0 0 / 0 0 0 0");
}

UNIT_TEST(arms_that_are_too_high_together_both_stay_warm)
{
    struct example example = EXAMPLE(diamond, 1000, 1000, 200, 1000);
    inferred(example);
    CU_ASSERT(example.graph.blocks.items[1].count >= 250 && example.graph.blocks.items[2].count >= 50);
}

UNIT_TEST(unmeasured_paths_share_the_flow)
{
    CU_ASSERT_STRING_EQUAL(inferred(EXAMPLE(diamond, 100, UNKNOWN, UNKNOWN, 100)), "100 50 50 100 / 50 50 50 50");
    CU_ASSERT_STRING_EQUAL(inferred(EXAMPLE("01 02 13 24 34", 8, UNKNOWN, UNKNOWN, 0, 8)), "8 0 8 0 8 / 0 8 0 8 0");
}

UNIT_TEST(a_loop_is_entered_even_if_no_sample_saw_that)
{
    CU_ASSERT_STRING_EQUAL(inferred(EXAMPLE("01 11 12", 0, 500, 0)), "1 501 1 / 1 500 1");
    CU_ASSERT_STRING_EQUAL(inferred(EXAMPLE("01 11", 0, 500)), "1 501 / 1 500");
}

UNIT_TEST(measured_edges_decide_what_blocks_cannot)
{
    struct example example = EXAMPLE("02 03 12 13", 10, 10, 10, 10);
    example.graph.blocks.items[1].is_entry = true;
    example.graph.edges.items[0].count = 3;
    CU_ASSERT_STRING_EQUAL(inferred(example), "10 10 10 10 / 3 7 7 3");
}

UNIT_TEST(an_unseen_landing_pad_explains_nothing)
{
    struct example example = EXAMPLE("02 12", 10, UNKNOWN, 30);
    example.graph.blocks.items[1].is_entry = example.graph.blocks.items[1].is_landing_pad = true;
    CU_ASSERT_STRING_EQUAL(inferred(example), "10 0 10 / 10 0");
}

static struct example random_example(uint64_t seed, uint32_t len)
{
    struct example example = {0};
    for (uint32_t i = 0; i < len; i++) {
        const uint64_t random = hash_combine(seed, i);
        const uint64_t counts[] = {UNKNOWN, UNKNOWN, 0, random >> 62, random >> 54, seed % 7 ? 100 : random};
        add_block(&example, counts[random % COUNT_OF(counts)]);
    }
    for (uint32_t i = 0; i + 1 < len; i++) {
        const uint64_t random = hash_combine(~seed, i);
        if (random % 16)
            add_edge(&example, i, i + 1);
        if (random >> 8 & 1)
            add_edge(&example, i, (uint32_t)((i + len + (random >> 16) % 12 - 3) % (len - 1) + 1));
    }
    /* With an exit from every block that branches back, all have a path to one. */
    for (size_t i = 0; i < example.graph.edges.len; i++)
        if (example.graph.edges.items[i].to <= example.graph.edges.items[i].from)
            example.graph.blocks.items[example.graph.edges.items[i].from].is_exit = true;
    return example;
}

static bool is_lawful(const struct flow_graph *graph)
{
    uint64_t *in = ARENA_ARRAY(unit_arena, uint64_t, graph->blocks.len);
    uint64_t *out = ARENA_ARRAY(unit_arena, uint64_t, graph->blocks.len);
    for (size_t i = 0; i < graph->edges.len; i++) {
        in[graph->edges.items[i].to] += graph->edges.items[i].count;
        out[graph->edges.items[i].from] += graph->edges.items[i].count;
    }
    bool *is_reached = ARENA_ARRAY(unit_arena, bool, graph->blocks.len);
    is_reached[0] = true;
    for (bool grew = true; grew;) {
        grew = false;
        for (size_t i = 0; i < graph->edges.len; i++) {
            const struct flow_edge *edge = &graph->edges.items[i];
            if (edge->count && is_reached[edge->from] && !is_reached[edge->to])
                grew = is_reached[edge->to] = true;
        }
    }
    for (size_t i = 0; i < graph->blocks.len; i++) {
        const struct flow_block *block = &graph->blocks.items[i];
        if ((block->is_entry ? block->count < in[i] : block->count != in[i]) ||
            (block->is_exit ? block->count < out[i] : block->count != out[i]) || (block->count && !is_reached[i]))
            return false;
    }
    return true;
}

UNIT_TEST(any_counts_become_lawful)
{
    for (uint32_t seed = 0; seed < 2000; seed++) {
        struct example example = random_example(seed, seed % 500 ? 3 + seed % 30 : 20000);
        infer_counts(unit_arena, &example.graph, example.is_known.items);
        CU_ASSERT(is_lawful(&example.graph));
    }
}

enum { NODES = 12 };

/* A ring through the root, and some more arcs. */
static struct network random_network(uint64_t seed)
{
    struct network network = {.node_count = NODES};
    for (uint32_t i = 0; i < 3 * NODES; i++) {
        const uint64_t random = hash_combine(seed, i);
        VEC_PUSH(unit_arena, network.arcs,
                 (struct arc){i % NODES, (uint32_t)((i < NODES ? i + 1 : random) % NODES), (random >> 8) % 16,
                              (uint32_t)(random >> 16) % 16 + (i < NODES ? 1000 : 0), (int64_t)(random >> 58) + 1});
    }
    return network;
}

static bool is_conserved(const struct network *network)
{
    int64_t surplus[NODES] = {0};
    for (size_t i = 0; i < network->arcs.len; i++) {
        const struct arc *arc = &network->arcs.items[i];
        if (arc->flow < 0)
            return false;
        surplus[arc->from] -= arc->flow;
        surplus[arc->to] += arc->flow;
    }
    return memcmp(surplus, (int64_t[NODES]){0}, sizeof surplus) == 0;
}

static bool shorten(int64_t *distance, uint32_t from, uint32_t to, int64_t cost)
{
    const bool is_shorter = distance[from] + cost < distance[to];
    distance[to] = is_shorter ? distance[from] + cost : distance[to];
    return is_shorter;
}

/* A flow is the cheapest unless sending a unit round some cycle saves cost; Bellman and Ford's search finds one. */
static bool can_be_cheaper(const struct network *network)
{
    int64_t distance[NODES] = {0};
    bool changed = true;
    for (size_t round = 0; round <= NODES && changed; round++) {
        changed = false;
        for (const struct arc *arc = network->arcs.items; arc < network->arcs.items + network->arcs.len; arc++) {
            const int64_t raise = arc->raise_cost;
            const int64_t lower = arc->lower_cost;
            changed |= shorten(distance, arc->from, arc->to, arc->flow < arc->measured ? -lower : raise);
            changed |= arc->flow && shorten(distance, arc->to, arc->from, arc->flow > arc->measured ? -raise : lower);
        }
    }
    return changed;
}

UNIT_TEST(the_circulation_is_the_cheapest)
{
    for (uint64_t seed = 0; seed < 500; seed++) {
        struct network network = random_network(seed);
        CU_ASSERT(find_circulation(unit_arena, &network, 1000));
        CU_ASSERT(is_conserved(&network) && !can_be_cheaper(&network));
    }
}

UNIT_TEST(a_search_cut_short_still_conserves_flow)
{
    for (uint64_t seed = 0; seed < 100; seed++) {
        struct network network = random_network(seed);
        CU_ASSERT_FALSE(find_circulation(unit_arena, &network, seed % 2));
        CU_ASSERT(is_conserved(&network));
    }
}
