#include "tool/audit/terminal.h"

#include <inttypes.h>
#include <math.h>

#include "base/demangle.h"
#include "base/escape.h"
#include "base/table.h"
#include "tool/audit/verdict.h"

enum { SECTION_ROWS = 4, GONE_NAMES = 3 };
enum { SECTION_WIDTH = 24, NAME_WIDTH = 44, GONE_NAME_WIDTH = 40, PATH_WIDTH = 28, LINE_WIDTH = 100 };

struct screen {
    struct buffer *out;
    struct arena *arena;
    const struct audit *audit;
    const struct audit *baseline;
    const struct terminal_style *style;
};

/* With its label and frame, the heat strip fills 80 columns. */
enum { CELLS = 70 };

struct shade {
    double above; /* percent of the samples */
    char mark;
    const char *color;
};

/* A '<' that starts the name, as in Rust's "<T as Trait>::f", or follows "operator", opens no arguments. */
static const char *without_template_arguments(struct arena *arena, const char *name)
{
    struct buffer out = buffer_in(arena);
    size_t depth = 0;
    for (const char *at = name; *at; at++) {
        const struct str before = buffer_str(&out);
        if (depth)
            depth = *at == '<' ? depth + 1 : depth - (*at == '>');
        else if (*at == '<' && at > name && !str_ends_with(before, "operator") && !str_ends_with(before, "operator<"))
            depth = 1;
        else
            buffer_put_char(&out, *at);
        if (depth == 1 && before.len == out.len && !str_ends_with(before, "<...>"))
            buffer_put(&out, "<...>");
    }
    return buffer_text(&out);
}

const char *short_name(struct arena *arena, const char *symbol, size_t width)
{
    struct buffer scratch = buffer_in(arena);
    const char *name = demangle(&scratch, symbol, DEMANGLE_FULL);
    if (strlen(name) > width)
        name = demangle(&scratch, symbol, DEMANGLE_NAME_ONLY);
    if (strlen(name) > width && name != symbol)
        name = without_template_arguments(arena, name);
    if (strlen(name) <= width)
        return name;
    const char *tail = name + strlen(name) - (width - strlen("..."));
    while ((*tail & 0xc0) == 0x80)
        tail++;
    return arena_printf(arena, "...%s", tail);
}

/* The file's name, with the name of its folder if both fit. */
static const char *short_path(const char *path, size_t width)
{
    const char *name = path_basename(path);
    const char *folder = name > path ? name - 1 : name;
    while (folder > path && folder[-1] != '/')
        folder--;
    return strlen(folder) <= width ? folder : name;
}

static const struct shade shades[] = {
    {10, '#', "\033[1;31m"}, {1, '*', "\033[0;31m"}, {0.1, '+', "\033[0;33m"},
    {0, ':', "\033[0;36m"},  {-1, '.', "\033[0;2m"},
};

static void spread_over_cells(double *cells, double start, double width, double samples)
{
    for (size_t i = (size_t)fmin(start, CELLS - 1); i < CELLS && (double)i < start + width; i++)
        cells[i] += samples * fmax(fmin(start + width, (double)i + 1) - fmax(start, (double)i), 0) / width;
}

/* Heat across the text as one line of characters. Gaps between sections are left out. */
static void put_strip(struct buffer *out, const struct audit *audit, bool color)
{
    double cells[CELLS] = {0};
    const double scale = (double)CELLS / fmax((double)audit->text.bytes, 1);
    uint64_t *offsets = ARENA_ARRAY(out->arena, uint64_t, audit->output_count);
    for (size_t i = 1; i < audit->output_count; i++)
        offsets[i] = add_saturating(offsets[i - 1], audit->outputs[i - 1].total.bytes);
    for (size_t i = 0; i < audit->extent_count; i++) {
        const struct extent *extent = &audit->extents[i];
        const uint64_t offset =
            add_saturating(offsets[extent->output], extent->address - audit->outputs[extent->output].section->address);
        if (extent->samples)
            spread_over_cells(cells, (double)offset * scale, (double)max_u64(extent->size, 1) * scale,
                              percent_of(extent->samples, audit->text.samples));
    }
    buffer_put_char(out, '|');
    const struct shade *previous = NULL;
    for (size_t i = 0; i < CELLS; i++) {
        const struct shade *shade = shades;
        while (cells[i] <= shade->above)
            shade++;
        if (color && shade != previous)
            buffer_put(out, shade->color);
        buffer_put_char(out, shade->mark);
        previous = shade;
    }
    buffer_put(out, color ? "\033[0m|\n" : "|\n");
}

