#include "profile/model/summary.h"

#include "base/arith.h"
#include "base/buckets.h"
#include "base/parallel.h"
#include "profile/model/site_sums.h"

static const uint32_t llvm_cutoffs[] = {10000,  100000, 200000, 300000, 400000, 500000, 600000, 700000,
                                        800000, 900000, 950000, 990000, 999000, 999900, 999990, 999999};

enum {
    PREFETCH_DISTANCE = 3, /* in nodes: time for their counts to arrive */
    SHARES = 16,           /* tasks; each has a histogram of its own, which one thread must then merge */
};

struct frequency {
    uint64_t count;
    uint64_t copies;
};

struct histogram {
    struct summary totals;
    struct map slot_by_count;
    VEC(struct frequency) frequencies;
};

/* Where a node's counts go once all contexts with one leaf are merged. */
struct merge_place {
    uint64_t path;
    uint32_t function; /* NO_INDEX if the node is not counted */
    uint32_t record;
};

static void add_count(struct histogram *histogram, uint64_t count, uint64_t copies)
{
    const uint32_t slot = map_intern(&histogram->slot_by_count, count, (uint32_t)histogram->frequencies.len);
    if (slot == histogram->frequencies.len)
        VEC_PUSH(histogram->slot_by_count.arena, histogram->frequencies, (struct frequency){.count = count});
    histogram->frequencies.items[slot].copies += copies;
    accumulate(&histogram->totals.total_count, multiply_saturating(count, copies));
    histogram->totals.max_count = max_u64(histogram->totals.max_count, count);
    histogram->totals.num_counts += copies;
}

static struct merge_place *find_merge_places(struct arena *arena, const struct profile *profile)
{
    const bool *duplicated = profile_duplicated_nodes(arena, profile);
    struct merge_place *places = ARENA_ARRAY(arena, struct merge_place, profile->node_count);
    for (uint32_t i = 0; i < profile->node_count; i++) {
        const struct profile_node *node = &profile->nodes[i];
        if (node->kind == NODE_INLINEE) {
            places[i] = places[node->parent];
            places[i].path = inline_path(places[i].path, profile, i);
        } else {
            places[i] = (struct merge_place){.function = node->name, .record = i};
        }
        if (!node->has_data || duplicated[i])
            places[i].function = NO_INDEX;
    }
    return places;
}

/* LLVM drops contexts whose checksum differs from the one it meets first. The heaviest one's is kept here. */
static uint64_t prevailing_checksum(const struct profile *profile, struct index_span nodes)
{
    const struct profile_node *best = NULL;
    for (size_t i = 0; i < nodes.len; i++) {
        const struct profile_node *node = &profile->nodes[nodes.items[i]];
        if (node->kind != NODE_INLINEE && node->checksum &&
            (!best || node->total > best->total || (node->total == best->total && node->checksum < best->checksum)))
            best = node;
    }
    return best ? best->checksum : 0;
}

static void add_function(struct histogram *histogram, struct site_sums *sums, const struct profile *profile,
                         const struct merge_place *places, struct index_span nodes)
{
    const uint64_t checksum = prevailing_checksum(profile, nodes);
    uint64_t head = 0;
    site_sums_clear(sums);
    for (size_t i = 0; i < nodes.len; i++) {
        const uint32_t node = nodes.items[i];
        if (i + PREFETCH_DISTANCE < nodes.len)
            site_sums_prefetch(profile, nodes.items[i + PREFETCH_DISTANCE]);
        const uint64_t record_checksum = profile->nodes[places[node].record].checksum;
        if (record_checksum && record_checksum != checksum)
            continue;
        site_sums_add(sums, profile, node, places[node].path);
        accumulate(&head, profile->nodes[node].head);
    }
    for (size_t i = 0; i < sums->sums.len; i++)
        add_count(histogram, sums->sums.items[i].count, 1);
    histogram->totals.max_head = max_u64(histogram->totals.max_head, head);
    histogram->totals.num_functions++;
}

