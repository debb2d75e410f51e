#include "layout/summary/budget_notes.h"

#include <elf.h>
#include <inttypes.h>

#include "layout/summary/name_list.h"

static const char *describe_size(struct arena *arena, const struct budget *budget)
{
    if (!budget->reserve)
        return arena_printf(arena, "%" PRIu64 " bytes", budget->size);
    return arena_printf(arena, "%" PRIu64 " bytes (%" PRIu64 " less %" PRIu64 " reserved)",
                        budget->size - budget->reserve, budget->size, budget->reserve);
}

static const char *describe_cover(struct arena *arena, const struct budget_use *use, uint64_t total_samples)
{
    return use->fits ? arena_printf(arena, "would cover %.1f%%", percent_of(use->samples, total_samples))
                     : "would not hold what attributes and rules make hot";
}

void note_budget(struct diag *diag, const struct findings *findings)
{
    const struct budget_outcome *outcome = findings->budget;
    const uint64_t total = findings->credits->total_samples;
    struct arena *arena = arena_new();
    diag_note(diag,
              "budget: %" PRIu64 " of %s used by %zu section%s, covering %.1f%% of the samples; half the budget %s, "
              "and twice %s",
              outcome->use.bytes, describe_size(arena, &outcome->budget), outcome->use.sections,
              plural(outcome->use.sections), percent_of(outcome->use.samples, total),
              describe_cover(arena, &outcome->with_half, total), describe_cover(arena, &outcome->with_twice, total));
    if (outcome->use.shortfall)
        diag_note(diag, "budget: the search was cut short; the best choice covers at most %.2g%% more of the samples",
                  percent_of(outcome->use.shortfall, total));
    if (outcome->veneers)
        diag_note(diag,
                  "budget: %" PRIu64
                  " bytes are left for the veneers of calls that leave the hot code; --reserve sets another amount",
                  outcome->veneers);
    arena_free(arena);
}

void report_overflow(struct diag *diag, const struct findings *findings)
{
    const struct budget_outcome *outcome = findings->budget;
    struct arena *arena = arena_new();
    struct name_list largest = name_list_in(arena);
    for (size_t i = 0; i < outcome->required.len; i++)
        name_list_add_section(&largest, findings->program, outcome->required.items[i]);
    const uint64_t excess = outcome->use.bytes - (outcome->budget.size - outcome->budget.reserve);
    diag_error(diag,
               "hot attributes and rules alone take %" PRIu64 " bytes, %" PRIu64 " more than the budget of %s; raise "
               "--budget, or drop some with --rules or --ignore-attributes. Largest first: %s",
               outcome->use.bytes, excess, describe_size(arena, &outcome->budget), name_list_text(&largest));
    arena_free(arena);
}
