#include "profile/symbolise/contexts.h"

#include <assert.h>

#include "base/arith.h"
#include "profile/symbolise/call_sites.h"

/* In call_by_pair, where NO_INDEX means not yet sought. */
#define NO_CALL (NO_INDEX - 1)

struct contexts contexts_of(struct points *points, size_t max_depth)
{
    assert(max_depth >= 1 && max_depth <= MAX_CONTEXT_DEPTH);
    /* Branch records see a call before the callee has made its frame. */
    bool follows_frame_pointers = !points->trace->is_exact && points->trace->branches.len == 0;
    for (size_t i = 0; i < points->trace->modules.len; i++)
        follows_frame_pointers &= !points->profiled_modules[i].is_unwound;
    return (struct contexts){points, max_depth, follows_frame_pointers, stack_table_in(points->arena),
                             str_map_copying_in(points->arena)};
}

static bool is_return_address(struct points *points, uint32_t index)
{
    const struct trace *trace = points->trace;
    const struct raw_frame *raw = &trace->raw_frames.items[index];
    const struct profiled_module *profiled = &points->profiled_modules[raw->module];
    if (!profiled->binary)
        return raw->name != NO_INDEX || trace->modules.items[raw->module].path[0] == '/';
    const uint32_t point = point_before_frame(points, index);
    return point != NO_INDEX && call_before(profiled->binary, points->items[point].address + 1).exists;
}

bool has_sound_stacks(struct points *points)
{
    const struct stack_table *stacks = &points->trace->stacks;
    uint64_t sound = 0;
    uint64_t bogus = 0;
    uint64_t alone = 0;
    for (size_t i = 0; i < stacks->len; i++) {
        const struct stack *stack = &stacks->items[i];
        if (!stack->count || point_of_frame(points, stack->frame) == NO_INDEX)
            continue;
        if (stack->caller == NO_INDEX)
            accumulate(&alone, stack->count);
        else if (points->trace->is_exact || is_return_address(points, stacks->items[stack->caller].frame))
            accumulate(&sound, stack->count);
        else
            accumulate(&bogus, stack->count);
    }
    /* A false caller counts double. A missing one proves less, since a leaf that libc calls never shows its caller. */
    return sound > 0 && (points->trace->is_exact || sound >= add_saturating(multiply_saturating(bogus, 2), alone));
}

size_t resolve_stack(struct points *points, uint32_t stack, uint32_t frames[MAX_CONTEXT_DEPTH])
{
    const struct trace *trace = points->trace;
    size_t depth = 0;
    for (; stack != NO_INDEX && depth < MAX_CONTEXT_DEPTH; stack = trace->stacks.items[stack].caller, depth++) {
        const uint32_t raw = trace->stacks.items[stack].frame;
        frames[depth] = depth == 0 || trace->is_exact ? point_of_frame(points, raw) : point_before_frame(points, raw);
    }
    return depth;
}

static uint32_t find_call(struct contexts *contexts, const struct linked_file *binary, const struct function *caller,
                          const struct function *callee)
{
    const uint64_t pair[] = {(uintptr_t)caller, (uintptr_t)callee};
    const struct str key = WORDS_KEY(pair);
    const uint32_t known = str_map_get(&contexts->call_by_pair, key);
    if (known != NO_INDEX)
        return known;
    const uint32_t point = point_at(contexts->points, binary, find_direct_transfer(binary, caller, callee));
    return str_map_intern(&contexts->call_by_pair, key, point == NO_INDEX ? NO_CALL : point);
}

/*
 * A walk along frame pointers misses the caller of a function that has no frame, and any function that ended in a
 * tail call. Appends `caller` to the path, after such a missing function if the code shows which it is.
 */
static bool extend_path(struct contexts *contexts, uint32_t *path, size_t *len, uint32_t caller)
{
    const struct trace *trace = contexts->points->trace;
    const struct point from = contexts->points->items[caller];
    const struct point to = contexts->points->items[path[*len - 1]];
    const struct decoded_call call = from.binary && !trace->is_exact ? call_before(from.binary, from.address + 1)
                                                                     : (struct decoded_call){.exists = true};
    const bool needs_frame = !call.target && to.binary && contexts->follows_frame_pointers;
    if (!call.exists || (needs_frame && !has_frame_at(to.binary, to.function, to.address)))
        return false;
    if (call.target && call.target != to.function) {
        const uint32_t missing_frame =
            from.binary == to.binary ? find_call(contexts, from.binary, call.target, to.function) : NO_CALL;
        if (missing_frame == NO_CALL)
            return false;
        path[(*len)++] = missing_frame;
    }
    path[(*len)++] = caller;
    return true;
}

uint32_t checked_context(struct contexts *contexts, const uint32_t *frames, size_t depth)
{
    if (depth == 0 || frames[0] == NO_INDEX)
        return NO_INDEX;
    assert(depth <= MAX_CONTEXT_DEPTH);
    uint32_t path[MAX_CONTEXT_DEPTH + 1] = {frames[0]};
    size_t len = 1;
    for (size_t i = 1; i < depth && len < contexts->max_depth; i++)
        if (frames[i] == NO_INDEX || !extend_path(contexts, path, &len, frames[i]))
            break;
    return stack_of(&contexts->stacks, path, (size_t)min_u64(len, contexts->max_depth));
}

static uint32_t context_of_stack(struct contexts *contexts, uint32_t stack)
{
    uint32_t frames[MAX_CONTEXT_DEPTH];
    const size_t depth = resolve_stack(contexts->points, stack, frames);
    return checked_context(contexts, frames, depth);
}

void add_stack_counts(struct contexts *contexts)
{
    const struct stack_table *traced = &contexts->points->trace->stacks;
    for (uint32_t i = 0; i < traced->len; i++)
        if (traced->items[i].count)
            stack_add_count(&contexts->stacks, context_of_stack(contexts, i), traced->items[i].count);
    for (size_t i = 0; i < traced->calls.len; i++) {
        const struct transfer *call = &traced->calls.items[i];
        const uint32_t from = context_of_stack(contexts, call->from);
        stack_add_call(&contexts->stacks, from, context_of_stack(contexts, call->to), call->count);
    }
}
