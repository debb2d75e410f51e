#include "tool/audit/html.h"

#include "base/json.h"
#include "tool/audit/assets.h"
#include "tool/audit/data.h"
#include "tool/audit/page_data.h"
#include "tool/audit/terminal.h"
#include "tool/audit/verdict.h"

enum { LISTED_GONE_NAMES = 8 };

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
