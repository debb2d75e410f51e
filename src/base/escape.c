#include "base/escape.h"

/* The length of the well-formed UTF-8 character that starts `text`, or 0. */
static size_t decode_utf8(struct str text, uint32_t *code)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t lead = (uint8_t)text.text[0];
    *code = lead;
    if (lead < 0x80)
        return 1;
    const size_t len = 1U + (lead >= 0xc0) + (lead >= 0xe0) + (lead >= 0xf0);
    if (len == 1 || len > text.len || lead > 0xf4)
        return 0;
    *code = lead & 0x7fU >> len;
    for (size_t i = 1; i < len; i++) {
        const uint8_t byte = (uint8_t)text.text[i];
        if ((byte & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (byte & 0x3fU);
    }
    const bool is_surrogate = *code >= 0xd800 && *code < 0xe000;
    return *code < smallest[len] || *code > 0x10ffff || is_surrogate ? 0 : len;
}

static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0);
}

void put_tsv_field(struct buffer *out, const char *text)
{
    /* A spreadsheet takes these for the start of a formula or a quotation. A lone minus is none. */
    const bool starts_badly = *text && strchr("=+-@\"", *text) && strcmp(text, "-") != 0;
    for (const unsigned char *start = (const unsigned char *)text, *at = start; *at; at++) {
        const bool is_c1 = (at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0) ||
                           (at > start && at[-1] == 0xc2 && at[0] >= 0x80 && at[0] < 0xa0);
        if (*at == '\t' || *at == '\n' || *at == '\r' || *at == '\\')
            buffer_put(out, *at == '\t' ? "\\t" : *at == '\n' ? "\\n" : *at == '\r' ? "\\r" : "\\\\");
        else if (*at < ' ' || *at == 0x7f || is_c1 || (at == start && starts_badly))
            buffer_printf(out, "\\x%02x", *at);
        else
            buffer_put_char(out, (char)*at);
    }
}

static size_t plain_json_len(struct str text)
{
    size_t len = 0;
    for (; len < text.len; len++) {
        const char c = text.text[len];
        if (c < ' ' || c > '~' || c == '"' || c == '\\' || c == '<')
            break;
    }
    return len;
}

void put_json_string(struct buffer *out, const char *text)
{
    buffer_put_char(out, '"');
    for (struct str rest = str_of(text); rest.len;) {
        uint32_t code = ' ';
        const size_t plain_len = plain_json_len(rest);
        const size_t len = plain_len ? plain_len : decode_utf8(rest, &code);
        /* "</" and "<!" could end a script element or open a comment in it. */
        const bool opens_markup = code == '<' && (rest.text[1] == '/' || rest.text[1] == '!');
        if (len == 0)
            buffer_put(out, "\\ufffd");
        else if (code == '"' || code == '\\')
            buffer_printf(out, "\\%c", (char)code);
        else if (is_control(code) || opens_markup)
            buffer_printf(out, "\\u%04x", (unsigned)code);
        else
            buffer_add(out, rest.text, len);
        rest = str_from(rest, len ? len : 1);
    }
    buffer_put_char(out, '"');
}

void put_printable(struct buffer *out, struct str text)
{
    while (text.len) {
        uint32_t code = 0;
        size_t len = decode_utf8(text, &code);
        if (len == 0 || is_control(code)) {
            len = 1;
            buffer_printf(out, "\\x%02x", (uint8_t)text.text[0]);
        } else {
            buffer_add(out, text.text, len);
        }
        text = str_from(text, len);
    }
}

void put_shell_word(struct buffer *out, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
    if (*word && !word[strspn(word, plain)]) {
        buffer_put(out, word);
        return;
    }
    buffer_put_char(out, '\'');
    for (; *word; word++) {
        if (*word == '\'')
            buffer_put(out, "'\\''");
        else
            buffer_put_char(out, *word);
    }
    buffer_put_char(out, '\'');
}
