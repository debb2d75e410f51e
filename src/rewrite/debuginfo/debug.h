/* Keeps an object's DWARF true when its code moves. */
#ifndef HOTCOLD_REWRITE_DEBUGINFO_DEBUG_H
#define HOTCOLD_REWRITE_DEBUGINFO_DEBUG_H

#include "elf/write/edit.h"
#include "rewrite/debuginfo/code_map.h"

/* Makes the DWARF name code by its section, since symbols will move. Returns whether it names any that will. */
bool anchor_debug_info(struct edit *edit, const bool *will_move);

enum debug_result {
    DEBUG_REWRITTEN,
    DEBUG_IS_SPLIT,   /* a .dwo file holds offsets that the link never sees */
    DEBUG_UNREADABLE, /* after this or the last, the edit is spoilt */
};

enum debug_result rewrite_debug_info(struct edit *edit, const struct code_map *map);

#endif
