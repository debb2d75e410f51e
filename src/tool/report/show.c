#include "tool/report/show.h"

#include <inttypes.h>

#include "base/json.h"
#include "base/table.h"
#include "layout/summary/findings.h"

enum { SCHEMA_VERSION = 1 };

struct function_total {
    uint32_t name;
    uint64_t guid;
    uint64_t samples;
    uint64_t head;
};

struct overview {
    const struct profile *profile;
    const struct summary *summary;
    struct thresholds thresholds;
    struct string_vec flags;
    size_t records;
    VEC(struct function_total) hottest;
    uint64_t samples;
};

enum block_total { NAMES, SHAPES, SAMPLED_SHAPES, RANGES, JUMPS, CALLS, FIRST_RUNS, TOTAL_COUNT };

static const struct {
    const char *label;
    const char *key;
} total_names[TOTAL_COUNT] = {
    {"names with blocks", "names"}, {"shapes", "shapes"},       {"sampled shapes", "sampled_shapes"},
    {"counted ranges", "ranges"},   {"counted jumps", "jumps"}, {"counted calls", "calls"},
    {"first runs", "first_runs"},
};

static void find_totals(const struct block_counts *blocks, size_t totals[TOTAL_COUNT])
{
    for (size_t i = 0; i < blocks->len; i++) {
        const struct function_counts *function = &blocks->functions[i];
        totals[NAMES] += i == 0 || function[-1].guid != function->guid;
        totals[SAMPLED_SHAPES] += function->is_sampled;
        totals[RANGES] += function->range_count;
        totals[JUMPS] += function->jump_count;
        totals[CALLS] += function->call_count;
    }
    totals[SHAPES] = blocks->len;
    totals[FIRST_RUNS] = blocks->first_run_count;
}

/* How many there are of each thing. This and the next add nothing if there are no block counts. */
static void add_block_rows(struct table *table, const struct block_counts *blocks)
{
    size_t totals[TOTAL_COUNT] = {0};
    find_totals(blocks, totals);
    for (size_t i = 0; i < TOTAL_COUNT; i++) {
        if (totals[i]) {
            table_cell(table, "%s:", total_names[i].label);
            table_cell(table, "%zu", totals[i]);
        }
    }
}

static void put_json_block_totals(struct buffer *out, const struct block_counts *blocks)
{
    if (!has_block_counts(blocks))
        return;
    size_t totals[TOTAL_COUNT] = {0};
    find_totals(blocks, totals);
    put_json_open(out, "\n ", "blocks", '{');
    for (size_t i = 0; i < TOTAL_COUNT; i++)
        put_json_number(out, total_names[i].key, totals[i]);
    buffer_put_char(out, '}');
}

static void start_row(struct table *table, const char *kind, uint64_t count, uint32_t from)
{
    table_cell(table, "%s", kind);
    table_cell(table, "%" PRIu64, count);
    table_cell(table, "0x%" PRIx32, from);
}

static void put_block_table(struct buffer *out, const struct profile *profile, const struct function_counts *function)
{
    struct table table = table_new(out->arena, "lrrl");
    table_heading(&table, "kind|count|from|to");
    for (size_t i = 0; i < function->range_count; i++) {
        start_row(&table, "range", function->ranges[i].count, function->ranges[i].start);
        table_cell(&table, "0x%" PRIx32, function->ranges[i].end);
    }
    for (size_t i = 0; i < function->jump_count; i++) {
        start_row(&table, "jump", function->jumps[i].count, function->jumps[i].from);
        if (function->jumps[i].to == OFFSET_OUTSIDE)
            table_cell(&table, "outside");
        else
            table_cell(&table, "0x%" PRIx32, function->jumps[i].to);
    }
    for (size_t i = 0; i < function->call_count; i++) {
        const uint32_t callee = map_get(&profile->name_by_guid, function->calls[i].callee);
        start_row(&table, "call", function->calls[i].count, function->calls[i].from);
        if (callee == NO_INDEX)
            table_cell(&table, "0x%" PRIx64, function->calls[i].callee);
        else
            table_cell(&table, "%s", display_profile_name(out->arena, profile, callee));
    }
    table_render(&table, out, "    ");
}

