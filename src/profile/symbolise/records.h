/* Writes counted stacks of points into a profile, as records of a context-sensitive one. */
#ifndef HOTCOLD_PROFILE_SYMBOLISE_RECORDS_H
#define HOTCOLD_PROFILE_SYMBOLISE_RECORDS_H

#include "profile/model/builder.h"
#include "profile/symbolise/points.h"

enum count_meaning {
    COUNTS_ARE_SAMPLES,    /* a line has the sum of its points' */
    COUNTS_ARE_EXECUTIONS, /* a line has the highest of its points' */
};

/* The points must have been described. Code without lines has one count for the function, the sum, at line 0. */
void add_records(struct profile_builder *builder, const struct points *points, const struct stack_table *stacks,
                 enum count_meaning meaning);

#endif
