#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/outfile.h"
#include "base/process.h"
#include "profile/record/record.h"
#include "profile/symbolise/contexts.h"
#include "tool/cli/commands.h"
#include "tool/cli/destination.h"

enum { DEFAULT_SECONDS = 10 };

static bool parse_options(struct cli *cli, struct record_options *options)
{
    *options = (struct record_options){.with = WITH_BEST, .form = FORM_NOT_GIVEN, .modules.origin = ORIGIN_RECORDING};
    cli_text(cli, "o", "output", "PROFILE", &options->output, "where to write the profile");
    cli_choice(cli, "with", "perf|callgrind|counters", &options->with,
               "perf samples at full speed; callgrind counts exactly, and slowly (default: an instrumented program's "
               "own counters, else perf if it works)");
    cli_text(cli, NULL, "from", "DIR", &options->folder,
             "run nothing, and read what instrumented programs have counted in DIR so far");
    cli_flag(cli, NULL, "reset", &options->resets,
             "with --from: also start the counts again from zero; -o is then optional");
    cli_number(cli, OPTION_NUMBER, "pid", &options->process, "run nothing, and watch process N with perf");
    cli_number(cli, OPTION_NUMBER, "duration", &options->seconds, "with --pid: stop after N seconds (default 10)");
    cli_list(cli, NULL, "binary", "FILE", &options->modules.binaries,
             "profile this executable or library, as when PROGRAM only starts it; may be repeated");
    cli_number(cli, OPTION_NUMBER, "frequency", &options->frequency,
               "perf takes N samples a second (default 9973, or 39989 with --blocks)");
    cli->options.items[cli->options.len - 1].short_name = "F";
    cli_number(cli, OPTION_NUMBER, "max-depth", &options->max_depth,
               "keep N call frames in a context (default: 8 from a timer, 4 from branches, 2 from callgrind)");
    cli_flag(cli, NULL, "blocks", &options->modules.wants_blocks, "keep block counts for 'link --blocks' too");
    cli_choice(cli, "to", "text|extbinary", &options->form,
               "the profile's format (default: a block profile if there are block counts, else text)");
    return cli_parse(cli);
}

static bool check_options(const struct cli *cli, const struct record_options *options)
{
    if (options->resets && !options->folder)
        return cli_usage_error(cli, "--reset needs --from=DIR");
    if (!options->output && !options->resets)
        return cli_usage_error(cli, "no profile to write; use -o FILE");
    const int sources = (cli->operands.len > 0) + (options->folder != NULL) + options->process.is_set;
    if (sources != 1)
        return cli_usage_error(cli, sources ? "give a program to run, or --from, or --pid, but only one of them"
                                            : "no program to run");
    if (options->seconds.is_set && (!options->process.is_set || options->seconds.value == 0))
        return cli_usage_error(cli, "--duration takes a number of seconds, and needs --pid");
    if (options->process.is_set && options->with != WITH_BEST && options->with != WITH_PERF)
        return cli_usage_error(cli, "only perf can watch a process that is running already");
    if (options->modules.wants_blocks && options->form == FORM_EXTBINARY)
        return cli_usage_error(cli, "extbinary cannot hold block counts; leave out --to or --blocks");
    if (options->frequency.is_set && (options->frequency.value == 0 || options->frequency.value > INT32_MAX))
        return cli_usage_error(cli, "--frequency takes a number of samples a second, such as 10000");
    if (options->max_depth.is_set && (options->max_depth.value == 0 || options->max_depth.value > MAX_CONTEXT_DEPTH))
        return cli_usage_error(cli, "--max-depth takes a number from 1 to %d", MAX_CONTEXT_DEPTH);
    return true;
}

/* Before the run, which may be long. */
static bool check_binaries(struct cli *cli, const struct string_vec *binaries)
{
    for (size_t i = 0; i < binaries->len; i++) {
        const char *path = binaries->items[i];
        if (!file_open(cli->arena, cli->diag, path))
            return false;
        const struct linked_file *binary = linked_file_try(cli->arena, path);
        if (!binary)
            return diag_error(cli->diag, "%s: --binary takes an ELF executable or shared library", path);
        if (binary->function_count == 0)
            return diag_error(cli->diag, "%s: it has no symbol table; give --binary the file before it is stripped",
                              path);
        VEC_PUSH(cli->arena, cli->files_read, path);
    }
    return true;
}

static int report_missing_program(const struct cli *cli, const char *name)
{
    const bool exists = access(name, F_OK) == 0;
    if (exists && strchr(name, '/')) {
        diag_error(cli->diag, "%s: cannot run: it is not an executable file", name);
        return EXIT_CANNOT_RUN;
    }
    diag_error(cli->diag, "%s: cannot run: no such program%s", name,
               exists ? arena_printf(cli->arena, "; did you mean ./%s?", name) : "");
    return EXIT_NOT_FOUND;
}

/* perf watches the process for as long as the command after its options runs. */
static bool attach(struct cli *cli, struct record_options *options)
{
    options->modules.program =
        real_path(cli->arena, arena_printf(cli->arena, "/proc/%" PRIu64 "/exe", options->process.value));
    if (!options->modules.program)
        return diag_error(cli->diag, "process %" PRIu64 ": cannot watch it: %s", options->process.value,
                          errno == ENOENT ? "there is no such process" : strerror(errno));
    VEC_PUSH(cli->arena, cli->operands, "sleep");
    VEC_PUSH(cli->arena, cli->operands,
             arena_printf(cli->arena, "%" PRIu64, value_or(options->seconds, DEFAULT_SECONDS)));
    return true;
}

static int run(struct cli *cli)
{
    struct record_options options;
    if (!parse_options(cli, &options))
        return cli->status;
    if (!check_options(cli, &options) || !check_binaries(cli, &options.modules.binaries))
        return STATUS_ERROR;
    if (options.folder)
        return record_profile(&cli->runtime, &options);
    if (!options.process.is_set)
        options.modules.program = find_program(cli->arena, cli->operands.items[0]);
    else if (!attach(cli, &options))
        return STATUS_ERROR;
    if (!options.modules.program)
        return report_missing_program(cli, cli->operands.items[0]);
    VEC_PUSH(cli->arena, cli->files_read, options.modules.program);
    options.command = cli->operands;
    return try_output(cli, options.output) ? record_profile(&cli->runtime, &options) : STATUS_ERROR;
}

const struct command record_command = {
    .name = "record",
    .synopsis = "-o PROFILE [--with=perf|callgrind|counters] [--blocks] -- PROGRAM ARG...",
    .purpose = "Run a program that is instrumented, or under perf or callgrind, and write its profile.",
    .run = run,
    .takes_command = true,
};
