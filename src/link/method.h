/* Chooses how to make this linker follow a plan, and writes the files and flags for that. */
#ifndef HOTCOLD_LINK_METHOD_H
#define HOTCOLD_LINK_METHOD_H

#include "link/lto.h"
#include "output/namesakes.h"

struct layout_request {
    const struct plan *plan;
    const struct lto_inputs *lto; /* NULL unless the plan's program has the objects of a first link */
    uint64_t alignment;           /* or 0 */
    size_t jobs;
};

struct method {
    struct edits edits;
    const char *description;
    struct layout_text text; /* the script or order file, if it lists sections */
    struct str users_order;  /* the symbols that the user's own file puts first */
    bool uses_copies;
};

/* Says why, and returns false, if the user's own options leave no room for a layout. */
bool check_users_layout(const struct link_setup *setup);

/* The most that can lie between an aligned __hot_start and the first hot section. */
uint64_t marker_overhead(const struct link_setup *setup, const struct program *program);

bool method_prepare(struct method *method, struct link_setup *setup, const struct layout_request *request);

#endif
