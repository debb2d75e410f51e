/* Totals and phrases that several reports make of the findings. */
#ifndef HOTCOLD_LAYOUT_SUMMARY_FINDINGS_H
#define HOTCOLD_LAYOUT_SUMMARY_FINDINGS_H

#include "layout/passes/analysis.h"

struct class_total {
    size_t functions; /* aliases and COMDAT copies count once */
    uint64_t bytes;
    uint64_t samples;
};

void total_by_class(const struct findings *findings, struct class_total totals[HEAT_COUNT]);

/* Demangled, and in the arena. */
const char *display_name(struct arena *arena, const char *symbol);
const char *display_profile_name(struct arena *arena, const struct profile *profile, uint32_t name);

/* "97.1% matched, 2.0% inlined into callers, 0.5% defined elsewhere, 0.4% gone". */
const char *describe_sample_kinds(struct arena *arena, const struct credits *credits);

/* The end of that text, which is empty for most profiles. */
const char *describe_rare_sample_kinds(struct arena *arena, const struct credits *credits);
/* As JSON and TSV call them. */
extern const char *const sample_kind_keys[SAMPLE_KIND_COUNT];
/* "hot >= 100, cold <= 1". */
const char *describe_thresholds(struct arena *arena, const struct thresholds *thresholds);

#endif
