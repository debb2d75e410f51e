#include "layout/match/amendments.h"

static int compare_by_body(const void *left, const void *right)
{
    const struct match *a = left;
    const struct match *b = right;
    return COMPARE(pair_key(a->body, a->name), pair_key(b->body, b->name));
}

const struct matches *amend_matches(struct arena *arena, const struct program *program, const struct profile *profile,
                                    const struct matches *matches, const struct amendments *amendments)
{
    if (!amendments || (!amendments->dropped.len && !amendments->added.len))
        return matches;
    struct map dropped = map_in(arena);
    for (const struct match *match = amendments->dropped.items; match < VEC_END(amendments->dropped); match++)
        map_set(&dropped, pair_key(match->body, match->name), 0);
    struct match *added = VEC_COPY(arena, amendments->added);
    const struct match *added_end = added ? added + amendments->added.len : NULL;
    sort_items(added, amendments->added.len, sizeof *added, compare_by_body);
    struct match *items = ARENA_ARRAY(arena, struct match, matches->len + amendments->added.len);
    size_t len = 0;
    for (size_t i = 0; i <= matches->len; i++) {
        while (added < added_end && (i == matches->len || added->body < matches->items[i].body))
            items[len++] = *added++;
        if (i < matches->len && !map_has(&dropped, pair_key(matches->items[i].body, matches->items[i].name)))
            items[len++] = matches->items[i];
    }
    struct matches *amended = ARENA_NEW(arena, struct matches);
    *amended = *matches;
    amended->items = items;
    amended->len = len;
    amended->by_name = BUCKETS_BY(arena, profile->name_count, items, len, name);
    amended->by_body = BUCKETS_BY(arena, program->function_count, items, len, body);
    return amended;
}

struct body_mover {
    const struct program *from;
    const struct program *to;
    uint32_t *objects;       /* by old one */
    struct map local_by_key; /* of the objects that have been asked about */
    bool *is_listed;
};

/* NO_INDEX if it is not there. A static keeps its name and its object. */
static uint32_t moved_body(struct body_mover *mover, uint32_t body)
{
    const struct function *function = &mover->from->functions[body];
    const struct symbol_name *name = name_find(mover->to->names, name_str(function->name));
    const uint32_t object = mover->objects[mover->from->sections[function->section].object];
    if (name && !function->is_local)
        return name->definition == NO_INDEX ? NO_INDEX : mover->to->functions[name->definition].body;
    if (!name || object == NO_INDEX)
        return NO_INDEX;
    const struct object *copy = &mover->to->objects[object];
    for (uint32_t i = copy->first_function;
         !mover->is_listed[object] && i < copy->first_function + copy->function_count; i++)
        map_intern(&mover->local_by_key, hash_combine(object, name_key(mover->to->functions[i].name)),
                   mover->to->functions[i].body);
    mover->is_listed[object] = true;
    return map_get(&mover->local_by_key, hash_combine(object, name_key(name)));
}

const struct amendments *transfer_amendments(struct arena *arena, const struct amendments *amendments,
                                             const struct profile *profile, const struct program *from,
                                             const struct program *to, const uint32_t *order)
{
    if (!amendments)
        return NULL;
    struct arena *scratch = arena_new();
    struct body_mover mover = {from, to, new_index_array(scratch, from->object_count), map_in(scratch),
                               ARENA_ARRAY(scratch, bool, to->object_count)};
    for (uint32_t i = 0; from->object_count == to->object_count && i < to->object_count; i++)
        mover.objects[order ? order[i] : i] = i;
    struct amendments *moved = ARENA_NEW(arena, struct amendments);
    uint32_t *by_body = new_index_array(arena, to->function_count);
    uint32_t *bodies = new_index_array(scratch, from->function_count);
    moved->fit_by_body = by_body;
    moved->names = copy_items(arena, amendments->names, profile->name_count, sizeof *moved->names);
    for (size_t i = 0; i < amendments->fits.len; i++) {
        struct body_fit fit = amendments->fits.items[i];
        bodies[fit.body] = moved_body(&mover, fit.body);
        fit.body = bodies[fit.body];
        if (fit.body == NO_INDEX)
            continue;
        fit.counts = NULL;
        fit.shape_count = 0;
        by_body[fit.body] = (uint32_t)moved->fits.len;
        VEC_PUSH(arena, moved->fits, fit);
    }
    for (size_t i = 0; i < amendments->dropped.len + amendments->added.len; i++) {
        const bool is_added = i >= amendments->dropped.len;
        struct match match =
            is_added ? amendments->added.items[i - amendments->dropped.len] : amendments->dropped.items[i];
        match.function = match.body = moved_body(&mover, match.body);
        if (match.body != NO_INDEX && is_added)
            VEC_PUSH(arena, moved->added, match);
        else if (match.body != NO_INDEX)
            VEC_PUSH(arena, moved->dropped, match);
    }
    for (const struct call *call = amendments->calls.items; call < VEC_END(amendments->calls); call++)
        if (bodies[call->caller] != NO_INDEX && bodies[call->callee] != NO_INDEX)
            VEC_PUSH(arena, moved->calls,
                     (struct call){bodies[call->caller], bodies[call->callee], call->count, call->line});
    arena_free(scratch);
    return moved;
}
