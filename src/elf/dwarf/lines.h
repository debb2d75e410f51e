/* What a unit's line table says: its source files, and the rows for given addresses. */
#ifndef HOTCOLD_ELF_DWARF_LINES_H
#define HOTCOLD_ELF_DWARF_LINES_H

#include "base/vec.h"
#include "elf/dwarf/session.h"

struct listed_path {
    const char *name;
    uint64_t folder;
    const char *whole; /* joined on first use: most listed files are headers that nothing asks for */
};

struct path_list {
    VEC_FIELDS(struct listed_path);
};

struct file_list {
    struct path_list folders;
    struct path_list files;
    const char *compiled_in;
};

/* Empty if the unit has no sound table. */
struct file_list read_file_list(struct session *session, Dwarf_Die unit);

/* By the number that the unit's entries and rows use. NULL if there is no such file. */
const char *path_of_file(struct file_list *list, struct arena *arena, uint32_t number);

struct line_row {
    uint32_t file;
    uint32_t line; /* 0 if unknown */
    uint32_t discriminator;
    bool may_be_discarded; /* its sequence starts at address 0 */
};

/* Of several rows for one address, the first is a function's own line, and the last is that of its instruction. */
enum row_choice { FIRST_ROW, LAST_ROW };

/* Sets rows[i] for each of the sorted `addresses` that the current unit's table covers. */
void find_rows(struct session *session, enum row_choice choice, const uint64_t *addresses, size_t count,
               struct line_row *rows);

#endif
