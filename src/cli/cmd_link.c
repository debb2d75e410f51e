#include "base/arith.h"
#include "base/outfile.h"
#include "base/process.h"
#include "cli/commands.h"
#include "cli/destination.h"
#include "cli/layout.h"
#include "link/lto_code.h"
#include "link/method.h"
#include "link/run.h"
#include "link/shared_names.h"
#include "link/sources.h"
#include "link/verify.h"
#include "report/notes.h"

struct link_job {
    struct cli *cli;
    struct analysis_options analysis;
    struct layout_options layout;
    struct optional alignment;
    const char *depfile;
    const char *temporaries_folder;
    bool is_dry_run;

    struct link_setup setup;
    struct findings findings;
};

static int print_command(const struct cli *cli, const struct string_vec *argv)
{
    const char *line = arena_printf(cli->arena, "%s\n", command_text(cli->arena, argv));
    return status_of(write_output(cli->diag, NULL, bytes_of_str(str_of(line))));
}

static int pass_through(const struct link_job *job)
{
    const struct cli *cli = job->cli;
    const struct user_command *command = &job->setup.command;
    struct string_vec argv = command->verbatim;
    for (size_t i = 0; !command->verbatim.len && i < command->words.len; i++)
        VEC_PUSH(cli->arena, argv, command->words.items[i].text);
    stopwatch_silent_stage(cli->stopwatch, "running the command");
    return job->is_dry_run ? print_command(cli, &argv) : process_run(cli->diag, &argv, &(struct process_options){0});
}

static bool write_link_dependencies(struct link_job *job)
{
    struct cli *cli = job->cli;
    const struct link_line *line = &job->setup.line;
    for (size_t i = 0; i < line->files.len; i++) {
        const struct link_file *file = &line->files.items[i];
        if (file->is_users && file->kind != FILE_OTHER &&
            !str_starts_with(str_of(file->path), job->setup.workspace.folder))
            VEC_PUSH(cli->arena, cli->files_read, file->path);
    }
    struct string_vec targets = {0};
    VEC_PUSH(cli->arena, targets, line->output);
    return !line->output || write_dependencies(cli, job->depfile, &targets, NULL);
}

static int link_with(struct link_job *job, const struct edits *edits)
{
    struct cli *cli = job->cli;
    struct string_vec argv = {0};
    if (!edits_apply(edits, &job->setup.command, &job->setup.workspace, &argv))
        return STATUS_ERROR;
    stopwatch_silent_stage(cli->stopwatch, "linking");
    if (job->is_dry_run)
        return print_command(cli, &argv);
    const char *profile = job->analysis.profiles.items[0];
    const int status = run_link(&job->setup, &argv, strcmp(profile, "-") == 0 ? "/dev/null" : profile);
    return status == STATUS_OK ? status_of(write_link_dependencies(job)) : status;
}

/* If the link fails, its own message says more than `reason` would. */
static int link_plainly(struct link_job *job, const char *reason)
{
    const struct edits none = edits_in(job->cli->arena);
    const int status = job->setup.line.output ? link_with(job, &none) : pass_through(job);
    if (status == STATUS_OK && reason)
        diag_warning(job->cli->diag, "linked without a layout: %s", reason);
    return status;
}

/* All but those about LTO, which is this command's to deal with. */
static void warn_about_profiled_inputs(const struct link_job *job)
{
    struct program program = *job->findings.program;
    struct object *objects = ARENA_ARRAY(job->cli->arena, struct object, program.object_count);
    for (size_t i = 0; i < program.object_count; i++) {
        objects[i] = program.objects[i];
        objects[i].lto = LTO_NONE;
    }
    program.objects = objects;
    warn_about_inputs(job->cli->diag, &program, !job->analysis.ignore_attributes);
}

static void summarise(const struct link_job *job, const struct plan *plan, const struct method *method)
{
    const struct cli *cli = job->cli;
    struct buffer notes = buffer_in(cli->arena);
    struct diag diag = *cli->diag;
    diag.held = &notes;
    note_findings(&diag, &job->findings);
    note_obstacles(&diag, &job->findings, plan, method->uses_copies);
    note_inexpressible(&diag, plan, &method->text);
    diag_note(&diag, "%s gets %s%s%s%s", describe_linker(cli->arena, job->setup.linker), method->description,
              method->uses_copies ? ", and renamed copies of inputs" : "", method->edits.linker_flags.len ? ": " : "",
              command_text(cli->arena, &method->edits.linker_flags));
    if (!job->temporaries_folder)
        notes = workspace_restore_paths(&job->setup.workspace, buffer_str(&notes), NULL);
    diag_release(cli->diag, &diag);
}

