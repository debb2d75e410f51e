#include "import/rows.h"

enum { MAX_LINES_IN_CELL = 16 };

static bool is_separator(char c, char separator)
{
    return separator == ' ' ? is_blank(c) : c == separator;
}

/* Also drops no-break spaces, which come with text pasted from a web page. */
static struct str trim_cell(struct str text)
{
    for (text = str_trim(text); str_starts_with(text, "\xc2\xa0");)
        text = str_trim(str_from(text, 2));
    while (str_ends_with(text, "\xc2\xa0"))
        text = str_trim(str_head(text, text.len - 2));
    return text;
}

/* Where a cell that starts with a quote has its closing one, or text.len. */
static size_t find_closing_quote(struct str text)
{
    for (size_t i = 1; i < text.len; i++) {
        if (text.text[i] != text.text[0])
            continue;
        if (i + 1 == text.len || text.text[i + 1] != text.text[0])
            return i;
        i++;
    }
    return text.len;
}

/* The separator in "f<a, b>(c, d)" and "operator," is part of the name. */
static size_t find_separator(struct str text, char separator)
{
    size_t depth = 0;
    for (size_t i = 0; i < text.len; i++) {
        const char c = text.text[i];
        if (is_separator(c, separator) && (depth == 0 || is_blank(c)))
            return i;
        if (c == 'r' && str_ends_with(str_head(text, i + 1), "operator")) {
            while (i + 1 < text.len &&
                   (strchr("<>=-", text.text[i + 1]) || str_starts_with(str_from(text, i + 1), ",(")))
                i++;
        } else if (strchr("(<[{", c)) {
            depth++;
        } else if (strchr(")>]}", c) && depth) {
            depth--;
        }
    }
    return depth ? str_find_last(text, separator) : text.len;
}

static struct str take_cell(struct str *rest, char separator, bool *is_quoted)
{
    while (rest->len && is_blank(rest->text[0]) && (separator != '\t' || rest->text[0] == ' '))
        *rest = str_from(*rest, 1);
    const size_t close = rest->len && strchr("\"'", rest->text[0]) ? find_closing_quote(*rest) : rest->len;
    *is_quoted = close < rest->len;
    const size_t start = *is_quoted ? close : 0;
    const size_t end = start + find_separator(str_from(*rest, start), separator);
    const struct str text = *is_quoted ? str_from(str_head(*rest, close), 1) : str_head(*rest, end);
    *rest = str_from(*rest, end < rest->len ? end + 1 : end);
    return trim_cell(text);
}

static void split_row(struct row *row, char separator)
{
    row->len = row->filled = row->numbers = 0;
    bool can_join = false;
    for (struct str rest = row->line; rest.len && row->len < MAX_CELLS;) {
        bool is_quoted = false;
        const struct str text = take_cell(&rest, separator, &is_quoted);
        const struct cell cell = {text, parse_written_count(text)};
        const bool is_word = separator == ' ' && !is_quoted && cell.count.form == COUNT_NOT_A_NUMBER;
        if (is_word && can_join) {
            struct str *last = &row->cells[row->len - 1].text;
            last->len = (size_t)(text.text + text.len - last->text);
            continue;
        }
        can_join = is_word && text.len;
        row->cells[row->len++] = cell;
        row->filled += text.len > 0;
        row->numbers += cell.count.form != COUNT_NOT_A_NUMBER;
    }
}

static bool has_open_quote(struct str line)
{
    bool is_open = false;
    for (size_t i = 0; i < line.len; i++)
        is_open ^= line.text[i] == '"';
    return is_open;
}

/* A quoted cell may hold line breaks. */
static void join_quoted_lines(struct line_reader *lines, struct str *line)
{
    struct line_reader ahead = *lines;
    struct str more;
    for (size_t i = 0; i < MAX_LINES_IN_CELL && next_line(&ahead, &more); i++) {
        if (has_open_quote(more)) {
            line->len = (size_t)(more.text + more.len - line->text);
            *lines = ahead;
            return;
        }
    }
}

/* "#DIV/0!", "#NAME?" or "#N/A", as a spreadsheet exports a formula that failed. */
static bool starts_with_error_value(struct str text)
{
    const struct str word = str_take_word(&text);
    return word.len > 2 && word.text[1] >= 'A' && word.text[1] <= 'Z' &&
           (str_ends_with(word, "!") || str_ends_with(word, "?") || str_is(word, "#N/A"));
}

static struct str without_comment(struct str line)
{
    for (size_t i = 1; i < line.len; i++)
        if (line.text[i] == '#' && is_blank(line.text[i - 1]) && !has_open_quote(str_head(line, i)) &&
            !starts_with_error_value(str_from(line, i)))
            return str_head(line, i);
    return line;
}

/* "#,Function,Count" is the header of a sheet whose rows are numbered. */
static bool is_comment(struct str line)
{
    return str_starts_with(str_trim(line), "#") && !str_starts_with(line, "#,") && !str_starts_with(line, "#;");
}

/* A code fence, or a rule such as "|---|--:|", as come with text from a wiki. */
static bool is_decoration(struct str line)
{
    size_t len = 0;
    while (len < line.len && strchr("-=+|: \t", line.text[len]))
        len++;
    return len == line.len || str_starts_with(line, "```");
}

bool next_row(struct line_reader *lines, char separator, struct row *row)
{
    while (next_line(lines, &row->line)) {
        if (is_comment(row->line) || is_decoration(row->line))
            continue;
        row->line = without_comment(row->line);
        if (has_open_quote(row->line))
            join_quoted_lines(lines, &row->line);
        split_row(row, separator);
        if (row->filled)
            return true;
    }
    return false;
}
