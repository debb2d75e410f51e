/*
 * Every kind of trace becomes events, each an instruction and what it did. Events are sorted by address, and each
 * function that has any is decoded once, which gives its shape and tells a jump from a call or a return. The sampler's
 * word for that is of no use: callgrind calls any jump to a function's entry a call.
 *
 * Branch records show that the code from one branch's target to the next one's source ran once. A branch is counted
 * only with the stretch that it ends, so the oldest in a sample is not, and no jump outnumbers its own instruction.
 *
 * A timer's sample counts for the one instruction that it found.
 *
 * Callgrind counts every instruction, but a repeated string instruction once for each turn, and a call with the PLT
 * stub that it goes through. Those extra counts are taken off.
 */
#include "profile/symbolise/blocks.h"

#include <assert.h>

#include "base/arith.h"
#include "base/guid.h"
#include "elf/read/sketcher.h"

/*
 * A function does not fit if this share of its events lie within instructions, and a binary if this share of all are in
 * such functions. Right ones have a few: some assembly jumps over a prefix, and some processors misreport a branch.
 */
enum { MISFIT_PERCENT = 10 };

struct event {
    uint32_t module;
    uint32_t target;  /* the raw frame that control went to; NO_INDEX if the instruction just ran */
    uint64_t address; /* of the instruction */
    uint64_t start;   /* of the straight-line code that ran up to it; NO_ADDRESS if the event only counts a transfer */
    uint64_t count;
};

struct counted_step {
    struct instruction instruction;
    uint32_t offset;
    uint64_t count;
    uint64_t repeats; /* how often it went back to its own start */
    uint64_t exits;   /* how often it jumped out of the function */
    bool is_target;
};

struct block_counter {
    struct arena *arena;
    const struct trace *trace;
    const struct profiled_module *modules;
    enum count_basis basis;
    VEC(struct event) events;
    struct sketcher *sketcher; /* of the module at hand */
    struct sketch sketch;
    VEC(struct function_counts) functions;
    /* Of the function at hand. */
    VEC(struct counted_step) steps;
    struct index_vec step_by_offset;
    VEC(struct counted_range) ranges;
    VEC(struct counted_jump) jumps;
    VEC(struct counted_call) calls;
};

static const struct raw_frame *frame_at(const struct block_counter *counter, uint32_t raw)
{
    return &counter->trace->raw_frames.items[raw];
}

static uint64_t address_of(const struct block_counter *counter, uint32_t raw)
{
    const struct raw_frame *frame = frame_at(counter, raw);
    const struct profiled_module *module = &counter->modules[frame->module];
    return module->binary && frame->address != NO_ADDRESS ? linked_address(module, frame) : NO_ADDRESS;
}

/* `start` and `target` may be NO_INDEX. */
static void add_event(struct block_counter *counter, uint32_t start, uint32_t raw, uint32_t target, uint64_t count)
{
    const uint32_t module = frame_at(counter, raw)->module;
    const struct event event = {module, target, address_of(counter, raw),
                                start == NO_INDEX ? NO_ADDRESS : address_of(counter, start), count};
    const bool is_whole =
        start == NO_INDEX || (frame_at(counter, start)->module == module && event.start <= event.address);
    if (count && event.address != NO_ADDRESS && is_whole)
        VEC_PUSH(counter->arena, counter->events, event);
}

static void list_counted_events(struct block_counter *counter)
{
    const struct trace *trace = counter->trace;
    const struct stack *stacks = trace->stacks.items;
    for (size_t i = 0; i < trace->stacks.len; i++)
        add_event(counter, stacks[i].frame, stacks[i].frame, NO_INDEX, stacks[i].count);
    for (size_t i = 0; i < trace->stacks.calls.len; i++) {
        const struct transfer *call = &trace->stacks.calls.items[i];
        if (call->from != NO_INDEX)
            add_event(counter, NO_INDEX, stacks[call->from].frame, stacks[call->to].frame, call->count);
    }
    for (size_t i = 0; i < trace->jumps.len; i++) {
        const struct transfer *jump = &trace->jumps.items[i];
        add_event(counter, NO_INDEX, jump->from, jump->to, jump->count);
    }
}

/* A call on a stack has surely run, though it may take no time itself. */
static void list_stacked_calls(struct block_counter *counter)
{
    const struct stack_table *stacks = &counter->trace->stacks;
    uint64_t *below = ARENA_ARRAY(counter->arena, uint64_t, stacks->len);
    for (size_t i = stacks->len; i-- > 0;) {
        const struct stack *stack = &stacks->items[i];
        accumulate(&below[i], stack->count);
        if (stack->caller == NO_INDEX)
            continue;
        accumulate(&below[stack->caller], below[i]);
        add_event(counter, NO_INDEX, stacks->items[stack->caller].frame, stack->frame, below[i]);
    }
}

