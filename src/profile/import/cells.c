#include "profile/import/cells.h"

#include <ctype.h>
#include <strings.h>

#include "base/vec.h"

/* 10^19 is the last power that fits in 64 bits. A quote still open after 16 lines is a stray one. */
enum { MAX_EXPONENT = 19, MAX_LINES_IN_CELL = 16 };

#define NO_BREAK_SPACE "\xc2\xa0"

/* Takes the longest run of `characters` off the front of `rest`. */
static struct str take_run(struct str *rest, const char *characters)
{
    const struct str all = *rest;
    while (rest->len && rest->text[0] && strchr(characters, rest->text[0]))
        *rest = str_from(*rest, 1);
    return str_head(all, all.len - rest->len);
}

static struct str take_digits(struct str *rest)
{
    return take_run(rest, "0123456789");
}

static void append_digits(struct written_count *count, struct str digits)
{
    for (size_t i = 0; i < digits.len; i++)
        if (__builtin_mul_overflow(count->value, 10U, &count->value) ||
            __builtin_add_overflow(count->value, (uint64_t)(digits.text[i] - '0'), &count->value))
            count->form = COUNT_UNUSABLE;
}

/* Takes ",234,567" off `rest`. Indian usage has groups of two before the last. */
static void take_groups(struct written_count *count, struct str *rest)
{
    /* The last two are a narrow no-break space and a typographic apostrophe. */
    static const char *const marks[] = {",", ".", " ", "'", "_", NO_BREAK_SPACE, "\xe2\x80\xaf", "\xe2\x80\x99"};
    for (size_t i = 0; i < COUNT_OF(marks) && rest->len && !count->group_mark; i++) {
        struct written_count longer = {count->form, count->value, marks[i][0], 0};
        struct str after = *rest;
        for (struct str digits;
             take_text(&after, marks[i]) && (digits = take_digits(&after)).len >= 2 && digits.len <= 3;) {
            append_digits(&longer, digits);
            if (digits.len == 3) {
                *count = longer;
                *rest = after;
            }
        }
    }
}

struct written_count parse_written_count(struct str text)
{
    const bool is_percent = str_ends_with(text, "%");
    text = is_percent ? str_trim(str_head(text, text.len - 1)) : text;
    const struct str sign = take_run(&text, "+-");
    const struct str whole = take_digits(&text);
    if (sign.len > 1 || !whole.len)
        return (struct written_count){COUNT_NOT_A_NUMBER};
    struct written_count count = {str_is(sign, "-") ? COUNT_UNUSABLE : is_percent ? COUNT_PERCENT : COUNT_WHOLE};
    append_digits(&count, whole);
    if (!is_percent && !has_text(text, "E") && !has_text(text, "e") && whole.len <= 3 && whole.text[0] != '0')
        take_groups(&count, &text);
    if (text.len > 1 && strchr(".,", text.text[0]) && text.text[0] != count.group_mark && is_digit(text.text[1])) {
        count.decimal_mark = text.text[0];
        text = str_from(text, 1);
    }
    struct str fraction = take_digits(&text);

    uint64_t places = is_percent ? 2 : 0; /* that the point moves to the right */
    if (text.len && (is_percent || take_run(&text, "Ee").len != 1 || take_run(&text, "+").len > 1 ||
                     !parse_decimal(text, &places) || places > MAX_EXPONENT))
        return (struct written_count){COUNT_NOT_A_NUMBER};
    for (; places; places--, fraction = str_from(fraction, fraction.len > 0))
        append_digits(&count, fraction.len ? str_head(fraction, 1) : str_of("0"));
    take_run(&fraction, "0");
    count.form = fraction.len && !is_percent ? COUNT_UNUSABLE : count.form;
    return count;
}

bool parse_fixed_point(struct str text, size_t decimals, uint64_t *value)
{
    struct written_count count = {COUNT_WHOLE};
    const struct str whole = take_digits(&text);
    append_digits(&count, whole);
    struct str fraction = take_text(&text, ".") ? take_digits(&text) : str_of("");
    for (; decimals; decimals--, fraction = str_from(fraction, fraction.len > 0))
        append_digits(&count, fraction.len ? str_head(fraction, 1) : str_of("0"));
    *value = count.value;
    return whole.len && !text.len && count.form == COUNT_WHOLE;
}

/* Also drops no-break spaces, which come with text pasted from a web page. */
static struct str trim_cell(struct str text)
{
    for (text = str_trim(text); take_text(&text, NO_BREAK_SPACE);)
        text = str_trim(text);
    while (str_ends_with(text, NO_BREAK_SPACE))
        text = str_trim(str_head(text, text.len - strlen(NO_BREAK_SPACE)));
    return text;
}

/* text.len unless `text` starts with a quote that is closed. A doubled quote closes nothing. */
static size_t find_closing_quote(struct str text)
{
    for (size_t i = 1; i < text.len && strchr("\"'", text.text[0]); i++) {
        if (text.text[i] != text.text[0])
            continue;
        if (i + 1 == text.len || text.text[i + 1] != text.text[0])
            return i;
        i++;
    }
    return text.len;
}

