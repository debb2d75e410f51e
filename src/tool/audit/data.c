#include "tool/audit/data.h"

#include <inttypes.h>

#include "base/demangle.h"
#include "base/json.h"
#include "base/parallel.h"
#include "tool/audit/verdict.h"

enum { AUDIT_SCHEMA_VERSION = 1 };

/* An audit's summary as a tree of named values, which JSON nests and TSV spells with dots. */
enum figure_kind { FIGURE_OPEN, FIGURE_CLOSE, FIGURE_LITERAL, FIGURE_TEXT };

struct figure {
    enum figure_kind kind;
    const char *key;
    const char *value; /* NULL if it is unknown */
};

struct figures {
    struct arena *arena;
    VEC_FIELDS(struct figure);
};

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
    add_outcome(figures, "passed", true,
                !audit->is_counting && is_compact(audit) && is_in_expected_sections(audit) && matches_enough(audit));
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

static struct figures list_figures(struct arena *arena, const struct audit *audit)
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

/* Threads format a round of parts at a time, which bounds the text that waits to be joined. */
enum { FUNCTIONS_PER_PART = 256, PARTS_PER_ROUND = 32 };

static void put_sections(struct buffer *out, const struct audit *audit)
{
    put_json_open(out, "\n ", "sections", '[');
    for (size_t i = 0; i < audit->output_count; i++) {
        const struct output_total *output = &audit->outputs[i];
        put_json_open(out, "\n  ", NULL, '{');
        put_json_hex(out, "address", output->section->address);
        put_json_text(out, "name", output->section->name);
        put_json_number(out, "functions", output->total.functions);
        put_json_number(out, "bytes", output->total.bytes);
        put_json_number(out, "hot_bytes", output->hot_bytes);
        put_json_number(out, "samples", output->total.samples);
        buffer_put_char(out, '}');
    }
    buffer_put_char(out, ']');
}

static void put_gone(struct buffer *out, const struct credits *credits)
{
    struct buffer name = buffer_in(out->arena);
    put_json_open(out, "\n ", "gone", '[');
    for (size_t i = 0; i < credits->gone_count; i++) {
        const char *symbol = credits->args.profile->names[credits->gone[i].name].text;
        put_json_open(out, "\n  ", NULL, '{');
        put_json_number(out, "samples", credits->gone[i].samples);
        put_json_text(out, "function", symbol);
        put_json_text(out, "demangled", symbol ? demangle(&name, symbol, DEMANGLE_FULL) : NULL);
        put_json_hex(out, "guid", credits->gone[i].guid);
        buffer_put_char(out, '}');
    }
    buffer_put_char(out, ']');
}

void put_json_overview(struct buffer *out, const struct audit *audit)
{
    const struct figures figures = list_figures(out->arena, audit);
    size_t depth = 0;
    for (const struct figure *figure = figures.items; figure < VEC_END(figures); figure++) {
        if (depth == 0)
            put_json_comma(out, "\n ");
        if (figure->kind == FIGURE_OPEN)
            put_json_open(out, "", figure->key, '{');
        else if (figure->kind == FIGURE_CLOSE)
            buffer_put_char(out, '}');
        else if (figure->kind == FIGURE_TEXT)
            put_json_text(out, figure->key, figure->value);
        else
            put_json_literal(out, figure->key, figure->value);
        depth = depth + (figure->kind == FIGURE_OPEN) - (figure->kind == FIGURE_CLOSE);
    }
    put_sections(out, audit);
}

static void put_aliases(struct buffer *out, const struct program *program, const struct extent *extent)
{
    const struct section *section = &program->sections[extent->section];
    put_json_open(out, "", "aliases", '[');
    for (uint32_t i = section->first_function; i < section->first_function + section->function_count; i++)
        if (i != extent->function)
            put_json_text(out, NULL, program->functions[i].name->text);
    buffer_put_char(out, ']');
}

