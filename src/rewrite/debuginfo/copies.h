/* Describes each copy of a leaf as an inlined call: by rows in the caller's line table, and by entries in its unit. */
#ifndef HOTCOLD_REWRITE_DEBUGINFO_COPIES_H
#define HOTCOLD_REWRITE_DEBUGINFO_COPIES_H

#include "elf/dwarf/debug_info.h"
#include "elf/dwarf/line_program.h"
#include "rewrite/debuginfo/sections.h"

/* The files that one line table gains. */
struct added_files {
    uint32_t first; /* their numbers start here */
    struct str_map by_path;
    struct string_vec paths;
};

/* What the line table had for a copy's call. */
struct call_row {
    const struct added_files *files; /* of that table; NULL if none covers it */
    struct line_state row;
};

struct copy_lines {
    struct map copy_by_place;
    struct call_row *calls; /* by copy */
};

/* files.c. These fail if the table's lists are in a form that cannot be added to. */
bool start_added_files(struct added_files *files, struct arena *arena, const struct line_table *table);
/* Of all the files that the leaf's description names. */
void add_files_of(struct added_files *files, const struct leaf *leaf);
/* Writes the table's header, which lies between those offsets, with them. */
bool put_added_files(struct debug_edit *debug, const struct added_files *files, const struct line_table *table,
                     size_t old_start, size_t header_end);

/* 0 for NULL. */
static inline uint32_t number_of_file(const struct added_files *files, const char *path)
{
    return path ? files->first + str_map_get(&files->by_path, str_of(path)) : 0;
}

/* inlined_entries.c. Once `done` has been closed. */
bool add_inlined_entries(struct debug_edit *done);

#endif
