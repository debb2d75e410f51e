/* A tool that watches a program run. */
#ifndef HOTCOLD_PROFILE_RECORD_SAMPLER_H
#define HOTCOLD_PROFILE_RECORD_SAMPLER_H

#include "profile/import/trace.h"

struct recording {
    struct arena *arena;
    struct diag *diag;
    const char *folder; /* for the sampler's files */
    uint64_t process;   /* to attach to, or 0 */
    uint64_t frequency; /* of samples, per second */
    size_t max_depth;   /* of a context; 0 for the default */
    bool wants_blocks;
    struct string_vec argv; /* the sampler's command line, to which the program's is added */
    const char *method;     /* in words, for the user */
};

struct sampler {
    const char *name;
    /* Sets `argv` and `method`. Returns NULL, or why it cannot work here and what to do about it. */
    const char *(*prepare)(struct recording *recording);
    /* Reads what the run left in the folder. */
    bool (*collect)(const struct recording *recording, struct trace *trace);
};

extern const struct sampler perf_sampler;
extern const struct sampler callgrind_sampler;

#endif
