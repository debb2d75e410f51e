#include "layout/match/calls.h"

#include "base/arith.h"

/* One call can show both as a target and as a context, so the two are summed apart and the larger stands. */
enum call_source { AS_TARGET, AS_CHILD, CALL_SOURCE_COUNT };

struct call_total {
    uint32_t caller;
    uint32_t callee;
    uint32_t line;
    uint64_t counts[CALL_SOURCE_COUNT];
};

struct recorded_call {
    uint32_t caller;
    uint32_t callee;
    uint32_t line;
    enum call_source source;
    uint64_t count;
};

struct call_totals {
    struct map slot_by_pair;
    VEC(struct call_total) all;
};

static void add_call(struct call_totals *totals, struct recorded_call call)
{
    const uint32_t slot =
        map_intern(&totals->slot_by_pair, pair_key(call.caller, call.callee), (uint32_t)totals->all.len);
    if (slot == totals->all.len)
        VEC_PUSH(totals->slot_by_pair.arena, totals->all, (struct call_total){call.caller, call.callee, call.line});
    struct call_total *total = &totals->all.items[slot];
    if (call.line < total->line)
        total->line = call.line;
    accumulate(&total->counts[call.source], call.count);
}

/* For a profile with head counts. A context that has none was not seen being called, however busy its first line. */
static const uint64_t *counted_entries(struct arena *arena, const struct credits *credits)
{
    const struct profile *profile = credits->args.profile;
    uint64_t *entries = ARENA_ARRAY(arena, uint64_t, profile->node_count);
    for (size_t i = 0; i < profile->node_count; i++)
        entries[i] = looks_inlined(&profile->nodes[i]) ? credits->node_entries[i] : profile->nodes[i].head;
    return entries;
}

/* Call stacks from a timer count no calls. There the samples taken below a call are the best measure of it. */
static const uint64_t *call_weights(struct arena *arena, const struct credits *credits)
{
    const struct profile *profile = credits->args.profile;
    for (size_t i = 0; i < profile->node_count; i++)
        if (profile->nodes[i].head && profile->nodes[i].kind == NODE_CONTEXT)
            return counted_entries(arena, credits);
    bool counts_calls = profile->counts[COUNT_CALL].len > 0;
    for (size_t i = 0; i < profile->node_count && !counts_calls; i++)
        counts_calls = profile->nodes[i].head > 0;
    if (counts_calls)
        return credits->node_entries;
    uint64_t *below = ARENA_ARRAY(arena, uint64_t, profile->node_count);
    for (size_t i = profile->node_count; i-- > 0;) {
        accumulate(&below[i], credits->node_samples[i]);
        if (profile->nodes[i].kind != NODE_ROOT)
            accumulate(&below[profile->nodes[i].parent], below[i]);
    }
    return below;
}

static struct call_totals total_by_name(struct arena *arena, const struct credits *credits)
{
    const struct profile *profile = credits->args.profile;
    const struct node_attribution *attribution = credits->attribution->nodes;
    struct call_totals totals = {.slot_by_pair = map_in(arena)};
    const uint64_t *weights = call_weights(arena, credits);

    /* Whatever inlined code calls is called from the enclosing function's line that holds that code. */
    uint32_t *outer_line = ARENA_ARRAY(arena, uint32_t, profile->node_count);
    for (size_t i = 0; i < profile->node_count; i++) {
        const struct profile_node *node = &profile->nodes[i];
        if (node->kind == NODE_ROOT)
            continue;
        const struct node_attribution *parent = &attribution[node->parent];
        outer_line[i] = parent->is_inline ? outer_line[node->parent] : node->site.line;
        if (!attribution[i].is_inline && parent->enclosing != NO_INDEX && !parent->is_duplicate)
            add_call(&totals,
                     (struct recorded_call){parent->enclosing, node->name, outer_line[i], AS_CHILD, weights[i]});
    }
    for (size_t i = 0; i < profile->counts[COUNT_CALL].len; i++) {
        const struct profile_count *call = &profile->counts[COUNT_CALL].items[i];
        const struct node_attribution *caller = &attribution[call->node];
        const uint32_t line = caller->is_inline ? outer_line[call->node] : call->at.line;
        if (caller->enclosing != NO_INDEX && !caller->is_duplicate)
            add_call(&totals, (struct recorded_call){caller->enclosing, call->name, line, AS_TARGET, call->count});
    }
    return totals;
}

/* Of several bodies with the callee's name, a static is reachable only from its own object. */
static bool can_reach(const struct program *program, uint32_t caller, uint32_t callee)
{
    const struct function *target = &program->functions[callee];
    return !target->is_local || object_of(program, target) == object_of(program, &program->functions[caller]);
}

