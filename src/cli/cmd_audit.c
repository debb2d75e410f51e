#include <unistd.h>

#include "audit/binary.h"
#include "audit/budgeted.h"
#include "audit/data.h"
#include "audit/html.h"
#include "audit/terminal.h"
#include "audit/verdict.h"
#include "cli/commands.h"
#include "cli/destination.h"
#include "cli/layout.h"
#include "cli/values.h"
#include "report/notes.h"

enum format { FORMAT_TABLE, FORMAT_TSV, FORMAT_JSON, FORMAT_HTML };

struct audit_options {
    struct analysis_options analysis;
    struct layout_options layout;
    struct destination destination;
    struct demands demands;
    struct optional max_spread;
    struct optional top;
    const char *baseline;
    const char *debug_file;
    unsigned format; /* an enum format */
    bool check;
};

/* One of the two binaries, and what is known of it so far. */
struct subject {
    struct audited_file file;
    struct string_vec inputs;
    struct findings findings;
    struct audit *audit;
};

static bool parse_options(struct cli *cli, struct audit_options *options)
{
    cli_flag(cli, NULL, "check", &options->check, "exit with status 1 if the hot code is scattered");
    cli_number(cli, OPTION_RATIO, "max-spread", &options->max_spread,
               "pages that hot code may cover, over those it needs (default 1.25); implies --check");
    cli_list(cli, NULL, "expect-section", "NAME", &options->demands.sections,
             "hot code must lie in this section, or in one of several; implies --check");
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

static bool check_program(const struct cli *cli, const struct subject *subject)
{
    const struct program *program = subject->findings.program;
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

static bool follow_budget(struct cli *cli, const struct audit_options *options, struct subject *subject)
{
    if (!options->layout.budget.is_set && !options->layout.reserve.is_set)
        return true;
    if (!subject->findings.program->has_supporting_objects)
        return make_plan(cli, &options->layout, &subject->findings) != NULL;
    const struct string_vec paths = {subject->inputs.items + 1, subject->inputs.len - 1};
    struct findings objects = subject->findings;
    objects.program = program_read(cli->arena, cli->diag, &paths, cli->jobs);
    if (!objects.program)
        return false;
    resolve_and_classify(cli, &options->analysis, &objects);
    if (!make_plan(cli, &options->layout, &objects))
        return false;
    subject->findings.verdicts = verdicts_within_budget(cli->arena, &subject->findings, &objects);
    return true;
}

static bool examine(struct cli *cli, const struct audit_options *options, struct subject *subject)
{
    struct findings *findings = &subject->findings;
    if (!findings->program || !check_program(cli, subject))
        return false;
    findings->program = with_stripped_code(cli->arena, findings->program, &subject->file);
    struct program_debug *debug = program_debug_new(cli->arena, findings->program, subject->file.debug_file, cli->jobs);
    resolve_with_debug(cli, &options->analysis, findings, debug);
    if (findings->credits->sampled_bodies == 0)
        return diag_error(cli->diag, "%s: the profile matches no function in %s; was it recorded on another program?",
                          findings->profile->label, findings->program->first_linked->label);
    if (!follow_budget(cli, options, subject))
        return false;

    stopwatch_stage(cli->stopwatch, "auditing");
    subject->audit = audit_binary(cli->arena, findings, &options->demands);
    audit_add_sources(subject->audit, cli->arena, cli->diag, debug, options->top);
    return true;
}

static bool examine_both(struct cli *cli, struct audit_options *options, struct subject *current, struct subject *old)
{
    const struct string_vec objects = list_objects(cli);
    if (!locate(cli, current, cli->operands.items[0], options->debug_file, &objects) ||
        (options->baseline && !locate(cli, old, options->baseline, NULL, &objects)))
        return false;
    if (current->file.stripped)
        VEC_PUSH(cli->arena, options->analysis.other_binaries, cli->operands.items[0]);
    if (options->baseline) {
        VEC_PUSH(cli->arena, options->analysis.other_binaries, options->baseline);
        VEC_PUSH(cli->arena, cli->files_read, old->file.symbols_path);
    }
    if (!read_profile_and_inputs(cli, &options->analysis, &current->inputs, &current->findings))
        return false;
    old->findings = current->findings;
    if (!examine(cli, options, current))
        return false;
    if (!options->baseline)
        return true;
    stopwatch_stage(cli->stopwatch, "reading the baseline");
    old->findings.program = program_read(cli->arena, cli->diag, &old->inputs, cli->jobs);
    return examine(cli, options, old);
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
    struct subject current = {0};
    struct subject old = {0};
    if (!parse_options(cli, &options) || !examine_both(cli, &options, &current, &old))
        return cli->status;
    warn_about_inputs(cli->diag, current.findings.program, !options.analysis.ignore_attributes);
    if (!deliver(cli, &options.destination, current.findings.program, render(cli, &options, current.audit, old.audit)))
        return STATUS_ERROR;

    const bool is_placed = !options.check || check_placement(cli->arena, cli->diag, current.audit);
    const int status = check_match(cli, &options.analysis, &current.findings, NO_MATCH_IS_ERROR);
    return status == STATUS_OK && !is_placed ? STATUS_CHECK_FAILED : status;
}

const struct command audit_command = {
    .name = "audit",
    .synopsis = "-p PROFILE [--check] [--baseline=BINARY] [--format=table|tsv|json|html] [-o FILE] BINARY [INPUT...]",
    .purpose = "Say where a linked file's hot code really is, whoever laid it out.",
    .run = run,
};
