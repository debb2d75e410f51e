/* The output of `hotcold show`: a profile's format, flags, thresholds and hottest functions. */
#ifndef HOTCOLD_TOOL_REPORT_SHOW_H
#define HOTCOLD_TOOL_REPORT_SHOW_H

#include "base/buffer.h"
#include "layout/classify/threshold.h"

/* In the order of --format's choices. */
enum show_format { SHOW_TABLE, SHOW_JSON };

struct show_options {
    unsigned format; /* an enum show_format */
    struct threshold_options thresholds;
    uint64_t top; /* how many functions to list */
    size_t jobs;
    bool with_cutoffs;
    bool with_blocks;
};

/* Describes profile number `index` of the `count` that make one report. */
void put_profile_overview(struct buffer *out, const struct profile *profile, const struct show_options *options,
                          size_t index, size_t count);

#endif
