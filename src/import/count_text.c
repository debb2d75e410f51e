#include "import/count_text.h"

#include "base/vec.h"

enum { GROUP_DIGITS = 3, PERCENT_DIGITS = 2, MAX_EXPONENT = 19 };

static struct str take_digits(struct str *rest)
{
    size_t len = 0;
    while (len < rest->len && is_digit(rest->text[len]))
        len++;
    const struct str digits = str_head(*rest, len);
    *rest = str_from(*rest, len);
    return digits;
}

/* Appends digits to the count's value. */
static void shift_in(struct written_count *count, struct str digits)
{
    for (size_t i = 0; i < digits.len; i++)
        if (__builtin_mul_overflow(count->value, 10U, &count->value) ||
            __builtin_add_overflow(count->value, (uint64_t)(digits.text[i] - '0'), &count->value))
            count->form = COUNT_UNUSABLE;
}

static struct str leading_group_mark(struct str text)
{
    /* The last three are a no-break space, its narrow form and a typographic apostrophe. */
    static const char *const marks[] = {",", ".", " ", "'", "_", "\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x99"};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (str_starts_with(text, marks[i]))
            return str_head(text, strlen(marks[i]));
    return str_head(text, 0);
}

/* Takes ",234,567" off `rest`. Indian usage has groups of two before the last. */
static void take_groups(struct written_count *count, struct str *rest)
{
    const struct str mark = leading_group_mark(*rest);
    struct written_count longer = *count;
    for (struct str after = *rest; mark.len && str_equal(leading_group_mark(after), mark);) {
        after = str_from(after, mark.len);
        const struct str digits = take_digits(&after);
        if (digits.len != GROUP_DIGITS && digits.len != GROUP_DIGITS - 1)
            return;
        shift_in(&longer, digits);
        longer.group_mark = mark.text[0];
        if (digits.len == GROUP_DIGITS) {
            *count = longer;
            *rest = after;
        }
    }
}

/* Takes "E+06" or "%" off the end of `text`. Returns how many places the point moves to the right. */
static uint64_t take_scale(struct written_count *count, struct str *text)
{
    if (str_ends_with(*text, "%")) {
        count->form = COUNT_PERCENT;
        *text = str_trim(str_head(*text, text->len - 1));
        return PERCENT_DIGITS;
    }
    const size_t at = str_find(*text, 'E') < text->len ? str_find(*text, 'E') : str_find(*text, 'e');
    const struct str digits = str_from(*text, at < text->len ? at + 1 : at);
    uint64_t exponent = 0;
    if (!parse_decimal(str_from(digits, str_starts_with(digits, "+")), &exponent) || exponent > MAX_EXPONENT)
        return 0;
    *text = str_head(*text, at);
    return exponent;
}

struct written_count parse_written_count(struct str text)
{
    struct written_count count = {.form = COUNT_WHOLE};
    const size_t full_len = text.len;
    const uint64_t places = take_scale(&count, &text);
    const bool is_scaled = text.len < full_len;
    if (str_starts_with(text, "-"))
        count.form = COUNT_UNUSABLE;
    text = str_from(text, str_starts_with(text, "-") || str_starts_with(text, "+"));
    const struct str first = take_digits(&text);
    shift_in(&count, first);
    if (!is_scaled && first.len && first.len <= GROUP_DIGITS && first.text[0] != '0')
        take_groups(&count, &text);

    struct str fraction = str_head(text, 0);
    if (text.len > 1 && (text.text[0] == '.' || text.text[0] == ',') && text.text[0] != count.group_mark) {
        count.decimal_mark = text.text[0];
        text = str_from(text, 1);
        fraction = take_digits(&text);
    }
    if (first.len == 0 || text.len)
        return (struct written_count){.form = COUNT_NOT_A_NUMBER};
    for (size_t i = 0; i < places; i++)
        shift_in(&count, i < fraction.len ? (struct str){fraction.text + i, 1} : str_of("0"));
    for (size_t i = (size_t)places; i < fraction.len && count.form == COUNT_WHOLE; i++)
        if (fraction.text[i] != '0')
            count.form = COUNT_UNUSABLE;
    return count;
}
