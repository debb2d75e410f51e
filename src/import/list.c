#include "import/list.h"

#include "base/arith.h"
#include "base/bounds.h"
#include "import/list_layout.h"
#include "profile/context.h"

enum { MIN_GUID_DIGITS = 12 };

struct list_reader {
    struct profile_builder *builder;
    struct arena *scratch;
    struct list_layout layout;
    struct index_vec bare_names;
    size_t counted;
    uint64_t sum;
    uint64_t highest;
    char group_mark;
    char decimal_mark;
};

static bool is_number(const struct cell *cell)
{
    return cell->count.form != COUNT_NOT_A_NUMBER;
}

static bool follows_header(const struct list_reader *reader, const struct row *row)
{
    /* Two cells need no header, and by hand they are often lined up with extra tabs. */
    return reader->layout.columns &&
           (row->filled > 2 || row->len == reader->layout.columns ||
            (reader->layout.columns > 2 && reader->layout.separator != '\t' && reader->layout.separator != ' '));
}

static const struct cell *cell_in(const struct row *row, size_t column)
{
    return column < row->len && row->cells[column].text.len ? &row->cells[column] : NULL;
}

static const struct cell *find_name(const struct list_reader *reader, const struct row *row)
{
    if (follows_header(reader, row) && reader->layout.name_column != NO_COLUMN)
        return cell_in(row, reader->layout.name_column);
    for (size_t i = 0; i < row->len; i++) {
        const struct cell *cell = &row->cells[i];
        const bool is_guid =
            row->numbers == row->filled && cell->text.len >= MIN_GUID_DIGITS && str_all_digits(cell->text);
        if (cell->text.len && (!is_number(cell) || is_guid))
            return cell;
    }
    return NULL;
}

/* Without a title to go by, the count is the only number, percentages aside. False if there are several. */
static bool find_count(const struct list_reader *reader, const struct row *row, const struct cell *name,
                       const struct cell **count)
{
    if (follows_header(reader, row) && reader->layout.count_column != NO_COLUMN) {
        *count = cell_in(row, reader->layout.count_column);
        return true;
    }
    const struct cell *found[2] = {NULL, NULL};
    size_t numbers[2] = {0, 0};
    for (const struct cell *cell = row->cells; cell < row->cells + row->len; cell++) {
        if (cell != name && is_number(cell)) {
            found[cell->count.form == COUNT_PERCENT] = cell;
            numbers[cell->count.form == COUNT_PERCENT]++;
        }
    }
    *count = found[!numbers[0]];
    return numbers[!numbers[0]] <= 1;
}

static bool check_count(struct list_reader *reader, const struct cell *cell)
{
    const struct written_count *count = &cell->count;
    if (count->form == COUNT_NOT_A_NUMBER || count->form == COUNT_UNUSABLE)
        return line_error(&reader->layout.body, "expected a count, a whole number from 0 to 2^64 - 1, found '%.*s'",
                          STR_ARG(cell->text));
    if (count->group_mark)
        reader->group_mark = count->group_mark;
    if (count->decimal_mark)
        reader->decimal_mark = count->decimal_mark;
    return !reader->group_mark || reader->group_mark != reader->decimal_mark ||
           line_error(&reader->layout.body,
                      "'%.*s' is ambiguous, since this file uses '%c' for both thousands and decimals; write the "
                      "counts as plain whole numbers",
                      STR_ARG(cell->text), reader->group_mark);
}

static void add_function(struct profile_builder *builder, uint32_t name, uint64_t count)
{
    const uint32_t node = builder_root(builder, name);
    builder_add_totals(builder, node, count, 0);
    builder_add_body(builder, node, (struct location){0}, count);
}

/* A spreadsheet's last row. A function called "total" would hardly have just this count. */
static bool is_sum_row(const struct list_reader *reader, struct str name, const struct cell *count)
{
    const bool is_label = str_is(name, "Total") || str_is(name, "TOTAL") || str_is(name, "total") ||
                          str_is(name, "Sum") || str_is(name, "Grand Total");
    return is_label && reader->counted > 1 && count && count->count.value == reader->sum;
}

static bool has_control_character(struct str text)
{
    for (size_t i = 0; i < text.len; i++)
        if ((unsigned char)text.text[i] < ' ')
            return true;
    return false;
}

