#include "order/seams.h"

enum { PAGE_BYTES = 4096 };

/* A boundary `depths[k]` bytes into one chain leaves the page's other `depths[DEPTH_COUNT - 1 - k]` to the other. */
static const uint64_t depths[DEPTH_COUNT] = {PAGE_BYTES / 4, PAGE_BYTES * 3 / 4};

void survey_ends(struct outline *chain, const struct linked_nodes *linked, struct episode_set *unions)
{
    const struct graph_node *nodes = linked->nodes;
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        struct chain_end *end = &chain->ends[side];
        end->gap = side == HEAD ? nodes[end->node].before_calls : nodes[end->node].after_calls;
        end->count = 0;
        const struct episode_set *within = &linked->sets[end->node];
        uint64_t distance = nodes[end->node].size;
        uint32_t next = linked->inward[side][end->node];
        for (size_t k = 0; k < DEPTH_COUNT; k++) {
            for (; next != NO_INDEX && distance <= depths[k]; next = linked->inward[side][next]) {
                struct episode_set *wider = &unions[side * DEPTH_COUNT + k];
                episodes_unite(wider, within, &linked->sets[next]);
                within = wider;
                distance = add_saturating(distance, nodes[next].size);
            }
            end->within[k] = within;
            end->count += episodes_count(within);
        }
    }
}

void fetch_ends(const struct outline *chain)
{
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        for (size_t k = 0; k < DEPTH_COUNT; k++) {
            __builtin_prefetch(&chain->ends[side].within[k]->words[0]);
            __builtin_prefetch(&chain->ends[side].within[k]->words[EPISODE_WORDS / 2]);
            __builtin_prefetch(&chain->ends[side].within[k]->words[EPISODE_WORDS - 1]);
        }
    }
}

/* Most ends have one set for all depths, so the same two are often compared again. */
struct comparison {
    const struct episode_set *a;
    const struct episode_set *b;
    uint32_t shared;
};

static uint32_t count_shared(struct comparison *last, const struct episode_set *a, const struct episode_set *b)
{
    if (!(last->a == a && last->b == b) && !(last->a == b && last->b == a))
        *last = (struct comparison){a, b, episodes_shared(a, b)};
    return last->shared;
}

/* Pages saved, for each page wasted. The small terms let code that no episode reached join its own kind. */
static double worth_of_join(struct comparison *last, const struct outline *first, const struct outline *second)
{
    const struct chain_end *tail = &first->ends[TAIL];
    const struct chain_end *head = &second->ends[HEAD];
    uint32_t shared = 0;
    for (size_t k = 0; k < DEPTH_COUNT; k++)
        shared += count_shared(last, tail->within[k], head->within[DEPTH_COUNT - 1 - k]);
    const uint64_t wasted = (head->count - shared) * min_u64(first->size, PAGE_BYTES) +
                            (tail->count - shared) * min_u64(second->size, PAGE_BYTES);
    /* Between joins that are otherwise equal, the one that puts calls nearest the seam wins. */
    const double gap = (double)tail->gap + (double)head->gap;
    const double nearness = 1 + 2 / (256 + gap);
    return nearness * (shared + 0.05) / ((double)wasted / (double)PAGE_BYTES + 1);
}

struct seam_worths judge_seams(const struct outline *chain, const struct outline *other)
{
    struct comparison last = {0};
    const double after = worth_of_join(&last, chain, other);
    return (struct seam_worths){{[TAIL] = after, [HEAD] = worth_of_join(&last, other, chain)}};
}
