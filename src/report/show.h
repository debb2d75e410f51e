/* The output of `hotcold show`: a profile's format, flags, thresholds and hottest functions. */
#ifndef HOTCOLD_REPORT_SHOW_H
#define HOTCOLD_REPORT_SHOW_H

#include "base/buffer.h"
#include "classify/threshold.h"

struct show_options {
    struct threshold_options thresholds;
    uint64_t top; /* how many functions to list */
    size_t jobs;
    bool with_cutoffs;
};

void put_profile_overview(struct buffer *out, const struct profile *profile, const struct show_options *options);

#endif
