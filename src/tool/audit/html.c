#include "tool/audit/html.h"

#include <zlib.h>

#include "base/demangle.h"
#include "base/json.h"
#include "base/parallel.h"
#include "base/str_map.h"
#include "tool/audit/assets.h"
#include "tool/audit/data.h"
#include "tool/audit/terminal.h"
#include "tool/audit/verdict.h"

enum {
    LISTED_GONE_NAMES = 8,
    NAMES_PER_PART = 4096,      /* each part is one task for a thread */
    MAX_PLAIN_FUNCTIONS = 5000, /* up to here the page is small, and needs no DecompressionStream */
    DEFLATE_LEVEL = 3,          /* the last of zlib's fast levels */
    /* Names are cut shorter, down to the shortest, until the page fits in 10 MB. */
    MAX_PARTS_SIZE = 9500000,
    LONGEST_NAME = 1024,
    SHORTEST_NAME = 64,
};

/* Every function of an audit is packed in the compact form that page/data.js reads. */
enum page_column { GAP, SIZE, SAMPLES, COST, KIND, NAME, SOURCE_FILE, SOURCE_LINE, COLUMN_COUNT };

struct build {
    const struct audit *audit;
    struct buckets by_output;
    uint32_t *names; /* by extent */
};

struct named {
    const struct program *program;
    const struct extent *extent;
};

struct packing {
    struct build builds[2];
    size_t build_count;
    VEC(struct named) names; /* the builds share those that they have in common */
    size_t name_limit;
    bool is_large;
    struct str *parts;
};

static void add_build(struct packing *packing, struct str_map *symbols, struct map *name_by_key,
                      const struct audit *audit)
{
    struct arena *arena = name_by_key->arena;
    const struct program *program = audit->findings->program;
    struct build *build = &packing->builds[packing->build_count++];
    *build = (struct build){audit, BUCKETS_BY(arena, audit->output_count, audit->extents, audit->extent_count, output),
                            ARENA_ARRAY(arena, uint32_t, audit->extent_count)};
    for (size_t i = 0; i < audit->extent_count; i++) {
        const struct extent *extent = &audit->extents[i];
        const uint32_t symbol =
            str_map_intern(symbols, name_str(function_of(audit, extent)->name), (uint32_t)str_map_len(symbols));
        const uint64_t key = pair_key(symbol, program->sections[extent->section].function_count);
        build->names[i] = map_intern(name_by_key, key, (uint32_t)packing->names.len);
        if (build->names[i] == packing->names.len)
            VEC_PUSH(arena, packing->names, (struct named){program, extent});
    }
}

/* Counts from 1, and is 0 for no file. */
static uint32_t file_number(struct str_map *numbers, struct buffer *list, const char *file)
{
    if (!file)
        return 0;
    const uint32_t next = (uint32_t)str_map_len(numbers) + 1;
    const uint32_t number = str_map_intern(numbers, str_of(file), next);
    if (number == next) {
        put_json_comma(list, "");
        put_json_string(list, file);
    }
    return number;
}

/* Section by section. A gap counts from the end of the last function, and a name from the last name. */
static void put_columns(struct buffer *out, const struct build *build)
{
    static const char *const keys[COLUMN_COUNT] = {"gap", "size", "samples", "cost", "kind", "name", "file", "line"};
    const struct audit *audit = build->audit;
    struct buffer columns[COLUMN_COUNT];
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        columns[i] = buffer_in(out->arena);
    struct str_map file_numbers = str_map_in(out->arena);
    uint32_t last_name = 0;
    buffer_put(out, "{\"files\":[\"\"");
    for (size_t output = 0; output < audit->output_count; output++) {
        const struct index_span members = bucket(&build->by_output, output);
        uint64_t end = audit->outputs[output].section->address;
        for (size_t i = 0; i < members.len; i++) {
            const struct extent *extent = &audit->extents[members.items[i]];
            const struct source_place *source = &audit->sources[extent->function];
            const uint32_t name = build->names[members.items[i]];
            const uint64_t values[COLUMN_COUNT] = {
                [GAP] = extent->address - end,
                [SIZE] = extent->size,
                [SAMPLES] = extent->samples,
                [COST] = extent->cost,
                [KIND] = (uint64_t)extent->fault * HEAT_COUNT + extent->heat,
                [NAME] = name >= last_name ? name - last_name : last_name - name,
                [SOURCE_FILE] = file_number(&file_numbers, out, source->file),
                [SOURCE_LINE] = source->line,
            };
            for (size_t k = 0; k < COLUMN_COUNT; k++) {
                put_json_comma(&columns[k], "");
                buffer_put(&columns[k], k == NAME && name < last_name ? "-" : "");
                buffer_put_decimal(&columns[k], values[k]);
            }
            end = end_of(extent);
            last_name = name;
        }
    }
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        buffer_printf(out, "],\n\"%s\":[", keys[i]);
        buffer_put_str(out, buffer_str(&columns[i]));
    }
    buffer_put(out, "]}");
}

