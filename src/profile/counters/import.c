/* A function's record is that of callgrind without DWARF: one location, which counts the instructions that ran. */
#include "profile/counters/import.h"

#include <assert.h>

#include "base/arith.h"
#include "base/guid.h"
#include "elf/read/names.h"
#include "profile/counters/solve.h"

/* A function that is not instrumented is taken to run each of its instructions once for a call. */
enum { USUAL_INSTRUCTION_SIZE = 4 };

struct importer {
    struct arena *arena;
    struct profile_builder *builder;
    const struct counted_module *module;
    const struct counted_target *target; /* the next to be used */
    bool *is_instrumented;               /* by name */
    VEC(struct function_counts) functions;
    VEC(struct first_run) first_runs;
    /* Of the function at hand. */
    uint32_t index;
    uint32_t node;
    struct described_function described;
    struct function_flow flow;
    struct map old_by_new; /* the offsets of table targets */
    uint64_t instructions;
    VEC(struct counted_range) ranges;
    VEC(struct counted_jump) jumps;
    VEC(struct counted_call) calls;
};

static uint32_t add_record(struct importer *importer, struct str name, uint64_t instructions, uint64_t entries)
{
    const uint32_t index = builder_name(importer->builder, name);
    const uint32_t node = builder_root(importer->builder, index);
    builder_add_totals(importer->builder, node, instructions, entries);
    builder_add_body(importer->builder, node, (struct location){0}, instructions);
    builder_note_origin(importer->builder, importer->module->path, index);
    return node;
}

static void add_range(struct importer *importer, uint32_t start, uint32_t end, uint64_t count)
{
    assert(importer->ranges.items || !importer->ranges.len);
    struct counted_range *last = importer->ranges.len ? &importer->ranges.items[importer->ranges.len - 1] : NULL;
    if (last && last->end == start && last->count == count)
        last->end = end;
    else if (count && start < end)
        VEC_PUSH(importer->arena, importer->ranges, (struct counted_range){start, end, count});
}

static void add_jump(struct importer *importer, uint32_t from, uint32_t to, uint64_t count)
{
    if (count)
        VEC_PUSH(importer->arena, importer->jumps, (struct counted_jump){from, to, count});
}

/* `size` is 0 unless nothing but its callers can tell that the callee ran. */
static void add_call(struct importer *importer, uint32_t from, const char *callee, uint32_t size, uint64_t count)
{
    const struct str name = lasting_name(str_of(callee));
    if (!count)
        return;
    VEC_PUSH(importer->arena, importer->calls, (struct counted_call){from, guid_of(name), count});
    builder_add_count(importer->builder, COUNT_CALL,
                      (struct profile_count){importer->node, builder_name(importer->builder, name), {0, 0}, count});
    if (size)
        add_record(importer, name, multiply_saturating(count, size / USUAL_INSTRUCTION_SIZE + 1), count);
}

/* Returns how often it jumped within the function. */
static uint64_t add_targets(struct importer *importer, uint32_t from, uint32_t slot)
{
    const struct counted_target *end = VEC_END(importer->module->targets);
    uint64_t within = 0;
    for (; importer->target < end && importer->target->slot <= slot; importer->target++) {
        const struct counted_target *target = importer->target;
        const uint32_t to = !target->name && target->function == importer->index
                                ? map_get(&importer->old_by_new, target->new_offset)
                                : NO_INDEX;
        if (target->slot == slot && target->name) {
            add_call(importer, from, target->name, target->size, target->count);
        } else if (target->slot == slot && to != NO_INDEX) {
            add_jump(importer, from, to, target->count);
            accumulate(&within, target->count);
        }
    }
    return within;
}

static uint64_t add_switch(struct importer *importer, uint32_t from)
{
    uint64_t within = 0;
    for (size_t i = 0; i < importer->described.blocks.len; i++) {
        if (importer->described.blocks.items[i].flags & BLOCK_IS_TABLE_TARGET) {
            add_jump(importer, from, importer->described.blocks.items[i].start,
                     importer->flow.blocks[i].by_link[LINK_ENTRY]);
            accumulate(&within, importer->flow.blocks[i].by_link[LINK_ENTRY]);
        }
    }
    return within;
}

