/*
 * Scripts and order files know code only by a name, and move everything that has it. Two statics called "helper" have
 * one symbol name and one section name, so listing the hot one would bring the cold one along. Whether a name singles
 * out a section is decided here, for every writer and linker.
 */
#ifndef HOTCOLD_LINK_EMIT_NAMESAKES_H
#define HOTCOLD_LINK_EMIT_NAMESAKES_H

#include "layout/functions/plan.h"

/* What bears the names. An `item` below is the index of a section or of a function accordingly. */
enum name_kind { SECTION_NAMES, SYMBOL_NAMES };

enum name_precision {
    SAME_REGION,   /* namesakes do no harm if they belong in one region */
    SAME_POSITION, /* hot ones must also be next to each other in the plan */
};

struct namesakes {
    const struct plan *plan;
    enum name_kind kind;
    const uint32_t *group;       /* by item: one item that stands for all with its name */
    const uint32_t *destination; /* by group: where they all belong, unless they disagree */
};

struct namesakes namesakes_find(struct arena *arena, const struct plan *plan, enum name_kind kind,
                                enum name_precision precision);

/* Whether listing the item's name moves nothing that belongs elsewhere. */
bool name_singles_out(const struct namesakes *namesakes, uint32_t item);

/*
 * By section: those that their name, or their first symbol, does not single out, and that matter. NULL if there are
 * none: a list of names then misplaces only a negligible part of the code.
 */
const bool *find_ambiguous(struct arena *arena, const struct plan *plan, enum name_kind kind);

/*
 * Puts functions of one name and region next to each other, as a list of names would, so that every linker can follow
 * the plan without copies of the inputs. Unless `at_any_cost`, it does so only if that moves very little.
 */
const struct plan *gather_namesakes(struct arena *arena, const struct plan *plan, bool at_any_cost);

#endif
