#include "base/json.h"

#include <inttypes.h>

static bool follows_value(const struct buffer *out)
{
    const int last = out->len ? out->data[out->len - 1] : ' ';
    return last != ' ' && last != '\n' && last != '[' && last != '{' && last != ',';
}

void put_json_comma(struct buffer *out, const char *space)
{
    if (follows_value(out))
        buffer_put_char(out, ',');
    buffer_put(out, space);
}

static void start_value(struct buffer *out, const char *key)
{
    if (follows_value(out))
        buffer_add(out, ", \"", key ? 3 : 2);
    else if (key)
        buffer_put_char(out, '"');
    if (key) {
        buffer_put(out, key);
        buffer_add(out, "\": ", 3);
    }
}

void put_json_open(struct buffer *out, const char *line_break, const char *key, char bracket)
{
    if (*line_break)
        put_json_comma(out, line_break);
    start_value(out, key);
    buffer_put_char(out, bracket);
}

void put_json_literal(struct buffer *out, const char *key, const char *literal)
{
    start_value(out, key);
    buffer_put(out, literal ? literal : "null");
}

void put_json_text(struct buffer *out, const char *key, const char *text)
{
    start_value(out, key);
    if (text)
        put_json_string(out, text);
    else
        buffer_put(out, "null");
}

void put_json_number(struct buffer *out, const char *key, uint64_t value)
{
    start_value(out, key);
    buffer_put_decimal(out, value);
}

void put_json_number_or_null(struct buffer *out, const char *key, uint64_t value, bool is_known)
{
    if (is_known)
        put_json_number(out, key, value);
    else
        put_json_literal(out, key, NULL);
}

void put_json_bool(struct buffer *out, const char *key, bool value)
{
    put_json_literal(out, key, value ? "true" : "false");
}

void put_json_hex(struct buffer *out, const char *key, uint64_t value)
{
    start_value(out, key);
    buffer_printf(out, "\"0x%" PRIx64 "\"", value);
}
