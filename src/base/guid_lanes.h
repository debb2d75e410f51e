/* The GUIDs of many names at once, several times as fast as one by one. */
#ifndef HOTCOLD_BASE_GUID_LANES_H
#define HOTCOLD_BASE_GUID_LANES_H

#include "base/slice.h"

enum vector_width { VECTORS_128, VECTORS_256, VECTORS_512 };

/* Uses the widest vectors that the processor has, up to `widest`. */
void guids_of(uint64_t *guids, const struct str *names, size_t count, enum vector_width widest);

enum { GUID_LANES = 16, MAX_LANE_SUFFIX = 24 };

/* Endings to try on many stems, laid out as the lanes read them. */
struct lane_suffixes {
    size_t count;
    uint32_t lens[GUID_LANES];
    uint32_t words[4][MAX_LANE_SUFFIX / 4 + 1][GUID_LANES]; /* by the byte within a word at which the stem ends */
};

/* At most GUID_LANES of them, of at most MAX_LANE_SUFFIX bytes. */
void prepare_suffixes(struct lane_suffixes *prepared, const char *const *suffixes, size_t count);
/* The GUID of the stem with each suffix. */
void guids_with_suffixes(uint64_t *guids, struct str stem, const struct lane_suffixes *suffixes,
                         enum vector_width widest);

#endif
