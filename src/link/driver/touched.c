/* Any option may name a file, and linkers gain options. So whatever part of a word is the path of a file counts. */
#include "link/driver/touched.h"

#include "base/file.h"
#include "base/str_map.h"
#include "link/driver/run.h"

struct file_lister {
    struct arena *arena;
    struct str_map seen;
};

static void list_file(struct file_lister *lister, struct string_vec *list, const char *path)
{
    if (!path || str_map_has(&lister->seen, str_of(path)) || strcmp(path, "-") == 0)
        return;
    str_map_set(&lister->seen, str_of(path), 0);
    if (is_regular_file(path))
        VEC_PUSH(lister->arena, *list, path);
}

static void list_named_files(struct file_lister *lister, struct string_vec *list, const struct string_vec *words)
{
    for (size_t i = 1; i < words->len; i++) {
        struct string_vec parts = {0};
        if (str_starts_with(str_of(words->items[i]), "-Wl,"))
            split_linker_list(lister->arena, words->items[i], &parts);
        else
            VEC_PUSH(lister->arena, parts, words->items[i]);
        for (size_t k = 0; k < parts.len; k++) {
            const char *part = parts.items[k];
            const char *value = strchr(part, '=');
            list_file(lister, list, part[0] == '@' ? part + 1 : part[0] != '-' ? part : value ? value + 1 : NULL);
        }
    }
}

void list_touched_files(struct repeatable_link *made, const struct link_setup *setup, const struct string_vec *given)
{
    const struct link_line *line = &setup->line;
    struct file_lister lister = {setup->workspace.arena, str_map_in(setup->workspace.arena)};
    str_map_set(&lister.seen, str_of(line->output), 0);
    list_file(&lister, &made->side_files, map_path(lister.arena, line));
    list_file(&lister, &made->side_files, line->dependency_file);
    for (const struct link_file *file = line->files.items; file < VEC_END(line->files); file++)
        list_file(&lister, file->kind == FILE_SHARED_LIBRARY ? &made->libraries : &made->inputs, file->path);
    list_named_files(&lister, &made->inputs, given);
    list_named_files(&lister, &made->inputs, &setup->driver.linker_words);
}
