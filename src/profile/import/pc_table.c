/*
 * Without a header or 0x, "401126 500" has four readings: either column may be the address, in hex or in decimal. The
 * text rules out what it can. Of the rest, exactly one must put its addresses in the image's functions.
 */
#include "profile/import/cells.h"
#include "profile/import/pc_samples.h"

enum {
    SNIFFED_ROWS = 200,
    MAX_TITLE_ROWS = 20,
    ADDRESS_BITS = 48,    /* all but one GUID in 30,000 have other bits than a sign above these */
    MIN_LETTERED_LEN = 8, /* "c0008000" is an address, but "f1" and "face" are functions */
    PERF_ADDRESS_WIDTH = 16,
};

struct pc_table {
    struct line_reader body;
    char separator;
    struct str header; /* empty if no row has known titles */
    size_t address_column;
    size_t count_column;
};

struct reading {
    size_t address_column;
    size_t count_column; /* or NO_COLUMN */
    bool is_decimal;
};

static struct str cell_text(const struct cell_row *row, size_t column)
{
    const struct str text = column < row->len ? row->cells[column].text : str_of("");
    return str_head(text, text.len - str_ends_with(text, ":"));
}

static bool parse_address(struct str text, bool is_decimal, uint64_t *address)
{
    if (is_decimal)
        return (text.len == 1 || !str_starts_with(text, "0")) && parse_decimal(text, address);
    if (!take_text(&text, "0x"))
        take_text(&text, "0X");
    return parse_hex(text, address);
}

static bool could_be_address(struct str text)
{
    uint64_t value = 0;
    return parse_address(text, false, &value) && (value >> ADDRESS_BITS == 0 || ~value >> ADDRESS_BITS == 0);
}

/* The next row, without empty cells at its end, nor the "<f+2>" that gdb puts after an address. */
static bool next_pc_row(struct line_reader *lines, char separator, struct cell_row *row)
{
    if (!next_row(lines, separator, row))
        return false;
    if (str_ends_with(row->line, ">"))
        row->line.len = find_text(row->line, " <");
    take_text(&row->line, "|"); /* Markdown's */
    split_row(row, separator, false);
    while (row->len && !row->cells[row->len - 1].text.len)
        row->len--;
    return true;
}

/* What SWO tools print while the core sleeps. */
static bool is_sleep(struct str text)
{
    return title_rank(text, "sleep sleeping") != 0;
}

/* Skips the titles. A header with a column of functions is a list's, which needs no image. */
static struct pc_table table_of(struct line_reader lines, char separator)
{
    struct pc_table table = {lines, separator, .address_column = NO_COLUMN, .count_column = NO_COLUMN};
    struct cell_row row;
    for (size_t seen = 0; seen < MAX_TITLE_ROWS && next_pc_row(&lines, separator, &row); seen++) {
        const size_t address_column = row.numbers ? NO_COLUMN : find_column(&row, "pc address addr ip", NO_COLUMN);
        if (address_column != NO_COLUMN && find_column(&row, name_titles, address_column) == NO_COLUMN &&
            row.cells[address_column].text.len < sizeof "instruction address ") {
            table = (struct pc_table){lines, separator, row.line, address_column,
                                      find_column(&row, count_titles, address_column)};
            continue;
        }
        if (table.header.len || could_be_address(cell_text(&row, 0)) || could_be_address(cell_text(&row, row.len - 1)))
            break;
        table.body = lines;
    }
    return table;
}

/* How many of the first rows could be nothing but an address and its count; 0 unless most could be that. */
static size_t count_plain_rows(struct pc_table table)
{
    size_t rows = 0;
    size_t possible = 0;
    size_t plain = 0;
    for (struct cell_row row; rows < SNIFFED_ROWS && next_pc_row(&table.body, table.separator, &row);) {
        bool is_possible = table.header.len || row.len <= 2;
        bool is_plain = true;
        bool has_address = false;
        for (size_t i = 0; i < row.len; i++) {
            const struct str text = cell_text(&row, i);
            if (table.header.len && i != table.address_column)
                continue;
            const bool is_address = could_be_address(text);
            has_address |= is_address;
            is_possible &= is_address || (row.cells[i].count.form != COUNT_NOT_A_NUMBER && !str_all_digits(text));
            is_plain &= text.len && (is_digit(text.text[0]) || text.len >= MIN_LETTERED_LEN);
        }
        rows += !is_sleep(row.line);
        possible += is_possible && has_address;
        plain += is_possible && has_address && is_plain;
    }
    return 2 * possible > rows ? plain : 0;
}