/* The commas in "f<a, b>(c, d)" and "operator,(a)" are part of the name. */
static size_t find_separator(struct str text, char separator)
{
    size_t depth = 0;
    for (size_t i = 0; i < text.len; i++) {
        const char c = text.text[i];
        if ((c == separator && (depth == 0 || is_blank(c))) || (separator == ' ' && is_blank(c)))
            return i;
        if (c == 'r' && str_ends_with(str_head(text, i + 1), "operator"))
            while (i + 1 < text.len &&
                   (strchr("<>=-", text.text[i + 1]) || str_starts_with(str_from(text, i + 1), ",(")))
                i++;
        depth += strchr("(<[{", c) != NULL;
        depth -= depth && strchr(")>]}", c);
    }
    return depth ? str_find_last(text, separator) : text.len;
}

void split_row(struct cell_row *row, char separator, bool joins_words)
{
    row->len = row->filled = row->numbers = 0;
    bool follows_word = false;
    for (struct str rest = row->line; rest.len && row->len < MAX_CELLS;) {
        take_run(&rest, separator == '\t' ? " " : " \t");
        const size_t close = find_closing_quote(rest);
        const size_t quoted = close < rest.len ? close : 0;
        const size_t end = quoted + find_separator(str_from(rest, quoted), separator);
        /* Quotes that are only part of the cell stay, so that nothing after them is lost. */
        const bool is_quoted = quoted && !trim_cell(str_from(str_head(rest, end), close + 1)).len;
        const struct str text = trim_cell(is_quoted ? str_from(str_head(rest, close), 1) : str_head(rest, end));
        rest = str_from(rest, end + (end < rest.len));

        const struct cell cell = {text, parse_written_count(text)};
        const bool is_word = joins_words && !quoted && cell.count.form == COUNT_NOT_A_NUMBER;
        if (is_word && follows_word) {
            struct str *last = &row->cells[row->len - 1].text;
            last->len = (size_t)(text.text + text.len - last->text);
            continue;
        }
        follows_word = is_word && text.len;
        row->cells[row->len++] = cell;
        row->filled += text.len > 0;
        row->numbers += cell.count.form != COUNT_NOT_A_NUMBER;
    }
}

/* Cuts the line at a comment, and says whether that leaves a quote open. A failed formula's "#DIV/0!" is no comment. */
static bool cut_comment(struct str *line, bool is_in_quotes)
{
    for (size_t i = 0; i < line->len; i++) {
        is_in_quotes ^= line->text[i] == '"';
        /* "#,Function,Count" is the header of a sheet whose rows are numbered. */
        struct str rest = str_from(*line, i);
        if (rest.text[0] != '#' || is_in_quotes ||
            (i ? !is_blank(line->text[i - 1]) : rest.len > 1 && strchr(",;", rest.text[1])))
            continue;
        const struct str word = str_take_word(&rest);
        const bool is_error = word.len > 2 && word.text[1] >= 'A' && word.text[1] <= 'Z' &&
                              (strchr("!?", word.text[word.len - 1]) || str_is(word, "#N/A"));
        if (!is_error || !str_trim(str_head(*line, i)).len)
            line->len = i;
    }
    return is_in_quotes;
}

bool next_row(struct line_reader *lines, char separator, struct cell_row *row)
{
    while (next_line(lines, &row->line)) {
        bool is_in_quotes = cut_comment(&row->line, false);
        struct line_reader ahead = *lines;
        struct str more;
        for (size_t i = 0; is_in_quotes && i < MAX_LINES_IN_CELL && next_line(&ahead, &more); i++) {
            is_in_quotes = cut_comment(&more, true);
            if (!is_in_quotes) {
                row->line.len = (size_t)(more.text + more.len - row->line.text);
                *lines = ahead;
            }
        }
        /* Markdown's code fences and rules, such as "|---|--:|", hold nothing. */
        struct str rest = row->line;
        take_run(&rest, "-=+|: \t");
        split_row(row, separator, separator == ' ');
        if (row->filled && rest.len && !str_starts_with(row->line, "```"))
            return true;
    }
    return false;
}

struct line_reader skip_separator_line(struct line_reader lines)
{
    struct line_reader second = lines;
    struct str first;
    return next_content_line(&second, &first) && take_text(&first, "sep=") && first.len <= 1 ? second : lines;
}

const char name_titles[] = "symbol symbols function functions func fn routine method name names";
const char count_titles[] =
    "self exclusive samples sample count counts hits ir weight calls instructions cycles total overhead";

size_t title_rank(struct str text, const char *words)
{
    struct str rest = str_of(words);
    for (size_t rank = 1; rest.len; rank++) {
        const struct str word = str_take_word(&rest);
        for (size_t at = 0, end = word.len; end <= text.len; at++, end++)
            if ((at == 0 || !isalpha((unsigned char)text.text[at - 1])) &&
                strncasecmp(text.text + at, word.text, word.len) == 0 &&
                (end == text.len || !isalpha((unsigned char)text.text[end])))
                return rank;
    }
    return 0;
}

size_t find_column(const struct cell_row *row, const char *titles, size_t taken)
{
    size_t best = NO_COLUMN;
    for (size_t i = 0, best_rank = SIZE_MAX; i < row->len; i++) {
        const struct str text = row->cells[i].text;
        const size_t rank = title_rank(text, titles);
        const size_t penalty = has_text(text, "%") || title_rank(text, "percent time size file") ? strlen(titles) : 0;
        if (rank && i != taken && rank + penalty < best_rank) {
            best = i;
            best_rank = rank + penalty;
        }
    }
    return best;
}

bool is_total_title(struct str text)
{
    return str_is(text, "Total") || str_is(text, "TOTAL") || str_is(text, "total") || str_is(text, "Sum") ||
           str_is(text, "Grand Total");
}
