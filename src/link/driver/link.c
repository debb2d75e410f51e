/*
 * The driver of `hotcold link`. link_in_order is the list of its passes. A pass takes the results of
 * earlier ones as const. One that cannot go on returns what happens instead.
 */
#include "link/driver/link.h"

#include <assert.h>
#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "layout/summary/block_notes.h"
#include "layout/summary/budget_notes.h"
#include "layout/summary/notes.h"
#include "link/driver/bindings.h"
#include "link/driver/blocks.h"
#include "link/driver/deliver.h"
#include "link/driver/load_order.h"
#include "link/driver/sources.h"
#include "link/driver/touched.h"
#include "link/driver/zig.h"
#include "link/emit/namesakes.h"

static void list_files_read(struct link *link)
{
    const struct link_line *line = &link->setup.line;
    for (size_t i = 0; i < line->files.len; i++) {
        const struct link_file *file = &line->files.items[i];
        if (file->is_users && (file->kind == FILE_CODE || file->kind == FILE_SCRIPT) &&
            !str_starts_with(str_of(file->path), link->setup.workspace.folder))
            VEC_PUSH(link->runtime->arena, link->files_read, file->path);
    }
}

static struct ending understand_command(struct link *link, const struct string_vec *words)
{
    const struct runtime *runtime = link->runtime;
    struct link_setup *setup = &link->setup;
    if (!command_read(&setup->command, runtime->arena, runtime->diag, words))
        return stop(STATUS_ERROR);
    if (!setup->command.may_link)
        return pass_through();
    stopwatch_stage(runtime->stopwatch, "asking the driver");
    if (!workspace_open(&setup->workspace, runtime->arena, runtime->diag, link->options->temporaries_folder))
        return stop(STATUS_ERROR);
    struct string_vec bare = {0};
    if (is_zig_driver(&setup->command) && !ask_zig(&bare, &setup->command, &setup->workspace))
        return fall_back("zig did not link this with its ELF linker");
    if (bare.len && !command_read(&setup->command, runtime->arena, runtime->diag, &bare))
        return stop(STATUS_ERROR);
    switch (setup_inquire(setup)) {
    case SETUP_FAILED:
        return stop(STATUS_ERROR);
    case SETUP_NO_PROGRAM:
        return pass_through();
    case SETUP_UNKNOWN_DRIVER:
        return fall_back(arena_printf(runtime->arena,
                                      "%s does not answer -### as gcc and clang do; put 'hotcold link' directly "
                                      "before the compiler",
                                      words->items[0]));
    case SETUP_UNKNOWN_LINKER:
        return fall_back("the linker's --version is not that of GNU ld, gold, lld or mold; choose one with -fuse-ld");
    case SETUP_READY:
        break;
    }
    /* No profile is of autoconf's test programs, and libtool takes any message for a failure. */
    return strcmp(setup->line.output, "conftest") != 0 ? go_on() : pass_through();
}

/* From here on, any ending but success leaves the old output. */
static struct ending open_target(struct link *link, const struct string_vec *words)
{
    const struct ending end = understand_command(link, words);
    const bool writes = !link->options->is_dry_run && (end.outcome == LINK_UNDECIDED || end.outcome == LINK_PLAIN);
    return !writes || target_open(&link->target, &link->setup) ? end : stop(STATUS_ERROR);
}

static struct ending compile_any_sources(struct link *link)
{
    if (link->setup.driver.compile_jobs.len == 0)
        return go_on();
    if (!can_compile_sources(&link->setup))
        return fall_back("cannot tell which source each object is compiled from; compile them separately");
    if (link->options->is_dry_run) {
        diag_note(link->runtime->diag, "the sources are compiled first; the flags that are added depend on their code");
        return pass_through();
    }
    stopwatch_silent_stage(link->runtime->stopwatch, "compiling");
    const int status = compile_sources(&link->setup, !link->repetition);
    return status == STATUS_OK ? go_on() : stop(status);
}

