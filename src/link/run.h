/* Runs the link itself, leaving no trace of the workspace in what it prints or in the reports that it writes. */
#ifndef HOTCOLD_LINK_RUN_H
#define HOTCOLD_LINK_RUN_H

#include "link/setup.h"

/*
 * Returns the command's status. In the linker's dependency file, `generated_from` takes the place of the files that
 * were written for this link alone: a build would never again find those, and so would always link anew.
 */
int run_link(const struct link_setup *setup, const struct string_vec *argv, const char *generated_from);

/* Quoted for a shell, on one line. */
const char *command_text(struct arena *arena, const struct string_vec *argv);

#endif
