#include "tool/optimise/seen_link.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/outfile.h"
#include "base/process.h"
#include "link/command/command.h"
#include "link/driver/link.h"
#include "tool/optimise/events.h"
#include "tool/optimise/records.h"

#define LINK_NAME "link"

enum link_field { FIELD_OUTPUT, FIELD_WORKING_FOLDER, FIELD_OBSTACLE, FIELD_PACKAGE, FIELD_COUNT };

const char *version_path(struct arena *arena, const struct seen_link *link, enum version version, size_t file)
{
    return arena_printf(arena, "%s/version-%d-%zu", link->folder, (int)version, file);
}

const char *kept_input_path(struct arena *arena, const struct seen_link *link, size_t input)
{
    return arena_printf(arena, "%s/input-%zu", link->folder, input);
}

const char *file_stamp(struct arena *arena, const char *path)
{
    struct stat status;
    return stat(path, &status) != 0 ? ""
                                    : arena_printf(arena, "%jd %jd.%ld", (intmax_t)status.st_size,
                                                   (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

bool keep_version(struct arena *arena, struct diag *diag, const struct seen_link *link, enum version version)
{
    bool ok = copy_file(diag, link->output, version_path(arena, link, version, 0));
    for (size_t i = 0; ok && i < link->side_files.len; i++)
        ok = copy_file(diag, link->side_files.items[i], version_path(arena, link, version, i + 1));
    return ok;
}

static struct string_vec all_resolved(struct arena *arena, struct string_vec paths)
{
    for (size_t i = 0; i < paths.len; i++)
        paths.items[i] = resolved_path(arena, paths.items[i]);
    return paths;
}

/* The linker does not read an object's .dwo file, but the rewriter will. */
static struct string_vec with_split_dwarf(struct arena *arena, struct string_vec paths)
{
    for (size_t i = 0, count = paths.len; i < count; i++) {
        const struct str path = str_of(paths.items[i]);
        const char *dwo =
            str_ends_with(path, ".o") ? arena_printf(arena, "%.*sdwo", (int)path.len - 1, path.text) : NULL;
        if (dwo && is_regular_file(dwo))
            VEC_PUSH(arena, paths, dwo);
    }
    return paths;
}

/* What the build has made, it may remove. */
static bool keep_inputs(struct arena *arena, struct diag *diag, const char *store, struct seen_link *link)
{
    struct stat started = {0};
    stat(arena_printf(arena, "%s/" STARTED_NAME, store), &started);
    for (size_t i = 0; i < link->inputs.len + link->libraries.len; i++) {
        const char *path = i < link->inputs.len ? link->inputs.items[i] : link->libraries.items[i - link->inputs.len];
        const char *kept = kept_input_path(arena, link, i);
        struct stat status;
        VEC_PUSH(arena, link->stamps, file_stamp(arena, path));
        if (stat(path, &status) == 0 && status.st_ctim.tv_sec >= started.st_mtim.tv_sec &&
            linkat(AT_FDCWD, path, AT_FDCWD, kept, 0) != 0 && !copy_file(diag, path, kept))
            return false;
    }
    return true;
}

static bool write_seen_link(struct arena *arena, struct diag *diag, const struct seen_link *link)
{
    const struct string_vec *const lists[] = {FIELDS(link->output, link->working_folder,
                                                     link->obstacle ? link->obstacle : "",
                                                     link->package ? link->package : ""),
                                              &link->command,
                                              &link->environment,
                                              &link->inputs,
                                              &link->libraries,
                                              &link->side_files,
                                              &link->stamps};
    return write_record_file(diag, arena_printf(arena, "%s/" LINK_NAME, link->folder), lists, COUNT_OF(lists));
}

bool read_seen_link(struct seen_link *link, struct arena *arena, const char *folder)
{
    struct string_vec fields = {0};
    *link = (struct seen_link){.folder = folder};
    struct string_vec *const lists[] = {&fields,          &link->command,    &link->environment, &link->inputs,
                                        &link->libraries, &link->side_files, &link->stamps};
    if (!read_record_file(arena, arena_printf(arena, "%s/" LINK_NAME, folder), lists, COUNT_OF(lists)) ||
        fields.len != FIELD_COUNT)
        return false;
    link->output = fields.items[FIELD_OUTPUT];
    link->working_folder = fields.items[FIELD_WORKING_FOLDER];
    link->obstacle = *fields.items[FIELD_OBSTACLE] ? fields.items[FIELD_OBSTACLE] : NULL;
    link->package = *fields.items[FIELD_PACKAGE] ? fields.items[FIELD_PACKAGE] : NULL;
    return true;
}

static bool note_link(const struct runtime *runtime, const char *store, const char *process, const char *folder,
                      const struct repeatable_link *made)
{
    struct arena *arena = runtime->arena;
    struct seen_link link = {.folder = folder,
                             .output = resolved_path(arena, made->result.output),
                             .working_folder = resolved_path(arena, "."),
                             .obstacle = made->result.plain_reason,
                             .package = getenv("CARGO_MANIFEST_DIR"),
                             .command = made->command,
                             .inputs = all_resolved(arena, with_split_dwarf(arena, made->inputs)),
                             .libraries = all_resolved(arena, made->libraries),
                             .side_files = all_resolved(arena, made->side_files)};
    for (char **setting = environ; *setting; setting++)
        VEC_PUSH(arena, link.environment, *setting);
    return keep_inputs(arena, runtime->diag, store, &link) &&
           keep_version(arena, runtime->diag, &link, VERSION_PLAIN) && write_seen_link(arena, runtime->diag, &link) &&
           append_record(runtime->diag, arena_printf(arena, "%s/" EVENTS_NAME, store),
                         FIELDS((const char[]){EVENT_LINK, '\0'}, process, path_basename(folder)));
}

int run_seen_link(const struct runtime *runtime, const struct string_vec *words)
{
    if (words->len < 3)
        return diag_error(runtime->diag, SEEN_LINK_WORD " is only for 'hotcold optimise'") ? STATUS_OK : STATUS_ERROR;
    const char *store = words->items[0];
    const char *process = words->items[1];
    const struct string_vec command = {words->items + 2, words->len - 2};
    if (is_cargos_own(runtime->arena, runtime->diag, &command))
        return process_run(runtime->diag, &command, &(struct process_options){0});
    const char *folder = arena_printf(runtime->arena, "%s/%s", store, process);
    const struct repeatable_link made = link_repeatably(runtime, folder, &command);
    if (made.result.output && is_regular_file(made.result.output))
        return note_link(runtime, store, process, folder, &made) ? STATUS_OK : STATUS_ERROR;
    remove_tree(folder);
    return made.result.status;
}
