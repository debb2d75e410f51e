/* Scripts and most order files know a section only by its name. This finds the sections that share one. */
#ifndef HOTCOLD_OUTPUT_NAMESAKES_H
#define HOTCOLD_OUTPUT_NAMESAKES_H

#include "order/plan.h"

struct namesakes {
    const uint32_t *group; /* by section: the first section with its name */
    struct buckets members;
    const uint8_t *regions; /* by group: bit r is set if one of them belongs in region r */
};

struct namesakes namesakes_find(struct arena *arena, const struct plan *plan);

/* Whether libraries that hotcold never saw have sections of this name, which belong elsewhere: .text, for one. */
bool has_common_name(const struct plan *plan, uint32_t section);

/* Whether naming the section moves nothing that belongs in another region. */
bool name_is_enough(const struct namesakes *namesakes, const struct plan *plan, uint32_t section);

/* A text file that a linker will obey, and what it could not express. */
struct layout_text {
    struct buffer text;
    size_t statements;
    struct index_vec unplaced; /* sections left out because nothing singles them out */
    struct index_vec carried;  /* sections that a namesake takes to the wrong region */
};

#endif