static void put_function(struct buffer *out, const struct audit *audit, const struct extent *extent,
                         struct buffer *scratch)
{
    const struct findings *findings = audit->findings;
    const struct symbol_name *name = function_of(audit, extent)->name;
    const struct source_place *source = &audit->sources[extent->function];
    put_json_open(out, "\n  ", NULL, '{');
    put_json_hex(out, "address", extent->address);
    put_json_number(out, "size", extent->size);
    put_json_text(out, "class", heat_name(extent->heat));
    put_json_text(out, "reason", reason_name(findings->decisions[extent->function].reason));
    put_json_number(out, "count", evidence_of(findings->credits, extent->function)->score);
    put_json_number(out, "samples", extent->samples);
    put_json_text(out, "fault", fault_name(extent->fault));
    put_json_number(out, "cost", extent->cost);
    put_json_text(out, "function", name->text);
    put_json_text(out, "demangled", demangle(scratch, name->text, DEMANGLE_FULL));
    put_json_hex(out, "guid", symbol_guid(name));
    put_aliases(out, findings->program, extent);
    put_json_text(out, "section", audit->outputs[extent->output].section->name);
    put_json_text(out, "file", source->file);
    put_json_number_or_null(out, "line", source->line, source->file);
    buffer_put_char(out, '}');
}

struct json_listing {
    const struct audit *audit;
    size_t first;
    struct buffer parts[PARTS_PER_ROUND];
};

static bool list_part(void *context, const struct task *task)
{
    struct json_listing *listing = context;
    struct buffer *part = &listing->parts[task->index];
    struct buffer scratch = buffer_in(task->arena);
    *part = buffer_in(task->arena);
    const size_t first = listing->first + task->index * FUNCTIONS_PER_PART;
    for (size_t i = first; i < first + FUNCTIONS_PER_PART && i < listing->audit->extent_count; i++)
        put_function(part, listing->audit, &listing->audit->extents[i], &scratch);
    return true;
}

/* Demangling is most of the work. Rounds share it among threads without holding the whole text twice. */
static void put_functions(struct buffer *out, const struct audit *audit, size_t jobs)
{
    put_json_open(out, "\n ", "functions", '[');
    for (size_t first = 0; first < audit->extent_count; first += (size_t)PARTS_PER_ROUND * FUNCTIONS_PER_PART) {
        struct arena *scratch = arena_new();
        struct json_listing listing = {audit, first};
        parallel_for(scratch, &(struct diag){0}, jobs, PARTS_PER_ROUND, list_part, &listing);
        for (size_t i = 0; i < PARTS_PER_ROUND && listing.parts[i].len; i++) {
            put_json_comma(out, "");
            buffer_put_str(out, buffer_str(&listing.parts[i]));
        }
        arena_free(scratch);
    }
    buffer_put_char(out, ']');
}

static void put_members(struct buffer *out, const struct audit *audit, size_t jobs)
{
    put_json_number(out, "version", AUDIT_SCHEMA_VERSION);
    put_json_overview(out, audit);
    put_gone(out, audit->findings->credits);
    put_functions(out, audit, jobs);
}

void put_audit_json(struct buffer *out, const struct audit *audit, const struct audit *baseline, size_t jobs)
{
    buffer_put_char(out, '{');
    put_members(out, audit, jobs);
    put_json_comma(out, "\n ");
    put_json_literal(out, "baseline", baseline ? "{" : NULL);
    if (baseline)
        put_members(out, baseline, jobs);
    buffer_put(out, baseline ? "}}\n" : "}\n");
}

enum column {
    RECORD,
    BUILD,
    NAME,
    VALUE,
    CLASS,
    REASON,
    COUNT,
    SAMPLES,
    ADDRESS,
    SIZE,
    SECTION,
    FAULT,
    COST,
    SOURCE_FILE,
    SOURCE_LINE,
    COLUMN_COUNT,
};

/* Cells must be written from left to right. Those that are skipped stay empty. */
struct sheet {
    struct buffer *out;
    const char *build;
    size_t column;
};

static void move_to(struct sheet *sheet, enum column column)
{
    buffer_repeat(sheet->out, '\t', column - sheet->column);
    sheet->column = column;
}

static void put_text(struct sheet *sheet, enum column column, const char *text)
{
    move_to(sheet, column);
    put_tsv_field(sheet->out, text ? text : "");
}

static void put_number(struct sheet *sheet, enum column column, uint64_t value)
{
    move_to(sheet, column);
    buffer_put_decimal(sheet->out, value);
}

static void put_extent(struct sheet *sheet, uint64_t address, uint64_t size)
{
    move_to(sheet, ADDRESS);
    buffer_printf(sheet->out, "0x%" PRIx64, address);
    put_number(sheet, SIZE, size);
}

