/* Carries out the method that the linker chooses for a plan: writes the files, and works out the command's edits. */
#ifndef HOTCOLD_LINK_DRIVER_PREPARE_H
#define HOTCOLD_LINK_DRIVER_PREPARE_H

#include "link/driver/lto.h"
#include "link/driver/script_places.h"

struct layout_request {
    const struct plan *plan;
    const struct script_places *places;
    bool compiles_lto;  /* the link will make again the objects that a first link made */
    uint64_t alignment; /* or 0 */
    size_t jobs;
};

struct prepared_link {
    const struct plan *plan; /* with the names that the copies have */
    struct edits edits;
    const char *description;
    struct layout_text text; /* the script or order file, if it lists sections */
    struct str users_order;  /* the symbols that the user's own file puts first */
    bool uses_copies;
};

/* Says why, and returns false, if the user's own options leave no way to apply a layout. */
bool check_users_layout(const struct link_setup *setup, const struct script_places *places);

/* The most that can lie between an aligned __hot_start and the first hot section. */
uint64_t marker_overhead(const struct link_setup *setup, const struct program *program);

/* Adds to the stand-ins that there already are. NULL after an error. */
const struct prepared_link *prepare_link(struct stand_ins *stand_ins, const struct layout_request *request);

#endif
