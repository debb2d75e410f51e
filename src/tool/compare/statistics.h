/* How far paired measurements can be trusted. */
#ifndef HOTCOLD_TOOL_COMPARE_STATISTICS_H
#define HOTCOLD_TOOL_COMPARE_STATISTICS_H

#include "base/arena.h"

struct estimate {
    double before; /* typical values, whose ratio is `ratio` */
    double after;
    double ratio;
    double low;
    double high;
};

/* The t for which a variable of Student's distribution exceeds it in size with chance `risk`. */
double critical_t(size_t degrees, double risk);

/* From two pairs or more. The interval misses the true ratio with chance `risk`. */
struct estimate estimate_ratio(const double *before, const double *after, size_t count, double risk);

#endif
