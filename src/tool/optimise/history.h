/* What a build did with the files that it linked: the actions that must be repeated when one of them changes. */
#ifndef HOTCOLD_TOOL_OPTIMISE_HISTORY_H
#define HOTCOLD_TOOL_OPTIMISE_HISTORY_H

#include "tool/optimise/seen_link.h"

enum action_kind {
    ACTION_LINK,
    ACTION_COPY, /* these three have one source and one result */
    ACTION_MOVE,
    ACTION_NAME, /* a hard link */
    ACTION_RUN,
    ACTION_COMPILE, /* a compiler or a link read the source. That is not repeated, so it must not change */
};

/* A process, as it started. */
struct build_step {
    const char *program;
    const char *folder;
    const char *input;  /* a file or pipe that its shell gave it alone, or NULL */
    const char *output; /* likewise */
    uint64_t offset;    /* in that file */
    struct string_vec arguments;
    struct string_vec environment;
};

struct action {
    enum action_kind kind;
    uint32_t link;   /* its own, or one of those that it depends on */
    uint32_t family; /* the first of all the links that actions connect it with */
    struct string_vec sources;
    struct string_vec results;
    struct build_step step;
};

struct history {
    VEC(struct seen_link) links;
    VEC(struct action) actions; /* in order; only those that something still depends on */
    bool has_own_links;         /* the build runs hotcold itself */
};

bool read_history(struct history *history, struct arena *arena, struct diag *diag, const char *store);

/* As /proc names one. */
static inline bool is_pipe(const char *path)
{
    return str_starts_with(str_of(path), "pipe:");
}

#endif
