/* Reads the addresses in a link's output, since a clean link proves nothing about placement. */
#ifndef HOTCOLD_LINK_DRIVER_VERIFY_H
#define HOTCOLD_LINK_DRIVER_VERIFY_H

#include "layout/functions/plan.h"

enum marks {
    MARKS_FINE,      /* or not asked for, or not to be seen */
    MARKS_ASTRAY,    /* not aligned, or not around the hot code */
    MARKS_MAY_SHIFT, /* the file can be loaded at an address that undoes their alignment */
};

struct verification {
    size_t checked; /* hot sections that the output's symbols identify; 0 if it cannot be read or is stripped */
    size_t out_of_order;
    size_t intruders;    /* other functions of the program that lie among the hot ones */
    const char *example; /* a function that is one or the other */
    enum marks marks;
};

/* The functions named by the lines of `exempt` may lie anywhere. */
struct verification verify_layout(struct arena *arena, const char *path, const struct plan *plan, uint64_t alignment,
                                  struct str exempt, size_t jobs);

#endif
