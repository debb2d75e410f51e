#include "profile/symbolise/branches.h"

#include "base/arith.h"
#include "profile/symbolise/call_sites.h"

enum {
    MAX_CALL_SIZE = 16,   /* no x86 instruction is longer than 15 bytes */
    LINE_STEP = 2,        /* bytes between line look-ups; instruction starts are unknown, and few are shorter */
    INSTRUCTION_SIZE = 4, /* exact on AArch64, and about the average on x86 */
};

/* Straight-line code that ran `count` times. */
struct executed_range {
    uint32_t start; /* a stack */
    uint32_t end;   /* a point */
    uint64_t count;
};

struct unwinder {
    struct contexts *contexts;
    struct points *points;
    uint32_t frames[MAX_CONTEXT_DEPTH]; /* innermost first */
    size_t depth;
    struct map range_by_ends;
    VEC(struct executed_range) ranges;
    struct map call_by_ends;
};

static const struct function *function_of(const struct points *points, uint32_t point)
{
    return point == NO_INDEX ? NULL : points->items[point].function;
}

static bool is_entry(const struct points *points, uint32_t point)
{
    return function_of(points, point) && points->items[point].address == points->items[point].function->offset;
}

static bool is_range(const struct points *points, uint32_t start, uint32_t end)
{
    return function_of(points, start) && function_of(points, start) == function_of(points, end) &&
           points->items[start].address <= points->items[end].address;
}

static bool is_fragment(const struct function *function)
{
    return function && function->is_fragment;
}

static bool changes_function(const struct points *points, uint32_t from, uint32_t to)
{
    const struct function *source = function_of(points, from);
    const struct function *target = function_of(points, to);
    return source != target && !is_fragment(source) && !is_fragment(target);
}

enum branch_quality judge_branches(struct points *points)
{
    const struct trace *trace = points->trace;
    size_t targets = 0;
    size_t ranges = 0;
    size_t calls_and_returns = 0;
    size_t plausible_targets = 0;
    for (size_t i = 0; i < trace->branch_samples.len; i++) {
        const struct branch *branches = &trace->branches.items[trace->branch_samples.items[i].first];
        for (size_t k = 1; k < trace->branch_samples.items[i].len; k++) {
            const uint32_t to = point_of_frame(points, branches[k].to);
            if (!function_of(points, to))
                continue;
            targets++;
            ranges += is_range(points, to, point_of_frame(points, branches[k - 1].from));
            if (!changes_function(points, point_of_frame(points, branches[k].from), to))
                continue;
            calls_and_returns++;
            plausible_targets +=
                is_entry(points, to) || call_before(points->items[to].binary, points->items[to].address).exists;
        }
    }
    /* In the right file nearly every branch passes both checks, and in a wrong one few do, so a majority decides. */
    return 2 * plausible_targets < calls_and_returns ? BRANCHES_MISPLACED
           : 2 * ranges > targets                    ? BRANCHES_SOUND
                                                     : BRANCHES_UNUSABLE;
}

static uint32_t context_at(struct unwinder *unwinder, uint32_t point)
{
    unwinder->frames[0] = point;
    return function_of(unwinder->points, point) ? checked_context(unwinder->contexts, unwinder->frames, unwinder->depth)
                                                : NO_INDEX;
}

static void undo_return(struct unwinder *unwinder, uint32_t call)
{
    unwinder->depth = (size_t)min_u64(unwinder->depth + 1, MAX_CONTEXT_DEPTH);
    memmove(unwinder->frames + 2, unwinder->frames + 1, (unwinder->depth - 2) * sizeof *unwinder->frames);
    unwinder->frames[1] = call;
}

/* Drops the innermost known caller if the instruction at `from` is its call. */
static bool undo_call(struct unwinder *unwinder, uint32_t from, bool is_into_known_code)
{
    size_t caller = 1;
    while (!is_into_known_code && caller < unwinder->depth && unwinder->frames[caller] == NO_INDEX)
        caller++;
    if (caller >= unwinder->depth)
        return false;
    const struct points *points = unwinder->points;
    const uint32_t call = unwinder->frames[caller];
    if (from == NO_INDEX ? call != NO_INDEX
                         : !is_range(points, from, call) ||
                               points->items[call].address - points->items[from].address >= MAX_CALL_SIZE)
        return false;
    unwinder->depth -= caller;
    memmove(unwinder->frames + 1, unwinder->frames + 1 + caller, (unwinder->depth - 1) * sizeof *unwinder->frames);
    return true;
}

static void add_call(struct unwinder *unwinder, uint32_t from, uint32_t to)
{
    struct stack_table *stacks = &unwinder->contexts->stacks;
    const uint32_t index = map_intern(&unwinder->call_by_ends, pair_key(from, to), (uint32_t)stacks->calls.len);
    if (index == stacks->calls.len)
        stack_add_call(stacks, from, to, 1);
    else
        stacks->calls.items[index].count++;
}

static void add_range(struct unwinder *unwinder, uint32_t start, uint32_t end)
{
    const uint32_t index = map_intern(&unwinder->range_by_ends, pair_key(start, end), (uint32_t)unwinder->ranges.len);
    if (index == unwinder->ranges.len)
        VEC_PUSH(unwinder->points->arena, unwinder->ranges, (struct executed_range){start, end, 0});
    unwinder->ranges.items[index].count++;
}

/* Within one function, only the instruction tells a recursive call or return from a jump. */
static bool enters_or_leaves(const struct points *points, uint32_t from, uint32_t to)
{
    if (changes_function(points, from, to))
        return true;
    if (!function_of(points, from) || !function_of(points, to))
        return false;
    const struct point *source = &points->items[from];
    return (is_entry(points, to) ? is_call_at : is_return_at)(source->binary, source->address);
}

