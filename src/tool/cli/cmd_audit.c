#include <unistd.h>

#include "layout/summary/notes.h"
#include "link/emit/layout_note.h"
#include "profile/counters/import.h"
#include "tool/audit/data.h"
#include "tool/audit/html.h"
#include "tool/audit/terminal.h"
#include "tool/audit/verdict.h"
#include "tool/cli/commands.h"
#include "tool/cli/destination.h"
#include "tool/cli/steps.h"
#include "tool/cli/values.h"

enum audit_format { FORMAT_TABLE, FORMAT_TSV, FORMAT_JSON, FORMAT_HTML };

struct audit_options {
    struct analysis_options analysis;
    struct layout_options layout;
    struct destination destination;
    struct demands demands;
    struct optional max_spread;
    struct optional top;
    const char *baseline;
    const char *debug_file;
    unsigned format; /* an enum audit_format */
    bool check;
    bool counts_misfits;
};

/* One of the two binaries, and the files to read for it: its symbols, then its objects. */
struct subject {
    struct audited_file file;
    struct string_vec inputs;
};

struct examination {
    enum status status;
    const struct findings *findings;
    const struct audit *audit;
};

static bool parse_options(struct cli *cli, struct audit_options *options)
{
    cli_flag(cli, NULL, "check", &options->check, "exit with status 1 if the hot code is scattered");
    cli_number(cli, OPTION_RATIO, "max-spread", &options->max_spread,
               "pages that hot code may cover, over those it needs (default 1.25); implies --check");
    cli_list(cli, NULL, "expect-section", "NAME", &options->demands.sections,
             "hot code must lie in this section, or in one of several; implies --check");
    cli_flag(cli, NULL, "blocks", &options->counts_misfits,
             "count stale block counts against --min-match, as for a file from link --blocks");
    cli_text(cli, NULL, "baseline", "BINARY", &options->baseline, "compare with another link of the program");
    cli_text(cli, NULL, "debug-file", "FILE", &options->debug_file, "the binary's separate symbols and DWARF");
    cli_choice(cli, "format", "table|tsv|json|html", &options->format,
               "a screen of text, TSV or JSON for programs, or a page to explore");
    cli_number(cli, OPTION_NUMBER, "top", &options->top, "list N misplaced functions in the table (default 5)");
    declare_destination_options(cli, &options->destination);
    declare_analysis_options(cli, &options->analysis);
    declare_budget_options(cli, &options->layout);
    if (!cli_parse(cli))
        return false;

    cli->status = STATUS_ERROR;
    options->check |= options->max_spread.is_set || options->demands.sections.len;
    options->top = (struct optional){value_or(options->top, DEFAULT_MISPLACED_ROWS), options->format == FORMAT_TABLE};
    options->demands.max_spread = value_or(options->max_spread, DEFAULT_MAX_SPREAD);
    options->demands.is_checked = options->check;
    options->demands.min_match = options->analysis.min_match;
    if (options->demands.max_spread < MILLIONTHS)
        return cli_usage_error(cli, "--max-spread takes a ratio from 1 up, such as 1.25");
    return cli->operands.len || cli_usage_error(cli, "no binary given");
}

/* A link line names shared libraries too, but their code is not in the binary. */
static struct string_vec list_objects(struct cli *cli)
{
    struct string_vec objects = {0};
    for (size_t i = 1; i < cli->operands.len; i++) {
        if (is_linked_file(cli->operands.items[i]))
            diag_warning(cli->diag, "%s: ignored, since it is linked; to compare two binaries, use --baseline",
                         cli->operands.items[i]);
        else
            VEC_PUSH(cli->arena, objects, cli->operands.items[i]);
    }
    return objects;
}

