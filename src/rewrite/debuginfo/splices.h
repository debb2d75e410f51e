/* Puts new bytes among the entries of .debug_info, and keeps true all that refers to an entry by its offset. */
#ifndef HOTCOLD_REWRITE_DEBUGINFO_SPLICES_H
#define HOTCOLD_REWRITE_DEBUGINFO_SPLICES_H

#include "rewrite/debuginfo/sections.h"

struct splice {
    uint32_t at;
    uint32_t removed;
    struct debug_section added; /* only its output */
    uint64_t growth;            /* of all up to and with this one */
};

/* A name that an index is to have for a new entry. */
struct indexed_name {
    const struct debug_unit *unit;
    const char *name;
    uint32_t offset; /* from the unit's new start */
};

struct splicer {
    struct debug_edit *debug; /* each section's `out` is its `bytes`, to be changed in place */
    struct debug_entries *entries;
    VEC(struct splice) splices; /* by `at` */
    VEC(struct indexed_name) names;
};

struct walked_entry {
    uint32_t at;
    uint32_t attributes;
    uint32_t end;
    const struct abbreviation *abbreviation; /* NULL for the 0 that ends a list of children */
};

/* Moves past one entry. */
struct walked_entry take_entry(struct cursor *cursor, const struct debug_unit *unit);

/* Takes the last splice, once it is whole, into account. */
void close_splice(struct splicer *splicer);
/* Where what lay at this offset will lie. */
uint64_t spliced_offset(const struct splicer *splicer, uint64_t offset);

/* False if something refers to an entry in a way that cannot be changed. */
bool apply_splices(struct splicer *splicer);

#endif