/* Steps back over a branch, whose target's context is `target`. */
static void undo_branch(struct unwinder *unwinder, const struct branch *branch, uint32_t to, uint32_t target)
{
    struct points *points = unwinder->points;
    const uint32_t from = point_of_frame(points, branch->from);
    const bool is_crossing = enters_or_leaves(points, from, to);
    if (is_entry(points, to)) {
        /* A jump to a function's own start is a loop, and one to another's is a tail call. */
        if (undo_call(unwinder, from, true) || is_crossing)
            add_call(unwinder, context_at(unwinder, from), target);
    } else if (is_crossing && (to != NO_INDEX || !undo_call(unwinder, from, false))) {
        undo_return(unwinder, point_before_frame(points, branch->to));
    }
}

static void unwind_sample(struct unwinder *unwinder, const struct branch_sample *sample)
{
    struct points *points = unwinder->points;
    const struct branch *branches = &points->trace->branches.items[sample->first];
    unwinder->depth = resolve_stack(points, sample->stack, unwinder->frames);
    /* The stack may have been walked a little later than the last branch. */
    const uint32_t newest = point_of_frame(points, branches[0].to);
    if (unwinder->depth == 0 || function_of(points, unwinder->frames[0]) != function_of(points, newest))
        unwinder->depth = 1;

    for (size_t i = 0; i < sample->len; i++) {
        const uint32_t to = point_of_frame(points, branches[i].to);
        const uint32_t target = context_at(unwinder, to);
        const uint32_t end = i ? point_of_frame(points, branches[i - 1].from) : NO_INDEX;
        if (is_range(points, to, end))
            add_range(unwinder, target, end);
        undo_branch(unwinder, &branches[i], to, target);
    }
}

static uint64_t next_line_step(uint64_t address)
{
    return (address / LINE_STEP + 1) * LINE_STEP;
}

static uint32_t start_point(const struct unwinder *unwinder, const struct executed_range *range)
{
    return unwinder->contexts->stacks.items[range->start].frame;
}

/* The points in a range, in order: its start, every few bytes, and its end. */
static void list_points(struct unwinder *unwinder, const struct executed_range *range, struct index_vec *list)
{
    struct points *points = unwinder->points;
    const struct point start = points->items[start_point(unwinder, range)];
    const uint64_t end = points->items[range->end].address;
    list->len = 0;
    for (uint64_t address = start.address; address < end; address = next_line_step(address)) {
        const uint32_t point = point_at(points, start.binary, address);
        if (point != NO_INDEX)
            VEC_PUSH(points->arena, *list, point);
    }
    VEC_PUSH(points->arena, *list, range->end);
}

/*
 * A line's count is the highest among its points, so it is enough to count where a line or any range starts. Without
 * lines, a function's count is the instructions that it ran.
 */
static void count_range(struct unwinder *unwinder, const struct executed_range *range, const struct index_vec *list,
                        const bool *starts_range)
{
    const struct point *points = unwinder->points->items;
    struct stack_table *stacks = &unwinder->contexts->stacks;
    const struct point *start = &points[start_point(unwinder, range)];
    if (!start->has_line) {
        const uint64_t instructions = (points[range->end].address - start->address) / INSTRUCTION_SIZE + 1;
        stack_add_count(stacks, range->start, multiply_saturating(range->count, instructions));
        return;
    }
    const uint32_t caller = stacks->items[range->start].caller;
    for (size_t i = 0; i < list->len; i++)
        if (i == 0 || starts_range[list->items[i]] ||
            !have_same_source(&points[list->items[i]], &points[list->items[i - 1]]))
            stack_add_count(stacks, stack_push(stacks, caller, list->items[i]), range->count);
}

void add_branch_counts(struct contexts *contexts, struct diag *diag)
{
    struct points *points = contexts->points;
    struct unwinder unwinder = {.contexts = contexts, .points = points};
    unwinder.range_by_ends = unwinder.call_by_ends = map_in(points->arena);
    for (size_t i = 0; i < points->trace->branch_samples.len; i++)
        unwind_sample(&unwinder, &points->trace->branch_samples.items[i]);

    /* Many contexts share a range, and so its list of points. */
    struct map list_by_ends = map_in(points->arena);
    VEC(struct index_vec) lists = {0};
    uint32_t *list_of_range = ARENA_ARRAY(points->arena, uint32_t, unwinder.ranges.len);
    for (size_t i = 0; i < unwinder.ranges.len; i++) {
        const struct executed_range *range = &unwinder.ranges.items[i];
        const uint64_t key = pair_key(start_point(&unwinder, range), range->end);
        list_of_range[i] = map_intern(&list_by_ends, key, (uint32_t)lists.len);
        if (list_of_range[i] < lists.len)
            continue;
        VEC_PUSH(points->arena, lists, (struct index_vec){0});
        list_points(&unwinder, range, &lists.items[list_of_range[i]]);
    }
    describe_points(points, diag);

    bool *starts_range = ARENA_ARRAY(points->arena, bool, points->len);
    for (size_t i = 0; i < unwinder.ranges.len; i++)
        starts_range[start_point(&unwinder, &unwinder.ranges.items[i])] = true;
    for (size_t i = 0; i < unwinder.ranges.len; i++)
        count_range(&unwinder, &unwinder.ranges.items[i], &lists.items[list_of_range[i]], starts_range);
}
