#include "layout/blocks/weigh.h"

#include "base/arith.h"
#include "layout/blocks/infer.h"

static void add_block(struct arena *arena, struct flow_graph *graph, const struct cfg *cfg, uint32_t index)
{
    const struct basic_block *block = &cfg->blocks.items[index];
    const struct code_instruction *leader = block_leader(cfg, index);
    const struct code_instruction *last = last_instruction(cfg, index);
    const bool branches_out = block->branch == NO_INDEX && last->decoded.flow == FLOW_CONDITIONAL;
    const bool has_successor = block->next != NO_INDEX || block->taken != NO_INDEX;
    VEC_PUSH(arena, graph->blocks,
             (struct flow_block){.start = leader->offset,
                                 .end = last[1].offset,
                                 .size = block->size,
                                 .is_entry = leader->is_entry,
                                 .is_exit = branches_out || !has_successor,
                                 .is_landing_pad = leader->is_landing_pad});
    if (block->next != NO_INDEX)
        VEC_PUSH(arena, graph->edges, (struct flow_edge){index, block->next, EDGE_NEXT, 0});
    if (block->taken != NO_INDEX)
        VEC_PUSH(arena, graph->edges, (struct flow_edge){index, block->taken, EDGE_TAKEN, 0});
}

struct flow_graph flow_graph_of(struct arena *arena, const struct cfg *cfg)
{
    /* An interpreter has as many jumps as targets. Its targets count as entries instead, or the edges would be n². */
    enum { MAX_TABLE_JUMPS = 8 };
    struct index_vec targets = {0};
    size_t jump_count = 0;
    for (uint32_t i = 0; i < cfg->blocks.len; i++) {
        jump_count += is_indirect_jump(last_instruction(cfg, i));
        if (block_leader(cfg, i)->is_table_target)
            VEC_PUSH(arena, targets, i);
    }
    const bool has_edges = jump_count > 0 && jump_count <= MAX_TABLE_JUMPS;
    struct flow_graph graph = {0};
    for (uint32_t i = 0; i < cfg->blocks.len; i++) {
        add_block(arena, &graph, cfg, i);
        graph.blocks.items[i].is_entry |= !has_edges && block_leader(cfg, i)->is_table_target;
        if (!has_edges || !is_indirect_jump(last_instruction(cfg, i)))
            continue;
        graph.blocks.items[i].is_exit = targets.len == 0;
        for (size_t k = 0; k < targets.len; k++)
            VEC_PUSH(arena, graph.edges, (struct flow_edge){i, targets.items[k], EDGE_INDIRECT, 0});
    }
    return graph;
}

/* Reads a function's counts in the order of their offsets. */
struct count_reader {
    const struct function_counts *counts;
    size_t range;
    size_t jump;
};

static uint64_t count_of_instruction(struct count_reader *reader, uint32_t offset)
{
    const struct function_counts *counts = reader->counts;
    while (reader->range < counts->range_count && counts->ranges[reader->range].end <= offset)
        reader->range++;
    const bool is_counted = reader->range < counts->range_count && counts->ranges[reader->range].start <= offset;
    return is_counted ? counts->ranges[reader->range].count : 0;
}

/* Weighs the block that was added last, and its edges from `first_edge` on. */
static void weigh_block(struct arena *arena, struct flow_graph *graph, const struct cfg *cfg,
                        struct count_reader *reader, size_t first_edge)
{
    const uint32_t index = (uint32_t)graph->blocks.len - 1;
    struct flow_block *block = &graph->blocks.items[index];
    const struct code_instruction *last = last_instruction(cfg, index);
    const uint64_t entered = count_of_instruction(reader, block->start);
    const uint64_t left = count_of_instruction(reader, last->offset);
    block->count = max_u64(entered, left);

    uint64_t taken = 0;
    const struct function_counts *counts = reader->counts;
    for (; reader->jump < counts->jump_count && counts->jumps[reader->jump].from <= last->offset; reader->jump++) {
        const struct counted_jump *jump = &counts->jumps[reader->jump];
        if (jump->from != last->offset)
            continue;
        accumulate(&taken, jump->count);
        if (is_indirect_jump(last) && jump->to < cfg->function->size)
            VEC_PUSH(arena, graph->edges,
                     (struct flow_edge){index, block_at(cfg, jump->to), EDGE_INDIRECT, jump->count});
    }
    if (last->decoded.flow != FLOW_CONDITIONAL)
        taken = 0;
    for (struct flow_edge *edge = VEC_AT(graph->edges, first_edge); edge < VEC_END(graph->edges); edge++)
        if (edge->kind != EDGE_INDIRECT)
            edge->count = edge->kind == EDGE_TAKEN ? taken : left - min_u64(left, taken);
}

struct flow_graph weighed_flow_graph(struct arena *arena, const struct cfg *cfg, const struct function_counts *counts)
{
    struct flow_graph graph = {0};
    VEC_RESERVE(arena, graph.edges, cfg->blocks.len);
    struct count_reader reader = {.counts = counts};
    bool *is_known = ARENA_ARRAY(arena, bool, cfg->blocks.len);
    for (uint32_t i = 0; i < cfg->blocks.len; i++) {
        const size_t first_edge = graph.edges.len;
        add_block(arena, &graph, cfg, i);
        weigh_block(arena, &graph, cfg, &reader, first_edge);
        /* The jump that led to it may have gone unsampled. */
        graph.blocks.items[i].is_entry |= block_leader(cfg, i)->is_table_target;
        is_known[i] = true;
    }
    if (counts->is_sampled)
        infer_counts(arena, &graph, is_known);
    return graph;
}
