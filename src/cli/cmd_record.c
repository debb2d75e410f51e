#include "cli/commands.h"

static int run(struct cli *cli)
{
    return status_of(diag_error(cli->diag, "'record' is not written yet"));
}

const struct command record_command = {.name = "record", .synopsis = "", .purpose = "", .run = run};
