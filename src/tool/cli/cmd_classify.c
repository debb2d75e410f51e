#include "layout/summary/notes.h"
#include "tool/cli/commands.h"
#include "tool/cli/destination.h"
#include "tool/cli/steps.h"
#include "tool/report/classes.h"

static int run(struct cli *cli)
{
    static void (*const writers[])(struct buffer *, const struct findings *) = {put_class_table, put_class_tsv,
                                                                                put_class_json};
    struct analysis_options analysis_options = {0};
    struct layout_options layout_options = {.ordering = ORDERING_INPUT};
    struct destination destination = {0};
    unsigned format = 0;
    cli_choice(cli, "format", "table|tsv|json", &format, "a table for people, or TSV or JSON for programs");
    declare_destination_options(cli, &destination);
    declare_analysis_options(cli, &analysis_options);
    declare_budget_options(cli, &layout_options);
    if (!cli_parse(cli))
        return cli->status;

    const struct findings *analysed = analyse_operands(cli, &analysis_options, &layout_options);
    if (!analysed)
        return STATUS_ERROR;
    const struct layout layout = lay_out(&cli->runtime, &layout_options, analysed);
    if (check_layout(cli, &layout) != STATUS_OK)
        return STATUS_CHECK_FAILED;
    const struct findings *findings = layout.findings;
    struct buffer out = buffer_in(cli->arena);
    writers[format](&out, findings);
    if (!deliver(cli, &destination, findings->program, buffer_bytes(&out)))
        return STATUS_ERROR;

    warn_about_inputs(cli->diag, findings);
    note_findings(cli->diag, findings);
    note_obstacles(cli->diag, findings, layout.plan, false);
    return (int)check_match(&cli->runtime, &analysis_options, findings, SCOPE_PART);
}

const struct command classify_command = {
    .name = "classify",
    .synopsis = "-p PROFILE [--format=table|tsv|json] INPUT...",
    .purpose = "List each function's class, and why.",
    .run = run,
};
