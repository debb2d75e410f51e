#include <unistd.h>

#include "base/file.h"
#include "tool/cli/commands.h"
#include "tool/cli/destination.h"
#include "tool/optimise/optimise.h"

/* Each link reads them for itself. */
static bool are_files(const struct cli *cli, const struct string_vec *paths)
{
    for (size_t i = 0; i < paths->len; i++)
        if (strcmp(paths->items[i], "-") == 0 ||
            (access(paths->items[i], F_OK) == 0 && !is_regular_file(paths->items[i])))
            return cli_usage_error(cli, "%s: this must be a file that can be read more than once", paths->items[i]);
    return true;
}

static bool check_options(const struct cli *cli, const struct optimise_options *options)
{
    if (cli->operands.len == 0)
        return cli_usage_error(cli, "no build given; put its command after --, as in: -- make -j8");
    if ((options->trainings.len > 0) == (options->profiles.len > 0))
        return cli_usage_error(cli, options->profiles.len ? "give --train or -p, but not both"
                                                          : "give --train=COMMAND, or a stored profile with -p");
    if (options->profiles.len && options->output)
        return cli_usage_error(cli, "with -p nothing is trained, so there is no profile for -o");
    return are_files(cli, &options->profiles) && are_files(cli, &options->rules_files);
}

static int run(struct cli *cli)
{
    struct optimise_options options = {0};
    cli_list(cli, NULL, "train", "COMMAND", &options.trainings,
             "a shell command that exercises the outputs where the build put them; may be repeated");
    cli_text(cli, "o", "output", "PROFILE", &options.output, "where to keep the profile (default hotcold.prof)");
    cli_list(cli, "p", "profile", "FILE", &options.profiles, "use a stored profile, and train nothing");
    cli_text(cli, NULL, "test", "COMMAND", &options.test,
             "must pass on the result; if not, name the function to blame, and put the plain outputs back");
    cli_text(cli, NULL, "measure", "COMMAND", &options.measure, "time this with the plain outputs and the new ones");
    cli_list(cli, NULL, "rules", "FILE", &options.rules_files,
             "lines of 'hot GLOB', 'cold GLOB' or 'keep GLOB', which override the profile and attributes");
    cli_flag(cli, NULL, "calls", &options.changes_calls,
             "also make hot indirect calls direct, and inline tiny functions");
    cli_flag(cli, NULL, "spare-gs", &options.spares_segment,
             "count more slowly, and leave %gs to a plugin that uses it");
    if (!cli_parse(cli))
        return cli->status;
    if (!check_options(cli, &options))
        return STATUS_ERROR;
    options.output = options.output ? options.output : "hotcold.prof";
    options.build = cli->operands;
    options.shows_progress = !cli->diag->quiet && isatty(STDERR_FILENO);
    for (size_t i = 0; i < options.rules_files.len; i++)
        VEC_PUSH(cli->arena, cli->files_read, options.rules_files.items[i]);
    if (!options.profiles.len &&
        (!are_files(cli, &(struct string_vec){&options.output, 1, 1}) || !try_output(cli, options.output)))
        return STATUS_ERROR;
    return (int)optimise(&cli->runtime, &options);
}

const struct command optimise_command = {
    .name = "optimise",
    .other_name = "optimize",
    .synopsis = "--train=COMMAND|-p PROFILE [--test=COMMAND] [--measure=COMMAND] -- BUILD ARG...",
    .purpose = "Run a build, train what it links, and leave that laid out where the build put it.",
    .run = run,
    .takes_command = true,
};