static void add_block(struct importer *importer, size_t index, uint32_t first_slot)
{
    const struct described_block *blocks = importer->described.blocks.items;
    const struct described_block *block = &blocks[index];
    const uint64_t *counts = importer->flow.blocks[index].by_link;
    const uint64_t left = add_saturating(add_saturating(counts[LINK_NEXT], counts[LINK_TAKEN]), counts[LINK_EXIT]);
    const uint32_t middle = block->flags & BLOCK_CALLS ? block->after_calls : block->end;
    add_range(importer, block->start, middle, counts[LINK_BODY]);
    add_range(importer, middle, block->end, left);
    accumulate(&importer->instructions, multiply_saturating(counts[LINK_BODY], block->instructions));

    uint64_t within = block->flags & BLOCK_SWITCHES ? add_switch(importer, block->last) : 0;
    uint32_t slot = first_slot + importer->flow.blocks[index].first_slot;
    for (uint32_t i = 0; i < block->site_count; i++) {
        const struct described_site *site = &importer->described.sites.items[block->first_site + i];
        if (site->callee == NO_INDEX) {
            accumulate(&within, add_targets(importer, site->offset, slot));
            slot += 2;
            continue;
        }
        const struct counted_name *callee = &importer->module->names.items[site->callee];
        const bool is_jump = (block->flags & BLOCK_JUMPS_OUT) && site->offset == block->last;
        add_call(importer, site->offset, callee->text, importer->is_instrumented[callee->body] ? 0 : callee->size + 1,
                 counts[is_jump ? LINK_EXIT : LINK_BODY]);
    }
    if (block->taken != NO_INDEX)
        add_jump(importer, block->last, blocks[block->taken].start, counts[LINK_TAKEN]);
    if ((block->flags & BLOCK_ENDS_IN_JUMP) && block->next != NO_INDEX)
        add_jump(importer, block->last, blocks[block->next].start, counts[LINK_NEXT]);
    if (block->flags & BLOCK_JUMPS_OUT)
        add_jump(importer, block->last, OFFSET_OUTSIDE, counts[LINK_EXIT] - min_u64(within, counts[LINK_EXIT]));
}

static void add_function(struct importer *importer, struct arena *scratch, const struct counted_function *function)
{
    const struct str name = str_of(importer->module->names.items[function->name].text);
    importer->described =
        (struct described_function){.slot_count = function->slot_count, .has_first_run = function->has_first_run};
    if (!read_function_body(scratch, function->body, &importer->described, importer->module->names.len))
        return;
    importer->flow = solve_flow(scratch, &importer->described, importer->module->slots + function->first_slot);
    importer->node = builder_root(importer->builder, builder_name(importer->builder, name));
    importer->old_by_new = map_in(scratch);
    for (const struct described_block *block = importer->described.blocks.items;
         block < VEC_END(importer->described.blocks); block++)
        if (block->new_offset)
            map_set(&importer->old_by_new, block->new_offset, block->start);
    memset(&importer->ranges, 0, sizeof importer->ranges);
    memset(&importer->jumps, 0, sizeof importer->jumps);
    memset(&importer->calls, 0, sizeof importer->calls);
    importer->instructions = 0;
    for (size_t i = 0; i < importer->described.blocks.len; i++)
        add_block(importer, i, function->first_slot);

    add_record(importer, name, max_u64(importer->instructions, 1),
               is_fragment_name(name) ? 0 : importer->flow.blocks[0].by_link[LINK_ENTRY]);
    if (function->rank)
        VEC_PUSH(importer->arena, importer->first_runs, (struct first_run){guid_of(name), function->rank - 1});
    if (importer->ranges.len)
        VEC_PUSH(importer->arena, importer->functions,
                 (struct function_counts){guid_of(name), importer->described.shape, importer->ranges.items,
                                          importer->ranges.len, importer->jumps.items, importer->jumps.len,
                                          importer->calls.items, importer->calls.len, !importer->flow.is_exact});
}

static bool has_run(const struct counted_module *module, const struct counted_function *function)
{
    for (size_t i = 0; i < function->slot_count; i++)
        if (module->slots[function->first_slot + i])
            return true;
    return false;
}

void add_counted_run(struct profile_builder *builder, const struct counted_run *run)
{
    builder_add_origins(builder, &(struct origins){.are_recorded = true});
    struct importer importer = {.arena = arena_new(), .builder = builder};
    for (const struct counted_module *module = run->modules.items; module < VEC_END(run->modules); module++) {
        importer.module = module;
        importer.target = module->targets.items;
        importer.is_instrumented = ARENA_ARRAY(importer.arena, bool, module->names.len);
        for (size_t i = 0; i < module->functions.len; i++)
            importer.is_instrumented[module->names.items[module->functions.items[i].name].body] = true;
        for (importer.index = 0; importer.index < module->functions.len; importer.index++) {
            if (!has_run(module, &module->functions.items[importer.index]))
                continue;
            struct arena *scratch = arena_new();
            add_function(&importer, scratch, &module->functions.items[importer.index]);
            arena_free(scratch);
        }
    }
    builder_add_blocks(builder, &(struct block_counts){importer.functions.items, importer.functions.len,
                                                       importer.first_runs.items, importer.first_runs.len});
    builder_flags(builder)->has_contexts = true;
    builder_set_format(builder, "counts of an instrumented program");
    arena_free(importer.arena);
}
