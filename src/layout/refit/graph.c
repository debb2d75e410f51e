#include "layout/refit/graph.h"

#include "base/arith.h"

/* A sketch knows no tables. A block that nothing else leads to is taken for a case of the function's switches. */
static struct index_vec find_cases(struct arena *arena, const struct sketch *sketch)
{
    const struct sketch_block *blocks = sketch->blocks.items;
    bool *is_target = ARENA_ARRAY(arena, bool, sketch->blocks.len);
    for (size_t i = 0; i < sketch->blocks.len; i++)
        if (has_taken(&blocks[i]) && blocks[i].taken != NO_INDEX)
            is_target[blocks[i].taken] = true;
    struct index_vec cases = {0};
    for (uint32_t i = 1; i < sketch->blocks.len; i++)
        if (!is_target[i] && !runs_on(&blocks[i - 1]))
            VEC_PUSH(arena, cases, i);
    return cases;
}

struct sketch_graph graph_of_sketch(struct arena *arena, const struct sketch *sketch)
{
    /* An interpreter has as many indirect jumps as cases, and the first few stand for all. */
    enum { MAX_SWITCHES = 4 };
    struct sketch_graph graph = {sketch, sketch->blocks.items, (uint32_t)sketch->blocks.len};
    graph.first_edge = ARENA_ARRAY(arena, uint32_t, graph.block_count + 1);
    VEC_RESERVE(arena, graph.edges, 2 * sketch->blocks.len);
    struct index_vec cases = {0};
    for (uint32_t i = 0, switches = 0; i < graph.block_count; i++) {
        const struct sketch_block *block = &graph.blocks[i];
        const bool goes_on = i + 1 < graph.block_count && block[1].start != sketch->size;
        const struct sketch_edge next = {i, goes_on ? i + 1 : NO_INDEX};
        const struct sketch_edge taken = {i, block->taken, .is_taken = true};
        if (block->ending == ENDS_BRANCH) {
            VEC_PUSH(arena, graph.edges, block->relation % 2 ? next : taken);
            VEC_PUSH(arena, graph.edges, block->relation % 2 ? taken : next);
        } else if (block->ending == ENDS_JUMP || (runs_on(block) && goes_on)) {
            VEC_PUSH(arena, graph.edges, block->ending == ENDS_JUMP ? taken : next);
        } else if (block->ending == ENDS_SWITCH && switches++ < MAX_SWITCHES) {
            cases = switches == 1 ? find_cases(arena, sketch) : cases;
            for (size_t k = 0; k < cases.len; k++)
                VEC_PUSH(arena, graph.edges, (struct sketch_edge){i, cases.items[k], .is_taken = true});
        }
        graph.first_edge[i + 1] = (uint32_t)graph.edges.len;
    }
    return graph;
}

/* Reverse postorder from the entry, and then the other blocks. Returns each one's position. */
static const uint32_t *order_blocks(struct sketch_graph *graph, struct arena *arena, uint32_t *reached)
{
    const uint32_t count = graph->block_count;
    uint32_t *next_edge = new_index_array(arena, count);
    uint32_t *stack = ARENA_ARRAY(arena, uint32_t, count);
    uint32_t *finished = ARENA_ARRAY(arena, uint32_t, count);
    next_edge[0] = *reached = 0;
    for (uint32_t depth = 1; depth;) {
        const uint32_t block = stack[depth - 1];
        if (next_edge[block] == graph->first_edge[block + 1]) {
            finished[(*reached)++] = stack[--depth];
            continue;
        }
        const uint32_t to = graph->edges.items[next_edge[block]++].to;
        if (to != NO_INDEX && next_edge[to] == NO_INDEX) {
            next_edge[to] = graph->first_edge[to];
            stack[depth++] = to;
        }
    }
    graph->order = stack;
    uint32_t len = 0;
    for (; len < *reached; len++)
        graph->order[len] = finished[*reached - 1 - len];
    for (uint32_t i = 0; i < count; i++)
        if (next_edge[i] == NO_INDEX)
            graph->order[len++] = i;
    for (uint32_t i = 0; i < count; i++)
        finished[graph->order[i]] = i;
    return finished;
}

/* With no back edges, one pass finds them (Cooper, Harvey and Kennedy, 2001). */
static void find_dominators(struct sketch_graph *graph, struct arena *arena, const uint32_t *position)
{
    /* Past this many steps the entry is taken for the dominator, so that no function takes quadratic time. */
    enum { MAX_STEPS = 4096 };
    uint32_t *dominator = graph->dominator = new_index_array(arena, graph->block_count);
    uint8_t *arrivals = ARENA_ARRAY(arena, uint8_t, graph->block_count);
    for (uint32_t i = 0; i < graph->block_count; i++) {
        const uint32_t block = graph->order[i];
        for (uint32_t k = graph->first_edge[block]; k < graph->first_edge[block + 1]; k++) {
            const struct sketch_edge *edge = &graph->edges.items[k];
            if (!edge->is_forward)
                continue;
            uint32_t a = block;
            uint32_t b = arrivals[edge->to] ? dominator[edge->to] : block;
            for (unsigned steps = 0; a != b && a && b; steps++) {
                uint32_t *later = position[a] > position[b] ? &a : &b;
                *later = steps < MAX_STEPS ? dominator[*later] : 0;
            }
            dominator[edge->to] = a == b ? a : 0;
            arrivals[edge->to] = arrivals[edge->to] ? 2 : 1;
        }
    }
    for (struct sketch_edge *edge = graph->edges.items; edge < VEC_END(graph->edges); edge++)
        edge->is_sole = edge->is_forward && arrivals[edge->to] == 1;
}

