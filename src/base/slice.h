/* Views of bytes and text that someone else owns. */
#ifndef HOTCOLD_BASE_SLICE_H
#define HOTCOLD_BASE_SLICE_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct bytes {
    const uint8_t *data;
    size_t len;
};

/* Not NUL-terminated. */
struct str {
    const char *text;
    size_t len;
};

/* For "%.*s" in messages, cut short because a damaged line may be huge. */
#define STR_ARG(s) (int)((s).len < 200 ? (s).len : 200), (s).text

static inline struct str str_of(const char *text)
{
    return (struct str){text, strlen(text)};
}

static inline struct str str_of_bytes(struct bytes bytes)
{
    return (struct str){(const char *)bytes.data, bytes.len};
}

static inline struct bytes bytes_of_str(struct str s)
{
    return (struct bytes){(const uint8_t *)s.text, s.len};
}

static inline struct str str_head(struct str s, size_t len)
{
    return (struct str){s.text, len};
}

static inline struct str str_from(struct str s, size_t start)
{
    return start ? (struct str){s.text + start, s.len - start} : s;
}

static inline bool str_equal(struct str a, struct str b)
{
    return a.len == b.len && (a.len == 0 || memcmp(a.text, b.text, a.len) == 0);
}

static inline bool str_is(struct str s, const char *text)
{
    return str_equal(s, str_of(text));
}

static inline bool str_starts_with(struct str s, const char *prefix)
{
    const size_t len = strlen(prefix);
    return s.len >= len && str_is(str_head(s, len), prefix);
}

static inline bool str_ends_with(struct str s, const char *suffix)
{
    const size_t len = strlen(suffix);
    return s.len >= len && str_is(str_from(s, s.len - len), suffix);
}

/* The searches return s.len when they find nothing. */
static inline size_t str_find(struct str s, char c)
{
    const char *found = s.len ? memchr(s.text, c, s.len) : NULL;
    return found ? (size_t)(found - s.text) : s.len;
}

static inline size_t str_find_last(struct str s, char c)
{
    for (size_t i = s.len; i-- > 0;)
        if (s.text[i] == c)
            return i;
    return s.len;
}

/* Takes `prefix` off the front of `rest`, if it is there. */
static inline bool take_text(struct str *rest, const char *prefix)
{
    if (!str_starts_with(*rest, prefix))
        return false;
    *rest = str_from(*rest, strlen(prefix));
    return true;
}

/* Where `wanted` first starts, or text.len. */
static inline size_t find_text(struct str text, const char *wanted)
{
    const char *found = text.len ? memmem(text.text, text.len, wanted, strlen(wanted)) : NULL;
    return found ? (size_t)(found - text.text) : text.len;
}

static inline bool has_text(struct str text, const char *wanted)
{
    return find_text(text, wanted) < text.len;
}

static inline bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline struct str str_trim(struct str s)
{
    while (s.len && is_blank(s.text[0]))
        s = str_from(s, 1);
    while (s.len && is_blank(s.text[s.len - 1]))
        s.len--;
    return s;
}

/* Takes the next blank-separated word off `rest`; empty at the end. */
static inline struct str str_take_word(struct str *rest)
{
    size_t start = 0;
    while (start < rest->len && is_blank(rest->text[start]))
        start++;
    size_t end = start;
    while (end < rest->len && !is_blank(rest->text[end]))
        end++;
    const struct str word = str_from(str_head(*rest, end), start);
    *rest = str_from(*rest, end);
    return word;
}

static inline bool str_all_digits(struct str s)
{
    for (size_t i = 0; i < s.len; i++)
        if (!is_digit(s.text[i]))
            return false;
    return s.len > 0;
}

/* The whole of `s` as an unsigned decimal number that fits. */
static inline bool parse_decimal(struct str s, uint64_t *value)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < s.len; i++)
        if (!is_digit(s.text[i]) || __builtin_mul_overflow(sum, 10U, &sum) ||
            __builtin_add_overflow(sum, (uint64_t)(s.text[i] - '0'), &sum))
            return false;
    *value = sum;
    return s.len > 0;
}

/* The whole of `s` as 1 to 16 hex digits, without a prefix. */
static inline bool parse_hex(struct str s, uint64_t *value)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < s.len; i++) {
        const int lower = s.text[i] | ' ';
        if (is_digit(s.text[i]))
            sum = sum << 4 | (uint64_t)(s.text[i] - '0');
        else if (lower >= 'a' && lower <= 'f')
            sum = sum << 4 | (uint64_t)(lower - 'a' + 10);
        else
            return false;
    }
    *value = sum;
    return s.len > 0 && s.len <= 16;
}

static inline bool bytes_start_with(struct bytes bytes, const char *magic)
{
    return str_starts_with(str_of_bytes(bytes), magic);
}

/* Whether `size` bytes at `offset` lie inside `bytes`. */
static inline bool bytes_contain(struct bytes bytes, uint64_t offset, uint64_t size)
{
    return offset <= bytes.len && size <= bytes.len - offset;
}

static inline struct bytes bytes_part(struct bytes bytes, uint64_t offset, uint64_t size)
{
    return (struct bytes){offset ? bytes.data + offset : bytes.data, (size_t)size};
}

#endif