static int compare_descending(const void *left, const void *right)
{
    return COMPARE(((const struct frequency *)right)->count, ((const struct frequency *)left)->count);
}

struct histogram_job {
    const struct profile *profile;
    const struct merge_place *places;
    struct buckets by_function;
    struct histogram shares[SHARES];
};

static bool count_share(void *context, const struct task *task)
{
    struct histogram_job *job = context;
    struct histogram histogram = {.slot_by_count = map_in(task->arena)};
    struct arena *scratch = arena_new();
    struct site_sums sums = site_sums_in(scratch);
    for (size_t name = task->index; name < job->profile->name_count; name += SHARES)
        if (bucket(&job->by_function, name).len)
            add_function(&histogram, &sums, job->profile, job->places, bucket(&job->by_function, name));
    job->shares[task->index] = histogram;
    arena_free(scratch);
    return true;
}

static struct histogram make_histogram(struct arena *arena, const struct profile *profile, size_t jobs)
{
    struct histogram_job job = {.profile = profile, .places = find_merge_places(arena, profile)};
    job.by_function = BUCKETS_BY(arena, profile->name_count, job.places, profile->node_count, function);
    parallel_for(arena, &(struct diag){0}, jobs, SHARES, count_share, &job);

    struct histogram whole = {.slot_by_count = map_in(arena)};
    for (const struct histogram *share = job.shares; share < job.shares + SHARES; share++) {
        for (size_t i = 0; i < share->frequencies.len; i++)
            add_count(&whole, share->frequencies.items[i].count, share->frequencies.items[i].copies);
        whole.totals.max_head = max_u64(whole.totals.max_head, share->totals.max_head);
        whole.totals.num_functions += share->totals.num_functions;
    }
    VEC_SORT(whole.frequencies, compare_descending);
    return whole;
}

static struct summary_entry entry_at(const struct histogram *histogram, uint32_t cutoff)
{
    /* floor(total * cutoff / scale), in two parts so that nothing overflows. */
    const uint64_t total = histogram->totals.total_count;
    const uint64_t wanted = total / CUTOFF_SCALE * cutoff + total % CUTOFF_SCALE * cutoff / CUTOFF_SCALE;
    struct summary_entry entry = {.cutoff = cutoff};
    uint64_t sum = 0;
    for (size_t i = 0; i < histogram->frequencies.len && sum < wanted; i++) {
        const struct frequency *frequency = &histogram->frequencies.items[i];
        accumulate(&sum, multiply_saturating(frequency->count, frequency->copies));
        entry.min_count = frequency->count;
        entry.num_counts += frequency->copies;
    }
    return entry;
}

const struct summary *summary_compute(struct arena *arena, const struct profile *profile, size_t jobs)
{
    struct arena *scratch = arena_new();
    const struct histogram histogram = make_histogram(scratch, profile, jobs);
    struct summary_entry *entries = ARENA_ARRAY(arena, struct summary_entry, COUNT_OF(llvm_cutoffs));
    for (size_t i = 0; i < COUNT_OF(llvm_cutoffs); i++)
        entries[i] = entry_at(&histogram, llvm_cutoffs[i]);
    struct summary *summary = ARENA_NEW(arena, struct summary);
    *summary = histogram.totals;
    summary->entries = entries;
    summary->entry_count = COUNT_OF(llvm_cutoffs);
    arena_free(scratch);
    return summary;
}

const struct summary *profile_summary(struct arena *arena, const struct profile *profile, size_t jobs)
{
    return profile->stored_summary ? profile->stored_summary : summary_compute(arena, profile, jobs);
}

uint64_t count_at_cutoff(const struct profile *profile, const struct summary *summary, uint32_t cutoff)
{
    for (size_t i = 0; i < summary->entry_count; i++)
        if (summary->entries[i].cutoff == cutoff)
            return summary->entries[i].min_count;
    struct arena *scratch = arena_new();
    const struct histogram histogram = make_histogram(scratch, profile, 1);
    const uint64_t count = entry_at(&histogram, cutoff).min_count;
    arena_free(scratch);
    return count;
}
