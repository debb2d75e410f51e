/* Works out, from a trial link, which sections a layout may move under the user's script, and where to. */
#ifndef HOTCOLD_LINK_DRIVER_SCRIPT_PLACES_H
#define HOTCOLD_LINK_DRIVER_SCRIPT_PLACES_H

#include "layout/functions/boot.h"
#include "link/driver/trial_link.h"

struct script_places {
    const uint8_t *holds; /* by section, as in struct constraints; NULL if nothing is known */
    /* The line's statements that take the ordinary code, with nothing between them. Empty if there are none. */
    struct index_vec code;
    uint32_t hot;                       /* one that offers hot code a place apart from those, or NO_INDEX */
    const struct mapped_section *first; /* that the image starts with, if the layout could displace it */
    const char *first_symbol;
    struct boot_hints boot;
};

struct script_places find_script_places(const struct link_setup *setup, const struct trial_link *trial,
                                        const struct program *program);

/* The holds for `rewritten`, which has copies of the objects of `old`. Their new sections are free to move. */
const uint8_t *holds_after_rewriting(struct arena *arena, const uint8_t *holds, const struct program *old,
                                     const struct program *rewritten);

#endif
