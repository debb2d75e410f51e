/*
 * A TLB holds the pages of whatever ran recently, so code that runs at the same time should share a page. A profile
 * has counts but no times. This file recovers an estimate by running the call graph as if it were the program.
 *
 * An episode is one random walk. It starts at a call, chosen by its count, and enters the callee. In each function
 * it makes each call, in source order, with the probability count / entries. When the function in which it started
 * ends, it returns to a likely caller and goes on from there. It stops once it has reached enough different nodes.
 * Each node gets one bit for every episode that reached it.
 *
 * Suppose that f is entered 100 times, and calls a and b 50 times each and then c 10 times. Equal counts at
 * neighbouring sites are taken to lie on one path, so five episodes might be:
 *
 *     f  1 1 1 1 1
 *     a  1 0 1 1 0
 *     b  1 0 1 1 0
 *     c  0 0 0 1 0
 *
 * No edge joins a and b, yet their sets are equal, and chains.c will put them side by side.
 */
#include "layout/functions/episodes.h"

#include "base/parallel.h"

#include <assert.h>
#include <math.h>

enum {
    /* The longest episodes run about a megabyte of functions, a few times what an instruction TLB reaches. */
    MAX_EPISODE_NODES = 768,
    /* A walk in a loop may find no new node, so it may make only this many calls for each node that it should reach. */
    CALLS_PER_NODE = 5,
    /* Passing a site without calling is cheap but not free: this many count as one call towards that limit. */
    SITES_PER_CALL = 64,
    /* Recursion in the program is recursion here, and must fit a thread's stack. */
    MAX_CALL_DEPTH = 100,
    /* Sampled counts on one path are never quite equal. They may differ by one part in this many. */
    SAME_PATH_TOLERANCE = 10,
};

/* An edge, ready for walking. */
struct timed_call {
    uint32_t callee;
    uint32_t probability; /* out of 2^32, on one pass through the caller or through its loop */
    bool on_same_path;    /* as frequent as the site before it, so presumably on the same path */
};

/* Calls made more than once for each entry are taken to share one loop. Their sites come after the others. */
struct function_calls {
    uint32_t first_site;
    uint32_t first_loop_site;
    uint32_t end_site;
    bool is_synthetic;
    double iterations;
};

/* The graph, arranged for walking. */
struct walk_model {
    const struct graph *graph;
    struct function_calls *functions; /* by node */
    struct timed_call *sites;
    uint32_t *site_by_edge;
    struct buckets edges_by_callee;
    double *caller_weights; /* running sums of counts, in the order of edges_by_callee */
    double *start_weights;  /* running sums, by edge */
};

/* Simulates the episodes of one word. */
struct walker {
    const struct walk_model *model;
    struct arena *arena;
    uint64_t *words; /* by node */
    struct pair_vec successions;
    uint64_t random;
    uint64_t bit;
    uint32_t last_node;
    int64_t nodes_left;
    int64_t steps_left;
};

/* Knuth's linear congruential generator from MMIX. Unlike rand, it gives the same numbers on every host. */
static uint32_t draw(struct walker *walker)
{
    walker->random = walker->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)(walker->random >> 32);
}

static double draw_fraction(struct walker *walker)
{
    return draw(walker) * 0x1p-32;
}

/* The first of the running sums that exceeds this fraction of the last. */
static size_t pick(const double *sums, size_t len, double fraction)
{
    assert(len > 0);
    const double target = fraction * sums[len - 1];
    size_t at = 0;
    BISECT(at, len - 1, !(sums[at] > target));
    return at;
}

static bool is_over(const struct walker *walker)
{
    return walker->nodes_left <= 0 || walker->steps_left <= 0;
}

static void touch(struct walker *walker, uint32_t node)
{
    walker->steps_left -= SITES_PER_CALL;
    if ((walker->words[node] & walker->bit) || walker->model->functions[node].is_synthetic)
        return;
    walker->words[node] |= walker->bit;
    walker->nodes_left--;
    if (walker->last_node != NO_INDEX)
        VEC_PUSH(walker->arena, walker->successions, (struct node_pair){walker->last_node, node});
    walker->last_node = node;
}

static void call(struct walker *walker, uint32_t node, uint32_t depth);

static void run_sites(struct walker *walker, uint32_t first, uint32_t end, uint32_t depth)
{
    const struct timed_call *sites = walker->model->sites;
    uint32_t roll = 0;
    for (uint32_t i = first; i < end; i++) {
        const struct timed_call *site = &sites[i];
        /* A site on the same path reuses the last number. A mask does that without an unpredictable branch. */
        const uint32_t kept_bits = -(uint32_t)(site->on_same_path & (i != first));
        roll = (roll & kept_bits) | (draw(walker) & ~kept_bits);
        if (roll > site->probability)
            continue;
        if (is_over(walker))
            return;
        call(walker, site->callee, depth + 1);
    }
    walker->steps_left -= end - first;
}

