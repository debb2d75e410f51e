/* What block layout did, and what it left alone and why. */
#ifndef HOTCOLD_LAYOUT_SUMMARY_BLOCK_NOTES_H
#define HOTCOLD_LAYOUT_SUMMARY_BLOCK_NOTES_H

#include "layout/passes/outcome.h"
#include "layout/summary/findings.h"

/* Shares are of the samples that found code. Without `findings` they are of the functions. */
void note_blocks(struct diag *diag, const struct block_outcome *outcome, const struct findings *findings);

/* A sentence on one function. */
const char *describe_blocks(struct arena *arena, const struct block_outcome *outcome, size_t function);

/* The same for instrumentation. False if the code is for a machine that has none. */
bool note_counters(struct diag *diag, const struct block_outcome *outcome);

#endif
