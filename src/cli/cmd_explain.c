#include "cli/commands.h"
#include "cli/destination.h"
#include "cli/layout.h"
#include "report/explain.h"

static int run(struct cli *cli)
{
    struct analysis_options analysis = {.wants_all_inlining = true};
    struct layout_options layout = {.ordering = ORDERING_INPUT};
    struct destination destination = {0};
    struct string_vec queries = {0};
    cli_list(cli, NULL, "function", "NAME|GUID", &queries, "a symbol, a demangled name or a GUID; may be repeated");
    declare_destination_options(cli, &destination);
    declare_analysis_options(cli, &analysis);
    declare_budget_options(cli, &layout);
    if (!cli_parse(cli))
        return cli->status;
    if (queries.len == 0)
        return status_of(cli_usage_error(cli, "no function given; use --function=NAME"));

    struct findings findings;
    if (!analyse(cli, &analysis, &cli->operands, &findings))
        return STATUS_ERROR;
    const struct plan *plan = make_plan(cli, &layout, &findings);
    if (!plan)
        return cli->status;
    struct buffer out = buffer_in(cli->arena);
    for (size_t i = 0; i < queries.len; i++)
        if (!put_explanation(&out, &findings, plan, queries.items[i]))
            return status_of(
                diag_error(cli->diag, "there is no function '%s' in the inputs or in %s; 'hotcold classify' lists them",
                           queries.items[i], findings.profile->label));
    if (!deliver(cli, &destination, findings.program, buffer_bytes(&out)))
        return STATUS_ERROR;
    return check_match(cli, &analysis, &findings, NO_MATCH_IS_WARNING);
}

const struct command explain_command = {
    .name = "explain",
    .synopsis = "-p PROFILE --function=NAME|GUID INPUT...",
    .purpose = "Show one function's evidence, the rule that decided, and its callers and callees.",
    .run = run,
};
