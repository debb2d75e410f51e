/* The functions of a link that calls in any of its objects may be made direct to, or be replaced by a copy of. */
#ifndef HOTCOLD_ELF_READ_CALLEE_H
#define HOTCOLD_ELF_READ_CALLEE_H

#include "base/buckets.h"
#include "base/str_map.h"

/* A hidden global name that is added to an object, so that others can reach a place that has none of its own. */
#define ALIAS_PREFIX "__hotcold_alias_"

struct place_alias {
    const char *name;
    uint32_t section;
    uint64_t offset;
};

struct place_aliases {
    VEC_FIELDS(struct place_alias);
};

/* It means the same in every object. */
struct named_relocation {
    const char *symbol;
    uint64_t addend;
    uint32_t offset;
    uint32_t type;
    bool is_thread_local;
};

/* Short branches reach all of one, on any machine. */
enum { MAX_LEAF_SIZE = 120 };

/* The code of a function that calls nothing and needs no stack, made to run on at its end where it used to return. */
struct leaf {
    struct bytes code;                          /* never empty */
    const struct named_relocation *relocations; /* by offset */
    size_t relocation_count;
    const uint8_t *origins; /* by byte of the code: where its instruction lay in the function */
    bool has_branches;
    bool is_hardened; /* a trap or a barrier after its return stops speculation */
    const char *symbol;
    const struct code_source *sources; /* by byte of the code; NULL if no debug information describes it */
};

struct callee {
    const char *name;        /* a global one that is sure to reach it; NULL if it is known only by its place */
    const struct leaf *leaf; /* or NULL */
    uint32_t function;       /* the program's */
};

/* As one object sees them. */
struct known_callees {
    const struct callee *items;
    const struct str_map *by_name;
    const struct map *by_place; /* in this object: a section and an offset */
    struct index_span targets;  /* those that an indirect call is likely to reach, for want of a profile */
    bool have_small_addresses;  /* which are fixed, and fit in 31 bits */
};

static inline const struct callee *callee_named(const struct known_callees *known, const char *name)
{
    const uint32_t index = str_map_get(known->by_name, str_of(name));
    return index == NO_INDEX ? NULL : &known->items[index];
}

static inline const struct callee *callee_at(const struct known_callees *known, uint32_t section, uint64_t offset)
{
    const uint32_t index = offset < NO_INDEX ? map_get(known->by_place, pair_key(section, (uint32_t)offset)) : NO_INDEX;
    return index == NO_INDEX ? NULL : &known->items[index];
}

#endif
