#include "tool/optimise/relink.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/outfile.h"
#include "base/parallel.h"
#include "base/process.h"
#include "link/driver/link.h"
#include "tool/optimise/records.h"

/* Each link has threads of its own, and a large one needs much memory. */
enum { MOST_LINKS_AT_ONCE = 8 };

enum request_field {
    REQUEST_VERSION,
    REQUEST_JOBS,
    REQUEST_SPARES_SEGMENT,
    REQUEST_CHANGES_CALLS,
    REQUEST_FIELD_COUNT
};

static const char *request_path(struct arena *arena, const char *store)
{
    return arena_printf(arena, "%s/request", store);
}

/* Its first record is empty if the version was made, and else says why not. The second has the warnings. */
static const char *answer_path(struct arena *arena, const struct seen_link *link)
{
    return arena_printf(arena, "%s/answer", link->folder);
}

static uint64_t number_in(const struct string_vec *fields, enum request_field field)
{
    uint64_t number = 0;
    parse_decimal(str_of(fields->items[field]), &number);
    return number;
}

static bool enter_link(struct arena *arena, struct diag *diag, const struct seen_link *link)
{
    clearenv();
    for (size_t i = 0; i < link->environment.len; i++)
        if (strchr(link->environment.items[i], '='))
            putenv(arena_strdup(arena, link->environment.items[i]));
    return chdir(link->working_folder) == 0 ||
           diag_error(diag, "%s: cannot go there: %s", link->working_folder, strerror(errno));
}

static bool answer(const struct runtime *runtime, const struct seen_link *link, const struct diag *held,
                   const char *reason)
{
    struct string_vec warnings = {0};
    for (const struct diagnostic *said = held->held->items; said < VEC_END(*held->held); said++)
        if (said->severity == SEVERITY_WARNING)
            VEC_PUSH(runtime->arena, warnings, said->message.text);
    const struct string_vec *const lists[] = {&(struct string_vec){&reason, reason != NULL}, &warnings};
    return write_record_file(runtime->diag, answer_path(runtime->arena, link), lists, COUNT_OF(lists));
}

int run_relink(const struct runtime *runtime, const struct string_vec *words)
{
    struct arena *arena = runtime->arena;
    struct link_options options = {0};
    struct string_vec fields = {0};
    struct string_vec *const lists[] = {&fields, &options.analysis.profiles, &options.analysis.rules_files};
    struct seen_link link;
    if (words->len != 2 || !read_record_file(arena, request_path(arena, words->items[0]), lists, COUNT_OF(lists)) ||
        fields.len != REQUEST_FIELD_COUNT || !read_seen_link(&link, arena, words->items[1]))
        return diag_error(runtime->diag, RELINK_WORD " is only for 'hotcold optimise'") ? STATUS_OK : STATUS_ERROR;
    work_in_store(arena, words->items[0]);
    const enum version version = (enum version)number_in(&fields, REQUEST_VERSION);
    options.blocks.mode = version == VERSION_COUNTING ? BLOCKS_INSTRUMENTED : BLOCKS_BY_PROFILE;
    options.blocks.spares_segment = number_in(&fields, REQUEST_SPARES_SEGMENT);
    options.blocks.changes_calls = version != VERSION_COUNTING && number_in(&fields, REQUEST_CHANGES_CALLS);
    options.symbols_folder = link.folder;
    options.skips_plain_link = true;

    struct diag held = diag_holding(runtime->diag, arena);
    const struct runtime own = {arena, &held, runtime->stopwatch, (size_t)number_in(&fields, REQUEST_JOBS)};
    const struct link_result result = enter_link(arena, &held, &link) ? link_program(&own, &options, &link.command)
                                                                      : (struct link_result){LINK_STOPPED};
    if (result.outcome == LINK_AS_ASKED && !keep_version(arena, runtime->diag, &link, version))
        return STATUS_ERROR;
    const struct diagnostic *error = diag_first_error(&held);
    const char *reason = result.outcome == LINK_AS_ASKED ? NULL
                         : result.plain_reason           ? result.plain_reason
                         : error                         ? error->message.text
                                                         : "its link failed when it was run again";
    return answer(runtime, &link, &held, reason) ? STATUS_OK : STATUS_ERROR;
}

/* Links that read or write none of each other's outputs. */
struct wave {
    const struct outputs *outputs;
    enum version version;
    struct index_vec members;
};

