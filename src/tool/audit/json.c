#include "base/json.h"
#include "base/demangle.h"
#include "base/parallel.h"
#include "tool/audit/data.h"
#include "tool/audit/figures.h"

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
