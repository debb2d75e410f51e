#include "profile/record/record.h"

#include <inttypes.h>
#include <sys/statvfs.h>

#include "base/cleanup.h"
#include "base/outfile.h"
#include "base/process.h"
#include "base/status.h"
#include "profile/counters/import.h"
#include "profile/formats/block_profile.h"
#include "profile/formats/write_text.h"
#include "profile/model/loops.h"
#include "profile/record/counting.h"
#include "profile/record/sampler.h"

/* Primes, so that sampling does not keep in step with the program's own timers. Blocks need more samples. */
enum { DEFAULT_FREQUENCY = 9973, FREQUENCY_FOR_BLOCKS = 39989 };
/* With fewer samples, a function that takes 0.1% of the time is expected to get less than one. */
enum { FEW_SAMPLES = 1000 };

/* The first that is allowed and works here, already prepared. */
static const struct sampler *choose_sampler(struct recording *recording, enum sampler_choice with)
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
        if (outcome->profiled_modules[i].is_stripped && is_noteworthy(outcome, outcome->profiled_modules[i].count))
            diag_warning(diag, "%s: it has no symbol table, so it is left out; give its unstripped copy to --binary",
                         trace->modules.items[i].path);
}

static const struct profile *recorded_profile(const struct recording *recording, const struct trace *trace,
                                              const struct module_request *request, const char *label,
                                              struct trace_outcome *outcome)
{
    struct profile_builder *builder = builder_new(recording->arena);
    builder_begin_file(builder, label, 1);
    builder_add_origins(builder, &(struct origins){.are_recorded = true});
    if (!symbolise(builder, recording->diag, trace, request, recording->max_depth, outcome))
        return NULL;
    if (request->binaries.len == 0)
        warn_of_stripped_files(recording->diag, trace, outcome);
    const struct profile *profile = builder_finish(builder);
    if (!profile_is_all_zero(profile))
        return profile;
    explain_no_samples(recording->diag, trace, outcome);
    return NULL;
}

static void summarise_recording(struct diag *diag, const char *output, const struct trace *trace,
                                const struct trace_outcome *outcome)
{
    const char *unit = trace->is_exact ? "instruction" : outcome->has_branches ? "branch sample" : "sample";
    diag_note(diag, "wrote %s: %" PRIu64 " %s%s%s in %s, %s", output, outcome->kept, unit, plural(outcome->kept),
              outcome->has_stacks ? " with call stacks" : "", describe_modules(trace, outcome, true),
              outcome->has_lines   ? "by source line where there is DWARF"
              : outcome->has_dwarf ? "by function, since the debug information does not say where functions start, as "
                                     "with -gsplit-dwarf or -gline-tables-only"
                                   : "by function, since there is no DWARF");
    if (is_noteworthy(outcome, outcome->total - outcome->kept))
        diag_note(diag, "left out %s; --binary chooses the files", describe_modules(trace, outcome, false));
    if (!outcome->has_stacks && !trace->is_exact)
        diag_note(diag, "%s", bogus_stacks_advice);
    if (!trace->is_exact && outcome->kept < FEW_SAMPLES)
        diag_warning(diag,
                     "%s: only %" PRIu64 " sample%s, too few to find all the hot code; record a longer run, raise "
                     "--frequency, or use --with=callgrind",
                     output, outcome->kept, plural(outcome->kept));
}

static bool write_in_form(const struct runtime *runtime, const struct record_options *options,
                          const struct profile *profile)
{
    stopwatch_silent_stage(runtime->stopwatch, "writing");
    struct buffer out = buffer_in(runtime->arena);
    warn_of_swamping_loops(runtime->diag, profile);
    if (options->form == FORM_EXTBINARY && has_block_counts(&profile->blocks))
        diag_warning(runtime->diag, "%s: extbinary cannot hold the block counts; leave out --to, or use --to=text",
                     options->output);
    if (options->form == FORM_NOT_GIVEN && has_block_counts(&profile->blocks))
        put_block_profile(&out, profile, (struct binary_options){0});
    else if (options->form == FORM_EXTBINARY)
        put_binary_profile(&out, profile, (struct binary_options){0});
    else
        put_text_profile(&out, profile, false);
    return write_output(runtime->diag, options->output, buffer_bytes(&out));
}

static bool write_counted(const struct runtime *runtime, const struct record_options *options,
                          const struct counted_run *run)
{
    struct profile_builder *builder = builder_new(runtime->arena);
    builder_begin_file(builder, options->output, 1);
    add_counted_run(builder, run, runtime->jobs);
    const struct profile *profile = builder_finish(builder);
    if (profile_is_all_zero(profile))
        return diag_error(runtime->diag, "%s: no instrumented function ran, so no profile is written", options->output);
    if (!write_in_form(runtime, options, profile))
        return false;
    diag_note(runtime->diag, "wrote %s from counters: %zu function%s in %zu instrumented file%s, loaded %zu time%s",
              options->output, profile->blocks.len, plural(profile->blocks.len), run->modules.len,
              plural(run->modules.len), run->loads, plural(run->loads));
    return true;
}

static bool collect_counts(const struct runtime *runtime, const struct record_options *options, const char *folder)
{
    stopwatch_stage(runtime->stopwatch, "reading the counts");
    struct counted_run run;
    if (!read_counts_folder(&run, runtime->arena, runtime->diag, folder) ||
        (options->output && !write_counted(runtime, options, &run)))
        return false;
    if (options->resets && !reset_counts(&run, runtime->diag))
        return false;
    if (options->resets)
        diag_note(runtime->diag, "%s: its counts start again from zero", folder);
    return true;
}

