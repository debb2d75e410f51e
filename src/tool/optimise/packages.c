#include "tool/optimise/packages.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/outfile.h"
#include "base/process.h"
#include "link/driver/dwo_folder.h"
#include "tool/optimise/events.h"

static bool is_made_unseen(const struct outputs *outputs, const char *path)
{
    struct stat started;
    struct stat made;
    if (stat(arena_printf(outputs->runtime->arena, "%s/" STARTED_NAME, outputs->store->folder), &started) != 0 ||
        stat(path, &made) != 0 || made.st_mtim.tv_sec < started.st_mtim.tv_sec)
        return false;
    for (const struct action *action = outputs->history.actions.items; action < VEC_END(outputs->history.actions);
         action++)
        for (size_t i = 0; i < action->results.len; i++)
            if (strcmp(action->results.items[i], path) == 0)
                return false;
    return true;
}

static int is_dwo(const struct dirent *file)
{
    return str_ends_with(str_of(file->d_name), ".dwo");
}

/* GNU's packager reads only DWARF 4, which rustc writes unless it is told otherwise. */
static bool pack(struct arena *arena, struct diag *diag, const char *package, const char *folder, const char *result)
{
    const char *const words[] = {find_program(arena, "llvm-dwp") ? "llvm-dwp" : "dwp", "-o", result, package};
    struct string_vec command = {0};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        VEC_PUSH(arena, command, words[i]);
    struct dirent **files = NULL;
    for (int i = 0, count = scandir(folder, &files, is_dwo, alphasort); i < count; i++) {
        VEC_PUSH(arena, command, arena_printf(arena, "%s/%s", folder, files[i]->d_name));
        free(files[i]);
    }
    free(files);
    struct buffer said = buffer_in(arena);
    return process_run(diag, &command, &(struct process_options){.output = &said, .errors = &said}) == 0;
}

void extend_packages(const struct outputs *outputs)
{
    struct arena *arena = outputs->runtime->arena;
    struct diag unheard = diag_holding(outputs->runtime->diag, arena);
    for (const struct output *output = outputs->items; output < VEC_END(*outputs); output++) {
        const char *package = arena_printf(arena, "%s.dwp", output->link->output);
        const char *folder = arena_printf(arena, "%s" DWO_FOLDER_SUFFIX, output->link->output);
        const char *result = arena_printf(arena, "%s/package", output->link->folder);
        const char *shown = arena_printf(arena, "%s.dwp", output->name);
        if (stat(folder, &(struct stat){0}) != 0 || !is_made_unseen(outputs, package))
            continue;
        const bool has_twin = have_same_contents(package, shown);
        if (!pack(arena, &unheard, package, folder, result) || !copy_file(&unheard, result, package) ||
            (has_twin && !copy_file(&unheard, result, shown)))
            diag_warning(outputs->runtime->diag,
                         "%s: it lacks the debug information of the new code; add the files of %s with llvm-dwp", shown,
                         shown_path(outputs, folder));
    }
}
