/* What hotcold and hotcold-cc share: setting up the process, and finding the command. */
#ifndef HOTCOLD_TOOL_CLI_DISPATCH_H
#define HOTCOLD_TOOL_CLI_DISPATCH_H

#include "tool/cli/cli.h"

/* The first word is the command's name. Returns the exit status. */
int dispatch(struct cli *cli, const struct string_vec *words);

int run_process(int (*run)(struct cli *cli, int argc, char **argv), int argc, char **argv);

#endif
