/*
 * Most blocks that run get no sample, so each is judged by the paths that it lies on. The function is taken for a
 * Markov chain, and a block's samples for a Poisson variable whose mean is its flow times its cost. The branch
 * probabilities are then those under which the samples are likeliest, less a penalty for straying from what the code's
 * form suggests.
 *
 * They are found by resilient backpropagation (Riedmiller and Braun, 1993). A forward pass gives each block's flow. A
 * backward pass gives its value: how much likelier the samples would be with a little more flow from there on. Each
 * branch then leans further towards its more valuable side.
 */
#include "layout/refit/timed.h"

#include <math.h>

struct timed_block {
    double cost; /* in bytes */
    double seen;
    double flow;      /* in samples for each byte */
    double returning; /* the share of that which comes by back edges */
    double arriving;
    double value;
};

struct timed_edge {
    double share;
    float lean; /* the logarithm of the factor by which its odds exceed their prior */
    float step; /* the last change to that */
};

struct timed_model {
    const struct sketch_graph *graph;
    struct timed_block *blocks;
    struct timed_edge *edges;
    double samples;
};

/* So that a loop with no exit has a finite flow. */
static const double most_returning = 0.9995;

/* A loop's first block is given the turns that the last pass found. Leaves the flow scaled to explain all samples. */
static void pour(const struct timed_model *model)
{
    const struct sketch_graph *graph = model->graph;
    for (uint32_t i = 0; i < graph->block_count; i++)
        model->blocks[i].flow = model->blocks[i].arriving = 0;
    model->blocks[0].flow = 1;
    double expected = 0;
    for (uint32_t i = 0; i < graph->block_count; i++) {
        const uint32_t index = graph->order[i];
        struct timed_block *block = &model->blocks[index];
        block->flow = fmin(block->flow / (1 - block->returning), 1e30);
        expected += block->flow * block->cost;
        for (uint32_t k = graph->first_edge[index]; k < graph->first_edge[index + 1]; k++) {
            const struct sketch_edge *edge = &graph->edges.items[k];
            if (edge->to != NO_INDEX)
                *(edge->is_forward ? &model->blocks[edge->to].flow : &model->blocks[edge->to].arriving) +=
                    block->flow * model->edges[k].share;
        }
    }
    for (struct timed_block *block = model->blocks; block < model->blocks + graph->block_count; block++) {
        if (block->arriving > 0 && block->flow > 0)
            block->returning = fmin(block->arriving / block->flow, most_returning);
        block->flow *= model->samples / expected;
    }
}

static double value_after(const struct timed_model *model, uint32_t edge)
{
    const uint32_t to = model->graph->edges.items[edge].to;
    return to == NO_INDEX ? 0 : model->blocks[to].value;
}

static double mean_value_after(const struct timed_model *model, uint32_t block)
{
    double value = 0;
    for (uint32_t k = model->graph->first_edge[block]; k < model->graph->first_edge[block + 1]; k++)
        value += model->edges[k].share * value_after(model, k);
    return value;
}

static void find_values(const struct timed_model *model)
{
    for (uint32_t i = model->graph->block_count; i-- > 0;) {
        const uint32_t index = model->graph->order[i];
        struct timed_block *block = &model->blocks[index];
        const double value =
            (block->flow > 0 ? block->seen / block->flow : 0) - block->cost + mean_value_after(model, index);
        block->value += (value - block->value) / (1 - block->returning);
        block->value = isfinite(block->value) ? block->value : 0;
    }
}

