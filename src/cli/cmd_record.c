#include <sys/stat.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/outfile.h"
#include "base/process.h"
#include "cli/commands.h"
#include "cli/destination.h"
#include "profile/block_profile.h"
#include "profile/write_text.h"
#include "record/record.h"
#include "symbolise/contexts.h"

/* A prime, so that sampling does not keep in step with the program's own timers. */
enum { DEFAULT_FREQUENCY = 9973 };

enum recorded_form { FORM_TEXT, FORM_EXTBINARY, FORM_NOT_GIVEN };

struct record_options {
    const char *output;
    unsigned with;
    unsigned form;
    struct optional frequency;
    struct optional max_depth;
    struct module_request modules;
};

static bool parse_options(struct cli *cli, struct record_options *options)
{
    *options = (struct record_options){.with = WITH_BEST, .form = FORM_NOT_GIVEN, .modules.origin = ORIGIN_RECORDING};
    cli_text(cli, "o", "output", "PROFILE", &options->output, "where to write the profile");
    cli_choice(cli, "with", "perf|callgrind", &options->with,
               "perf samples at full speed; callgrind counts exactly, and slowly (default: perf if it works)");
    cli_list(cli, NULL, "binary", "FILE", &options->modules.binaries,
             "profile this executable or library, as when PROGRAM only starts it; may be repeated");
    cli_number(cli, OPTION_NUMBER, "frequency", &options->frequency, "perf takes N samples a second (default 9973)");
    cli->options.items[cli->options.len - 1].short_name = "F";
    cli_number(cli, OPTION_NUMBER, "max-depth", &options->max_depth,
               "keep N call frames in a context (default: 8 from a timer, 4 from branches, 2 from callgrind)");
    cli_flag(cli, NULL, "blocks", &options->modules.wants_blocks,
             "keep block counts for 'link --blocks' too, from branch records or callgrind");
    cli_choice(cli, "to", "text|extbinary", &options->form, "the profile's format (default text)");
    return cli_parse(cli);
}

static bool check_options(const struct cli *cli, const struct record_options *options)
{
    if (!options->output)
        return cli_usage_error(cli, "no profile to write; use -o FILE");
    if (cli->operands.len == 0)
        return cli_usage_error(cli, "no program to run");
    if (options->modules.wants_blocks && options->form != FORM_NOT_GIVEN)
        return cli_usage_error(cli, "LLVM's formats cannot hold block counts; leave out --to or --blocks");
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
        const struct linked_file *binary = linked_file_probe(cli->arena, path);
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

static bool write_profile(struct cli *cli, const struct record_options *options, const struct recording *recording,
                          const struct trace *trace)
{
    stopwatch_stage(cli->stopwatch, "looking up addresses");
    struct trace_outcome outcome;
    const struct profile *profile = recorded_profile(recording, trace, &options->modules, options->output, &outcome);
    if (!profile)
        return false;

    stopwatch_silent_stage(cli->stopwatch, "writing");
    struct buffer out = buffer_in(cli->arena);
    if (options->modules.wants_blocks)
        put_block_profile(&out, profile, (struct binary_options){0});
    else if (options->form == FORM_EXTBINARY)
        put_binary_profile(&out, profile, (struct binary_options){0});
    else
        put_text_profile(&out, profile, false);
    if (!write_output(cli->diag, options->output, buffer_bytes(&out)))
        return false;
    summarise_recording(cli->diag, options->output, trace, &outcome);
    if (options->modules.wants_blocks)
        diag_note(cli->diag, "it has block counts for %zu function%s", profile->blocks.len,
                  plural(profile->blocks.len));
    return true;
}

/* Tries the output before the run. Its temporary file goes again, so that the program never sees it. */
static bool can_write(const struct cli *cli, const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
        return true;
    struct arena *scratch = arena_new();
    const bool ok = check_not_an_input(cli, path, NULL) && outfile_open(scratch, cli->diag, path, 0);
    arena_free(scratch);
    return ok;
}

static int record(struct cli *cli, const struct record_options *options)
{
    struct recording recording = {.arena = cli->arena,
                                  .diag = cli->diag,
                                  .folder = temporary_folder(cli->arena, cli->diag),
                                  .frequency = value_or(options->frequency, DEFAULT_FREQUENCY),
                                  .max_depth = (size_t)value_or(options->max_depth, 0),
                                  .wants_blocks = options->modules.wants_blocks};
    const struct sampler *sampler =
        recording.folder ? choose_sampler(&recording, (enum sampler_choice)options->with) : NULL;
    if (!sampler)
        return STATUS_ERROR;
    diag_note(cli->diag, "recording with %s: %s", sampler->name, recording.method);
    for (size_t i = 0; i < cli->operands.len; i++)
        VEC_PUSH(cli->arena, recording.argv, cli->operands.items[i]);

    stopwatch_silent_stage(cli->stopwatch, "running the program");
    const int status = process_run(cli->diag, &recording.argv, &(struct process_options){.survives_interrupt = true});
    if (status != STATUS_OK)
        diag_warning(cli->diag, "%s: it ended with status %d, so its run may not be typical", cli->operands.items[0],
                     status);

    stopwatch_stage(cli->stopwatch, "reading the samples");
    struct trace *trace = trace_new(cli->arena, cli->operands.items[0]);
    const bool ok = sampler->collect(&recording, trace) && write_profile(cli, options, &recording, trace);
    return status != STATUS_OK ? status : status_of(ok);
}

static int run(struct cli *cli)
{
    struct record_options options;
    if (!parse_options(cli, &options))
        return cli->status;
    if (!check_options(cli, &options) || !check_binaries(cli, &options.modules.binaries))
        return STATUS_ERROR;
    options.modules.program = find_program(cli->arena, cli->operands.items[0]);
    if (!options.modules.program)
        return report_missing_program(cli, cli->operands.items[0]);
    VEC_PUSH(cli->arena, cli->files_read, options.modules.program);
    return can_write(cli, options.output) ? record(cli, &options) : STATUS_ERROR;
}

const struct command record_command = {
    .name = "record",
    .synopsis = "-o PROFILE [--with=perf|callgrind] [--blocks] -- PROGRAM ARG...",
    .purpose = "Run a program under perf or callgrind, and write its profile.",
    .run = run,
    .takes_command = true,
};
