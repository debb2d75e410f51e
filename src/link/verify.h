/* Reads the addresses in a link's output, since a clean link proves nothing about placement. */
#ifndef HOTCOLD_LINK_VERIFY_H
#define HOTCOLD_LINK_VERIFY_H

#include "order/plan.h"

struct verification {
    size_t checked; /* hot sections that the output's symbols identify; 0 if it cannot be read or is stripped */
    size_t out_of_order;
    size_t intruders;    /* other functions of the program that lie among the hot ones */
    const char *example; /* a function that is one or the other */
};

/* The functions named by the lines of `exempt` may lie anywhere. */
struct verification verify_layout(struct arena *arena, const char *path, const struct plan *plan, struct str exempt);

#endif
