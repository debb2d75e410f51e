#include "cli/layout.h"

#include <inttypes.h>

#include "order/ordering.h"
#include "report/budget_notes.h"

void declare_budget_options(struct cli *cli, struct layout_options *options)
{
    cli_number(cli, OPTION_SIZE, "budget", &options->budget,
               "make hot the code that covers the most samples within SIZE, such as 64K");
    cli_number(cli, OPTION_SIZE, "reserve", &options->reserve, "leave this much of the budget free, as for veneers");
}

void declare_layout_options(struct cli *cli, struct layout_options *options)
{
    cli_choice(cli, "sort", "calls|input", &options->ordering,
               "cluster sampled code by its calls, or keep the input order");
    declare_budget_options(cli, options);
}

void declare_alignment_option(struct cli *cli, struct optional *alignment)
{
    cli_number(cli, OPTION_SIZE, "align", alignment,
               "align both ends of the hot code, marked by __hot_start and __hot_end");
}

bool check_alignment(const struct cli *cli, struct optional alignment)
{
    const uint64_t largest = UINT64_C(1) << 30;
    const bool is_power_of_two = alignment.value && !(alignment.value & (alignment.value - 1));
    return !alignment.is_set || (is_power_of_two && alignment.value <= largest) ||
           cli_usage_error(cli, "--align takes a power of two up to 1G, such as 4K or 2M");
}

/* Returns the exit status so far. */
static int fit_budget(const struct cli *cli, const struct layout_options *options, struct findings *findings)
{
    const struct budget budget = {options->budget.value, options->reserve.value};
    if (!options->budget.is_set)
        return status_of(!options->reserve.is_set || cli_usage_error(cli, "--reserve needs --budget=SIZE"));
    if (budget.reserve > budget.size)
        return status_of(cli_usage_error(cli,
                                         "--reserve=%" PRIu64 " is more than the whole budget of %" PRIu64 " bytes",
                                         budget.reserve, budget.size));
    stopwatch_stage(cli->stopwatch, "fitting the budget");
    findings->budget = apply_budget(cli->arena, findings->credits, findings->verdicts, budget);
    if (!findings->budget->use.fits) {
        report_overflow(cli->diag, findings);
        return STATUS_CHECK_FAILED;
    }
    findings->verdicts = findings->budget->verdicts;
    return STATUS_OK;
}

const struct plan *make_plan(struct cli *cli, const struct layout_options *options, struct findings *findings)
{
    const int status = fit_budget(cli, options, findings);
    if (status != STATUS_OK) {
        cli->status = status;
        return NULL;
    }
    stopwatch_stage(cli->stopwatch, "ordering");
    struct plan *plan = ARENA_NEW(cli->arena, struct plan);
    *plan = *plan_regions(cli->arena, findings->credits, findings->verdicts);
    plan->is_budgeted = findings->budget != NULL;
    return options->ordering == ORDERING_CALLS
               ? plan_by_calls(cli->arena, cli->diag, plan, findings->credits, cli->jobs)
               : plan;
}

bool require_objects(const struct cli *cli, const struct program *program, const char *remedy)
{
    if (!program->first_linked)
        return true;
    return diag_error(cli->diag, "%s: this is a linked file, which has lost its input sections; %s",
                      program->first_linked->label, remedy);
}
