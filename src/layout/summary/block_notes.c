#include "layout/summary/block_notes.h"

#include "base/table.h"
#include "layout/summary/name_list.h"
#include "rewrite/instrument/counters.h"

/* The functions that met one obstacle, or none. */
struct obstacle_total {
    enum obstacle obstacle;
    size_t functions;
    size_t lifted;
    uint64_t weight;
    uint64_t heaviest_weight;
    const struct function *heaviest;
    uint64_t sizes[PART_COUNT];
};

static int compare_totals(const void *left, const void *right)
{
    const struct obstacle_total *a = left;
    const struct obstacle_total *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->obstacle, b->obstacle);
}

/* Returns the whole weight. */
static uint64_t total_by_obstacle(struct obstacle_total totals[OBSTACLE_COUNT], const struct block_outcome *outcome,
                                  const struct findings *findings)
{
    uint64_t whole = 0;
    for (size_t i = 0; i < outcome->program->function_count; i++) {
        const struct function *function = &outcome->program->functions[i];
        if (function->body != i || !outcome->is_wanted[i])
            continue;
        const struct function_result *result = &outcome->results[i];
        const uint64_t weight = findings ? evidence_of(findings->credits, i)->samples : 1;
        struct obstacle_total *total = &totals[result->obstacle];
        total->obstacle = result->obstacle;
        total->functions++;
        total->lifted += result->treatment != TREATMENT_STAYS;
        accumulate(&total->weight, weight);
        accumulate(&whole, weight);
        for (size_t part = 0; part < PART_COUNT; part++)
            total->sizes[part] += result->sizes[part];
        if (!total->heaviest || weight > total->heaviest_weight) {
            total->heaviest = function;
            total->heaviest_weight = weight;
        }
    }
    return whole;
}

static const char *remedy(enum obstacle obstacle)
{
    switch (obstacle) {
    case OBSTACLE_NO_COUNTS:
        return "; 'hotcold link --instrument' gives them";
    case OBSTACLE_STALE_COUNTS:
        return "; record the profile again";
    case OBSTACLE_DEBUG_INFO:
    case OBSTACLE_SPLIT_DWARF:
        return "; -Wl,-S leaves it out";
    default:
        return "";
    }
}

void note_blocks(struct diag *diag, const struct block_outcome *outcome, const struct findings *findings)
{
    struct arena *arena = arena_new();
    struct obstacle_total totals[OBSTACLE_COUNT] = {0};
    const uint64_t whole = total_by_obstacle(totals, outcome, findings);
    const struct obstacle_total *done = &totals[OBSTACLE_NONE];
    const char *unit = findings ? "samples" : "functions";
    diag_note(diag, "blocks: rewrote %zu function%s, with %.2f%% of the %s: %s stay in place and %s are split off",
              done->functions, plural(done->functions), percent_of(done->weight, whole), unit,
              format_size(arena, done->sizes[PART_HOT]), format_size(arena, done->sizes[PART_COLD]));
    sort_items(totals + 1, OBSTACLE_COUNT - 1, sizeof *totals, compare_totals);
    for (const struct obstacle_total *total = totals + 1; total < totals + OBSTACLE_COUNT; total++) {
        if (total->functions == 0)
            continue;
        diag_note(diag, "blocks: left %zu function%s alone, with %.2f%% of the %s%s, such as %s: %s%s",
                  total->functions, plural(total->functions), percent_of(total->weight, whole), unit,
                  total->lifted ? arena_printf(arena, " (%zu lifted whole)", total->lifted) : "",
                  display_name(arena, total->heaviest->name->text), obstacle_text(total->obstacle),
                  remedy(total->obstacle));
    }
    arena_free(arena);
}

const char *describe_blocks(struct arena *arena, const struct block_outcome *outcome, size_t function)
{
    const struct function_result *result = &outcome->results[function];
    if (!outcome->is_wanted[function])
        return "left alone: it was not seen to run";
    if (result->obstacle)
        return arena_printf(arena, "left alone%s: %s%s",
                            result->treatment == TREATMENT_STAYS ? "" : ", but lifted whole out of its section",
                            obstacle_text(result->obstacle), remedy(result->obstacle));
    const char *hot = format_size(arena, result->sizes[PART_HOT]);
    return result->sizes[PART_COLD] ? arena_printf(arena, "reordered; %s stay in place and %s are split off", hot,
                                                   format_size(arena, result->sizes[PART_COLD]))
                                    : arena_printf(arena, "reordered, in %s; there is too little to split off", hot);
}

bool note_counters(struct diag *diag, const struct block_outcome *outcome)
{
    struct arena *arena = arena_new();
    struct obstacle_total totals[OBSTACLE_COUNT] = {0};
    total_by_obstacle(totals, outcome, NULL);
    uint64_t slots = 0;
    for (size_t i = 0; i < outcome->program->object_count; i++)
        slots += outcome->counters[i].slot_count;
    const size_t done = totals[OBSTACLE_NONE].functions;
    diag_note(diag, "instrumented %zu function%s, with %s of counters; run the program under 'hotcold record'", done,
              plural(done), format_size(arena, slots * sizeof(uint64_t)));
    sort_items(totals + 1, OBSTACLE_COUNT - 1, sizeof *totals, compare_totals);
    for (const struct obstacle_total *total = totals + 1; total < totals + OBSTACLE_COUNT; total++)
        if (total->functions)
            diag_note(diag, "only calls are counted for %zu function%s, such as %s: %s", total->functions,
                      plural(total->functions), display_name(arena, total->heaviest->name->text),
                      obstacle_text(total->obstacle));
    arena_free(arena);
    return done > 0 || totals[1].obstacle != OBSTACLE_MACHINE;
}
