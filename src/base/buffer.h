/* Text or bytes built up in an arena. */
#ifndef HOTCOLD_BASE_BUFFER_H
#define HOTCOLD_BASE_BUFFER_H

#include <stdarg.h>

#include "base/arena.h"
#include "base/cursor.h"

struct buffer {
    struct arena *arena;
    char *data;
    size_t len;
    size_t cap;
};

static inline struct buffer buffer_in(struct arena *arena)
{
    return (struct buffer){.arena = arena};
}

/* Room for `len` more bytes, which the caller fills and then adds to buffer->len. */
char *buffer_reserve(struct buffer *buffer, size_t len);
void buffer_add(struct buffer *buffer, const void *data, size_t len);
void buffer_put(struct buffer *buffer, const char *text);
void buffer_put_str(struct buffer *buffer, struct str text);
void buffer_put_char(struct buffer *buffer, char c);
void buffer_repeat(struct buffer *buffer, char c, size_t count);
void buffer_put_decimal(struct buffer *buffer, uint64_t value);
void buffer_put_uleb(struct buffer *buffer, uint64_t value);
void buffer_put_sleb(struct buffer *buffer, int64_t value);
void buffer_put_uint(struct buffer *buffer, size_t width, enum byte_order order, uint64_t value);
void buffer_printf(struct buffer *buffer, const char *format, ...) __attribute__((format(printf, 2, 3)));
void buffer_vprintf(struct buffer *buffer, const char *format, va_list args) __attribute__((format(printf, 2, 0)));

/* Views of the contents, valid until the buffer next changes. */
const char *buffer_text(struct buffer *buffer);
struct str buffer_str(const struct buffer *buffer);
struct bytes buffer_bytes(const struct buffer *buffer);

#endif
