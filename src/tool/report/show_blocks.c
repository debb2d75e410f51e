#include "tool/report/show_blocks.h"

#include <inttypes.h>

#include "base/json.h"
#include "layout/summary/findings.h"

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

void add_block_rows(struct table *table, const struct block_counts *blocks)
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

void put_json_block_totals(struct buffer *out, const struct block_counts *blocks)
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

void put_block_tables(struct buffer *out, const struct profile *profile, uint32_t name)
{
    const struct block_counts shapes = block_counts_named(&profile->blocks, profile->names[name].guid);
    for (size_t i = 0; i < shapes.len; i++) {
        buffer_put(out, "\n  ");
        put_printable(out, str_of(display_profile_name(out->arena, profile, name)));
        buffer_printf(out, ", shape %016" PRIx64 ", %s\n", shapes.functions[i].shape,
                      shapes.functions[i].is_sampled ? "sampled" : "exact");
        put_block_table(out, profile, &shapes.functions[i]);
    }
}

static void put_json_shape(struct buffer *out, const struct function_counts *function)
{
    put_json_open(out, "\n   ", NULL, '{');
    put_json_text(out, "shape", arena_printf(out->arena, "%016" PRIx64, function->shape));
    put_json_bool(out, "sampled", function->is_sampled);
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

void put_json_shapes(struct buffer *out, const struct profile *profile, uint32_t name)
{
    const struct block_counts shapes = block_counts_named(&profile->blocks, profile->names[name].guid);
    put_json_open(out, "", "shapes", '[');
    for (size_t i = 0; i < shapes.len; i++)
        put_json_shape(out, &shapes.functions[i]);
    buffer_put_char(out, ']');
}
