/* The programs that a compiler driver would run, from what gcc and clang print for -###. */
#ifndef HOTCOLD_LINK_JOBS_H
#define HOTCOLD_LINK_JOBS_H

#include "base/slice.h"
#include "base/vec.h"

struct job {
    struct string_vec argv;  /* never empty */
    const char *gcc_options; /* "COLLECT_GCC_OPTIONS=...", for its environment; or NULL */
};

struct jobs {
    VEC_FIELDS(struct job);
};

struct jobs jobs_parse(struct arena *arena, struct str text);

/* The word after the last -o, or NULL. */
const char *job_output(const struct job *job);
bool job_has_word(const struct job *job, const char *word);

#endif
