#include "resolve/exact.h"

#include "base/parallel.h"

enum { SYMBOLS_PER_TASK = 4096 };

/* Symbols are numbered as the functions, and then the undefined ones. */
struct hashing {
    const struct program *program;
    const struct profile *profile;
    size_t symbol_count;
    uint32_t *names; /* by symbol */
};

static const struct symbol_name *symbol_at(const struct program *program, size_t index)
{
    return index < program->function_count ? program->functions[index].name
                                           : program->referenced[index - program->function_count];
}

static bool hash_some(void *context, const struct task *task)
{
    const struct hashing *hashing = context;
    const struct program *program = hashing->program;
    const size_t first = task->index * SYMBOLS_PER_TASK;
    for (size_t i = first; i < first + SYMBOLS_PER_TASK && i < hashing->symbol_count; i++) {
        fetch_name_ahead(program->functions, program->function_count, i);
        const struct symbol_name *symbol = symbol_at(program, i);
        if (i < program->function_count ? is_first_of_its_name(program, i) : symbol->definition == NO_INDEX)
            hashing->names[i] = map_get(&hashing->profile->name_by_guid, symbol_guid(symbol));
    }
    return true;
}

static void find_by_guid(struct map *found, const struct program *program, const struct profile *profile, size_t jobs)
{
    struct arena *scratch = arena_new();
    const size_t count = program->function_count + program->referenced_count;
    struct hashing hashing = {program, profile, count, new_index_array(scratch, count)};
    parallel_for(scratch, &(struct diag){0}, jobs, count / SYMBOLS_PER_TASK + 1, hash_some, &hashing);
    for (size_t i = 0; i < count; i++)
        if (hashing.names[i] != NO_INDEX)
            map_set(found, name_key(symbol_at(program, i)), hashing.names[i]);
    arena_free(scratch);
}

struct map find_exact_names(struct arena *arena, const struct program *program, const struct profile *profile,
                            size_t jobs)
{
    /* A program has many times the names of its profile, so they are hashed only if some name lacks its text. */
    struct map found = map_in(arena);
    for (uint32_t name = 0; name < profile->name_count; name++) {
        if (!profile->names[name].text) {
            find_by_guid(&found, program, profile, jobs);
            break;
        }
        const struct symbol_name *symbol = name_find(program->names, str_of(profile->names[name].text));
        if (symbol)
            map_set(&found, name_key(symbol), name);
    }
    return found;
}
