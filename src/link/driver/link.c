/*
 * The driver of `hotcold link`. link_in_order, at the end, is the list of its passes. A pass takes the results of
 * earlier ones as const. One that cannot go on says in link->ending what happens instead, and returns false or NULL.
 */
#include "link/driver/link.h"

#include <assert.h>
#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "layout/summary/block_notes.h"
#include "layout/summary/budget_notes.h"
#include "layout/summary/notes.h"
#include "link/driver/blocks.h"
#include "link/driver/deliver.h"
#include "link/driver/load_order.h"
#include "link/driver/sources.h"
#include "link/driver/zig.h"
#include "link/emit/namesakes.h"

static void record_output(struct link *link)
{
    const struct link_line *line = &link->setup.line;
    link->result.output = line->output;
    for (size_t i = 0; i < line->files.len; i++) {
        const struct link_file *file = &line->files.items[i];
        if (file->is_users && (file->kind == FILE_CODE || file->kind == FILE_SCRIPT) &&
            !str_starts_with(str_of(file->path), link->setup.workspace.folder))
            VEC_PUSH(link->runtime->arena, link->result.files_read, file->path);
    }
}

static bool understand_command(struct link *link, const struct string_vec *words)
{
    const struct runtime *runtime = link->runtime;
    struct link_setup *setup = &link->setup;
    if (!command_read(&setup->command, runtime->arena, runtime->diag, words))
        return stop(link, STATUS_ERROR);
    if (!setup->command.may_link)
        return pass_through(link);
    stopwatch_stage(runtime->stopwatch, "asking the driver");
    if (!workspace_open(&setup->workspace, runtime->arena, runtime->diag, link->options->temporaries_folder))
        return stop(link, STATUS_ERROR);
    struct string_vec bare = {0};
    if (is_zig_driver(&setup->command) && !ask_zig(&bare, &setup->command, &setup->workspace))
        return fall_back(link, "zig did not link this with its ELF linker");
    if (bare.len && !command_read(&setup->command, runtime->arena, runtime->diag, &bare))
        return stop(link, STATUS_ERROR);
    switch (setup_inquire(setup)) {
    case SETUP_FAILED:
        return stop(link, STATUS_ERROR);
    case SETUP_NO_PROGRAM:
        return pass_through(link);
    case SETUP_UNKNOWN_DRIVER:
        return fall_back(link, arena_printf(runtime->arena,
                                            "%s does not answer -### as gcc and clang do; put 'hotcold link' directly "
                                            "before the compiler",
                                            words->items[0]));
    case SETUP_UNKNOWN_LINKER:
        return fall_back(link,
                         "the linker's --version is not that of GNU ld, gold, lld or mold; choose one with -fuse-ld");
    case SETUP_READY:
        break;
    }
    /* No profile is of autoconf's probes, and libtool takes any message for a failure. */
    return strcmp(setup->line.output, "conftest") != 0 || pass_through(link);
}

/* From here on, any ending but success leaves the old output. */
static bool open_target(struct link *link, const struct string_vec *words)
{
    const bool is_understood = understand_command(link, words);
    if (link->options->is_dry_run || (!is_understood && link->ending != END_WITH_PLAIN_LINK))
        return is_understood;
    if (!target_open(&link->target, &link->setup))
        return stop(link, STATUS_ERROR);
    return is_understood;
}

static bool compile_any_sources(struct link *link)
{
    if (link->setup.driver.compile_jobs.len == 0)
        return true;
    if (!can_compile_sources(&link->setup))
        return fall_back(link, "cannot tell which object comes of which source; compile them separately");
    if (link->options->is_dry_run) {
        diag_note(link->runtime->diag, "the sources are compiled first; the flags that are added depend on their code");
        return pass_through(link);
    }
    stopwatch_silent_stage(link->runtime->stopwatch, "compiling");
    const int status = compile_sources(&link->setup);
    return status == STATUS_OK || stop(link, status);
}

static bool rehearse_if_needed(struct link *link)
{
    if (!needs_rehearsal(&link->setup.line))
        return true;
    stopwatch_stage(link->runtime->stopwatch, "linking plainly, to ask the linker");
    return rehearse(&link->rehearsal, &link->setup) || stop(link, STATUS_ERROR);
}

