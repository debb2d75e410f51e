/* Adds up each function's samples, and accounts for those that belong to no function here. */
#ifndef HOTCOLD_LAYOUT_MATCH_CREDIT_H
#define HOTCOLD_LAYOUT_MATCH_CREDIT_H

#include "layout/match/locate.h"

/* For one body, and so for all its aliases and copies. */
struct evidence {
    uint64_t score; /* the largest of the next three; this is what meets the thresholds */
    uint64_t entry_count;
    uint64_t max_body_count;
    uint64_t call_sum;          /* of the body counts that have call targets */
    uint64_t total;             /* the profile's totals for its records */
    uint64_t samples;           /* its part of credits.total_samples; no sample is counted for two bodies */
    uint64_t inlined_samples;   /* the part of those that come from code inlined into it */
    uint64_t estimated_samples; /* for one that has none, from its callers' block counts; no part of any total */
    uint64_t incoming_calls;
    uint64_t count_elsewhere;  /* its highest count where it is inlined into others */
    uint64_t calling_contexts; /* those in which it calls something; it was entered at least once in each */
    bool is_sampled;
    bool is_named; /* as a call target, an inlinee or a frame */
    bool has_record;
    bool is_ambiguous;
};

/* A function that is only ever inlined has no use for its own copy. */
static inline bool has_run(const struct evidence *evidence)
{
    return evidence->is_sampled || evidence->incoming_calls || (evidence->is_named && !evidence->has_record);
}

struct gone_name {
    uint32_t name;
    uint64_t guid;
    uint64_t samples;
};

struct credits {
    struct resolver_args args;
    const struct attribution *attribution;
    const uint64_t *node_samples;
    const uint64_t *node_entries;
    const struct evidence *evidence; /* the first is blank */
    const uint32_t *evidence_index;  /* by body */
    uint64_t total_samples;
    uint64_t samples_by_kind[SAMPLE_KIND_COUNT];
    uint64_t misfit_samples;      /* of those that match by name, but whose block counts no longer fit */
    const struct gone_name *gone; /* heaviest first; with those that are only presumed inlined */
    size_t gone_count;
    size_t sampled_bodies;
};

const struct credits *credit_samples(struct arena *arena, const struct resolver_args *args);

static inline const struct evidence *evidence_of(const struct credits *credits, size_t function)
{
    return &credits->evidence[credits->evidence_index[credits->args.program->functions[function].body]];
}

/* The samples that found code here, under their own name or inlined. */
uint64_t matched_samples(const struct credits *credits);

/* Whether those, less the `misfits`, make up this share of all samples. */
bool matches_share(const struct credits *credits, uint64_t misfits, uint64_t millionths);
/* The samples whose code is gone, or can only be presumed inlined. */
uint64_t missing_samples(const struct credits *credits);
/* Whether more is surely gone than ordinary edits explain. */
bool is_stale(const struct credits *credits);
/* Whether the profile must be another program's. */
bool matches_nothing(const struct credits *credits);
/* The samples of the bodies that start in this section. */
uint64_t section_samples(const struct credits *credits, size_t section);

#endif
