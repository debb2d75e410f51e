/* Program points: places in the profiled code. A point has an address in a binary or, failing that, just a name. */
#ifndef HOTCOLD_PROFILE_SYMBOLISE_POINTS_H
#define HOTCOLD_PROFILE_SYMBOLISE_POINTS_H

#include "profile/model/profile.h"
#include "profile/symbolise/modules.h"

/* One function on the way from the symbol that holds a point to the innermost function inlined there. */
struct source_frame {
    struct str name;
    struct location at;
};

struct point {
    const struct linked_file *binary;
    const struct function *function;
    uint64_t address;
    const char *name;
    const char *path; /* of the file that has its symbol, or NULL */
    /* Set by describe_points. */
    const struct source_frame *frames; /* outermost first */
    uint32_t depth;                    /* at least 1 */
    uint32_t copies;                   /* of the source line that this code stands for, once unrolled or vectorised */
    bool has_dwarf;                    /* its file has, whether or not that says anything of it */
    bool has_line;
};

struct points {
    struct arena *arena;
    const struct trace *trace;
    const struct profiled_module *profiled_modules;
    struct map index_by_address; /* hashed with the binary */
    struct map index_by_name;
    VEC_FIELDS(struct point);
};

struct points points_of(struct arena *arena, const struct trace *trace, const struct profiled_module *profiled_modules);

/* These find or add a point. They return NO_INDEX outside the functions of the modules that are kept. */
uint32_t point_at(struct points *points, const struct linked_file *binary, uint64_t address);
uint32_t point_of_frame(struct points *points, uint32_t raw);
/* The last byte of the call that returns to `raw`. */
uint32_t point_before_frame(struct points *points, uint32_t raw);

/* Looks all points up in their binaries' DWARF. */
void describe_points(struct points *points, struct diag *diag);

bool have_same_source(const struct point *a, const struct point *b);

#endif
