#include "link/emit/script.h"

#include <inttypes.h>

#include "elf/write/markers.h"
#include "link/emit/statements.h"

#define INDENT "    "

struct script_writer {
    struct buffer *out;
    const struct script_options *options;
    struct statement_writer *statements; /* NULL if the sections have ranked names */
};

static void put_marker(const struct script_writer *writer, const char *indent, const char *symbol)
{
    const uint64_t alignment = writer->options->alignment;
    if (alignment)
        buffer_printf(writer->out, "%s. = ALIGN(0x%" PRIx64 ");\n%s%s = .;\n", indent, alignment, indent, symbol);
}

static void put_ranked_statements(struct buffer *out, enum region region)
{
    const struct region_traits *traits = &region_table[region];
    if (traits->rank_prefix)
        buffer_printf(out, INDENT "*(SORT_BY_NAME(%s*))\n", traits->rank_prefix);
    if (traits->prefix && traits->rank_prefix)
        buffer_printf(out, INDENT "*(%s)\n", traits->prefix);
    else if (traits->prefix)
        buffer_printf(out, INDENT "*(%s %s.*)\n", traits->prefix, traits->prefix);
}

static void put_output_section(const struct script_writer *writer, enum region region)
{
    const bool is_marked = region == REGION_HOT && writer->options->alignment;
    buffer_printf(writer->out, "  %s : ", region_table[region].output_section);
    if (is_marked)
        buffer_printf(writer->out, "ALIGN(0x%" PRIx64 ") {\n" INDENT HOT_START_SYMBOL " = .;\n",
                      writer->options->alignment);
    else
        buffer_put(writer->out, "{\n");
    if (writer->statements) {
        put_region_statements(writer->statements, region, INDENT);
        put_prefix_statement(writer->statements, region, INDENT);
    } else {
        put_ranked_statements(writer->out, region);
    }
    if (is_marked)
        put_marker(writer, INDENT, HOT_END_SYMBOL);
    buffer_put(writer->out, "  }\n");
}

static void put_sections_command(const struct script_writer *writer, enum region_side side)
{
    buffer_put(writer->out, "SECTIONS {\n");
    for (enum region region = 0; region < REGION_COUNT; region++)
        if (region_table[region].side == side)
            put_output_section(writer, region);
    buffer_printf(writer->out, "} INSERT %s .text;\n",
                  side == BEFORE_TEXT && !writer->options->follows_text ? "BEFORE" : "AFTER");
}

static void put_script(const struct script_writer *writer)
{
    buffer_put(writer->out, "/* Written by hotcold. Link with -Wl,-T,FILE. */\n");
    put_sections_command(writer, BEFORE_TEXT);
    buffer_put_char(writer->out, '\n');
    put_sections_command(writer, AFTER_TEXT);
}

/* The last stays behind, so that there is sure to be a .rodata to insert before. */
static void put_constants(struct buffer *out, struct string_vec names)
{
    if (names.len < 2)
        return;
    names.len--;
    buffer_put(out, "\nSECTIONS {\n  .rodata.startup : {\n");
    put_constant_statements(out, names, INDENT);
    buffer_put(out, "  }\n} INSERT BEFORE .rodata;\n");
}

struct layout_text script_for_plan(struct arena *arena, const struct plan *plan, const struct script_options *options)
{
    struct layout_text out = {.text = buffer_in(arena)};
    struct statement_writer statements = statement_writer_new(plan, &out);
    const struct script_writer writer = {&out.text, options, &statements};
    if (!options->is_fragment) {
        put_script(&writer);
        put_constants(&out.text, list_constants(arena, plan, SECTION_NAMES, PLAIN_CONSTANTS));
        return out;
    }
    buffer_put(&out.text, "/* Written by hotcold. INCLUDE this within an output section, before any *(.text.*). */\n");
    put_marker(&writer, "", HOT_START_SYMBOL);
    put_region_statements(&statements, REGION_HOT, "");
    put_marker(&writer, "", HOT_END_SYMBOL);
    return out;
}

struct buffer script_for_ranked_names(struct arena *arena, const struct script_options *options)
{
    struct buffer out = buffer_in(arena);
    const struct script_writer writer = {&out, options, NULL};
    if (!options->is_fragment) {
        put_script(&writer);
        return out;
    }
    put_marker(&writer, INDENT, HOT_START_SYMBOL);
    put_ranked_statements(&out, REGION_HOT);
    put_marker(&writer, INDENT, HOT_END_SYMBOL);
    return out;
}

void put_plan_statements(struct layout_text *out, const struct plan *plan)
{
    struct statement_writer writer = statement_writer_new(plan, out);
    /* The script goes on with its own rules, so cold code comes last only if the ordinary code is listed before it. */
    const bool lists_all = plan_region(plan, REGION_COLD).len > 0;
    for (enum region region = 0; region < REGION_COUNT; region++) {
        if (region_table[region].side == BEFORE_TEXT || (lists_all && region != REGION_HELD))
            put_region_statements(&writer, region, "  ");
    }
}
