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

enum link_outcome {
    LINK_UNDECIDED, /* only between the passes */
    LINK_AS_ASKED,
    LINK_PLAIN,          /* the program was linked, but as the command alone would have */
    LINK_PASSED_THROUGH, /* the command makes no program, or there is no telling what it does */
    LINK_STOPPED,        /* by a failure, or as a dry run */
};

struct link_result {
    enum link_outcome outcome;
    const char *plain_reason;
    int status;                   /* the command's own if that failed, else an enum status */
    const char *output;           /* NULL unless a program was linked */
    struct string_vec files_read; /* the user's files that `output` depends on */
};

struct link_result link_program(const struct runtime *runtime, const struct link_options *options,
                                const struct string_vec *command);

#endif
