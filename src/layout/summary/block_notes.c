#include "layout/summary/block_notes.h"

#include "base/table.h"
#include "layout/summary/name_list.h"
#include "rewrite/instrument/counters.h"

/* The functions that met one skip, or none. */
struct skip_total {
    enum skip skip;
    size_t functions;
    size_t moved;
    uint64_t weight;
    uint64_t heaviest_weight;
    const struct function *heaviest;
    uint64_t sizes[PART_COUNT];
};

static int compare_totals(const void *left, const void *right)
{
    const struct skip_total *a = left;
    const struct skip_total *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->skip, b->skip);
}

/* Returns the whole weight. */
static uint64_t total_by_skip(struct skip_total totals[SKIP_COUNT], const struct block_outcome *outcome,
                              const struct findings *findings)
{
    uint64_t whole = 0;
    for (size_t i = 0; i < outcome->program->function_count; i++) {
        const struct function *function = &outcome->program->functions[i];
        if (function->body != i || !outcome->is_wanted[i])
            continue;
        const struct function_result *result = &outcome->results[i];
        const uint64_t weight = findings ? evidence_of(findings->credits, i)->samples : 1;
        struct skip_total *total = &totals[result->skip];
        total->skip = result->skip;
        total->functions++;
        total->moved += result->treatment != TREATMENT_STAYS;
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

static const char *remedy(enum skip skip)
{
    switch (skip) {
    case SKIP_NO_COUNTS:
        return "; 'hotcold link --instrument' gives them";
    case SKIP_STALE_COUNTS:
        return "; record the profile again";
    case SKIP_DEBUG_INFO:
    case SKIP_SPLIT_DWARF:
        return "; -Wl,-S leaves it out";
    default:
        return "";
    }
}

static void note_fits(struct diag *diag, const struct credits *credits)
{
    const struct amendments *amendments = credits->args.amendments;
    size_t counts[FIT_NAMESAKE + 1] = {0};
    uint64_t changed = 0;
    for (size_t i = 0; amendments && i < amendments->fits.len; i++) {
        const struct body_fit *fit = &amendments->fits.items[i];
        counts[fit->fit] += fit->shape_count > 0;
        accumulate(&changed, fit->fit == FIT_MATCHED ? evidence_of(credits, fit->body)->samples : 0);
    }
    size_t renamed = 0;
    for (size_t i = 0; amendments && i < amendments->added.len; i++)
        renamed += amendments->added.items[i].kind == MATCH_CODE;
    if (counts[FIT_MATCHED])
        diag_note(diag,
                  "blocks: carried the counts over to %zu changed function%s, %zu of them renamed, with %.2f%% of the "
                  "samples; %.1f%% of all the counts no longer fit",
                  counts[FIT_MATCHED], plural(counts[FIT_MATCHED]), renamed,
                  percent_of(changed, credits->total_samples),
                  percent_of(credits->misfit_samples, credits->total_samples));
    if (counts[FIT_TIMED])
        diag_note(diag, "blocks: estimated the counts of %zu function%s from timer samples", counts[FIT_TIMED],
                  plural(counts[FIT_TIMED]));
    if (counts[FIT_CALLED])
        diag_note(diag, "blocks: guessed the counts of %zu function%s that the profile lacks, from the calls to them",
                  counts[FIT_CALLED], plural(counts[FIT_CALLED]));
}

struct noted_calls calls_of_outcome(struct arena *arena, const struct block_outcome *outcome)
{
    const struct function *functions = outcome->program->functions;
    struct noted_calls calls = {0};
    for (size_t i = 0; outcome->changes_calls && i < outcome->program->function_count; i++) {
        const struct function_result *result = &outcome->results[i];
        for (size_t k = 0; functions[i].body == i && k < result->call_count; k++) {
            const struct changed_call *call = &result->calls[k];
            VEC_PUSH(arena, calls,
                     (struct noted_call){symbol_guid(functions[i].name), symbol_guid(functions[call->callee].name),
                                         call->offset, call->is_guarded, call->is_inlined});
        }
    }
    return calls;
}

const char *describe_changed_calls(struct arena *arena, const struct noted_calls *calls)
{
    size_t guarded = 0;
    size_t inlined = 0;
    for (const struct noted_call *call = calls->items; call < VEC_END(*calls); call++) {
        guarded += call->is_guarded &&
                   (call == calls->items || call->caller != call[-1].caller || call->offset != call[-1].offset);
        inlined += call->is_inlined;
    }
    return arena_printf(arena, "made %zu indirect call%s direct, and inlined %zu call%s", guarded, plural(guarded),
                        inlined, plural(inlined));
}

void note_blocks(struct diag *diag, const struct block_outcome *outcome, const struct findings *findings)
{
    struct arena *arena = arena_new();
    struct skip_total totals[SKIP_COUNT] = {0};
    const uint64_t whole = total_by_skip(totals, outcome, findings);
    const struct skip_total *done = &totals[SKIP_NONE];
    const char *unit = findings ? "samples" : "functions";
    diag_note(diag, "blocks: rewrote %zu function%s, with %.2f%% of the %s: %s stay in place and %s are split off",
              done->functions, plural(done->functions), percent_of(done->weight, whole), unit,
              format_size(arena, done->sizes[PART_HOT]), format_size(arena, done->sizes[PART_COLD]));
    if (findings)
        note_fits(diag, findings->credits);
    if (outcome->changes_calls) {
        const struct noted_calls calls = calls_of_outcome(arena, outcome);
        diag_note(diag, "calls: %s", describe_changed_calls(arena, &calls));
    }
    sort_items(totals + 1, SKIP_COUNT - 1, sizeof *totals, compare_totals);
    for (const struct skip_total *total = totals + 1; total < totals + SKIP_COUNT; total++) {
        if (total->functions == 0)
            continue;
        diag_note(diag, "blocks: left %zu function%s alone, with %.2f%% of the %s%s, such as %s: %s%s",
                  total->functions, plural(total->functions), percent_of(total->weight, whole), unit,
                  total->moved ? arena_printf(arena, " (%zu moved in one piece)", total->moved) : "",
                  display_name(arena, total->heaviest->name->text), skip_text(total->skip), remedy(total->skip));
    }
    arena_free(arena);
}

const char *describe_blocks(struct arena *arena, const struct block_outcome *outcome, size_t function)
{
    const struct function_result *result = &outcome->results[function];
    if (!outcome->is_wanted[function])
        return "left alone: it was not seen to run";
    if (result->skip)
        return arena_printf(arena, "left alone%s: %s%s",
                            result->treatment == TREATMENT_STAYS ? "" : ", but moved to a section of its own",
                            skip_text(result->skip), remedy(result->skip));
    const char *hot = format_size(arena, result->sizes[PART_HOT]);
    return result->sizes[PART_COLD] ? arena_printf(arena, "reordered; %s stay in place and %s are split off", hot,
                                                   format_size(arena, result->sizes[PART_COLD]))
                                    : arena_printf(arena, "reordered, in %s; there is too little to split off", hot);
}

bool note_counters(struct diag *diag, const struct block_outcome *outcome)
{
    struct arena *arena = arena_new();
    struct skip_total totals[SKIP_COUNT] = {0};
    total_by_skip(totals, outcome, NULL);
    uint64_t slots = 0;
    for (size_t i = 0; i < outcome->program->object_count; i++)
        slots += outcome->counters[i].slot_count;
    const size_t done = totals[SKIP_NONE].functions;
    if (done)
        diag_note(diag, "instrumented %zu function%s, with %s of counters; run the program under 'hotcold record'",
                  done, plural(done), format_size(arena, slots * sizeof(uint64_t)));
    sort_items(totals + 1, SKIP_COUNT - 1, sizeof *totals, compare_totals);
    for (const struct skip_total *total = totals + 1; total < totals + SKIP_COUNT; total++)
        if (total->functions && !done)
            diag_error(diag, "no function can be instrumented; of %zu, such as %s: %s%s", total->functions,
                       display_name(arena, total->heaviest->name->text), skip_text(total->skip),
                       total->skip == SKIP_MACHINE ? "; record a profile with perf or callgrind instead"
                                                   : remedy(total->skip));
        else if (total->functions)
            diag_note(diag, "only calls are counted for %zu function%s, such as %s: %s", total->functions,
                      plural(total->functions), display_name(arena, total->heaviest->name->text),
                      skip_text(total->skip));
    arena_free(arena);
    if (!done && !totals[1].functions)
        diag_error(diag, "no function can be instrumented, since the link takes none from an object or an archive");
    return done > 0;
}