/* The counts themselves, for each shape that has this name. */
static void put_block_tables(struct buffer *out, const struct profile *profile, uint32_t name)
{
    const struct block_counts shapes = block_counts_named(&profile->blocks, profile->names[name].guid);
    for (size_t i = 0; i < shapes.len; i++) {
        buffer_put(out, "\n  ");
        put_printable(out, str_of(display_profile_name(out->arena, profile, name)));
        buffer_printf(out, ", shape %016" PRIx64 ", %s\n", shapes.functions[i].shape,
                      shapes.functions[i].basis == BASIS_TIME ? "timer samples"
                      : shapes.functions[i].is_sampled        ? "sampled"
                                                              : "exact");
        put_block_table(out, profile, &shapes.functions[i]);
    }
}

static void put_json_shape(struct buffer *out, const struct function_counts *function)
{
    put_json_open(out, "\n   ", NULL, '{');
    put_json_text(out, "shape", arena_printf(out->arena, "%016" PRIx64, function->shape));
    put_json_bool(out, "sampled", function->is_sampled);
    put_json_text(out, "basis", basis_name(function->basis));
    put_json_open(out, "", "ranges", '[');
    for (size_t i = 0; i < function->range_count; i++) {
        put_json_open(out, "", NULL, '{');
        put_json_number(out, "start", function->ranges[i].start);
        put_json_number(out, "end", function->ranges[i].end);
        put_json_number(out, "count", function->ranges[i].count);
        buffer_put_char(out, '}');
    }
    buffer_put_char(out, ']');
    put_json_open(out, "", "jumps", '[');
    for (size_t i = 0; i < function->jump_count; i++) {
        put_json_open(out, "", NULL, '{');
        put_json_number(out, "from", function->jumps[i].from);
        put_json_number_or_null(out, "to", function->jumps[i].to, function->jumps[i].to != OFFSET_OUTSIDE);
        put_json_number(out, "count", function->jumps[i].count);
        buffer_put_char(out, '}');
    }
    buffer_put_char(out, ']');
    put_json_open(out, "", "calls", '[');
    for (size_t i = 0; i < function->call_count; i++) {
        put_json_open(out, "", NULL, '{');
        put_json_number(out, "from", function->calls[i].from);
        put_json_hex(out, "guid", function->calls[i].callee);
        put_json_number(out, "count", function->calls[i].count);
        buffer_put_char(out, '}');
    }
    buffer_put(out, "]}");
}

static void put_json_shapes(struct buffer *out, const struct profile *profile, uint32_t name)
{
    const struct block_counts shapes = block_counts_named(&profile->blocks, profile->names[name].guid);
    put_json_open(out, "", "shapes", '[');
    for (size_t i = 0; i < shapes.len; i++)
        put_json_shape(out, &shapes.functions[i]);
    buffer_put_char(out, ']');
}

static struct string_vec list_flags(struct arena *arena, const struct profile *profile)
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
        {profile->blocks.len > 0, "block counts"},
        {profile->blocks.first_run_count > 0, "first-run order"},
    };
    struct string_vec words = {0};
    for (size_t i = 0; i < COUNT_OF(traits); i++)
        if (traits[i].is_set)
            VEC_PUSH(arena, words, traits[i].word);
    return words;
}

static int compare_totals(const void *left, const void *right)
{
    const struct function_total *a = left;
    const struct function_total *b = right;
    return a->samples != b->samples ? COMPARE(b->samples, a->samples) : COMPARE(a->guid, b->guid);
}