static void run_loop(struct walker *walker, const struct function_calls *function, double share, uint32_t depth)
{
    const double iterations = fmin(function->iterations * share + draw_fraction(walker), UINT32_MAX);
    for (uint32_t left = (uint32_t)iterations; left > 0 && !is_over(walker); left--)
        run_sites(walker, function->first_loop_site, function->end_site, depth);
}

static void call(struct walker *walker, uint32_t node, uint32_t depth)
{
    const struct function_calls *function = &walker->model->functions[node];
    touch(walker, node);
    if (depth == MAX_CALL_DEPTH)
        return;
    run_sites(walker, function->first_site, function->first_loop_site, depth);
    if (function->iterations > 0)
        run_loop(walker, function, 1, depth);
}

/* Runs the rest of the caller, as if the call on this edge had just returned. */
static void resume(struct walker *walker, size_t edge)
{
    const struct walk_model *model = walker->model;
    const uint32_t caller = model->graph->edges.items[edge].caller;
    const struct function_calls *function = &model->functions[caller];
    const bool was_in_loop = model->site_by_edge[edge] >= function->first_loop_site;
    touch(walker, caller);
    if (!was_in_loop)
        run_sites(walker, model->site_by_edge[edge] + 1, function->first_loop_site, 0);
    /* Nothing says whether the loop comes before or after a call outside it, so each is equally likely. */
    if (function->iterations > 0 && (was_in_loop || draw_fraction(walker) < 0.5))
        run_loop(walker, function, was_in_loop ? draw_fraction(walker) : 1, 0);
}

/* Starts in the middle of a run. The stack is not known, so each return picks a likely caller. */
static void run_episode(struct walker *walker, size_t edge)
{
    const struct walk_model *model = walker->model;
    const struct graph_edge *edges = model->graph->edges.items;
    touch(walker, edges[edge].caller);
    call(walker, edges[edge].callee, 0);
    while (!is_over(walker)) {
        resume(walker, edge);
        const struct index_span callers = bucket(&model->edges_by_callee, edges[edge].caller);
        if (callers.len == 0)
            return;
        const double *sums = model->caller_weights + model->edges_by_callee.starts[edges[edge].caller];
        edge = callers.items[pick(sums, callers.len, draw_fraction(walker))];
    }
}

static bool simulate_word(void *context, const struct task *task)
{
    struct walker walker = ((struct walker *)context)[task->index];
    const struct graph *graph = walker.model->graph;
    walker.arena = task->arena;
    walker.words = ARENA_ARRAY(task->arena, uint64_t, graph->nodes.len);
    walker.random = hash_combine(1, task->index);

    /* Lengths vary, to serve caches of every size. In a small program, long episodes would all be alike. */
    const double longest = fmin((double)graph->nodes.len / 4, MAX_EPISODE_NODES);
    for (size_t i = 0; i < EPISODES_PER_WORD; i++) {
        walker.bit = UINT64_C(1) << i;
        walker.last_node = NO_INDEX;
        walker.nodes_left = 2 + (int64_t)(longest * (1 + 3 * draw_fraction(&walker)) / 4);
        walker.steps_left = walker.nodes_left * CALLS_PER_NODE * SITES_PER_CALL;
        /* Stratified: each episode starts in its own slice of the weights, so no busy call is missed by chance. */
        const double quantile =
            ((double)(i * EPISODE_WORDS + task->index) + draw_fraction(&walker)) / (double)EPISODE_COUNT;
        run_episode(&walker, pick(walker.model->start_weights, graph->edges.len, quantile));
    }
    ((struct walker *)context)[task->index] = walker;
    return true;
}

/* Adds the sites of one node's loop, or its other sites, from `next` on. Returns the next free site. */
static uint32_t add_sites(struct walk_model *model, struct index_span edges, double iterations, uint32_t next)
{
    const struct graph *graph = model->graph;
    double last = 0;
    for (size_t i = 0; i < edges.len; i++) {
        const struct graph_edge *edge = &graph->edges.items[edges.items[i]];
        const double per_entry = edge->count / graph->nodes.items[edge->caller].entries;
        if ((per_entry > 1) != (iterations > 1))
            continue;
        model->site_by_edge[edges.items[i]] = next;
        model->sites[next++] = (struct timed_call){edge->callee, (uint32_t)(per_entry / iterations * UINT32_MAX),
                                                   fabs(per_entry - last) < last / (double)SAME_PATH_TOLERANCE};
        last = per_entry;
    }
    return next;
}

