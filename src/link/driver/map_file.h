/* The input sections in a linker's map, as GNU ld, gold and lld write it. */
#ifndef HOTCOLD_LINK_DRIVER_MAP_FILE_H
#define HOTCOLD_LINK_DRIVER_MAP_FILE_H

#include "base/slice.h"
#include "base/vec.h"

struct mapped_section {
    struct str output; /* the name of its output section */
    struct str name;
    struct str file; /* "a.o" or "liba.a(a.o)" */
    uint64_t address;
    uint64_t size;
};

struct link_map {
    VEC_FIELDS(struct mapped_section);
};

/* Empty and discarded sections are left out. The views are into `text`. */
struct link_map map_parse(struct arena *arena, struct str text);

#endif
