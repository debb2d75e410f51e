/*
 * A linker keeps the first copy of a COMDAT function that it loads, and takes archive members in an order of its own.
 * One that can stop once it has resolved its symbols is asked for that order, at a third of the cost of a link.
 * A wrong answer could cost only speed, since a function that is thought discarded just is left unchanged.
 */
#include "link/driver/load_order.h"

#include "base/buckets.h"
#include "base/text.h"
#include "link/command/search.h"
#include "link/driver/trial_link.h"

/* Members of one archive may share a name, and the trace cannot tell them apart. They are one entry here. */
struct trace_entries {
    struct str_map by_name; /* the file's identity, and any member's base name */
    uint32_t *by_object;
    struct buckets objects;
};

static struct str entry_name(struct arena *arena, const char *identity, struct str member)
{
    return str_of(arena_printf(arena, "%s/%s", identity ? identity : "",
                               path_basename(arena_strndup(arena, member.text, member.len))));
}

static struct trace_entries list_entries(struct arena *arena, const struct program *program)
{
    struct trace_entries entries = {str_map_in(arena), new_index_array(arena, program->object_count)};
    for (const struct input *input = program->inputs; input < program->inputs + program->input_count; input++) {
        const char *identity = file_identity(arena, input->file->path);
        for (size_t i = 0; i < member_count(input); i++) {
            const struct member_contents *member = &input->members[i];
            if (member->object == NO_INDEX)
                continue;
            uint32_t *entry = &entries.by_object[member->object];
            *entry = str_map_intern(&entries.by_name,
                                    entry_name(arena, identity, str_of(input->archive ? member->name : "")),
                                    *entry == NO_INDEX ? member->object : *entry);
        }
    }
    entries.objects =
        buckets_make(arena, program->object_count, entries.by_object, sizeof *entries.by_object, program->object_count);
    return entries;
}

/* False if a line names no file. */
static bool read_trace(struct index_vec *loaded, bool *is_loaded, struct arena *arena,
                       const struct trace_entries *entries, struct str trace)
{
    struct line_reader lines = lines_of(NULL, "", trace);
    for (struct str line, member; next_line(&lines, &line);) {
        const char *identity = identify_printed(arena, line, &member);
        if (!identity)
            return false;
        const uint32_t entry = str_map_get(&entries->by_name, entry_name(arena, identity, member));
        const struct index_span objects = entry == NO_INDEX ? (struct index_span){0} : bucket(&entries->objects, entry);
        for (size_t i = 0; i < objects.len && !is_loaded[objects.items[i]]; i++) {
            is_loaded[objects.items[i]] = true;
            VEC_PUSH(arena, *loaded, objects.items[i]);
        }
    }
    return loaded->len > 0;
}

static const bool *find_discarded(struct arena *arena, const struct program *program, const struct index_vec *loaded,
                                  const struct trace_entries *entries)
{
    bool *is_discarded = memset(ARENA_ARRAY(arena, bool, program->function_count), true, program->function_count);
    uint32_t *keepers = new_index_array(arena, program->function_count); /* by body */
    for (const uint32_t *index = loaded->items; index < VEC_END(*loaded); index++) {
        const struct object *object = &program->objects[*index];
        const bool is_certain = bucket(&entries->objects, entries->by_object[*index]).len == 1;
        for (size_t i = object->first_function; i < object->first_function + object->function_count; i++) {
            const struct function *function = &program->functions[i];
            uint32_t *keeper = &keepers[function->body];
            const bool is_copy = function->is_weak && program->sections[function->section].is_comdat;
            is_discarded[i] = is_copy && *keeper != NO_INDEX && *keeper != *index;
            if (is_copy && is_certain && *keeper == NO_INDEX)
                *keeper = *index;
        }
    }
    return is_discarded;
}

struct load_order ask_load_order(struct arena *arena, const struct stand_ins *stand_ins, const struct program *program)
{
    const char *flag = stand_ins->setup->linker->resolving_flag;
    struct link_run run;
    if (!flag || !link_aside(&run, stand_ins, "resolved", false, (const char *[]){"--trace", flag, NULL}) ||
        run.status != 0)
        return (struct load_order){0};

    const struct trace_entries entries = list_entries(arena, program);
    struct index_vec order = {0};
    bool *is_loaded = ARENA_ARRAY(arena, bool, program->object_count);
    if (!read_trace(&order, is_loaded, arena, &entries, buffer_str(&run.output)))
        return (struct load_order){0};
    const bool *is_discarded = find_discarded(arena, program, &order, &entries);
    for (uint32_t i = 0; i < program->object_count; i++)
        if (!is_loaded[i])
            VEC_PUSH(arena, order, i);
    return (struct load_order){order.items, is_discarded};
}