static void find_hottest(struct arena *arena, struct overview *overview, uint64_t top)
{
    const struct profile *profile = overview->profile;
    const uint64_t *samples = profile_node_samples(arena, profile);
    const bool *duplicated = profile_duplicated_nodes(arena, profile);
    struct function_total *totals = ARENA_ARRAY(arena, struct function_total, profile->name_count);
    for (size_t i = 0; i < profile->node_count; i++) {
        struct function_total *total = &totals[profile->nodes[i].name];
        accumulate(&total->samples, duplicated[i] ? 0 : samples[i]);
        accumulate(&total->head, profile->nodes[i].head);
    }
    for (uint32_t i = 0; i < profile->name_count; i++) {
        accumulate(&overview->samples, totals[i].samples);
        if (totals[i].samples)
            VEC_PUSH(arena, overview->hottest,
                     (struct function_total){i, profile->names[i].guid, totals[i].samples, totals[i].head});
    }
    VEC_SORT(overview->hottest, compare_totals);
    overview->hottest.len = (size_t)min_u64(overview->hottest.len, top);
}

static struct overview overview_of(struct arena *arena, const struct profile *profile,
                                   const struct show_options *options)
{
    struct overview overview = {.profile = profile, .flags = list_flags(arena, profile)};
    overview.summary = profile_summary(arena, profile, options->jobs);
    overview.thresholds = thresholds_for(profile, overview.summary, &options->thresholds);
    for (size_t i = 0; i < profile->node_count; i++)
        overview.records += profile->nodes[i].has_data && profile->nodes[i].kind != NODE_INLINEE;
    find_hottest(arena, &overview, options->top);
    return overview;
}

static void number_row(struct table *table, const char *label, uint64_t value)
{
    table_cell(table, "%s:", label);
    table_cell(table, "%" PRIu64, value);
}

static void put_facts(struct buffer *out, const struct overview *overview)
{
    struct buffer flags = buffer_in(out->arena);
    for (size_t i = 0; i < overview->flags.len; i++)
        buffer_printf(&flags, "%s%s", i ? ", " : "", overview->flags.items[i]);
    struct table table = table_new(out->arena, "ll");
    table_cell(&table, "format:");
    table_cell(&table, "%s", overview->profile->format);
    table_cell(&table, "flags:");
    table_cell(&table, "%s", buffer_text(&flags));
    number_row(&table, "functions", overview->summary->num_functions);
    number_row(&table, "records", overview->records);
    number_row(&table, "call targets", overview->profile->counts[COUNT_CALL].len);
    number_row(&table, "counts", overview->summary->num_counts);
    number_row(&table, "total count", overview->summary->total_count);
    number_row(&table, "largest count", overview->summary->max_count);
    number_row(&table, "hot threshold", overview->thresholds.hot);
    table_cell(&table, "cold threshold:");
    table_cell(&table, "%" PRIu64 "%s", overview->thresholds.cold,
               overview->thresholds.has_cold ? "" : " (not applied: the counts sum to under a million)");
    add_block_rows(&table, &overview->profile->blocks);
    table_render(&table, out, "  ");
}

static void put_cutoffs(struct buffer *out, const struct summary *summary)
{
    struct table table = table_new(out->arena, "rrr");
    table_heading(&table, "cutoff|min count|counts");
    for (size_t i = 0; i < summary->entry_count; i++) {
        table_cell(&table, "%g%%", 100.0 * summary->entries[i].cutoff / (double)CUTOFF_SCALE);
        table_cell(&table, "%" PRIu64, summary->entries[i].min_count);
        table_cell(&table, "%" PRIu64, summary->entries[i].num_counts);
    }
    buffer_put_char(out, '\n');
    table_render(&table, out, "  ");
}

static void put_hottest(struct buffer *out, const struct overview *overview)
{
    struct table table = table_new(out->arena, "rrrl");
    table_heading(&table, "share|samples|entries|function");
    for (size_t i = 0; i < overview->hottest.len; i++) {
        const struct function_total *total = &overview->hottest.items[i];
        table_cell(&table, "%.1f%%", percent_of(total->samples, overview->samples));
        table_cell(&table, "%" PRIu64, total->samples);
        table_cell(&table, "%" PRIu64, total->head);
        table_cell(&table, "%s", display_profile_name(out->arena, overview->profile, total->name));
    }
    buffer_put_char(out, '\n');
    table_render(&table, out, "  ");
}

