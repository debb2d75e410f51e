/* What a layout must respect if the program is to stay the same. */
#ifndef HOTCOLD_LAYOUT_FUNCTIONS_CONSTRAINTS_H
#define HOTCOLD_LAYOUT_FUNCTIONS_CONSTRAINTS_H

#include "elf/read/ties.h"

/* Why a section stays where a plain link puts it. No script or order file may so much as name it. */
enum hold {
    HOLD_NONE,
    HOLD_UNLINKED,
    HOLD_BY_SCRIPT,
    HOLD_FIRST,
    HOLD_BY_TIE,
    HOLD_BY_REACH,
    HOLD_BY_MARKERS,
    HOLD_FOR_CFI,
    HOLD_COUNT,
};

/* Each array is by section, and is read at the first of its COMDAT copies. */
struct constraints {
    const uint8_t *holds;     /* enum hold */
    const uint32_t *groups;   /* the first of the sections that move as one; NULL if every one moves alone */
    const bool *runs_at_boot; /* before fast memory is filled; or NULL */
    bool has_ocaml_markers;
};

struct constraint_request {
    const uint8_t *holds; /* that the link has found, or NULL */
    bool may_be_far;      /* the hot code may go to another memory */
    bool cannot_mark;     /* an empty section cannot be given a place in the order */
};

struct constraints constraints_from_ties(struct arena *arena, const struct program *program, const struct ties *ties,
                                         const struct constraint_request *request);

bool is_held_for_cfi(const struct program *program, const struct section *section);

static inline uint32_t group_of(const struct constraints *constraints, uint32_t section)
{
    return constraints->groups ? constraints->groups[section] : section;
}

/* A few words that follow "not moved, since". */
const char *hold_text(enum hold hold);

#endif
