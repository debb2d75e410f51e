#include "tool/report/classes.h"

#include <inttypes.h>

#include "base/demangle.h"
#include "base/json.h"
#include "base/table.h"

enum { CLASSIFY_SCHEMA_VERSION = 1 };

struct class_row {
    uint32_t function;
    unsigned group; /* hot, neutral, cold */
    uint64_t score;
};

static int compare_rows(const void *left, const void *right)
{
    const struct class_row *a = left;
    const struct class_row *b = right;
    if (a->group != b->group)
        return COMPARE(a->group, b->group);
    return a->score != b->score ? COMPARE(b->score, a->score) : COMPARE(a->function, b->function);
}

void put_class_table(struct buffer *out, const struct findings *findings)
{
    const struct program *program = findings->program;
    struct arena *scratch = arena_new();
    struct class_row *rows = ARENA_ARRAY(scratch, struct class_row, program->function_count);
    for (uint32_t i = 0; i < program->function_count; i++) {
        const enum heat heat = findings->decisions[i].heat;
        rows[i] = (struct class_row){i,
                                     heat == HEAT_HOT       ? 0
                                     : heat == HEAT_NEUTRAL ? 1
                                                            : 2,
                                     evidence_of(findings->credits, i)->score};
    }
    sort_items(rows, program->function_count, sizeof *rows, compare_rows);

    struct table table = table_new(scratch, "llrrll");
    struct buffer name = buffer_in(scratch);
    table_heading(&table, "class|reason|count|size|function|input");
    for (size_t i = 0; i < program->function_count; i++) {
        const struct function *function = &program->functions[rows[i].function];
        const struct decision *decision = &findings->decisions[rows[i].function];
        table_cell(&table, "%s", heat_name(decision->heat));
        table_cell(&table, "%s", reason_name(decision->reason));
        table_cell(&table, "%" PRIu64, rows[i].score);
        table_cell(&table, "%" PRIu64, function->size);
        table_cell(&table, "%s", demangle(&name, function->name->text, DEMANGLE_FULL));
        table_cell(&table, "%s", object_of(program, function)->label);
    }
    table_render(&table, out, "");
    arena_free(scratch);
}

void put_class_tsv(struct buffer *out, const struct findings *findings)
{
    const struct program *program = findings->program;
    struct buffer name = buffer_in(out->arena);
    buffer_put(out, "class\treason\tcount\tsize\tfunction\tsection\tinput\n");
    for (size_t i = 0; i < program->function_count; i++) {
        const struct function *function = &program->functions[i];
        buffer_printf(out, "%s\t%s\t%" PRIu64 "\t%" PRIu64 "\t", heat_name(findings->decisions[i].heat),
                      reason_name(findings->decisions[i].reason), evidence_of(findings->credits, i)->score,
                      function->size);
        put_tsv_field(out, function->name->text);
        buffer_put_char(out, '\t');
        put_tsv_field(out, section_name(&program->sections[function->section], &name));
        buffer_put_char(out, '\t');
        put_tsv_field(out, object_of(program, function)->label);
        buffer_put_char(out, '\n');
    }
}

static void put_json_findings(struct buffer *out, const struct findings *findings)
{
    const struct thresholds *thresholds = &findings->policy.thresholds;
    const struct credits *credits = findings->credits;
    put_json_text(out, "profile", findings->profile->label);
    put_json_open(out, "\n ", "thresholds", '{');
    put_json_number(out, "hot", thresholds->hot);
    put_json_number_or_null(out, "cold", thresholds->cold, thresholds->has_cold);

    buffer_put_char(out, '}');
    put_json_open(out, "\n ", "samples", '{');
    put_json_number(out, "total", credits->total_samples);
    for (size_t kind = 0; kind < SAMPLE_KIND_COUNT; kind++)
        if (kind <= SAMPLES_GONE || credits->samples_by_kind[kind])
            put_json_number(out, sample_kind_keys[kind], credits->samples_by_kind[kind]);

    buffer_put_char(out, '}');
    put_json_open(out, "\n ", "gone", '[');
    for (size_t i = 0; i < credits->gone_count; i++) {
        put_json_open(out, "\n  ", NULL, '{');
        put_json_number(out, "samples", credits->gone[i].samples);
        put_json_text(out, "function", findings->profile->names[credits->gone[i].name].text);
        put_json_hex(out, "guid", credits->gone[i].guid);
        buffer_put_char(out, '}');
    }
    buffer_put_char(out, ']');
}

static void put_json_budget(struct buffer *out, const struct budget_outcome *outcome)
{
    put_json_open(out, "\n ", "budget", '{');
    put_json_number(out, "size", outcome->budget.size);
    put_json_number(out, "reserve", outcome->budget.reserve);
    put_json_number(out, "used", outcome->use.bytes);
    put_json_number_or_null(out, "samples", outcome->use.samples, outcome->use.fits);
    put_json_number_or_null(out, "samples_with_half", outcome->with_half.samples, outcome->with_half.fits);
    put_json_number_or_null(out, "samples_with_twice", outcome->with_twice.samples, outcome->with_twice.fits);
    buffer_put_char(out, '}');
}

void put_class_json(struct buffer *out, const struct findings *findings)
{
    const struct program *program = findings->program;
    struct buffer name = buffer_in(out->arena);
    buffer_put_char(out, '{');
    put_json_number(out, "version", CLASSIFY_SCHEMA_VERSION);
    put_json_findings(out, findings);
    if (findings->budget)
        put_json_budget(out, findings->budget);
    put_json_open(out, "\n ", "functions", '[');
    for (size_t i = 0; i < program->function_count; i++) {
        const struct function *function = &program->functions[i];
        const struct evidence *evidence = evidence_of(findings->credits, i);
        put_json_open(out, "\n  ", NULL, '{');
        put_json_text(out, "class", heat_name(findings->decisions[i].heat));
        put_json_text(out, "reason", reason_name(findings->decisions[i].reason));
        put_json_number(out, "count", evidence->score);
        put_json_number(out, "total", evidence->total);
        put_json_number(out, "samples", evidence->samples);
        put_json_number(out, "size", function->size);
        put_json_text(out, "function", function->name->text);
        put_json_text(out, "demangled", demangle(&name, function->name->text, DEMANGLE_FULL));
        put_json_hex(out, "guid", symbol_guid(function->name));
        put_json_text(out, "section", section_name(&program->sections[function->section], &name));
        put_json_text(out, "input", object_of(program, function)->label);
        put_json_bool(out, "ambiguous", evidence->is_ambiguous);
        buffer_put_char(out, '}');
    }
    buffer_put(out, "]}\n");
}
