#include "cli/analysis.h"
#include "cli/commands.h"
#include "cli/destination.h"
#include "report/show.h"
#include "sampling/load.h"

enum { DEFAULT_TOP = 15 };

static int run(struct cli *cli)
{
    struct show_options options = {0};
    struct destination destination = {0};
    struct optional top = {0};
    cli_list(cli, "p", "profile", "FILE", &cli->operands, "the same as giving FILE alone");
    cli_number(cli, OPTION_NUMBER, "top", &top, "list the N hottest functions (default 15)");
    cli_flag(cli, NULL, "cutoffs", &options.with_cutoffs, "list the count at each of LLVM's cutoffs");
    declare_destination_options(cli, &destination);
    declare_threshold_options(cli, &options.thresholds);
    if (!cli_parse(cli))
        return cli->status;
    if (cli->operands.len == 0)
        return status_of(cli_usage_error(cli, "no profile given"));
    options.top = value_or(top, DEFAULT_TOP);
    options.jobs = cli->jobs;

    struct buffer out = buffer_in(cli->arena);
    for (size_t i = 0; i < cli->operands.len; i++) {
        stopwatch_stage(cli->stopwatch, "reading the profile");
        VEC_PUSH(cli->arena, cli->files_read, cli->operands.items[i]);
        const struct profile *profile =
            profile_load(cli->arena, cli->diag,
                         &(struct profile_request){.paths = {&cli->operands.items[i], 1, 1}, .jobs = cli->jobs});
        if (!profile)
            return STATUS_ERROR;
        stopwatch_stage(cli->stopwatch, "summarising");
        buffer_put(&out, i ? "\n" : "");
        put_profile_overview(&out, profile, &options);
    }
    return status_of(deliver(cli, &destination, NULL, buffer_bytes(&out)));
}

const struct command show_command = {
    .name = "show",
    .synopsis = "PROFILE...",
    .purpose = "Describe a profile: its format, flags, thresholds and hottest functions.",
    .run = run,
};
