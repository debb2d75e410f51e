#include "link/linkers/advice.h"
#include "tool/cli/commands.h"
#include "tool/cli/steps.h"

static int run(struct cli *cli)
{
    static const struct linker *const linkers[] = {&lld_linker, &gold_linker, &bfd_linker};
    struct layout_file_options options = {0};
    unsigned choice = 0;
    cli_choice(cli, "linker", "lld|gold|bfd", &choice,
               "the linker that will read the file; mold needs 'hotcold rename'");
    declare_layout_file_options(cli, &options);
    if (!cli_parse(cli))
        return cli->status;

    const struct order_format *format = linkers[choice]->order_format;
    struct layout layout;
    const enum status status = lay_out_operands(
        cli, &options, format->lists_symbols ? NULL : "give its objects instead, or use --linker=lld", &layout);
    if (status != STATUS_OK)
        return (int)status;
    const struct layout_text text = format->write(cli->arena, layout.plan, &(struct order_options){0});
    if (!deliver_layout_file(cli, &options.destination, &layout, &text))
        return STATUS_ERROR;
    if (layout.findings->program->first_linked)
        diag_note(cli->diag, "the order takes effect only on code compiled with -ffunction-sections");
    advise_on_order_file(cli->diag, linkers[choice],
                         destination_for_flags(cli->arena, &options.destination, format->option));
    return STATUS_OK;
}

const struct command order_command = {
    .name = "order",
    .synopsis = "-p PROFILE [--linker=lld|gold|bfd] [-o FILE] INPUT...",
    .purpose = "Write an order file. For lld, an INPUT may also be a linked program.",
    .run = run,
};
