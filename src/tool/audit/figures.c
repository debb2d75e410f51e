#include "tool/audit/figures.h"

#include <inttypes.h>

#include "tool/audit/verdict.h"

static void add(struct figures *figures, enum figure_kind kind, const char *key, const char *value)
{
    VEC_PUSH(figures->arena, *figures, (struct figure){kind, key, value});
}

static void open_group(struct figures *figures, const char *key)
{
    add(figures, FIGURE_OPEN, key, NULL);
}

static void close_group(struct figures *figures)
{
    add(figures, FIGURE_CLOSE, NULL, NULL);
}

static void add_count(struct figures *figures, const char *key, uint64_t value)
{
    add(figures, FIGURE_LITERAL, key, arena_printf(figures->arena, "%" PRIu64, value));
}

static void add_ratio(struct figures *figures, const char *key, double part, uint64_t whole)
{
    add(figures, FIGURE_LITERAL, key, whole ? arena_printf(figures->arena, "%.6f", part / (double)whole) : NULL);
}

static void add_address(struct figures *figures, const char *key, uint64_t address, bool is_known)
{
    add(figures, FIGURE_TEXT, key, is_known ? arena_printf(figures->arena, "0x%" PRIx64, address) : NULL);
}

static void add_outcome(struct figures *figures, const char *key, bool is_asked, bool holds)
{
    add(figures, FIGURE_LITERAL, key, !is_asked ? NULL : holds ? "true" : "false");
}

static void add_total(struct figures *figures, const char *key, struct class_total total)
{
    open_group(figures, key);
    add_count(figures, "functions", total.functions);
    add_count(figures, "bytes", total.bytes);
    add_count(figures, "samples", total.samples);
    close_group(figures);
}

static void add_verdict(struct figures *figures, const struct audit *audit)
{
    const struct audit_verdict verdict = verdict_on(figures->arena, audit, NULL);
    add(figures, FIGURE_TEXT, "verdict", verdict.key);
    add(figures, FIGURE_TEXT, "summary", arena_printf(figures->arena, "%s: %s.", verdict.headline, verdict.reason));
    open_group(figures, "checks");
    add_outcome(figures, "passed", true, is_compact(audit) && is_in_expected_sections(audit) && matches_enough(audit));
    add_outcome(figures, "max_spread", true, is_compact(audit));
    add_outcome(figures, "min_match", audit->demands->min_match.is_set, matches_enough(audit));
    add_outcome(figures, "expect_section", audit->demands->sections.len > 0, is_in_expected_sections(audit));
    close_group(figures);
}

static void add_classes(struct figures *figures, const struct audit *audit)
{
    static const enum heat order[] = {HEAT_HOT, HEAT_NEUTRAL, HEAT_COLD};
    add_total(figures, "text", audit->text);
    open_group(figures, "classes");
    uint64_t unnamed = audit->text.bytes;
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        add_total(figures, heat_name(order[i]), audit->classes[order[i]]);
        unnamed -= min_u64(audit->classes[order[i]].bytes, unnamed);
    }
    add_total(figures, "unnamed", (struct class_total){.bytes = unnamed});
    close_group(figures);
}

static void add_hot_code(struct figures *figures, const struct audit *audit)
{
    open_group(figures, "hot");
    add_address(figures, "start", audit->hot_start, audit->hot_pages > 0);
    add_address(figures, "end", audit->hot_end, audit->hot_pages > 0);
    add_count(figures, "pages", audit->hot_pages);
    add_count(figures, "needed_pages", audit->needed_pages);
    add_count(figures, "allowed_pages", audit->allowed_pages);
    add_ratio(figures, "spread", (double)audit->hot_pages, audit->needed_pages);
    close_group(figures);
}

static void add_pages(struct figures *figures, const struct audit *audit)
{
    static const char *const keys[PAGE_SIZE_COUNT] = {"size_4k", "size_64k", "size_2m"};
    static const unsigned percents[] = {50, 90, 99};
    add_count(figures, "calls", audit->calls);
    open_group(figures, "pages");
    for (size_t i = 0; i < PAGE_SIZE_COUNT; i++) {
        open_group(figures, keys[i]);
        for (size_t k = 0; k < COUNT_OF(percents); k++) {
            open_group(figures, arena_printf(figures->arena, "p%u", percents[k]));
            add_count(figures, "used", audit->pages[i].used[percents[k]]);
            add_count(figures, "fewest", audit->pages[i].fewest[percents[k]]);
            close_group(figures);
        }
        add_ratio(figures, "calls_crossing", audit->pages[i].crossing_calls, audit->calls);
        close_group(figures);
    }
    close_group(figures);
}

static void add_startup(struct figures *figures, const struct audit *audit)
{
    static const char *const keys[STARTUP_PAGE_SIZES] = {"size_4k", "size_64k"};
    open_group(figures, "startup");
    add_count(figures, "functions", audit->startup.code.functions);
    add_count(figures, "bytes", audit->startup.code.bytes);
    for (size_t i = 0; i < STARTUP_PAGE_SIZES; i++) {
        open_group(figures, keys[i]);
        add_count(figures, "used", audit->startup.used[i]);
        add_count(figures, "fewest", audit->startup.fewest[i]);
        close_group(figures);
    }
    close_group(figures);
}

static void add_misplaced(struct figures *figures, const struct audit *audit)
{
    open_group(figures, "misplaced");
    for (size_t fault = FAULT_NONE + 1; fault < FAULT_COUNT; fault++)
        add_total(figures, fault_name((enum fault)fault), audit->faults[fault]);
    add_count(figures, "excused", audit->excused);
    close_group(figures);
}

static void add_profile(struct figures *figures, const struct findings *findings)
{
    const struct thresholds *thresholds = &findings->policy.thresholds;
    add(figures, FIGURE_TEXT, "profile", findings->profile->label);
    open_group(figures, "thresholds");
    add_count(figures, "hot", thresholds->hot);
    if (thresholds->has_cold)
        add_count(figures, "cold", thresholds->cold);
    else
        add(figures, FIGURE_LITERAL, "cold", NULL);
    close_group(figures);
    open_group(figures, "samples");
    add_count(figures, "total", findings->credits->total_samples);
    for (size_t kind = 0; kind < SAMPLE_KIND_COUNT; kind++)
        if (kind <= SAMPLES_GONE || findings->credits->samples_by_kind[kind])
            add_count(figures, sample_kind_keys[kind], findings->credits->samples_by_kind[kind]);
    close_group(figures);
}

struct figures list_figures(struct arena *arena, const struct audit *audit)
{
    struct figures figures = {.arena = arena};
    add(&figures, FIGURE_TEXT, "binary", audit->binary->label);
    add_verdict(&figures, audit);
    add_hot_code(&figures, audit);
    add_classes(&figures, audit);
    add_pages(&figures, audit);
    if (audit->findings->startup)
        add_startup(&figures, audit);
    add_misplaced(&figures, audit);
    add_profile(&figures, audit->findings);
    return figures;
}
