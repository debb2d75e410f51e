/*
 * A list is read in three steps. The separator is the one that splits the most rows into a name and a number. The
 * header, if there is one, says which columns those are. Each later row then gives one function, or an error that names
 * its line.
 */
#include "profile/import/list.h"

#include <ctype.h>
#include <strings.h>

#include "base/arith.h"
#include "base/bounds.h"
#include "profile/import/cells.h"
#include "profile/model/context.h"

enum {
    SNIFFED_ROWS = 200,   /* enough for the rows of data to outvote any titles */
    MAX_TITLE_ROWS = 20,  /* a header is at the top, and a function further down may be called "symbol" */
    MIN_GUID_DIGITS = 12, /* all but one GUID in 10^8 have as many, and counts seldom do */
};

struct list_header {
    struct line_reader body; /* the lines after it */
    struct str line;         /* empty if there is none */
    size_t columns;
    size_t name_column;
    size_t count_column;
};

struct list_reader {
    struct profile_builder *builder;
    struct arena *scratch;
    char separator;
    struct list_header header;
    struct index_vec uncounted; /* names */
    size_t counted;
    uint64_t sum;
    uint64_t highest;
    char group_mark;
    char decimal_mark;
};

/* Drops the colon of "main: 12", and what 'perf report' prints before a symbol. */
static struct str name_in(const struct cell *cell)
{
    struct str symbol = str_from(cell->text, find_text(cell->text, "[.] "));
    const struct str text = take_text(&symbol, "[.] ") ? symbol : cell->text;
    return str_ends_with(text, ":") ? str_trim(str_head(text, text.len - 1)) : text;
}

/* Whether `text` could be a symbol, a demangled name or a GUID, rather than prose or source code. */
static bool could_be_name(struct str text)
{
    if (text.len == 0 || strchr("{}\"!=,;", text.text[0]) || strchr(";{", text.text[text.len - 1]))
        return false;
    bool is_symbol = true;
    for (size_t i = 0; i < text.len; i++)
        is_symbol &= (unsigned char)text.text[i] >= 0x80 || isalnum((unsigned char)text.text[i]) ||
                     strchr("_.$@/-[]?", text.text[i]);
    return is_symbol || str_starts_with(text, "operator") || has_text(text, "::") || has_text(text, "(") ||
           has_text(text, "<");
}

/* "f 1" is no name: it shows that "f 1,234" has been split in the wrong place. */
static bool is_whole_name(const struct cell *cell)
{
    const size_t blank = str_find_last(cell->text, ' ');
    return cell->text.len && cell->count.form == COUNT_NOT_A_NUMBER && !has_text(cell->text, "\t") &&
           (blank == cell->text.len || !str_all_digits(str_from(cell->text, blank + 1)));
}

/* Rows that a separator merely splits only break a tie. */
static char choose_separator(struct line_reader start)
{
    char best = ' ';
    size_t best_score = 0;
    for (const char *separator = "\t;,| "; *separator; separator++) {
        struct line_reader lines = start;
        struct cell_row row;
        size_t score = 0;
        for (size_t seen = 0; seen < SNIFFED_ROWS && next_row(&lines, *separator, &row); seen++) {
            bool has_name = row.numbers == row.filled; /* a decimal GUID */
            for (size_t i = 0; i < row.len; i++)
                has_name |= is_whole_name(&row.cells[i]);
            score += row.filled > 1 && has_name && row.numbers ? SNIFFED_ROWS : row.cells[0].text.len < row.line.len;
        }
        if (score > best_score)
            best = *separator;
        best_score = score > best_score ? score : best_score;
    }
    return best;
}

/* "function" and "Symbol" head a single column, but "name" and "func" may well be in one. */
static bool is_lone_title(struct str text)
{
    static const char *const titles[] = {"function", "functions",     "symbol",
                                         "symbols",  "function name", "function_name"};
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        if (text.len == strlen(titles[i]) && strncasecmp(text.text, titles[i], text.len) == 0)
            return true;
    return str_is(text, "Name");
}

