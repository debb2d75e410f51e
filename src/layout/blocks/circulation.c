/*
 * Minimum-cost flow by successive shortest paths. Every arc starts at its measured flow, which costs nothing but leaves
 * some nodes with a surplus and others short. Each surplus then moves along the cheapest path to a node that is short,
 * raising the arcs that it follows and lowering those that it goes against. Node potentials keep all costs from being
 * negative, so Dijkstra's search finds the path, and it stops at the first such node, which is usually close by.
 *
 * The cheapest flow may hold a loop that nothing enters. One more unit is sent from the root through each of those.
 */
#include "layout/blocks/circulation.h"

#include "base/buckets.h"

#define UNREACHED INT64_MAX

struct queued {
    int64_t key;
    uint32_t node;
};

/* One direction of an arc: 2 * index along it, and 2 * index + 1 against it. */
static uint32_t arc_of(uint32_t step)
{
    return step / 2;
}

static bool is_against(uint32_t step)
{
    return step % 2;
}

struct solver {
    struct arena *arena;
    struct arc *arcs;
    size_t arc_count;
    size_t node_count;
    const uint32_t *tails; /* by step: the node that it leaves. It arrives at tails[step ^ 1] */
    struct buckets steps;  /* by tail */
    int64_t *surplus;
    int64_t *potential;
    int64_t *distance; /* UNREACHED between searches */
    struct index_vec touched;
    VEC(struct queued) heap;
    size_t effort_left;
};

/* Cheapest paths between the root and all other nodes. */
struct spanning_tree {
    uint32_t *step_to;      /* by node; NO_INDEX for the root, and for a node that has no path */
    struct index_vec order; /* nearest first */
};

static bool comes_first(struct queued a, struct queued b)
{
    return a.key != b.key ? a.key < b.key : a.node < b.node;
}

static void heap_push(struct solver *solver, struct queued item)
{
    VEC_PUSH(solver->arena, solver->heap, item);
    struct queued *items = solver->heap.items;
    size_t at = solver->heap.len - 1;
    for (; at > 0 && comes_first(item, items[(at - 1) / 2]); at = (at - 1) / 2)
        items[at] = items[(at - 1) / 2];
    items[at] = item;
}

static struct queued heap_pop(struct solver *solver)
{
    struct queued *items = solver->heap.items;
    const struct queued first = items[0];
    const size_t len = --solver->heap.len;
    size_t at = 0;
    for (size_t child = 1; child < len; at = child, child = 2 * at + 1) {
        child += child + 1 < len && comes_first(items[child + 1], items[child]);
        if (!comes_first(items[child], items[len]))
            break;
        items[at] = items[child];
    }
    items[at] = items[len];
    return first;
}

/* Of nodes at one distance, those that are short come first, since they end the search. */
static int64_t key_of(const struct solver *solver, uint32_t node)
{
    return 2 * solver->distance[node] + (solver->surplus[node] >= 0);
}

static bool reach(struct solver *solver, uint32_t node, int64_t distance)
{
    if (distance >= solver->distance[node])
        return false;
    if (solver->distance[node] == UNREACHED)
        VEC_PUSH(solver->arena, solver->touched, node);
    solver->distance[node] = distance;
    heap_push(solver, (struct queued){key_of(solver, node), node});
    return true;
}

/* NO_INDEX when none is left. */
static uint32_t take_nearest(struct solver *solver)
{
    while (solver->heap.len) {
        const struct queued item = heap_pop(solver);
        if (item.key == key_of(solver, item.node))
            return item.node;
    }
    return NO_INDEX;
}

static void end_search(struct solver *solver)
{
    for (size_t i = 0; i < solver->touched.len; i++)
        solver->distance[solver->touched.items[i]] = UNREACHED;
    solver->touched.len = solver->heap.len = 0;
}

/* How much can move by a step before its cost for each unit changes. */
struct offer {
    int64_t room;
    int64_t cost;
};

static struct offer offer_of(const struct solver *solver, uint32_t step)
{
    const struct arc *arc = &solver->arcs[arc_of(step)];
    if (is_against(step))
        return arc->flow > arc->measured ? (struct offer){arc->flow - arc->measured, -(int64_t)arc->raise_cost}
                                         : (struct offer){arc->flow, arc->lower_cost};
    return arc->flow < arc->measured ? (struct offer){arc->measured - arc->flow, -(int64_t)arc->lower_cost}
                                     : (struct offer){INT64_MAX, arc->raise_cost};
}

