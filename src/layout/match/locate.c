/*
 * The profiled build and this one may inline differently. So a callee that the profile shows under a caller may now
 * run inside that caller or as a function of its own, and the two need different code to be hot. Take
 *
 *     [parse]:10            parse ran 10 samples of its own
 *     [parse:2 @ peek]:500  and peek ran 500 when parse called it
 *
 * This build's inputs decide whose class the 500 count towards:
 *
 *     parse's debug information has an inlined copy of peek    parse
 *     parse has a relocation or a direct call to peek          peek
 *     neither                                                  both
 *
 * Both, because a wrong "hot" wastes a few bytes and a wrong "cold" costs misses. Even then the totals count each
 * sample once, for the likelier function. Nodes are visited parents first, so code inlined through several levels
 * ends up with the outermost function that really exists.
 */
#include "layout/match/locate.h"

#include "base/parallel.h"

#include <assert.h>

/* A set of bodies, each with a name. A name that has many bodies is in it too, as a body after the last. */
struct body_pairs {
    struct map set;
    VEC(struct name_body) list;
};

static void add_pair(struct body_pairs *pairs, uint32_t body, uint32_t name)
{
    if (map_intern(&pairs->set, pair_key(body, name), (uint32_t)pairs->list.len) == pairs->list.len)
        VEC_PUSH(pairs->set.arena, pairs->list, (struct name_body){name, body});
}

struct locator {
    const struct resolver_args *args;
    struct arena *scratch;
    struct attribution *attribution;
    struct node_attribution *nodes;
    struct map profiled_calls; /* caller's name, callee's name */
    struct body_pairs references;
    struct body_pairs inlined;
    bool *is_described;       /* by name: debug information lists all that was inlined into its bodies */
    const uint8_t *ownership; /* by name */
    bool *is_ever_inlined;    /* by name: the profiled build inlined it somewhere */
};

static void index_calls(void *context, struct arena *arena)
{
    struct locator *locator = context;
    const struct profile *profile = locator->args->profile;
    struct map calls = map_in(arena);
    for (size_t i = 0; i < profile->counts[COUNT_CALL].len; i++) {
        const struct profile_count *call = &profile->counts[COUNT_CALL].items[i];
        map_set(&calls, pair_key(profile->nodes[call->node].name, call->name), 0);
    }
    locator->profiled_calls = calls;
    locator->ownership = locator->args->ownership.by_name ? locator->args->ownership.by_name
                                                          : ARENA_ARRAY(arena, uint8_t, profile->name_count);
    locator->is_ever_inlined = ARENA_ARRAY(arena, bool, profile->name_count);
    for (size_t i = 0; i < profile->node_count; i++)
        locator->is_ever_inlined[profile->nodes[i].name] |= looks_inlined(&profile->nodes[i]);
}

static void index_references(void *context, struct arena *arena)
{
    struct locator *locator = context;
    struct body_pairs pairs = {.set = map_in(arena)};
    const struct resolver_args *args = locator->args;
    const struct function *functions = args->program->functions;
    map_reserve(&pairs.set, args->references.len / 4); /* most repeat a pair, or lead to code that never ran */
    for (size_t i = 0; i < args->references.len; i++) {
        const struct reference *reference = &args->references.items[i];
        const uint32_t from = functions[reference->from].body;
        if (reference->to == NO_INDEX || functions[reference->to].is_ifunc) {
            const uint32_t name = match_undefined(args->profile, &args->matches->exact, reference->name);
            if (name != NO_INDEX)
                add_pair(&pairs, from, name);
            continue;
        }
        const struct index_span names = bucket(&args->matches->by_body, functions[reference->to].body);
        for (size_t k = 0; k < names.len; k++)
            add_pair(&pairs, from, args->matches->items[names.items[k]].name);
    }
    locator->references = pairs;
}

/* Ranks a body with an inlined copy: 2 if the profile shows it calling the name, 1 if it knows the body, else 0. */
static uint8_t inliner_rank(const struct locator *locator, struct name_body inliner)
{
    const struct matches *matches = locator->args->matches;
    const struct index_span names = bucket(&matches->by_body, inliner.body);
    for (size_t i = 0; i < names.len; i++)
        if (map_has(&locator->profiled_calls, pair_key(matches->items[names.items[i]].name, inliner.name)))
            return 2;
    return names.len > 0;
}

