/* A comparison, for people and for programs. */
#include <math.h>

#include "base/json.h"
#include "base/table.h"
#include "tool/compare/compare.h"

static const struct {
    const char *key;
    const char *label;
} metrics[METRIC_COUNT] = {
    {"cpu_time", "CPU time"},
    {"wall_time", "wall time"},
    {"peak_memory", "peak memory"},
    {"page_faults", "page faults"},
    {"bytes_read", "bytes read"},
    {"itlb_misses", "iTLB misses"},
    {"l1i_misses", "L1 instruction misses"},
    {"branch_misses", "branch misses"},
};

static const char *const verdicts[] = {
    [VERDICT_NO_DIFFERENCE] = "no difference", [VERDICT_FASTER] = "faster", [VERDICT_SLOWER] = "slower"};

static const char *format_value(struct arena *arena, enum metric metric, double value)
{
    if (metric == METRIC_PEAK_MEMORY || metric == METRIC_BYTES_READ)
        return format_size(arena, (uint64_t)llround(value));
    if (metric > METRIC_WALL_TIME)
        return arena_printf(arena, "%.0f", value);
    return value < 1 ? arena_printf(arena, "%.2f ms", 1000 * value) : arena_printf(arena, "%.3f s", value);
}

void put_comparison_verdict(struct buffer *out, const struct comparison_result *result)
{
    const struct estimate estimate = result->estimates[result->basis];
    const char *const *programs = result->request->programs;
    const char *label = metrics[result->basis].label;
    const char *sentence =
        result->verdict == VERDICT_NO_DIFFERENCE
            ? arena_printf(
                  out->arena,
                  "No difference was found between %s and %s: the change in %s lies between %+.1f%% and %+.1f%%.",
                  programs[BEFORE], programs[AFTER], label, 100 * (estimate.low - 1), 100 * (estimate.high - 1))
            : arena_printf(out->arena, "%s is %s than %s: it takes %.1f%% %s %s.", programs[AFTER],
                           verdicts[result->verdict], programs[BEFORE], 100 * fabs(estimate.ratio - 1),
                           estimate.ratio < 1 ? "less" : "more", label);
    put_printable(out, str_of(sentence));
    buffer_put_char(out, '\n');
}

void put_comparison_table(struct buffer *out, const struct comparison_result *result)
{
    put_comparison_verdict(out, result);
    buffer_put_char(out, '\n');
    struct table table = table_new(out->arena, "lrrrr");
    table_heading(&table, arena_printf(out->arena, "%zu %srounds|before|after|ratio|99%% interval", result->rounds,
                                       result->request->is_cold ? "cold " : ""));
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        const struct estimate estimate = result->estimates[metric];
        if (!result->is_measured[metric])
            continue;
        table_cell(&table, "%s", metrics[metric].label);
        table_cell(&table, "%s", format_value(out->arena, metric, estimate.before));
        table_cell(&table, "%s", format_value(out->arena, metric, estimate.after));
        table_cell(&table, "%.3f", estimate.ratio);
        table_cell(&table, "%.3f to %.3f", estimate.low, estimate.high);
    }
    table_render(&table, out, "");
}

void put_comparison_json(struct buffer *out, const struct comparison_result *result)
{
    /* Two rounds that disagree give no bound, and JSON has no infinity. */
    static const double most = 1e300;
    buffer_put_char(out, '{');
    put_json_number(out, "version", 1);
    put_json_text(out, "verdict", verdicts[result->verdict]);
    put_json_text(out, "basis", metrics[result->basis].key);
    put_json_number(out, "rounds", result->rounds);
    put_json_bool(out, "outputs_differ", result->outputs_differ);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        static const char *const keys[] = {"before", "after", "ratio", "low", "high"};
        const struct estimate estimate = result->estimates[metric];
        if (!result->is_measured[metric])
            continue;
        const double values[] = {estimate.before, estimate.after, estimate.ratio, estimate.low,
                                 fmin(estimate.high, most)};
        put_json_open(out, "\n ", metrics[metric].key, '{');
        for (size_t i = 0; i < COUNT_OF(keys); i++)
            put_json_literal(out, keys[i], arena_printf(out->arena, "%.9g", values[i]));
        buffer_put_char(out, '}');
    }
    buffer_put(out, "}\n");
}
