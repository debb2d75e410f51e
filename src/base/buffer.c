#include "base/buffer.h"

#include <stdio.h>

char *buffer_reserve(struct buffer *buffer, size_t len)
{
    if (len >= buffer->cap - buffer->len) {
        if (len > SIZE_MAX / 4)
            out_of_memory();
        const size_t needed = buffer->len + len + 32;
        const size_t cap = needed > 2 * buffer->cap ? needed : 2 * buffer->cap;
        buffer->data = arena_grow(buffer->arena, buffer->data, buffer->cap, cap);
        buffer->cap = cap;
    }
    return buffer->data + buffer->len;
}

void buffer_add(struct buffer *buffer, const void *data, size_t len)
{
    if (len == 0)
        return;
    memcpy(buffer_reserve(buffer, len), data, len);
    buffer->len += len;
}

void buffer_put(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, text, strlen(text));
}

void buffer_put_str(struct buffer *buffer, struct str text)
{
    buffer_add(buffer, text.text, text.len);
}

void buffer_put_char(struct buffer *buffer, char c)
{
    *buffer_reserve(buffer, 1) = c;
    buffer->len++;
}

void buffer_repeat(struct buffer *buffer, char c, size_t count)
{
    memset(buffer_reserve(buffer, count), c, count);
    buffer->len += count;
}

void buffer_put_decimal(struct buffer *buffer, uint64_t value)
{
    char digits[20];
    size_t start = sizeof digits;
    do {
        digits[--start] = (char)('0' + value % 10);
        value /= 10;
    } while (value);
    buffer_add(buffer, digits + start, sizeof digits - start);
}

void buffer_put_uleb(struct buffer *buffer, uint64_t value)
{
    enum { LONGEST = 10 };
    uint8_t *start = (uint8_t *)buffer_reserve(buffer, LONGEST);
    buffer->len += (size_t)(store_uleb(start, value) - start);
}

void buffer_put_sleb(struct buffer *buffer, int64_t value)
{
    for (; value < -0x40 || value >= 0x40; value = (value - (value & 0x7f)) / 0x80)
        buffer_put_char(buffer, (char)((value & 0x7f) | 0x80));
    buffer_put_char(buffer, (char)(value & 0x7f));
}

void buffer_put_uint(struct buffer *buffer, size_t width, enum byte_order order, uint64_t value)
{
    store_uint((uint8_t *)buffer_reserve(buffer, width), width, order, value);
    buffer->len += width;
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list args)
{
    va_list again;
    va_copy(again, args);
    char *space = buffer_reserve(buffer, 64);
    const size_t space_size = buffer->cap - buffer->len;
    const int len = vsnprintf(space, space_size, format, args);
    if (len >= 0 && (size_t)len >= space_size)
        vsnprintf(buffer_reserve(buffer, (size_t)len), (size_t)len + 1, format, again);
    va_end(again);
    if (len < 0)
        out_of_memory();
    buffer->len += (size_t)len;
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    buffer_vprintf(buffer, format, args);
    va_end(args);
}

const char *buffer_text(struct buffer *buffer)
{
    *buffer_reserve(buffer, 0) = '\0';
    return buffer->data;
}

struct str buffer_str(const struct buffer *buffer)
{
    return (struct str){buffer->data ? buffer->data : "", buffer->len};
}

struct bytes buffer_bytes(const struct buffer *buffer)
{
    return bytes_of_str(buffer_str(buffer));
}
