/* Which linked file each function had a symbol of its own in, when the profile was recorded. */
#ifndef HOTCOLD_PROFILE_MODEL_ORIGINS_H
#define HOTCOLD_PROFILE_MODEL_ORIGINS_H

#include "base/buffer.h"
#include "base/vec.h"

/* Starts each comment of ours in LLVM's text form. */
#define COMMENT_LEAD "# hotcold: "

struct origin {
    const char *file; /* its base name, in printable characters */
    uint64_t guid;
};

struct origins {
    VEC_FIELDS(struct origin);
    bool are_recorded; /* or were stored; others are written out only if they tell two files apart */
};

void origins_add(struct origins *origins, struct arena *arena, struct str file, uint64_t guid);

/* By file, then GUID, each pair once. */
void origins_sort(struct origins *origins);

/* As comments, which LLVM's text reader passes over. The same text is a section of the binary form. */
void put_origins(struct buffer *out, const struct origins *origins);

/* False unless the line is such a comment. */
bool read_origin(struct origins *origins, struct arena *arena, struct str line);

#endif
