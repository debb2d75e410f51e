/* The names of a profile that is being built: one entry for each GUID, however it was spelled. */
#ifndef HOTCOLD_PROFILE_NAME_TABLE_H
#define HOTCOLD_PROFILE_NAME_TABLE_H

#include "profile/profile.h"

struct name_table {
    struct arena *arena; /* for `names` and `by_guid`, which the profile keeps */
    VEC(struct profile_name) names;
    struct map by_guid;
    /* Spares the MD5 of a name that has been seen before. Its 64 bits are trusted, as a GUID's are. */
    struct map by_hash;
};

static inline struct name_table name_table_in(struct arena *arena, struct arena *scratch)
{
    return (struct name_table){.arena = arena, .by_guid = map_in(arena), .by_hash = map_in(scratch)};
}

/* These find or add a name. Text is copied, and `hash` is its hash_str. */
uint32_t name_table_add_guid(struct name_table *table, uint64_t guid);
uint32_t name_table_add_text(struct name_table *table, struct str text, uint64_t hash);
uint32_t name_table_add_copy(struct name_table *table, const struct profile_name *name);

#endif
