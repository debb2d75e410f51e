#include "base/table.h"

#include <inttypes.h>

#include "base/escape.h"

/* One very long name should not push every other row's columns off the screen. */
enum { MAX_PADDED_WIDTH = 48, GAP = 2 };

void table_cell(struct table *table, const char *format, ...)
{
    struct buffer raw = buffer_in(table->arena);
    va_list args;
    va_start(args, format);
    buffer_vprintf(&raw, format, args);
    va_end(args);
    VEC_PUSH(table->arena, table->cells, buffer_text(&raw));
}

void table_heading(struct table *table, const char *titles)
{
    for (;; titles++) {
        const int len = (int)strcspn(titles, "|");
        table_cell(table, "%.*s", len, titles);
        titles += len;
        if (!*titles)
            return;
    }
}

/* Leaves the printable form of `cell` in `shown`, and returns its width in characters. */
static size_t prepare_cell(struct buffer *shown, const char *cell)
{
    shown->len = 0;
    put_printable(shown, str_of(cell));
    size_t width = 0;
    for (size_t i = 0; i < shown->len; i++)
        width += (shown->data[i] & 0xc0) != 0x80;
    return width;
}

void table_render(const struct table *table, struct buffer *out, const char *indent)
{
    const size_t columns = strlen(table->alignments);
    struct buffer shown = buffer_in(table->arena);
    size_t *widths = ARENA_ARRAY(table->arena, size_t, columns);
    for (size_t i = 0; i < table->cells.len; i++) {
        const size_t width = prepare_cell(&shown, table->cells.items[i]);
        if (width > widths[i % columns] && width <= MAX_PADDED_WIDTH)
            widths[i % columns] = width;
    }

    size_t owed = 0; /* spaces, written only if text follows them */
    for (size_t i = 0; i < table->cells.len; i++) {
        const size_t column = i % columns;
        const size_t width = prepare_cell(&shown, table->cells.items[i]);
        const size_t padding = width < widths[column] ? widths[column] - width : 0;
        const bool is_right = table->alignments[column] == 'r';
        if (column == 0)
            buffer_put(out, indent);
        owed += is_right ? padding : 0;
        if (width) {
            buffer_repeat(out, ' ', owed);
            buffer_put_str(out, buffer_str(&shown));
            owed = 0;
        }
        owed += GAP + (is_right ? 0 : padding);
        if (column == columns - 1) {
            buffer_put_char(out, '\n');
            owed = 0;
        }
    }
}

const char *format_size(struct arena *arena, uint64_t bytes)
{
    if (bytes < 1024)
        return arena_printf(arena, "%" PRIu64 " B", bytes);
    const char *unit = "KMGTPE";
    double scaled = (double)bytes / 1024;
    for (; scaled >= 1023.95; unit++)
        scaled /= 1024;
    return arena_printf(arena, "%.1f %ciB", scaled, *unit);
}
