/* gzip, UTF-16, lines, and the escaping of whatever they hold. */
#include "base/text.h"
#include "base/escape.h"
#include "fuzz.h"

static void check_escapes(struct arena *arena, struct str line)
{
    const char *text = arena_strndup(arena, line.text, line.len);
    struct buffer out = buffer_in(arena);
    put_printable(&out, line);
    put_json_string(&out, text);
    for (size_t i = 0; i < out.len; i++)
        REQUIRE((uint8_t)out.data[i] >= ' ');
    out.len = 0;
    put_tsv_field(&out, text);
    REQUIRE(!strpbrk(buffer_text(&out), "\t\n"));
}

static void fuzz(struct arena *arena, struct diag *diag, struct bytes input)
{
    enum { CHECKED_LINES = 32, CHECKED_BYTES = 256 };
    const bool ok = text_decode(arena, diag, "input", &input);
    REQUIRE(ok == (diag->held->len == 0));
    struct line_reader lines = lines_of(diag, "input", str_of_bytes(input));
    for (struct str line; ok && lines.number < CHECKED_LINES && next_content_line(&lines, &line);) {
        REQUIRE(line.len && !is_blank(line.text[line.len - 1]));
        check_escapes(arena, str_head(line, line.len < CHECKED_BYTES ? line.len : CHECKED_BYTES));
    }
}
