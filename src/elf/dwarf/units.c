#include "elf/dwarf/units.h"

#include <stdatomic.h>

#include "base/arith.h"
#include "base/parallel.h"
#include "elf/dwarf/ranges.h"

struct target {
    uint64_t address;
    uint32_t position;
};

struct unit_filter {
    struct arena *arena;
    uint64_t *addresses; /* sorted */
    uint32_t *positions;
    bool *is_taken;
    size_t count;
    struct range_vec ranges;
};

struct unit_queue {
    const struct unit_search *search;
    struct unit_jobs *jobs;
    atomic_size_t next;
};

static int compare_targets(const void *left, const void *right)
{
    const struct target *a = left;
    const struct target *b = right;
    return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(a->position, b->position);
}

static int compare_ranges(const void *left, const void *right)
{
    const struct range *a = left;
    const struct range *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->end, b->end);
}

static struct unit_filter filter_for(struct arena *arena, const uint64_t *addresses, size_t count)
{
    struct unit_filter filter = {arena, ARENA_ARRAY(arena, uint64_t, count), ARENA_ARRAY(arena, uint32_t, count),
                                 ARENA_ARRAY(arena, bool, count), count};
    struct target *targets = ARENA_ARRAY(arena, struct target, count);
    for (uint32_t i = 0; i < count; i++)
        targets[i] = (struct target){addresses[i], i};
    sort_items(targets, count, sizeof *targets, compare_targets);
    for (size_t i = 0; i < count; i++) {
        filter.addresses[i] = targets[i].address;
        filter.positions[i] = targets[i].position;
    }
    arena_drop(targets, count * sizeof *targets);
    return filter;
}

/* A range at 0 may be discarded code, so it leaves its addresses open to later units too. */
static void choose_addresses(struct unit_filter *filter, struct session *session, struct unit_job *job)
{
    read_ranges(session, session->unit, &filter->ranges);
    VEC_SORT(filter->ranges, compare_ranges);
    struct index_vec chosen = {0};
    for (size_t r = 0, covered = 0; r < filter->ranges.len; r++) {
        const struct range range = filter->ranges.items[r];
        size_t i = count_below(filter->addresses, filter->count, range.start);
        for (; i < filter->count && filter->addresses[i] < range.end; i++) {
            if (!filter->is_taken[i] && i >= covered)
                VEC_PUSH(filter->arena, chosen, (uint32_t)i);
            filter->is_taken[i] |= range.start != 0;
        }
        covered = (size_t)max_u64(covered, i);
    }
    uint64_t *addresses = ARENA_ARRAY(filter->arena, uint64_t, chosen.len);
    for (size_t i = 0; i < chosen.len; i++) {
        addresses[i] = filter->addresses[chosen.items[i]];
        chosen.items[i] = filter->positions[chosen.items[i]];
    }
    job->addresses = addresses;
    job->positions = chosen.items;
    job->count = chosen.len;
}

static void run_job(const struct unit_search *search, struct declarations *known, struct unit_job *job)
{
    known->session->problem = NULL;
    job->result = search->read(known, job);
    job->problem = known->session->problem;
}

static bool run_jobs(void *context, const struct task *task)
{
    struct unit_queue *queue = context;
    struct session *session = session_open(task->arena, queue->search->sections);
    struct declarations known = declarations_in(session);
    size_t units_passed = 0;
    for (size_t i = queue->next++; i < queue->jobs->len; i = queue->next++) {
        struct unit_job *job = &queue->jobs->items[i];
        while (units_passed <= job->ordinal && session_next_unit(session))
            units_passed++;
        if (units_passed > job->ordinal)
            run_job(queue->search, &known, job);
    }
    session_close(session);
    return true;
}

struct unit_jobs read_units(struct arena *arena, const struct unit_search *search)
{
    struct unit_jobs jobs = {0};
    struct unit_filter filter = filter_for(arena, search->addresses, search->count);
    struct session *session = session_open(arena, search->sections);
    for (size_t ordinal = 0; session_next_unit(session); ordinal++) {
        struct unit_job job = {.ordinal = ordinal, .context = search->context};
        if (search->addresses)
            choose_addresses(&filter, session, &job);
        if (job.count || !search->addresses)
            VEC_PUSH(arena, jobs, job);
    }
    jobs.problem = session->problem;
    session_close(session);

    struct unit_queue queue = {search, &jobs};
    const size_t threads = (size_t)min_u64(search->jobs, jobs.len);
    parallel_for(arena, &(struct diag){0}, threads, threads, run_jobs, &queue);
    for (size_t i = 0; i < jobs.len && !jobs.problem; i++)
        jobs.problem = jobs.items[i].problem;
    return jobs;
}
