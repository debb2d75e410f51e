#include "profile/import/trace.h"

#include <assert.h>

#include "base/arith.h"

struct trace *trace_new(struct arena *arena, const char *label)
{
    struct trace *trace = ARENA_NEW(arena, struct trace);
    *trace = (struct trace){.arena = arena, .label = label, .stacks = stack_table_in(arena)};
    trace->module_by_path = trace->name_by_text = str_map_in(arena);
    trace->raw_frame_by_hash = map_in(arena);
    return trace;
}

/* Adds a key that `map` lacks, and returns the copy of it that lasts as long as the trace. */
static const char *add_key(struct trace *trace, struct str_map *map, struct str key)
{
    const char *copy = arena_strndup(trace->arena, key.text, key.len);
    str_map_set(map, (struct str){copy, key.len}, (uint32_t)str_map_len(map));
    return copy;
}

uint32_t trace_module(struct trace *trace, struct str path)
{
    const uint32_t known = str_map_get(&trace->module_by_path, path);
    if (known != NO_INDEX)
        return known;
    VEC_PUSH(trace->arena, trace->modules, (struct module){.path = add_key(trace, &trace->module_by_path, path)});
    return (uint32_t)trace->modules.len - 1;
}

uint32_t trace_name(struct trace *trace, struct str name)
{
    const uint32_t known = str_map_get(&trace->name_by_text, name);
    if (known != NO_INDEX)
        return known;
    VEC_PUSH(trace->arena, trace->names, add_key(trace, &trace->name_by_text, name));
    return (uint32_t)trace->names.len - 1;
}

static bool is_same_frame(const struct raw_frame *a, const struct raw_frame *b)
{
    return a->module == b->module && a->name == b->name && a->address == b->address &&
           a->file_offset == b->file_offset && a->symbol_offset == b->symbol_offset && a->is_in_stack == b->is_in_stack;
}

uint32_t trace_raw_frame(struct trace *trace, struct raw_frame raw)
{
    assert(raw.module < trace->modules.len && (raw.name == NO_INDEX || raw.name < trace->names.len));
    uint64_t hash = hash_combine(hash_combine(0, raw.is_in_stack), pair_key(raw.module, raw.name));
    hash = hash_combine(hash_combine(hash_combine(hash, raw.address), raw.file_offset), raw.symbol_offset);
    /* After a collision, the next key is tried. */
    for (;; hash++) {
        const uint32_t index = map_intern(&trace->raw_frame_by_hash, hash, (uint32_t)trace->raw_frames.len);
        if (index == trace->raw_frames.len)
            VEC_PUSH(trace->arena, trace->raw_frames, raw);
        if (is_same_frame(&trace->raw_frames.items[index], &raw))
            return index;
    }
}

uint64_t *trace_module_counts(struct arena *arena, const struct trace *trace)
{
    uint64_t *counts = ARENA_ARRAY(arena, uint64_t, trace->modules.len);
    for (size_t i = 0; i < trace->stacks.len; i++) {
        const struct stack *stack = &trace->stacks.items[i];
        accumulate(&counts[trace->raw_frames.items[stack->frame].module], stack->count);
    }
    for (size_t i = 0; i < trace->branch_samples.len; i++) {
        const struct branch_sample *sample = &trace->branch_samples.items[i];
        if (sample->stack == NO_INDEX)
            accumulate(&counts[trace->raw_frames.items[trace->branches.items[sample->first].to].module], 1);
    }
    return counts;
}