static bool write_profile(const struct runtime *runtime, const struct record_options *options,
                          const struct recording *recording, const struct trace *trace, const char *sampler)
{
    stopwatch_stage(runtime->stopwatch, "looking up addresses");
    struct trace_outcome outcome;
    const struct profile *profile = recorded_profile(recording, trace, &options->modules, options->output, &outcome);
    if (!profile || !write_in_form(runtime, options, profile))
        return false;
    diag_note(runtime->diag, "finished recording with %s: %s", sampler, recording->method);
    summarise_recording(runtime->diag, options->output, trace, &outcome);
    if (options->modules.wants_blocks)
        diag_note(runtime->diag, "it has block counts for %zu function%s", profile->blocks.len,
                  plural(profile->blocks.len));
    return true;
}

/* A script may start one that is named nowhere. It is then known only by the counts that it leaves. */
static bool names_instrumented(const struct record_options *options)
{
    bool is_named = counting_build_id(options->modules.program);
    for (size_t i = 1; i < options->command.len; i++)
        is_named = is_named || counting_build_id(options->command.items[i]);
    for (size_t i = 0; i < options->modules.binaries.len; i++)
        is_named = is_named || counting_build_id(options->modules.binaries.items[i]);
    return is_named;
}

static bool is_disk_full(const char *folder)
{
    /* The sampler may have given a little back. */
    enum { SPARE_BYTES = 256 << 10 };
    struct statvfs disk;
    return statvfs(folder, &disk) == 0 && disk.f_blocks && (uint64_t)disk.f_bavail * disk.f_frsize < SPARE_BYTES;
}

/* A run that failed may have done little, so its profile takes the place of none that is there. */
static const char *output_after(const struct runtime *runtime, const char *output, const char *label, int status)
{
    const bool has_old =
        strcmp(output, "-") != 0 && is_regular_file(output) && !str_starts_with(str_of(output), "/dev/");
    const char *aside = arena_printf(runtime->arena, "%s.failed", output);
    diag_warning(
        runtime->diag, "%s: it ended with status %d, so its run may not be typical%s", label, status,
        has_old ? arena_printf(runtime->arena, "; %s is kept as it was, and this profile goes to %s", output, aside)
                : "");
    return has_old ? aside : output;
}

static bool collect(const struct runtime *runtime, const struct record_options *options,
                    const struct recording *recording, const struct sampler *sampler, const char *counts,
                    const char *label)
{
    if (counts && has_counts(counts))
        return collect_counts(runtime, options, counts);
    if (is_disk_full(recording->folder))
        return diag_error(
            runtime->diag,
            "%s: there is no space left, so the recording is incomplete; set TMPDIR to a folder with more",
            recording->folder);
    if (!sampler)
        return diag_error(runtime->diag,
                          "%s: no instrumented program left any counts; it must be run with " COUNTS_VARIABLE
                          " as it is set here, and not be set-user-ID or have capabilities",
                          label);
    stopwatch_stage(runtime->stopwatch, "reading the samples");
    struct trace *trace = trace_new(runtime->arena, label);
    return sampler->collect(recording, trace) && write_profile(runtime, options, recording, trace, sampler->name);
}

int record_profile(const struct runtime *runtime, const struct record_options *options)
{
    if (options->folder)
        return collect_counts(runtime, options, options->folder) ? STATUS_OK : STATUS_ERROR;
    struct recording recording = {
        .arena = runtime->arena,
        .diag = runtime->diag,
        .folder = temporary_folder(runtime->arena, runtime->diag),
        .process = options->process.value,
        .frequency =
            value_or(options->frequency, options->modules.wants_blocks ? FREQUENCY_FOR_BLOCKS : DEFAULT_FREQUENCY),
        .max_depth = (size_t)value_or(options->max_depth, 0),
        .wants_blocks = options->modules.wants_blocks};
    const bool may_count = !recording.process && options->with >= WITH_COUNTERS;
    const bool only_counts = may_count && (options->with == WITH_COUNTERS || names_instrumented(options));
    struct counting counting = {0};
    if (!recording.folder || (may_count && !begin_counting(&counting, runtime->arena, runtime->diag)))
        return STATUS_ERROR;
    const struct sampler *sampler =
        only_counts ? NULL
                    : choose_sampler(&recording, recording.process ? WITH_PERF : (enum sampler_choice)options->with);
    if (!sampler && !only_counts)
        return STATUS_ERROR;
    for (size_t i = 0; i < options->command.len; i++)
        VEC_PUSH(runtime->arena, recording.argv, options->command.items[i]);

    stopwatch_silent_stage(runtime->stopwatch, "running the program");
    const char *label = recording.process ? options->modules.program : options->command.items[0];
    const int ended =
        process_run(runtime->diag, &recording.argv,
                    &(struct process_options){.survives_interrupt = true, .environment = &counting.environment});
    const int status = recording.process ? STATUS_OK : ended;
    struct record_options after = *options;
    after.output = status == STATUS_OK ? options->output : output_after(runtime, options->output, label, status);
    const bool is_running =
        may_count && (only_counts || has_counts(counting.folder)) && await_counting(&counting, runtime->diag);
    const bool ok = collect(runtime, &after, &recording, sampler, counting.folder, label);
    if (may_count)
        end_counting(&counting, runtime->diag, is_running, options->output);
    return status != STATUS_OK ? status : ok ? STATUS_OK : STATUS_ERROR;
}
