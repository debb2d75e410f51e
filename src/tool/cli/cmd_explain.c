#include "layout/passes/blocks.h"
#include "tool/cli/commands.h"
#include "tool/cli/destination.h"
#include "tool/cli/steps.h"
#include "tool/cli/values.h"
#include "tool/report/explain.h"

static bool report_unknown(const struct cli *cli, const struct findings *findings, const char *query)
{
    const char *advice = "'hotcold classify' lists them";
    size_t best = 0;
    for (size_t i = 0; i < findings->program->function_count; i++) {
        const char *name = findings->program->functions[i].name->text;
        const size_t likeness = resemblance(str_of(query), name);
        if (likeness > best) {
            best = likeness;
            advice = arena_printf(cli->arena, "did you mean '%s'?", name);
        }
    }
    return diag_error(cli->diag, "there is no function '%s' in the inputs or in %s; %s", query,
                      findings->profile->label, advice);
}

static const struct block_outcome *try_blocks(struct cli *cli, const struct findings *findings)
{
    const struct block_job job = {.options.mode = BLOCKS_BY_PROFILE,
                                  .program = findings->program,
                                  .findings = findings,
                                  .exposures = find_uses(cli->arena, cli->diag, findings->program,
                                                         (struct outside_uses){0}, false, cli->runtime.jobs)};
    return lay_out_blocks(&cli->runtime, &job);
}

static int run(struct cli *cli)
{
    struct analysis_options analysis_options = {.wants_all_inlining = true};
    struct layout_options layout_options = {.ordering = ORDERING_INPUT};
    struct destination destination = {0};
    struct string_vec queries = {0};
    cli_list(cli, NULL, "function", "NAME|GUID", &queries, "a symbol, a demangled name or a GUID; may be repeated");
    bool wants_blocks = false;
    cli_flag(cli, NULL, "blocks", &wants_blocks, "say what link --blocks would do; a block profile implies it");
    declare_destination_options(cli, &destination);
    declare_analysis_options(cli, &analysis_options);
    declare_budget_options(cli, &layout_options);
    if (!cli_parse(cli))
        return cli->status;
    if (queries.len == 0)
        return status_of(cli_usage_error(cli, "no function given; use --function=NAME"));

    const struct findings *analysed = analyse_operands(cli, &analysis_options, &layout_options);
    if (!analysed)
        return STATUS_ERROR;
    const struct layout layout = lay_out(&cli->runtime, &layout_options, analysed);
    if (check_layout(cli, &layout) != STATUS_OK)
        return STATUS_CHECK_FAILED;
    const struct findings *findings = layout.findings;
    const bool has_blocks =
        (wants_blocks || has_block_counts(&findings->profile->blocks)) && !findings->program->first_linked;
    const struct block_outcome *blocks = has_blocks ? try_blocks(cli, findings) : NULL;
    struct buffer out = buffer_in(cli->arena);
    for (size_t i = 0; i < queries.len; i++)
        if (!put_explanation(&out, cli->diag, findings, layout.plan, blocks, queries.items[i]))
            return status_of(report_unknown(cli, findings, queries.items[i]));
    if (!deliver(cli, &destination, findings->program, buffer_bytes(&out)))
        return STATUS_ERROR;
    return (int)check_match(&cli->runtime, &analysis_options, findings, SCOPE_PART);
}

const struct command explain_command = {
    .name = "explain",
    .synopsis = "-p PROFILE --function=NAME|GUID INPUT...",
    .purpose = "Show one function's evidence, the rule that decided, and its callers and callees.",
    .run = run,
};
