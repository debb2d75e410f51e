#include "cli/commands.h"
#include "cli/destination.h"
#include "cli/layout.h"
#include "report/classes.h"
#include "report/notes.h"

static int run(struct cli *cli)
{
    static void (*const writers[])(struct buffer *, const struct findings *) = {put_class_table, put_class_tsv,
                                                                                put_class_json};
    struct analysis_options analysis = {0};
    struct layout_options layout = {.ordering = ORDERING_INPUT};
    struct destination destination = {0};
    unsigned format = 0;
    cli_choice(cli, "format", "table|tsv|json", &format, "a table for people, or TSV or JSON for programs");
    declare_destination_options(cli, &destination);
    declare_analysis_options(cli, &analysis);
    declare_budget_options(cli, &layout);
    if (!cli_parse(cli))
        return cli->status;

    struct findings findings;
    if (!analyse(cli, &analysis, &cli->operands, &findings))
        return STATUS_ERROR;
    const struct plan *plan = make_plan(cli, &layout, &findings);
    if (!plan)
        return cli->status;
    struct buffer out = buffer_in(cli->arena);
    writers[format](&out, &findings);
    if (!deliver(cli, &destination, findings.program, buffer_bytes(&out)))
        return STATUS_ERROR;

    warn_about_inputs(cli->diag, findings.program, !analysis.ignore_attributes);
    note_findings(cli->diag, &findings);
    note_obstacles(cli->diag, &findings, plan, false);
    return check_match(cli, &analysis, &findings, NO_MATCH_IS_WARNING);
}

const struct command classify_command = {
    .name = "classify",
    .synopsis = "-p PROFILE [--format=table|tsv|json] INPUT...",
    .purpose = "List each function's class, and why.",
    .run = run,
};
