/* Checked reads from binary data. After one read fails, all return zero and `failed` stays set. */
#ifndef HOTCOLD_BASE_CURSOR_H
#define HOTCOLD_BASE_CURSOR_H

#include <endian.h>

#include "base/slice.h"

enum byte_order { LITTLE_ENDIAN_ORDER, BIG_ENDIAN_ORDER };

struct cursor {
    struct bytes bytes;
    size_t offset; /* stays where the first failure was */
    bool failed;
};

static inline uint64_t load_uint(const uint8_t *data, size_t width, enum byte_order order)
{
    uint64_t value = 0;
    if (width == sizeof value) {
        memcpy(&value, data, sizeof value);
        return order == BIG_ENDIAN_ORDER ? be64toh(value) : le64toh(value);
    }
    if (width == sizeof(uint32_t)) {
        uint32_t word = 0;
        memcpy(&word, data, sizeof word);
        return order == BIG_ENDIAN_ORDER ? be32toh(word) : le32toh(word);
    }
    for (size_t i = 0; i < width; i++)
        value |= (uint64_t)data[i] << 8 * (order == BIG_ENDIAN_ORDER ? width - 1 - i : i);
    return value;
}

static inline void store_uint(uint8_t *data, size_t width, enum byte_order order, uint64_t value)
{
    for (size_t i = 0; i < width; i++)
        data[i] = (uint8_t)(value >> 8 * (order == BIG_ENDIAN_ORDER ? width - 1 - i : i));
}

/* Returns where it ends. */
static inline uint8_t *store_uleb(uint8_t *data, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *data++ = (uint8_t)(value | 0x80);
    *data = (uint8_t)value;
    return data + 1;
}

static inline struct cursor cursor_over(struct bytes bytes)
{
    return (struct cursor){.bytes = bytes};
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return cursor->failed ? 0 : cursor->bytes.len - cursor->offset;
}

static inline struct bytes cursor_take(struct cursor *cursor, uint64_t len)
{
    if (cursor->failed || len > cursor_left(cursor)) {
        cursor->failed = true;
        return (struct bytes){cursor->bytes.data, 0};
    }
    const struct bytes taken = bytes_part(cursor->bytes, cursor->offset, len);
    cursor->offset += taken.len;
    return taken;
}

static inline uint64_t cursor_uint(struct cursor *cursor, size_t width, enum byte_order order)
{
    const struct bytes taken = cursor_take(cursor, width);
    return cursor->failed ? 0 : load_uint(taken.data, width, order);
}

static inline uint64_t cursor_uleb(struct cursor *cursor)
{
    const size_t left = cursor_left(cursor);
    uint64_t value = 0;
    for (size_t i = 0; i < left && i < 10; i++) {
        const uint8_t byte = cursor->bytes.data[cursor->offset + i];
        if (i == 9 && byte > 1)
            break;
        value |= (uint64_t)(byte & 0x7f) << 7 * i;
        if (byte < 0x80) {
            cursor->offset += i + 1;
            return value;
        }
    }
    cursor->failed = true;
    return 0;
}

/* Two's complement, so that deltas can be added without overflow. */
static inline uint64_t cursor_sleb(struct cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        const uint64_t byte = cursor_uint(cursor, 1, LITTLE_ENDIAN_ORDER);
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return (byte & 0x40) && shift < 57 ? value | UINT64_MAX << (shift + 7) : value;
    }
    cursor->failed = true;
    return 0;
}

/* A ULEB128 count of items of at least `item_size` bytes each; it fails if they cannot all be there. */
static inline size_t cursor_count(struct cursor *cursor, size_t item_size)
{
    const uint64_t count = cursor_uleb(cursor);
    if (count <= cursor_left(cursor) / item_size)
        return (size_t)count;
    cursor->failed = true;
    return 0;
}

/* A NUL-terminated string, without the NUL. */
static inline struct str cursor_string(struct cursor *cursor)
{
    const struct str rest = str_of_bytes(bytes_part(cursor->bytes, cursor->offset, cursor_left(cursor)));
    const size_t len = str_find(rest, '\0');
    cursor_take(cursor, len + 1);
    return cursor->failed ? str_of("") : str_head(rest, len);
}

#endif
