#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/outfile.h"
#include "base/process.h"
#include "profile/counters/import.h"
#include "profile/counters/interface.h"
#include "profile/formats/block_profile.h"
#include "profile/formats/write_text.h"
#include "profile/record/instrumented.h"
#include "profile/record/record.h"
#include "profile/symbolise/contexts.h"
#include "tool/cli/commands.h"
#include "tool/cli/destination.h"

/* A prime, so that sampling does not keep in step with the program's own timers. */
enum { DEFAULT_FREQUENCY = 9973, DEFAULT_SECONDS = 10 };

enum recorded_form { FORM_TEXT, FORM_EXTBINARY, FORM_NOT_GIVEN };

struct record_options {
    const char *output;
    const char *folder;
    struct optional process;
    struct optional seconds;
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
    cli_choice(cli, "with", "perf|callgrind|counters", &options->with,
               "perf samples at full speed; callgrind counts exactly, and slowly (default: an instrumented program's "
               "own counters, else perf if it works)");
    cli_text(cli, NULL, "from", "DIR", &options->folder,
             "run nothing, and read what instrumented programs have counted in DIR so far");
    cli_number(cli, OPTION_NUMBER, "pid", &options->process, "run nothing, and watch process N with perf");
    cli_number(cli, OPTION_NUMBER, "duration", &options->seconds, "with --pid: stop after N seconds (default 10)");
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
    const int sources = (cli->operands.len > 0) + (options->folder != NULL) + options->process.is_set;
    if (sources != 1)
        return cli_usage_error(cli, sources ? "give a program to run, or --from, or --pid, but only one of them"
                                            : "no program to run");
    if (options->seconds.is_set && (!options->process.is_set || options->seconds.value == 0))
        return cli_usage_error(cli, "--duration takes a number of seconds, and needs --pid");
    if (options->process.is_set && options->with != WITH_BEST && options->with != WITH_PERF)
        return cli_usage_error(cli, "only perf can watch a process that is running already");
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

static bool write_in_form(struct cli *cli, const struct record_options *options, const struct profile *profile)
{
    stopwatch_silent_stage(cli->stopwatch, "writing");
    struct buffer out = buffer_in(cli->arena);
    if (options->form == FORM_NOT_GIVEN && has_block_counts(&profile->blocks))
        put_block_profile(&out, profile, (struct binary_options){0});
    else if (options->form == FORM_EXTBINARY)
        put_binary_profile(&out, profile, (struct binary_options){0});
    else
        put_text_profile(&out, profile, false);
    return write_output(cli->diag, options->output, buffer_bytes(&out));
}

static bool write_counted(struct cli *cli, const struct record_options *options, const char *folder)
{
    stopwatch_stage(cli->stopwatch, "reading the counts");
    struct counted_run run;
    if (!read_counts_folder(&run, cli->arena, cli->diag, folder))
        return false;
    struct profile_builder *builder = builder_new(cli->arena);
    builder_begin_file(builder, options->output, 1);
    add_counted_run(builder, &run);
    const struct profile *profile = builder_finish(builder);
    if (profile_is_all_zero(profile))
        return diag_error(cli->diag, "%s: no instrumented function ran, so no profile is written", options->output);
    if (!write_in_form(cli, options, profile))
        return false;
    diag_note(cli->diag, "wrote %s: the counts of %zu function%s in %zu instrumented file%s, from %zu process%s",
              options->output, profile->blocks.len, plural(profile->blocks.len), run.modules.len,
              plural(run.modules.len), run.processes, run.processes == 1 ? "" : "es");
    return true;
}

static bool write_profile(struct cli *cli, const struct record_options *options, const struct recording *recording,
                          const struct trace *trace)
{
    stopwatch_stage(cli->stopwatch, "looking up addresses");
    struct trace_outcome outcome;
    const struct profile *profile = recorded_profile(recording, trace, &options->modules, options->output, &outcome);
    if (!profile || !write_in_form(cli, options, profile))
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

/* A script may start one that is named nowhere. It is then known only by the counts that it leaves. */
static bool names_instrumented(const struct cli *cli, const struct record_options *options)
{
    bool is_named = is_instrumented(options->modules.program);
    for (size_t i = 1; i < cli->operands.len; i++)
        is_named = is_named || is_instrumented(cli->operands.items[i]);
    for (size_t i = 0; i < options->modules.binaries.len; i++)
        is_named = is_named || is_instrumented(options->modules.binaries.items[i]);
    return is_named;
}

/* Others may write there, since a server may change its user. Its name is secret, and its parent cannot be listed. */
static const char *counts_folder(struct cli *cli, const char *parent)
{
    const char *folder = arena_printf(cli->arena, "%s/counts-XXXXXX", parent);
    char *name = arena_strdup(cli->arena, folder);
    if (mkdtemp(name) && chmod(name, S_ISVTX | S_IRWXU | S_IWGRP | S_IXGRP | S_IWOTH | S_IXOTH) == 0 &&
        chmod(parent, S_IRWXU | S_IXGRP | S_IXOTH) == 0)
        return name;
    diag_error(cli->diag, "%s: cannot write: %s", parent, strerror(errno));
    return NULL;
}

static bool is_disk_full(const char *folder)
{
    /* The sampler may have given a little back. */
    enum { SPARE_BYTES = 256 << 10 };
    struct statvfs disk;
    return statvfs(folder, &disk) == 0 && disk.f_blocks && (uint64_t)disk.f_bavail * disk.f_frsize < SPARE_BYTES;
}

static int record(struct cli *cli, const struct record_options *options)
{
    struct recording recording = {.arena = cli->arena,
                                  .diag = cli->diag,
                                  .folder = temporary_folder(cli->arena, cli->diag),
                                  .process = options->process.value,
                                  .frequency = value_or(options->frequency, DEFAULT_FREQUENCY),
                                  .max_depth = (size_t)value_or(options->max_depth, 0),
                                  .wants_blocks = options->modules.wants_blocks};
    const bool may_count = !recording.process && options->with >= WITH_COUNTERS;
    const bool only_counts = may_count && (options->with == WITH_COUNTERS || names_instrumented(cli, options));
    const char *parent = recording.folder && may_count ? temporary_folder(cli->arena, cli->diag) : NULL;
    const char *counts = parent ? counts_folder(cli, parent) : NULL;
    if (!recording.folder || (may_count && !counts))
        return STATUS_ERROR;
    const struct sampler *sampler =
        only_counts ? NULL
                    : choose_sampler(&recording, recording.process ? WITH_PERF : (enum sampler_choice)options->with);
    if (!sampler && !only_counts)
        return STATUS_ERROR;
    if (sampler)
        diag_note(cli->diag, "recording with %s: %s", sampler->name, recording.method);
    for (size_t i = 0; i < cli->operands.len; i++)
        VEC_PUSH(cli->arena, recording.argv, cli->operands.items[i]);
    struct string_vec environment = {0};
    if (counts)
        VEC_PUSH(cli->arena, environment, arena_printf(cli->arena, COUNTS_VARIABLE "=%s", counts));

    stopwatch_silent_stage(cli->stopwatch, "running the program");
    const char *label = recording.process ? options->modules.program : cli->operands.items[0];
    const int status = process_run(cli->diag, &recording.argv,
                                   &(struct process_options){.survives_interrupt = true, .environment = &environment});
    if (is_disk_full(recording.folder))
        return status_of(diag_error(
            cli->diag, "%s: there is no space left, so the recording is incomplete; set TMPDIR to a folder with more",
            recording.folder));
    if (status != STATUS_OK && !recording.process)
        diag_warning(cli->diag, "%s: it ended with status %d, so its run may not be typical", label, status);

    bool ok = false;
    if (counts && has_counts(counts)) {
        ok = write_counted(cli, options, counts);
    } else if (sampler) {
        stopwatch_stage(cli->stopwatch, "reading the samples");
        struct trace *trace = trace_new(cli->arena, label);
        ok = sampler->collect(&recording, trace) && write_profile(cli, options, &recording, trace);
    } else {
        diag_error(cli->diag,
                   "%s: no instrumented program left any counts; it must be run with " COUNTS_VARIABLE
                   " as it is set here, and not be set-user-ID",
                   label);
    }
    return status != STATUS_OK && !recording.process ? status : status_of(ok);
}

/* perf watches the process for as long as the command after its options runs. */
static bool attach(struct cli *cli, struct record_options *options)
{
    char *program = realpath(arena_printf(cli->arena, "/proc/%" PRIu64 "/exe", options->process.value), NULL);
    if (!program)
        return diag_error(cli->diag, "process %" PRIu64 ": cannot watch it: %s", options->process.value,
                          errno == ENOENT ? "there is no such process" : strerror(errno));
    options->modules.program = arena_strdup(cli->arena, program);
    free(program);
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
        return status_of(write_counted(cli, &options, options.folder));
    if (!options.process.is_set)
        options.modules.program = find_program(cli->arena, cli->operands.items[0]);
    else if (!attach(cli, &options))
        return STATUS_ERROR;
    if (!options.modules.program)
        return report_missing_program(cli, cli->operands.items[0]);
    VEC_PUSH(cli->arena, cli->files_read, options.modules.program);
    return can_write(cli, options.output) ? record(cli, &options) : STATUS_ERROR;
}

const struct command record_command = {
    .name = "record",
    .synopsis = "-o PROFILE [--with=perf|callgrind|counters] [--blocks] -- PROGRAM ARG...",
    .purpose = "Run a program that is instrumented, or under perf or callgrind, and write its profile.",
    .run = run,
    .takes_command = true,
};
