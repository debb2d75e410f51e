/* Asks the linker what it does with a command that is not fully understood here, by linking it plainly. */
#ifndef HOTCOLD_LINK_DRIVER_TRIAL_LINK_H
#define HOTCOLD_LINK_DRIVER_TRIAL_LINK_H

#include "link/driver/image.h"
#include "link/driver/map_file.h"
#include "link/driver/run.h"
#include "link/driver/stand_ins.h"

struct trial_link {
    const struct image *plain;  /* NULL if there was no need for one, or it failed */
    const struct image *mapped; /* the link that `map` describes; NULL if there is none */
    struct link_map map;
    const uint32_t *statements; /* by entry of the map: the index of the line's statement that took it, or NO_INDEX */
};

/* Links to `name` in the workspace, with more flags, which NULL ends. False after an error of our own. */
bool link_aside(struct link_run *run, const struct stand_ins *stand_ins, const char *name, bool wants_map,
                const char *const *flags);

bool needs_trial_link(const struct link_line *line);

/* Reads the line again if the linker chose other files. False after an error of our own. */
bool run_trial_link(struct trial_link *trial, struct link_setup *setup);

#endif
