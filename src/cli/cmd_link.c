#include "cli/commands.h"

static int run(struct cli *cli)
{
    return status_of(diag_error(cli->diag, "'link' is not written yet"));
}

const struct command link_command = {.name = "link", .synopsis = "", .purpose = "", .run = run};
