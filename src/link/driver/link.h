/* Runs a user's link command with a layout applied. */
#ifndef HOTCOLD_LINK_DRIVER_LINK_H
#define HOTCOLD_LINK_DRIVER_LINK_H

#include "layout/passes/blocks.h"
#include "layout/passes/layout.h"

/* The link with its symbols, without and with the layout. */
#define PLAIN_SYMBOLS "plain-symbols"
#define NEW_SYMBOLS "new-symbols"

struct link_options {
    struct analysis_options analysis; /* with no profile, functions keep their order */
    struct block_options blocks;
    struct layout_options layout;
    struct optional alignment;
    const char *temporaries_folder; /* where to keep them, or NULL */
    const char *symbols_folder;     /* or NULL. If the output has no symbols, it gets PLAIN_SYMBOLS and NEW_SYMBOLS */
    bool skips_plain_link;          /* the caller has that already, so LINK_PLAIN leaves the old output */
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

#define NO_MATCH_REASON "the profile matches no function"

struct link_result {
    enum link_outcome outcome;
    const char *plain_reason;
    int status;                   /* the command's own if that failed, else an enum status */
    const char *output;           /* NULL unless a program was linked */
    struct string_vec files_read; /* the user's files that `output` depends on */
};

struct link_result link_program(const struct runtime *runtime, const struct link_options *options,
                                const struct string_vec *command);

struct repeatable_link {
    struct link_result result;    /* LINK_AS_ASKED if the rest is known */
    struct string_vec command;    /* links the same again, and compiles nothing */
    struct string_vec inputs;     /* every file that it may read, but for these: */
    struct string_vec libraries;  /* the shared ones */
    struct string_vec side_files; /* that it writes besides the output */
};

/* Links with no layout. The objects that it compiles, from sources or by LTO, stay in `folder`. */
struct repeatable_link link_repeatably(const struct runtime *runtime, const char *folder,
                                       const struct string_vec *command);

#endif
