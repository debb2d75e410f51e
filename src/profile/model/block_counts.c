/*
 * Every sum has one spelling: items are sorted, equal keys are added up, and ranges are as long as they can be. Sums
 * saturate and ranks take the least, so a merge gives the same result in any order and grouping.
 */
#include "profile/model/block_counts.h"

#include "base/arith.h"
#include "profile/model/profile.h"

int compare_function_counts(const struct function_counts *a, const struct function_counts *b)
{
    if (a->guid != b->guid || a->shape != b->shape)
        return a->guid != b->guid ? COMPARE(a->guid, b->guid) : COMPARE(a->shape, b->shape);
    if (a->basis != b->basis || a->sketch.len != b->sketch.len)
        return a->basis != b->basis ? COMPARE(a->basis, b->basis) : COMPARE(a->sketch.len, b->sketch.len);
    return a->sketch.len ? memcmp(a->sketch.data, b->sketch.data, a->sketch.len) : 0;
}

/* How many functions have a lower GUID or, if `or_equal`, no higher a one. */
static size_t count_before(const struct block_counts *counts, uint64_t guid, bool or_equal)
{
    size_t at = 0;
    BISECT(at, counts->len, counts->functions[at].guid < guid || (or_equal && counts->functions[at].guid == guid));
    return at;
}

struct block_counts block_counts_named(const struct block_counts *counts, uint64_t guid)
{
    const size_t first = count_before(counts, guid, false);
    const size_t len = count_before(counts, guid, true) - first;
    return (struct block_counts){len ? &counts->functions[first] : NULL, len};
}

struct term {
    const struct function_counts *function;
    uint64_t weight;
};

struct counted_range_vec {
    VEC_FIELDS(struct counted_range);
};

/* The sum of one function's terms so far. */
struct adder {
    struct arena *scratch;
    bool is_saturated;
    struct counted_range_vec ranges;
    struct counted_range_vec spare;
    VEC(struct counted_jump) jumps;
    VEC(struct counted_call) calls;
};

static uint64_t weighted(struct adder *adder, uint64_t count, uint64_t weight)
{
    if (!__builtin_mul_overflow(count, weight, &count))
        return count;
    adder->is_saturated = true;
    return UINT64_MAX;
}

/* The count at `at`, and where it next changes. Drops the ranges that end before. */
static struct counted_range piece_at(const struct counted_range **ranges, size_t *len, uint32_t at)
{
    for (; *len && (*ranges)->end <= at; --*len)
        ++*ranges;
    if (*len && (*ranges)->start <= at)
        return (struct counted_range){at, (*ranges)->end, (*ranges)->count};
    return (struct counted_range){at, *len ? (*ranges)->start : UINT32_MAX, 0};
}

static void add_ranges(struct adder *adder, const struct term *term)
{
    const struct counted_range *ours = adder->ranges.items;
    const struct counted_range *theirs = term->function->ranges;
    size_t our_len = adder->ranges.len;
    size_t their_len = term->function->range_count;
    struct counted_range_vec sum = adder->spare;
    sum.len = 0;
    for (uint32_t at = 0; at < UINT32_MAX;) {
        struct counted_range piece = piece_at(&ours, &our_len, at);
        const struct counted_range other = piece_at(&theirs, &their_len, at);
        at = piece.end = (uint32_t)min_u64(piece.end, other.end);
        accumulate_noting(&piece.count, weighted(adder, other.count, term->weight), &adder->is_saturated);
        if (sum.len && sum.items[sum.len - 1].end == piece.start && sum.items[sum.len - 1].count == piece.count)
            sum.items[sum.len - 1].end = piece.end;
        else if (piece.count)
            VEC_PUSH(adder->scratch, sum, piece);
    }
    adder->spare = adder->ranges;
    adder->ranges = sum;
}

static void add_term(struct adder *adder, const struct term *term)
{
    add_ranges(adder, term);
    for (size_t i = 0; i < term->function->jump_count; i++) {
        struct counted_jump jump = term->function->jumps[i];
        jump.count = weighted(adder, jump.count, term->weight);
        VEC_PUSH(adder->scratch, adder->jumps, jump);
    }
    for (size_t i = 0; i < term->function->call_count; i++) {
        struct counted_call call = term->function->calls[i];
        call.count = weighted(adder, call.count, term->weight);
        VEC_PUSH(adder->scratch, adder->calls, call);
    }
}

static int compare_jumps(const void *left, const void *right)
{
    const struct counted_jump *a = left;
    const struct counted_jump *b = right;
    return COMPARE(pair_key(a->from, a->to), pair_key(b->from, b->to));
}