static struct ending run_any_trial_link(struct link *link)
{
    if (!needs_trial_link(&link->setup.line) || link->repetition)
        return go_on();
    stopwatch_stage(link->runtime->stopwatch, "a trial link, to ask the linker");
    return go_on_if(run_trial_link(&link->trial, &link->setup));
}

/* A bad profile is the user's to mend. A bad input is the linker's to judge: it may never need that member. */
static struct ending read_code(struct link *link, const struct stand_ins *stand_ins, struct link_code *code)
{
    const struct runtime *runtime = link->runtime;
    const struct string_vec paths = current_code_paths(stand_ins);
    if (paths.len == 0)
        return fall_back("the command names no object or archive");
    list_guidance_files(runtime->arena, &link->options->analysis, &link->files_read);

    struct diag messages = diag_holding(runtime->diag, runtime->arena);
    const struct runtime holding = {runtime->arena, &messages, runtime->stopwatch, runtime->jobs};
    const struct loaded_inputs loaded =
        has_profile(link)
            ? load_inputs(&holding, &link->options->analysis, &paths)
            : (struct loaded_inputs){NULL, program_read(runtime->arena, &messages, &paths, runtime->jobs)};
    const bool is_guidance_sound = loaded.guidance || !has_profile(link);
    if (is_guidance_sound && !loaded.program) {
        const struct diagnostic *error = diag_first_error(&messages);
        return fall_back(error ? error->message.text : "an input could not be read");
    }
    diag_release(runtime->diag, &messages);
    *code =
        (struct link_code){.guidance = loaded.guidance, .target.program = loaded.program, .plain = link->trial.plain};
    return go_on_if(is_guidance_sound);
}

/* A second compilation makes files with other names, and a list of sections needs those to tell namesakes apart. */
static bool needs_lto_objects(const struct link *link, const struct string_vec *objects)
{
    const struct linker *linker = link->setup.linker;
    if (linker->needs_lto_objects || link->repetition || link->options->blocks.mode != BLOCKS_UNCHANGED)
        return true;
    return !linker->has_builtin_lto && objects->len > 1 && have_namesakes(objects, link->runtime->jobs);
}

/* `compiled` is `code` with the objects that a first link makes in place of the LTO inputs, if there are any. */
static struct ending compile_any_lto(struct link *link, struct stand_ins *stand_ins, const struct link_code *code,
                                     struct link_code *compiled)
{
    const struct runtime *runtime = link->runtime;
    struct link_setup *setup = &link->setup;
    struct lto_inputs *lto = ARENA_NEW(runtime->arena, struct lto_inputs);
    *lto = find_lto_inputs(stand_ins, code->target.program);
    *compiled = *code;
    if (!lto->is_present)
        return go_on();
    if (link->repetition && lto->obstacle)
        return fall_back(arena_printf(runtime->arena, "LTO's code cannot be linked again %s", lto->obstacle));
    if (setup->linker->needs_lto_objects && lto->obstacle)
        return fall_back(arena_printf(runtime->arena, "%s cannot order LTO code %s, or use another linker",
                                      setup->linker->name, lto->obstacle));
    struct string_vec argv = {0};
    if (!first_link_command(setup, &argv))
        return stop(STATUS_ERROR);
    if (link->options->is_dry_run) {
        diag_note(runtime->diag, "with LTO this is only the first link; the second depends on the code that it makes");
        return stop(print_command(runtime, &argv));
    }
    stopwatch_stage(runtime->stopwatch, "linking once, for LTO's code");
    struct string_vec objects = {0};
    if (!run_first_link(setup, &argv, &objects))
        return fall_back("a first link, to get the code that LTO makes, failed; --dry-run prints it");
    /* The LTO objects may all be archive members that nothing needs. */
    if (objects.len == 0)
        return go_on();
    stopwatch_stage(runtime->stopwatch, "reading LTO's code");
    compiled->compiles_lto = lto->obstacle || !needs_lto_objects(link, &objects);
    if (!compiled->compiles_lto) {
        const struct image *first = image_open(runtime->arena, workspace_path(&setup->workspace, FIRST_OUTPUT));
        compiled->plain = compiled->plain ? compiled->plain : first;
        if (!use_lto_objects(stand_ins, lto, &objects, first))
            return stop(STATUS_ERROR);
    }
    if (link->repetition)
        return go_on();
    compiled->target = read_lto_code(setup, lto, &objects, runtime->jobs);
    return go_on_if(compiled->target.program);
}

