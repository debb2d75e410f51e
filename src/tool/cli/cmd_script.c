#include "link/emit/script.h"
#include "link/linkers/advice.h"
#include "tool/cli/commands.h"
#include "tool/cli/steps.h"

static void note_fragment(const struct cli *cli, const struct destination *destination)
{
    diag_note(cli->diag,
              "write 'INCLUDE %s' in the output section for hot code, which must come before any *(.text.*) rule",
              destination->path ? destination->path : "FILE");
}

static int write_ranked_script(struct cli *cli, const struct layout_file_options *file,
                               const struct script_options *options)
{
    if (cli->operands.len || file->analysis.profiles.len)
        return status_of(cli_usage_error(
            cli, "--ranked takes no profile or inputs: the order is in the names that 'hotcold rename --ranked' gave"));
    const struct buffer text = script_for_ranked_names(cli->arena, options);
    if (!deliver(cli, &file->destination, NULL, buffer_bytes(&text)))
        return STATUS_ERROR;
    if (options->is_fragment) {
        note_fragment(cli, &file->destination);
        return STATUS_OK;
    }
    advise_on_ranked_script(cli->diag, destination_for_flags(cli->arena, &file->destination, "-T,"));
    return STATUS_OK;
}

static int run(struct cli *cli)
{
    static const struct linker *const linkers[] = {&bfd_linker, &lld_linker};
    struct layout_file_options file = {0};
    struct script_options options = {0};
    struct optional alignment = {0};
    unsigned choice = 0;
    bool is_for_ranked_names = false;
    cli_choice(cli, "linker", "bfd|lld", &choice,
               "the linker that will read the script; gold needs 'hotcold order', and mold 'hotcold rename'");
    cli_flag(cli, NULL, "fragment", &options.is_fragment,
             "write only the hot statements, to INCLUDE in your own script");
    cli_flag(cli, NULL, "ranked", &is_for_ranked_names,
             "write the fixed script that sorts what 'rename --ranked' wrote");
    declare_alignment_option(cli, &alignment);
    declare_layout_file_options(cli, &file);
    if (!cli_parse(cli))
        return cli->status;
    if (!check_alignment(cli, alignment))
        return STATUS_ERROR;
    options.alignment = alignment.value;
    if (is_for_ranked_names)
        return write_ranked_script(cli, &file, &options);

    struct layout layout;
    const enum status status =
        lay_out_operands(cli, &file, "give its objects instead, or use 'hotcold order' and lld", &layout);
    if (status != STATUS_OK)
        return (int)status;
    const struct layout_text text = script_for_plan(cli->arena, layout.plan, &options);
    if (!deliver_layout_file(cli, &file.destination, &layout, &text))
        return STATUS_ERROR;
    const struct linker *linker = linkers[choice];
    if (linker->quick_script_limit && text.statements > linker->quick_script_limit)
        diag_warning(cli->diag,
                     "%s is slow with a script of %zu statements; 'hotcold order' gives it the same layout quickly",
                     linker->name, text.statements);
    if (options.is_fragment)
        note_fragment(cli, &file.destination);
    else
        advise_on_script(cli->diag, linker, destination_for_flags(cli->arena, &file.destination, "-T,"));
    return STATUS_OK;
}

const struct command script_command = {
    .name = "script",
    .synopsis = "-p PROFILE [--linker=bfd|lld] [-o FILE] INPUT...",
    .purpose = "Write a linker script for GNU ld or lld.",
    .run = run,
};