int compare_counted_calls(const void *left, const void *right)
{
    const struct counted_call *a = left;
    const struct counted_call *b = right;
    return a->from != b->from ? COMPARE(a->from, b->from) : COMPARE(a->callee, b->callee);
}

static void finish_jumps(struct arena *arena, struct adder *adder, struct function_counts *sum)
{
    VEC_SORT(adder->jumps, compare_jumps);
    struct counted_jump *jumps = ARENA_ARRAY(arena, struct counted_jump, adder->jumps.len);
    for (size_t i = 0; i < adder->jumps.len; i++) {
        const struct counted_jump *jump = &adder->jumps.items[i];
        if (sum->jump_count && compare_jumps(&jumps[sum->jump_count - 1], jump) == 0)
            accumulate_noting(&jumps[sum->jump_count - 1].count, jump->count, &adder->is_saturated);
        else if (jump->count)
            jumps[sum->jump_count++] = *jump;
    }
    sum->jumps = jumps;
}

static void finish_calls(struct arena *arena, struct adder *adder, struct function_counts *sum)
{
    VEC_SORT(adder->calls, compare_counted_calls);
    struct counted_call *calls = ARENA_ARRAY(arena, struct counted_call, adder->calls.len);
    for (size_t i = 0; i < adder->calls.len; i++) {
        const struct counted_call *call = &adder->calls.items[i];
        if (sum->call_count && compare_counted_calls(&calls[sum->call_count - 1], call) == 0)
            accumulate_noting(&calls[sum->call_count - 1].count, call->count, &adder->is_saturated);
        else if (call->count)
            calls[sum->call_count++] = *call;
    }
    sum->calls = calls;
}

static struct function_counts sum_of_terms(struct arena *arena, struct adder *adder, const struct term *terms,
                                           size_t count)
{
    const struct bytes sketch = terms->function->sketch;
    struct function_counts sum = {terms->function->guid, terms->function->shape, .basis = terms->function->basis,
                                  .sketch = {copy_items(arena, sketch.data, sketch.len, 1), sketch.len}};
    adder->ranges.len = adder->jumps.len = adder->calls.len = 0;
    for (size_t i = 0; i < count; i++) {
        add_term(adder, &terms[i]);
        sum.is_sampled |= terms[i].function->is_sampled;
    }
    sum.ranges = VEC_COPY(arena, adder->ranges);
    sum.range_count = adder->ranges.len;
    finish_jumps(arena, adder, &sum);
    finish_calls(arena, adder, &sum);
    return sum;
}

static int compare_terms(const void *left, const void *right)
{
    return compare_function_counts(((const struct term *)left)->function, ((const struct term *)right)->function);
}

static int compare_first_runs(const void *left, const void *right)
{
    const struct first_run *a = left;
    const struct first_run *b = right;
    return a->guid != b->guid ? COMPARE(a->guid, b->guid) : COMPARE(a->rank, b->rank);
}

static void merge_first_runs(struct arena *arena, struct block_counts *result, const struct block_counts *a,
                             const struct block_counts *b)
{
    const size_t count = a->first_run_count + b->first_run_count;
    struct first_run *runs = ARENA_ARRAY(arena, struct first_run, count);
    for (size_t i = 0; i < count; i++)
        runs[i] = i < a->first_run_count ? a->first_runs[i] : b->first_runs[i - a->first_run_count];
    sort_items(runs, count, sizeof *runs, compare_first_runs);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || runs[i].guid != runs[result->first_run_count - 1].guid)
            runs[result->first_run_count++] = runs[i];
    result->first_runs = runs;
}

struct block_counts block_counts_add(struct arena *arena, const struct block_counts *sum,
                                     const struct block_counts *more, uint64_t weight, bool *saturated)
{
    struct adder adder = {.scratch = arena_new()};
    const size_t count = sum->len + more->len;
    struct term *terms = ARENA_ARRAY(adder.scratch, struct term, count);
    for (size_t i = 0; i < count; i++)
        terms[i] =
            i < sum->len ? (struct term){&sum->functions[i], 1} : (struct term){&more->functions[i - sum->len], weight};
    sort_items(terms, count, sizeof *terms, compare_terms);

    struct function_counts *functions = ARENA_ARRAY(arena, struct function_counts, count);
    struct block_counts result = {.functions = functions};
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_terms(&terms[first], &terms[end]) == 0)
            end++;
        functions[result.len++] = sum_of_terms(arena, &adder, &terms[first], end - first);
    }
    merge_first_runs(arena, &result, sum, more);
    *saturated |= adder.is_saturated;
    arena_free(adder.scratch);
    return result;
}
