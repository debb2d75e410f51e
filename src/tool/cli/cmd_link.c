#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "link/driver/link.h"
#include "tool/cli/commands.h"
#include "tool/cli/destination.h"
#include "tool/cli/options.h"

/* Without a profile there is no hot code to align or to fit. */
static bool needs_profile(const struct link_options *options)
{
    return options->blocks.mode < BLOCKS_SHUFFLED || has_guidance(&options->analysis) || options->alignment.is_set ||
           options->layout.budget.is_set || options->layout.reserve.is_set || options->analysis.min_match.is_set;
}

static bool check_instrumenting(const struct cli *cli, struct link_options *options)
{
    const bool changes_blocks = options->blocks.mode != BLOCKS_UNCHANGED;
    options->blocks.mode = BLOCKS_INSTRUMENTED;
    if (changes_blocks || needs_profile(options))
        return cli_usage_error(
            cli,
            "--instrument links a program to record a profile with; it takes no profile, and no option for a layout");
    return true;
}

static int link_and_list(struct cli *cli, const struct link_options *options, const char *depfile)
{
    struct link_result result = link_program(&cli->runtime, options, &cli->operands);
    if (!result.output)
        return result.status;
    for (size_t i = 0; i < result.files_read.len; i++)
        VEC_PUSH(cli->arena, cli->files_read, result.files_read.items[i]);
    return status_of(write_dependencies(cli, depfile, &(struct string_vec){&result.output, 1, 1}, NULL));
}

/* In one write, so that links that run side by side do not mix their lines. */
static int link_with_log(struct cli *cli, const struct link_options *options, const char *depfile, const char *path)
{
    const int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, DEFFILEMODE);
    if (fd < 0)
        return status_of(diag_error(cli->diag, "%s: cannot open the log: %s", path, strerror(errno)));
    struct buffer log = buffer_in(cli->arena);
    cli->diag->log = &log;
    cli->diag->logs_notes_only = cli->diag->quiet;
    cli->diag->quiet = false;
    const int status = link_and_list(cli, options, depfile);
    cli->diag->log = NULL;
    errno = ENOSPC;
    if (log.len && write(fd, log.data, log.len) != (ssize_t)log.len)
        diag_warning(cli->diag, "%s: cannot write the log: %s", path, strerror(errno));
    close(fd);
    return status;
}

static int run(struct cli *cli)
{
    struct link_options options = {0};
    const char *depfile = NULL;
    const char *log_path = NULL;
    bool wants_blocks = false;
    bool wants_calls = false;
    bool wants_counters = false;
    bool spares_segment = false;
    struct optional seed = {0};
    cli_flag(cli, NULL, "blocks", &wants_blocks,
             "also lay out the blocks within functions, and split off those that never ran");
    cli_flag(cli, NULL, "calls", &wants_calls,
             "with --blocks: make hot indirect calls direct, and inline tiny functions");
    cli_number(cli, OPTION_NUMBER, "shuffle-blocks", &seed,
               "split and reorder every function at random, with seed N, as a test");
    cli_flag(cli, NULL, "instrument", &wants_counters,
             "link a program that counts its own branches, for 'hotcold record'");
    cli_flag(cli, NULL, "spare-gs", &spares_segment,
             "with --instrument: count more slowly, and leave %gs to a plugin that uses it");
    cli_flag(cli, NULL, "check", &options.must_take,
             "exit with status 1, and leave no output, unless the linker followed the layout");
    cli_flag(cli, NULL, "allow-missing-profile", &options.allows_missing_profile,
             "link without a layout while the profile does not exist yet");
    cli_flag(cli, "n", "dry-run", &options.is_dry_run, "print the command instead of running it");
    cli_text(cli, NULL, "save-temps", "DIR", &options.temporaries_folder,
             "keep the files written for the link, in a new folder in DIR");
    cli_text(cli, NULL, "log", "FILE", &log_path,
             "append the summary and warnings to FILE too, for builds that hide them");
    declare_depfile_option(cli, &depfile);
    declare_alignment_option(cli, &options.alignment);
    declare_analysis_options(cli, &options.analysis);
    declare_layout_options(cli, &options.layout);
    if (!cli_parse(cli))
        return cli->status;
    options.blocks = (struct block_options){seed.is_set    ? BLOCKS_SHUFFLED
                                            : wants_blocks ? BLOCKS_BY_PROFILE
                                                           : BLOCKS_UNCHANGED,
                                            seed.value, spares_segment, wants_calls};
    if (wants_calls && options.blocks.mode == BLOCKS_UNCHANGED)
        return status_of(cli_usage_error(cli, "--calls needs --blocks or --shuffle-blocks"));
    if (wants_counters && !check_instrumenting(cli, &options))
        return STATUS_ERROR;
    if (needs_profile(&options) && !check_pipeline_options(cli, &options.analysis, &options.layout))
        return STATUS_ERROR;
    if (cli->operands.len == 0)
        return status_of(cli_usage_error(cli, "no command given; put your link command after --"));
    if (!check_alignment(cli, options.alignment))
        return STATUS_ERROR;

    return log_path ? link_with_log(cli, &options, depfile, log_path) : link_and_list(cli, &options, depfile);
}

const struct command link_command = {
    .name = "link",
    .synopsis = "-p PROFILE -- CC ARG...",
    .purpose = "Run a link command with the layout applied, on GNU ld, gold, lld or mold.",
    .run = run,
    .takes_command = true,
};
