/* Decides which of this build's functions runs the code behind each node of the profile. */
#ifndef HOTCOLD_LAYOUT_MATCH_LOCATE_H
#define HOTCOLD_LAYOUT_MATCH_LOCATE_H

#include "elf/read/program.h"
#include "elf/read/references.h"
#include "layout/match/ownership.h"

/* What the resolver works from. */
struct resolver_args {
    const struct program *program;
    const struct profile *profile;
    const struct matches *matches;
    struct references references; /* from the matched sections */
    struct inlining inlining;
    size_t jobs;                         /* 0 means 1 */
    const struct amendments *amendments; /* or NULL; `matches` has them already */
    struct ownership ownership;
};

/* What became of sampled code in this build. */
enum sample_kind {
    SAMPLES_MATCHED,
    SAMPLES_INLINED,  /* into a caller that is here */
    SAMPLES_EXTERNAL, /* undefined here, so presumably defined elsewhere */
    SAMPLES_GONE,     /* a sign of a stale profile */
    SAMPLES_PRESUMED, /* gone or inlined; nothing shows which */
    SAMPLES_FOREIGN,  /* recorded in another program or library, so no part of the total here */
    SAMPLE_KIND_COUNT,
};

struct node_attribution {
    uint32_t enclosing; /* the name of the function that most likely contains this code, or NO_INDEX */
    enum sample_kind kind;
    bool credits_self;   /* counts towards the class of its own name's bodies */
    bool credits_parent; /* and towards that of the code that runs its parent */
    bool is_inline;      /* the likelier of the two is the parent */
    bool is_duplicate;   /* its counts are also in its function's own record */
};

/* A name that stands for more bodies than this is worked on once, and not once for each. */
enum { MANY_BODIES = 16 };

/* Where a name's code is: its matches or, if it has none, the functions that hold inlined copies of it. */
struct name_body {
    uint32_t name;
    uint32_t body;
};

struct attribution {
    const struct node_attribution *nodes;
    const struct name_body *bodies;
    struct buckets bodies_by_name; /* each name's are in program order */
};

/* In the profiled build. */
static inline bool looks_inlined(const struct profile_node *node)
{
    return (node->attributes & ATTRIBUTE_WAS_INLINED) || node->kind == NODE_INLINEE;
}

const struct attribution *locate_nodes(struct arena *arena, const struct resolver_args *args);

#endif
