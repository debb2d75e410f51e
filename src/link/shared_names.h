/* Scripts and order files move every section of a name at once. This decides whether that is good enough. */
#ifndef HOTCOLD_LINK_SHARED_NAMES_H
#define HOTCOLD_LINK_SHARED_NAMES_H

#include "order/plan.h"

/*
 * Puts functions of one name and region next to each other, as a list of names would, so that every linker can follow
 * the plan without copies of the inputs. Unless `at_any_cost`, it does so only if that moves very little.
 */
const struct plan *gather_namesakes(struct arena *arena, const struct plan *plan, bool at_any_cost);

enum name_kind { BY_SYMBOL_NAME, BY_SECTION_NAME };

/*
 * By section: those that such a name does not single out, and that matter. NULL if there are none: the names then give
 * the hot order exactly, and all but a trifle of the rest.
 */
const bool *find_ambiguous(struct arena *arena, const struct plan *plan, enum name_kind kind);

#endif
