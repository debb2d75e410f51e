/* Block layout for a whole program: chooses the functions, rewrites their objects, and has each copy checked. */
#ifndef HOTCOLD_LAYOUT_PASSES_BLOCKS_H
#define HOTCOLD_LAYOUT_PASSES_BLOCKS_H

#include "layout/passes/analysis.h"
#include "layout/passes/callees.h"
#include "layout/passes/outcome.h"
#include "rewrite/code/uses.h"

enum block_mode { BLOCKS_UNCHANGED, BLOCKS_BY_PROFILE, BLOCKS_SHUFFLED, BLOCKS_INSTRUMENTED };

struct block_options {
    enum block_mode mode;
    uint64_t seed; /* of the shuffle */
    bool spares_segment;
    bool changes_calls;
};

/* Takes an object's copy and its .dwo files, which do not outlast the call. Any thread may call it. */
typedef bool copy_keeper(void *context, const struct task *task, struct bytes copy, const struct split_dwarf *split);

struct block_job {
    struct block_options options;
    struct rewrite_options rewrite;
    const struct program *program;
    const struct findings *findings; /* may be NULL, unless the profile decides */
    struct rules rules;              /* for when it is */
    atomic_uchar *exposures;         /* from find_uses; more may be added */
    bool has_unknown_uses;           /* a library could not be read, so it may use any global name */
    struct plain_bindings plain;     /* calls change only if it has a finder */
    bool uses_segment;               /* for counting */
    const bool *is_fixed;            /* by object, or NULL: no copy could be used in its place */
    const uint8_t *holds;            /* by section, as in struct constraints; or NULL */
    const bool *is_discarded;        /* by function, or NULL: the link will not use it */
    const char *dwo_folder;          /* where those will lie, as an absolute path; or NULL */
    copy_keeper *keep;               /* or NULL; the task's index is the object's */
    void *context;
};

/* NULL if a copy could not be kept. Whatever cannot be rewritten is left unchanged, a damaged object included. */
const struct block_outcome *lay_out_blocks(const struct runtime *runtime, const struct block_job *job);

/* The samples whose block counts, lines or probes no longer fit the code. */
uint64_t misfit_samples(const struct block_outcome *outcome, const struct findings *findings);

#endif
