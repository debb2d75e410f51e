#include "layout/blocks/ext_tsp.h"
#include "unit.h"

/* Each edge is a source, a target and a count. */
static const char *order_of(size_t block_count, const uint32_t (*edges)[3], size_t edge_count)
{
    struct flow_graph graph = {0};
    bool *is_included = memset(ARENA_ARRAY(unit_arena, bool, block_count), true, block_count);
    for (size_t i = 0; i < block_count; i++)
        VEC_PUSH(unit_arena, graph.blocks, (struct flow_block){.size = 16});
    for (size_t i = 0; i < edge_count; i++) {
        VEC_PUSH(unit_arena, graph.edges, (struct flow_edge){edges[i][0], edges[i][1], EDGE_NEXT, edges[i][2]});
        graph.blocks.items[edges[i][1]].count += edges[i][2];
    }
    uint32_t *order = ARENA_ARRAY(unit_arena, uint32_t, block_count);
    char *text = ARENA_ARRAY(unit_arena, char, block_count + 1);
    for (size_t i = ext_tsp_order(order, unit_arena, &graph, is_included); i-- > 0;)
        text[i] = (char)('0' + order[i]);
    return text;
}

UNIT_TEST(the_busy_way_falls_through)
{
    static const uint32_t edges[][3] = {{0, 1, 1}, {0, 2, 99}, {1, 3, 1}, {2, 3, 99}};
    CU_ASSERT_STRING_EQUAL(order_of(4, edges, COUNT_OF(edges)), "0231");
}

UNIT_TEST(the_entry_stays_first_in_a_loop)
{
    static const uint32_t edges[][3] = {{0, 2, 1}, {1, 0, 500}, {2, 1, 400}};
    CU_ASSERT_STRING_EQUAL(order_of(3, edges, COUNT_OF(edges)), "021");
}