static struct ending find_places(struct link *link, struct link_code *code)
{
    const struct link_line *line = &link->setup.line;
    if (line->statements.len && !link->trial.mapped)
        return fall_back("the linker wrote no map that says where your script puts each section");
    if (needs_trial_link(line))
        code->places = find_script_places(&link->setup, &link->trial, code->target.program);
    else
        code->places = (struct script_places){.hot = NO_INDEX, .boot.runs_where_loaded = true};
    return go_on();
}

static struct ending check_findings(struct link *link, const struct link_code *code, const struct findings *findings)
{
    const enum status status = check_match(link->runtime, &link->options->analysis, findings, SCOPE_LINK);
    if (status != STATUS_OK)
        return stop((int)status);
    if (matches_nothing(findings->credits))
        return fall_back(NULL);
    if (!check_users_layout(&link->setup, &code->places))
        return stop(STATUS_ERROR);
    warn_about_pgo_inputs(link->runtime->diag, findings);
    return go_on();
}

/* What rewriting needs to know of the link. The linker answers on one core, so the objects are read meanwhile. */
struct link_survey {
    const struct link *link;
    const struct stand_ins *stand_ins;
    const struct link_code *code;
    struct block_job job;
    struct load_order order;
};

enum { LOAD_ORDER_TASK, EXPOSURES_TASK, SURVEY_TASKS };

/* A shuffle is a test, so it rewrites all that it can. Under a script, the trial link has said what is linked. */
static bool survey_link(void *context, const struct task *task)
{
    struct link_survey *survey = context;
    const struct link *link = survey->link;
    if (task->index == EXPOSURES_TASK)
        find_exposures(&survey->job, &(struct runtime){task->arena, task->diag, NULL, link->runtime->jobs},
                       &link->setup);
    else if (link->options->blocks.mode != BLOCKS_SHUFFLED && !link->options->is_dry_run &&
             !survey->code->places.holds && !survey->code->compiles_lto)
        survey->order = ask_load_order(task->arena, survey->stand_ins, survey->job.program);
    return true;
}

/* The findings on the old code serve only to choose and arrange its blocks, so their memory is given back. */
static struct ending rewrite_code(struct link *link, const struct runtime *passing, struct stand_ins *stand_ins,
                                  struct link_code *code)
{
    const struct runtime *runtime = link->runtime;
    const struct program *old = code->target.program;
    struct link_survey survey = {
        link, stand_ins, code, {.options = link->options->blocks, .program = old, .holds = code->places.holds}};
    stopwatch_stage(runtime->stopwatch, "finding what is loaded and used");
    parallel_for(passing->arena, runtime->diag, runtime->jobs, SURVEY_TASKS, survey_link, &survey);
    const struct load_order order = survey.order;
    code->target.is_discarded = order.is_discarded;
    code->target.output = link->setup.line.output;
    const struct findings *findings =
        code->guidance ? analyse(passing, &link->options->analysis, code->guidance, &code->target) : NULL;
    struct ending end;
    if (findings && ends(&end, check_findings(link, code, findings)))
        return end;
    struct block_job job = survey.job;
    job.findings = findings;
    job.is_discarded = order.is_discarded;
    if (!findings && !read_rules(&job.rules, passing, &link->options->analysis))
        return stop(STATUS_ERROR);
    if (job.options.changes_calls) {
        stopwatch_stage(runtime->stopwatch, "a plain link, to bind names");
        const char *obstacle = ask_bindings(&job.plain, passing->arena, stand_ins, code->plain);
        if (obstacle)
            diag_warning(&link->block_notes, "no call is changed: %s", obstacle);
    }
    dwo_folder_open(&link->dwo_folder, runtime->arena, link->setup.line.output);
    const struct rewritten_inputs rewritten = rewrite_inputs(passing, stand_ins, &link->dwo_folder, job);
    if (!rewritten.outcome)
        return stop(STATUS_ERROR);
    if (!rewritten.outcome->counters)
        note_blocks(&link->block_notes, rewritten.outcome,
                    link->options->blocks.mode == BLOCKS_BY_PROFILE ? findings : NULL);
    if (rewritten.outcome->counters && !note_counters(&link->block_notes, rewritten.outcome)) {
        diag_release(runtime->diag, &link->block_notes);
        return stop(STATUS_ERROR);
    }
    if (!findings)
        return go_on();
    if (link->options->blocks.mode == BLOCKS_BY_PROFILE) {
        code->calls = calls_of_outcome(runtime->arena, rewritten.outcome);
        code->misfits = misfit_samples(rewritten.outcome, findings);
        if (check_block_fit(runtime, &link->options->analysis, findings, code->misfits) != STATUS_OK)
            return stop(STATUS_CHECK_FAILED);
    }

