/* The programs that a compiler driver would run, from what gcc and clang print for -###. */
#ifndef HOTCOLD_LINK_COMMAND_JOBS_H
#define HOTCOLD_LINK_COMMAND_JOBS_H

#include "base/slice.h"
#include "base/vec.h"

struct driver_job {
    struct string_vec argv;  /* never empty */
    const char *gcc_options; /* "COLLECT_GCC_OPTIONS=...", for its environment; or NULL */
};

struct driver_jobs {
    VEC_FIELDS(struct driver_job);
};

struct driver_jobs jobs_parse(struct arena *arena, struct str text);

/* The word after the last -o, or NULL. */
const char *job_output(const struct driver_job *job);
bool job_has_word(const struct driver_job *job, const char *word);

#endif
