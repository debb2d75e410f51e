/* Everything that is known about a link before any object is read. */
#ifndef HOTCOLD_LINK_DRIVER_SETUP_H
#define HOTCOLD_LINK_DRIVER_SETUP_H

#include "link/command/line.h"
#include "link/linkers/linker.h"

struct link_setup {
    struct workspace workspace;
    struct user_command command;
    struct driver_answer driver;
    const struct linker *linker; /* NULL if it is none that we know */
    struct linker_version version;
    struct linker_answers answers;
    struct link_line line;
};

enum setup_result {
    SETUP_FAILED, /* with a message */
    SETUP_NO_PROGRAM,
    SETUP_UNKNOWN_DRIVER,
    SETUP_UNKNOWN_LINKER,
    SETUP_READY,
};

/* Fills in the rest, given the workspace and the command. */
enum setup_result setup_inquire(struct link_setup *setup);

/* Reads the linker's command line again, once files that it names have come to exist. */
bool setup_read_line(struct link_setup *setup);

#endif
