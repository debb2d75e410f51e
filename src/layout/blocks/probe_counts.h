/* Block counts from a sample profile's pseudo-probes, through an object's .pseudo_probe sections. */
#ifndef HOTCOLD_LAYOUT_BLOCKS_PROBE_COUNTS_H
#define HOTCOLD_LAYOUT_BLOCKS_PROBE_COUNTS_H

#include "elf/read/elf_view.h"
#include "layout/blocks/line_counts.h"

/* As count_by_lines. A function is stale if its checksum is not the profile's. */
void count_by_probes(struct arena *arena, const struct line_index *index, const struct elf_view *view,
                     struct line_query *queries, size_t count);

#endif
