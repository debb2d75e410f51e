/* Turns callgrind's instructions and jumps, or perf's branch records or timer samples, into block counts. */
#ifndef HOTCOLD_PROFILE_SYMBOLISE_BLOCKS_H
#define HOTCOLD_PROFILE_SYMBOLISE_BLOCKS_H

#include "profile/model/builder.h"
#include "profile/symbolise/symbolise.h"

/* Adds counts for every function that ran in a module with a binary. It is an error if there are none. */
bool add_block_counts(struct profile_builder *builder, struct diag *diag, const struct trace *trace,
                      const struct trace_outcome *outcome);

#endif
