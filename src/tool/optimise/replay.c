#include "tool/optimise/replay.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/guid.h"
#include "base/outfile.h"
#include "base/process.h"
#include "tool/optimise/events.h"

struct replayer {
    struct outputs *outputs;
    struct arena *arena;
    struct diag *diag;
    enum version version;
    bool *is_active; /* by family */
    bool has_blocked;
};

static bool share_an_input(const struct replayer *replayer, const struct seen_link *a, const struct seen_link *b)
{
    struct str_map made = str_map_in(replayer->arena);
    for (size_t i = 0; i < a->inputs.len; i++)
        if (is_regular_file(kept_input_path(replayer->arena, a, i)))
            str_map_set(&made, str_of(a->inputs.items[i]), 0);
    for (size_t i = 0; i < b->inputs.len; i++)
        if (str_map_has(&made, str_of(b->inputs.items[i])))
            return true;
    return false;
}

static void block(struct replayer *replayer, struct output *output, const char *obstacle)
{
    replayer->has_blocked |= !output->obstacle;
    output->obstacle = output->obstacle ? output->obstacle : obstacle;
}

static void block_family(struct replayer *replayer, uint32_t family, const char *obstacle)
{
    replayer->is_active[family] = false;
    for (struct output *output = replayer->outputs->items; output < VEC_END(*replayer->outputs); output++)
        if (output->family == family)
            block(replayer, output, obstacle);
}

/* A build may link twice, and compile the addresses of the first link into the second. Neither can then move. */
static void block_compiled(struct replayer *replayer, const struct action *action)
{
    const struct outputs *outputs = replayer->outputs;
    const char *obstacle = arena_printf(replayer->arena, "the build compiles %s, which a layout would change",
                                        shown_path(outputs, action->sources.items[0]));
    block_family(replayer, action->family, obstacle);
    const struct output *first = &outputs->items[outputs->output_by_link[action->link]];
    for (struct output *output = outputs->items; output < VEC_END(*outputs); output++)
        if (output > first && share_an_input(replayer, first->link, output->link))
            block(replayer, output, obstacle);
}

static const char *file_for(const struct replayer *replayer, const char *path)
{
    return is_pipe(path) ? arena_printf(replayer->arena, "%s/%s", replayer->outputs->store->folder, path) : path;
}

static bool reads(const struct action *action, const char *path)
{
    for (size_t i = 0; i < action->sources.len; i++)
        if (strcmp(action->sources.items[i], path) == 0)
            return true;
    return false;
}

/* What the shell opened for it: a file that it added to, one that it went on with, or a new one. */
static int open_output(const struct replayer *replayer, const struct action *action)
{
    const char *path = action->step.output ? file_for(replayer, action->step.output) : "/dev/null";
    const int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, DEFFILEMODE);
    if (action->step.output && !reads(action, action->step.output))
        (void)!ftruncate(fd, (off_t)action->step.offset);
    return fd;
}

/* The build may have preloaded libraries of its own. */
static const char *without_our_library(struct arena *arena, const char *setting)
{
    struct str list = str_of(setting);
    if (!take_text(&list, PRELOAD_SETTING))
        return setting;
    struct buffer kept = buffer_in(arena);
    buffer_put(&kept, PRELOAD_SETTING);
    while (list.len) {
        const struct str library = {list.text, strcspn(list.text, ": ")};
        if (!has_text(library, PRELOAD_NAME))
            buffer_printf(&kept, "%.*s:", (int)library.len, library.text);
        list = str_from(list, library.len + (library.len < list.len));
    }
    return buffer_text(&kept);
}

static struct string_vec unwatched(struct arena *arena, const struct string_vec *environment)
{
    struct string_vec kept = {0};
    for (size_t i = 0; i < environment->len; i++)
        if (!str_starts_with(str_of(environment->items[i]), PROCESS_VARIABLE "="))
            VEC_PUSH(arena, kept, without_our_library(arena, environment->items[i]));
    return kept;
}

/* Its status is not judged, since the build may have ignored it. Its files are. */
static void run_step(const struct replayer *replayer, const struct action *action)
{
    const struct build_step *step = &action->step;
    for (size_t i = 0; i < action->results.len; i++)
        if (!reads(action, action->results.items[i]) && !(action->results.items[i] == step->output && step->offset))
            unlink(file_for(replayer, action->results.items[i]));
    const int streams[] = {open(step->input ? file_for(replayer, step->input) : "/dev/null", O_RDONLY | O_CLOEXEC),
                           open_output(replayer, action), open("/dev/null", O_WRONLY | O_CLOEXEC)};
    const struct string_vec environment = unwatched(replayer->arena, &step->environment);
    struct diag unheard = diag_holding(replayer->diag, replayer->arena);
    if (streams[0] >= 0 && streams[1] >= 0 && streams[2] >= 0)
        process_run(&unheard, &step->arguments,
                    &(struct process_options){.environment = &environment,
                                              .replaces_environment = true,
                                              .program = step->program,
                                              .folder = step->folder,
                                              .streams = streams});
    for (size_t i = 0; i < COUNT_OF(streams); i++)
        if (streams[i] >= 0)
            close(streams[i]);
}

