/* Places in the source: a unit's files, its rows for given addresses, and where its functions are declared. */
#ifndef HOTCOLD_ELF_DWARF_LINES_H
#define HOTCOLD_ELF_DWARF_LINES_H

#include "base/map.h"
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

/* A function's name and place in the source, which DWARF spreads over a chain of entries. */
struct declaration {
    const char *name;
    const char *short_name;
    Dwarf_Off first_entry; /* of the chain, which lies in its class */
    bool has_linkage_name;
    uint32_t line;
    uint32_t file;
    Dwarf_Off file_unit; /* whose table `file` counts in; 0 if no file is given */
};

/* Remembers what has been read, since an inline function's entry is referred to from every copy. */
struct declarations {
    struct session *session;
    struct map index_by_offset;
    VEC(struct declaration) items;
    struct map files_by_unit;
    VEC(struct file_list) files;
};

struct declarations declarations_in(struct session *session);

/* For the subprogram whose entry is at `offset`. */
struct declaration declaration_at(struct declarations *known, Dwarf_Off offset);

/* NULL if the unit at this offset lists no such file. */
const char *file_name(struct declarations *known, Dwarf_Off unit, uint32_t file);

#endif