static bool relink_one(void *context, const struct task *task)
{
    const struct wave *wave = context;
    const struct store *store = wave->outputs->store;
    struct output *output = &wave->outputs->items[wave->members.items[task->index]];
    struct buffer said = buffer_in(task->arena);
    const int status = process_run(task->diag, FIELDS(store->hotcold, RELINK_WORD, store->folder, output->link->folder),
                                   &(struct process_options){.output = &said, .errors = &said, .no_input = true});
    struct string_vec reason = {0};
    output->warnings = (struct string_vec){0};
    struct string_vec *const lists[] = {&reason, &output->warnings};
    if (status != STATUS_OK || !read_record_file(task->arena, answer_path(task->arena, output->link), lists, 2))
        return diag_error(task->diag, "%s: linking it again ended with status %d%s%.*s", output->name, status,
                          said.len ? ": " : "", (int)str_find(buffer_str(&said), '\n'), buffer_text(&said));
    output->has[wave->version] = reason.len == 0;
    output->reasons[wave->version] = reason.len ? reason.items[0] : NULL;
    return true;
}

static bool bring_back_inputs(struct outputs *outputs, const struct seen_link *link)
{
    struct arena *arena = outputs->runtime->arena;
    for (size_t i = 0; i < link->inputs.len + link->libraries.len; i++) {
        const char *path = i < link->inputs.len ? link->inputs.items[i] : link->libraries.items[i - link->inputs.len];
        const char *kept = kept_input_path(arena, link, i);
        if (access(path, F_OK) != 0 && access(kept, F_OK) == 0 &&
            (!tree_guard(&outputs->tree, path) || !copy_file(outputs->runtime->diag, kept, path)))
            return false;
    }
    return tree_guard(&outputs->tree, link->output) && tree_make_folder(&outputs->tree, link->working_folder);
}

static uint32_t wave_after(const struct str_map *waves, const char *path, uint32_t wave)
{
    const uint32_t other = str_map_get(waves, str_of(path));
    return other != NO_INDEX && other >= wave ? other + 1 : wave;
}

static uint32_t choose_wave(struct str_map *writers, struct str_map *users, const struct seen_link *link)
{
    uint32_t wave = wave_after(users, link->output, 0);
    for (size_t i = 0; i < link->side_files.len; i++)
        wave = wave_after(users, link->side_files.items[i], wave);
    for (size_t i = 0; i < link->libraries.len; i++)
        wave = wave_after(writers, link->libraries.items[i], wave);
    for (size_t i = 0; i < link->libraries.len; i++)
        str_map_set(users, str_of(link->libraries.items[i]), wave_after(users, link->libraries.items[i], wave + 1) - 1);
    for (size_t i = 0; i < link->side_files.len; i++)
        str_map_set(users, str_of(link->side_files.items[i]), wave);
    str_map_set(users, str_of(link->output), wave);
    str_map_set(writers, str_of(link->output), wave);
    return wave;
}

bool relink_outputs(struct outputs *outputs, const struct relink_request *request, const bool *is_wanted)
{
    const struct runtime *runtime = outputs->runtime;
    struct arena *arena = runtime->arena;
    const struct string_vec *const lists[] = {
        FIELDS(arena_printf(arena, "%d", (int)request->version), arena_printf(arena, "%zu", runtime->jobs),
               request->spares_segment ? "1" : "0", request->changes_calls ? "1" : "0"),
        &request->profiles, &request->rules_files};
    if (!write_record_file(runtime->diag, request_path(arena, outputs->store->folder), lists, COUNT_OF(lists)) ||
        !tree_unsettle(&outputs->tree) || !tree_put(&outputs->tree, VERSION_PLAIN))
        return false;
    struct str_map writers = str_map_in(arena);
    struct str_map users = str_map_in(arena);
    VEC(struct wave) waves = {0};
    for (uint32_t i = 0; i < outputs->len; i++) {
        if (outputs->items[i].obstacle || (is_wanted && !is_wanted[i]))
            continue;
        if (!bring_back_inputs(outputs, outputs->items[i].link))
            return false;
        const uint32_t wave = choose_wave(&writers, &users, outputs->items[i].link);
        if (wave == waves.len)
            VEC_PUSH(arena, waves, (struct wave){outputs, request->version});
        VEC_PUSH(arena, waves.items[wave].members, i);
    }
    for (struct wave *wave = waves.items; wave < VEC_END(waves); wave++)
        if (!parallel_for(arena, runtime->diag, min_u64(runtime->jobs, MOST_LINKS_AT_ONCE), wave->members.len,
                          relink_one, wave))
            return false;
    return true;
}
