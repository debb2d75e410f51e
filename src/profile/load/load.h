/* Reads profile files of any format, detected by content, into one profile. */
#ifndef HOTCOLD_PROFILE_LOAD_LOAD_H
#define HOTCOLD_PROFILE_LOAD_LOAD_H

#include "base/diag.h"
#include "profile/model/profile.h"

struct profile_request {
    struct string_vec paths;  /* summed; "-" is standard input */
    const uint64_t *weights;  /* one for each path, or NULL */
    struct string_vec inputs; /* the command's ELF inputs, for formats that hold addresses rather than names */
    size_t jobs;              /* 0 means 1 */
    bool counts_totals;       /* see builder_count_totals */
    bool wants_blocks;        /* they are counted in a sampler's output, and a file that cannot give any is an error */
};

/* A file with no records, and a sum with no samples, are errors. */
const struct profile *profile_load(struct arena *arena, struct diag *diag, const struct profile_request *request);

#endif