/* The nearest node that is short. There is one, since any surplus can return through the root. */
static uint32_t find_shortage(struct solver *solver, uint32_t source, uint32_t *step_to)
{
    reach(solver, source, 0);
    uint32_t node = take_nearest(solver);
    for (; solver->surplus[node] >= 0; node = take_nearest(solver)) {
        const struct index_span steps = bucket(&solver->steps, node);
        solver->effort_left -= steps.len < solver->effort_left ? steps.len : solver->effort_left;
        for (size_t i = 0; i < steps.len; i++) {
            const struct offer offer = offer_of(solver, steps.items[i]);
            const uint32_t next = solver->tails[steps.items[i] ^ 1];
            const int64_t cost = offer.cost + solver->potential[node] - solver->potential[next];
            if (offer.room && reach(solver, next, solver->distance[node] + cost))
                step_to[next] = steps.items[i];
        }
    }
    for (size_t i = 0; i < solver->touched.len; i++) {
        const uint32_t passed = solver->touched.items[i];
        if (solver->distance[passed] < solver->distance[node])
            solver->potential[passed] += solver->distance[passed] - solver->distance[node];
    }
    end_search(solver);
    return node;
}

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static void move_surplus(struct solver *solver, uint32_t source, uint32_t *step_to)
{
    const uint32_t sink = find_shortage(solver, source, step_to);
    int64_t amount = least(solver->surplus[source], -solver->surplus[sink]);
    for (uint32_t node = sink; node != source; node = solver->tails[step_to[node]])
        amount = least(amount, offer_of(solver, step_to[node]).room);
    for (uint32_t node = sink; node != source; node = solver->tails[step_to[node]])
        solver->arcs[arc_of(step_to[node])].flow += is_against(step_to[node]) ? -amount : amount;
    solver->surplus[source] -= amount;
    solver->surplus[sink] += amount;
}

/* Paths from the root, or to it if `is_inward`. They keep to arcs that have flow wherever they can. */
static struct spanning_tree grow_tree(struct solver *solver, bool is_inward)
{
    struct spanning_tree tree = {.step_to = new_index_array(solver->arena, solver->node_count)};
    reach(solver, ROOT_NODE, 0);
    for (uint32_t node; (node = take_nearest(solver)) != NO_INDEX;) {
        VEC_PUSH(solver->arena, tree.order, node);
        const struct index_span steps = bucket(&solver->steps, node);
        for (size_t i = 0; i < steps.len; i++) {
            const struct arc *arc = &solver->arcs[arc_of(steps.items[i])];
            const uint32_t next = solver->tails[steps.items[i] ^ 1];
            const int64_t cost = arc->flow ? 0 : 1 + (int64_t)arc->raise_cost;
            if (is_against(steps.items[i]) == is_inward && reach(solver, next, solver->distance[node] + cost))
                tree.step_to[next] = steps.items[i];
        }
    }
    end_search(solver);
    return tree;
}

/* Sends amounts[node] between the root and each node, and uses `amounts` up. */
static void send_along(struct solver *solver, const struct spanning_tree *tree, int64_t *amounts)
{
    for (size_t i = tree->order.len; i-- > 1;) {
        const uint32_t node = tree->order.items[i];
        solver->arcs[arc_of(tree->step_to[node])].flow += amounts[node];
        amounts[solver->tails[tree->step_to[node]]] += amounts[node];
    }
}

static void start_at_measured(struct solver *solver)
{
    const struct spanning_tree reachable = grow_tree(solver, false);
    for (struct arc *arc = solver->arcs; arc < solver->arcs + solver->arc_count; arc++) {
        if (arc->from != ROOT_NODE && reachable.step_to[arc->from] == NO_INDEX)
            arc->measured = 0;
        arc->flow = arc->measured;
        solver->surplus[arc->from] -= arc->flow;
        solver->surplus[arc->to] += arc->flow;
    }
}

static bool balance_cheaply(struct solver *solver)
{
    uint32_t *step_to = ARENA_ARRAY(solver->arena, uint32_t, solver->node_count);
    for (uint32_t node = 0; node < solver->node_count; node++) {
        while (solver->surplus[node] > 0) {
            if (solver->effort_left == 0)
                return false;
            move_surplus(solver, node, step_to);
        }
    }
    return true;
}

