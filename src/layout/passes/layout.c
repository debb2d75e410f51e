#include "layout/passes/layout.h"

#include <assert.h>

#include "layout/functions/ordering.h"

static const struct findings *fit_budget(const struct runtime *runtime, const struct layout_options *options,
                                         const struct findings *findings, const struct constraints *constraints,
                                         const struct references *references)
{
    const uint64_t reserve = min_u64(options->budget.value, add_saturating(options->reserve.value, options->overhead));
    const struct budget_request request = {{options->budget.value, reserve, options->reserve.is_set},
                                           findings->credits,
                                           findings->decisions,
                                           constraints,
                                           references};
    stopwatch_stage(runtime->stopwatch, "fitting the budget");
    const struct budget_outcome *outcome = apply_budget(runtime->arena, &request);
    return findings_revised(runtime->arena, findings, outcome->decisions, outcome);
}

static const struct constant_sections *find_startup_constants(const struct runtime *runtime,
                                                              const struct findings *findings)
{
    const struct program *program = findings->program;
    bool *has_run = ARENA_ARRAY(runtime->arena, bool, program->section_count);
    for (size_t i = 0; i < program->function_count; i++)
        has_run[program->functions[i].section] |= startup_rank(findings->startup, &program->functions[i]) != NO_INDEX;
    return find_constants(runtime->arena, runtime->diag, program, has_run, runtime->jobs);
}

struct layout lay_out(const struct runtime *runtime, const struct layout_options *options,
                      const struct findings *findings)
{
    struct arena *arena = runtime->arena;
    const struct program *program = findings->program;
    stopwatch_stage(runtime->stopwatch, "finding sections that are tied");
    struct constraint_request request = options->constraints;
    request.may_be_far |= options->budget.is_set;
    const struct ties ties = ties_read(arena, runtime->diag, program, runtime->jobs);
    struct constraints constraints = constraints_from_ties(arena, program, &ties, &request);
    struct references references = {0};
    if (request.may_be_far && !program->first_linked) {
        references = references_read(arena, runtime->diag, program, NULL, runtime->jobs);
        if (!options->boot.runs_where_loaded)
            constraints.runs_at_boot = find_boot_code(arena, runtime->diag, program, &references, &options->boot);
    }
    if (options->budget.is_set)
        findings = fit_budget(runtime, options, findings, &constraints, &references);
    if (findings->budget && !findings->budget->use.fits)
        return (struct layout){findings, NULL};

    stopwatch_stage(runtime->stopwatch, "ordering");
    struct plan *regions = ARENA_NEW(arena, struct plan);
    *regions = *plan_regions(arena, &(struct plan_request){findings->credits, findings->decisions, &constraints,
                                                           findings->startup, options->gathers_rare_code});
    regions->is_budgeted = findings->budget != NULL;
    regions->constants = findings->startup ? find_startup_constants(runtime, findings) : NULL;
    const struct plan *plan = regions;
    if (options->ordering != ORDERING_INPUT)
        plan = plan_by_calls(arena, runtime->diag, plan, findings->credits, runtime->jobs);
    return (struct layout){findings, plan_gathered(arena, plan_by_first_use(arena, plan))};
}
