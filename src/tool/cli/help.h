#ifndef HOTCOLD_TOOL_CLI_HELP_H
#define HOTCOLD_TOOL_CLI_HELP_H

#include "tool/cli/cli.h"

/* Each prints to standard output and returns the exit status. */
int print_overview(struct diag *diag, const struct command *const *commands, size_t count);
int print_command_help(const struct cli *cli);
int print_version(struct diag *diag);

#endif
