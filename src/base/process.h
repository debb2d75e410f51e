/* Runs other programs, never through a shell. */
#ifndef HOTCOLD_BASE_PROCESS_H
#define HOTCOLD_BASE_PROCESS_H

#include "base/diag.h"
#include "base/vec.h"

/* As a shell reports them. */
enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNAL_BASE = 128 };

struct process_options {
    struct buffer *output;                /* if set, receives standard output */
    struct buffer *errors;                /* if set, receives standard error; may be the same buffer */
    bool no_input;                        /* keep it from reading our standard input */
    bool survives_interrupt;              /* SIGINT and SIGTERM end only the child, whose status is returned */
    const struct string_vec *environment; /* NAME=VALUE settings that override ours */
    bool replaces_environment;            /* those are all that it gets */
    const char *program;                  /* if set, it is run in place of argv[0] */
    const char *folder;                   /* if set, it starts there */
    const int *streams;                   /* if set, the descriptors of its standard input, output and error */
};

/* Searches PATH for argv[0] and waits. Returns its status as a shell would, with a message if it never started. */
int process_run(struct diag *diag, const struct string_vec *argv, const struct process_options *options);

/* Where PATH has this program, or NULL. A name with a slash is taken as it is. */
const char *find_program(struct arena *arena, const char *name);

#endif
