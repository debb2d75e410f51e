/* Runs a command once, and says what it cost. */
#ifndef HOTCOLD_TOOL_COMPARE_MEASURE_H
#define HOTCOLD_TOOL_COMPARE_MEASURE_H

#include "base/diag.h"

enum metric {
    METRIC_CPU_TIME, /* these two in seconds */
    METRIC_WALL_TIME,
    METRIC_PEAK_MEMORY, /* in bytes */
    METRIC_PAGE_FAULTS,
    METRIC_BYTES_READ,
    METRIC_ITLB_MISSES, /* from here on, only some machines count them */
    METRIC_L1I_MISSES,
    METRIC_BRANCH_MISSES,
    METRIC_COUNT,
};

/* The hardware's counters, which every later child inherits. */
struct meter {
    int counters[METRIC_COUNT]; /* descriptors, or -1 */
};

struct meter *meter_open(struct arena *arena);

/* Its output and errors go to those files. Returns its status as a shell would. */
int measure_run(const struct meter *meter, const struct string_vec *argv, const char *output, const char *errors,
                double values[METRIC_COUNT]);

#endif
