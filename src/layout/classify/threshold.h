/* The counts at which code is hot or cold. */
#ifndef HOTCOLD_LAYOUT_CLASSIFY_THRESHOLD_H
#define HOTCOLD_LAYOUT_CLASSIFY_THRESHOLD_H

#include "base/arith.h"
#include "profile/model/summary.h"

/* What the user asked for. Cutoffs are in millionths. A zeroed one means the defaults. */
struct threshold_options {
    struct optional hot_cutoff;
    struct optional cold_cutoff;
    struct optional hot_count;
    struct optional cold_count;
};

struct thresholds {
    uint64_t hot;  /* this and above */
    uint64_t cold; /* this and below, unless it is also hot */
    bool has_cold; /* false if the profile is too small to tell cold from merely rare */
};

struct thresholds thresholds_for(const struct profile *profile, const struct summary *summary,
                                 const struct threshold_options *options);

#endif