/* The first row of known titles. Failing that, in a list of counts, the last row above the first function. */
static struct list_header find_header(struct line_reader lines, char separator)
{
    const struct list_header none = {.body = lines, .name_column = NO_COLUMN, .count_column = NO_COLUMN};
    struct list_header above = none;
    bool has_functions = false;
    bool has_counts = false;
    struct cell_row row;
    for (size_t seen = 0; seen < MAX_TITLE_ROWS && next_row(&lines, separator, &row); seen++) {
        bool has_name = false;
        for (size_t i = 0; i < row.len; i++)
            has_name |= could_be_name(name_in(&row.cells[i]));
        has_functions |= has_name && (row.numbers || row.filled == 1);
        has_counts |= has_name && row.numbers;
        const bool is_lone = row.filled == 1 && !has_counts && is_lone_title(row.cells[0].text);
        if (!is_lone && !(has_name && row.filled == 1))
            split_row(&row, separator, false);
        struct list_header header = {lines, row.line, row.len, find_column(&row, name_titles, NO_COLUMN), 0};
        header.count_column = find_column(&row, count_titles, header.name_column);
        if (is_lone || (row.filled > 1 && !row.numbers && header.name_column != NO_COLUMN &&
                        (header.count_column != NO_COLUMN || (separator != ' ' && !has_functions))))
            return header;
        above = has_functions ? above : header;
    }
    return has_counts ? above : none;
}

static const struct cell *find_name(const struct cell_row *row, size_t column)
{
    for (size_t i = 0; i < row->len; i++) {
        const struct cell *cell = &row->cells[i];
        const bool is_guid =
            row->numbers == row->filled && cell->text.len >= MIN_GUID_DIGITS && str_all_digits(cell->text);
        if (cell->text.len && (column != NO_COLUMN ? i == column : cell->count.form == COUNT_NOT_A_NUMBER || is_guid))
            return cell;
    }
    return NULL;
}

/* Without a column to go by, the count is the only number, or else the only percentage. False if there are several. */
static bool find_count(const struct cell_row *row, size_t column, const struct cell *name, const struct cell **count)
{
    size_t found = 0;
    for (int wants_percent = 0; wants_percent <= 1 && !found; wants_percent++) {
        for (const struct cell *cell = row->cells; cell < row->cells + row->len; cell++) {
            const bool is_number =
                cell->count.form != COUNT_NOT_A_NUMBER && (cell->count.form == COUNT_PERCENT) == wants_percent;
            if (column != NO_COLUMN ? cell == row->cells + column && cell->text.len : is_number && cell != name) {
                *count = cell;
                found++;
            }
        }
    }
    return found <= 1;
}

/* Projects keep lists of sections too: ".text.hot.f" for gold, and "*(.text.f)" in a script. */
static struct str function_of_section(struct str name)
{
    struct str section = name;
    if (take_text(&section, "KEEP(") && section.len)
        section.len--;
    if (take_text(&section, "*(") && str_ends_with(section, ")"))
        section = str_trim(str_head(section, section.len - 1));
    if (section.len > 1 && section.text[0] == '"')
        section = str_from(str_head(section, section.len - 1), 1);
    if (!take_text(&section, ".text."))
        return name;
    static const char *const prefixes[] = {"hot.", "unlikely.", "startup.", "exit.", "unknown."};
    for (size_t i = 0; i < COUNT_OF(prefixes) && !take_text(&section, prefixes[i]);)
        i++;
    return section;
}

static bool add_counted(struct list_reader *reader, struct str name, const struct cell *cell)
{
    const struct written_count count = cell->count;
    if (count.form == COUNT_NOT_A_NUMBER || count.form == COUNT_UNUSABLE)
        return line_error(&reader->header.body, "expected a count, a whole number from 0 to 2^64 - 1, found '%.*s'",
                          STR_ARG(cell->text));
    if (count.group_mark)
        reader->group_mark = count.group_mark;
    if (count.decimal_mark)
        reader->decimal_mark = count.decimal_mark;
    if (reader->group_mark && reader->group_mark == reader->decimal_mark)
        return line_error(&reader->header.body,
                          "'%.*s' is ambiguous, since this file uses '%c' for both thousands and decimals; write the "
                          "counts as plain whole numbers",
                          STR_ARG(cell->text), reader->group_mark);
    builder_add_function(reader->builder, builder_name(reader->builder, name), count.value);
    accumulate(&reader->sum, count.value);
    reader->highest = max_u64(reader->highest, count.value);
    reader->counted++;
    return true;
}

