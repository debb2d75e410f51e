/* The file that a link replaces. Until the new one is accepted, any ending leaves the old one in its place. */
#ifndef HOTCOLD_LINK_DRIVER_TARGET_H
#define HOTCOLD_LINK_DRIVER_TARGET_H

#include "link/driver/setup.h"

/* A zeroed one guards nothing, as for a device. */
struct link_target {
    const char *path;
    const char *folder;        /* beside it, since a rename cannot cross file systems */
    const char *draft;         /* what the linker writes instead, in that folder; NULL if it writes `path` itself */
    struct temporary *scratch; /* removes the folder */
    struct temporary *undo;    /* puts back what `path` was */
};

/* Of a command that is not understood, it guards what -o names. These two return false after a message. */
bool target_open(struct link_target *target, struct link_setup *setup);

/* Call before a linker is to write the file itself. Any draft is given up. */
bool target_write_in_place(struct link_target *target, const struct workspace *workspace);

/* After a link that succeeded: whether the draft is all that it made, and just what it would have made in place. */
bool target_draft_will_do(const struct link_target *target);

/* Where the new file is for now. */
static inline const char *target_written(const struct link_target *target, const struct link_setup *setup)
{
    return target->draft ? target->draft : setup->line.output;
}

/* Each of these ends it: with the new file, with the old one, or with neither. It then guards nothing. */
bool target_accept(struct link_target *target, struct diag *diag);
void target_restore(struct link_target *target);
void target_remove(struct link_target *target);

#endif
