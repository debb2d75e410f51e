/* With LTO the code does not exist until a link makes it. So a first link is run, just to get its objects. */
#ifndef HOTCOLD_LINK_DRIVER_LTO_H
#define HOTCOLD_LINK_DRIVER_LTO_H

#include "layout/passes/analysis.h"
#include "link/driver/image.h"
#include "link/driver/stand_ins.h"

/* In the workspace. */
#define FIRST_OUTPUT "first-link"

/* What a link will compile afresh, rather than take code from. */
struct lto_inputs {
    struct index_vec replaced; /* the line's files that hold nothing else */
    struct string_vec others;  /* the paths of the remaining inputs */
    bool is_present;
    const char *obstacle; /* why LTO's objects cannot be linked in place of `replaced`, or NULL */
};

struct lto_inputs find_lto_inputs(const struct stand_ins *stand_ins, const struct program *program);

/* Flags for both links, so that they make the same code and give each function a section. */
void add_lto_flags(const struct link_setup *setup, struct edits *edits);

/* Appends the command for the first link, which writes only in the workspace. */
bool first_link_command(struct link_setup *setup, struct string_vec *argv);

/* Runs it, silently, and appends the paths of the objects that it made. False if it failed. */
bool run_first_link(struct link_setup *setup, const struct string_vec *argv, struct string_vec *objects);

/* Whether two of them have code sections of one name that are not copies of each other. */
bool have_namesakes(const struct string_vec *objects, size_t jobs);

/* Has the link read those objects in place of the inputs that they came from. `first` may be NULL. */
bool use_lto_objects(struct stand_ins *stand_ins, const struct lto_inputs *lto, const struct string_vec *objects,
                     const struct image *first);

/* What is known of `from`, for `to`. Functions are paired by name, so nothing is known of those that share theirs. */
struct inlining transfer_inlining(struct arena *arena, const struct program *from, struct inlining inlining,
                                  const struct program *to);

/* The code of the second link: those objects, then the inputs that LTO leaves alone. No program after an error. */
struct analysis_target read_lto_code(const struct link_setup *setup, const struct lto_inputs *lto,
                                     const struct string_vec *objects, size_t jobs);

#endif