static bool locate(struct cli *cli, struct subject *subject, const char *path, const char *debug_path,
                   const struct string_vec *objects)
{
    if (!find_symbols(&subject->file, cli->arena, cli->diag, path, debug_path))
        return false;
    VEC_PUSH(cli->arena, subject->inputs, subject->file.symbols_path);
    for (size_t i = 0; i < objects->len; i++)
        VEC_PUSH(cli->arena, subject->inputs, objects->items[i]);
    if (subject->file.stripped || subject->file.debug_file)
        VEC_PUSH(cli->arena, cli->files_read, subject->file.stripped ? path : debug_path);
    return true;
}

static bool check_program(const struct cli *cli, const struct subject *subject, const struct program *program)
{
    if (!program->first_linked || program->first_linked != program->objects)
        return diag_error(cli->diag,
                          "%s: not an executable or shared library; give the linked file first, then its objects",
                          subject->inputs.items[0]);
    for (size_t i = 1; i < program->object_count; i++)
        if (program->objects[i].is_linked)
            return diag_error(cli->diag, "%s: only one linked file can be audited; to compare two, use --baseline",
                              program->objects[i].label);
    return true;
}

/* Lays out the objects, if there are any, since their sizes are what the link's budget was fitted to. */
static struct layout fit_budget(const struct cli *cli, const struct audit_options *options,
                                const struct guidance *guidance, const struct subject *subject,
                                const struct findings *linked)
{
    if (!linked->program->has_supporting_objects)
        return lay_out(&cli->runtime, &options->layout, linked);
    const struct string_vec paths = {subject->inputs.items + 1, subject->inputs.len - 1};
    const struct analysis_target objects = {.program = program_read(cli->arena, cli->diag, &paths, cli->jobs)};
    if (!objects.program)
        return (struct layout){0};
    return lay_out(&cli->runtime, &options->layout, analyse(&cli->runtime, &options->analysis, guidance, &objects));
}

static struct examination examine(const struct cli *cli, const struct audit_options *options,
                                  const struct guidance *guidance, const struct subject *subject,
                                  const struct program *program)
{
    const struct examination failure = {.status = STATUS_ERROR};
    if (!program || !check_program(cli, subject, program))
        return failure;
    const struct analysis_target target = {
        .program = program,
        .debug = program_debug_new(cli->arena, program, subject->file.debug_file, cli->jobs),
        .output = subject->file.stripped ? subject->file.stripped->path : subject->file.symbols_path};
    const struct findings *findings = analyse(&cli->runtime, &options->analysis, guidance, &target);
    if (findings->credits->sampled_bodies == 0) {
        diag_error(cli->diag, "%s: the profile matches no function in %s; was it recorded on another program?",
                   findings->profile->label, findings->program->first_linked->label);
        return failure;
    }
    const bool is_told =
        has_own_policy(&options->analysis) || (options->layout.budget.is_set && program->has_supporting_objects);
    const struct decision *noted = decisions_from_note(cli->arena, findings);
    if (noted && !is_told) {
        findings = findings_revised(cli->arena, findings, noted, NULL);
    } else if (options->layout.budget.is_set) {
        const struct layout layout = fit_budget(cli, options, guidance, subject, findings);
        if (!layout.findings)
            return failure;
        if (check_layout(cli, &layout) != STATUS_OK)
            return (struct examination){.status = STATUS_CHECK_FAILED};
        findings = program->has_supporting_objects
                       ? findings_revised(cli->arena, findings,
                                          decisions_within_budget(cli->arena, findings, layout.findings), NULL)
                       : layout.findings;
    }

    stopwatch_stage(cli->stopwatch, "auditing");
    struct audit *audit = audit_binary(cli->arena, findings, &options->demands);
    audit->is_counting =
        counting_build_id(subject->file.stripped ? subject->file.stripped->path : subject->file.symbols_path) != 0;
    audit->was_laid_out = noted != NULL;
    audit->misfits = value_or(misfits_from_note(cli->arena, findings),
                              options->counts_misfits ? findings->credits->misfit_samples : 0);
    const struct noted_calls calls = calls_from_note(cli->arena, findings);
    audit->changed_calls = calls.len ? describe_changed_calls(cli->arena, &calls) : NULL;
    audit_add_sources(audit, cli->arena, cli->diag, target.debug, options->top);
    return (struct examination){STATUS_OK, findings, audit};
}

