/* Splits a list or a spreadsheet's export into rows of cells, and reads the counts in them. */
#ifndef HOTCOLD_IMPORT_CELLS_H
#define HOTCOLD_IMPORT_CELLS_H

#include "base/text.h"

enum { MAX_CELLS = 64 }; /* several times the columns of any profiler's export */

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

#endif
