/* What the passes of `hotcold link` share, and the ways in which one of them can end it. */
#ifndef HOTCOLD_LINK_DRIVER_STATE_H
#define HOTCOLD_LINK_DRIVER_STATE_H

#include "link/driver/link.h"
#include "link/driver/lto.h"
#include "link/driver/script_places.h"
#include "link/driver/target.h"

enum ending {
    END_WITH_STATUS,
    END_BY_PASSING_THROUGH, /* the command makes no program, or there is no telling what it does */
    END_WITH_PLAIN_LINK,
};

struct link {
    const struct runtime *runtime;
    const struct link_options *options;
    struct link_setup setup;
    struct link_target target;
    struct rehearsal rehearsal;
    struct link_result result;
    struct diag block_notes; /* held until the link has succeeded */
    enum ending ending;
    const char *plain_reason; /* for the warning; NULL if that has been given */
};

/* The code that the final link will place. */
struct link_code {
    const struct guidance *guidance; /* NULL without a profile */
    struct analysis_target target;
    struct script_places places;
    const struct image *plain; /* to compare the final link with, or NULL */
    bool compiles_lto;         /* that link will make again the objects of a first link */
};

static inline bool has_profile(const struct link *link)
{
    return has_guidance(&link->options->analysis);
}

/* These return false, so that a pass can end with `return stop(...)`. */
static inline bool stop(struct link *link, int status)
{
    link->ending = END_WITH_STATUS;
    link->result.status = status;
    return false;
}

static inline bool pass_through(struct link *link)
{
    link->ending = END_BY_PASSING_THROUGH;
    return false;
}

static inline bool fall_back(struct link *link, const char *reason)
{
    link->ending = END_WITH_PLAIN_LINK;
    link->plain_reason = reason;
    return false;
}

#endif
