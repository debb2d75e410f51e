/* A function's record is that of callgrind without DWARF: one location, which counts the instructions that ran. */
#include "profile/counters/import.h"

#include <assert.h>

#include "arch/sketch.h"
#include "base/arith.h"
#include "base/guid.h"
#include "base/parallel.h"
#include "elf/read/linked_file.h"
#include "elf/read/names.h"
#include "profile/counters/solve.h"

/* A function that is not instrumented is taken to run each of its instructions once for a call. */
enum { USUAL_INSTRUCTION_SIZE = 4 };

/* What calls can lead to: the module's functions, then its other names, then what only the linked file names. */
struct named_target {
    struct str name;
    uint64_t guid;
    uint32_t size;       /* 0 unless nothing but its callers can tell that it ran */
    uint32_t name_index; /* the builder's */
};

struct module_importer {
    struct arena *arena;
    const struct counted_module *module;
    const char *path; /* of its linked file, or NULL */
    VEC(struct named_target) callees;
    struct map callee_by_number;
    struct map callee_by_place;
    struct solved_function *solved; /* by function */
};

struct solved_function {
    struct function_counts counts;
    const uint32_t *callees; /* by call */
    uint64_t instructions;
    uint64_t entries;
    bool has_run;
};

/* One thread's. All but the first two members are of the function at hand. */
struct function_importer {
    struct arena *arena;
    const struct module_importer *whole;
    const struct counted_target *target; /* the next to be used */
    uint32_t index;
    uint32_t branch;
    struct described_function described;
    struct sketch sketch;
    struct function_flow flow;
    struct map old_by_new; /* the offsets of table targets */
    uint64_t instructions;
    VEC(struct counted_range) ranges;
    VEC(struct counted_jump) jumps;
    VEC(struct counted_call) calls;
    struct index_vec callees;
};

static void add_range(struct function_importer *importer, uint32_t start, uint32_t end, uint64_t count)
{
    assert(importer->ranges.items || !importer->ranges.len);
    struct counted_range *last = importer->ranges.len ? &importer->ranges.items[importer->ranges.len - 1] : NULL;
    if (last && last->end == start && last->count == count)
        last->end = end;
    else if (count && start < end)
        VEC_PUSH(importer->arena, importer->ranges, (struct counted_range){start, end, count});
}

static void add_jump(struct function_importer *importer, uint32_t from, uint32_t to, uint64_t count)
{
    if (count)
        VEC_PUSH(importer->arena, importer->jumps, (struct counted_jump){from, to, count});
}

static void add_call(struct function_importer *importer, uint32_t from, uint32_t callee, uint64_t count)
{
    if (!count || callee >= importer->whole->callees.len)
        return;
    VEC_PUSH(importer->arena, importer->calls,
             (struct counted_call){from, importer->whole->callees.items[callee].guid, count});
    VEC_PUSH(importer->arena, importer->callees, callee);
}

/* 0 if the runtime has not seen it. */
static uint32_t entry_place(const struct counted_function *function)
{
    return function->copy.place ? function->copy.place + function->found_at : 0;
}

/* Returns how often it jumped within the function. */
static uint64_t add_targets(struct function_importer *importer, uint32_t from, bool is_jump)
{
    const struct counted_module *module = importer->whole->module;
    const uint32_t own_place = entry_place(&module->functions.items[importer->index]);
    uint64_t within = 0;
    for (;
         importer->target < VEC_END(module->targets) &&
         pair_key(importer->target->function, importer->target->branch) <= pair_key(importer->index, importer->branch);
         importer->target++) {
        const struct counted_target *target = importer->target;
        if (target->function != importer->index)
            continue;
        const uint32_t callee = map_get(&importer->whole->callee_by_place, target->place);
        const uint32_t to = own_place ? map_get(&importer->old_by_new, own_place - target->place) : NO_INDEX;
        if (callee == NO_INDEX && is_jump && to != NO_INDEX) {
            add_jump(importer, from, to, target->count);
            accumulate(&within, target->count);
        }
        add_call(importer, from, callee, target->count);
    }
    importer->branch++;
    return within;
}

static uint64_t add_switch(struct function_importer *importer, uint32_t from)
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