    stopwatch_stage(runtime->stopwatch, "reading the copies");
    /* In that order, the first copy of each function is the one that was rewritten. */
    code->target.program =
        program_read_in_order(runtime->arena, runtime->diag, &rewritten.paths,
                              (struct index_span){order.objects, order.objects ? old->object_count : 0}, runtime->jobs);
    if (!code->target.program)
        return stop(STATUS_ERROR);
    code->places.holds = holds_after_rewriting(runtime->arena, code->places.holds, old, code->target.program);
    carry_findings(runtime->arena, findings, &code->target, order.objects);
    if (findings->credits->args.inlining.len)
        code->target.inlining =
            transfer_inlining(runtime->arena, old, findings->credits->args.inlining, code->target.program);
    return go_on();
}

/* `rewritten` is `code` with the copies in place of their originals. */
static struct ending rewrite_any_blocks(struct link *link, struct stand_ins *stand_ins, const struct link_code *code,
                                        struct link_code *rewritten)
{
    *rewritten = *code;
    if (link->options->blocks.mode == BLOCKS_UNCHANGED)
        return go_on();
    struct runtime passing = *link->runtime;
    passing.arena = arena_new();
    const struct ending end = rewrite_code(link, &passing, stand_ins, rewritten);
    arena_free(passing.arena);
    return end;
}

/* Findings on rewritten code would only repeat the messages on the old. */
static struct ending analyse_code(struct link *link, const struct link_code *code, const struct findings **findings)
{
    const bool is_repeated = link->options->blocks.mode != BLOCKS_UNCHANGED;
    struct diag unheard = diag_holding(link->runtime->diag, link->runtime->arena);
    struct runtime runtime = *link->runtime;
    runtime.diag = is_repeated ? &unheard : runtime.diag;
    struct analysis_target target = code->target;
    target.output = link->setup.line.output;
    *findings = analyse(&runtime, &link->options->analysis, code->guidance, &target);
    return is_repeated ? go_on() : check_findings(link, code, *findings);
}

static struct ending plan_layout(struct link *link, const struct link_code *code, const struct findings *findings,
                                 struct layout *layout)
{
    const struct runtime *runtime = link->runtime;
    struct layout_options options = link->options->layout;
    /* A budget that is a multiple of the alignment must not spill into one more page for the sake of a marker. */
    if (link->options->alignment.is_set)
        options.overhead = marker_overhead(&link->setup, findings->program);
    options.constraints = (struct constraint_request){code->places.holds, code->places.hot != NO_INDEX,
                                                      link->setup.linker->drops_empty_sections};
    options.boot = code->places.boot;
    options.gathers_rare_code = link->options->blocks.mode == BLOCKS_BY_PROFILE;
    *layout = lay_out(runtime, &options, findings);
    if (!layout->plan) {
        report_overflow(runtime->diag, layout->findings);
        return stop(STATUS_CHECK_FAILED);
    }
    /* LTO's objects cannot always be renamed, so there the plan must be one that names can express. */
    if (options.ordering != ORDERING_INPUT || code->compiles_lto)
        layout->plan = gather_namesakes(runtime->arena, layout->plan, code->compiles_lto);
    return go_on();
}

