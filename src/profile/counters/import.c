/* A function's record is that of callgrind without DWARF: one location, which counts the instructions that ran. */
#include "profile/counters/import.h"

#include <assert.h>

#include "base/arith.h"
#include "base/guid.h"
#include "elf/read/linked_file.h"
#include "elf/read/names.h"
#include "profile/counters/solve.h"

/* A function that is not instrumented is taken to run each of its instructions once for a call. */
enum { USUAL_INSTRUCTION_SIZE = 4 };

struct importer {
    struct arena *arena;
    struct profile_builder *builder;
    const struct counted_module *module;
    const char *path;                 /* of its linked file, or NULL */
    const struct linked_file *binary; /* which names the functions that are not instrumented; NULL until needed */
    uint64_t set_address;             /* in that */
    bool has_sought_symbols;
    struct map function_by_place;
    const struct counted_target *target; /* the next to be used */
    struct map callee_by_number;         /* an index of the functions, or of the others after them */
    VEC(struct function_counts) functions;
    VEC(struct first_run) first_runs;
    /* Of the function at hand. */
    uint32_t index;
    uint32_t node;
    uint32_t branch;
    uint32_t next_rank;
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
    builder_note_origin(importer->builder, importer->path, index);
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
static void add_call(struct importer *importer, uint32_t from, struct str name, uint32_t size, uint64_t count)
{
    if (!count)
        return;
    VEC_PUSH(importer->arena, importer->calls, (struct counted_call){from, guid_of(name), count});
    builder_add_count(importer->builder, COUNT_CALL,
                      (struct profile_count){importer->node, builder_name(importer->builder, name), {0, 0}, count});
    if (size)
        add_record(importer, name, multiply_saturating(count, size / USUAL_INSTRUCTION_SIZE + 1), count);
}

static const struct function *function_by_symbols(struct importer *importer, uint32_t place)
{
    if (!importer->has_sought_symbols && importer->path) {
        importer->binary = linked_file_try(importer->arena, importer->path);
        struct elf_symbol symbol;
        for (size_t i = importer->binary ? importer->binary->view.symbol_count : 0; i-- > 1 && !importer->set_address;)
            if (elf_get_symbol(&importer->binary->view, i, &symbol) && strcmp(symbol.name, OWN_SET_SYMBOL) == 0)
                importer->set_address = symbol.value;
    }
    importer->has_sought_symbols = true;
    const uint64_t address = importer->set_address - place;
    const struct function *function = importer->set_address ? linked_function_at(importer->binary, address) : NULL;
    return function && function->offset == address && !function->is_fragment ? function : NULL;
}

/* 0 if the runtime has not seen it. */
static uint32_t entry_place(const struct counted_function *function)
{
    return function->copy.place ? function->copy.place + function->found_at : 0;
}

static void add_direct_call(struct importer *importer, const struct described_site *site, uint64_t count)
{
    const struct counted_module *module = importer->module;
    const uint32_t callee = map_get(&importer->callee_by_number, site->callee);
    if (callee < module->functions.len) {
        add_call(importer, site->offset, module->functions.items[callee].name, 0, count);
    } else if (callee != NO_INDEX) {
        const struct counted_name *other = &module->others.items[callee - module->functions.len];
        add_call(importer, site->offset, other->name, other->size + 1, count);
    }
}

/* Most targets are named with no symbol table, by the place that the runtime saw. Returns how often it jumped within.
 */
static uint64_t add_targets(struct importer *importer, uint32_t from, bool is_jump)
{
    const struct counted_module *module = importer->module;
    const uint32_t own_place = entry_place(&module->functions.items[importer->index]);
    uint64_t within = 0;
    for (;
         importer->target < VEC_END(module->targets) &&
         pair_key(importer->target->function, importer->target->branch) <= pair_key(importer->index, importer->branch);
         importer->target++) {
        const struct counted_target *target = importer->target;
        if (target->function != importer->index || !target->count)
            continue;
        const uint32_t callee = map_get(&importer->function_by_place, target->place);
        const uint32_t to = own_place ? map_get(&importer->old_by_new, own_place - target->place) : NO_INDEX;
        const struct function *other = NULL;
        if (callee != NO_INDEX) {
            add_call(importer, from, module->functions.items[callee].name, 0, target->count);
        } else if (is_jump && to != NO_INDEX) {
            add_jump(importer, from, to, target->count);
            accumulate(&within, target->count);
        } else if ((other = function_by_symbols(importer, target->place))) {
            add_call(importer, from, lasting_name(name_str(other->name)), (uint32_t)other->size, target->count);
        }
    }
    importer->branch++;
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

static void add_block(struct importer *importer, size_t index)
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
    for (uint32_t i = 0; i < block->site_count; i++) {
        const struct described_site *site = &importer->described.sites.items[block->first_site + i];
        const bool is_jump = (block->flags & BLOCK_JUMPS_OUT) && site->offset == block->last;
        if (site->callee == NO_INDEX) {
            accumulate(&within, add_targets(importer, site->offset, is_jump));
            continue;
        }
        add_direct_call(importer, site, counts[is_jump ? LINK_EXIT : LINK_BODY]);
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
    const struct str name = function->name;
    importer->described = (struct described_function){0};
    if (!read_function_body(scratch, function->body, &importer->described, function->copy.slot_count,
                            function->copy.branches))
        return;
    importer->flow = solve_flow(scratch, &importer->described, function->counters);
    importer->node = builder_root(importer->builder, builder_name(importer->builder, name));
    importer->old_by_new = map_in(scratch);
    for (const struct described_block *block = importer->described.blocks.items;
         block < VEC_END(importer->described.blocks); block++)
        if (block->new_offset)
            map_set(&importer->old_by_new, block->new_offset, block->start);
    memset(&importer->ranges, 0, sizeof importer->ranges);
    memset(&importer->jumps, 0, sizeof importer->jumps);
    memset(&importer->calls, 0, sizeof importer->calls);
    importer->instructions = importer->branch = 0;
    for (size_t i = 0; i < importer->described.blocks.len; i++)
        add_block(importer, i);

    add_record(importer, name, max_u64(importer->instructions, 1),
               is_fragment_name(name) ? 0 : importer->flow.blocks[0].by_link[LINK_ENTRY]);
    if (function->found_at)
        VEC_PUSH(importer->arena, importer->first_runs, (struct first_run){guid_of(name), importer->next_rank++});
    if (importer->ranges.len)
        VEC_PUSH(importer->arena, importer->functions,
                 (struct function_counts){guid_of(name), importer->described.shape, importer->ranges.items,
                                          importer->ranges.len, importer->jumps.items, importer->jumps.len,
                                          importer->calls.items, importer->calls.len,
                                          !importer->flow.is_exact || importer->module->has_losses});
}

static bool has_run(const struct counted_function *function)
{
    for (uint32_t i = 0; i < function->copy.slot_count - function->copy.branches * BRANCH_SLOTS; i++)
        if (function->counters[i])
            return true;
    return false;
}

/* NULL if it is gone, or is another build by now. */
static const char *find_linked_file(const struct counted_module *module)
{
    for (size_t i = 0; i < COUNT_OF(module->paths); i++)
        if (module->paths[i] && counting_build_id(module->paths[i]) == module->description.id)
            return module->paths[i];
    return NULL;
}

static int compare_targets(const void *left, const void *right)
{
    const struct counted_target *a = left;
    const struct counted_target *b = right;
    return a->function != b->function ? COMPARE(a->function, b->function)
                                      : COMPARE(pair_key(a->branch, a->place), pair_key(b->branch, b->place));
}

static void add_module(struct importer *importer, const struct counted_module *module)
{
    VEC_SORT(module->targets, compare_targets);
    importer->module = module;
    importer->path = find_linked_file(module);
    importer->has_sought_symbols = false;
    importer->set_address = 0;
    importer->target = module->targets.items;
    importer->next_rank = 0;
    importer->function_by_place = importer->callee_by_number = map_in(importer->arena);
    for (uint32_t i = 0; i < module->functions.len; i++) {
        map_intern(&importer->callee_by_number, module->functions.items[i].number, i);
        if (module->functions.items[i].copy.place)
            map_intern(&importer->function_by_place, entry_place(&module->functions.items[i]), i);
    }
    for (uint32_t i = 0; i < module->others.len; i++)
        map_intern(&importer->callee_by_number, module->others.items[i].number, (uint32_t)module->functions.len + i);
    for (importer->index = 0; importer->index < module->functions.len; importer->index++) {
        if (!has_run(&module->functions.items[importer->index]))
            continue;
        struct arena *scratch = arena_new();
        add_function(importer, scratch, &module->functions.items[importer->index]);
        arena_free(scratch);
    }
}

uint64_t counting_build_id(const char *path)
{
    struct arena *scratch = arena_new();
    struct diag quiet = diag_holding(&(struct diag){0}, scratch);
    const struct file *file = is_linked_file(path) ? file_open(scratch, &quiet, path) : NULL;
    struct elf_view view;
    struct cursor cursor = {0};
    if (file && elf_view_open(&view, scratch, &quiet, path, file->bytes))
        cursor = cursor_over(elf_section_bytes(&view, elf_find_section(&view, DESCRIPTION_SECTION)));
    cursor_take(&cursor, offsetof(struct description_header, id));
    const uint64_t id = cursor_uint(&cursor, sizeof id, LITTLE_ENDIAN_ORDER);
    arena_free(scratch);
    return id;
}

void add_counted_run(struct profile_builder *builder, const struct counted_run *run)
{
    builder_add_origins(builder, &(struct origins){.are_recorded = true});
    struct importer importer = {.arena = arena_new(), .builder = builder};
    bool has_losses = false;
    for (const struct counted_module *module = run->modules.items; module < VEC_END(run->modules); module++) {
        add_module(&importer, module);
        has_losses |= module->has_losses;
    }
    builder_add_blocks(builder, &(struct block_counts){importer.functions.items, importer.functions.len,
                                                       importer.first_runs.items, importer.first_runs.len});
    builder_flags(builder)->has_contexts = true;
    builder_set_format(builder, has_losses ? "incomplete counts of an instrumented program"
                                           : "counts of an instrumented program");
    arena_free(importer.arena);
}
