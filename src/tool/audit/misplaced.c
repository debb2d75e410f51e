#include "tool/audit/misplaced.h"

/* Positions in the list of hot extents. */
struct hot_window {
    size_t first;
    size_t last;
};

struct misplacement {
    uint64_t cost;
    uint64_t size;
    uint32_t extent;
};

/* Number, size and samples count equally, so that one huge or very busy stray cannot draw the window to itself. */
static double weight_of(const struct audit *audit, const struct extent *extent)
{
    const struct class_total *hot = &audit->classes[HEAT_HOT];
    return percent_of(1, hot->functions) + percent_of(extent->size, hot->bytes) +
           percent_of(extent->samples, hot->samples);
}

static struct hot_window find_window(const struct audit *audit, const struct index_vec *hot, uint64_t window_size)
{
    const double rounding_error = 1e-9;
    struct hot_window best = {0, 0};
    double best_weight = 0;
    double weight = 0;
    for (size_t first = 0, last = 0; last < hot->len; last++) {
        const struct extent *newest = &audit->extents[hot->items[last]];
        weight += weight_of(audit, newest);
        for (; first < last && end_of(newest) - audit->extents[hot->items[first]].address > window_size; first++)
            weight -= weight_of(audit, &audit->extents[hot->items[first]]);
        if (weight > best_weight + rounding_error) {
            best = (struct hot_window){first, last};
            best_weight = weight;
        }
    }
    return best;
}

static bool is_hot_output(const struct output_total *output)
{
    const struct str name = str_of(output->section->name);
    return output->is_expected || str_is(name, ".text.hot") || str_starts_with(name, ".text.hot.");
}

/* A function in a section made for hot code is where it was meant to be, whatever else has been put there. */
static void blame_hot(const struct audit *audit, struct extent *extent, bool is_in_window)
{
    const struct output_total *output = &audit->outputs[extent->output];
    if (audit->demands->sections.len && !output->is_expected)
        extent->fault = FAULT_OUTSIDE;
    else if (!is_in_window && !is_hot_output(output))
        extent->fault = FAULT_STRANDED;
    extent->cost = extent->fault == FAULT_NONE ? 0 : extent->samples;
}

/* It costs the hot samples in proportion to its share of the span of the hot code. */
static void blame_cold(struct audit *audit, struct extent *extent)
{
    if (extent->may_be_marked_hot) {
        audit->excused++;
        return;
    }
    const uint64_t samples = audit->classes[HEAT_HOT].samples;
    const double cost = (double)samples * percent_of(extent->size, audit->hot_end - audit->hot_start) / 100;
    extent->fault = FAULT_INTRUDES;
    extent->cost = cost < (double)samples ? (uint64_t)cost : samples;
}

/* Whether the functions after hot[i] are out of place, rather than the hot ones that lie beyond them. */
static bool is_gap_to_blame(const struct audit *audit, const struct index_vec *hot, struct hot_window window, size_t i)
{
    const struct extent *before = &audit->extents[hot->items[i]];
    const struct extent *after = &audit->extents[hot->items[i + 1]];
    const bool is_in_hot_output = before->output == after->output && is_hot_output(&audit->outputs[before->output]);
    if (is_in_hot_output || (i >= window.first && i < window.last))
        return true;
    return before->output == after->output && hot->items[i + 1] - hot->items[i] - 1 <= min_u64(i + 1, hot->len - i - 1);
}

static int compare_ranked(const void *left, const void *right)
{
    const struct misplacement *a = left;
    const struct misplacement *b = right;
    if (a->cost != b->cost)
        return COMPARE(b->cost, a->cost);
    return a->size != b->size ? COMPARE(b->size, a->size) : COMPARE(a->extent, b->extent);
}

static struct index_span rank(const struct audit *audit, struct arena *arena, struct arena *scratch)
{
    VEC(struct misplacement) ranked = {0};
    for (uint32_t i = 0; i < audit->extent_count; i++)
        if (audit->extents[i].fault != FAULT_NONE)
            VEC_PUSH(scratch, ranked, (struct misplacement){audit->extents[i].cost, audit->extents[i].size, i});
    VEC_SORT(ranked, compare_ranked);
    uint32_t *order = ARENA_ARRAY(arena, uint32_t, ranked.len);
    for (size_t i = 0; i < ranked.len; i++)
        order[i] = ranked.items[i].extent;
    return (struct index_span){order, ranked.len};
}

void find_misplaced(struct audit *audit, struct arena *arena, struct extent *extents, uint64_t window_size)
{
    struct arena *scratch = arena_new();
    struct index_vec hot = {0};
    for (uint32_t i = 0; i < audit->extent_count; i++)
        if (extents[i].heat == HEAT_HOT)
            VEC_PUSH(scratch, hot, i);
    const struct hot_window window = find_window(audit, &hot, window_size);
    for (size_t i = 0; i < hot.len; i++) {
        blame_hot(audit, &extents[hot.items[i]], i >= window.first && i <= window.last);
        if (i + 1 == hot.len || !is_gap_to_blame(audit, &hot, window, i))
            continue;
        for (uint32_t k = hot.items[i] + 1; k < hot.items[i + 1]; k++)
            if (extents[k].heat == HEAT_COLD)
                blame_cold(audit, &extents[k]);
    }
    audit->misplaced = rank(audit, arena, scratch);
    arena_free(scratch);
}