static struct ending prepare_files(struct link *link, struct stand_ins *stand_ins, const struct link_code *code,
                                   const struct plan *plan, const struct prepared_link **prepared)
{
    stopwatch_stage(link->runtime->stopwatch, "preparing the link");
    const struct layout_request request = {plan, &code->places, code->compiles_lto, link->options->alignment.value,
                                           link->runtime->jobs};
    *prepared = prepare_link(stand_ins, &request);
    return go_on_if(*prepared != NULL);
}

static struct ending link_in_order(struct link *link, const struct string_vec *command)
{
    struct ending end;
    if (ends(&end, open_target(link, command)) || ends(&end, compile_any_sources(link)) ||
        ends(&end, run_any_trial_link(link)))
        return end;

    /* The line's files are now fixed. From here on, an input changes only by getting a stand-in. */
    struct stand_ins stand_ins = stand_ins_for(&link->setup);
    struct link_code given;
    struct link_code compiled;
    struct link_code code;
    if (ends(&end, read_code(link, &stand_ins, &given)) ||
        ends(&end, compile_any_lto(link, &stand_ins, &given, &compiled)))
        return end;
    if (link->repetition)
        return deliver_repeatably(link, &stand_ins);
    if (ends(&end, find_places(link, &compiled)) || ends(&end, rewrite_any_blocks(link, &stand_ins, &compiled, &code)))
        return end;
    if (!has_profile(link))
        return deliver_link(link, &stand_ins, &code, NULL, NULL);

    const struct findings *findings = NULL;
    struct layout layout;
    const struct prepared_link *prepared = NULL;
    if (ends(&end, analyse_code(link, &code, &findings)) || ends(&end, plan_layout(link, &code, findings, &layout)) ||
        ends(&end, prepare_files(link, &stand_ins, &code, layout.plan, &prepared)))
        return end;
    return deliver_link(link, &stand_ins, &code, &layout, prepared);
}

static const char *first_missing(const struct string_vec *paths)
{
    for (size_t i = 0; i < paths->len; i++)
        if (strcmp(paths->items[i], "-") != 0 && access(paths->items[i], F_OK) != 0 && errno == ENOENT)
            return paths->items[i];
    return NULL;
}

static const char *first_missing_profile(const struct analysis_options *options)
{
    const char *missing = first_missing(&options->profiles);
    return missing ? missing : first_missing(&options->startup_profiles);
}

/* The profile is listed as a dependency all the same, so that the build links again once it is there. */
static struct ending link_without_profile(struct link *link, const struct string_vec *command, const char *missing)
{
    struct ending end;
    if (ends(&end, open_target(link, command)))
        return end;
    list_guidance_files(link->runtime->arena, &link->options->analysis, &link->files_read);
    const int status = link_unchanged(link);
    if (status != STATUS_OK)
        return stop(status);
    diag_note(link->runtime->diag, "%s: linked without a layout, since %s does not exist yet", link->setup.line.output,
              missing);
    return go_on();
}

static struct link_result conclude(struct link *link, struct ending end)
{
    if (end.outcome == LINK_PASSED_THROUGH)
        return (struct link_result){LINK_PASSED_THROUGH, .status = run_as_given(link)};
    const char *reason = end.plain_reason ? end.plain_reason : NO_MATCH_REASON;
    if (end.outcome == LINK_PLAIN && link->options->skips_plain_link) {
        target_restore(&link->target);
        return (struct link_result){LINK_PLAIN, reason};
    }
    const int status = end.outcome == LINK_PLAIN ? link_plainly(link, end.plain_reason) : end.status;
    if (status != STATUS_OK || link->options->is_dry_run) {
        target_restore(&link->target);
        return (struct link_result){LINK_STOPPED, .status = status};
    }
    if (!target_accept(&link->target, link->runtime->diag))
        return (struct link_result){LINK_STOPPED, .status = STATUS_ERROR};
    list_files_read(link);
    const bool is_plain = end.outcome == LINK_PLAIN;
    const char *output = link->setup.line.output;
    return (struct link_result){is_plain ? LINK_PLAIN : LINK_AS_ASKED, is_plain ? reason : NULL, STATUS_OK, output,
                                link->files_read};
}

