/* Switches that went by a packed table, and now go by a new one. */
#ifndef HOTCOLD_REWRITE_VERIFY_LOOKUPS_H
#define HOTCOLD_REWRITE_VERIFY_LOOKUPS_H

#include "rewrite/verify/listing.h"

/* What one path through the original shows of a lookup. */
struct seen_lookup {
    struct section_place table; /* nowhere if it is not known */
    uint64_t bound;             /* on the number of values of its index; or 0 */
    bool is_overheard;          /* something reads the register that it leaves over */
};

struct seen_lookups {
    VEC_FIELDS(struct seen_lookup);
    struct map by_place;
    struct map starts; /* of their tables */
    struct map edges;  /* in data: 1 where a variable or a relocation starts, and 0 at other places that are named */
};

/* paths.c. Of the whole original; found once. */
const struct seen_lookups *find_lookups(struct comparison *c);
/* Where an entry leads; nowhere if it is outside the table's section, or leads out of the unit. */
struct section_place packed_target(const struct comparison *c, const struct unit *unit, struct section_place lookup,
                                   const struct lookup_match *match, struct section_place entry);

/* Claims each case, and returns NULL or what differs. */
const char *compare_lookups(struct comparison *c, struct unit *unit, const struct listing *listing, uint32_t old,
                            uint32_t new);

#endif