static void lean_branch(const struct timed_model *model, uint32_t block)
{
    static const double pull_to_prior = 0.1;
    static const float longest_step = 1;
    static const float most_lean = 12;
    const struct sketch_graph *graph = model->graph;
    const double mean = mean_value_after(model, block);
    double sum = 0;
    for (uint32_t k = graph->first_edge[block]; k < graph->first_edge[block + 1]; k++) {
        struct timed_edge *edge = &model->edges[k];
        const double slope = model->blocks[block].flow * edge->share * (value_after(model, k) - mean) -
                             (double)edge->lean * pull_to_prior;
        const bool goes_on = (slope > 0) == (edge->step > 0);
        edge->step =
            goes_on ? copysignf(fminf(fabsf(edge->step) * 1.2F, longest_step), edge->step) : edge->step * -0.5F;
        edge->lean = fmaxf(fminf(edge->lean + edge->step, most_lean), -most_lean);
        sum += edge->share = (double)(graph->edges.items[k].prior * expf(edge->lean));
    }
    for (uint32_t k = graph->first_edge[block]; k < graph->first_edge[block + 1]; k++)
        model->edges[k].share /= sum;
}

/* A callee's samples speak for the calls to it, and its want of them against. */
static void add_callee(struct timed_block *block, double below, const struct callee_hint *hint)
{
    enum { MOST_SAMPLES = 4, CALLEE_COST = 60 };
    const double share = hint->samples > 0 && below <= 0 ? 1 / fmax((double)hint->callers, 1) : 1;
    if (below <= 0 && hint->is_elsewhere)
        return;
    block->seen += fmin(below > 0 ? below : (double)hint->samples, MOST_SAMPLES) * share * share;
    block->cost += (double)CALLEE_COST * share;
}

struct sketch_flow flow_of_samples(struct arena *arena, const struct sketch_graph *graph, struct block_samples samples,
                                   const struct callee_hint *hints)
{
    /* Time goes on fetching code as well as on running it. These costs, in bytes, were fitted to a database's samples.
     */
    enum { BLOCK_COST = 20, ENTRY_COST = 85, ROUNDS = 30, PASSES = 2, COLD_ONE_IN = 25, MOST_DOUBT = 8 };
    struct timed_model model = {graph, ARENA_ARRAY(arena, struct timed_block, graph->block_count),
                                ARENA_ARRAY(arena, struct timed_edge, graph->edges.len), 0.1};
    for (uint32_t i = 0; i < graph->block_count; i++) {
        struct timed_block *block = &model.blocks[i];
        block->cost = sketch_block_size(graph->sketch, i) + BLOCK_COST + (i ? 0 : ENTRY_COST);
        block->seen = samples.own[i];
        if (graph->blocks[i].ending == ENDS_CALL || graph->blocks[i].ending == ENDS_LEAVE)
            add_callee(block, samples.below[i], &hints[graph->blocks[i].anchor]);
        model.samples += !i || graph->dominator[i] != NO_INDEX ? block->seen : 0;
    }
    for (size_t i = 0; i < graph->edges.len; i++)
        model.edges[i] = (struct timed_edge){(double)graph->edges.items[i].prior, 0, 0.3F};
    for (unsigned round = 0; round < ROUNDS; round++) {
        for (unsigned pass = 0; pass < PASSES; pass++)
            pour(&model);
        for (unsigned pass = 0; pass < PASSES; pass++)
            find_values(&model);
        for (uint32_t i = 0; i < graph->block_count; i++)
            if (edge_count_of(graph, i) > 1)
                lean_branch(&model, i);
    }
    pour(&model);
    pour(&model);

    const struct sketch_flow flow = new_flow(arena, graph, 0);
    const double least = model.blocks[0].flow * (1 - model.blocks[0].returning) / (double)COLD_ONE_IN;
    for (uint32_t i = 0; i < graph->block_count; i++) {
        /* The graph may lack the edge that led to a block. */
        const double count = fmax(model.blocks[i].flow, samples.own[i] / model.blocks[i].cost / (double)MOST_DOUBT);
        flow.blocks[i] = count > least || samples.own[i] > 0 ? fmax(count * (double)BYTES_PER_SAMPLE, 1) : 0;
    }
    for (size_t i = 0; i < graph->edges.len; i++)
        flow.edges[i] = flow.blocks[graph->edges.items[i].from] * model.edges[i].share;
    return flow;
}
