#include <inttypes.h>

#include "base/escape.h"
#include "tool/audit/data.h"
#include "tool/audit/figures.h"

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

static void put_section(struct sheet *sheet, const struct output_total *output)
{
    start_row(sheet, "section", output->section->name);
    put_number(sheet, VALUE, output->hot_bytes);
    put_number(sheet, COUNT, output->total.functions);
    put_number(sheet, SAMPLES, output->total.samples);
    put_extent(sheet, output->section->address, output->total.bytes);
    end_row(sheet);
}

static void put_function(struct sheet *sheet, const struct audit *audit, const struct extent *extent)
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
        put_section(sheet, &audit->outputs[i]);
    for (size_t i = 0; i < credits->gone_count; i++) {
        start_row(sheet, "gone", profile_name_text(sheet->out->arena, credits->args.profile, credits->gone[i].name));
        put_number(sheet, SAMPLES, credits->gone[i].samples);
        end_row(sheet);
    }
    for (size_t i = 0; i < audit->extent_count; i++)
        put_function(sheet, audit, &audit->extents[i]);
}

void put_audit_tsv(struct buffer *out, const struct audit *audit, const struct audit *baseline)
{
    buffer_put(out, "record\tbuild\tname\tvalue\tclass\treason\tcount\tsamples\taddress\tsize\tsection\tfault\tcost\t"
                    "file\tline\n");
    put_rows(&(struct sheet){out, "current"}, audit);
    if (baseline)
        put_rows(&(struct sheet){out, "baseline"}, baseline);
}