static void check_output(const struct link_job *job, const struct layout_request *request, const struct method *method)
{
    const struct cli *cli = job->cli;
    const struct link_line *line = &job->setup.line;
    stopwatch_stage(cli->stopwatch, "checking addresses");
    const struct verification result = verify_layout(cli->arena, line->output, request, method->users_order);
    if (result.marks != MARKS_FINE)
        diag_warning(cli->diag, "%s: --align did not take: %s", line->output,
                     result.marks == MARKS_ASTRAY
                         ? "__hot_start and __hot_end are not aligned around the hot code; 'nm -n' shows where they lie"
                         : "the file may be loaded at a less aligned address; align the output section in your "
                           "linker script, or link with -z max-page-size");
    if (result.example)
        diag_warning(cli->diag,
                     "%s: the layout did not take: %zu of %zu hot sections are out of order and %zu other function%s "
                     "among them, %s for one; %s'hotcold audit' shows where the code lies",
                     line->output, result.out_of_order, result.checked, result.intruders,
                     result.intruders == 1 ? " lies" : "s lie", display_name(cli->arena, result.example),
                     line->has_section_rules ? "a rule in your linker script may have taken them first, and " : "");
    else if (result.checked)
        diag_note(cli->diag, "%s: checked by address: %zu hot section%s together and in order", line->output,
                  result.checked, result.checked == 1 ? " is" : "s are");
    else if (plan_region(request->plan, REGION_HOT).len)
        diag_note(cli->diag, "%s: the layout was not checked, since no symbol there identifies a hot function",
                  line->output);
}

/* A budget that is a multiple of the alignment must not spill into one more page for the sake of a marker. */
static struct layout_options layout_with_markers(const struct link_job *job)
{
    struct layout_options layout = job->layout;
    if (job->alignment.is_set && layout.budget.is_set && layout.reserve.value < layout.budget.value)
        layout.reserve.value +=
            min_u64(marker_overhead(&job->setup, job->findings.program), layout.budget.value - layout.reserve.value);
    return layout;
}

static void credit_lto_inlining(struct link_job *job)
{
    const struct cli *cli = job->cli;
    struct findings *findings = &job->findings;
    struct sources sources = findings->credits->sources;
    sources.inlining = read_lto_inlining(&job->setup, findings->program, cli->jobs);
    if (sources.inlining.len == 0)
        return;
    findings->credits = credit_samples(cli->arena, &sources);
    findings->verdicts = classify(cli->arena, findings->credits, &findings->policy);
}

static int link_in_order(struct link_job *job, const struct lto_inputs *lto)
{
    struct cli *cli = job->cli;
    resolve_and_classify(cli, &job->analysis, &job->findings);
    if (lto)
        credit_lto_inlining(job);
    int status = check_match(cli, &job->analysis, &job->findings, NO_MATCH_IS_WARNING);
    if (status != STATUS_OK)
        return status;
    if (job->findings.credits->sampled_bodies == 0)
        return link_plainly(job, NULL);
    if (!check_users_layout(&job->setup))
        return STATUS_ERROR;
    warn_about_profiled_inputs(job);
    const struct layout_options layout = layout_with_markers(job);
    const struct plan *plan = make_plan(cli, &layout, &job->findings);
    if (!plan)
        return cli->status;

    stopwatch_stage(cli->stopwatch, "preparing the link");
    if (job->layout.ordering != ORDERING_INPUT || lto)
        plan = gather_namesakes(cli->arena, plan, lto != NULL);
    const struct layout_request request = {plan, lto, job->alignment.value, cli->jobs};
    struct method method;
    if (!method_prepare(&method, &job->setup, &request))
        return STATUS_ERROR;
    status = link_with(job, &method.edits);
    if (status != STATUS_OK)
        return status;
    summarise(job, plan, &method);
    if (!job->is_dry_run)
        check_output(job, &request, &method);
    return STATUS_OK;
}

static int link_twice(struct link_job *job, const struct lto_inputs *lto)
{
    struct cli *cli = job->cli;
    if (job->setup.linker.kind == LINKER_MOLD && lto->obstacle)
        return link_plainly(
            job, arena_printf(cli->arena, "mold cannot order LTO code %s, or use another linker", lto->obstacle));
    struct string_vec argv = {0};
    if (!first_link_command(&job->setup, &argv))
        return STATUS_ERROR;
    if (job->is_dry_run) {
        diag_note(cli->diag, "with LTO this is only the first link; the second depends on the code that it makes");
        return print_command(cli, &argv);
    }
    stopwatch_stage(cli->stopwatch, "linking once, for LTO's code");
    struct string_vec inputs = {0};
    if (!run_first_link(&job->setup, &argv, &inputs))
        return link_plainly(job, "a first link, to get the code that LTO makes, failed; --dry-run prints it");
    /* The LTO objects may all be archive members that nothing needs. */
    if (inputs.len == 0)
        return link_in_order(job, NULL);
    stopwatch_stage(cli->stopwatch, "reading LTO's code");
    job->findings.program = read_lto_program(&job->setup, lto, &inputs, cli->jobs);
    return job->findings.program ? link_in_order(job, lto) : STATUS_ERROR;
}