static bool read_row(struct list_reader *reader, const struct cell_row *row)
{
    const struct list_header *header = &reader->header;
    /* Two cells need no header, and by hand they are often lined up with extra tabs. */
    const bool has_columns =
        row->filled > 2 || row->len == header->columns || (header->columns > 2 && !is_blank(reader->separator));
    const size_t name_column = has_columns ? header->name_column : NO_COLUMN;
    const struct cell *name_cell = find_name(row, name_column);
    const struct cell *count = NULL;
    if (str_equal(row->line, header->line) || (!name_cell && name_column != NO_COLUMN))
        return true;
    if (name_cell && (!find_count(row, has_columns ? header->count_column : NO_COLUMN, name_cell, &count) ||
                      (header->columns > 1 && row->filled > header->columns)))
        return line_error(
            &header->body,
            "cannot tell which cell of '%.*s' is the count; start the file with a header that titles "
            "every column, with 'function' and 'count' among them, and quote a number that has separators",
            STR_ARG(str_trim(row->line)));

    const struct str name = name_cell ? function_of_section(name_in(name_cell)) : str_of("");
    if (has_text(row->line, "[.]") && name_cell && !has_text(name_cell->text, "[.] "))
        return line_error(&header->body, "this looks like a row of perf's report, but its columns are not as perf "
                                         "prints them; give perf.data itself");
    if (has_text(row->line, ".text") && (has_text(name, ".text") || has_text(name, "*")))
        return line_error(&header->body,
                          "'%.*s' does not name one function's section; a list of sections, or of a linker script's "
                          "statements, must name one on each line, without wildcards",
                          STR_ARG(str_trim(row->line)));
    /* A spreadsheet's last row. A function called "total" would hardly have just this count. */
    if (count && count->count.value == reader->sum && reader->counted > 1 && is_total_title(name))
        return true;
    bool is_sound = (count && reader->separator != ' ' && name.len) || could_be_name(name);
    for (size_t i = 0; i < name.len; i++)
        is_sound &= (unsigned char)name.text[i] >= ' ';
    if (!is_sound || (!count && row->filled > 1 && name_column == NO_COLUMN))
        return line_error(
            &header->body, "%sexpected a function's name, alone or with a count, found '%.*s'",
            reader->counted || reader->uncounted.len || header->columns ? "" : "not a profile in any known format: ",
            STR_ARG(str_trim(row->line)));
    if (name.len > MAX_NAME_LENGTH)
        return line_error(&header->body, "%s", long_name_problem);
    if (!count)
        VEC_PUSH(reader->scratch, reader->uncounted, builder_name(reader->builder, name));
    return !count || add_counted(reader, name, count);
}

static void add_uncounted(const struct list_reader *reader, struct diag *diag, const char *path)
{
    /* In a spreadsheet's column of counts an empty cell is zero. In a list, a name is there because it matters. */
    const bool are_empty_cells = reader->counted && reader->header.count_column != NO_COLUMN;
    /* A name listed twice is no hotter, and must not leave the others short of the hot threshold. */
    struct map seen = map_in(reader->scratch);
    for (uint32_t i = 0; i < reader->uncounted.len; i++)
        if (map_intern(&seen, reader->uncounted.items[i], i) == i)
            builder_add_function(reader->builder, reader->uncounted.items[i],
                                 are_empty_cells ? 0 : max_u64(reader->highest, 1));
    if (reader->counted && seen.len)
        diag_warning(diag, "%s: taking %zu name%s without a count to be %s; give counts to all or none", path, seen.len,
                     plural(seen.len), are_empty_cells ? "unsampled" : "as hot as the hottest");
}

bool read_list(struct profile_builder *builder, struct diag *diag, const char *path, struct str text)
{
    const struct line_reader start = lines_of(diag, path, text);
    struct list_reader reader = {builder, arena_new(), choose_separator(start)};
    reader.header = find_header(skip_separator_line(start), reader.separator);
    /* A first row with a mistyped count looks just like a header in another language. */
    if (reader.header.line.len && reader.header.name_column == NO_COLUMN && reader.header.count_column == NO_COLUMN)
        diag_warning(diag, "%s:%zu: taking '%.*s' for a heading; start it with '#' if it is one", path,
                     reader.header.body.number, STR_ARG(reader.header.line));

    bool ok = true;
    for (struct cell_row row; ok && next_row(&reader.header.body, reader.separator, &row);)
        ok = read_row(&reader, &row);
    if (ok && !reader.counted && !reader.uncounted.len)
        ok = diag_error(diag, "%s: the list names no function", path);
    if (ok)
        add_uncounted(&reader, diag, path);
    builder_set_format(builder, reader.counted ? "list of counts" : "list of names");
    builder_flags(builder)->names_may_be_demangled = builder_flags(builder)->is_list = true;
    arena_free(reader.scratch);
    return ok;
}
