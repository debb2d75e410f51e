#include "report/show.h"

#include <inttypes.h>

#include "base/escape.h"
#include "base/table.h"
#include "report/findings.h"

struct function_total {
    uint32_t name;
    uint64_t guid;
    uint64_t samples;
    uint64_t head;
};

static const char *describe_flags(struct arena *arena, const struct profile *profile)
{
    bool is_nested = false;
    bool has_guids = false;
    for (size_t i = 0; i < profile->node_count; i++) {
        is_nested |= profile->nodes[i].kind == NODE_INLINEE;
        has_guids |= !profile->names[profile->nodes[i].name].text;
    }
    const struct profile_flags *flags = &profile->flags;
    const struct {
        bool is_set;
        const char *word;
    } traits[] = {
        {flags->has_contexts, "context-sensitive"},
        {is_nested, "nested"},
        {!flags->has_contexts && !is_nested, "flat"},
        {flags->is_preinlined, "preinlined"},
        {flags->has_probes, "pseudo-probes"},
        {has_guids, "MD5 names"},
        {flags->is_partial, "partial"},
        {flags->has_fs_discriminators, "flow-sensitive discriminators"},
        {profile->counts[COUNT_VTABLE].len > 0, "vtables"},
        {profile->symbol_list_len > 0, "symbol list"},
    };
    struct buffer text = buffer_in(arena);
    for (size_t i = 0; i < COUNT_OF(traits); i++)
        if (traits[i].is_set)
            buffer_printf(&text, "%s%s", text.len ? ", " : "", traits[i].word);
    return buffer_text(&text);
}

static void number_row(struct table *table, const char *label, uint64_t value)
{
    table_cell(table, "%s:", label);
    table_cell(table, "%" PRIu64, value);
}

static void put_facts(struct buffer *out, const struct profile *profile, const struct summary *summary,
                      const struct thresholds *thresholds)
{
    size_t records = 0;
    for (size_t i = 0; i < profile->node_count; i++)
        records += profile->nodes[i].has_data && profile->nodes[i].kind != NODE_INLINEE;
    struct table table = table_new(out->arena, "ll");
    table_cell(&table, "format:");
    table_cell(&table, "%s", profile->format);
    table_cell(&table, "flags:");
    table_cell(&table, "%s", describe_flags(out->arena, profile));
    number_row(&table, "functions", summary->num_functions);
    number_row(&table, "records", records);
    number_row(&table, "call targets", profile->counts[COUNT_CALL].len);
    number_row(&table, "counts", summary->num_counts);
    number_row(&table, "total count", summary->total_count);
    number_row(&table, "largest count", summary->max_count);
    number_row(&table, "hot threshold", thresholds->hot);
    table_cell(&table, "cold threshold:");
    table_cell(&table, "%" PRIu64 "%s", thresholds->cold,
               thresholds->has_cold ? "" : " (not applied: the counts sum to under a million)");
    table_render(&table, out, "  ");
}

static void put_cutoffs(struct buffer *out, const struct summary *summary)
{
    struct table table = table_new(out->arena, "rrr");
    table_heading(&table, "cutoff|min count|counts");
    for (size_t i = 0; i < summary->entry_count; i++) {
        table_cell(&table, "%g%%", 100.0 * summary->entries[i].cutoff / CUTOFF_SCALE);
        table_cell(&table, "%" PRIu64, summary->entries[i].min_count);
        table_cell(&table, "%" PRIu64, summary->entries[i].num_counts);
    }
    buffer_put_char(out, '\n');
    table_render(&table, out, "  ");
}

static int compare_totals(const void *left, const void *right)
{
    const struct function_total *a = left;
    const struct function_total *b = right;
    return a->samples != b->samples ? COMPARE(b->samples, a->samples) : COMPARE(a->guid, b->guid);
}

static void put_hottest(struct buffer *out, const struct profile *profile, uint64_t top)
{
    struct arena *arena = out->arena;
    const uint64_t *samples = profile_node_samples(arena, profile);
    const bool *duplicated = profile_duplicated_nodes(arena, profile);
    struct function_total *totals = ARENA_ARRAY(arena, struct function_total, profile->name_count);
    uint64_t all = 0;
    for (size_t i = 0; i < profile->node_count; i++) {
        struct function_total *total = &totals[profile->nodes[i].name];
        total->name = profile->nodes[i].name;
        total->guid = profile->names[total->name].guid;
        accumulate(&total->samples, duplicated[i] ? 0 : samples[i]);
        accumulate(&all, duplicated[i] ? 0 : samples[i]);
        accumulate(&total->head, profile->nodes[i].head);
    }
    sort_items(totals, profile->name_count, sizeof *totals, compare_totals);

    struct table table = table_new(arena, "rrrl");
    table_heading(&table, "share|samples|entries|function");
    for (size_t i = 0; i < profile->name_count && i < top && totals[i].samples; i++) {
        table_cell(&table, "%.1f%%", percent_of(totals[i].samples, all));
        table_cell(&table, "%" PRIu64, totals[i].samples);
        table_cell(&table, "%" PRIu64, totals[i].head);
        table_cell(&table, "%s", display_profile_name(arena, profile, totals[i].name));
    }
    buffer_put_char(out, '\n');
    table_render(&table, out, "  ");
}

void put_profile_overview(struct buffer *out, const struct profile *profile, const struct show_options *options)
{
    const struct summary *summary =
        profile->stored_summary ? profile->stored_summary : summary_compute(out->arena, profile, options->jobs);
    const struct thresholds thresholds = thresholds_for(profile, summary, &options->thresholds);
    put_printable(out, str_of(profile->label));
    buffer_put_char(out, '\n');
    put_facts(out, profile, summary, &thresholds);
    if (options->with_cutoffs)
        put_cutoffs(out, summary);
    if (options->top)
        put_hottest(out, profile, options->top);
}
