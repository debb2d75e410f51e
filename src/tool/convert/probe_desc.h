/* The .pseudo_probe_desc section, which lists every function of a pseudo-probe build, even those inlined away. */
#ifndef HOTCOLD_TOOL_CONVERT_PROBE_DESC_H
#define HOTCOLD_TOOL_CONVERT_PROBE_DESC_H

#include "base/cursor.h"

#define PROBE_DESC_SECTION ".pseudo_probe_desc"

/* False at the end of the section, and if the cursor fails. */
static inline bool next_probe_name(struct cursor *cursor, struct str *name)
{
    if (!cursor_left(cursor))
        return false;
    cursor_take(cursor, 2 * sizeof(uint64_t)); /* the name's GUID, and a checksum */
    *name = str_of_bytes(cursor_take(cursor, cursor_uleb(cursor)));
    return !cursor->failed;
}

#endif
