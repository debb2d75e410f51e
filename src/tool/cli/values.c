#include "tool/cli/values.h"

#include <strings.h>

#include "base/arith.h"

enum { MAX_FRACTION_DIGITS = 9, MAX_COMPARED = 40 };

/* Digits, perhaps with a point, times `unit`, rounded down. Not strtod: 99.9999 must come out exact. */
static bool parse_scaled(struct str text, uint64_t unit, uint64_t *value)
{
    const size_t point = str_find(text, '.');
    uint64_t whole = 0;
    if (!(point == 0 && text.len > 1) && !parse_decimal(str_head(text, point), &whole))
        return false;
    uint64_t fraction = 0;
    uint64_t denominator = 1;
    for (size_t i = point + 1; i < text.len; i++) {
        if (!is_digit(text.text[i]))
            return false;
        if (i - point <= MAX_FRACTION_DIGITS) {
            fraction = fraction * 10 + (uint64_t)(text.text[i] - '0');
            denominator *= 10;
        }
    }
    return !__builtin_mul_overflow(whole, unit, value) &&
           !__builtin_add_overflow(*value, fraction * unit / denominator, value);
}

bool parse_size(const char *text, uint64_t *bytes)
{
    const bool is_hex = strncasecmp(text, "0x", 2) == 0;
    if (is_hex)
        return parse_hex(str_of(text + 2), bytes);
    const struct str number = {text, strspn(text, "0123456789.")};
    const char *suffix = text + number.len;
    if (!*suffix || strcasecmp(suffix, "B") == 0)
        return parse_decimal(number, bytes);
    static const char units[] = "kmg";
    const char *unit = strchr(units, *suffix | ' ');
    if (!unit || (suffix[1] && strcasecmp(suffix + 1, "B") != 0 && strcasecmp(suffix + 1, "iB") != 0))
        return false;
    return parse_scaled(number, UINT64_C(1024) << 10 * (unit - units), bytes);
}

bool parse_percent(const char *text, uint64_t *millionths)
{
    struct str number = str_of(text);
    number.len -= str_ends_with(number, "%");
    return parse_scaled(number, MILLIONTHS / 100, millionths) && *millionths <= MILLIONTHS;
}

bool parse_ratio(const char *text, uint64_t *millionths)
{
    return parse_scaled(str_of(text), MILLIONTHS, millionths);
}

static size_t edit_distance(struct str a, struct str b)
{
    uint64_t row[MAX_COMPARED + 1];
    for (size_t k = 0; k <= b.len; k++)
        row[k] = k;
    for (size_t i = 1; i <= a.len; i++) {
        uint64_t diagonal = row[0]++;
        for (size_t k = 1; k <= b.len; k++) {
            const uint64_t replaced = diagonal + (a.text[i - 1] != b.text[k - 1]);
            diagonal = row[k];
            row[k] = min_u64(replaced, 1 + min_u64(row[k], row[k - 1]));
        }
    }
    return (size_t)row[b.len];
}

size_t resemblance(struct str typed, const char *meant)
{
    const struct str whole = str_of(meant);
    if (typed.len == 0 || typed.len > MAX_COMPARED || whole.len > MAX_COMPARED)
        return 0;
    const size_t distance = edit_distance(typed, whole);
    const bool is_start = typed.len >= 3 && typed.len < whole.len && str_equal(typed, str_head(whole, typed.len));
    return is_start || distance <= (whole.len + 2) / 3 ? MAX_COMPARED + 1 - distance : 0;
}
