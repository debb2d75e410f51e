#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/outfile.h"
#include "base/process.h"
#include "cli/commands.h"
#include "cli/destination.h"
#include "profile/write_binary.h"
#include "profile/write_text.h"
#include "record/sampler.h"
#include "symbolise/contexts.h"
#include "symbolise/symbolise.h"

enum {
    DEFAULT_FREQUENCY = 9973, /* a prime, so that it keeps in step with nothing */
    FEW_SAMPLES = 1000,
};

enum with { WITH_PERF, WITH_CALLGRIND, WITH_BEST };
enum form { FORM_TEXT, FORM_EXTBINARY };

struct record_options {
    const char *output;
    unsigned with;
    unsigned form;
    struct optional frequency;
    struct optional max_depth;
    struct binding_request binding;
};

static bool parse_options(struct cli *cli, struct record_options *options)
{
    *options = (struct record_options){.with = WITH_BEST, .binding.origin = ORIGIN_RECORDING};
    cli_text(cli, "o", "output", "PROFILE", &options->output, "where to write the profile");
    cli_choice(cli, "with", "perf|callgrind", &options->with,
               "perf samples at full speed; callgrind counts exactly, and slowly (default: perf if it works)");
    cli_list(cli, NULL, "binary", "FILE", &options->binding.binaries,
             "profile this executable or library, as when PROGRAM only starts it; may be repeated");
    cli_number(cli, OPTION_NUMBER, "frequency", &options->frequency, "perf takes N samples a second (default 9973)");
    cli->options.items[cli->options.len - 1].short_name = "F";
    cli_number(cli, OPTION_NUMBER, "max-depth", &options->max_depth,
               "keep N call frames in a context (default: 8 from a timer, 4 from branches, 2 from callgrind)");
    cli_choice(cli, "to", "text|extbinary", &options->form, "the profile's format (default text)");
    return cli_parse(cli);
}

static bool check_options(const struct cli *cli, const struct record_options *options)
{
    if (!options->output)
        return cli_usage_error(cli, "no profile to write; use -o FILE");
    if (cli->operands.len == 0)
        return cli_usage_error(cli, "no program to run");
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

static const struct sampler *choose_sampler(struct recording *recording, unsigned with)
{
    const struct sampler *first = with == WITH_CALLGRIND ? &callgrind_sampler : &perf_sampler;
    const struct sampler *other = with == WITH_CALLGRIND ? &perf_sampler : &callgrind_sampler;
    const char *problem = first->prepare(recording);
    if (!problem)
        return first;
    if (with != WITH_BEST) {
        diag_error(recording->diag, "%s, or use --with=%s", problem, other->name);
        return NULL;
    }
    const char *other_problem = other->prepare(recording);
    if (other_problem) {
        diag_error(recording->diag, "%s", problem);
        diag_error(recording->diag, "%s", other_problem);
        return NULL;
    }
    diag_note(recording->diag, "%s", problem);
    return other;
}

static bool explain_no_samples(struct diag *diag, const struct trace *trace, const struct trace_outcome *outcome)
{
    if (outcome->total == 0)
        return diag_error(diag, "%s: %s, so no profile is written", trace->label,
                          trace->is_exact ? "callgrind counted nothing"
                                          : "it ended before any sample (give it more work, or use --with=callgrind)");
    if (outcome->kept)
        return diag_error(diag, "%s: no sample lies in a function, so no profile is written; give it more work",
                          trace->label);
    return diag_error(diag,
                      "%s: nothing was recorded in the code to be profiled, so no profile is written. The time went to "
                      "%s; name the file with --binary, unstripped, or give it more work",
                      trace->label, describe_modules(trace, outcome, false));
}

static void warn_of_stripped_files(struct diag *diag, const struct trace *trace, const struct trace_outcome *outcome)
{
    for (size_t i = 0; i < trace->modules.len; i++)
        if (outcome->bindings[i].is_stripped && is_noteworthy(outcome, outcome->bindings[i].count))
            diag_warning(diag, "%s: it has no symbol table, so it is left out; give its unstripped copy to --binary",
                         trace->modules.items[i].path);
}

static void summarise(const struct cli *cli, const char *output, const struct trace *trace,
                      const struct trace_outcome *outcome)
{
    const char *unit = trace->is_exact ? "instruction" : outcome->has_branches ? "branch sample" : "sample";
    diag_note(cli->diag, "wrote %s: %" PRIu64 " %s%s%s in %s, %s", output, outcome->kept, unit, plural(outcome->kept),
              outcome->has_stacks ? " with call stacks" : "", describe_modules(trace, outcome, true),
              outcome->has_lines ? "by source line where there is DWARF" : "by function, since there is no DWARF");
    if (is_noteworthy(outcome, outcome->total - outcome->kept))
        diag_note(cli->diag, "left out %s; --binary chooses the files", describe_modules(trace, outcome, false));
    if (!outcome->has_stacks && !trace->is_exact)
        diag_note(cli->diag, "%s", junk_stacks_advice);
    if (!trace->is_exact && outcome->kept < FEW_SAMPLES)
        diag_warning(cli->diag,
                     "%s: only %" PRIu64 " sample%s, too few to find all the hot code; record a longer run, raise "
                     "--frequency, or use --with=callgrind",
                     output, outcome->kept, plural(outcome->kept));
}

static bool write_profile(struct cli *cli, const struct record_options *options, const struct trace *trace)
{
    stopwatch_stage(cli->stopwatch, "looking up addresses");
    struct profile_builder *builder = builder_new(cli->arena);
    builder_begin_file(builder, options->output, 1);
    struct trace_outcome outcome;
    if (!symbolise(builder, cli->diag, trace, &options->binding, (size_t)value_or(options->max_depth, 0), &outcome))
        return false;
    if (options->binding.binaries.len == 0)
        warn_of_stripped_files(cli->diag, trace, &outcome);
    const struct profile *profile = builder_finish(builder);
    if (profile_is_all_zero(profile))
        return explain_no_samples(cli->diag, trace, &outcome);

    stopwatch_silent_stage(cli->stopwatch, "writing");
    struct buffer out = buffer_in(cli->arena);
    if (options->form == FORM_TEXT)
        put_text_profile(&out, profile, false);
    else
        put_binary_profile(&out, profile, (struct binary_options){0});
    if (!write_output(cli->diag, options->output, buffer_bytes(&out)))
        return false;
    summarise(cli, options->output, trace, &outcome);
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
                                  .max_depth = (size_t)value_or(options->max_depth, 0)};
    const struct sampler *sampler = recording.folder ? choose_sampler(&recording, options->with) : NULL;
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
    const bool ok = sampler->collect(&recording, trace) && write_profile(cli, options, trace);
    return status != STATUS_OK ? status : status_of(ok);
}

static int run(struct cli *cli)
{
    struct record_options options;
    if (!parse_options(cli, &options))
        return cli->status;
    if (!check_options(cli, &options) || !check_binaries(cli, &options.binding.binaries))
        return STATUS_ERROR;
    options.binding.program = find_program(cli->arena, cli->operands.items[0]);
    if (!options.binding.program)
        return report_missing_program(cli, cli->operands.items[0]);
    VEC_PUSH(cli->arena, cli->files_read, options.binding.program);
    return can_write(cli, options.output) ? record(cli, &options) : STATUS_ERROR;
}

const struct command record_command = {
    .name = "record",
    .synopsis = "-o PROFILE [--with=perf|callgrind] -- PROGRAM ARG...",
    .purpose = "Run a program under perf or callgrind, and write its profile.",
    .run = run,
    .takes_command = true,
};