static void balance_through_root(struct solver *solver)
{
    int64_t *surpluses = ARENA_ARRAY(solver->arena, int64_t, solver->node_count);
    int64_t *shortages = ARENA_ARRAY(solver->arena, int64_t, solver->node_count);
    for (size_t node = 0; node < solver->node_count; node++) {
        shortages[node] = -least(solver->surplus[node], 0);
        surpluses[node] = solver->surplus[node] + shortages[node];
    }
    const struct spanning_tree inward = grow_tree(solver, true);
    const struct spanning_tree outward = grow_tree(solver, false);
    send_along(solver, &inward, surpluses);
    send_along(solver, &outward, shortages);
}

/* Marks all that flow reaches from `start`. */
static void flood(struct solver *solver, uint32_t start, bool *is_joined, struct index_vec *pending)
{
    is_joined[start] = true;
    VEC_PUSH(solver->arena, *pending, start);
    while (pending->len) {
        const struct index_span steps = bucket(&solver->steps, pending->items[--pending->len]);
        for (size_t i = 0; i < steps.len; i++) {
            const struct arc *arc = &solver->arcs[arc_of(steps.items[i])];
            if (is_against(steps.items[i]) || !arc->flow || is_joined[arc->to])
                continue;
            is_joined[arc->to] = true;
            VEC_PUSH(solver->arena, *pending, arc->to);
        }
    }
}

static void join_loops_to_root(struct solver *solver)
{
    struct index_vec pending = {0};
    bool *is_joined = ARENA_ARRAY(solver->arena, bool, solver->node_count);
    bool *is_adrift = ARENA_ARRAY(solver->arena, bool, solver->node_count);
    bool any_is_adrift = false;
    flood(solver, ROOT_NODE, is_joined, &pending);
    for (const struct arc *arc = solver->arcs; arc < solver->arcs + solver->arc_count; arc++)
        if (arc->flow && !is_joined[arc->from])
            any_is_adrift = is_adrift[arc->from] = true;
    if (!any_is_adrift)
        return;

    const struct spanning_tree outward = grow_tree(solver, false);
    const struct spanning_tree inward = grow_tree(solver, true);
    int64_t *arriving = ARENA_ARRAY(solver->arena, int64_t, solver->node_count);
    int64_t *leaving = ARENA_ARRAY(solver->arena, int64_t, solver->node_count);
    /* Farthest first, so that one unit serves all the loops on its way. */
    bool *is_on_the_way = ARENA_ARRAY(solver->arena, bool, solver->node_count);
    for (size_t i = outward.order.len; i-- > 1;) {
        const uint32_t node = outward.order.items[i];
        if (!is_adrift[node] || is_joined[node])
            continue;
        arriving[node] = leaving[node] = 1;
        for (uint32_t at = node; at != ROOT_NODE && !is_on_the_way[at]; at = solver->tails[outward.step_to[at]]) {
            is_on_the_way[at] = true;
            if (!is_joined[at])
                flood(solver, at, is_joined, &pending);
        }
    }
    send_along(solver, &outward, arriving);
    send_along(solver, &inward, leaving);
}

bool find_circulation(struct arena *scratch, struct network *network, size_t effort)
{
    const size_t step_count = 2 * network->arcs.len;
    uint32_t *tails = ARENA_ARRAY(scratch, uint32_t, step_count);
    for (size_t i = 0; i < network->arcs.len; i++) {
        tails[2 * i] = network->arcs.items[i].from;
        tails[2 * i + 1] = network->arcs.items[i].to;
    }
    struct solver solver = {
        .arena = scratch,
        .arcs = network->arcs.items,
        .arc_count = network->arcs.len,
        .node_count = network->node_count,
        .tails = tails,
        .steps = buckets_make(scratch, network->node_count, tails, sizeof *tails, step_count),
        .surplus = ARENA_ARRAY(scratch, int64_t, network->node_count),
        .potential = ARENA_ARRAY(scratch, int64_t, network->node_count),
        .distance = ARENA_ARRAY(scratch, int64_t, network->node_count),
        .effort_left = effort * network->arcs.len,
    };
    for (size_t node = 0; node < network->node_count; node++)
        solver.distance[node] = UNREACHED;
    start_at_measured(&solver);
    const bool is_cheapest = balance_cheaply(&solver);
    if (!is_cheapest)
        balance_through_root(&solver);
    join_loops_to_root(&solver);
    return is_cheapest;
}
