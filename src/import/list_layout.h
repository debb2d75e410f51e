/* Works out how a list of functions is laid out: its separator, its header, and which columns matter. */
#ifndef HOTCOLD_IMPORT_LIST_LAYOUT_H
#define HOTCOLD_IMPORT_LIST_LAYOUT_H

#include "import/rows.h"

#define NO_COLUMN SIZE_MAX

struct list_layout {
    char separator;
    struct line_reader body; /* what follows the titles and the header */
    struct str header;       /* empty if there is none */
    size_t columns;          /* in the header */
    size_t name_column;
    size_t count_column;
};

struct list_layout find_list_layout(struct line_reader lines);

/* Drops the colon of "main: 12", and what 'perf report' prints before a symbol. */
struct str bare_name(struct str text);

/* Whether `text` could be a symbol, a demangled name or a GUID, rather than prose. */
bool could_be_name(struct str text);

#endif
