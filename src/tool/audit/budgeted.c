#include "tool/audit/budgeted.h"

#include "base/str_map.h"

const struct decision *decisions_within_budget(struct arena *arena, const struct findings *linked,
                                               const struct findings *objects)
{
    /* Statics of one name cannot be told apart here, so they count as hot only if the budget chose them all. */
    struct str_map chosen = str_map_in(arena);
    for (uint32_t i = 0; i < objects->program->function_count; i++) {
        const struct function *function = &objects->program->functions[i];
        if (!function->is_overridden &&
            (!str_map_has(&chosen, name_str(function->name)) || objects->decisions[i].heat != HEAT_HOT))
            str_map_set(&chosen, name_str(function->name), i);
    }
    struct decision *decisions = ARENA_ARRAY(arena, struct decision, linked->program->function_count);
    for (size_t i = 0; i < linked->program->function_count; i++) {
        const uint32_t original = str_map_get(&chosen, name_str(linked->program->functions[i].name));
        decisions[i] = linked->decisions[i];
        if (original != NO_INDEX && objects->decisions[original].heat == HEAT_HOT)
            decisions[i] = objects->decisions[original];
        else if (decisions[i].heat == HEAT_HOT)
            decisions[i] = (struct decision){HEAT_NEUTRAL, REASON_BUDGET, NO_INDEX};
    }
    return decisions;
}
