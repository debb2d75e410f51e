/* What `hotcold show` says of a profile's block counts. */
#ifndef HOTCOLD_TOOL_REPORT_SHOW_BLOCKS_H
#define HOTCOLD_TOOL_REPORT_SHOW_BLOCKS_H

#include "base/table.h"
#include "profile/model/profile.h"

/* How many there are of each thing. These two add nothing if there are no block counts. */
void add_block_rows(struct table *table, const struct block_counts *blocks);
void put_json_block_totals(struct buffer *out, const struct block_counts *blocks);

/* The counts themselves, for each shape that has this name. */
void put_block_tables(struct buffer *out, const struct profile *profile, uint32_t name);
void put_json_shapes(struct buffer *out, const struct profile *profile, uint32_t name);

#endif