static void add_block(struct function_importer *importer, size_t index)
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
        add_call(importer, site->offset, map_get(&importer->whole->callee_by_number, site->callee),
                 counts[is_jump ? LINK_EXIT : LINK_BODY]);
    }
    if (block->taken != NO_INDEX)
        add_jump(importer, block->last, blocks[block->taken].start, counts[LINK_TAKEN]);
    if ((block->flags & BLOCK_ENDS_IN_JUMP) && block->next != NO_INDEX)
        add_jump(importer, block->last, blocks[block->next].start, counts[LINK_NEXT]);
    if (block->flags & BLOCK_JUMPS_OUT)
        add_jump(importer, block->last, OFFSET_OUTSIDE, counts[LINK_EXIT] - min_u64(within, counts[LINK_EXIT]));
}

static bool has_run(const struct counted_function *function)
{
    for (uint32_t i = 0; i < function->copy.slot_count - function->copy.branches * BRANCH_SLOTS; i++)
        if (function->counters[i])
            return true;
    return false;
}

static void solve_function(struct function_importer *importer, struct arena *arena, struct flow_solver *solver)
{
    const struct module_importer *whole = importer->whole;
    const struct counted_function *function = &whole->module->functions.items[importer->index];
    const struct described_function *described = &importer->described;
    if (!has_run(function) || !read_function_body(importer->arena, function->body, &importer->described,
                                                  function->copy.slot_count, function->copy.branches))
        return;
    importer->flow = solve_flow(solver, described, function->counters);
    map_clear(&importer->old_by_new);
    for (const struct described_block *block = described->blocks.items; block < VEC_END(described->blocks); block++)
        if (block->new_offset)
            map_set(&importer->old_by_new, block->new_offset, block->start);
    importer->ranges.len = importer->jumps.len = importer->calls.len = importer->callees.len = 0;
    importer->instructions = importer->branch = 0;
    for (size_t i = 0; i < described->blocks.len; i++)
        add_block(importer, i);
    whole->solved[importer->index] = (struct solved_function){
        {whole->callees.items[importer->index].guid, described->shape, VEC_COPY(arena, importer->ranges),
         importer->ranges.len, VEC_COPY(arena, importer->jumps), importer->jumps.len, VEC_COPY(arena, importer->calls),
         importer->calls.len, !importer->flow.is_exact || whole->module->has_losses, BASIS_RUNS,
         unpack_sketch(&importer->sketch, importer->arena, described->sketch) ? described->sketch : (struct bytes){0}},
        VEC_COPY(arena, importer->callees),
        max_u64(importer->instructions, 1),
        is_fragment_name(function->name) ? 0 : importer->flow.blocks[0].by_link[LINK_ENTRY],
        true};
}

static void solve_some(void *context, const struct index_range *range)
{
    const struct module_importer *whole = context;
    const struct counted_module *module = whole->module;
    size_t first = 0;
    BISECT(first, module->targets.len, module->targets.items[first].function < range->first);
    struct function_importer importer = {arena_new(), whole, VEC_AT(module->targets, first)};
    struct flow_solver solver = {importer.arena};
    importer.old_by_new = map_in(importer.arena);
    for (importer.index = (uint32_t)range->first; importer.index < range->end; importer.index++)
        solve_function(&importer, range->arena, &solver);
    arena_free(importer.arena);
}

static uint32_t add_callee(struct module_importer *importer, struct str name, uint32_t size)
{
    VEC_PUSH(importer->arena, importer->callees, (struct named_target){name, 0, size, NO_INDEX});
    return (uint32_t)importer->callees.len - 1;
}

static void hash_some(void *context, const struct index_range *range)
{
    struct named_target *callees = context;
    for (size_t i = range->first; i < range->end; i++)
        callees[i].guid = guid_of(callees[i].name);
}

/* Most targets are named by the place that the runtime saw. The rest are not instrumented, and need the symbols. */
static void name_other_targets(struct module_importer *importer)
{
    const struct counted_module *module = importer->module;
    struct map wanted = map_in(importer->arena);
    for (const struct counted_target *target = module->targets.items; target < VEC_END(module->targets); target++)
        if (!map_has(&importer->callee_by_place, target->place))
            map_set(&wanted, target->place, 0);
    struct diag quiet = diag_silent(importer->arena);
    const struct linked_file *binary =
        wanted.len && importer->path ? linked_file_open(importer->arena, &quiet, importer->path, NULL) : NULL;
    const struct file *file = binary ? linked_symbols_file(binary) : NULL;
    struct elf_view view;
    if (!file || !elf_view_open(&view, importer->arena, &quiet, file->path, file->bytes))
        return;
    struct elf_symbol set = {0};
    bool has_set = false;
    for (size_t i = view.symbol_count; !has_set && i-- > 1;)
        has_set = elf_get_symbol(&view, i, &set) && set.type == STT_NOTYPE && strcmp(set.name, OWN_SET_SYMBOL) == 0;
    /* Backwards, so that a global name comes before a local alias. */
    struct elf_symbol symbol;
    for (size_t i = view.symbol_count; has_set && i-- > 1;) {
        if (!elf_get_symbol(&view, i, &symbol) || symbol.type != STT_FUNC || !symbol.size ||
            !map_has(&wanted, set.value - symbol.value) || is_fragment_name(str_of(symbol.name)))
            continue;
        map_intern(&importer->callee_by_place, set.value - symbol.value,
                   add_callee(importer, lasting_name(str_of(symbol.name)), (uint32_t)symbol.size));
    }
}

