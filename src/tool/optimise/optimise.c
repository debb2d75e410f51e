/*
 * The build runs once, and links plainly. Its links are then run again, to count and to be laid out, and each time what
 * the build did with their outputs is repeated. run_steps is the list of the steps.
 */
#include "tool/optimise/optimise.h"

#include "base/escape.h"
#include "base/file.h"
#include "base/outfile.h"
#include "link/driver/link.h"
#include "tool/optimise/blame.h"
#include "tool/optimise/packages.h"
#include "tool/optimise/replay.h"
#include "tool/optimise/screen.h"
#include "tool/optimise/train.h"

struct optimiser {
    const struct runtime *runtime;
    const struct optimise_options *options;
    struct store store;
    struct outputs outputs;
    struct relink_request request;
    unsigned step;
};

static void announce(struct optimiser *optimiser, const char *stage, const char *detail)
{
    const struct optimise_options *options = optimiser->options;
    const unsigned steps = (options->trainings.len ? 4U : 2U) + (options->test != NULL) + (options->measure != NULL);
    stopwatch_silent_stage(optimiser->runtime->stopwatch, stage);
    diag_note(optimiser->runtime->diag, "[%u/%u] %s%s%s", ++optimiser->step, steps, stage, detail ? ": " : "",
              detail ? detail : "");
}

static struct string_vec absolute_paths(struct arena *arena, const struct string_vec *paths)
{
    struct string_vec absolute = {0};
    for (size_t i = 0; i < paths->len; i++)
        VEC_PUSH(arena, absolute, resolved_path(arena, paths->items[i]));
    return absolute;
}

static const struct guidance *read_guidance(const struct optimiser *optimiser)
{
    const struct analysis_options options = {.profiles = optimiser->request.profiles,
                                             .rules_files = optimiser->request.rules_files};
    return load_inputs(optimiser->runtime, &options, &(struct string_vec){0}).guidance;
}

static bool build(struct optimiser *optimiser)
{
    const struct runtime *runtime = optimiser->runtime;
    const struct string_vec *command = &optimiser->options->build;
    announce(optimiser, "building", NULL);
    const int status =
        process_run(runtime->diag, command, &(struct process_options){.environment = &optimiser->store.environment});
    if (status != 0)
        return diag_error(runtime->diag, "%s: the build ended with status %d, so nothing is laid out",
                          command->items[0], status);
    struct outputs *outputs = &optimiser->outputs;
    stopwatch_silent_stage(runtime->stopwatch, "following the outputs");
    if (!find_outputs(outputs, runtime, &optimiser->store))
        return false;
    if (outputs->history.has_own_links)
        diag_warning(runtime->diag, "the build runs 'hotcold link' itself; those links are left as they are");
    if (outputs->len == 0)
        return diag_error(runtime->diag,
                          "%s: the build linked nothing. If it was up to date, remove its programs and libraries, or "
                          "clean it, as with 'make clean' or 'cargo clean', and run this again",
                          command->items[0]);
    return replay(outputs, VERSION_PLAIN);
}

static const char *count_outputs(const struct optimiser *optimiser)
{
    return arena_printf(optimiser->runtime->arena, "%zu output%s", optimiser->outputs.len,
                        plural(optimiser->outputs.len));
}

static bool make_profile(struct optimiser *optimiser, struct work_elsewhere *work)
{
    const struct optimise_options *options = optimiser->options;
    struct relink_request request = optimiser->request;
    request.version = VERSION_COUNTING;
    announce(optimiser, "linking with counters", count_outputs(optimiser));
    if (!make_counting_builds(&optimiser->outputs, &request))
        return false;
    announce(optimiser, "training", options->trainings.len == 1 ? options->trainings.items[0] : NULL);
    if (!train(&optimiser->outputs, options, work))
        return false;
    VEC_PUSH(optimiser->runtime->arena, optimiser->request.profiles,
             resolved_path(optimiser->runtime->arena, options->output));
    return true;
}

/* An output that did not run is no news. One that has an obstacle was named before the training, if there was one. */
static bool report_layouts(const struct optimiser *optimiser, const bool *was_named)
{
    const struct outputs *outputs = &optimiser->outputs;
    struct diag *diag = optimiser->runtime->diag;
    bool has_any = false;
    for (size_t i = 0; i < outputs->len; i++) {
        const struct output *output = &outputs->items[i];
        const char *reason = output->obstacle ? output->obstacle : output->reasons[VERSION_LAID_OUT];
        has_any |= !reason;
        if (reason && !was_named[i] && strcmp(reason, NO_MATCH_REASON) != 0)
            diag_warning(diag, "%s: it is left plain: %s", output->name, reason);
        for (size_t k = 0; !reason && k < output->warnings.len; k++)
            diag_warning(diag, "%s: %s", output->name, output->warnings.items[k]);
    }
    return has_any || diag_error(diag, "%s: no output could be laid out with this profile",
                                 shown_path(outputs, optimiser->request.profiles.items[0]));
}

static bool lay_out_outputs(struct optimiser *optimiser)
{
    struct outputs *outputs = &optimiser->outputs;
    bool *was_named = ARENA_ARRAY(optimiser->runtime->arena, bool, outputs->len);
    for (size_t i = 0; i < outputs->len; i++)
        was_named[i] = optimiser->options->trainings.len && outputs->items[i].obstacle;
    announce(optimiser, "laying out", count_outputs(optimiser));
    if (!relink_outputs(outputs, &optimiser->request, NULL) || !replay(outputs, VERSION_LAID_OUT))
        return false;
    replace_counting_copies(&outputs->tree);
    extend_packages(outputs);
    return report_layouts(optimiser, was_named);
}