/* A bad profile is the user's to mend. A bad input is the linker's to judge: it may never need that member. */
static bool read_code(struct link *link, const struct stand_ins *stand_ins, struct link_code *code)
{
    const struct runtime *runtime = link->runtime;
    const struct string_vec paths = current_code_paths(stand_ins);
    if (paths.len == 0)
        return fall_back(link, "the command names no object or archive");
    list_guidance_files(runtime->arena, &link->options->analysis, &link->result.files_read);

    struct diag messages = diag_holding(runtime->diag, runtime->arena);
    const struct runtime holding = {runtime->arena, &messages, runtime->stopwatch, runtime->jobs};
    const struct loaded_inputs loaded =
        has_profile(link)
            ? load_inputs(&holding, &link->options->analysis, &paths)
            : (struct loaded_inputs){NULL, program_read(runtime->arena, &messages, &paths, runtime->jobs)};
    const bool is_guidance_sound = loaded.guidance || !has_profile(link);
    if (is_guidance_sound && !loaded.program) {
        const struct diagnostic *error = diag_first_error(&messages);
        return fall_back(link, error ? error->message.text : "an input could not be read");
    }
    diag_release(runtime->diag, &messages);
    *code = (struct link_code){
        .guidance = loaded.guidance, .target.program = loaded.program, .plain = link->rehearsal.plain};
    return is_guidance_sound || stop(link, STATUS_ERROR);
}

/* A second compilation makes files with other names, and a list of sections needs those to tell namesakes apart. */
static bool needs_lto_objects(const struct link *link, const struct string_vec *objects)
{
    const struct linker *linker = link->setup.linker;
    if (linker->needs_lto_objects || link->options->blocks.mode != BLOCKS_UNCHANGED)
        return true;
    return !linker->has_builtin_lto && objects->len > 1 && have_namesakes(objects, link->runtime->jobs);
}

/* `compiled` is `code` with the objects that a first link makes in place of the LTO inputs, if there are any. */
static bool compile_any_lto(struct link *link, struct stand_ins *stand_ins, const struct link_code *code,
                            struct link_code *compiled)
{
    const struct runtime *runtime = link->runtime;
    struct link_setup *setup = &link->setup;
    struct lto_inputs *lto = ARENA_NEW(runtime->arena, struct lto_inputs);
    *lto = find_lto_inputs(stand_ins, code->target.program);
    *compiled = *code;
    if (!lto->is_present)
        return true;
    if (setup->linker->needs_lto_objects && lto->obstacle)
        return fall_back(link, arena_printf(runtime->arena, "%s cannot order LTO code %s, or use another linker",
                                            setup->linker->name, lto->obstacle));
    struct string_vec argv = {0};
    if (!first_link_command(setup, &argv))
        return stop(link, STATUS_ERROR);
    if (link->options->is_dry_run) {
        diag_note(runtime->diag, "with LTO this is only the first link; the second depends on the code that it makes");
        return stop(link, print_command(runtime, &argv));
    }
    stopwatch_stage(runtime->stopwatch, "linking once, for LTO's code");
    struct string_vec objects = {0};
    if (!run_first_link(setup, &argv, &objects))
        return fall_back(link, "a first link, to get the code that LTO makes, failed; --dry-run prints it");
    /* The LTO objects may all be archive members that nothing needs. */
    if (objects.len == 0)
        return true;
    stopwatch_stage(runtime->stopwatch, "reading LTO's code");
    compiled->compiles_lto = lto->obstacle || !needs_lto_objects(link, &objects);
    if (!compiled->compiles_lto) {
        const struct image *first = image_open(runtime->arena, workspace_path(&setup->workspace, FIRST_OUTPUT));
        compiled->plain = compiled->plain ? compiled->plain : first;
        if (!use_lto_objects(stand_ins, lto, &objects, first))
            return stop(link, STATUS_ERROR);
    }
    compiled->target = read_lto_code(setup, lto, &objects, runtime->jobs);
    return compiled->target.program || stop(link, STATUS_ERROR);
}

static bool find_places(struct link *link, struct link_code *code)
{
    const struct link_line *line = &link->setup.line;
    if (line->statements.len && !link->rehearsal.mapped)
        return fall_back(link, "the linker wrote no map that says where your script puts each section");
    if (needs_rehearsal(line))
        code->places = find_script_places(&link->setup, &link->rehearsal, code->target.program);
    else
        code->places = (struct script_places){.hot = NO_INDEX, .boot.runs_where_loaded = true};
    return true;
}

