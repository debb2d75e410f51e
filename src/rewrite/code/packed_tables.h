/* How far a packed table reaches, and where its entries lead. */
#ifndef HOTCOLD_REWRITE_CODE_PACKED_TABLES_H
#define HOTCOLD_REWRITE_CODE_PACKED_TABLES_H

#include "base/map.h"
#include "rewrite/code/survey.h"

struct table_reader {
    struct survey *survey;
    struct map edges; /* by place in constant data: enum table_edge. It has no arena until it is needed */
};

bool may_hold_packed_table(const struct survey *survey, uint32_t section);

/* Adds to the switch's targets. `bound` is how many values its index can have, or 0. False if the table is not one. */
bool read_packed_table(struct table_reader *reader, const struct code_function *function, struct packed_switch *found,
                       uint32_t bound);

/* Once all are read: makes the targets labels, or else leaves their function alone. */
void settle_packed_tables(struct survey *survey);

#endif
