/* The distribution of a profile's counts, computed as LLVM computes it. Thresholds come from here. */
#ifndef HOTCOLD_PROFILE_MODEL_SUMMARY_H
#define HOTCOLD_PROFILE_MODEL_SUMMARY_H

#include "profile/model/profile.h"

enum { CUTOFF_SCALE = 1000000, DEFAULT_HOT_CUTOFF = 990000, DEFAULT_COLD_CUTOFF = 999999 };

/* From the counts, at LLVM's sixteen cutoffs. */
const struct summary *summary_compute(struct arena *arena, const struct profile *profile, size_t jobs);

/* The summary that clang would use: a binary file's own, else a computed one. */
const struct summary *profile_summary(struct arena *arena, const struct profile *profile, size_t jobs);

/* The smallest count among the largest ones that make up `cutoff` millionths of the total. */
uint64_t count_at_cutoff(const struct profile *profile, const struct summary *summary, uint32_t cutoff);

#endif