static struct link_result link_here(const struct runtime *runtime, const struct link_options *options,
                                    const struct string_vec *command)
{
    assert(command->len > 0);
    struct link link = {
        .runtime = runtime, .options = options, .block_notes = diag_holding(runtime->diag, runtime->arena)};
    const char *missing = options->allows_missing_profile ? first_missing_profile(&options->analysis) : NULL;
    struct link_result result =
        conclude(&link, missing ? link_without_profile(&link, command, missing) : link_in_order(&link, command));
    if (result.outcome == LINK_AS_ASKED && !options->temporaries_folder)
        workspace_empty_stand_ins(&link.setup.workspace, runtime->jobs);
    if (!link.dwo_folder.path)
        dwo_folder_open(&link.dwo_folder, runtime->arena, result.output);
    dwo_folder_close(&link.dwo_folder, !result.output                    ? DWO_OF_OLD_OUTPUT
                                       : result.outcome == LINK_AS_ASKED ? DWO_OF_NEW_OUTPUT
                                                                         : DWO_OF_NONE);
    if (missing && result.outcome == LINK_AS_ASKED) {
        result.outcome = LINK_PLAIN;
        result.plain_reason = "the profile does not exist yet";
    }
    return result;
}

struct repeatable_link link_repeatably(const struct runtime *runtime, const char *folder,
                                       const struct string_vec *command)
{
    struct repeatable_link made = {0};
    struct link link = {.runtime = runtime,
                        .options = &(struct link_options){.temporaries_folder = folder},
                        .repetition = &made.command};
    made.result = conclude(&link, link_in_order(&link, command));
    if (made.result.outcome == LINK_PLAIN && !made.result.output)
        made.result.output = command_output(&link.setup.command);
    if (made.result.outcome == LINK_AS_ASKED)
        list_touched_files(&made, &link.setup, command);
    return made;
}

static struct string_vec seen_from(struct arena *arena, const char *folder, struct string_vec paths)
{
    struct string_vec moved = {0};
    for (size_t i = 0; i < paths.len; i++)
        VEC_PUSH(arena, moved,
                 paths.items[i][0] == '/' || strcmp(paths.items[i], "-") == 0
                     ? paths.items[i]
                     : arena_printf(arena, "%s/%s", folder, paths.items[i]));
    return moved;
}

/* After `env -C FOLDER`, every path of the command is relative to FOLDER. So hotcold goes there itself. */
struct link_result link_program(const struct runtime *runtime, const struct link_options *options,
                                const struct string_vec *command)
{
    struct arena *arena = runtime->arena;
    struct string_vec words = {0};
    const char *folder = take_launchers_folder(arena, command, &words);
    char home[PATH_MAX];
    if (!folder || !getcwd(home, sizeof home) || chdir(folder) != 0)
        return link_here(runtime, options, command);

    struct link_options there = *options;
    there.analysis.profiles = seen_from(arena, home, there.analysis.profiles);
    there.analysis.startup_profiles = seen_from(arena, home, there.analysis.startup_profiles);
    there.analysis.rules_files = seen_from(arena, home, there.analysis.rules_files);
    if (there.temporaries_folder)
        there.temporaries_folder =
            seen_from(arena, home, (struct string_vec){&there.temporaries_folder, 1, 1}).items[0];
    if (options->is_dry_run)
        diag_note(runtime->diag, "the command is to be run in %s", folder);
    struct link_result result = link_here(runtime, &there, &words);
    if (chdir(home) != 0) {
        diag_error(runtime->diag, "%s: cannot go back there: %s", home, strerror(errno));
        return (struct link_result){LINK_STOPPED, .status = STATUS_ERROR};
    }
    result.files_read = seen_from(arena, folder, result.files_read);
    if (result.output)
        result.output = seen_from(arena, folder, (struct string_vec){&result.output, 1, 1}).items[0];
    return result;
}
