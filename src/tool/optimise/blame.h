/* Finds the functions whose layout makes a test fail. */
#ifndef HOTCOLD_TOOL_OPTIMISE_BLAME_H
#define HOTCOLD_TOOL_OPTIMISE_BLAME_H

#include "base/process.h"
#include "tool/optimise/figures.h"
#include "tool/optimise/relink.h"

/* The test has failed on the layout that `request` made, and passed on the plain outputs. Reports what it finds. */
void find_blame(struct outputs *outputs, const struct relink_request *request, const struct output_figures *figures,
                const char *test);

/* Runs a shell command that the user wrote, and returns its status. */
int run_users_command(struct diag *diag, const char *command, struct process_options options);

#endif
