/* Runs the link itself, leaving no trace of the workspace in what it prints or in the reports that it writes. */
#ifndef HOTCOLD_LINK_DRIVER_RUN_H
#define HOTCOLD_LINK_DRIVER_RUN_H

#include "link/command/edits.h"
#include "link/driver/setup.h"

/* What a link printed. It is held back, since another link may yet take its place. */
struct link_run {
    int status;
    struct buffer output;
    struct buffer errors;
};

/* Unless it `may_be_undone`, the linker keeps its terminal. */
struct link_run run_link(const struct link_setup *setup, const struct string_vec *argv, bool may_be_undone);

/*
 * Prints what it held, and returns the status. In the linker's dependency file, `generated_from` takes the place of the
 * files that were written for this link alone: a build would never again find those, and so would always link anew.
 */
int finish_link(const struct link_setup *setup, const struct link_run *run, const char *generated_from);

/* The first line in which it says what went wrong. */
const char *link_failure(const struct link_setup *setup, const struct link_run *run);

/* Where the map was written, or NULL if none was asked for. */
const char *map_path(struct arena *arena, const struct link_line *line);

/* Makes the command write only in the workspace: an ELF file with symbols called `name`, and `name`.map if asked. */
void divert_link(const struct link_setup *setup, struct edits *edits, const char *name, bool wants_map);

/* Runs such a command silently. Its temporary files go in `subfolder`. */
struct link_run run_aside(const struct link_setup *setup, const struct string_vec *argv, const char *subfolder);

/* Quoted for a shell, on one line. */
const char *command_text(struct arena *arena, const struct string_vec *argv);

#endif
