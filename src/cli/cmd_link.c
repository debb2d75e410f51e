#include "cli/commands.h"
#include "cli/destination.h"
#include "cli/options.h"
#include "link/link.h"

static int run(struct cli *cli)
{
    struct link_options options = {0};
    const char *depfile = NULL;
    cli_flag(cli, "n", "dry-run", &options.is_dry_run, "print the command instead of running it");
    cli_text(cli, NULL, "save-temps", "DIR", &options.temporaries_folder,
             "keep the files written for the link, in a new folder in DIR");
    declare_depfile_option(cli, &depfile);
    declare_alignment_option(cli, &options.alignment);
    declare_analysis_options(cli, &options.analysis);
    declare_layout_options(cli, &options.layout);
    if (!cli_parse(cli))
        return cli->status;
    if (!check_pipeline_options(cli, &options.analysis, &options.layout))
        return STATUS_ERROR;
    if (cli->operands.len == 0)
        return status_of(cli_usage_error(cli, "no command given; put your link command after --"));
    if (!check_alignment(cli, options.alignment))
        return STATUS_ERROR;

    struct link_result result = link_program(&cli->runtime, &options, &cli->operands);
    if (!result.output)
        return result.status;
    for (size_t i = 0; i < result.files_read.len; i++)
        VEC_PUSH(cli->arena, cli->files_read, result.files_read.items[i]);
    return status_of(write_dependencies(cli, depfile, &(struct string_vec){&result.output, 1, 1}, NULL));
}

const struct command link_command = {
    .name = "link",
    .synopsis = "-p PROFILE -- CC ARG...",
    .purpose = "Run a link command with the layout applied, on GNU ld, gold, lld or mold.",
    .run = run,
    .takes_command = true,
};
