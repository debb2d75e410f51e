/* Keeps the tables that describe an object's code true when it moves. Their relocations must name it by its section. */
#ifndef HOTCOLD_REWRITE_DEBUGINFO_DEBUG_H
#define HOTCOLD_REWRITE_DEBUGINFO_DEBUG_H

#include "elf/write/edit.h"
#include "rewrite/debuginfo/code_map.h"

/* A file that may hold a skeleton unit's entries. */
struct dwo_candidate {
    struct bytes contents;  /* empty if it is not there */
    const char *new_folder; /* where its successor will lie, as the skeleton is to spell that */
};

struct dwo_file {
    const char *name;
    struct bytes contents;
};

/* The way to an object's .dwo files, and those that replace them. */
struct split_dwarf {
    /* `folder` is that of the compilation. False once there are no more places to look. */
    bool (*find)(void *context, const char *folder, const char *name, size_t attempt, struct dwo_candidate *found);
    void *context;
    struct arena *arena;
    VEC(struct dwo_file) files;
};

enum debug_result { DEBUG_REWRITTEN, DEBUG_LACKS_DWO, DEBUG_UNREADABLE };

/* After a failure of any of these, the edit is spoilt. `split` may be NULL. */
enum debug_result rewrite_debug_info(struct edit *edit, const struct code_map *map, struct split_dwarf *split);
bool rewrite_sframe(struct edit *edit, const struct code_map *map, uint32_t index);
bool rewrite_block_map(struct edit *edit, const struct code_map *map, uint32_t index);
void rewrite_build_notes(struct edit *edit, const struct code_map *map, uint32_t index);

#endif