struct stretch {
    uint32_t start;
    struct branch end;
    uint64_t count;
};

static void list_branch_events(struct block_counter *counter)
{
    const struct trace *trace = counter->trace;
    struct map branch_by_ends = map_in(counter->arena);
    struct map stretch_by_ends = map_in(counter->arena);
    VEC(struct stretch) stretches = {0};
    for (size_t i = 0; i < trace->branch_samples.len; i++) {
        const struct branch *branches = &trace->branches.items[trace->branch_samples.items[i].first];
        uint32_t start = NO_INDEX;
        for (size_t k = trace->branch_samples.items[i].len; k-- > 0;) {
            const struct branch end = branches[k];
            /* An emulator reports each turn of a string instruction as a branch. */
            if (end.from == end.to)
                continue;
            if (start != NO_INDEX) {
                const uint32_t branch =
                    map_intern(&branch_by_ends, pair_key(end.from, end.to), (uint32_t)branch_by_ends.len);
                const uint32_t index = map_intern(&stretch_by_ends, pair_key(start, branch), (uint32_t)stretches.len);
                if (index == stretches.len)
                    VEC_PUSH(counter->arena, stretches, (struct stretch){start, end, 0});
                assert(stretches.items);
                stretches.items[index].count++;
            }
            start = end.to;
        }
    }
    for (size_t i = 0; i < stretches.len; i++) {
        const struct stretch *stretch = &stretches.items[i];
        add_event(counter, stretch->start, stretch->end.from, stretch->end.to, stretch->count);
    }
}

static int compare_events(const void *left, const void *right)
{
    const struct event *a = left;
    const struct event *b = right;
    return a->module != b->module ? COMPARE(a->module, b->module) : COMPARE(a->address, b->address);
}

/* The code was sketched, so it can be decoded. */
static void decode_part(struct block_counter *counter, const struct machine *machine, struct bytes code, uint32_t base)
{
    counter->steps.len = counter->step_by_offset.len = 0;
    while (counter->step_by_offset.len < code.len) {
        const size_t at = counter->step_by_offset.len;
        struct counted_step step = {.offset = base + (uint32_t)at};
        machine->decode(bytes_part(code, at, code.len - at), &step.instruction);
        for (size_t i = 0; i < step.instruction.length; i++)
            VEC_PUSH(counter->arena, counter->step_by_offset, i ? NO_INDEX : (uint32_t)counter->steps.len);
        VEC_PUSH(counter->arena, counter->steps, step);
    }
}

/* NULL unless an instruction of the function at hand starts there. */
static struct counted_step *step_at(const struct block_counter *counter, uint64_t offset)
{
    const uint32_t index = offset < counter->step_by_offset.len ? counter->step_by_offset.items[offset] : NO_INDEX;
    return index == NO_INDEX ? NULL : &counter->steps.items[index];
}

/* A stretch with a call or a jump inside it shows that records were lost. */
static bool count_stretch(struct counted_step *first, struct counted_step *last, uint64_t count)
{
    for (const struct counted_step *step = first; step < last; step++)
        if (step->instruction.flow != FLOW_NEXT && step->instruction.flow != FLOW_CONDITIONAL)
            return false;
    for (struct counted_step *step = first; step <= last; step++)
        accumulate(&step->count, count);
    return true;
}

static void count_call(struct block_counter *counter, const struct counted_step *step, const struct event *event)
{
    const struct linked_file *binary = counter->modules[frame_at(counter, event->target)->module].binary;
    const uint64_t address = address_of(counter, event->target);
    const struct function *callee = address == NO_ADDRESS ? NULL : linked_function_at(binary, address);
    if (callee && callee->offset == address && !callee->is_fragment)
        VEC_PUSH(counter->arena, counter->calls,
                 (struct counted_call){step->offset, guid_of(lasting_name(str_of(callee->name->text))), event->count});
}

static void count_transfer(struct block_counter *counter, uint64_t start, struct counted_step *step,
                           const struct event *event)
{
    const bool is_in_module = frame_at(counter, event->target)->module == event->module;
    struct counted_step *target = is_in_module ? step_at(counter, address_of(counter, event->target) - start) : NULL;
    const enum flow flow = step->instruction.flow;
    const bool is_jump = flow == FLOW_JUMP || flow == FLOW_CONDITIONAL;
    if (flow == FLOW_NEXT && target == step)
        accumulate(&step->repeats, event->count);
    if (is_jump && target) {
        VEC_PUSH(counter->arena, counter->jumps, (struct counted_jump){step->offset, target->offset, event->count});
        target->is_target = true;
    } else if (is_jump) {
        accumulate(&step->exits, event->count);
    }
    if (flow == FLOW_CALL || (is_jump && !target))
        count_call(counter, step, event);
}

