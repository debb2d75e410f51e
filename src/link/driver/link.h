/* Runs a user's link command with a layout applied. */
#ifndef HOTCOLD_LINK_DRIVER_LINK_H
#define HOTCOLD_LINK_DRIVER_LINK_H

#include "layout/passes/blocks.h"
#include "layout/passes/layout.h"

struct link_options {
    struct analysis_options analysis; /* with no profile, functions keep their order */
    struct block_options blocks;
    struct layout_options layout;
    struct optional alignment;
    const char *temporaries_folder; /* where to keep them, or NULL */
    bool is_dry_run;
    bool must_take; /* --check */
    bool allows_missing_profile;
};

struct link_result {
    int status;                   /* the command's own if that failed, else an enum status */
    const char *output;           /* NULL unless a program was linked */
    struct string_vec files_read; /* the user's files that `output` depends on */
};

struct link_result link_program(const struct runtime *runtime, const struct link_options *options,
                                const struct string_vec *command);

#endif
