#include "import/trace.h"

#include "base/arith.h"

struct trace *trace_new(struct arena *arena, const char *label)
{
    struct trace *trace = ARENA_NEW(arena, struct trace);
    *trace = (struct trace){.arena = arena, .label = label, .stacks = stack_table_in(arena)};
    trace->module_by_hash = trace->name_by_hash = trace->spot_by_hash = map_in(arena);
    return trace;
}

/* Here a 64-bit hash stands for its item, as a GUID does everywhere else. */
uint32_t trace_module(struct trace *trace, struct str path)
{
    const uint32_t index = map_intern(&trace->module_by_hash, hash_str(path), (uint32_t)trace->modules.len);
    if (index == trace->modules.len)
        VEC_PUSH(trace->arena, trace->modules,
                 (struct module){.path = arena_strndup(trace->arena, path.text, path.len)});
    return index;
}

uint32_t trace_name(struct trace *trace, struct str name)
{
    const uint32_t index = map_intern(&trace->name_by_hash, hash_str(name), (uint32_t)trace->names.len);
    if (index == trace->names.len)
        VEC_PUSH(trace->arena, trace->names, arena_strndup(trace->arena, name.text, name.len));
    return index;
}

uint32_t trace_spot(struct trace *trace, struct spot spot)
{
    uint64_t hash = hash_combine(hash_combine(0, spot.is_in_stack), pair_key(spot.module, spot.name));
    hash = hash_combine(hash_combine(hash_combine(hash, spot.address), spot.file_offset), spot.symbol_offset);
    const uint32_t index = map_intern(&trace->spot_by_hash, hash, (uint32_t)trace->spots.len);
    if (index == trace->spots.len)
        VEC_PUSH(trace->arena, trace->spots, spot);
    return index;
}

uint64_t *trace_module_counts(struct arena *arena, const struct trace *trace)
{
    uint64_t *counts = ARENA_ARRAY(arena, uint64_t, trace->modules.len);
    for (size_t i = 0; i < trace->stacks.len; i++) {
        const struct stack *stack = &trace->stacks.items[i];
        accumulate(&counts[trace->spots.items[stack->frame].module], stack->count);
    }
    for (size_t i = 0; i < trace->branch_samples.len; i++) {
        const struct branch_sample *sample = &trace->branch_samples.items[i];
        if (sample->stack == NO_INDEX)
            accumulate(&counts[trace->spots.items[trace->branches.items[sample->first].to].module], 1);
    }
    return counts;
}