/* The event's address is where the call returns to, or just before. */
static void count_stacked_call(struct block_counter *counter, uint64_t offset, const struct event *event)
{
    offset -= offset > 0;
    while (offset && !step_at(counter, offset))
        offset--;
    const struct counted_step *step = step_at(counter, offset);
    const struct linked_file *binary = counter->modules[frame_at(counter, event->target)->module].binary;
    const uint64_t address = address_of(counter, event->target);
    const struct function *callee = address == NO_ADDRESS ? NULL : linked_function_at(binary, address);
    if (step && step->instruction.flow == FLOW_CALL && callee && !callee->is_fragment)
        VEC_PUSH(counter->arena, counter->calls,
                 (struct counted_call){step->offset, guid_of(lasting_name(str_of(callee->name->text))), event->count});
}

/* Returns how many of the events do not fit the code. */
static size_t count_events(struct block_counter *counter, uint64_t start, const struct event *events, size_t count)
{
    size_t misfits = 0;
    for (const struct event *event = events; event < events + count; event++) {
        struct counted_step *step = step_at(counter, event->address - start);
        struct counted_step *first = step_at(counter, event->start - start);
        if (counter->basis == BASIS_TIME && event->target != NO_INDEX) {
            count_stacked_call(counter, event->address - start, event);
            continue;
        }
        misfits += !step;
        if (!step || (event->start != NO_ADDRESS && (!first || !count_stretch(first, step, event->count))))
            continue;
        if (event->target != NO_INDEX)
            count_transfer(counter, start, step, event);
    }
    return misfits;
}

/* Padding before an instruction says nothing of it, since the unwinder may be what jumps there. */
static void remove_extra_counts(struct block_counter *counter)
{
    struct counted_step *steps = counter->steps.items;
    for (size_t i = 0; i < counter->steps.len; i++)
        steps[i].count -= min_u64(steps[i].repeats, steps[i].count);
    for (size_t i = 1; i < counter->steps.len; i++) {
        const bool only_follows = steps[i - 1].instruction.flow == FLOW_NEXT && !steps[i - 1].instruction.is_nop &&
                                  steps[i - 1].count && !steps[i].is_target;
        if (only_follows && steps[i].instruction.flow != FLOW_NEXT)
            steps[i].count = min_u64(steps[i].count, steps[i - 1].count);
    }
}

static void list_ranges_and_exits(struct block_counter *counter)
{
    for (const struct counted_step *step = counter->steps.items; step < VEC_END(counter->steps); step++) {
        /* So that two samples side by side stay two. */
        const uint32_t end = step->offset + (counter->basis == BASIS_TIME ? 1U : step->instruction.length);
        if (counter->basis != BASIS_TIME && step->count && step > counter->steps.items && step[-1].count == step->count)
            counter->ranges.items[counter->ranges.len - 1].end = end;
        else if (step->count)
            VEC_PUSH(counter->arena, counter->ranges, (struct counted_range){step->offset, end, step->count});
        /* Callgrind sees the first jump to a lazily bound function go to the loader as well. */
        if (step->exits)
            VEC_PUSH(counter->arena, counter->jumps,
                     (struct counted_jump){step->offset, OFFSET_OUTSIDE, min_u64(step->exits, step->count)});
    }
}

/* Every alias gets the counts, since functions that the linker folded together are apart in the objects. */
static void keep_counts(struct block_counter *counter, const struct linked_file *binary,
                        const struct function *function, uint64_t shape)
{
    const size_t first = counter->functions.len;
    struct buffer packed = buffer_in(counter->arena);
    pack_sketch(&packed, &counter->sketch);
    const struct function *end = binary->functions + binary->function_count;
    for (const struct function *alias = function; alias < end && alias->offset == function->offset; alias++) {
        const uint64_t guid = guid_of(lasting_name(str_of(alias->name->text)));
        const bool repeats =
            counter->functions.len > first && counter->functions.items[counter->functions.len - 1].guid == guid;
        if (alias->size == function->size && !alias->is_ifunc && !repeats)
            VEC_PUSH(counter->arena, counter->functions,
                     (struct function_counts){guid, shape, counter->ranges.items, counter->ranges.len,
                                              counter->jumps.items, counter->jumps.len, counter->calls.items,
                                              counter->calls.len, !counter->trace->is_exact, (uint8_t)counter->basis,
                                              buffer_bytes(&packed)});
    }
}