static const char *limited_name(struct buffer *scratch, const char *symbol, size_t limit)
{
    const char *name = demangle(scratch, symbol, DEMANGLE_FULL);
    return strlen(name) <= limit ? name : short_name(scratch->arena, symbol, limit);
}

/* The name to show; the symbol, where it differs and is worth its bytes; and any other names for the same code. */
static void put_name(struct buffer *out, const struct packing *packing, struct named named, struct buffer scratch[2])
{
    const struct section *section = &named.program->sections[named.extent->section];
    const struct symbol_name *symbol = named.program->functions[named.extent->function].name;
    const char *shown = limited_name(&scratch[0], symbol->text, packing->name_limit);
    const bool keeps_symbol = shown != symbol->text && symbol->len <= packing->name_limit &&
                              (named.extent->heat == HEAT_HOT || !packing->is_large);
    buffer_put_char(out, '[');
    put_json_string(out, shown);
    put_json_comma(out, "");
    put_json_string(out, keeps_symbol ? symbol->text : "");
    for (uint32_t i = section->first_function; i < section->first_function + section->function_count; i++) {
        if (i == named.extent->function)
            continue;
        const char *alias = limited_name(&scratch[1], named.program->functions[i].name->text, packing->name_limit);
        if (strcmp(alias, shown) != 0) {
            put_json_comma(out, "");
            put_json_string(out, alias);
        }
    }
    buffer_put_char(out, ']');
}

static void put_names(struct buffer *out, const struct packing *packing, size_t first)
{
    struct buffer scratch[2] = {buffer_in(out->arena), buffer_in(out->arena)};
    buffer_put_char(out, '[');
    for (size_t i = first; i < packing->names.len && i < first + NAMES_PER_PART; i++) {
        put_json_comma(out, i == first ? "" : "\n");
        put_name(out, packing, packing->names.items[i], scratch);
    }
    buffer_put_char(out, ']');
}

static void put_base64(struct buffer *out, struct bytes bytes)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=";
    for (size_t i = 0; i < bytes.len; i += 3) {
        const size_t len = (size_t)min_u64(bytes.len - i, 3);
        const uint64_t group = load_uint(bytes.data + i, len, BIG_ENDIAN_ORDER) << 8 * (3 - len);
        char quad[4];
        for (size_t k = 0; k < 4; k++)
            quad[k] = digits[k <= len ? group >> 6 * (3 - k) & 63 : 64];
        buffer_add(out, quad, sizeof quad);
    }
}

static void put_deflated(struct buffer *out, struct arena *scratch, struct bytes json)
{
    uLongf len = compressBound(json.len);
    uint8_t *deflated = ARENA_ARRAY(scratch, uint8_t, len);
    if (compress2(deflated, &len, json.data, json.len, DEFLATE_LEVEL) != Z_OK)
        out_of_memory();
    buffer_put_char(out, '"');
    put_base64(out, (struct bytes){deflated, len});
    buffer_put_char(out, '"');
}

static bool make_part(void *context, const struct task *task)
{
    const struct packing *packing = context;
    struct arena *scratch = arena_new();
    struct buffer json = buffer_in(scratch);
    if (task->index < packing->build_count)
        put_columns(&json, &packing->builds[task->index]);
    else
        put_names(&json, packing, (task->index - packing->build_count) * NAMES_PER_PART);
    struct buffer part = buffer_in(task->arena);
    if (packing->is_large)
        put_deflated(&part, scratch, buffer_bytes(&json));
    else
        buffer_put_str(&part, buffer_str(&json));
    packing->parts[task->index] = buffer_str(&part);
    arena_free(scratch);
    return true;
}

/*
 * The items of a JSON array: each build's columns, and then the names in batches. In a large program each of these
 * parts is a string instead, which holds the part deflated and in base64. `baseline` may be NULL.
 */
static void put_page_parts(struct buffer *out, const struct audit *audit, const struct audit *baseline, size_t jobs)
{
    struct arena *scratch = arena_new();
    struct packing packing = {.name_limit = LONGEST_NAME};
    struct str_map symbols = str_map_in(scratch);
    struct map name_by_key = map_in(scratch);
    add_build(&packing, &symbols, &name_by_key, audit);
    if (baseline)
        add_build(&packing, &symbols, &name_by_key, baseline);
    packing.is_large = packing.names.len > MAX_PLAIN_FUNCTIONS;
    const size_t count = packing.build_count + (packing.names.len + NAMES_PER_PART - 1) / NAMES_PER_PART;
    packing.parts = ARENA_ARRAY(scratch, struct str, count);
    const size_t start = out->len;
    do {
        parallel_for(scratch, &(struct diag){0}, jobs, count, make_part, &packing);
        out->len = start;
        for (size_t i = 0; i < count; i++) {
            put_json_comma(out, i ? "\n" : "");
            buffer_put_str(out, packing.parts[i]);
        }
        packing.name_limit /= 4;
    } while (out->len - start + strlen("[]") > MAX_PARTS_SIZE && packing.name_limit >= SHORTEST_NAME);
    arena_free(scratch);
}