/* The addresses of the strip's ends, with what the characters mean between them. */
static void put_strip_legend(struct buffer *out, const struct audit *audit)
{
    static const char legend[] = ". none  : some  + >0.1%  * >1%  # >10% of samples";
    const struct output_section *last = audit->outputs[audit->output_count - 1].section;
    const char *start = arena_printf(out->arena, "0x%" PRIx64, audit->outputs[0].section->address);
    const char *end = arena_printf(out->arena, "0x%" PRIx64, last->address + last->size);
    const size_t taken = strlen(start) + strlen(legend) + strlen(end);
    const int padding = (int)(max_u64(CELLS + 2, taken + 4) - taken);
    buffer_printf(out, "%s%*s%s%*s%s\n", start, padding / 2, "", legend, padding - padding / 2, "", end);
}

static void put_line(const struct screen *screen, const char *text)
{
    put_printable(screen->out, str_of(text));
    buffer_put_char(screen->out, '\n');
}

static void put_block(const struct screen *screen, const struct table *table)
{
    buffer_put_char(screen->out, '\n');
    table_render(table, screen->out, "");
}

static const char *format_share(struct arena *arena, uint64_t part, uint64_t whole)
{
    const double percent = percent_of(part, whole);
    return part && percent < 0.05 ? "<0.1%" : arena_printf(arena, "%.1f%%", percent);
}

static void put_verdict(const struct screen *screen)
{
    static const char *const colors[] = {"\033[1;32m", "\033[1;33m", "\033[1;31m"};
    const struct audit_verdict verdict = verdict_on(screen->arena, screen->audit, screen->baseline);
    const bool color = screen->style->color;
    buffer_printf(screen->out, "%s%s:%s ", color ? colors[verdict.grade] : "", verdict.headline,
                  color ? "\033[0m" : "");
    put_line(screen, arena_printf(screen->arena, "%s.", verdict.reason));
    for (size_t i = 0; i < verdict.remarks.len; i++)
        put_line(screen, verdict.remarks.items[i]);
}

static void put_strips(const struct screen *screen)
{
    buffer_put_char(screen->out, '\n');
    if (screen->baseline) {
        buffer_put(screen->out, "before  ");
        put_strip(screen->out, screen->baseline, screen->style->color);
    }
    buffer_put(screen->out, screen->baseline ? "after   " : "heat    ");
    put_strip(screen->out, screen->audit, screen->style->color);
    buffer_put(screen->out, "        ");
    put_strip_legend(screen->out, screen->audit);
}

/* The baseline's figures, if there is one, go in three more columns. */
static void add_total(const struct screen *screen, struct table *table, const char *label, struct class_total total,
                      struct class_total old)
{
    table_cell(table, "%s", label);
    const struct audit *const audits[] = {screen->audit, screen->baseline};
    for (size_t i = 0; i < COUNT_OF(audits) && audits[i]; i++, total = old) {
        table_cell(table, "%s", format_count(screen->arena, total.functions));
        table_cell(table, "%s", format_count(screen->arena, total.bytes));
        table_cell(table, "%s", format_share(screen->arena, total.samples, audits[i]->text.samples));
    }
}

static void add_heading(const struct screen *screen, struct table *table, const char *title)
{
    table_cell(table, "%s", title);
    table_heading(table, screen->baseline ? "functions|bytes|samples|before: functions|bytes|samples"
                                          : "functions|bytes|samples");
}

static void subtract(struct class_total *total, struct class_total part)
{
    *total = (struct class_total){total->functions - part.functions, total->bytes - min_u64(part.bytes, total->bytes),
                                  total->samples - min_u64(part.samples, total->samples)};
}

static void add_classes(const struct screen *screen, struct table *table, const struct audit *old)
{
    static const enum heat order[] = {HEAT_HOT, HEAT_NEUTRAL, HEAT_COLD};
    struct class_total rest = screen->audit->text;
    struct class_total old_rest = old->text;
    add_heading(screen, table, "class");
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        add_total(screen, table, arena_printf(screen->arena, "  %s", heat_name(order[i])),
                  screen->audit->classes[order[i]], old->classes[order[i]]);
        subtract(&rest, screen->audit->classes[order[i]]);
        subtract(&old_rest, old->classes[order[i]]);
    }
    add_total(screen, table, "  padding, unnamed", rest, old_rest);
}

static int compare_outputs(const void *left, const void *right)
{
    const struct output_total *a = left;
    const struct output_total *b = right;
    if (a->total.samples != b->total.samples)
        return COMPARE(b->total.samples, a->total.samples);
    return a->total.bytes != b->total.bytes ? COMPARE(b->total.bytes, a->total.bytes)
                                            : COMPARE(a->section->elf_index, b->section->elf_index);
}

