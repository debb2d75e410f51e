/* What the passes of `hotcold link` share, and the ways in which one of them can end it. */
#ifndef HOTCOLD_LINK_DRIVER_STATE_H
#define HOTCOLD_LINK_DRIVER_STATE_H

#include "layout/summary/block_notes.h"
#include "link/driver/dwo_folder.h"
#include "link/driver/link.h"
#include "link/driver/lto.h"
#include "link/driver/script_places.h"
#include "link/driver/target.h"

/* What a pass returns. The passes after it run only while the outcome is undecided. */
struct ending {
    enum link_outcome outcome;
    int status;
    const char *plain_reason; /* for the warning; NULL if that has been given */
};

struct link {
    const struct runtime *runtime;
    const struct link_options *options;
    struct link_setup setup;
    struct link_target target;
    struct dwo_folder dwo_folder;
    struct trial_link trial;
    struct string_vec files_read;
    struct string_vec *repetition; /* gets the command, if the link is only to be made repeatable */
    struct diag block_notes;       /* held until the link has succeeded */
};

/* The code that the final link will place. */
struct link_code {
    const struct guidance *guidance; /* NULL without a profile */
    struct analysis_target target;
    struct script_places places;
    const struct image *plain; /* to compare the final link with, or NULL */
    uint64_t misfits;          /* the samples whose counts did not fit the blocks */
    struct noted_calls calls;
    bool compiles_lto; /* that link will make again the objects of a first link */
};

static inline bool has_profile(const struct link *link)
{
    return has_guidance(&link->options->analysis);
}

static inline struct ending go_on(void)
{
    return (struct ending){LINK_UNDECIDED};
}

static inline struct ending stop(int status)
{
    return (struct ending){LINK_STOPPED, status};
}

static inline struct ending go_on_if(bool ok)
{
    return ok ? go_on() : stop(STATUS_ERROR);
}

static inline struct ending pass_through(void)
{
    return (struct ending){LINK_PASSED_THROUGH};
}

static inline struct ending fall_back(const char *reason)
{
    return (struct ending){LINK_PLAIN, .plain_reason = reason};
}

/* For `if (ends(&end, pass(...))) return end;` */
static inline bool ends(struct ending *end, struct ending of_pass)
{
    *end = of_pass;
    return end->outcome != LINK_UNDECIDED;
}

#endif
