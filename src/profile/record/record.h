/* Runs a program under a tool that watches it, and makes a profile of what the tool saw. */
#ifndef HOTCOLD_PROFILE_RECORD_RECORD_H
#define HOTCOLD_PROFILE_RECORD_RECORD_H

#include "base/diag.h"
#include "profile/symbolise/symbolise.h"

enum sampler_choice { WITH_PERF, WITH_CALLGRIND, WITH_COUNTERS, WITH_BEST };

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

/* The first sampler that is allowed and works here, already prepared; or NULL, after an error. */
const struct sampler *choose_sampler(struct recording *recording, enum sampler_choice with);

/* NULL, after an error, if the trace has no samples in the code to be profiled. `label` names the profile. */
const struct profile *recorded_profile(const struct recording *recording, const struct trace *trace,
                                       const struct module_request *request, const char *label,
                                       struct trace_outcome *outcome);

/* Says what the profile at `output` holds, and what would make a better one. */
void summarise_recording(struct diag *diag, const char *output, const struct trace *trace,
                         const struct trace_outcome *outcome);

#endif