struct page {
    const struct audit *audit;
    const struct audit *baseline;
    size_t jobs;
};

static void put_markup_text(struct buffer *out, struct str text)
{
    for (size_t i = 0; i < text.len; i++) {
        const char c = text.text[i];
        if (c == '<' || c == '>' || c == '&')
            buffer_put(out, c == '<' ? "&lt;" : c == '>' ? "&gt;" : "&amp;");
        else
            buffer_put_char(out, c);
    }
}

/* In JSON a bracket can only be inside a string, where an escape says the same and no parser takes it for a tag. */
static void put_without_brackets(struct buffer *out, struct str json)
{
    for (size_t i = 0; i < json.len; i++) {
        if (json.text[i] == '<' || json.text[i] == '>')
            buffer_put(out, json.text[i] == '<' ? "\\u003c" : "\\u003e");
        else
            buffer_put_char(out, json.text[i]);
    }
}

static void put_numbers(struct buffer *out, const char *key, const uint64_t *numbers, size_t count)
{
    put_json_open(out, "", key, '[');
    for (size_t i = 0; i < count; i++) {
        put_json_comma(out, "");
        buffer_put_decimal(out, numbers[i]);
    }
    buffer_put_char(out, ']');
}

static void put_build(struct buffer *out, const char *line_break, const struct audit *audit)
{
    const struct credits *credits = audit->findings->credits;
    put_json_open(out, line_break, NULL, '{');
    put_json_number(out, "gone_count", credits->gone_count);
    put_json_overview(out, audit);
    put_json_open(out, "\n ", "gone", '[');
    for (size_t i = 0; i < credits->gone_count && i < LISTED_GONE_NAMES; i++) {
        put_json_open(out, "", NULL, '{');
        put_json_number(out, "samples", credits->gone[i].samples);
        put_json_text(out, "name", display_profile_name(out->arena, credits->args.profile, credits->gone[i].name));
        buffer_put_char(out, '}');
    }
    buffer_put_char(out, ']');
    put_json_open(out, "\n ", "curves", '[');
    for (size_t i = 0; i < PAGE_SIZE_COUNT; i++) {
        put_json_open(out, i ? "\n  " : "", NULL, '{');
        put_json_number(out, "size", audit->pages[i].page_size);
        put_numbers(out, "used", audit->pages[i].used, COUNT_OF(audit->pages[i].used));
        put_numbers(out, "fewest", audit->pages[i].fewest, COUNT_OF(audit->pages[i].fewest));
        buffer_put_char(out, '}');
    }
    buffer_put(out, "]}");
}

static void put_data(struct buffer *out, const struct page *page)
{
    struct buffer json = buffer_in(out->arena);
    const struct audit_verdict verdict = verdict_on(out->arena, page->audit, page->baseline);
    buffer_put_char(&json, '{');
    put_json_number(&json, "grade", verdict.grade);
    put_json_text(&json, "headline", verdict.headline);
    put_json_text(&json, "reason", verdict.reason);
    put_json_open(&json, "", "remarks", '[');
    for (size_t i = 0; i < verdict.remarks.len; i++)
        put_json_text(&json, NULL, verdict.remarks.items[i]);
    buffer_put_char(&json, ']');
    put_json_open(&json, "\n", "builds", '[');
    put_build(&json, "", page->audit);
    if (page->baseline)
        put_build(&json, "\n", page->baseline);
    buffer_put_char(&json, ']');
    put_json_open(&json, "\n", "parts", '[');
    put_page_parts(&json, page->audit, page->baseline, page->jobs);
    buffer_put(&json, "]}");
    put_without_brackets(out, buffer_str(&json));
}

static void put_slot(struct buffer *out, const struct page *page, struct str slot)
{
    struct buffer text = buffer_in(out->arena);
    if (str_is(slot, "style"))
        buffer_put(out, (const char *)page_css);
    else if (str_is(slot, "script"))
        buffer_put(out, (const char *)page_js);
    else if (str_is(slot, "data"))
        put_data(out, page);
    else if (str_is(slot, "binary"))
        put_printable(&text, str_of(page->audit->binary->label));
    else
        put_audit_table(&text, page->audit, page->baseline, &(struct terminal_style){false, DEFAULT_MISPLACED_ROWS});
    put_markup_text(out, buffer_str(&text));
}

/* The page's slots are written as @name@. */
void put_audit_html(struct buffer *out, const struct audit *audit, const struct audit *baseline, size_t jobs)
{
    const struct page page = {audit, baseline, jobs};
    bool is_slot = false;
    for (struct str rest = str_of((const char *)page_html); rest.len; is_slot = !is_slot) {
        const size_t len = str_find(rest, '@');
        if (is_slot)
            put_slot(out, &page, str_head(rest, len));
        else
            buffer_put_str(out, str_head(rest, len));
        rest = str_from(rest, len + (len < rest.len));
    }
}
