/* The section names that make linkers follow a plan. */
#ifndef HOTCOLD_LINK_EMIT_NEW_NAMES_H
#define HOTCOLD_LINK_EMIT_NEW_NAMES_H

#include "layout/functions/plan.h"

enum naming {
    NAMING_GROUPED, /* .text.hot.f and .text.unlikely.f */
    NAMING_RANKED,  /* also the order: .text.hot.0000012.f, and .text.sorted.0000345.f for warm code */
};

/* By section: its new name, or NULL if it should have its original one. */
const char **choose_section_names(struct arena *arena, const struct plan *plan, enum naming naming);

/* Ranked names for just the sections that their present names do not single out. NULL if there are none. */
const char **choose_distinct_names(struct arena *arena, const struct plan *plan);

#endif
