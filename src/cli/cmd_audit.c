#include "cli/commands.h"

static int run(struct cli *cli)
{
    return status_of(diag_error(cli->diag, "'audit' is not written yet"));
}

const struct command audit_command = {.name = "audit", .synopsis = "", .purpose = "", .run = run};
