/* Pairs the profile's names with the program's functions. A name can have several, and a function several names. */
#ifndef HOTCOLD_LAYOUT_MATCH_MATCH_H
#define HOTCOLD_LAYOUT_MATCH_MATCH_H

#include "base/buckets.h"
#include "elf/read/program.h"
#include "profile/model/profile.h"

enum match_kind { MATCH_EXACT, MATCH_SUFFIX, MATCH_DEMANGLED, MATCH_PATH, MATCH_CODE, MATCH_INLINED };

struct match {
    uint32_t name;
    uint32_t body;
    uint32_t function; /* the symbol that matched */
    enum match_kind kind;
};

struct matches {
    const struct match *items; /* by body, then GUID; each pair once */
    size_t len;
    struct buckets by_name;
    struct buckets by_body;
    struct map exact;        /* from a symbol's name_key to the profile's name with the same text or GUID */
    const bool *is_external; /* by name: no input defines it, but one refers to it */
    const bool *is_listed;   /* by body: the profile's symbol list names it */
};

const struct matches *match_names(struct arena *arena, const struct program *program, const struct profile *profile,
                                  size_t jobs);

static inline bool is_defined(const struct matches *matches, uint32_t name)
{
    return name != NO_INDEX && bucket(&matches->by_name, name).len > 0;
}

/* The profile's name for an undefined symbol, or NO_INDEX. */
uint32_t match_undefined(const struct profile *profile, const struct map *exact, const struct symbol_name *symbol);

/* Whether a name has several bodies that nothing tells apart: statics of one name, or overloads of a demangled one. */
bool is_ambiguous(const struct program *program, const struct matches *matches, uint32_t name);

/* By section: whether it holds a matched function, and is no duplicate of an earlier one. */
const bool *matched_sections(struct arena *arena, const struct program *program, const struct matches *matches);

#endif