static void list_callees(struct module_importer *importer)
{
    const struct counted_module *module = importer->module;
    for (const struct counted_function *function = module->functions.items; function < VEC_END(module->functions);
         function++) {
        const uint32_t callee = add_callee(importer, function->name, 0);
        map_intern(&importer->callee_by_number, function->number, callee);
        if (function->copy.place)
            map_intern(&importer->callee_by_place, entry_place(function), callee);
    }
    for (const struct counted_name *other = module->others.items; other < VEC_END(module->others); other++)
        map_intern(&importer->callee_by_number, other->number, add_callee(importer, other->name, other->size + 1));
    name_other_targets(importer);
}

static uint32_t name_of(struct profile_builder *builder, struct named_target *callee)
{
    if (callee->name_index == NO_INDEX)
        callee->name_index = builder_name(builder, callee->name);
    return callee->name_index;
}

static uint32_t add_record(struct profile_builder *builder, const char *path, uint32_t name, uint64_t instructions,
                           uint64_t entries)
{
    const uint32_t node = builder_root(builder, name);
    builder_add_totals(builder, node, instructions, entries);
    builder_add_body(builder, node, (struct location){0}, instructions);
    builder_note_origin(builder, path, name);
    return node;
}

struct run_importer {
    struct arena *arena;
    struct profile_builder *builder;
    size_t jobs;
    VEC(struct function_counts) functions;
    VEC(struct first_run) first_runs;
};

static void add_records(struct run_importer *run, const struct module_importer *importer)
{
    struct profile_builder *builder = run->builder;
    for (uint32_t i = 0, rank = 0; i < importer->module->functions.len; i++) {
        const struct solved_function *solved = &importer->solved[i];
        if (!solved->has_run)
            continue;
        const uint32_t node = add_record(builder, importer->path, name_of(builder, &importer->callees.items[i]),
                                         solved->instructions, solved->entries);
        for (size_t k = 0; k < solved->counts.call_count; k++) {
            struct named_target *callee = &importer->callees.items[solved->callees[k]];
            const uint64_t count = solved->counts.calls[k].count;
            builder_add_count(builder, COUNT_CALL,
                              (struct profile_count){node, name_of(builder, callee), {0, 0}, count});
            if (callee->size)
                add_record(builder, importer->path, callee->name_index,
                           multiply_saturating(count, callee->size / USUAL_INSTRUCTION_SIZE + 1), count);
        }
        if (importer->module->functions.items[i].found_at)
            VEC_PUSH(run->arena, run->first_runs, (struct first_run){solved->counts.guid, rank++});
        if (solved->counts.range_count)
            VEC_PUSH(run->arena, run->functions, solved->counts);
    }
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

static void add_module(struct run_importer *run, const struct counted_module *module)
{
    enum { FUNCTIONS_PER_RANGE = 1024 };
    VEC_SORT(module->targets, compare_targets);
    struct module_importer importer = {.arena = run->arena,
                                       .module = module,
                                       .path = find_linked_file(module),
                                       .callee_by_number = map_in(run->arena),
                                       .callee_by_place = map_in(run->arena),
                                       .solved =
                                           ARENA_ARRAY(run->arena, struct solved_function, module->functions.len)};
    list_callees(&importer);
    parallel_ranges(run->arena, run->jobs, (struct ranges){importer.callees.len, FUNCTIONS_PER_RANGE}, hash_some,
                    importer.callees.items);
    parallel_ranges(run->arena, run->jobs, (struct ranges){module->functions.len, FUNCTIONS_PER_RANGE}, solve_some,
                    &importer);
    add_records(run, &importer);
}

uint64_t counting_build_id(const char *path)
{
    struct arena *scratch = arena_new();
    struct diag quiet = diag_silent(scratch);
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

void add_counted_run(struct profile_builder *builder, const struct counted_run *run, size_t jobs)
{
    builder_add_origins(builder, &(struct origins){.are_recorded = true});
    struct run_importer importer = {arena_new(), builder, jobs};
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
