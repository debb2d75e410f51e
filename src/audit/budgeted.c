#include "audit/budgeted.h"

const struct verdict *verdicts_within_budget(struct arena *arena, const struct findings *linked,
                                             const struct findings *objects)
{
    /* A name that only some of its statics won a place for cannot be demanded of any. */
    struct map chosen = map_in(arena);
    for (uint32_t i = 0; i < objects->program->function_count; i++) {
        const struct function *function = &objects->program->functions[i];
        if (!function->is_overridden &&
            (!map_has(&chosen, hash_str(name_str(function->name))) || objects->verdicts[i].heat != HEAT_HOT))
            map_set(&chosen, hash_str(name_str(function->name)), i);
    }
    struct verdict *verdicts = ARENA_ARRAY(arena, struct verdict, linked->program->function_count);
    for (size_t i = 0; i < linked->program->function_count; i++) {
        const uint32_t original = map_get(&chosen, hash_str(name_str(linked->program->functions[i].name)));
        verdicts[i] = linked->verdicts[i];
        if (original != NO_INDEX && objects->verdicts[original].heat == HEAT_HOT)
            verdicts[i] = objects->verdicts[original];
        else if (verdicts[i].heat == HEAT_HOT)
            verdicts[i] = (struct verdict){HEAT_NEUTRAL, REASON_BUDGET, NO_INDEX};
    }
    return verdicts;
}
