#include "cli/commands.h"

static int run(struct cli *cli)
{
    return status_of(diag_error(cli->diag, "'convert' is not written yet"));
}

const struct command convert_command = {.name = "convert", .synopsis = "", .purpose = "", .run = run};
