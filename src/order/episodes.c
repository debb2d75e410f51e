#include "order/episodes.h"

#include "base/parallel.h"

#include <math.h>

enum {
    /* The longest episodes run about a megabyte of functions, a few times what an instruction TLB reaches. */
    MAX_EPISODE_NODES = 768,
    /* A walk that keeps to code that it has already run is cut short. */
    CALLS_PER_NODE = 5,
    SITES_PER_CALL = 64,
    MAX_CALL_DEPTH = 100,
};

/* An edge, ready for walking. */
struct site {
    uint32_t callee;
    uint32_t chance;   /* out of 2^32, on one pass through the caller or through its loop */
    bool follows_last; /* as frequent as the site before it, so presumably on the same path */
};

/* Calls made more than once for each entry are taken to share one loop. Their sites come after the others. */
struct routine {
    uint32_t first_site;
    uint32_t first_loop_site;
    uint32_t end_site;
    double iterations;
};

struct script {
    const struct graph *graph;
    struct routine *routines; /* by node */
    struct site *sites;
    uint32_t *site_by_edge;
    struct buckets edges_by_callee;
    double *caller_odds; /* running sums of counts, in the order of edges_by_callee */
    double *start_odds;  /* running sums, by edge */
};

/* Acts out the episodes of one word. */
struct walker {
    const struct script *script;
    struct arena *arena;
    uint64_t *words; /* by node */
    struct pair_vec successions;
    uint64_t random;
    uint64_t bit;
    uint32_t last_node;
    int64_t nodes_left;
    int64_t effort_left;
};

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
static size_t pick(const double *odds, size_t len, double fraction)
{
    const double target = fraction * odds[len - 1];
    size_t low = 0;
    for (size_t high = len - 1; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (odds[middle] > target)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static bool is_over(const struct walker *walker)
{
    return walker->nodes_left <= 0 || walker->effort_left <= 0;
}

static void touch(struct walker *walker, uint32_t node)
{
    walker->effort_left -= SITES_PER_CALL;
    if ((walker->words[node] & walker->bit) || walker->script->graph->nodes.items[node].section == NO_INDEX)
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
    uint32_t luck = 0;
    for (uint32_t i = first; i < end; i++) {
        const struct site *site = &walker->script->sites[i];
        /* Drawing in vain is quicker than a branch that cannot be predicted. */
        const uint32_t kept_bits = -(uint32_t)(site->follows_last & (i != first));
        luck = (luck & kept_bits) | (draw(walker) & ~kept_bits);
        if (luck > site->chance)
            continue;
        if (is_over(walker))
            return;
        call(walker, site->callee, depth + 1);
    }
    walker->effort_left -= end - first;
}

static void run_loop(struct walker *walker, const struct routine *routine, double share, uint32_t depth)
{
    const double iterations = fmin(routine->iterations * share + draw_fraction(walker), UINT32_MAX);
    for (uint32_t left = (uint32_t)iterations; left > 0 && !is_over(walker); left--)
        run_sites(walker, routine->first_loop_site, routine->end_site, depth);
}

static void call(struct walker *walker, uint32_t node, uint32_t depth)
{
    const struct routine *routine = &walker->script->routines[node];
    touch(walker, node);
    if (depth == MAX_CALL_DEPTH)
        return;
    run_sites(walker, routine->first_site, routine->first_loop_site, depth);
    if (routine->iterations > 0)
        run_loop(walker, routine, 1, depth);
}

/* Runs the rest of the caller, as if the call on this edge had just returned. */
static void resume(struct walker *walker, size_t edge)
{
    const struct script *script = walker->script;
    const uint32_t caller = script->graph->edges.items[edge].caller;
    const struct routine *routine = &script->routines[caller];
    const bool was_in_loop = script->site_by_edge[edge] >= routine->first_loop_site;
    touch(walker, caller);
    if (!was_in_loop)
        run_sites(walker, script->site_by_edge[edge] + 1, routine->first_loop_site, 0);
    if (routine->iterations > 0 && (was_in_loop || draw_fraction(walker) < 0.5))
        run_loop(walker, routine, was_in_loop ? draw_fraction(walker) : 1, 0);
}

/* Starts in the middle of a run. The stack is not known, so each return picks a likely caller. */
static void act_out(struct walker *walker, size_t edge)
{
    const struct script *script = walker->script;
    const struct graph_edge *edges = script->graph->edges.items;
    touch(walker, edges[edge].caller);
    call(walker, edges[edge].callee, 0);
    while (!is_over(walker)) {
        resume(walker, edge);
        const struct index_span callers = bucket(&script->edges_by_callee, edges[edge].caller);
        if (callers.len == 0)
            return;
        const double *odds = script->caller_odds + script->edges_by_callee.starts[edges[edge].caller];
        edge = callers.items[pick(odds, callers.len, draw_fraction(walker))];
    }
}

static bool act_out_word(void *context, const struct task *task)
{
    struct walker walker = ((struct walker *)context)[task->index];
    const struct graph *graph = walker.script->graph;
    walker.arena = task->arena;
    walker.words = ARENA_ARRAY(task->arena, uint64_t, graph->nodes.len);
    walker.random = hash_combine(1, task->index);

    /* Lengths vary, to serve caches of every size. In a small program, long episodes would all be alike. */
    const double longest = fmin((double)graph->nodes.len / 4, MAX_EPISODE_NODES);
    for (size_t i = 0; i < EPISODES_PER_WORD; i++) {
        walker.bit = UINT64_C(1) << i;
        walker.last_node = NO_INDEX;
        walker.nodes_left = 2 + (int64_t)(longest * (1 + 3 * draw_fraction(&walker)) / 4);
        walker.effort_left = walker.nodes_left * CALLS_PER_NODE * SITES_PER_CALL;
        const double moment =
            ((double)(i * EPISODE_WORDS + task->index) + draw_fraction(&walker)) / (double)EPISODE_COUNT;
        act_out(&walker, pick(walker.script->start_odds, graph->edges.len, moment));
    }
    ((struct walker *)context)[task->index] = walker;
    return true;
}

/* Adds the sites of one node's loop, or its other sites, from `next` on. Returns the next free site. */
static uint32_t add_sites(struct script *script, struct index_span edges, double iterations, uint32_t next)
{
    const struct graph *graph = script->graph;
    double last = 0;
    for (size_t i = 0; i < edges.len; i++) {
        const struct graph_edge *edge = &graph->edges.items[edges.items[i]];
        const double per_entry = edge->count / graph->nodes.items[edge->caller].entries;
        if ((per_entry > 1) != (iterations > 1))
            continue;
        script->site_by_edge[edges.items[i]] = next;
        script->sites[next++] = (struct site){edge->callee, (uint32_t)(per_entry / iterations * UINT32_MAX),
                                              fabs(per_entry - last) < last / 10};
        last = per_entry;
    }
    return next;
}

static void write_routines(struct script *script, struct arena *arena)
{
    const struct graph *graph = script->graph;
    const struct buckets by_caller = BUCKETS_BY(arena, graph->nodes.len, graph->edges.items, graph->edges.len, caller);
    script->routines = ARENA_ARRAY(arena, struct routine, graph->nodes.len);
    script->sites = ARENA_ARRAY(arena, struct site, graph->edges.len);
    script->site_by_edge = ARENA_ARRAY(arena, uint32_t, graph->edges.len);
    for (size_t node = 0; node < graph->nodes.len; node++) {
        const struct index_span edges = bucket(&by_caller, node);
        double most = 0;
        for (size_t i = 0; i < edges.len; i++)
            most = fmax(most, graph->edges.items[edges.items[i]].count / graph->nodes.items[node].entries);
        struct routine *routine = &script->routines[node];
        routine->first_site = by_caller.starts[node];
        routine->first_loop_site = routine->end_site = add_sites(script, edges, 1, routine->first_site);
        if (most > 1) {
            routine->iterations = most;
            routine->end_site = add_sites(script, edges, most, routine->first_loop_site);
        }
    }
}

static void work_out_odds(struct script *script, struct arena *arena)
{
    const struct graph *graph = script->graph;
    script->edges_by_callee = BUCKETS_BY(arena, graph->nodes.len, graph->edges.items, graph->edges.len, callee);
    script->caller_odds = ARENA_ARRAY(arena, double, graph->edges.len);
    for (size_t node = 0, next = 0; node < graph->nodes.len; node++) {
        const struct index_span edges = bucket(&script->edges_by_callee, node);
        double sum = 0;
        for (size_t i = 0; i < edges.len; i++)
            script->caller_odds[next++] = sum += graph->edges.items[edges.items[i]].count;
    }

    /* Counts to the power 3/4, since a tight loop makes many calls and few misses. sqrt is exact on every host. */
    script->start_odds = ARENA_ARRAY(arena, double, graph->edges.len);
    double sum = 0;
    for (size_t i = 0; i < graph->edges.len; i++)
        script->start_odds[i] = sum += sqrt(graph->edges.items[i].count * sqrt(graph->edges.items[i].count));
}

struct episodes act_out_episodes(struct arena *arena, struct diag *diag, const struct graph *graph, size_t jobs)
{
    struct arena *scratch = arena_new();
    struct script script = {.graph = graph};
    write_routines(&script, scratch);
    work_out_odds(&script, scratch);
    struct walker walkers[EPISODE_WORDS];
    for (size_t word = 0; word < EPISODE_WORDS; word++)
        walkers[word] = (struct walker){.script = &script};
    parallel_for(arena, diag, jobs, EPISODE_WORDS, act_out_word, walkers);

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