static bool place_link(const struct replayer *replayer, const struct action *action)
{
    const struct output *output = &replayer->outputs->items[replayer->outputs->output_by_link[action->link]];
    const enum version version =
        !output->obstacle && output->has[replayer->version] ? replayer->version : VERSION_PLAIN;
    bool ok = true;
    for (size_t i = 0; ok && i < action->results.len; i++)
        ok = copy_file(replayer->diag, version_path(replayer->arena, output->link, version, i),
                       action->results.items[i]);
    return ok;
}

/* A source that is missing shows in the results. */
static bool pass_on(const struct replayer *replayer, const struct action *action)
{
    const char *from = action->sources.items[0];
    const char *to = action->results.items[0];
    if (!is_regular_file(from))
        return true;
    unlink(to);
    return (action->kind == ACTION_MOVE && rename(from, to) == 0) ||
           (action->kind == ACTION_NAME && link(from, to) == 0) || copy_file(replayer->diag, from, to);
}

static void check_compiled(struct replayer *replayer, const struct action *action)
{
    struct arena *scratch = arena_new();
    struct diag unheard = diag_holding(replayer->diag, scratch);
    const struct file *file = file_open(scratch, &unheard, file_for(replayer, action->sources.items[0]));
    const uint64_t digest = file ? guid_of(str_of_bytes(file->bytes)) : 0;
    arena_free(scratch);
    uint64_t *plain = &replayer->outputs->digests[action - replayer->outputs->history.actions.items];
    if (replayer->version == VERSION_PLAIN)
        *plain = digest;
    if (!digest || digest != *plain)
        block_compiled(replayer, action);
}

static bool repeat(struct replayer *replayer, const struct action *action)
{
    struct tree *tree = &replayer->outputs->tree;
    for (size_t i = 0; i < action->results.len; i++)
        if (!is_pipe(action->results.items[i]) && !tree_guard(tree, action->results.items[i]))
            return false;
    bool ok = true;
    if (action->kind == ACTION_RUN) {
        run_step(replayer, action);
    } else if (action->kind == ACTION_COMPILE) {
        check_compiled(replayer, action);
    } else {
        cleanup_lock();
        ok = action->kind == ACTION_LINK ? place_link(replayer, action) : pass_on(replayer, action);
        cleanup_unlock();
    }
    /* An archiver records the times of its files. */
    for (size_t i = 0; i < action->results.len; i++) {
        const char *plain = tree_plain_copy(tree, action->results.items[i]);
        struct stat status;
        if (plain && stat(plain, &status) == 0)
            utimensat(AT_FDCWD, action->results.items[i], (const struct timespec[]){status.st_atim, status.st_mtim}, 0);
    }
    return ok;
}

/* A signature or an archive may hold the time at which it was made, and then only its size comes out the same. */
static bool is_made_again(const struct replayer *replayer, const struct action *action, const char *path)
{
    const char *plain = tree_plain_copy(&replayer->outputs->tree, path);
    struct stat old;
    struct stat new;
    if (!plain || stat(plain, &old) != 0)
        return true;
    if (stat(path, &new) != 0)
        return false;
    if (replayer->version != VERSION_PLAIN)
        return new.st_size > 0 || old.st_size == 0;
    return have_same_contents(plain, path) || (action->kind == ACTION_RUN && old.st_size == new.st_size);
}

static void check_results(struct replayer *replayer)
{
    const struct history *history = &replayer->outputs->history;
    struct str_map checked = str_map_in(replayer->arena);
    for (uint32_t i = (uint32_t)history->actions.len; i-- > 0;) {
        const struct action *action = &history->actions.items[i];
        for (size_t k = 0; k < action->results.len && replayer->is_active[action->family]; k++) {
            const char *path = action->results.items[k];
            if (str_map_intern(&checked, str_of(path), i) == i && !is_made_again(replayer, action, path))
                block_family(replayer, action->family,
                             arena_printf(replayer->arena,
                                          "what the build does to %s after the link cannot be repeated",
                                          shown_path(replayer->outputs, path)));
        }
    }
}

bool replay(struct outputs *outputs, enum version version)
{
    struct arena *arena = outputs->runtime->arena;
    const struct history *history = &outputs->history;
    struct replayer replayer = {outputs, arena, outputs->runtime->diag, version, .has_blocked = true};
    stopwatch_silent_stage(outputs->runtime->stopwatch, "repeating the steps after the links");
    while (replayer.has_blocked) {
        replayer.has_blocked = false;
        replayer.is_active = ARENA_ARRAY(arena, bool, history->links.len);
        for (const struct output *output = outputs->items; output < VEC_END(*outputs); output++)
            replayer.is_active[output->family] |= !output->obstacle && output->has[version];
        if (!tree_unsettle(&outputs->tree) || !tree_put(&outputs->tree, VERSION_PLAIN))
            return false;
        for (const struct action *action = history->actions.items; action < VEC_END(history->actions); action++)
            if (replayer.is_active[action->family] && !repeat(&replayer, action))
                return false;
        check_results(&replayer);
    }
    return (version == VERSION_PLAIN ? tree_put(&outputs->tree, version) : tree_keep(&outputs->tree, version)) &&
           tree_settle(&outputs->tree);
}