/* Matches are in the program's order, so those in one object lie together. */
static struct index_span in_object_of(const struct credits *credits, struct index_span found, uint32_t function)
{
    const struct program *program = credits->args.program;
    const struct match *matches = credits->args.matches->items;
    const struct object *object = &program->objects[program->sections[program->functions[function].section].object];
    size_t at = 0;
    BISECT(at, found.len, matches[found.items[at]].body < object->first_function);
    size_t len = 0;
    while (len <= MANY_BODIES && at + len < found.len &&
           matches[found.items[at + len]].body < object->first_function + object->function_count)
        len++;
    return (struct index_span){found.items + at, len > MANY_BODIES ? 0 : len};
}

struct call_vec {
    VEC_FIELDS(struct call);
};

static void spread_over_bodies(struct arena *arena, struct call_vec *by_body, const struct credits *credits,
                               const struct call_total *call)
{
    const struct matches *matches = credits->args.matches;
    const struct index_span callers = bucket(&credits->attribution->bodies_by_name, call->caller);
    const struct index_span all = bucket(&matches->by_name, call->callee);
    /* A name shared more widely says nothing about who calls whom, but for a static in the caller's own object. */
    enum { MAX_SHARERS = 64 };
    for (size_t i = 0; i < callers.len && callers.len <= MAX_SHARERS; i++) {
        const uint32_t caller = credits->attribution->bodies[callers.items[i]].body;
        const struct index_span callees = all.len > MAX_SHARERS ? in_object_of(credits, all, caller) : all;
        size_t reachable = 0;
        for (size_t k = 0; k < callees.len; k++)
            reachable += can_reach(credits->args.program, caller, matches->items[callees.items[k]].body);
        for (size_t k = 0; k < callees.len; k++) {
            const uint32_t callee = matches->items[callees.items[k]].body;
            if (reachable && !can_reach(credits->args.program, caller, callee))
                continue;
            const uint64_t count = max_u64(call->counts[AS_TARGET], call->counts[AS_CHILD]) /
                                   (callers.len * (reachable ? reachable : callees.len));
            VEC_PUSH(arena, *by_body, (struct call){caller, callee, max_u64(count, 1), call->line});
        }
    }
}

static int compare_callees(const void *left, const void *right)
{
    return COMPARE(((const struct call *)left)->callee, ((const struct call *)right)->callee);
}

/* Several names can stand for one body. */
static size_t merge_equal_pairs(struct call *calls, size_t count)
{
    size_t len = 0;
    for (size_t i = 0; i < count; i++) {
        if (len == 0 || calls[len - 1].caller != calls[i].caller || calls[len - 1].callee != calls[i].callee) {
            calls[len++] = calls[i];
            continue;
        }
        accumulate(&calls[len - 1].count, calls[i].count);
        if (calls[i].line < calls[len - 1].line)
            calls[len - 1].line = calls[i].line;
    }
    return len;
}

/* Where the profile has the call too, the larger count stands. */
static void add_estimated_calls(struct arena *arena, struct call_vec *calls, const struct amendments *amendments)
{
    struct map slots = map_in(arena);
    const size_t profiled = calls->len;
    for (uint32_t i = 0; amendments && amendments->calls.len && i < profiled; i++)
        map_set(&slots, pair_key(calls->items[i].caller, calls->items[i].callee), i);
    for (size_t i = 0; amendments && i < amendments->calls.len; i++) {
        const struct call *call = &amendments->calls.items[i];
        const uint32_t slot = map_get(&slots, pair_key(call->caller, call->callee));
        if (slot < profiled)
            calls->items[slot].count = max_u64(calls->items[slot].count, call->count);
        else
            VEC_PUSH(arena, *calls, *call);
    }
}

struct calls profiled_calls(struct arena *arena, const struct credits *credits)
{
    struct arena *scratch = arena_new();
    const struct call_totals by_name = total_by_name(scratch, credits);
    struct call_vec by_body = {0};
    for (size_t i = 0; i < by_name.all.len; i++)
        spread_over_bodies(scratch, &by_body, credits, &by_name.all.items[i]);

    add_estimated_calls(scratch, &by_body, credits->args.amendments);

    const size_t function_count = credits->args.program->function_count;
    const struct buckets by_caller = BUCKETS_BY(scratch, function_count, by_body.items, by_body.len, caller);
    struct call *items =
        sorted_by_bucket(arena, &by_caller, function_count, by_body.items, sizeof *items, compare_callees);
    const struct calls calls = {items, merge_equal_pairs(items, by_body.len)};
    arena_free(scratch);
    return calls;
}