/* Those from which every path ends in a trap, a throw or a cold part. */
static const bool *find_doomed(const struct sketch_graph *graph, struct arena *arena)
{
    bool *is_doomed = ARENA_ARRAY(arena, bool, graph->block_count);
    for (uint32_t i = graph->block_count; i-- > 0;) {
        const uint32_t block = graph->order[i];
        bool is_so = graph->blocks[block].ending != ENDS_LEAVE && graph->blocks[block].ending != ENDS_SWITCH;
        for (uint32_t k = graph->first_edge[block]; k < graph->first_edge[block + 1]; k++)
            is_so &= graph->edges.items[k].to == NO_INDEX || is_doomed[graph->edges.items[k].to];
        is_doomed[block] = is_so || graph->blocks[block].start >= graph->sketch->size;
    }
    return is_doomed;
}

/*
 * Form says little of a branch: these odds, fitted to the counts of the benchmarks' compiler and database, choose the
 * commoner way three times in five. They are in the spirit of Ball and Larus, "Branch prediction for free", 1993.
 */
static float odds_of(const struct sketch_graph *graph, const struct sketch_edge *edge, const bool *is_doomed,
                     const uint32_t *sizes)
{
    enum { FEW_BYTES = 96, FEWEST_BYTES = 16 };
    if (edge->to == NO_INDEX || is_doomed[edge->to])
        return 0.002F;
    if (graph->blocks[edge->from].ending != ENDS_BRANCH)
        return 1;
    const struct sketch_block *target = &graph->blocks[edge->to];
    float odds = !edge->is_sole ? 1 : target->ending == ENDS_CALL ? 0.85F : 1.3F;
    /* A few bytes that never run cost little where they are, but moved away they cost a cache line if they do run. */
    if (edge->is_sole && !edge->is_taken && sizes[edge->to] < FEW_BYTES)
        odds *= (float)FEW_BYTES / (float)max_u64(sizes[edge->to], FEWEST_BYTES);
    odds *= target->ending == ENDS_LEAVE ? 0.8F : 1;
    if (edge->is_taken && edge->to <= edge->from)
        odds *= edge->is_forward ? 0.85F : 2;
    else if (edge->is_taken)
        odds *= runs_on(target - 1) ? 1 : 0.55F;
    return odds;
}

void analyse_graph(struct sketch_graph *graph, struct arena *arena)
{
    uint32_t reached = 0;
    const uint32_t *position = order_blocks(graph, arena, &reached);
    graph->starts_loop = ARENA_ARRAY(arena, bool, graph->block_count);
    for (struct sketch_edge *edge = graph->edges.items; edge < VEC_END(graph->edges); edge++) {
        if (edge->to == NO_INDEX || position[edge->from] >= reached)
            continue;
        edge->is_forward = position[edge->to] > position[edge->from];
        graph->starts_loop[edge->to] |= !edge->is_forward;
    }
    find_dominators(graph, arena, position);
    const bool *is_doomed = find_doomed(graph, arena);
    uint32_t *sizes = ARENA_ARRAY(arena, uint32_t, graph->block_count); /* of all that each block dominates */
    for (uint32_t i = graph->block_count; i-- > 0;) {
        const uint32_t block = graph->order[i];
        sizes[block] += sketch_block_size(graph->sketch, block);
        if (graph->dominator[block] != NO_INDEX)
            sizes[graph->dominator[block]] += sizes[block];
    }
    for (uint32_t i = 0; i < graph->block_count; i++) {
        struct sketch_edge *edges = VEC_AT(graph->edges, graph->first_edge[i]);
        float sum = 0;
        for (uint32_t k = 0; k < edge_count_of(graph, i); k++)
            sum += edges[k].prior = odds_of(graph, &edges[k], is_doomed, sizes);
        for (uint32_t k = 0; k < edge_count_of(graph, i); k++)
            edges[k].prior /= sum;
    }
}

struct sketch_flow new_flow(struct arena *arena, const struct sketch_graph *graph, double value)
{
    const size_t count = graph->block_count + graph->edges.len;
    double *values = arena_alloc_raw(arena, count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = value;
    return (struct sketch_flow){values, values + graph->block_count};
}