static bool shape_error(const struct list_reader *reader, const struct row *row)
{
    const bool is_first = !reader->counted && !reader->bare_names.len && !reader->layout.columns;
    return line_error(&reader->layout.body, "%sexpected a function's name, alone or with a count, found '%.*s'",
                      is_first ? "not a profile in any known format: " : "", STR_ARG(str_trim(row->line)));
}

static bool read_row(struct list_reader *reader, const struct row *row)
{
    const struct cell *name_cell = find_name(reader, row);
    const bool has_name_column = follows_header(reader, row) && reader->layout.name_column != NO_COLUMN;
    if (str_equal(row->line, reader->layout.header) || (!name_cell && has_name_column))
        return true;
    if (!name_cell)
        return shape_error(reader, row);
    const struct cell *count = NULL;
    if (!find_count(reader, row, name_cell, &count) ||
        (reader->layout.columns > 1 && row->filled > reader->layout.columns))
        return line_error(
            &reader->layout.body,
            "cannot tell which cell of '%.*s' is the count; start the file with a header that titles "
            "every column, with 'function' and 'count' among them, and quote a number that has separators",
            STR_ARG(str_trim(row->line)));
    const struct str name = bare_name(name_cell->text);
    if (is_sum_row(reader, name, count))
        return true;
    const bool is_in_table = count && reader->layout.separator != ' ' && name.len;
    if (!(is_in_table || could_be_name(name)) || has_control_character(name) ||
        (!count && row->filled > 1 && !has_name_column))
        return shape_error(reader, row);
    if (name.len > MAX_NAME_LENGTH)
        return line_error(&reader->layout.body, "%s", long_name_problem);
    if (!count) {
        VEC_PUSH(reader->scratch, reader->bare_names, builder_name(reader->builder, name));
        return true;
    }
    if (!check_count(reader, count))
        return false;
    add_function(reader->builder, builder_name(reader->builder, name), count->count.value);
    accumulate(&reader->sum, count->count.value);
    reader->highest = max_u64(reader->highest, count->count.value);
    reader->counted++;
    return true;
}

static void add_bare_names(const struct list_reader *reader, struct diag *diag, const char *path)
{
    /* In a spreadsheet's column of counts an empty cell is nothing. In a list, a name is there because it matters. */
    const bool are_empty_cells = reader->counted && reader->layout.count_column != NO_COLUMN;
    /* A name listed twice is no hotter, and must not leave the others short of the hot threshold. */
    struct map seen = map_in(reader->scratch);
    for (uint32_t i = 0; i < reader->bare_names.len; i++)
        if (map_intern(&seen, reader->bare_names.items[i], i) == i)
            add_function(reader->builder, reader->bare_names.items[i],
                         are_empty_cells ? 0 : max_u64(reader->highest, 1));
    if (reader->counted && seen.len)
        diag_warning(diag, "%s: taking %zu name%s without a count to be %s; give counts to all or none", path, seen.len,
                     plural(seen.len), are_empty_cells ? "unsampled" : "as hot as the hottest");
}

/* A first row with a mistyped count looks just like a header in another language. */
static void warn_of_unknown_header(const struct list_layout *layout)
{
    if (layout->header.len && layout->name_column == NO_COLUMN && layout->count_column == NO_COLUMN)
        diag_warning(layout->body.diag, "%s:%zu: taking '%.*s' for a heading; start it with '#' if it is one",
                     layout->body.path, layout->body.number, STR_ARG(layout->header));
}

bool read_list(struct profile_builder *builder, struct diag *diag, const char *path, struct str text)
{
    struct list_reader reader = {builder, arena_new(), find_list_layout(lines_of(diag, path, text))};
    warn_of_unknown_header(&reader.layout);
    bool ok = true;
    for (struct row row; ok && next_row(&reader.layout.body, reader.layout.separator, &row);)
        ok = read_row(&reader, &row);
    if (ok && !reader.counted && !reader.bare_names.len)
        ok = diag_error(diag, "%s: the list names no function", path);
    if (ok)
        add_bare_names(&reader, diag, path);
    builder_set_format(builder, reader.counted ? "list of counts" : "list of names");
    builder_flags(builder)->names_may_be_demangled = true;
    arena_free(reader.scratch);
    return ok;
}
