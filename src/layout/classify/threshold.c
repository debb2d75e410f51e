#include "layout/classify/threshold.h"

static uint64_t threshold(const struct profile *profile, const struct summary *summary, struct optional count,
                          uint64_t cutoff)
{
    return count.is_set ? count.value : count_at_cutoff(profile, summary, (uint32_t)cutoff);
}

struct thresholds thresholds_for(const struct profile *profile, const struct summary *summary,
                                 const struct threshold_options *options)
{
    return (struct thresholds){
        .hot = threshold(profile, summary, options->hot_count, value_or(options->hot_cutoff, DEFAULT_HOT_CUTOFF)),
        .cold = threshold(profile, summary, options->cold_count, value_or(options->cold_cutoff, DEFAULT_COLD_CUTOFF)),
        /* The default cutoff leaves out one millionth of the counts, which takes a million to see. */
        .has_cold = summary->total_count >= CUTOFF_SCALE || options->cold_count.is_set || options->cold_cutoff.is_set,
    };
}
