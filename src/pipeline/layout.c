#include "pipeline/layout.h"

#include <assert.h>

#include "order/ordering.h"

static const struct findings *fit_budget(const struct runtime *runtime, const struct layout_options *options,
                                         const struct findings *findings)
{
    const struct budget budget = {options->budget.value, options->reserve.value};
    assert(budget.reserve <= budget.size);
    stopwatch_stage(runtime->stopwatch, "fitting the budget");
    const struct budget_outcome *outcome = apply_budget(runtime->arena, findings->credits, findings->decisions, budget);
    return findings_revised(runtime->arena, findings, outcome->decisions, outcome);
}

struct layout lay_out(const struct runtime *runtime, const struct layout_options *options,
                      const struct findings *findings)
{
    if (options->budget.is_set)
        findings = fit_budget(runtime, options, findings);
    if (findings->budget && !findings->budget->use.fits)
        return (struct layout){findings, NULL};

    stopwatch_stage(runtime->stopwatch, "ordering");
    struct plan *plan = ARENA_NEW(runtime->arena, struct plan);
    *plan = *plan_regions(runtime->arena, findings->credits, findings->decisions);
    plan->is_budgeted = findings->budget != NULL;
    if (options->ordering == ORDERING_INPUT)
        return (struct layout){findings, plan};
    return (struct layout){findings,
                           plan_by_calls(runtime->arena, runtime->diag, plan, findings->credits, runtime->jobs)};
}
