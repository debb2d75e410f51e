#include "tool/optimise/screen.h"

#include <ctype.h>

#include "base/escape.h"
#include "base/file.h"
#include "base/table.h"
#include "tool/audit/verdict.h"

enum { MOST_ROWS = 15, MOST_NAMES = 4, FEWEST_SAMPLES = 20 };

struct screen_row {
    const char *name;
    const struct output_figures *figures;
};

static int compare_rows(const void *left, const void *right)
{
    const struct screen_row *a = left;
    const struct screen_row *b = right;
    const uint64_t sizes[] = {a->figures->before.bytes, b->figures->before.bytes};
    return sizes[0] != sizes[1] ? COMPARE(sizes[1], sizes[0]) : strcmp(a->name, b->name);
}

static void put_sentence(struct buffer *out, const char *text)
{
    put_printable(out, str_of(text));
    buffer_put_char(out, '\n');
}

static void put_row(struct table *table, const char *name, const struct output_figures *figures)
{
    table_cell(table, "%s", name);
    const struct code_figures *const sides[] = {&figures->before, &figures->after};
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        table_cell(table, "%s", sides[i]->is_known ? format_size(table->arena, sides[i]->bytes) : "?");
        table_cell(table, "%s", sides[i]->is_known ? format_count(table->arena, sides[i]->pages) : "?");
    }
}

static void add_figures(struct code_figures *sum, const struct code_figures *part)
{
    *sum = (struct code_figures){sum->is_known || part->is_known, sum->bytes + part->bytes, sum->pages + part->pages,
                                 sum->hot_bytes + part->hot_bytes, sum->hot_pages + part->hot_pages};
}

/* Returns the sum of the plain outputs. */
static struct code_figures put_table(struct buffer *out, const struct outputs *outputs,
                                     const struct output_figures *figures)
{
    VEC(struct screen_row) rows = {0};
    for (size_t i = 0; i < outputs->len; i++)
        if (!outputs->items[i].obstacle && outputs->items[i].has[VERSION_LAID_OUT])
            VEC_PUSH(out->arena, rows, (struct screen_row){outputs->items[i].name, &figures[i]});
    VEC_SORT(rows, compare_rows);
    struct table table = table_new(out->arena, "lrrrr");
    table_heading(&table, "code that ran|before|pages|after|pages");
    struct code_figures all = {0};
    struct output_figures rest = {0};
    for (size_t i = 0; i < rows.len; i++) {
        add_figures(&all, &rows.items[i].figures->before);
        if (i < MOST_ROWS || rows.len == MOST_ROWS + 1) {
            put_row(&table, rows.items[i].name, rows.items[i].figures);
        } else {
            add_figures(&rest.before, &rows.items[i].figures->before);
            add_figures(&rest.after, &rows.items[i].figures->after);
        }
    }
    if (rows.len > MOST_ROWS + 1)
        put_row(&table, arena_printf(out->arena, "%zu more", rows.len - MOST_ROWS), &rest);
    table_render(&table, out, "");
    buffer_put_char(out, '\n');
    return all;
}

static void put_plain_outputs(struct buffer *out, const struct outputs *outputs)
{
    struct buffer names = buffer_in(out->arena);
    size_t count = 0;
    for (const struct output *output = outputs->items; output < VEC_END(*outputs); output++)
        if ((output->obstacle || !output->has[VERSION_LAID_OUT]) && count++ < MOST_NAMES)
            buffer_printf(&names, "%s%s", count > 1 ? ", " : "", output->name);
    if (count > MOST_NAMES)
        buffer_printf(&names, " and %zu more", count - MOST_NAMES);
    if (count)
        put_sentence(out, arena_printf(out->arena, "Left plain: %s.", buffer_text(&names)));
}

static const char *describe_work(struct arena *arena, const struct work_elsewhere *work)
{
    if (work->problem || work->samples < FEWEST_SAMPLES)
        return arena_printf(arena, "How much of the work lies in libraries that the build did not link is unknown: %s.",
                            work->problem ? work->problem : "the training was too short to sample");
    struct buffer text = buffer_in(arena);
    buffer_printf(&text, "%.0f%% of the training's work lay in libraries that the build did not link",
                  percent_of(work->foreign_samples, work->samples));
    for (size_t i = 0; i < work->libraries.len && i < MOST_NAMES; i++) {
        const double share = percent_of(work->libraries.items[i].samples, work->samples);
        if (share >= 1)
            buffer_printf(&text, "%s %s %.0f%%", i ? "," : ":", path_basename(work->libraries.items[i].path), share);
    }
    buffer_put_char(&text, '.');
    return buffer_text(&text);
}

void put_screen(struct buffer *out, const struct outputs *outputs, const struct output_figures *figures,
                const struct work_elsewhere *work, const struct comparison_result *comparison)
{
    const struct code_figures plain = put_table(out, outputs, figures);
    put_plain_outputs(out, outputs);
    if (work)
        put_sentence(out, describe_work(out->arena, work));
    if (plain.is_known && fits_caches(plain.hot_bytes, plain.hot_pages))
        put_sentence(out,
                     arena_printf(out->arena,
                                  "The code in use already fitted the caches: the hot functions were %s on %s page%s. "
                                  "Expect little gain.",
                                  format_size(out->arena, plain.hot_bytes), format_count(out->arena, plain.hot_pages),
                                  plural(plain.hot_pages)));
    if (!comparison) {
        put_sentence(out, "To learn what it gains, add --measure=COMMAND.");
        return;
    }
    const size_t start = out->len;
    put_comparison_verdict(out, comparison);
    out->data[start] = (char)toupper(out->data[start]);
}