static enum status run_test(struct optimiser *optimiser, const struct output_figures *figures)
{
    struct diag *diag = optimiser->runtime->diag;
    const char *test = optimiser->options->test;
    announce(optimiser, "testing", test);
    const int status = run_users_command(diag, test, (struct process_options){0});
    if (status == 0)
        return STATUS_OK;
    diag_note(diag, "the test ended with status %d; running it on the plain outputs", status);
    if (!tree_put(&optimiser->outputs.tree, VERSION_PLAIN))
        return STATUS_ERROR;
    if (run_users_command(diag, test, (struct process_options){0}) == 0) {
        diag_note(diag, "it passes on those; looking for the function to blame");
        find_blame(&optimiser->outputs, &optimiser->request, figures, test);
    } else {
        diag_error(diag, "the test fails on the plain outputs too, so the layout is not to blame: %s", test);
    }
    return STATUS_CHECK_FAILED;
}

static bool install_side(void *tree, size_t side)
{
    return tree_put(tree, side == BEFORE ? VERSION_PLAIN : VERSION_LAID_OUT);
}

static const struct comparison_result *measure(struct optimiser *optimiser)
{
    const struct runtime *runtime = optimiser->runtime;
    struct compare_request *request = ARENA_NEW(runtime->arena, struct compare_request);
    *request = (struct compare_request){{"the plain build", "the laid-out build"},
                                        .seconds = DEFAULT_COMPARE_SECONDS,
                                        .install = install_side,
                                        .context = &optimiser->outputs.tree,
                                        .shows_progress = optimiser->options->shows_progress};
    VEC_PUSH(runtime->arena, request->arguments, "/bin/sh");
    VEC_PUSH(runtime->arena, request->arguments, "-c");
    VEC_PUSH(runtime->arena, request->arguments, optimiser->options->measure);
    announce(optimiser, "measuring", optimiser->options->measure);
    struct comparison_result *result = ARENA_NEW(runtime->arena, struct comparison_result);
    return compare_programs(result, runtime->arena, runtime->diag, request) ? result : NULL;
}

static enum status run_steps(struct optimiser *optimiser)
{
    const struct runtime *runtime = optimiser->runtime;
    const struct optimise_options *options = optimiser->options;
    /* Bad files are refused before the build, which may be long. */
    const struct guidance *guidance = options->profiles.len ? read_guidance(optimiser) : NULL;
    struct rules rules = {0};
    if (options->profiles.len
            ? !guidance
            : !read_rules(&rules, runtime, &(struct analysis_options){.rules_files = options->rules_files}))
        return STATUS_ERROR;
    struct work_elsewhere work;
    if (!build(optimiser) || (!guidance && !make_profile(optimiser, &work)) || !lay_out_outputs(optimiser))
        return STATUS_ERROR;
    guidance = guidance ? guidance : read_guidance(optimiser);
    if (!guidance)
        return STATUS_ERROR;
    stopwatch_stage(runtime->stopwatch, "auditing");
    const struct output_figures *figures = measure_outputs(&optimiser->outputs, guidance);
    const enum status status = options->test ? run_test(optimiser, figures) : STATUS_OK;
    if (status != STATUS_OK)
        return status;
    const struct comparison_result *comparison = options->measure ? measure(optimiser) : NULL;
    /* Those commands may have built something again. */
    if ((options->measure && !comparison) ||
        ((options->test || options->measure) && !tree_put(&optimiser->outputs.tree, VERSION_LAID_OUT)))
        return STATUS_ERROR;
    struct buffer out = buffer_in(runtime->arena);
    put_screen(&out, &optimiser->outputs, figures, options->trainings.len ? &work : NULL, comparison);
    return write_output(runtime->diag, NULL, buffer_bytes(&out)) ? STATUS_OK : STATUS_ERROR;
}

/* The build is now up to date, so it would link nothing for the next run. */
static void say_what_is_left(const struct optimiser *optimiser)
{
    enum { MOST_NAMED = 8 };
    const struct outputs *outputs = &optimiser->outputs;
    struct buffer command = buffer_in(optimiser->runtime->arena);
    for (size_t i = 0; i < outputs->len && outputs->len <= MOST_NAMED; i++) {
        buffer_put(&command, i ? " " : ": rm ");
        put_shell_word(&command, shown_path(outputs, outputs->items[i].link->output));
    }
    if (outputs->len)
        diag_note(optimiser->runtime->diag,
                  "the outputs are the plain ones. Before the next run, remove them, so that the build links again%s",
                  buffer_text(&command));
}

enum status optimise(const struct runtime *runtime, const struct optimise_options *options)
{
    struct optimiser optimiser = {runtime, options,
                                  .request = {VERSION_LAID_OUT, absolute_paths(runtime->arena, &options->profiles),
                                              absolute_paths(runtime->arena, &options->rules_files),
                                              options->spares_segment, options->changes_calls}};
    const enum status status =
        store_open(&optimiser.store, runtime->arena, runtime->diag) ? run_steps(&optimiser) : STATUS_ERROR;
    store_close(&optimiser.store, status == STATUS_OK);
    if (status != STATUS_OK)
        say_what_is_left(&optimiser);
    return status;
}
