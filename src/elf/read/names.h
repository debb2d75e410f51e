/* Symbol names, each stored once however many objects use it. */
#ifndef HOTCOLD_ELF_READ_NAMES_H
#define HOTCOLD_ELF_READ_NAMES_H

#include <stdatomic.h>

#include "base/guid.h"
#include "base/slice.h"
#include "base/vec.h"

/* Two names are equal exactly when their addresses are. */
struct symbol_name {
    struct symbol_name *next; /* the pool's own */
    uint32_t len;
    uint32_t definition;       /* the global function that a reference to it reaches, or NO_INDEX */
    atomic_bool is_referenced; /* undefined in some input */
    bool has_suffix;           /* or at least a '.' or '@' */
    char text[];
};

/* The pool takes any number of names, but slows down beyond `expected_count`. */
struct name_pool *name_pool_new(struct arena *arena, size_t expected_count);

struct name_request {
    struct str text;
    uint64_t hash;
    struct symbol_name *name;
};

/* Fills in each request from its text. Any thread may call this, with an arena that lasts as long as the pool. */
void names_intern(struct name_pool *pool, struct arena *arena, struct name_request *requests, size_t count);
/* Only once all names are in. NULL if no input has this one. */
const struct symbol_name *name_find(const struct name_pool *pool, struct str text);

/* `symbol` without ThinLTO's suffix, which changes with every build. Recorded profiles know a function by this. */
struct str lasting_name(struct str symbol);

static inline struct str name_str(const struct symbol_name *name)
{
    return (struct str){name->text, name->len};
}

static inline uint64_t symbol_guid(const struct symbol_name *name)
{
    return guid_of(name_str(name));
}

/* A key for maps. */
static inline uint64_t name_key(const struct symbol_name *name)
{
    return (uintptr_t)name;
}

/* Whether this is "f.cold" or "f.cold.2": the cold blocks that a compiler split off f. */
bool is_fragment_name(struct str name);

#endif
