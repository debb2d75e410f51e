/*
 * The source files that a unit's line table lists. libdwarf 20210528 does not check a file's folder number, and crashes
 * on a damaged one.
 */
#ifndef HOTCOLD_ELF_DWARF_FILES_H
#define HOTCOLD_ELF_DWARF_FILES_H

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

#endif
