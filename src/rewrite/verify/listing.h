/* One side's instructions of one function, as a graph in which nops and jumps within the function are only edges. */
#ifndef HOTCOLD_REWRITE_VERIFY_LISTING_H
#define HOTCOLD_REWRITE_VERIFY_LISTING_H

#include "rewrite/verify/comparison.h"

/* In place of a step's index. */
#define STEP_END (NO_INDEX - 1)  /* the end of the function, or of its hot part */
#define STEP_SPIN (NO_INDEX - 2) /* a loop of nothing but jumps */
#define STEP_LOST (NO_INDEX - 3) /* off the end of the cold part, or into the middle of an instruction */

struct step {
    struct instruction instruction;
    uint32_t offset;           /* in its section */
    uint32_t first_relocation; /* likewise */
    uint32_t target;           /* of a plain branch within the function; otherwise NO_INDEX */
    uint32_t onward;           /* itself if it does some work; otherwise a step nearer to one that does */
    uint32_t partner;          /* on the other side, or NO_INDEX; of a snippet, its number */
    uint32_t search;           /* for a reader of flags: the last that came here */
    uint8_t relocation_count;
    unsigned flags_searched : 3;
    bool is_target : 1; /* something leads here but the step before it */
    bool is_passed : 1; /* it does no work, and control can pass through it */
    bool is_on_path : 1;
    bool is_entered : 1; /* from outside the function, or by an exception */
    bool is_table_target : 1;
    bool lacks_slots : 1; /* on some path, in the scratch register */
    bool is_lookup : 1;   /* of a switch: all its instructions as one step */
    bool is_copy : 1;     /* of a callee: likewise */
    bool is_enclosed : 1; /* in a guarded call, so that only its guard may lead here */
    bool is_snippet : 1;  /* all its instructions as one step, which passes for a nop that may set flags */
};

struct listed_part {
    struct section_place start;
    uint64_t size;
};

struct listing {
    const struct side *side;
    const struct map *tracepoints; /* the places of nops that count as work */
    const struct map *copies;      /* the lengths of those of callees, by place; or NULL */
    bool joins_lookups;
    bool has_snippets;           /* of instrumentation */
    struct listed_part parts[2]; /* hot, then cold */
    VEC(struct step) steps;      /* before any are decoded, `cap` may say how many to expect */
    uint32_t hot_len;
    const struct listing *original; /* of the new side */
    unsigned flags_given;           /* a caller reads these after it */
    unsigned flags_passed;          /* that a callee may be meant to read */
    unsigned flags_read;            /* by any instruction */
    struct index_vec table_targets;
    unsigned table_flags; /* that they read */
};

/* Appends the steps of a part: the hot one first. False if it is not all whole instructions. */
bool listing_decode(struct listing *listing, struct arena *arena, struct listed_part part);
/* Joins the steps, once all parts are in. If `end_is_own`, a branch to the hot part's end stays in the function. */
void listing_link(struct listing *listing, bool end_is_own);

/* Where the step leads, if it is a plain branch that the linker cannot send elsewhere; otherwise nowhere. */
struct section_place listing_branch_target(const struct listing *listing, uint32_t index);
/* The step that starts at `place`, STEP_END or STEP_LOST; NO_INDEX if the place is outside the function. */
uint32_t listing_find(const struct listing *listing, struct section_place place);
/* The first step from `index` on that does some work, or one of the values above. */
uint32_t listing_settle(struct listing *listing, uint32_t index);

static inline bool is_step(uint32_t index)
{
    return index < STEP_LOST;
}

static inline uint32_t step_after(const struct listing *listing, uint32_t index)
{
    return index + 1 == listing->hot_len ? STEP_END : index + 1 == listing->steps.len ? STEP_LOST : index + 1;
}

static inline struct section_place place_of_step(const struct listing *listing, uint32_t index)
{
    return (struct section_place){listing->parts[index >= listing->hot_len].start.section,
                                  listing->steps.items[index].offset};
}

static inline struct relocation_span relocations_of_step(const struct listing *listing, uint32_t index)
{
    const struct step *step = &listing->steps.items[index];
    const struct side_section *section = &listing->side->sections[place_of_step(listing, index).section];
    return (struct relocation_span){step->relocation_count ? section->relocations.items + step->first_relocation : NULL,
                                    step->relocation_count};
}

static inline struct located locate(const struct listing *listing, uint32_t index)
{
    return (struct located){place_of_step(listing, index), listing->steps.items[index].instruction,
                            relocations_of_step(listing, index)};
}

#endif
