/* Splits a list or a spreadsheet's export into rows of cells, and reads the counts in them. */
#ifndef HOTCOLD_PROFILE_IMPORT_CELLS_H
#define HOTCOLD_PROFILE_IMPORT_CELLS_H

#include "base/text.h"

/* Several times the columns of any profiler's export. */
enum { MAX_CELLS = 64, NO_COLUMN = MAX_CELLS };

/* A percentage's value is in hundredths of a percent. An unusable number is negative, fractional or too large. */
enum count_form { COUNT_NOT_A_NUMBER, COUNT_WHOLE, COUNT_PERCENT, COUNT_UNUSABLE };

struct written_count {
    enum count_form form;
    uint64_t value;
    char group_mark; /* the '.' or ',' that was read in each role, or 0 */
    char decimal_mark;
};

/* Reads 1234, 1,234, 1 234, 1234.00, 1.234E+03 or 12.5%. */
struct written_count parse_written_count(struct str text);

/* Reads 12 or 12.345 as a whole number of 10^-decimals. Further digits are dropped. */
bool parse_fixed_point(struct str text, size_t decimals, uint64_t *value);

struct cell {
    struct str text; /* without quotes and surrounding blanks */
    struct written_count count;
};

struct cell_row {
    struct str line;
    struct cell cells[MAX_CELLS];
    size_t len;
    size_t filled;  /* the cells that are not empty */
    size_t numbers; /* of those */
};

/* Splits row->line. ' ' stands for any blanks, and `joins_words` keeps "f(int, char) const" in one cell even so. */
void split_row(struct cell_row *row, char separator, bool joins_words);
/* The next row that has something in it, with its words joined. */
bool next_row(struct line_reader *lines, char separator, struct cell_row *row);
/* Excel can name the separator on a line of its own. */
struct line_reader skip_separator_line(struct line_reader lines);

/* Words that title a column, with the one to prefer first. */
extern const char name_titles[];
extern const char count_titles[];
/* The rank, from 1, of the first of `words` that is a word of `text`, in any case; or 0. */
size_t title_rank(struct str text, const char *words);
/* The best column but `taken`. One of percentages, times, sizes or files will do only if there is no other. */
size_t find_column(const struct cell_row *row, const char *titles, size_t taken);
/* As a spreadsheet's last row has. */
bool is_total_title(struct str text);

#endif
