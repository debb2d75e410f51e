#ifndef HOTCOLD_TOOL_CLI_COMMANDS_H
#define HOTCOLD_TOOL_CLI_COMMANDS_H

#include "tool/cli/cli.h"

extern const struct command classify_command;
extern const struct command explain_command;
extern const struct command script_command;
extern const struct command order_command;
extern const struct command rename_command;

extern const struct command optimise_command;
extern const struct command link_command;
extern const struct command audit_command;
extern const struct command compare_command;
extern const struct command record_command;
extern const struct command convert_command;
extern const struct command show_command;

#endif
