/* What the steps of refit.c share. */
#ifndef HOTCOLD_LAYOUT_REFIT_STATE_H
#define HOTCOLD_LAYOUT_REFIT_STATE_H

#include "base/runtime.h"
#include "elf/read/sketcher.h"
#include "layout/refit/refit.h"
#include "layout/refit/trial.h"

/* An entry is one of the profile's function_counts. */
struct entry_state {
    uint32_t name; /* NO_INDEX unless that has samples */
    double weight;
    double quality;  /* the share of its counts that are used */
    double best;     /* the standing of the best trial of it so far, or 0 */
    uint32_t winner; /* the body that had that trial, if it was not exact */
    bool is_rare;    /* not worth a trial */
    bool is_taken;
};

/* Counts of a function's own shape stand above any likeness, and higher still if their sketch is its own too. */
static const double SAME_SHAPE = 2;
static const double SAME_SKETCH = 3;

struct trial {
    uint32_t entry; /* NO_INDEX for a guess */
    double standing;
    bool is_taken;
    struct trial_result result;
};

/* One copy of a body's code. */
struct refit_unit {
    uint32_t function;
    uint32_t body;
    uint64_t shape;
    bool is_decoded;
    bool is_due; /* in the pass at hand */
    VEC(struct trial) trials;
    /* For one that is only called. */
    uint64_t entries;
    uint64_t heaviest_call;
    uint32_t caller_entry;
    uint64_t old_callee;
};

struct refitter {
    const struct runtime *runtime; /* whose arena is for scratch */
    const struct refit_request *request;
    const struct program *program;
    const struct block_counts *counts;
    struct trial_context context;
    struct entry_state *entries;
    struct buckets copies;        /* functions, by body */
    VEC(struct refit_unit) units; /* a body's lie together */
    uint32_t *unit_by_body;       /* its first, or NO_INDEX */
    uint64_t least_entries;       /* for a function that is only called to get counts */
    bool is_timed;                /* so a function with no counts took little time */
    bool has_orphans;             /* names with counts, but no function */
    struct amendments *result;
    struct arena *arena; /* the result's */
};

/* Adds a unit for each size that the body's linked copies have. */
void add_units(struct refitter *refitter, uint32_t body);

struct unit_visit {
    const struct refitter *refitter;
    struct refit_unit *unit;
    struct sketch_source source;
    struct arena *arena;   /* for results */
    struct arena *scratch; /* for this unit */
};

/* Visits the units that are due, several objects at a time. */
void visit_units(struct refitter *refitter, void (*visit)(const struct unit_visit *visit));

/* NULL if it cannot be decoded. */
const struct sketch_graph *graph_of_unit(const struct unit_visit *visit);

/* Gives counts to the functions that have none, but are called from code that has. It finds those that were renamed. */
void follow_calls(struct refitter *refitter);

void draw_amendments(const struct refitter *refitter, double samples_per_weight);

#endif
