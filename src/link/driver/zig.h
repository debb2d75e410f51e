/* `zig cc` has no dry run, and lets few options through to its linker. So it links once, and says how. */
#ifndef HOTCOLD_LINK_DRIVER_ZIG_H
#define HOTCOLD_LINK_DRIVER_ZIG_H

#include "link/command/command.h"
#include "link/command/workspace.h"

bool is_zig_driver(const struct user_command *command);

/* Gives the command that repeats that link with `zig ld.lld`. False if the link failed, or was not of that kind. */
bool ask_zig(struct string_vec *bare, const struct user_command *command, const struct workspace *workspace);

#endif