/* A name with no symbol lives on in the best-ranked bodies that inlined it. */
static void find_name_bodies(struct locator *locator, struct arena *arena)
{
    const struct resolver_args *args = locator->args;
    VEC(struct name_body) inliners = {0};
    uint8_t *best = ARENA_ARRAY(locator->scratch, uint8_t, args->profile->name_count);
    for (size_t i = 0; i < args->inlining.len; i++) {
        const struct inlined_copy *copy = &args->inlining.copies[i];
        const struct name_body inliner = {map_get(&args->profile->name_by_guid, copy->guid),
                                          args->program->functions[copy->function].body};
        if (inliner.name == NO_INDEX || map_has(&locator->inlined.set, pair_key(inliner.body, inliner.name)))
            continue;
        add_pair(&locator->inlined, inliner.body, inliner.name);
        if (is_defined(locator->args->matches, inliner.name) || args->matches->is_external[inliner.name] ||
            args->program->functions[inliner.body].is_fragment)
            continue;
        VEC_PUSH(locator->scratch, inliners, inliner);
        if (inliner_rank(locator, inliner) > best[inliner.name])
            best[inliner.name] = inliner_rank(locator, inliner);
    }

    VEC(struct name_body) bodies = {0};
    for (size_t i = 0; i < args->matches->len; i++)
        VEC_PUSH(arena, bodies, (struct name_body){args->matches->items[i].name, args->matches->items[i].body});
    for (size_t i = 0; i < inliners.len; i++)
        if (inliner_rank(locator, inliners.items[i]) == best[inliners.items[i].name])
            VEC_PUSH(arena, bodies, inliners.items[i]);
    locator->attribution->bodies = bodies.items;
    locator->attribution->bodies_by_name = BUCKETS_BY(arena, args->profile->name_count, bodies.items, bodies.len, name);
}

static uint32_t as_one_body(const struct locator *locator, uint32_t name)
{
    return (uint32_t)locator->args->program->function_count + name;
}

static void pair_wide_names(const struct locator *locator, struct body_pairs *pairs)
{
    const struct attribution *attribution = locator->attribution;
    struct buckets by_body = {0};
    for (uint32_t name = 0; name < locator->args->profile->name_count; name++) {
        const struct index_span bodies = bucket(&attribution->bodies_by_name, name);
        if (bodies.len > MANY_BODIES && !by_body.starts)
            by_body = BUCKETS_BY(locator->scratch, locator->args->program->function_count, pairs->list.items,
                                 pairs->list.len, body);
        for (size_t i = 0; bodies.len > MANY_BODIES && i < bodies.len; i++) {
            const struct index_span own = bucket(&by_body, attribution->bodies[bodies.items[i]].body);
            for (size_t k = 0; k < own.len; k++)
                map_set(&pairs->set, pair_key(as_one_body(locator, name), pairs->list.items[own.items[k]].name), 0);
        }
    }
}

static bool any_body_has(const struct locator *locator, const struct body_pairs *pairs, uint32_t enclosing,
                         uint32_t name)
{
    const struct index_span bodies = bucket(&locator->attribution->bodies_by_name, enclosing);
    if (bodies.len > MANY_BODIES)
        return map_has(&pairs->set, pair_key(as_one_body(locator, enclosing), name));
    for (size_t i = 0; i < bodies.len; i++)
        if (map_has(&pairs->set, pair_key(locator->attribution->bodies[bodies.items[i]].body, name)))
            return true;
    return false;
}

static void find_described_names(struct locator *locator)
{
    const bool *described = locator->args->inlining.is_described;
    const size_t count = locator->args->profile->name_count;
    assert(locator->attribution->bodies || !locator->attribution->bodies_by_name.starts[count]);
    locator->is_described = memset(ARENA_ARRAY(locator->scratch, bool, count), described != NULL, count);
    for (size_t i = 0; described && i < locator->attribution->bodies_by_name.starts[count]; i++)
        locator->is_described[locator->attribution->bodies[i].name] &= described[locator->attribution->bodies[i].body];
}

/* The node is a function's own code, wherever that is. */
static struct node_attribution as_own_code(const struct locator *locator, uint32_t name)
{
    if (bucket(&locator->attribution->bodies_by_name, name).len)
        return (struct node_attribution){.enclosing = name,
                                         .kind = is_defined(locator->args->matches, name) ? SAMPLES_MATCHED
                                                                                          : SAMPLES_INLINED,
                                         .credits_self = true};
    const bool is_external = locator->args->matches->is_external[name];
    /* What the inputs call but do not define was in a library that is not among them, even if it was linked in. */
    const bool is_foreign =
        locator->ownership[name] == OWNER_OTHER || (is_external && locator->ownership[name] == OWNER_THIS);
    return (struct node_attribution){.enclosing = NO_INDEX,
                                     .kind = is_foreign    ? SAMPLES_FOREIGN
                                             : is_external ? SAMPLES_EXTERNAL
                                                           : SAMPLES_GONE};
}

static struct node_attribution as_inlined(const struct node_attribution *parent, bool credits_self)
{
    return (struct node_attribution){.enclosing = parent->enclosing,
                                     .kind = SAMPLES_INLINED,
                                     .credits_self = credits_self,
                                     .credits_parent = true,
                                     .is_inline = true};
}