static void list_call_sites(struct walk_model *model, struct arena *arena)
{
    const struct graph *graph = model->graph;
    const struct buckets by_caller = BUCKETS_BY(arena, graph->nodes.len, graph->edges.items, graph->edges.len, caller);
    model->functions = ARENA_ARRAY(arena, struct function_calls, graph->nodes.len);
    model->sites = ARENA_ARRAY(arena, struct timed_call, graph->edges.len);
    model->site_by_edge = ARENA_ARRAY(arena, uint32_t, graph->edges.len);
    for (size_t node = 0; node < graph->nodes.len; node++) {
        const struct index_span edges = bucket(&by_caller, node);
        double most = 0;
        for (size_t i = 0; i < edges.len; i++)
            most = fmax(most, graph->edges.items[edges.items[i]].count / graph->nodes.items[node].entries);
        struct function_calls *function = &model->functions[node];
        function->is_synthetic = graph->nodes.items[node].section == NO_INDEX;
        function->first_site = by_caller.starts[node];
        function->first_loop_site = function->end_site = add_sites(model, edges, 1, function->first_site);
        if (most > 1) {
            function->iterations = most;
            function->end_site = add_sites(model, edges, most, function->first_loop_site);
        }
        assert(function->end_site == function->first_site + edges.len);
    }
}

static void sum_weights(struct walk_model *model, struct arena *arena)
{
    const struct graph *graph = model->graph;
    model->edges_by_callee = BUCKETS_BY(arena, graph->nodes.len, graph->edges.items, graph->edges.len, callee);
    model->caller_weights = ARENA_ARRAY(arena, double, graph->edges.len);
    for (size_t node = 0, next = 0; node < graph->nodes.len; node++) {
        const struct index_span edges = bucket(&model->edges_by_callee, node);
        double sum = 0;
        for (size_t i = 0; i < edges.len; i++)
            model->caller_weights[next++] = sum += graph->edges.items[edges.items[i]].count;
    }

    /* Counts to the power 3/4, since a tight loop makes many calls and few misses. sqrt is exact on every host. */
    model->start_weights = ARENA_ARRAY(arena, double, graph->edges.len);
    double sum = 0;
    for (size_t i = 0; i < graph->edges.len; i++)
        model->start_weights[i] = sum += sqrt(graph->edges.items[i].count * sqrt(graph->edges.items[i].count));
}

struct episodes simulate_episodes(struct arena *arena, struct diag *diag, const struct graph *graph, size_t jobs)
{
    struct arena *scratch = arena_new();
    struct walk_model model = {.graph = graph};
    list_call_sites(&model, scratch);
    sum_weights(&model, scratch);
    struct walker walkers[EPISODE_WORDS];
    for (size_t word = 0; word < EPISODE_WORDS; word++)
        walkers[word] = (struct walker){.model = &model};
    parallel_for(arena, diag, jobs, EPISODE_WORDS, simulate_word, walkers);

    struct episode_set *sets = ARENA_ARRAY(arena, struct episode_set, graph->nodes.len);
    struct episodes episodes = {.by_node = sets};
    for (size_t node = 0; node < graph->nodes.len; node++)
        for (size_t word = 0; word < EPISODE_WORDS; word++)
            sets[node].words[word] = walkers[word].words[node];
    for (size_t word = 0; word < EPISODE_WORDS; word++)
        episodes.successions[word] = walkers[word].successions;
    arena_free(scratch);
    return episodes;
}

__attribute__((always_inline)) static inline uint32_t count_shared(const struct episode_set *a,
                                                                   const struct episode_set *b)
{
    int count = 0;
#pragma GCC unroll 16
    for (size_t i = 0; i < EPISODE_WORDS; i++)
        count += __builtin_popcountll(a->words[i] & b->words[i]);
    return (uint32_t)count;
}

/* x86-64's baseline has no instruction to count bits, though nearly every such processor does. */
#if defined(__x86_64__) && !defined(__POPCNT__)
__attribute__((target("popcnt"))) static uint32_t count_with_instruction(const struct episode_set *a,
                                                                         const struct episode_set *b)
{
    return count_shared(a, b);
}

uint32_t episodes_shared(const struct episode_set *a, const struct episode_set *b)
{
    return __builtin_cpu_supports("popcnt") ? count_with_instruction(a, b) : count_shared(a, b);
}
#else
uint32_t episodes_shared(const struct episode_set *a, const struct episode_set *b)
{
    return count_shared(a, b);
}
#endif
