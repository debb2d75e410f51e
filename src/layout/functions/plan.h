/* Where each section goes. Sections move, functions do not. Every output format is written from this. */
#ifndef HOTCOLD_LAYOUT_FUNCTIONS_PLAN_H
#define HOTCOLD_LAYOUT_FUNCTIONS_PLAN_H

#include "elf/read/constants.h"
#include "layout/classify/classify.h"
#include "layout/functions/constraints.h"
#include "layout/match/startup.h"

/* In address order. */
enum region {
    REGION_HOT,
    REGION_WARM, /* not hot, but seen to run; it starts with what start-up ran */
    REGION_ORDINARY,
    REGION_COLD,
    REGION_HELD, /* never named to the linker, so it lies where it would in a plain link */
    REGION_COUNT,
};

/* Where a region lies, relative to the linker's own .text. */
enum region_side { BEFORE_TEXT, WITHIN_TEXT, AFTER_TEXT, UNPLACED };

struct region_traits {
    enum region_side side;
    const char *output_section; /* that a script gives it; NULL within .text */
    const char *prefix;         /* by which compilers and linkers already know such code, or NULL */
    const char *rank_prefix;    /* of the section names that spell out its order; NULL if it keeps the input order */
};

extern const struct region_traits region_table[REGION_COUNT];

/* Whether hotcold chooses the order within the region. Such regions come first in a plan. */
static inline bool region_is_ordered(enum region region)
{
    return region_table[region].rank_prefix != NULL;
}

static inline bool region_moves(enum region region)
{
    return region_table[region].side == BEFORE_TEXT || region_table[region].side == AFTER_TEXT;
}

struct placement {
    enum heat heat; /* hot if any function in it is, cold only if all are */
    enum region region;
    bool is_kept;        /* by a rule */
    bool is_boot;        /* it would be hot, but runs before the fast memory is filled */
    uint8_t hold;        /* enum hold */
    bool is_initialiser; /* or a finaliser, by its section's name */
    uint32_t first_use;  /* its rank at start-up, or NO_INDEX */
};

struct plan {
    const struct program *program;
    const struct placement *placements; /* by section; COMDAT copies agree */
    const uint32_t *order;              /* every section but later COMDAT copies, region by region */
    size_t region_starts[REGION_COUNT + 1];
    const uint32_t *groups;                    /* as in struct constraints */
    const struct constant_sections *constants; /* by object: those to gather; or NULL */
    bool uses_labels; /* the linker's patterns see a member as liba.a(a.o), and not as liba.a:a.o */
    bool is_budgeted; /* the hot region must hold nothing but its listed sections */
    /* By section, in place of its `renamed_to`, if the link will read renamed copies of the inputs. Else NULL. */
    const char *const *new_names;
};

struct plan_request {
    const struct credits *credits;
    const struct decision *decisions;
    const struct constraints *constraints;
    const struct startup *startup; /* or NULL */
    bool gathers_rare_code;        /* cold code that ran is warm, since what never ran has been split off it */
};

/* Groups the sections by region, in input order. */
const struct plan *plan_regions(struct arena *arena, const struct plan_request *request);

/* Puts first in the warm region what start-up ran, as it ran, and last any other initialisers. */
const struct plan *plan_by_first_use(struct arena *arena, const struct plan *plan);

/* The same plan in another `order`, which must keep each section within its region. */
const struct plan *plan_reordered(struct arena *arena, const struct plan *plan, const uint32_t *order);

/* Puts the sections that must move as one side by side, where the first of them is. */
const struct plan *plan_gathered(struct arena *arena, const struct plan *plan);

/* How many sections, from the start of plan->order, are in ordered regions. */
size_t plan_ordered_count(const struct plan *plan);

/* The name that the linker will see, in `scratch` if need be. */
const char *plan_section_name(const struct plan *plan, uint32_t section, struct buffer *scratch);

/* That name, if hotcold gave it; else NULL. */
static inline const char *plan_new_name(const struct plan *plan, uint32_t section)
{
    return plan->new_names ? plan->new_names[section] : plan->program->sections[section].renamed_to;
}

/* Whether the section's place among its neighbours matters, and not only its region. */
static inline bool has_exact_place(const struct plan *plan, uint32_t section)
{
    const struct placement *placement = &plan->placements[section];
    return placement->region == REGION_HOT || (placement->region == REGION_WARM && placement->first_use != NO_INDEX);
}

/* The length of plan->order. */
static inline size_t plan_length(const struct plan *plan)
{
    return plan->region_starts[REGION_COUNT];
}

static inline struct index_span plan_region(const struct plan *plan, enum region region)
{
    return (struct index_span){plan->order + plan->region_starts[region],
                               plan->region_starts[region + 1] - plan->region_starts[region]};
}

#endif
