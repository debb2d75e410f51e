/* Splits a list or a spreadsheet's export into rows of cells. Demangled names stay whole, quoted or not. */
#ifndef HOTCOLD_IMPORT_ROWS_H
#define HOTCOLD_IMPORT_ROWS_H

#include "base/text.h"
#include "import/count_text.h"

enum { MAX_CELLS = 64 };

struct cell {
    struct str text; /* without quotes and surrounding blanks */
    struct written_count count;
};

struct row {
    struct str line;
    struct cell cells[MAX_CELLS];
    size_t len;
    size_t filled;  /* the cells that are not empty */
    size_t numbers; /* of those */
};

/* The next row that has something in it. With ' ' as the separator, words that are no numbers join up in one cell. */
bool next_row(struct line_reader *lines, char separator, struct row *row);

#endif