static void start_row(struct sheet *sheet, const char *record, const char *name)
{
    sheet->column = RECORD;
    put_text(sheet, RECORD, record);
    put_text(sheet, BUILD, sheet->build);
    put_text(sheet, NAME, name);
}

static void end_row(struct sheet *sheet)
{
    move_to(sheet, COLUMN_COUNT - 1);
    buffer_put_char(sheet->out, '\n');
}

static void put_figure(struct sheet *sheet, const char *name, const char *value)
{
    start_row(sheet, "figure", name);
    put_text(sheet, VALUE, value);
    end_row(sheet);
}

static void put_figures(struct sheet *sheet, const struct audit *audit)
{
    struct arena *arena = sheet->out->arena;
    const struct figures figures = list_figures(arena, audit);
    struct string_vec prefixes = {0};
    VEC_PUSH(arena, prefixes, "");
    put_figure(sheet, "version", arena_printf(arena, "%d", AUDIT_SCHEMA_VERSION));
    for (size_t i = 0; i < figures.len; i++) {
        const struct figure *figure = &figures.items[i];
        const char *prefix = prefixes.items[prefixes.len - 1];
        if (figure->kind == FIGURE_OPEN)
            VEC_PUSH(arena, prefixes, arena_printf(arena, "%s%s.", prefix, figure->key));
        else if (figure->kind == FIGURE_CLOSE)
            prefixes.len--;
        else
            put_figure(sheet, arena_printf(arena, "%s%s", prefix, figure->key), figure->value);
    }
}

static void put_section_row(struct sheet *sheet, const struct output_total *output)
{
    start_row(sheet, "section", output->section->name);
    put_number(sheet, VALUE, output->hot_bytes);
    put_number(sheet, COUNT, output->total.functions);
    put_number(sheet, SAMPLES, output->total.samples);
    put_extent(sheet, output->section->address, output->total.bytes);
    end_row(sheet);
}

static void put_function_row(struct sheet *sheet, const struct audit *audit, const struct extent *extent)
{
    const struct findings *findings = audit->findings;
    const struct source_place *source = &audit->sources[extent->function];
    start_row(sheet, "function", function_of(audit, extent)->name->text);
    put_text(sheet, CLASS, heat_name(extent->heat));
    put_text(sheet, REASON, reason_name(findings->decisions[extent->function].reason));
    put_number(sheet, COUNT, evidence_of(findings->credits, extent->function)->score);
    put_number(sheet, SAMPLES, extent->samples);
    put_extent(sheet, extent->address, extent->size);
    put_text(sheet, SECTION, audit->outputs[extent->output].section->name);
    put_text(sheet, FAULT, fault_name(extent->fault));
    put_number(sheet, COST, extent->cost);
    put_text(sheet, SOURCE_FILE, source->file);
    if (source->file)
        put_number(sheet, SOURCE_LINE, source->line);
    end_row(sheet);

    const struct section *names = &findings->program->sections[extent->section];
    for (uint32_t i = names->first_function; i < names->first_function + names->function_count; i++) {
        if (i == extent->function)
            continue;
        start_row(sheet, "alias", findings->program->functions[i].name->text);
        put_text(sheet, VALUE, function_of(audit, extent)->name->text);
        put_extent(sheet, extent->address, extent->size);
        end_row(sheet);
    }
}

static void put_rows(struct sheet *sheet, const struct audit *audit)
{
    const struct credits *credits = audit->findings->credits;
    put_figures(sheet, audit);
    for (size_t i = 0; i < audit->output_count; i++)
        put_section_row(sheet, &audit->outputs[i]);
    for (size_t i = 0; i < credits->gone_count; i++) {
        start_row(sheet, "gone", profile_name_text(sheet->out->arena, credits->args.profile, credits->gone[i].name));
        put_number(sheet, SAMPLES, credits->gone[i].samples);
        end_row(sheet);
    }
    for (size_t i = 0; i < audit->extent_count; i++)
        put_function_row(sheet, audit, &audit->extents[i]);
}

void put_audit_tsv(struct buffer *out, const struct audit *audit, const struct audit *baseline)
{
    buffer_put(out, "record\tbuild\tname\tvalue\tclass\treason\tcount\tsamples\taddress\tsize\tsection\tfault\tcost\t"
                    "file\tline\n");
    put_rows(&(struct sheet){out, "current"}, audit);
    if (baseline)
        put_rows(&(struct sheet){out, "baseline"}, baseline);
}
