/*
 * Split DWARF. A skeleton unit in the object has the addresses and the lines, and names a .dwo file with the entries.
 * Those hold lengths and distances in the code, so a new file takes the old one's place. Its name and its units' ids
 * follow from its contents, so no debugger can take it for that of another layout.
 */
#ifndef HOTCOLD_REWRITE_DEBUGINFO_SPLIT_H
#define HOTCOLD_REWRITE_DEBUGINFO_SPLIT_H

#include "rewrite/debuginfo/debug.h"
#include "rewrite/debuginfo/sections.h"

struct split_file {
    struct elf_view view;
    const char *name;
    const char *new_folder;
    uint32_t indices[DEBUG_KINDS]; /* of its sections, in the view */
    struct debug_edit debug;
    struct debug_entries entries;
    uint32_t name_section; /* of the object, for its new name */
};

struct split_files {
    VEC_FIELDS(struct split_file *);
};

/* The three steps go with those of the object: after its entries are read, after they are written, and after its lists.
 */
enum debug_result open_split_files(struct split_files *files, struct debug_edit *debug, struct debug_entries *entries,
                                   const struct split_dwarf *split);
bool rewrite_split_file(struct split_file *file);
bool close_split_file(struct split_file *file, struct split_dwarf *split);

/* Parts of those. The file has the view's .dwo sections alone, so that may be the object itself. */
bool load_dwo(struct split_file *file, struct bytes contents);
struct bytes write_dwo(const struct split_file *file, struct arena *arena);

#endif
