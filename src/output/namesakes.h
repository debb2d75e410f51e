/* Scripts and most order files know a section only by its name. This finds the sections that share one. */
#ifndef HOTCOLD_OUTPUT_NAMESAKES_H
#define HOTCOLD_OUTPUT_NAMESAKES_H

#include "order/plan.h"

static inline uint8_t region_bit(enum region region)
{
    return (uint8_t)(1U << region);
}

/* The sections of one name in one object, which not even a file pattern can tell apart. */
struct holder {
    uint32_t group;
    uint32_t object;
    uint8_t regions; /* bit r is set if one of them belongs in region r */
};

struct namesakes {
    const uint32_t *group;     /* by section: the first section with its name */
    const uint32_t *holder;    /* by section */
    const uint32_t *next_copy; /* by section: its next COMDAT copy, or NO_INDEX */
    const uint8_t *regions;    /* by group: those of all its holders */
    const struct holder *holders;
    struct buckets holders_by_group;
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
    struct index_vec unplaced; /* hot or cold sections left out because nothing singles them out */
    struct index_vec carried;  /* hot sections that take a namesake along */
};

#endif