static struct node_attribution attribute_child(const struct locator *locator, const struct profile_node *node)
{
    const struct node_attribution *parent = &locator->nodes[node->parent];
    const uint32_t parent_name = locator->args->profile->nodes[node->parent].name;
    const bool defined = is_defined(locator->args->matches, node->name);
    const bool was_inlined = (node->attributes & ATTRIBUTE_WAS_INLINED) != 0;
    struct node_attribution own = as_own_code(locator, node->name);
    if (parent->enclosing == NO_INDEX)
        return looks_inlined(node) && !defined ? (struct node_attribution){.enclosing = NO_INDEX, .kind = parent->kind}
                                               : own;

    const bool is_called = any_body_has(locator, &locator->references, parent->enclosing, node->name) ||
                           (parent->is_inline && parent->credits_self &&
                            any_body_has(locator, &locator->references, parent_name, node->name));
    if (any_body_has(locator, &locator->inlined, parent->enclosing, node->name)) {
        /* Inlined at some sites and called from others, if it is referred to as well. */
        if (!defined || !is_called || looks_inlined(node))
            return as_inlined(parent, defined && is_called);
        own.credits_parent = true;
        return own;
    }
    /* No inlined copy is known. A reference shows a real call, and so does debug information that lacks a copy. */
    if (is_called || ((own.kind == SAMPLES_EXTERNAL || own.kind == SAMPLES_FOREIGN) && !looks_inlined(node)))
        return own;
    if (locator->is_described[parent->enclosing] && !was_inlined && (defined || !looks_inlined(node)))
        return own;
    /* This build says nothing, so go by what the profiled build did. */
    const bool was_called =
        !looks_inlined(node) && map_has(&locator->profiled_calls, pair_key(parent_name, node->name));
    /* llvm-profgen lists inlined callees as call targets too, and marks no frame that lacks a record. */
    const bool was_really_called = was_called && node->has_data && !locator->is_ever_inlined[node->name];
    if (looks_inlined(node))
        return as_inlined(parent, defined);
    /* With no sign that it ever had a symbol, it may have been inlined in both builds. */
    if (!defined && !was_really_called && locator->ownership[node->name] == OWNER_UNKNOWN) {
        struct node_attribution presumed = as_inlined(parent, false);
        presumed.kind = locator->is_ever_inlined[node->name] ? SAMPLES_INLINED : SAMPLES_PRESUMED;
        return presumed;
    }
    /* A call through a pointer leaves no reference. And a callee that has vanished may be inlined or removed. */
    own.credits_parent = !(defined && was_called);
    return own;
}

/* A function that survives only inlined keeps a record of its own too, which is no sign of staleness. */
static void mark_inlined_names(const struct locator *locator)
{
    const struct profile *profile = locator->args->profile;
    bool *is_inlined = ARENA_ARRAY(locator->scratch, bool, profile->name_count);
    for (size_t i = 0; i < profile->node_count; i++)
        is_inlined[profile->nodes[i].name] |= locator->nodes[i].kind == SAMPLES_INLINED &&
                                              locator->nodes[i].is_inline &&
                                              locator->ownership[profile->nodes[i].name] == OWNER_UNKNOWN;
    for (size_t i = 0; i < profile->node_count; i++) {
        const struct profile_node *node = &profile->nodes[i];
        const bool follows_parent = node->kind == NODE_INLINEE && locator->nodes[node->parent].kind == SAMPLES_INLINED;
        if (locator->nodes[i].kind == SAMPLES_GONE && (is_inlined[node->name] || follows_parent))
            locator->nodes[i].kind = SAMPLES_INLINED;
    }
}

const struct attribution *locate_nodes(struct arena *arena, const struct resolver_args *args)
{
    const struct profile *profile = args->profile;
    struct locator locator = {
        .args = args, .scratch = arena_new(), .attribution = ARENA_NEW(arena, struct attribution)};
    locator.inlined.set = map_in(locator.scratch);
    locator.attribution->nodes = locator.nodes = ARENA_ARRAY(arena, struct node_attribution, profile->node_count);
    static step_function *const indexers[] = {index_references, index_calls};
    parallel_steps(locator.scratch, args->jobs, indexers, COUNT_OF(indexers), &locator);
    find_name_bodies(&locator, arena);
    pair_wide_names(&locator, &locator.references);
    pair_wide_names(&locator, &locator.inlined);
    find_described_names(&locator);

    const bool *duplicated = profile_duplicated_nodes(locator.scratch, profile);
    for (size_t i = 0; i < profile->node_count; i++) {
        const struct profile_node *node = &profile->nodes[i];
        assert(node->kind == NODE_ROOT || node->parent < i);
        locator.nodes[i] =
            node->kind == NODE_ROOT ? as_own_code(&locator, node->name) : attribute_child(&locator, node);
        locator.nodes[i].is_duplicate = duplicated[i];
    }
    mark_inlined_names(&locator);
    arena_free(locator.scratch);
    return locator.attribution;
}