/* The section of that name, if this is the first to ask for it. */
static struct class_total take_namesake(const struct audit *audit, const char *name, bool *is_taken)
{
    for (size_t i = 0; i < audit->output_count; i++) {
        if (!is_taken[i] && strcmp(audit->outputs[i].section->name, name) == 0) {
            is_taken[i] = true;
            return audit->outputs[i].total;
        }
    }
    return (struct class_total){0};
}

static void add_sections(const struct screen *screen, struct table *table, const struct audit *old)
{
    const size_t count = screen->audit->output_count;
    struct output_total *outputs = ARENA_ARRAY(screen->arena, struct output_total, count);
    memcpy(outputs, screen->audit->outputs, count * sizeof *outputs);
    sort_items(outputs, count, sizeof *outputs, compare_outputs);
    bool *is_taken = ARENA_ARRAY(screen->arena, bool, old->output_count);
    struct class_total rest = screen->audit->text;
    struct class_total old_rest = old->text;
    const size_t shown = count <= SECTION_ROWS + 1 ? count : SECTION_ROWS;
    add_heading(screen, table, "section");
    for (size_t i = 0; i < shown; i++) {
        const char *name = outputs[i].section->name;
        const struct class_total namesake = take_namesake(old, name, is_taken);
        add_total(screen, table, arena_printf(screen->arena, "  %s", short_name(screen->arena, name, SECTION_WIDTH)),
                  outputs[i].total, namesake);
        subtract(&rest, outputs[i].total);
        subtract(&old_rest, namesake);
    }
    if (shown < count)
        add_total(screen, table, arena_printf(screen->arena, "  %s more", format_count(screen->arena, count - shown)),
                  rest, old_rest);
    else if (old_rest.bytes)
        add_total(screen, table, "  others", rest, old_rest);
}

static void put_totals(const struct screen *screen)
{
    const struct audit *old = screen->baseline ? screen->baseline : screen->audit;
    struct table table = table_new(screen->arena, screen->baseline ? "lrrrrrr" : "lrrr");
    add_classes(screen, &table, old);
    add_sections(screen, &table, old);
    add_total(screen, &table, "total text", screen->audit->text, old->text);
    put_block(screen, &table);
}

static const char *format_crossing(struct arena *arena, const struct audit *audit, size_t size)
{
    return audit->calls ? arena_printf(arena, "%.1f%%", 100 * audit->pages[size].crossing_calls / (double)audit->calls)
                        : "no calls";
}

static void put_pages(const struct screen *screen)
{
    static const char *const labels[PAGE_SIZE_COUNT] = {"4 KiB", "64 KiB", "2 MiB"};
    static const size_t percents[] = {50, 90, 99};
    struct arena *arena = screen->arena;
    const struct audit *old = screen->baseline;
    struct table table = table_new(arena, "lrrrr");
    table_heading(&table, "pages (fewest possible)|50% of samples|90%|99%|calls crossing");
    for (size_t i = 0; i < PAGE_SIZE_COUNT; i++) {
        const struct page_use *use = &screen->audit->pages[i];
        table_cell(&table, "  %s", labels[i]);
        for (size_t k = 0; k < COUNT_OF(percents); k++)
            table_cell(&table, "%s%s%s (%s)", old ? format_count(arena, old->pages[i].used[percents[k]]) : "",
                       old ? " -> " : "  ", format_count(arena, use->used[percents[k]]),
                       format_count(arena, use->fewest[percents[k]]));
        const bool compares_calls = old && (old->calls || screen->audit->calls);
        table_cell(&table, "%s%s%s", compares_calls ? format_crossing(arena, old, i) : "", compares_calls ? " -> " : "",
                   format_crossing(arena, screen->audit, i));
    }
    put_block(screen, &table);
}

static const char *describe_faults(struct arena *arena, const struct audit *audit)
{
    static const char *const phrases[FAULT_COUNT] = {NULL, "hot stranded", "cold among the hot",
                                                     "hot outside the expected section"};
    struct buffer text = buffer_in(arena);
    for (size_t fault = FAULT_NONE + 1; fault < FAULT_COUNT; fault++)
        if (audit->faults[fault].functions)
            buffer_printf(&text, "%s%s %s", text.len ? ", " : "", format_count(arena, audit->faults[fault].functions),
                          phrases[fault]);
    return text.len ? buffer_text(&text) : "none";
}

