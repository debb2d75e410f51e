#include "layout/summary/findings.h"

#include <inttypes.h>

#include "base/demangle.h"

void total_by_class(const struct findings *findings, struct class_total totals[HEAT_COUNT])
{
    memset(totals, 0, HEAT_COUNT * sizeof *totals);
    for (size_t i = 0; i < findings->program->function_count; i++) {
        if (findings->program->functions[i].body != i)
            continue;
        struct class_total *total = &totals[findings->decisions[i].heat];
        total->functions++;
        accumulate(&total->bytes, findings->program->functions[i].size);
        accumulate(&total->samples, evidence_of(findings->credits, i)->samples);
    }
}

const char *display_name(struct arena *arena, const char *symbol)
{
    struct buffer text = buffer_in(arena);
    return demangle(&text, symbol, DEMANGLE_FULL);
}

const char *display_profile_name(struct arena *arena, const struct profile *profile, uint32_t name)
{
    return display_name(arena, profile_name_text(arena, profile, name));
}

const char *describe_sample_kinds(struct arena *arena, const struct credits *credits)
{
    const uint64_t *samples = credits->samples_by_kind;
    const uint64_t total = credits->total_samples;
    return arena_printf(arena, "%.1f%% matched, %.1f%% inlined into callers, %.1f%% defined elsewhere, %.1f%% gone%s",
                        percent_of(samples[SAMPLES_MATCHED], total), percent_of(samples[SAMPLES_INLINED], total),
                        percent_of(samples[SAMPLES_EXTERNAL], total), percent_of(samples[SAMPLES_GONE], total),
                        describe_rare_sample_kinds(arena, credits));
}

const char *describe_thresholds(struct arena *arena, const struct thresholds *thresholds)
{
    if (thresholds->has_cold)
        return arena_printf(arena, "hot >= %" PRIu64 ", cold <= %" PRIu64, thresholds->hot, thresholds->cold);
    return arena_printf(arena, "hot >= %" PRIu64 "; too few samples to call anything cold", thresholds->hot);
}

const char *const sample_kind_keys[SAMPLE_KIND_COUNT] = {"matched", "inlined",          "external",
                                                         "gone",    "presumed_inlined", "other_files"};

const char *describe_rare_sample_kinds(struct arena *arena, const struct credits *credits)
{
    const uint64_t *samples = credits->samples_by_kind;
    struct buffer text = buffer_in(arena);
    if (samples[SAMPLES_PRESUMED])
        buffer_printf(&text, ", %.1f%% either inlined or gone",
                      percent_of(samples[SAMPLES_PRESUMED], credits->total_samples));
    /* The start-up files always have a few. */
    if (samples[SAMPLES_FOREIGN] > credits->total_samples / 1000)
        buffer_printf(
            &text, "; not counting the %.1f%% of the profile that is of other files",
            percent_of(samples[SAMPLES_FOREIGN], add_saturating(credits->total_samples, samples[SAMPLES_FOREIGN])));
    return buffer_text(&text);
}