static bool locate_both(struct cli *cli, struct audit_options *options, struct subject *current, struct subject *old)
{
    const struct string_vec objects = list_objects(cli);
    if (!locate(cli, current, cli->operands.items[0], options->debug_file, &objects) ||
        (options->baseline && !locate(cli, old, options->baseline, NULL, &objects)))
        return false;
    options->analysis.stripped = current->file.stripped;
    if (current->file.stripped)
        VEC_PUSH(cli->arena, options->analysis.other_binaries, cli->operands.items[0]);
    if (options->baseline) {
        VEC_PUSH(cli->arena, options->analysis.other_binaries, options->baseline);
        VEC_PUSH(cli->arena, cli->files_read, old->file.symbols_path);
    }
    list_guidance_files(cli->arena, &options->analysis, &cli->files_read);
    return true;
}

static struct bytes render(struct cli *cli, const struct audit_options *options, const struct audit *audit,
                           const struct audit *baseline)
{
    stopwatch_stage(cli->stopwatch, "making the report");
    const char *path = options->destination.path;
    const bool is_on_stdout = !path || strcmp(path, "-") == 0;
    const struct terminal_style style = {cli_color_on(cli, is_on_stdout ? STDOUT_FILENO : -1), options->top.value};
    struct buffer out = buffer_in(cli->arena);
    if (options->format == FORMAT_TABLE)
        put_audit_table(&out, audit, baseline, &style);
    else if (options->format == FORMAT_TSV)
        put_audit_tsv(&out, audit, baseline);
    else if (options->format == FORMAT_JSON)
        put_audit_json(&out, audit, baseline, cli->jobs);
    else
        put_audit_html(&out, audit, baseline, cli->jobs);
    return buffer_bytes(&out);
}

static int run(struct cli *cli)
{
    struct audit_options options = {.layout.ordering = ORDERING_INPUT};
    if (!parse_options(cli, &options))
        return cli->status;
    struct subject binary = {0};
    struct subject baseline = {0};
    if (!locate_both(cli, &options, &binary, &baseline) ||
        !check_pipeline_options(cli, &options.analysis, &options.layout))
        return STATUS_ERROR;
    const struct loaded_inputs loaded = load_inputs(&cli->runtime, &options.analysis, &binary.inputs);
    if (!loaded.guidance)
        return STATUS_ERROR;

    const struct examination current = examine(cli, &options, loaded.guidance, &binary, loaded.program);
    if (current.status != STATUS_OK)
        return (int)current.status;
    struct examination old = {.status = STATUS_OK};
    if (options.baseline) {
        stopwatch_stage(cli->stopwatch, "reading the baseline");
        old =
            examine(cli, &options, loaded.guidance, &baseline,
                    program_read_stripped(cli->arena, cli->diag, &baseline.inputs, baseline.file.stripped, cli->jobs));
    }
    if (old.status != STATUS_OK)
        return (int)old.status;

    warn_about_inputs(cli->diag, current.findings);
    if (!deliver(cli, &options.destination, current.findings->program, render(cli, &options, current.audit, old.audit)))
        return STATUS_ERROR;
    const bool is_placed = !options.check || check_placement(cli->arena, cli->diag, current.audit);
    enum status status =
        check_match(&cli->runtime, &options.analysis, current.findings, options.check ? SCOPE_PROGRAM : SCOPE_REPORT);
    if (status == STATUS_OK)
        status = check_block_fit(&cli->runtime, &options.analysis, current.findings, current.audit->misfits);
    return status == STATUS_OK && !is_placed ? STATUS_CHECK_FAILED : (int)status;
}

const struct command audit_command = {
    .name = "audit",
    .synopsis = "-p PROFILE [--check] [--baseline=BINARY] [--format=table|tsv|json|html] [-o FILE] BINARY [INPUT...]",
    .purpose = "Say where a linked file's hot code really is, whoever laid it out.",
    .run = run,
};
