#include "base/text.h"

#include "base/arith.h"
#include "base/inflate.h"

enum { SNIFF_SIZE = 64 };

static void put_utf8(struct buffer *out, uint32_t code)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    const unsigned trailing = 0U + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    buffer_put_char(out, (char)(leads[trailing] | code >> 6 * trailing));
    for (unsigned i = trailing; i-- > 0;)
        buffer_put_char(out, (char)(0x80 | (code >> 6 * i & 0x3f)));
}

/* Without a byte-order mark, UTF-16 shows as printable ASCII in every other byte. */
static bool looks_like_utf16(struct bytes bytes, enum byte_order order)
{
    if (bytes.len < 2)
        return false;
    if (load_uint(bytes.data, 2, order) == 0xfeff)
        return true;
    size_t ascii = 0;
    const size_t units = (size_t)min_u64(bytes.len / 2, SNIFF_SIZE);
    for (size_t i = 0; i < units; i++) {
        const uint64_t unit = load_uint(bytes.data + 2 * i, 2, order);
        if (unit < '\t')
            return false;
        ascii += unit < 0x7f;
    }
    return 2 * ascii > units;
}

static bool looks_like_utf32(struct bytes bytes)
{
    return bytes.len >= 4 && (load_uint(bytes.data, 4, LITTLE_ENDIAN_ORDER) == 0xfeff ||
                              load_uint(bytes.data, 4, BIG_ENDIAN_ORDER) == 0xfeff);
}

static bool convert_utf16(struct buffer *out, struct bytes bytes, enum byte_order order)
{
    struct cursor cursor = cursor_over(bytes);
    while (cursor_left(&cursor)) {
        uint32_t code = (uint32_t)cursor_uint(&cursor, 2, order);
        if (code >= 0xd800 && code < 0xe000) {
            const uint32_t low = (uint32_t)cursor_uint(&cursor, 2, order);
            if (code >= 0xdc00 || low < 0xdc00 || low >= 0xe000)
                return false;
            code = 0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00);
        }
        put_utf8(out, code);
    }
    return !cursor.failed;
}

bool text_decode(struct arena *arena, struct diag *diag, const char *path, struct bytes *contents)
{
    if (is_gzip(*contents)) {
        struct buffer plain = buffer_in(arena);
        const char *problem = inflate_into(&plain, *contents);
        if (problem)
            return diag_error(diag, "%s: gzip: %s", path, problem);
        *contents = buffer_bytes(&plain);
    }
    if (looks_like_utf32(*contents))
        return diag_error(diag, "%s: this is UTF-32 text; save it as UTF-8", path);
    const bool is_little = looks_like_utf16(*contents, LITTLE_ENDIAN_ORDER);
    if (is_little || looks_like_utf16(*contents, BIG_ENDIAN_ORDER)) {
        struct buffer utf8 = buffer_in(arena);
        if (!convert_utf16(&utf8, *contents, is_little ? LITTLE_ENDIAN_ORDER : BIG_ENDIAN_ORDER))
            return diag_error(diag, "%s: starts as UTF-16 but is not valid UTF-16; save it as UTF-8", path);
        *contents = buffer_bytes(&utf8);
    }
    *contents = bytes_of_str(without_byte_order_mark(str_of_bytes(*contents)));
    return true;
}

bool text_load(struct arena *arena, struct diag *diag, const char *path, const char *what, struct str *text)
{
    const struct file *file = file_open(arena, diag, path);
    if (!file)
        return false;
    struct bytes contents = file->bytes;
    if (!text_decode(arena, diag, file->path, &contents))
        return false;
    *text = str_of_bytes(contents);
    if (str_find(*text, '\0') < text->len)
        return diag_error(diag, "%s: holds binary data, but %s is text", file->path, what);
    return true;
}

struct line_reader lines_of(struct diag *diag, const char *path, struct str text)
{
    /* A lone CR ends lines only in a file that has no LF before its last byte. */
    const bool has_lf = str_find(text, '\n') + 1 < text.len;
    const bool has_inner_cr = !has_lf && str_find(text, '\r') + 2 < text.len;
    return (struct line_reader){diag, path, text, 0, has_inner_cr ? '\r' : '\n'};
}

bool next_line(struct line_reader *reader, struct str *line)
{
    if (reader->rest.len == 0)
        return false;
    reader->rest = without_byte_order_mark(reader->rest);
    size_t len = str_find(reader->rest, reader->terminator);
    const char *text = reader->rest.text;
    reader->rest = str_from(reader->rest, len < reader->rest.len ? len + 1 : len);
    reader->number++;
    while (len && (is_blank(text[len - 1]) || text[len - 1] == '\r' || text[len - 1] == '\n'))
        len--;
    *line = (struct str){text, len};
    return true;
}

bool next_content_line(struct line_reader *reader, struct str *line)
{
    while (next_line(reader, line))
        if (line->len && str_trim(*line).text[0] != '#')
            return true;
    return false;
}

bool line_error(const struct line_reader *reader, const char *format, ...)
{
    struct arena *scratch = arena_new();
    struct buffer message = buffer_in(scratch);
    va_list args;
    va_start(args, format);
    buffer_vprintf(&message, format, args);
    va_end(args);
    diag_error(reader->diag, "%s:%zu: %s", reader->path, reader->number, buffer_text(&message));
    arena_free(scratch);
    return false;
}
