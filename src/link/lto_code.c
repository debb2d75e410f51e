#include "link/lto_code.h"

#include "base/buckets.h"
#include "dwarf/program_debug.h"

const struct program *read_lto_program(const struct link_setup *setup, const struct lto_inputs *lto,
                                       const struct string_vec *objects, size_t jobs)
{
    struct arena *arena = setup->workspace.arena;
    struct string_vec paths = {0};
    for (size_t i = 0; i < objects->len + lto->others.len; i++)
        VEC_PUSH(arena, paths, i < objects->len ? objects->items[i] : lto->others.items[i - objects->len]);
    const struct program *read = program_read(arena, setup->workspace.diag, &paths, jobs);
    if (!read || !uses_gcc_lto(setup))
        return read;

    /* gcc describes a function in one object and its code in another, so neither's DWARF can be read alone. */
    struct program *program = ARENA_NEW(arena, struct program);
    struct object *copies = ARENA_ARRAY(arena, struct object, read->object_count);
    for (size_t i = 0; i < read->object_count; i++) {
        copies[i] = read->objects[i];
        copies[i].has_debug_info &= i >= objects->len;
    }
    *program = *read;
    program->objects = copies;
    return program;
}

/* Functions are paired by name. Nothing is known of those that share theirs. */
static struct inlining transfer_inlining(struct arena *arena, const struct program *from, struct inlining inlining,
                                         const struct program *to)
{
    const uint32_t shared = NO_INDEX - 1;
    struct map by_name = map_in(arena);
    for (uint32_t i = 0; i < from->function_count; i++)
        if (map_intern(&by_name, hash_str(name_str(from->functions[i].name)), i) != i)
            map_set(&by_name, hash_str(name_str(from->functions[i].name)), shared);
    const struct buckets by_function = BUCKETS_BY(arena, from->function_count, inlining.copies, inlining.len, function);
    VEC(struct inlined_copy) copies = {0};
    bool *is_described = ARENA_ARRAY(arena, bool, to->function_count);
    for (uint32_t i = 0; i < to->function_count; i++) {
        const uint32_t twin = map_get(&by_name, hash_str(name_str(to->functions[i].name)));
        if (twin >= shared)
            continue;
        is_described[i] = inlining.is_described[twin];
        const struct index_span found = bucket(&by_function, twin);
        for (size_t k = 0; k < found.len; k++)
            VEC_PUSH(arena, copies, (struct inlined_copy){i, inlining.copies[found.items[k]].guid});
    }
    return (struct inlining){copies.items, copies.len, is_described};
}

struct inlining read_lto_inlining(const struct link_setup *setup, const struct program *program, size_t jobs)
{
    struct arena *arena = setup->workspace.arena;
    struct diag quiet = diag_holding(setup->workspace.diag, arena);
    struct string_vec paths = {0};
    VEC_PUSH(arena, paths, workspace_path(&setup->workspace, FIRST_OUTPUT));
    const struct program *linked = uses_gcc_lto(setup) ? program_read(arena, &quiet, &paths, jobs) : NULL;
    if (!linked)
        return (struct inlining){0};
    return transfer_inlining(arena, linked, read_inlining(program_debug_new(arena, linked, NULL, jobs), &quiet, NULL),
                             program);
}
