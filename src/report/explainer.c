#include "report/explainer.h"

#include <inttypes.h>
#include <stdio.h>

#include "report/name_list.h"

enum { NEIGHBOURS_SHOWN = 10 };

void fact(struct explainer *explainer, const char *label, const char *format, ...)
{
    struct buffer text = buffer_in(explainer->arena);
    va_list args;
    va_start(args, format);
    buffer_vprintf(&text, format, args);
    va_end(args);
    table_cell(&explainer->table, "%s", label);
    table_cell(&explainer->table, "%s", buffer_text(&text));
}

struct neighbour {
    uint32_t body;
    uint64_t count;
};

struct neighbours {
    VEC_FIELDS(struct neighbour);
};

static int compare_neighbours(const void *left, const void *right)
{
    const struct neighbour *a = left;
    const struct neighbour *b = right;
    return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->body, b->body);
}

static void list_neighbours(struct explainer *explainer, const char *label, struct neighbours *list)
{
    VEC_SORT(*list, compare_neighbours);
    const int width = list->len ? snprintf(NULL, 0, "%" PRIu64, list->items[0].count) : 0;
    for (size_t i = 0; i < list->len && i < NEIGHBOURS_SHOWN; i++) {
        const uint32_t body = list->items[i].body;
        fact(explainer, i ? "" : label, "%*" PRIu64 "  %s (%s)", width, list->items[i].count,
             display_name(explainer->arena, explainer->program->functions[body].name->text),
             heat_name(explainer->findings->verdicts[body].heat));
    }
    if (list->len > NEIGHBOURS_SHOWN)
        fact(explainer, "", "and %zu more", list->len - NEIGHBOURS_SHOWN);
}

void explain_calls(struct explainer *explainer, uint32_t body)
{
    struct neighbours callers = {0};
    struct neighbours callees = {0};
    for (size_t i = 0; i < explainer->calls.len; i++) {
        const struct call *call = &explainer->calls.items[i];
        if (call->callee == body)
            VEC_PUSH(explainer->arena, callers, (struct neighbour){call->caller, call->count});
        if (call->caller == body)
            VEC_PUSH(explainer->arena, callees, (struct neighbour){call->callee, call->count});
    }
    list_neighbours(explainer, "callers", &callers);
    list_neighbours(explainer, "callees", &callees);

    const struct profile *profile = explainer->findings->profile;
    const struct credits *credits = explainer->findings->credits;
    struct name_list absent = name_list_in(explainer->arena);
    struct map seen = map_in(explainer->arena);
    for (size_t i = 0; i < profile->counts[COUNT_CALL].len; i++) {
        const struct profile_count *call = &profile->counts[COUNT_CALL].items[i];
        const uint32_t owner = credits->places->nodes[call->node].owner;
        if (owner == NO_INDEX || bucket(&credits->sources.matches->by_name, call->name).len ||
            map_has(&seen, call->name))
            continue;
        if (credits->places->homes[bucket(&credits->places->homes_by_name, owner).items[0]].body == body) {
            map_set(&seen, call->name, 0);
            name_list_add_symbol(&absent, profile_name_text(explainer->arena, profile, call->name));
        }
    }
    if (absent.count)
        fact(explainer, "also calls", "%s (inlined, or not in these inputs)", name_list_text(&absent));
}

bool explain_hosts(struct explainer *explainer, uint64_t guid)
{
    const struct credits *credits = explainer->findings->credits;
    const struct profile *profile = credits->sources.profile;
    uint64_t *samples = ARENA_ARRAY(explainer->arena, uint64_t, explainer->program->function_count);
    bool *is_host = ARENA_ARRAY(explainer->arena, bool, explainer->program->function_count);
    for (size_t i = 0; i < profile->node_count; i++) {
        const struct node_place *place = &credits->places->nodes[i];
        if (profile->names[profile->nodes[i].name].guid != guid || place->fate != FATE_INLINED ||
            place->owner == NO_INDEX)
            continue;
        const struct index_span homes = bucket(&credits->places->homes_by_name, place->owner);
        for (size_t k = 0; k < homes.len; k++) {
            is_host[credits->places->homes[homes.items[k]].body] = true;
            accumulate(&samples[credits->places->homes[homes.items[k]].body], credits->node_samples[i] / homes.len);
        }
    }
    for (size_t i = 0; i < credits->sources.inlining.len; i++)
        if (credits->sources.inlining.copies[i].guid == guid)
            is_host[explainer->program->functions[credits->sources.inlining.copies[i].function].body] = true;

    struct neighbours hosts = {0};
    for (uint32_t body = 0; body < explainer->program->function_count; body++)
        if (is_host[body])
            VEC_PUSH(explainer->arena, hosts, (struct neighbour){body, samples[body]});
    list_neighbours(explainer, "inlined into", &hosts);
    return hosts.len > 0;
}
