#include "profile/symbolise/records.h"

#include <assert.h>

#include "base/arith.h"

/* Where a stack's innermost point lies in the profile. */
struct position {
    uint32_t function; /* the node of the symbol that holds it */
    uint32_t node;     /* of the innermost function inlined there */
    struct location at;
};

struct line_count {
    struct profile_count count;
    uint64_t total;
};

/* The lowest address of an inlined copy stands for its entry. */
struct inlined_entry {
    uint32_t node;
    uint64_t address;
    uint64_t count;
};

struct record_writer {
    struct profile_builder *builder;
    struct arena *arena;
    struct map line_by_site;
    VEC(struct line_count) lines;
    struct map entry_by_node;
    VEC(struct inlined_entry) entries;
};

static uint32_t child_of(struct profile_builder *builder, const struct position *parent, struct str name)
{
    const uint32_t index = builder_name(builder, name);
    const uint32_t child = parent ? builder_child(builder, parent->node, NODE_CONTEXT, parent->at, index) : NO_INDEX;
    return child == NO_INDEX ? builder_root(builder, index) : child;
}

/* As in llvm-profgen's profiles, an inlined call is a frame of the context like any other, with an attribute. */
static struct position position_of(struct profile_builder *builder, const struct position *caller,
                                   const struct point *point)
{
    const uint32_t function = child_of(builder, caller, point->frames[0].name);
    struct position position = {function, function, point->frames[0].at};
    for (size_t i = 1; i < point->depth; i++) {
        position.node = child_of(builder, &position, point->frames[i].name);
        position.at = point->frames[i].at;
        builder_add_totals(builder, position.node, 0, 0);
        builder_add_attributes(builder, position.node, ATTRIBUTE_WAS_INLINED);
    }
    return position;
}

static struct line_count *line_at(struct record_writer *writer, uint32_t node, struct location at)
{
    /* After a collision, the next key is tried. */
    for (uint64_t key = hash_combine(hash_combine(0, node), location_key(at));; key++) {
        const uint32_t index = map_intern(&writer->line_by_site, key, (uint32_t)writer->lines.len);
        if (index == writer->lines.len)
            VEC_PUSH(writer->arena, writer->lines, (struct line_count){{node, NO_INDEX, at, 0}, 0});
        struct line_count *line = &writer->lines.items[index];
        if (line->count.node == node && location_key(line->count.at) == location_key(at))
            return line;
    }
}

static void note_inlined_entries(struct record_writer *writer, const struct position *position, uint64_t address,
                                 uint64_t count)
{
    for (uint32_t node = position->node;
         node != position->function && builder_node(writer->builder, node)->kind != NODE_ROOT;
         node = builder_node(writer->builder, node)->parent) {
        const uint32_t index = map_intern(&writer->entry_by_node, node, (uint32_t)writer->entries.len);
        if (index == writer->entries.len)
            VEC_PUSH(writer->arena, writer->entries, (struct inlined_entry){node, address, count});
        else if (address < writer->entries.items[index].address)
            writer->entries.items[index] = (struct inlined_entry){node, address, count};
    }
}

static void add_count(struct record_writer *writer, const struct position *position, const struct point *point,
                      uint64_t count, enum count_meaning meaning)
{
    struct line_count *line = line_at(writer, position->node, position->at);
    accumulate(&line->total, count);
    if (meaning == COUNTS_ARE_EXECUTIONS && point->has_line)
        line->count.count = max_u64(line->count.count, multiply_saturating(count, point->copies));
    else
        accumulate(&line->count.count, count);
    /* A timer sample must count only once, so for those the line of the inlined call is recorded with a count of 0. */
    note_inlined_entries(writer, position, point->address, meaning == COUNTS_ARE_EXECUTIONS ? count : 0);
}

static void add_call(struct record_writer *writer, const struct position *from, const struct position *to,
                     uint64_t count)
{
    const struct profile_node callee = *builder_node(writer->builder, to->function);
    /* A context's head counts calls from the frame before it. Callgrind folds recursive calls into the first one. */
    const bool is_folded =
        from && from->function == to->function && callee.kind != NODE_ROOT &&
        builder_node(writer->builder, callee.parent)->name != builder_node(writer->builder, from->node)->name;
    builder_add_totals(writer->builder, to->function, 0, is_folded ? 0 : count);
    if (!from)
        return;
    line_at(writer, from->node, from->at);
    builder_add_count(writer->builder, COUNT_CALL, (struct profile_count){from->node, callee.name, from->at, count});
}

static void write_lines(struct record_writer *writer)
{
    for (size_t i = 0; i < writer->entries.len; i++) {
        const struct profile_node *inlined = builder_node(writer->builder, writer->entries.items[i].node);
        struct line_count *site = line_at(writer, inlined->parent, inlined->site);
        site->count.count = max_u64(site->count.count, writer->entries.items[i].count);
    }
    for (size_t i = 0; i < writer->lines.len; i++) {
        const struct line_count *line = &writer->lines.items[i];
        builder_add_body(writer->builder, line->count.node, line->count.at, line->count.count);
        builder_add_totals(writer->builder, line->count.node, max_u64(line->total, line->count.count), 0);
    }
    /* Clang passes over a function whose total is 0, and with it all that is inlined there. */
    for (size_t i = 0; i < writer->entries.len; i++) {
        const uint32_t caller = builder_node(writer->builder, writer->entries.items[i].node)->parent;
        builder_add_totals(writer->builder, caller, builder_node(writer->builder, caller)->total == 0, 0);
    }
}

void add_records(struct profile_builder *builder, const struct points *points, const struct stack_table *stacks,
                 enum count_meaning meaning)
{
    struct record_writer writer = {.builder = builder, .arena = points->arena};
    writer.line_by_site = writer.entry_by_node = map_in(writer.arena);
    struct map has_origin = map_in(writer.arena);
    struct position *positions = ARENA_ARRAY(writer.arena, struct position, stacks->len);
    for (size_t i = 0; i < stacks->len; i++) {
        const struct stack *stack = &stacks->items[i];
        const struct point *point = &points->items[stack->frame];
        assert(point->depth > 0 && (stack->caller == NO_INDEX || stack->caller < i));
        positions[i] = position_of(builder, stack->caller == NO_INDEX ? NULL : &positions[stack->caller], point);
        const uint32_t name = builder_node(builder, positions[i].function)->name;
        const uint64_t key = hash_combine((uintptr_t)point->path, name);
        if (point->path && !map_has(&has_origin, key))
            builder_note_origin(builder, point->path, name);
        map_set(&has_origin, key, 0);
        if (stack->count)
            add_count(&writer, &positions[i], point, stack->count, meaning);
    }
    for (size_t i = 0; i < stacks->calls.len; i++) {
        const struct transfer *call = &stacks->calls.items[i];
        add_call(&writer, call->from == NO_INDEX ? NULL : &positions[call->from], &positions[call->to], call->count);
    }
    write_lines(&writer);
    builder_flags(builder)->has_contexts = true;
}
