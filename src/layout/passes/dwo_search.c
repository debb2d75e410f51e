#include "layout/passes/dwo_search.h"

#include "base/file.h"
#include "elf/read/dwo_file.h"

/* rustc packs them into its libraries. */
static struct bytes find_member(const struct dwo_search *search, const char *name)
{
    const struct program *program = search->program;
    for (const struct input *input = program->inputs; input < program->inputs + program->input_count; input++)
        for (size_t i = 0; input->archive && input->file == search->object->file && i < member_count(input); i++)
            if (strcmp(input->members[i].name, name) == 0)
                return input->members[i].bytes;
    return (struct bytes){0};
}

/* Both are absolute. */
static const char *path_from(struct arena *arena, const char *folder, const char *path)
{
    const char *from = arena_printf(arena, "%s/", strcmp(folder, "/") == 0 ? "" : folder);
    size_t shared = 0;
    for (size_t i = 0; from[i] && from[i] == path[i]; i++)
        shared = from[i] == '/' ? i + 1 : shared;
    struct buffer out = buffer_in(arena);
    for (const char *rest = from + shared; *rest; rest++)
        buffer_put(&out, *rest == '/' ? "../" : "");
    buffer_put(&out, path + shared);
    return buffer_text(&out);
}

/*
 * A relative name stays relative, so a build folder can be moved if it could be before. Where the folder of the
 * compilation leads nowhere, gdb looks beside the program.
 */
static const char *spell_new_folder(const struct dwo_search *search, const char *folder, const char *name,
                                    enum dwo_place place)
{
    if (name[0] == '/')
        return search->new_folder;
    const bool leads_somewhere = place == DWO_AS_NAMED || folder[0] == '/';
    const char *real = leads_somewhere ? real_path(search->arena, *folder ? folder : ".") : NULL;
    return real ? path_from(search->arena, real, search->new_folder) : path_basename(search->new_folder);
}

bool find_dwo(void *context, const char *folder, const char *name, size_t attempt, struct dwo_candidate *found)
{
    const struct dwo_search *search = context;
    struct arena *arena = search->arena;
    if (attempt > DWO_PLACES)
        return false;
    const enum dwo_place place = (enum dwo_place)attempt;
    *found = (struct dwo_candidate){place == DWO_PLACES
                                        ? find_member(search, path_basename(name))
                                        : read_dwo_file(arena, search->object->file->path, folder, name, place),
                                    spell_new_folder(search, folder, name, place)};
    return true;
}
