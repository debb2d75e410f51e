#include "import/list_layout.h"

#include <ctype.h>
#include <strings.h>

#include "base/vec.h"

enum { SNIFFED_ROWS = 200, MAX_TITLE_ROWS = 20 };

/* Each list starts with the title to prefer. */
static const char *const name_titles[] = {"symbol", "symbols", "function", "functions", "func",
                                          "fn",     "routine", "method",   "name",      "names"};
static const char *const count_titles[] = {"self",         "exclusive", "samples", "sample",  "count",
                                           "counts",       "hits",      "ir",      "weight",  "calls",
                                           "instructions", "cycles",    "total",   "overhead"};

struct str bare_name(struct str text)
{
    struct str symbol = str_from(text, find_text(text, "[.] "));
    if (take_text(&symbol, "[.] "))
        text = symbol;
    return str_ends_with(text, ":") ? str_trim(str_head(text, text.len - 1)) : text;
}

bool could_be_name(struct str text)
{
    if (text.len == 0 || strchr("{}\"!=,;", text.text[0]) || str_ends_with(text, ";") || str_ends_with(text, "{"))
        return false;
    if (str_starts_with(text, "operator") || has_text(text, "::") || str_find(text, '(') < text.len ||
        str_find(text, '<') < text.len)
        return true;
    for (size_t i = 0; i < text.len; i++)
        if (!isalnum((unsigned char)text.text[i]) && !strchr("_.$@/-[]?", text.text[i]) &&
            (unsigned char)text.text[i] < 0x80)
            return false;
    return true;
}

/* "f 1" is no name: it shows that "f 1,234" has been split in the wrong place. */
static bool is_whole_name(const struct cell *cell)
{
    const size_t blank = str_find_last(cell->text, ' ');
    return cell->text.len && cell->count.form == COUNT_NOT_A_NUMBER && str_find(cell->text, '\t') == cell->text.len &&
           (blank == cell->text.len || !str_all_digits(str_from(cell->text, blank + 1)));
}

/* A row with a name and a number counts for most; one that is merely split counts a little. */
static size_t score_separator(struct line_reader lines, char separator)
{
    size_t score = 0;
    struct row row;
    for (size_t seen = 0; seen < SNIFFED_ROWS && next_row(&lines, separator, &row); seen++) {
        bool has_name = row.numbers == row.filled; /* a decimal GUID */
        for (size_t i = 0; i < row.len; i++)
            has_name |= is_whole_name(&row.cells[i]);
        score += row.filled > 1 && has_name && row.numbers ? SNIFFED_ROWS : row.cells[0].text.len < row.line.len;
    }
    return score;
}

static char choose_separator(struct line_reader lines)
{
    static const char separators[] = {'\t', ';', ',', '|', ' '};
    char best = ' ';
    size_t best_score = 0;
    for (size_t i = 0; i < COUNT_OF(separators); i++) {
        const size_t score = score_separator(lines, separators[i]);
        if (score > best_score) {
            best = separators[i];
            best_score = score;
        }
    }
    return best;
}

static bool has_word(struct str text, const char *word)
{
    const size_t len = strlen(word);
    for (size_t at = 0; at + len <= text.len; at++)
        if ((at == 0 || !isalpha((unsigned char)text.text[at - 1])) && strncasecmp(text.text + at, word, len) == 0 &&
            (at + len == text.len || !isalpha((unsigned char)text.text[at + len])))
            return true;
    return false;
}

/* A column of percentages or of sizes will do only if there is no other. */
static size_t find_column(const struct row *header, const char *const *titles, size_t count, size_t taken)
{
    for (size_t rank = 0; rank < 2 * count; rank++) {
        for (size_t i = 0; i < header->len; i++) {
            const struct str text = header->cells[i].text;
            const bool is_poor = str_find(text, '%') < text.len || has_word(text, "percent") ||
                                 has_word(text, "time") || has_word(text, "size") || has_word(text, "file");
            if (i != taken && is_poor == (rank >= count) && has_word(text, titles[rank % count]))
                return i;
        }
    }
    return NO_COLUMN;
}

/* next_row has joined the words of "function samples". */
static void split_into_words(struct row *row)
{
    struct str rest = row->line;
    for (row->len = 0; row->len < MAX_CELLS && str_trim(rest).len; row->len++)
        row->cells[row->len] = (struct cell){.text = str_take_word(&rest)};
    row->filled = row->len;
}

/* "function" and "Symbol" head a column, but "name" and "func" may well be in one. */
static bool is_lone_title(struct str text)
{
    static const char *const titles[] = {"function", "functions",     "symbol",
                                         "symbols",  "function name", "function_name"};
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        if (text.len == strlen(titles[i]) && has_word(text, titles[i]))
            return true;
    return str_is(text, "Name");
}

static bool has_name(const struct row *row)
{
    for (size_t i = 0; i < row->len; i++)
        if (could_be_name(bare_name(row->cells[i].text)))
            return true;
    return false;
}

static void take_as_header(struct list_layout *layout, struct row *row, const struct line_reader *rest)
{
    layout->body = *rest;
    layout->header = row->line;
    layout->columns = row->len;
    layout->name_column = find_column(row, name_titles, COUNT_OF(name_titles), NO_COLUMN);
    layout->count_column = find_column(row, count_titles, COUNT_OF(count_titles), layout->name_column);
}

/* Looks for a row of known titles; failing that, skips the rows before the first count that cannot be names. */
static void find_header(struct list_layout *layout)
{
    struct line_reader lines = layout->body;
    struct list_layout after_titles = *layout;
    bool may_be_title = true;
    bool has_counts = false;
    struct row row;
    for (size_t seen = 0; seen < MAX_TITLE_ROWS && next_row(&lines, layout->separator, &row); seen++) {
        const bool is_bare_name = row.filled == 1 && has_name(&row);
        may_be_title &= !is_bare_name && !(row.numbers && has_name(&row));
        has_counts |= row.numbers && has_name(&row);
        if (row.numbers && !may_be_title)
            continue;
        const bool is_lone = row.filled == 1 && is_lone_title(row.cells[0].text) && !has_counts;
        if (layout->separator == ' ' && !is_bare_name && !is_lone)
            split_into_words(&row);
        struct list_layout candidate = *layout;
        take_as_header(&candidate, &row, &lines);
        const bool has_titles = candidate.name_column != NO_COLUMN &&
                                (candidate.count_column != NO_COLUMN || (layout->separator != ' ' && may_be_title));
        if (is_lone || (row.filled > 1 && !row.numbers && has_titles)) {
            *layout = candidate;
            return;
        }
        if (may_be_title)
            after_titles = candidate;
    }
    if (has_counts)
        *layout = after_titles;
}

struct list_layout find_list_layout(struct line_reader lines)
{
    struct list_layout layout = {
        .separator = choose_separator(lines), .body = lines, .name_column = NO_COLUMN, .count_column = NO_COLUMN};
    /* Excel's way to name the separator. */
    struct str first;
    if (next_content_line(&lines, &first) && str_starts_with(first, "sep=") && first.len <= strlen("sep=,"))
        layout.body = lines;
    find_header(&layout);
    return layout;
}
