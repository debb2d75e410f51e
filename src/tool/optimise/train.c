#include "tool/optimise/train.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/process.h"
#include "profile/counters/import.h"
#include "profile/record/counting.h"
#include "profile/record/record.h"
#include "tool/optimise/blame.h"
#include "tool/optimise/replay.h"

static bool counts(const struct output *output)
{
    return !output->obstacle && output->has[VERSION_COUNTING];
}

bool make_counting_builds(struct outputs *outputs, const struct relink_request *request)
{
    struct diag *diag = outputs->runtime->diag;
    if (!relink_outputs(outputs, request, NULL) || !replay(outputs, VERSION_COUNTING))
        return false;
    bool has_any = false;
    for (const struct output *output = outputs->items; output < VEC_END(*outputs); output++) {
        has_any |= counts(output);
        if (!counts(output))
            diag_warning(diag, "%s: it cannot count, so it is not trained: %s", output->name,
                         output->obstacle ? output->obstacle : output->reasons[VERSION_COUNTING]);
    }
    return has_any || diag_error(diag, "no output can count, so there is nothing to train");
}

static void warn_of_replaced_outputs(const struct outputs *outputs)
{
    for (const struct output *output = outputs->items; output < VEC_END(*outputs); output++)
        if (counts(output) && is_regular_file(output->name) && !counting_build_id(output->name) &&
            counting_build_id(version_path(outputs->runtime->arena, output->link, VERSION_COUNTING, 0)) &&
            strcmp(resolved_path(outputs->runtime->arena, output->name), output->link->output) == 0)
            diag_warning(outputs->runtime->diag,
                         "%s: the training built it again, and from then on it did not count; let --train only run it",
                         output->name);
}

/* cargo runs a build script again if any file of its package is newer than it was, unless the script names its own. */
static void hide_from_cargo(const struct outputs *outputs, const char *profile, const struct stat *old)
{
    struct arena *arena = outputs->runtime->arena;
    for (const struct output *output = outputs->items; output < VEC_END(*outputs); output++) {
        const char *package = output->link->package;
        struct stat status;
        if (package && str_starts_with(str_of(resolved_path(arena, profile)), arena_printf(arena, "%s/", package)) &&
            stat(arena_printf(arena, "%s/Cargo.toml", package), &status) == 0) {
            const struct timespec time = old ? old->st_mtim : (struct timespec){status.st_mtim.tv_sec - 1};
            utimensat(AT_FDCWD, profile, (const struct timespec[]){time, time}, 0);
        }
    }
}

static bool write_profile(const struct outputs *outputs, const char *folder, const char *path)
{
    const struct runtime *runtime = outputs->runtime;
    if (!has_counts(folder))
        return diag_error(runtime->diag,
                          "the training ran none of the build's outputs, or cleared their environment; "
                          "run them where the build put them, as in --train='./%s'",
                          outputs->items[outputs->len - 1].name);
    struct stat old;
    const bool has_old = stat(path, &old) == 0;
    if (record_profile(runtime, &(struct record_options){.output = path, .folder = folder, .form = FORM_NOT_GIVEN}) !=
        STATUS_OK)
        return false;
    hide_from_cargo(outputs, path, has_old ? &old : NULL);
    return true;
}

bool train(const struct outputs *outputs, const struct optimise_options *options, struct work_elsewhere *work)
{
    const struct runtime *runtime = outputs->runtime;
    struct counting counting;
    if (!begin_counting(&counting, runtime->arena, runtime->diag))
        return false;
    struct work_watcher *watcher = watch_work(runtime->arena);
    bool ok = true;
    for (size_t i = 0; ok && i < options->trainings.len; i++) {
        const char *command = options->trainings.items[i];
        const int status =
            run_users_command(runtime->diag, command, (struct process_options){.environment = &counting.environment});
        ok = status == 0 || diag_error(runtime->diag, "the training ended with status %d: %s", status, command);
    }
    const bool is_running = ok && await_counting(&counting, runtime->diag);
    *work = end_watch(watcher);
    if (is_running)
        diag_warning(runtime->diag, "a process that the training started is still running, and may still be a counting "
                                    "build; its counts so far are all that was read. Let --train stop what it starts");
    warn_of_replaced_outputs(outputs);
    ok = ok && write_profile(outputs, counting.folder, options->output);
    end_counting(&counting, runtime->diag, false, options->output);
    return ok;
}