static size_t events_before(const struct event *events, size_t count, uint64_t address)
{
    size_t before = 0;
    BISECT(before, count, events[before].address < address);
    return before;
}

/* `events` are all the module's. False if they are not of this code. */
static bool count_function(struct block_counter *counter, const struct function *function, const struct event *events,
                           size_t count)
{
    const struct linked_file *binary = counter->modules[events->module].binary;
    if (!counter->sketcher)
        return true;
    const struct sketch_source source = source_of_function(counter->sketcher, (uint32_t)(function - binary->functions));
    uint64_t shape = 0;
    if (!shape_of_code(&shape, &source) || !sketch_code(&counter->sketch, counter->arena, &source))
        return true;
    memset(&counter->ranges, 0, sizeof counter->ranges);
    memset(&counter->jumps, 0, sizeof counter->jumps);
    memset(&counter->calls, 0, sizeof counter->calls);
    uint32_t base = 0;
    for (const struct code_part *part = source.parts; part < source.parts + source.part_count; part++) {
        const size_t first = events_before(events, count, part->address);
        const size_t len = events_before(events, count, part->address + part->code.len) - first;
        decode_part(counter, source.machine, part->code, base);
        if (100 * count_events(counter, part->address, events + first, len) > MISFIT_PERCENT * len)
            return false;
        if (counter->trace->is_exact)
            remove_extra_counts(counter);
        list_ranges_and_exits(counter);
        base += (uint32_t)part->code.len;
    }
    if (counter->ranges.len || counter->calls.len)
        keep_counts(counter, binary, function, shape);
    return true;
}

static bool count_module(struct block_counter *counter, struct diag *diag, const struct event *events, size_t count)
{
    const struct profiled_module *module = &counter->modules[events->module];
    counter->sketcher = sketcher_for_file(counter->arena, module->binary);
    size_t judged = 0;
    size_t misfits = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        const struct function *function = linked_function_at(module->binary, events[end++].address);
        while (end < count && linked_function_at(module->binary, events[end].address) == function)
            end++;
        judged += function ? end - first : 0;
        if (function && !count_function(counter, function, events, count))
            misfits += end - first;
    }
    return module->is_certain || 100 * misfits <= MISFIT_PERCENT * judged ||
           diag_error(diag, "%s: its addresses do not fit the code of %s; give the very file that ran",
                      counter->trace->label, module->binary->file->path);
}

static bool explain_no_counts(struct diag *diag, const struct trace *trace, const struct profiled_module *modules)
{
    const struct linked_file *binary = NULL;
    for (size_t i = 0; i < trace->modules.len && !binary; i++)
        binary = modules[i].count ? modules[i].binary : NULL;
    if (!binary)
        return diag_error(diag, "%s: block counts need the very file that ran, unstripped; name it with --binary",
                          trace->label);
    if (!machine_for(binary->view.header.e_machine, binary->view.is_64))
        return diag_error(diag, "%s: blocks are counted only in x86-64 and AArch64 code; leave out --blocks",
                          binary->file->path);
    return diag_error(diag, "%s: none of the code that ran is in %s; give the file that ran, and not its debug file",
                      trace->label, binary->file->path);
}

bool add_block_counts(struct profile_builder *builder, struct diag *diag, const struct trace *trace,
                      const struct trace_outcome *outcome)
{
    const struct profiled_module *modules = outcome->profiled_modules;
    const bool has_branches = outcome->has_branches;
    struct block_counter counter = {arena_new(), trace, modules,
                                    trace->is_exact || has_branches ? BASIS_RUNS : BASIS_TIME};
    (has_branches ? list_branch_events : list_counted_events)(&counter);
    if (counter.basis == BASIS_TIME && outcome->has_stacks)
        list_stacked_calls(&counter);
    VEC_SORT(counter.events, compare_events);
    bool ok = true;
    for (size_t first = 0, end = 0; ok && first < counter.events.len; first = end) {
        while (end < counter.events.len && counter.events.items[end].module == counter.events.items[first].module)
            end++;
        ok = count_module(&counter, diag, &counter.events.items[first], end - first);
    }
    ok = ok && (counter.functions.len || explain_no_counts(diag, trace, modules));
    if (ok)
        builder_add_blocks(builder, &(struct block_counts){counter.functions.items, counter.functions.len});
    arena_free(counter.arena);
    return ok;
}
