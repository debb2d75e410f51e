/*
 * Turns a trace into profile records, in these steps:
 *
 *   modules.c    chooses the files to profile, and finds the binary that explains each one's addresses;
 *   points.c     turns an address into a program point: a function, a source line and the inlined calls around it;
 *   contexts.c   turns call stacks into calling contexts, as branches.c does for branch records;
 *   records.c    writes the contexts' counts into the profile;
 *   blocks.c     counts the blocks within each function, if that is wanted.
 */
#ifndef HOTCOLD_PROFILE_SYMBOLISE_SYMBOLISE_H
#define HOTCOLD_PROFILE_SYMBOLISE_SYMBOLISE_H

#include "profile/model/builder.h"
#include "profile/symbolise/modules.h"

/* What the trace turned out to hold. */
struct trace_outcome {
    const struct profiled_module *profiled_modules; /* by module */
    uint64_t kept;                                  /* samples or instructions in the modules that are kept */
    uint64_t total;
    bool has_branches;
    bool has_stacks;
    bool has_bogus_stacks;
    bool has_dwarf;
    bool has_lines;
};

/* `max_depth` limits the calls in a context, up to MAX_CONTEXT_DEPTH; 0 suits it to the kind of trace. */
bool symbolise(struct profile_builder *builder, struct diag *diag, const struct trace *trace,
               const struct module_request *request, size_t max_depth, struct trace_outcome *outcome);

/* Lists the modules with counts that are kept, or those that are not, heaviest first: "app (91%), libz.so (2%)". */
const char *describe_modules(const struct trace *trace, const struct trace_outcome *outcome, bool kept);

/* Whether leaving this many samples out deserves a word. */
bool is_noteworthy(const struct trace_outcome *outcome, uint64_t count);

extern const char bogus_stacks_advice[];

/* Timer stacks are few, so they can be deep. Branch records give dozens of contexts for every sample. */
enum { DEFAULT_STACK_DEPTH = 8, DEFAULT_BRANCH_DEPTH = 4 };

#endif
