/* What block layout did, and what it left alone and why. */
#ifndef HOTCOLD_LAYOUT_SUMMARY_BLOCK_NOTES_H
#define HOTCOLD_LAYOUT_SUMMARY_BLOCK_NOTES_H

#include "layout/passes/outcome.h"
#include "layout/summary/findings.h"

/* Shares are of the samples that found code. Without `findings` they are of the functions. */
void note_blocks(struct diag *diag, const struct block_outcome *outcome, const struct findings *findings);

/* The same for instrumentation. False if the code is for a machine that has none. */
bool note_counters(struct diag *diag, const struct block_outcome *outcome);

/* A sentence on one function. */
const char *describe_blocks(struct arena *arena, const struct block_outcome *outcome, size_t function);

/* One callee of a call that --calls changed. */
struct noted_call {
    uint64_t caller; /* these two are GUIDs */
    uint64_t callee;
    uint32_t offset; /* of the call, in the caller's old code */
    bool is_guarded;
    bool is_inlined;
};

struct noted_calls {
    VEC_FIELDS(struct noted_call);
};

struct noted_calls calls_of_outcome(struct arena *arena, const struct block_outcome *outcome);
/* "made 3 indirect calls direct, and inlined 5 calls" */
const char *describe_changed_calls(struct arena *arena, const struct noted_calls *calls);

#endif