static void add_misplaced(const struct screen *screen, struct table *table, const struct extent *extent)
{
    const struct audit *audit = screen->audit;
    const struct source_place *source = &audit->sources[extent->function];
    const uint32_t other_names = audit->findings->program->sections[extent->section].function_count - 1;
    const char *aliases = other_names ? arena_printf(screen->arena, " (+%" PRIu32 ")", other_names) : "";
    table_cell(table, "%s", format_share(screen->arena, extent->cost, audit->text.samples));
    table_cell(table, "%s", fault_name(extent->fault));
    table_cell(table, "%s", format_count(screen->arena, extent->size));
    table_cell(table, "%s%s",
               short_name(screen->arena, function_of(audit, extent)->name->text, NAME_WIDTH - strlen(aliases)),
               aliases);
    /* Statics of one name may be in files of one name too. */
    const size_t width = evidence_of(audit->findings->credits, extent->function)->is_ambiguous ? SIZE_MAX : PATH_WIDTH;
    if (source->file)
        table_cell(table, "%s:%" PRIu32, short_path(source->file, width), source->line);
    else
        table_cell(table, "-");
}

static void put_misplaced_rows(const struct screen *screen)
{
    const struct audit *audit = screen->audit;
    struct table table = table_new(screen->arena, "rlrll");
    table_heading(&table, "cost|fault|bytes|function|source");
    struct class_total rest = {0};
    for (size_t i = 0; i < audit->misplaced.len; i++) {
        const struct extent *extent = &audit->extents[audit->misplaced.items[i]];
        if (i < screen->style->misplaced_rows)
            add_misplaced(screen, &table, extent);
        else
            rest = (struct class_total){rest.functions + 1, add_saturating(rest.bytes, extent->size),
                                        add_saturating(rest.samples, extent->cost)};
    }
    if (rest.functions) {
        table_cell(&table, "%s", format_share(screen->arena, rest.samples, audit->text.samples));
        table_cell(&table, "%s", "");
        table_cell(&table, "%s", format_count(screen->arena, rest.bytes));
        table_cell(&table, "and %s more", format_count(screen->arena, rest.functions));
        table_cell(&table, "%s", "");
    }
    table_render(&table, screen->out, "  ");
}

static void put_misplaced(const struct screen *screen)
{
    const struct audit *audit = screen->audit;
    buffer_printf(screen->out, "\nmisplaced: %s", describe_faults(screen->arena, audit));
    if (screen->baseline)
        buffer_printf(screen->out, " (before: %s)", describe_faults(screen->arena, screen->baseline));
    buffer_put_char(screen->out, '\n');
    if (audit->misplaced.len)
        put_misplaced_rows(screen);
    if (audit->excused)
        buffer_printf(screen->out,
                      "  %s cold among the hot may have the hot attribute; give the objects to judge them\n",
                      format_count(screen->arena, audit->excused));
}

static void put_freshness(const struct screen *screen)
{
    const struct credits *credits = screen->audit->findings->credits;
    const uint64_t *samples = credits->samples_by_kind;
    const uint64_t total = credits->total_samples;
    buffer_printf(screen->out, "\nprofile: %.1f%% of samples matched, %.1f%% inlined, %.1f%% external, %.1f%% gone%s\n",
                  percent_of(samples[SAMPLES_MATCHED], total), percent_of(samples[SAMPLES_INLINED], total),
                  percent_of(samples[SAMPLES_EXTERNAL], total), percent_of(samples[SAMPLES_GONE], total),
                  describe_rare_sample_kinds(screen->arena, credits));
    if (!credits->gone_count)
        return;
    struct buffer line = buffer_in(screen->arena);
    size_t shown = 0;
    for (; shown < credits->gone_count && shown < GONE_NAMES; shown++) {
        const char *symbol = profile_name_text(screen->arena, credits->args.profile, credits->gone[shown].name);
        const char *item = arena_printf(screen->arena, "%s%s (%s)",
                                        shown ? ", " : "  gone: ", short_name(screen->arena, symbol, GONE_NAME_WIDTH),
                                        format_share(screen->arena, credits->gone[shown].samples, total));
        if (line.len + strlen(item) + strlen(" and 1,000 more") > LINE_WIDTH)
            break;
        buffer_put(&line, item);
    }
    if (shown < credits->gone_count)
        buffer_printf(&line, " and %s more", format_count(screen->arena, credits->gone_count - shown));
    put_line(screen, buffer_text(&line));
}

void put_audit_table(struct buffer *out, const struct audit *audit, const struct audit *baseline,
                     const struct terminal_style *style)
{
    const struct screen screen = {out, out->arena, audit, baseline, style};
    put_verdict(&screen);
    put_strips(&screen);
    put_totals(&screen);
    put_pages(&screen);
    put_misplaced(&screen);
    put_freshness(&screen);
}