/* The separator is 0 if the text is no such table. */
static struct pc_table find_table(struct line_reader lines)
{
    struct pc_table best = {.body = lines};
    size_t best_score = 0;
    for (const char *separator = "\t;,| "; *separator; separator++) {
        const struct pc_table table = table_of(skip_separator_line(lines), *separator);
        const size_t score = count_plain_rows(table);
        best = score > best_score ? table : best;
        best_score = score > best_score ? score : best_score;
    }
    return best;
}

/* perf script pads its addresses, and what it prints before one is a process and not a count. */
static bool is_from_perf(struct str line)
{
    struct str rest = line;
    str_take_word(&rest);
    const size_t width = rest.len ? rest.len : line.len;
    return has_text(line, "PERF_RECORD_") ||
           (width >= PERF_ADDRESS_WIDTH && is_blank(line.text[0]) && !has_text(line, "0x"));
}

bool is_pc_table(struct str text)
{
    struct line_reader lines = lines_of(NULL, "", text);
    struct str line;
    return next_content_line(&lines, &line) && !is_from_perf(line) && find_table(lines_of(NULL, "", text)).separator;
}

static bool read_cells(const struct pc_table *table, const struct cell_row *row, struct reading reading,
                       uint64_t *address, uint64_t *count)
{
    *count = 1;
    if (reading.count_column != NO_COLUMN) {
        const struct written_count written = parse_written_count(cell_text(row, reading.count_column));
        *count = written.value;
        if (written.form != COUNT_WHOLE && written.form != COUNT_PERCENT)
            return false;
    }
    return (table->header.len || row->len == (reading.count_column == NO_COLUMN ? 1U : 2U)) &&
           parse_address(cell_text(row, reading.address_column), reading.is_decimal, address);
}

static bool next_sample_row(struct pc_table *table, struct cell_row *row)
{
    while (next_pc_row(&table->body, table->separator, row))
        if (!is_sleep(row->line) && !str_equal(row->line, table->header) && !is_total_title(cell_text(row, 0)))
            return true;
    return false;
}

/* Of the first rows. */
struct table_fit {
    size_t read;
    size_t in_functions;
};

static struct table_fit fit_of(struct pc_table table, struct reading reading, const struct images *images)
{
    struct table_fit fit = {0};
    struct cell_row row;
    for (size_t seen = 0; seen < SNIFFED_ROWS && next_sample_row(&table, &row); seen++) {
        uint64_t address = 0;
        uint64_t count = 0;
        const bool is_read = read_cells(&table, &row, reading, &address, &count);
        fit.read += is_read;
        fit.in_functions += is_read && images_hold(images, address);
    }
    return fit;
}

static bool choose_reading(const struct pc_table *table, const struct images *images, struct reading *chosen)
{
    const struct reading titled[] = {{table->address_column, table->count_column, false},
                                     {table->address_column, table->count_column, true}};
    static const struct reading untitled[] = {{0, NO_COLUMN, false}, {0, 1, false}, {1, 0, false},
                                              {0, NO_COLUMN, true},  {0, 1, true},  {1, 0, true}};
    struct table_fit best = {0};
    bool is_ambiguous = false;
    for (size_t i = 0; i < (table->header.len ? COUNT_OF(titled) : COUNT_OF(untitled)); i++) {
        const struct reading reading = table->header.len ? titled[i] : untitled[i];
        const struct table_fit fit = fit_of(*table, reading, images);
        if (i && fit.read < best.read)
            continue;
        is_ambiguous = fit.read == best.read &&
                       (is_ambiguous || (2 * fit.in_functions > fit.read && 2 * best.in_functions > best.read));
        if (i == 0 || fit.read > best.read || fit.in_functions > best.in_functions) {
            best = fit;
            *chosen = reading;
        }
    }
    return !is_ambiguous ||
           diag_error(table->body.diag,
                      "%s: cannot tell which numbers are the addresses, or whether they are in hex; start each with 0x",
                      table->body.path);
}

bool read_pc_table(struct trace *trace, struct diag *diag, struct str text, const struct images *images)
{
    struct pc_table table = find_table(lines_of(diag, trace->label, text));
    struct reading reading = {0};
    if (!table.separator)
        return diag_error(diag, "%s: not a table of addresses", trace->label);
    if (!choose_reading(&table, images, &reading))
        return false;
    for (struct cell_row row; next_sample_row(&table, &row);) {
        uint64_t address = 0;
        uint64_t count = 0;
        if (!read_cells(&table, &row, reading, &address, &count))
            return line_error(&table.body, "expected %s, as on the other lines, found '%.*s'",
                              reading.count_column == NO_COLUMN ? "an address alone" : "an address and a whole count",
                              STR_ARG(str_trim(row.line)));
        const uint32_t frame = pc_frame(trace, address, str_of(""));
        stack_add_count(&trace->stacks, stack_push(&trace->stacks, NO_INDEX, frame), count);
    }
    return true;
}