static bool check_findings(struct link *link, const struct link_code *code, const struct findings *findings)
{
    const enum status status = check_match(link->runtime, &link->options->analysis, findings, SCOPE_LINK);
    if (status != STATUS_OK)
        return stop(link, (int)status);
    if (matches_nothing(findings->credits))
        return fall_back(link, NULL);
    if (!check_users_layout(&link->setup, &code->places))
        return stop(link, STATUS_ERROR);
    warn_about_pgo_inputs(link->runtime->diag, findings);
    return true;
}

/* A shuffle is a test, so it rewrites all that it can. Under a script, the rehearsal has said what is linked. */
static struct load_order find_load_order(const struct link *link, const struct runtime *runtime,
                                         const struct stand_ins *stand_ins, const struct link_code *code)
{
    if (link->options->blocks.mode == BLOCKS_SHUFFLED || link->options->is_dry_run || code->places.holds ||
        code->compiles_lto)
        return (struct load_order){0};
    stopwatch_stage(runtime->stopwatch, "asking which objects are loaded");
    return ask_load_order(runtime->arena, stand_ins, code->target.program);
}

/* The findings on the old code serve only to choose and arrange its blocks, so their memory is given back. */
static bool rewrite_code(struct link *link, const struct runtime *passing, struct stand_ins *stand_ins,
                         struct link_code *code)
{
    const struct runtime *runtime = link->runtime;
    const struct findings *findings =
        code->guidance ? analyse(passing, &link->options->analysis, code->guidance, &code->target) : NULL;
    if (findings && !check_findings(link, code, findings))
        return false;
    const struct program *old = code->target.program;
    const struct load_order order = find_load_order(link, passing, stand_ins, code);
    struct block_job job = {.options = link->options->blocks,
                            .program = old,
                            .findings = findings,
                            .holds = code->places.holds,
                            .is_discarded = order.is_discarded};
    if (!findings && !read_rules(&job.rules, passing, &link->options->analysis))
        return stop(link, STATUS_ERROR);
    const struct rewritten_inputs rewritten = rewrite_inputs(passing, stand_ins, job);
    if (!rewritten.outcome)
        return stop(link, STATUS_ERROR);
    if (!rewritten.outcome->counters)
        note_blocks(&link->block_notes, rewritten.outcome,
                    link->options->blocks.mode == BLOCKS_BY_PROFILE ? findings : NULL);
    if (rewritten.outcome->counters && !note_counters(&link->block_notes, rewritten.outcome))
        return stop(link, STATUS_ERROR) ||
               diag_error(runtime->diag, "no function can be instrumented, as only x86-64 code can; record a profile "
                                         "with perf or callgrind instead");
    if (!findings)
        return true;

    stopwatch_stage(runtime->stopwatch, "reading the copies");
    /* In that order, the first copy of each function is the one that was rewritten. */
    code->target.program =
        program_read_in_order(runtime->arena, runtime->diag, &rewritten.paths,
                              (struct index_span){order.objects, order.objects ? old->object_count : 0}, runtime->jobs);
    if (!code->target.program)
        return stop(link, STATUS_ERROR);
    code->places.holds = holds_after_rewriting(runtime->arena, code->places.holds, old, code->target.program);
    if (findings->credits->args.inlining.len)
        code->target.inlining =
            transfer_inlining(runtime->arena, old, findings->credits->args.inlining, code->target.program);
    return true;
}

/* `rewritten` is `code` with the copies in place of their originals. */
static bool rewrite_any_blocks(struct link *link, struct stand_ins *stand_ins, const struct link_code *code,
                               struct link_code *rewritten)
{
    *rewritten = *code;
    if (link->options->blocks.mode == BLOCKS_UNCHANGED)
        return true;
    struct runtime passing = *link->runtime;
    passing.arena = arena_new();
    const bool ok = rewrite_code(link, &passing, stand_ins, rewritten);
    arena_free(passing.arena);
    return ok;
}

