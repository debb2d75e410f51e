/* Asks the driver what it would do. Only it knows its specs, its search paths and which linker it will find. */
#ifndef HOTCOLD_LINK_COMMAND_DRIVER_H
#define HOTCOLD_LINK_COMMAND_DRIVER_H

#include "link/command/command.h"
#include "link/command/jobs.h"
#include "link/command/workspace.h"

struct driver_answer {
    struct driver_jobs compile_jobs;
    const char *linker_program;     /* NULL for a bare linker */
    struct string_vec linker_words; /* without the program's name; response files are expanded */
    bool links;
    bool is_clang;
};

/* False, with no message, if the command does not answer as gcc and clang do. */
bool ask_driver(struct driver_answer *driver, const struct user_command *command, const struct workspace *workspace);

/* What the linker prints when it is given `flag` and none of the command's inputs. */
struct str ask_linker(const struct user_command *command, const struct driver_answer *driver,
                      const struct workspace *workspace, const char *flag);

#endif
