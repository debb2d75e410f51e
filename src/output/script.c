#include "output/script.h"

#include <inttypes.h>

#include "output/statements.h"

#define INDENT "    "

static void put_mark(struct buffer *out, const char *indent, const char *symbol, uint64_t alignment)
{
    if (alignment)
        buffer_printf(out, "%s. = ALIGN(0x%" PRIx64 ");\n%s%s = .;\n", indent, alignment, indent, symbol);
}

static void open_hot_section(struct buffer *out, uint64_t alignment)
{
    buffer_put(out, "/* Written by hotcold. Link with -Wl,-T,FILE. */\nSECTIONS {\n");
    if (alignment)
        buffer_printf(out, "  .text.hot : ALIGN(0x%" PRIx64 ") {\n" INDENT "__hot_start = .;\n", alignment);
    else
        buffer_put(out, "  .text.hot : {\n");
}

static void open_warm_section(struct buffer *out, uint64_t hot_alignment)
{
    put_mark(out, INDENT, "__hot_end", hot_alignment);
    buffer_put(out, "  }\n  .text.warm : {\n");
}

static const char open_cold_section[] = "  }\n} INSERT BEFORE .text;\n\nSECTIONS {\n  .text.unlikely : {\n";
static const char close_cold_section[] = "  }\n} INSERT AFTER .text;\n";

struct layout_text script_for_plan(struct arena *arena, const struct plan *plan, const struct script_options *options)
{
    struct layout_text out = {.text = buffer_in(arena)};
    struct statement_writer writer = statement_writer_new(plan, &out);
    if (options->is_fragment) {
        buffer_put(&out.text,
                   "/* Written by hotcold. INCLUDE this within an output section, before any *(.text.*). */\n");
        put_mark(&out.text, "", "__hot_start", options->alignment);
        put_region_statements(&writer, REGION_HOT, "");
        put_mark(&out.text, "", "__hot_end", options->alignment);
        return out;
    }
    open_hot_section(&out.text, options->alignment);
    put_region_statements(&writer, REGION_HOT, INDENT);
    put_prefix_statement(&writer, REGION_HOT, INDENT);
    open_warm_section(&out.text, options->alignment);
    put_region_statements(&writer, REGION_WARM, INDENT);
    buffer_put(&out.text, open_cold_section);
    put_region_statements(&writer, REGION_COLD, INDENT);
    put_prefix_statement(&writer, REGION_COLD, INDENT);
    buffer_put(&out.text, close_cold_section);
    return out;
}

struct buffer script_for_ranked_names(struct arena *arena, const struct script_options *options)
{
    struct buffer out = buffer_in(arena);
    static const char hot_statements[] = INDENT "*(SORT_BY_NAME(.text.hot.*))\n" INDENT "*(.text.hot)\n";
    if (options->is_fragment) {
        put_mark(&out, INDENT, "__hot_start", options->alignment);
        buffer_put(&out, hot_statements);
        put_mark(&out, INDENT, "__hot_end", options->alignment);
        return out;
    }
    open_hot_section(&out, options->alignment);
    buffer_put(&out, hot_statements);
    open_warm_section(&out, options->alignment);
    buffer_put(&out, INDENT "*(SORT_BY_NAME(.text.sorted.*))\n");
    buffer_put(&out, open_cold_section);
    buffer_put(&out, INDENT "*(.text.unlikely .text.unlikely.*)\n");
    buffer_put(&out, close_cold_section);
    return out;
}