static void put_tables(struct buffer *out, const struct overview *overview, const struct show_options *options)
{
    put_printable(out, str_of(overview->profile->label));
    buffer_put_char(out, '\n');
    put_facts(out, overview);
    if (options->with_cutoffs)
        put_cutoffs(out, overview->summary);
    if (options->top)
        put_hottest(out, overview);
    for (size_t i = 0; options->with_blocks && i < overview->hottest.len; i++)
        put_block_tables(out, overview->profile, overview->hottest.items[i].name);
}

static void put_json_facts(struct buffer *out, const struct overview *overview)
{
    put_json_text(out, "format", overview->profile->format);
    put_json_open(out, "", "flags", '[');
    for (size_t i = 0; i < overview->flags.len; i++)
        put_json_text(out, NULL, overview->flags.items[i]);
    buffer_put_char(out, ']');
    put_json_number(out, "functions", overview->summary->num_functions);
    put_json_number(out, "records", overview->records);
    put_json_number(out, "call_targets", overview->profile->counts[COUNT_CALL].len);
    put_json_number(out, "counts", overview->summary->num_counts);
    put_json_number(out, "total_count", overview->summary->total_count);
    put_json_number(out, "largest_count", overview->summary->max_count);
    put_json_open(out, "\n ", "thresholds", '{');
    put_json_number(out, "hot", overview->thresholds.hot);
    put_json_number_or_null(out, "cold", overview->thresholds.cold, overview->thresholds.has_cold);
    buffer_put_char(out, '}');
}

static void put_json(struct buffer *out, const struct overview *overview, const struct show_options *options)
{
    buffer_put(out, " {");
    put_json_text(out, "profile", overview->profile->label);
    put_json_facts(out, overview);
    put_json_block_totals(out, &overview->profile->blocks);
    put_json_open(out, "\n ", "cutoffs", '[');
    for (size_t i = 0; i < overview->summary->entry_count; i++) {
        const struct summary_entry *entry = &overview->summary->entries[i];
        put_json_open(out, "\n  ", NULL, '{');
        put_json_number(out, "cutoff", entry->cutoff);
        put_json_number(out, "min_count", entry->min_count);
        put_json_number(out, "counts", entry->num_counts);
        buffer_put_char(out, '}');
    }
    buffer_put_char(out, ']');
    put_json_open(out, "\n ", "hottest", '[');
    for (size_t i = 0; i < overview->hottest.len; i++) {
        const struct function_total *total = &overview->hottest.items[i];
        const char *name = overview->profile->names[total->name].text;
        put_json_open(out, "\n  ", NULL, '{');
        put_json_number(out, "samples", total->samples);
        put_json_number(out, "entries", total->head);
        put_json_text(out, "function", name);
        put_json_text(out, "demangled", name ? display_name(out->arena, name) : NULL);
        put_json_hex(out, "guid", total->guid);
        if (options->with_blocks)
            put_json_shapes(out, overview->profile, total->name);
        buffer_put_char(out, '}');
    }
    buffer_put(out, "]}");
}

void put_profile_overview(struct buffer *out, const struct profile *profile, const struct show_options *options,
                          size_t index, size_t count)
{
    struct arena *scratch = arena_new();
    const struct overview overview = overview_of(scratch, profile, options);
    if (options->format == SHOW_TABLE) {
        buffer_put(out, index ? "\n" : "");
        put_tables(out, &overview, options);
    } else {
        if (index == 0)
            buffer_printf(out, "{\"version\": %d, \"profiles\": [\n", SCHEMA_VERSION);
        put_json(out, &overview, options);
        buffer_put(out, index + 1 < count ? ",\n" : "]}\n");
    }
    arena_free(scratch);
}
