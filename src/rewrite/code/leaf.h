/* Makes a function's code fit to be copied over a call to it, in any object of the link. */
#ifndef HOTCOLD_REWRITE_CODE_LEAF_H
#define HOTCOLD_REWRITE_CODE_LEAF_H

#include "elf/read/callee.h"
#include "rewrite/code/survey.h"

struct leaf_reader {
    struct arena *arena; /* of the results */
    const struct survey *survey;
    size_t object;                /* a number that sets its aliases apart from other objects' */
    struct place_aliases aliases; /* that the leaves so far need; they may repeat */
};

/* NULL unless a copy is sure to do just what a call does. */
struct leaf *read_leaf(struct leaf_reader *reader, const struct code_function *function);

/* A copy of the object with those names. Empty if it cannot be edited. */
struct bytes add_aliases(struct arena *arena, struct diag *diag, const char *label, struct bytes object,
                         const struct place_aliases *aliases);

#endif
