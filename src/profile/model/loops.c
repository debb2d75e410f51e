#include "profile/model/loops.h"

#include "base/arith.h"
#include "base/demangle.h"

enum { MAX_LOOPS = 4 };

struct swamping {
    uint32_t names[MAX_LOOPS]; /* the heaviest first */
    size_t count;
    uint64_t samples; /* theirs */
    uint64_t rest;
    const uint32_t *name_by_node; /* of the function that holds its code */
};

/* Whether nearly all of the function's work is in a few cache lines. */
static bool is_small_loop(const struct function_counts *counts)
{
    enum { MOST_BYTES = 256, ONE_IN = 100 };
    uint64_t highest = 0;
    for (size_t i = 0; i < counts->range_count; i++)
        highest = max_u64(highest, counts->ranges[i].count);
    uint64_t bytes = 0;
    for (size_t i = 0; i < counts->range_count; i++)
        bytes += counts->ranges[i].count > highest / ONE_IN ? counts->ranges[i].end - counts->ranges[i].start : 0;
    const uint64_t entries = counts->range_count && !counts->ranges[0].start ? counts->ranges[0].count : 0;
    return counts->basis != BASIS_EDGES && bytes <= MOST_BYTES && entries < highest / ONE_IN;
}

static struct swamping find_swamping(struct arena *arena, const struct profile *profile)
{
    /* Less than this is a program's set-up, around a loop that is its real work. */
    enum { LEAST_REST = 500000, LEAST_TIMED_REST = 1000, LEAST_RATIO = 9 };
    uint32_t *names = ARENA_ARRAY(arena, uint32_t, profile->node_count);
    uint64_t *samples = ARENA_ARRAY(arena, uint64_t, profile->name_count + 1);
    struct swamping found = {.name_by_node = names};
    for (size_t i = 0; i < profile->node_count; i++) {
        const struct profile_node *node = &profile->nodes[i];
        const bool is_inline =
            node->kind == NODE_INLINEE || (node->kind == NODE_CONTEXT && (node->attributes & ATTRIBUTE_WAS_INLINED));
        names[i] = is_inline ? names[node->parent] : node->name;
        accumulate(&samples[names[i]], profile->bodies[i].sum);
        accumulate(&found.rest, profile->bodies[i].sum);
    }
    uint64_t least_rest = LEAST_REST;
    while (found.count < MAX_LOOPS && found.samples / LEAST_RATIO < found.rest) {
        uint32_t heaviest = 0;
        for (uint32_t i = 0; i < profile->name_count; i++)
            if (samples[i] != samples[heaviest] ? samples[i] > samples[heaviest]
                                                : profile->names[i].guid < profile->names[heaviest].guid)
                heaviest = i;
        const struct block_counts shapes = block_counts_named(&profile->blocks, profile->names[heaviest].guid);
        /* Each must stand out from the work that is left. */
        if (!shapes.len || !is_small_loop(shapes.functions) || samples[heaviest] < found.rest / 3)
            break;
        least_rest = shapes.functions->basis == BASIS_TIME ? LEAST_TIMED_REST : least_rest;
        found.names[found.count++] = heaviest;
        accumulate(&found.samples, samples[heaviest]);
        found.rest -= min_u64(samples[heaviest], found.rest);
        samples[heaviest] = 0;
    }
    found.count = found.samples / LEAST_RATIO >= found.rest && found.rest >= least_rest ? found.count : 0;
    return found;
}

static const char *describe(struct arena *arena, const struct profile *profile, const struct swamping *found)
{
    return arena_printf(
        arena, "%s: %s in %s%s %.1f%% of the samples, and will be weighed as half of them", profile->label,
        found->count > 1 ? "small loops" : "one small loop",
        demangle(&(struct buffer){.arena = arena}, profile_name_text(arena, profile, found->names[0]), DEMANGLE_FULL),
        found->count > 1 ? " and elsewhere have" : " has",
        percent_of(found->samples, add_saturating(found->samples, found->rest)));
}

void warn_of_swamping_loops(struct diag *diag, const struct profile *profile)
{
    enum { ALARMING_RATIO = 49 };
    struct arena *arena = arena_new();
    const struct swamping found = profile->blocks.len ? find_swamping(arena, profile) : (struct swamping){0};
    if (found.count && found.samples / ALARMING_RATIO >= found.rest)
        diag_warning(diag, "%s; if it only waits, the run may have done too little work",
                     describe(arena, profile, &found));
    arena_free(arena);
}

static void scale_node(struct arena *arena, struct profile_node *node, struct body_span *body, double share)
{
    struct body_count *counts = ARENA_ARRAY(arena, struct body_count, body->len);
    packed_count *packed = ARENA_ARRAY(arena, packed_count, body->len);
    uint64_t sum = 0;
    for (size_t i = 0; i < body->len; i++) {
        counts[i] = body_item(*body, i);
        counts[i].count = max_u64(scaled_down(counts[i].count, share), counts[i].count > 0);
        packed[i] = (uintptr_t)&counts[i];
        accumulate(&sum, counts[i].count);
    }
    *body = (struct body_span){packed, body->len, sum};
    node->total = max_u64(scaled_down(node->total, share), max_u64(sum, node->total > 0));
}

const struct profile *without_swamping_loops(struct arena *arena, struct diag *diag, const struct profile *profile)
{
    const struct swamping found = profile->blocks.len ? find_swamping(arena, profile) : (struct swamping){0};
    if (!found.count)
        return profile;
    diag_note(diag, "%s", describe(arena, profile, &found));
    struct profile *copy = copy_items(arena, profile, 1, sizeof *profile);
    struct profile_node *nodes = copy_items(arena, profile->nodes, profile->node_count, sizeof *nodes);
    struct body_span *bodies = copy_items(arena, profile->bodies, profile->node_count, sizeof *bodies);
    for (size_t i = 0; i < profile->node_count; i++)
        for (size_t k = 0; k < found.count; k++)
            if (found.name_by_node[i] == found.names[k])
                scale_node(arena, &nodes[i], &bodies[i], (double)found.rest / (double)found.samples);
    copy->nodes = nodes;
    copy->bodies = bodies;
    copy->stored_summary = NULL;
    return copy;
}