static const char *why_unreadable(const struct cli *cli, const struct string_vec *inputs)
{
    static const char label[] = "error: ";
    struct diag plain = diag_holding(&(struct diag){0}, cli->arena);
    program_read(cli->arena, &plain, inputs, cli->jobs);
    const char *message = strstr(buffer_text(plain.held), label);
    message = message ? message + strlen(label) : "an input could not be read";
    return arena_strndup(cli->arena, message, strcspn(message, "\n"));
}

static int read_and_link(struct link_job *job)
{
    struct cli *cli = job->cli;
    const struct string_vec inputs = line_code_paths(cli->arena, &job->setup.line);
    if (inputs.len == 0)
        return link_plainly(job, "the command names no object or archive");

    /* A bad profile is the user's to mend. A bad input is the linker's to judge: it may never need that member. */
    struct diag *diag = cli->diag;
    struct diag holding = diag_holding(diag, cli->arena);
    cli->diag = &holding;
    const bool is_read = read_profile_and_inputs(cli, &job->analysis, &inputs, &job->findings);
    cli->diag = diag;
    if (!is_read && job->findings.profile)
        return link_plainly(job, why_unreadable(cli, &inputs));
    diag_release(diag, &holding);
    if (!is_read)
        return STATUS_ERROR;

    const struct stand_ins stand_ins = stand_ins_for(&job->setup);
    const struct lto_inputs lto = find_lto_inputs(&stand_ins, job->findings.program);
    return lto.is_present ? link_twice(job, &lto) : link_in_order(job, NULL);
}

static int compile_and_link(struct link_job *job)
{
    if (!can_compile_sources(&job->setup))
        return link_plainly(job, "cannot tell which object comes of which source; compile them separately");
    if (job->is_dry_run) {
        diag_note(job->cli->diag, "the sources are compiled first; the flags that are added depend on their code");
        return pass_through(job);
    }
    stopwatch_silent_stage(job->cli->stopwatch, "compiling");
    const int status = compile_sources(&job->setup);
    return status == STATUS_OK ? read_and_link(job) : status;
}

static int wrap(struct link_job *job)
{
    struct cli *cli = job->cli;
    struct link_setup *setup = &job->setup;
    if (!command_read(&setup->command, cli->arena, cli->diag, &cli->operands))
        return STATUS_ERROR;
    if (!setup->command.may_link)
        return pass_through(job);
    stopwatch_stage(cli->stopwatch, "asking the driver");
    if (!workspace_open(&setup->workspace, cli->arena, cli->diag, job->temporaries_folder))
        return STATUS_ERROR;
    switch (setup_inquire(setup)) {
    case SETUP_FAILED:
        return STATUS_ERROR;
    case SETUP_NO_PROGRAM:
        return pass_through(job);
    case SETUP_UNKNOWN_DRIVER:
        return link_plainly(
            job,
            arena_printf(cli->arena,
                         "%s does not answer -### as gcc and clang do; put 'hotcold link' directly before the compiler",
                         cli->operands.items[0]));
    case SETUP_UNKNOWN_LINKER:
        return link_plainly(
            job, "the linker's --version is not that of GNU ld, gold, lld or mold; choose one with -fuse-ld");
    case SETUP_READY:
        break;
    }
    return setup->driver.compile_jobs.len ? compile_and_link(job) : read_and_link(job);
}

static int run(struct cli *cli)
{
    struct link_job job = {.cli = cli};
    cli_flag(cli, "n", "dry-run", &job.is_dry_run, "print the command instead of running it");
    cli_text(cli, NULL, "save-temps", "DIR", &job.temporaries_folder,
             "keep the files written for the link, in a new folder in DIR");
    declare_depfile_option(cli, &job.depfile);
    declare_alignment_option(cli, &job.alignment);
    declare_analysis_options(cli, &job.analysis);
    declare_layout_options(cli, &job.layout);
    if (!cli_parse(cli))
        return cli->status;
    if (job.analysis.profiles.len == 0)
        return status_of(cli_usage_error(cli, "no profile given; use -p FILE"));
    if (cli->operands.len == 0)
        return status_of(cli_usage_error(cli, "no command given; put your link command after --"));
    return check_alignment(cli, job.alignment) ? wrap(&job) : STATUS_ERROR;
}

const struct command link_command = {
    .name = "link",
    .synopsis = "-p PROFILE -- CC ARG...",
    .purpose = "Run a link command with the layout applied, on GNU ld, gold, lld or mold.",
    .run = run,
    .takes_command = true,
};