/* NULL if the link is not to go on with them. Those on rewritten code would only repeat the messages on the old. */
static const struct findings *analyse_code(struct link *link, const struct link_code *code)
{
    const bool is_repeated = link->options->blocks.mode != BLOCKS_UNCHANGED;
    struct diag unheard = diag_holding(link->runtime->diag, link->runtime->arena);
    struct runtime runtime = *link->runtime;
    runtime.diag = is_repeated ? &unheard : runtime.diag;
    const struct findings *findings = analyse(&runtime, &link->options->analysis, code->guidance, &code->target);
    return is_repeated || check_findings(link, code, findings) ? findings : NULL;
}

static bool plan_layout(struct link *link, const struct link_code *code, const struct findings *findings,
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
        return stop(link, STATUS_CHECK_FAILED);
    }
    /* LTO's objects cannot always be renamed, so there the plan must be one that names can express. */
    if (options.ordering != ORDERING_INPUT || code->compiles_lto)
        layout->plan = gather_namesakes(runtime->arena, layout->plan, code->compiles_lto);
    return true;
}

static const struct prepared_link *prepare_files(struct link *link, struct stand_ins *stand_ins,
                                                 const struct link_code *code, const struct plan *plan)
{
    stopwatch_stage(link->runtime->stopwatch, "preparing the link");
    const struct layout_request request = {plan, &code->places, code->compiles_lto, link->options->alignment.value,
                                           link->runtime->jobs};
    const struct prepared_link *prepared = prepare_link(stand_ins, &request);
    if (!prepared)
        stop(link, STATUS_ERROR);
    return prepared;
}

static bool link_in_order(struct link *link, const struct string_vec *command)
{
    if (!open_target(link, command) || !compile_any_sources(link) || !rehearse_if_needed(link))
        return false;

    /* The line's files are now fixed. From here on, an input changes only by getting a stand-in. */
    struct stand_ins stand_ins = stand_ins_for(&link->setup);
    struct link_code given;
    if (!read_code(link, &stand_ins, &given))
        return false;

    struct link_code compiled;
    if (!compile_any_lto(link, &stand_ins, &given, &compiled) || !find_places(link, &compiled))
        return false;

    struct link_code code;
    if (!rewrite_any_blocks(link, &stand_ins, &compiled, &code))
        return false;
    if (!has_profile(link))
        return deliver_link(link, &stand_ins, &code, NULL, NULL);

    const struct findings *findings = analyse_code(link, &code);
    if (!findings)
        return false;

    struct layout layout;
    if (!plan_layout(link, &code, findings, &layout))
        return false;

    const struct prepared_link *prepared = prepare_files(link, &stand_ins, &code, layout.plan);
    return prepared && deliver_link(link, &stand_ins, &code, &layout, prepared);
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
static bool link_without_profile(struct link *link, const struct string_vec *command, const char *missing)
{
    if (!open_target(link, command))
        return false;
    list_guidance_files(link->runtime->arena, &link->options->analysis, &link->result.files_read);
    const int status = link_unchanged(link);
    if (status != STATUS_OK)
        return stop(link, status);
    diag_note(link->runtime->diag, "%s: linked without a layout, since %s does not exist yet", link->setup.line.output,
              missing);
    return true;
}

static struct link_result link_here(const struct runtime *runtime, const struct link_options *options,
                                    const struct string_vec *command)
{
    assert(command->len > 0);
    struct link link = {
        .runtime = runtime, .options = options, .block_notes = diag_holding(runtime->diag, runtime->arena)};
    const char *missing = options->allows_missing_profile ? first_missing_profile(&options->analysis) : NULL;
    if (missing ? !link_without_profile(&link, command, missing) : !link_in_order(&link, command)) {
        if (link.ending == END_BY_PASSING_THROUGH)
            return (struct link_result){.status = run_as_given(&link)};
        if (link.ending == END_WITH_PLAIN_LINK)
            link.result.status = link_plainly(&link);
    }
    if (link.result.status != STATUS_OK || options->is_dry_run)
        target_restore(&link.target);
    else if (target_accept(&link.target, runtime->diag))
        record_output(&link);
    else
        link.result.status = STATUS_ERROR;
    return link.result;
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
        return (struct link_result){.status = STATUS_ERROR};
    }
    result.files_read = seen_from(arena, folder, result.files_read);
    if (result.output)
        result.output = seen_from(arena, folder, (struct string_vec){&result.output, 1, 1}).items[0];
    return result;
}
