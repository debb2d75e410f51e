#include "cli/commands.h"
#include "cli/layout_file.h"
#include "output/order_file.h"

struct order_format {
    struct layout_text (*write)(struct arena *arena, const struct plan *plan);
    const char *linker;
    const char *flags;
    const char *file_option;
    bool needs_objects;
};

/* In the order of --linker's choices. */
static const struct order_format formats[] = {
    {order_for_lld, "lld", "-fuse-ld=lld -Wl,--no-warn-symbol-ordering", "--symbol-ordering-file=", false},
    {order_for_gold, "gold", "-fuse-ld=gold", "--section-ordering-file=", true},
    {order_for_bfd, "GNU ld 2.44 or later", "-fuse-ld=bfd", "--section-ordering-file=", true},
};

static int run(struct cli *cli)
{
    struct layout_file file = {0};
    unsigned linker = 0;
    cli_choice(cli, "linker", "lld|gold|bfd", &linker,
               "the linker that will read the file; mold needs 'hotcold rename'");
    declare_layout_file_options(cli, &file);
    if (!cli_parse(cli))
        return cli->status;

    const struct order_format *format = &formats[linker];
    const int status =
        plan_layout_file(cli, &file, format->needs_objects ? "give its objects instead, or use --linker=lld" : NULL);
    if (status != STATUS_OK)
        return status;
    const struct layout_text text = format->write(cli->arena, file.plan);
    if (!deliver_layout_file(cli, &file, &text))
        return STATUS_ERROR;
    if (file.findings.program->first_linked)
        diag_note(cli->diag, "the order takes effect only on code compiled with -ffunction-sections");
    diag_note(cli->diag, "link with %s: %s %s", format->linker, format->flags,
              destination_for_flags(cli->arena, &file.destination, format->file_option));
    return STATUS_OK;
}

const struct command order_command = {
    .name = "order",
    .synopsis = "-p PROFILE [--linker=lld|gold|bfd] [-o FILE] INPUT...",
    .purpose = "Write an order file. For lld, an INPUT may also be a linked program.",
    .run = run,
};
