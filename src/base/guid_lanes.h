/* The GUIDs of many names at once, several times as fast as one by one. */
#ifndef HOTCOLD_BASE_GUID_LANES_H
#define HOTCOLD_BASE_GUID_LANES_H

#include "base/slice.h"

/* The text of one after the other. The suffix may be empty. */
struct joined_name {
    struct str stem;
    struct str suffix;
};

enum vector_width { VECTORS_128, VECTORS_256, VECTORS_512 };

/* Uses the widest vectors that the processor has, up to `widest`. */
void guids_of(uint64_t *guids, const struct joined_name *names, size_t count, enum vector_width widest);

#endif
