#include "base/text.h"

#include <errno.h>
#include <iconv.h>

#include "base/inflate.h"

/* UTF-16 starts with a byte-order mark, or with an ASCII character, which has a zero byte. NULL for anything else. */
static const char *encoding_of(struct bytes bytes)
{
    const uint64_t first = bytes.len < 2 ? 0 : load_uint(bytes.data, 2, LITTLE_ENDIAN_ORDER);
    if (first == 0xfeff || (first >= '\t' && first <= '~'))
        return "UTF-16LE";
    return first == 0xfffe || (first % 0x100 == 0 && first >> 8 >= '\t' && first >> 8 <= '~') ? "UTF-16BE" : NULL;
}

static bool convert(struct arena *arena, struct diag *diag, const char *path, const char *encoding,
                    struct bytes *contents)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return diag_error(diag, "%s: cannot convert from %s: %s; save it as UTF-8", path, encoding, strerror(errno));
    /* Two bytes become three at most. iconv asks for a writable input, but only reads it. */
    char *in = (char *)(uintptr_t)contents->data;
    size_t in_left = contents->len;
    size_t out_left = in_left / 2 * 3;
    char *const start = arena_alloc(arena, out_left, 1);
    char *out = start;
    const bool ok = iconv(converter, &in, &in_left, &out, &out_left) != (size_t)-1;
    iconv_close(converter);
    *contents = bytes_of_str((struct str){start, (size_t)(out - start)});
    return ok || diag_error(diag, "%s: starts as UTF-16 but is not valid UTF-16; save it as UTF-8", path);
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
    const char *encoding = encoding_of(*contents);
    if (encoding && !convert(arena, diag, path, encoding, contents))
        return false;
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
        return diag_error(
            diag, "%s: holds binary data, but %s is text; if it is in an encoding such as UTF-32, save it as UTF-8",
            file->path, what);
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
