#include "profile/load/load.h"
#include "tool/cli/commands.h"
#include "tool/cli/destination.h"
#include "tool/cli/options.h"
#include "tool/report/show.h"

enum { DEFAULT_TOP = 15 };

static bool show_one(struct cli *cli, struct buffer *out, const struct show_options *options, size_t index)
{
    stopwatch_stage(cli->stopwatch, "reading the profile");
    VEC_PUSH(cli->arena, cli->files_read, cli->operands.items[index]);
    struct arena *scratch = arena_new();
    const struct profile_request request = {.paths = {&cli->operands.items[index], 1, 1}, .jobs = cli->jobs};
    const struct profile *profile = profile_load(scratch, cli->diag, &request);
    stopwatch_stage(cli->stopwatch, "summarising");
    if (profile)
        put_profile_overview(out, profile, options, index, cli->operands.len);
    arena_free(scratch);
    return profile != NULL;
}

static int run(struct cli *cli)
{
    struct show_options options = {0};
    struct destination destination = {0};
    struct optional top = {0};
    cli_list(cli, "p", "profile", "FILE", &cli->operands, "the same as giving FILE alone");
    cli_choice(cli, "format", "table|json", &options.format, "a table for people, or JSON for programs");
    cli_number(cli, OPTION_NUMBER, "top", &top, "list the N hottest functions (default 15)");
    cli_flag(cli, NULL, "cutoffs", &options.with_cutoffs, "list the count at each of LLVM's cutoffs");
    cli_flag(cli, NULL, "blocks", &options.with_blocks, "list the block counts of the hottest functions");
    declare_destination_options(cli, &destination);
    declare_threshold_options(cli, &options.thresholds);
    if (!cli_parse(cli))
        return cli->status;
    if (cli->operands.len == 0)
        return status_of(cli_usage_error(cli, "no profile given"));
    options.top = value_or(top, DEFAULT_TOP);
    options.jobs = cli->jobs;

    struct buffer out = buffer_in(cli->arena);
    for (size_t i = 0; i < cli->operands.len; i++)
        if (!show_one(cli, &out, &options, i))
            return STATUS_ERROR;
    return status_of(deliver(cli, &destination, NULL, buffer_bytes(&out)));
}

const struct command show_command = {
    .name = "show",
    .synopsis = "PROFILE...",
    .purpose = "Describe a profile: its format, flags, thresholds and hottest functions.",
    .run = run,
};
