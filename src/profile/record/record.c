#include "profile/record/record.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/cleanup.h"
#include "base/outfile.h"
#include "base/process.h"
#include "base/status.h"
#include "elf/read/linked_file.h"
#include "profile/counters/import.h"
#include "profile/counters/interface.h"
#include "profile/formats/block_profile.h"
#include "profile/formats/write_text.h"
#include "profile/record/sampler.h"

/* A prime, so that sampling does not keep in step with the program's own timers. */
enum { DEFAULT_FREQUENCY = 9973 };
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
    if (options->form == FORM_NOT_GIVEN && has_block_counts(&profile->blocks))
        put_block_profile(&out, profile, (struct binary_options){0});
    else if (options->form == FORM_EXTBINARY)
        put_binary_profile(&out, profile, (struct binary_options){0});
    else
        put_text_profile(&out, profile, false);
    return write_output(runtime->diag, options->output, buffer_bytes(&out));
}

static bool write_counted(const struct runtime *runtime, const struct record_options *options, const char *folder)
{
    stopwatch_stage(runtime->stopwatch, "reading the counts");
    struct counted_run run;
    if (!read_counts_folder(&run, runtime->arena, runtime->diag, folder))
        return false;
    struct profile_builder *builder = builder_new(runtime->arena);
    builder_begin_file(builder, options->output, 1);
    add_counted_run(builder, &run);
    const struct profile *profile = builder_finish(builder);
    if (profile_is_all_zero(profile))
        return diag_error(runtime->diag, "%s: no instrumented function ran, so no profile is written", options->output);
    if (!write_in_form(runtime, options, profile))
        return false;
    diag_note(runtime->diag, "wrote %s: the counts of %zu function%s in %zu instrumented file%s, from %zu process%s",
              options->output, profile->blocks.len, plural(profile->blocks.len), run.modules.len,
              plural(run.modules.len), run.processes, run.processes == 1 ? "" : "es");
    return true;
}

static bool write_profile(const struct runtime *runtime, const struct record_options *options,
                          const struct recording *recording, const struct trace *trace)
{
    stopwatch_stage(runtime->stopwatch, "looking up addresses");
    struct trace_outcome outcome;
    const struct profile *profile = recorded_profile(recording, trace, &options->modules, options->output, &outcome);
    if (!profile || !write_in_form(runtime, options, profile))
        return false;
    summarise_recording(runtime->diag, options->output, trace, &outcome);
    if (options->modules.wants_blocks)
        diag_note(runtime->diag, "it has block counts for %zu function%s", profile->blocks.len,
                  plural(profile->blocks.len));
    return true;
}

static bool is_instrumented(const char *path)
{
    struct arena *scratch = arena_new();
    struct diag quiet = diag_holding(&(struct diag){0}, scratch);
    const struct file *file = is_linked_file(path) ? file_open(scratch, &quiet, path) : NULL;
    struct elf_view view;
    const bool has_description = file && elf_view_open(&view, scratch, &quiet, path, file->bytes) &&
                                 elf_find_section(&view, DESCRIPTION_SECTION);
    arena_free(scratch);
    return has_description;
}

/* A script may start one that is named nowhere. It is then known only by the counts that it leaves. */
static bool names_instrumented(const struct record_options *options)
{
    bool is_named = is_instrumented(options->modules.program);
    for (size_t i = 1; i < options->command.len; i++)
        is_named = is_named || is_instrumented(options->command.items[i]);
    for (size_t i = 0; i < options->modules.binaries.len; i++)
        is_named = is_named || is_instrumented(options->modules.binaries.items[i]);
    return is_named;
}

/* Others may write there, since a server may change its user. Its name is secret, and its parent cannot be listed. */
static const char *counts_folder(const struct runtime *runtime, const char *parent)
{
    const char *folder = arena_printf(runtime->arena, "%s/counts-XXXXXX", parent);
    char *name = arena_strdup(runtime->arena, folder);
    if (mkdtemp(name) && chmod(name, S_ISVTX | S_IRWXU | S_IWGRP | S_IXGRP | S_IWOTH | S_IXOTH) == 0 &&
        chmod(parent, S_IRWXU | S_IXGRP | S_IXOTH) == 0)
        return name;
    diag_error(runtime->diag, "%s: cannot write: %s", parent, strerror(errno));
    return NULL;
}

static bool is_disk_full(const char *folder)
{
    /* The sampler may have given a little back. */
    enum { SPARE_BYTES = 256 << 10 };
    struct statvfs disk;
    return statvfs(folder, &disk) == 0 && disk.f_blocks && (uint64_t)disk.f_bavail * disk.f_frsize < SPARE_BYTES;
}

int record_profile(const struct runtime *runtime, const struct record_options *options)
{
    if (options->folder)
        return write_counted(runtime, options, options->folder) ? STATUS_OK : STATUS_ERROR;
    struct recording recording = {.arena = runtime->arena,
                                  .diag = runtime->diag,
                                  .folder = temporary_folder(runtime->arena, runtime->diag),
                                  .process = options->process.value,
                                  .frequency = value_or(options->frequency, DEFAULT_FREQUENCY),
                                  .max_depth = (size_t)value_or(options->max_depth, 0),
                                  .wants_blocks = options->modules.wants_blocks};
    const bool may_count = !recording.process && options->with >= WITH_COUNTERS;
    const bool only_counts = may_count && (options->with == WITH_COUNTERS || names_instrumented(options));
    const char *parent = recording.folder && may_count ? temporary_folder(runtime->arena, runtime->diag) : NULL;
    const char *counts = parent ? counts_folder(runtime, parent) : NULL;
    if (!recording.folder || (may_count && !counts))
        return STATUS_ERROR;
    const struct sampler *sampler =
        only_counts ? NULL
                    : choose_sampler(&recording, recording.process ? WITH_PERF : (enum sampler_choice)options->with);
    if (!sampler && !only_counts)
        return STATUS_ERROR;
    if (sampler)
        diag_note(runtime->diag, "recording with %s: %s", sampler->name, recording.method);
    for (size_t i = 0; i < options->command.len; i++)
        VEC_PUSH(runtime->arena, recording.argv, options->command.items[i]);
    struct string_vec environment = {0};
    if (counts)
        VEC_PUSH(runtime->arena, environment, arena_printf(runtime->arena, COUNTS_VARIABLE "=%s", counts));

    stopwatch_silent_stage(runtime->stopwatch, "running the program");
    const char *label = recording.process ? options->modules.program : options->command.items[0];
    const int status = process_run(runtime->diag, &recording.argv,
                                   &(struct process_options){.survives_interrupt = true, .environment = &environment});
    if (is_disk_full(recording.folder)) {
        diag_error(runtime->diag,
                   "%s: there is no space left, so the recording is incomplete; set TMPDIR to a folder with more",
                   recording.folder);
        return STATUS_ERROR;
    }
    if (status != STATUS_OK && !recording.process)
        diag_warning(runtime->diag, "%s: it ended with status %d, so its run may not be typical", label, status);

    bool ok = false;
    if (counts && has_counts(counts)) {
        ok = write_counted(runtime, options, counts);
    } else if (sampler) {
        stopwatch_stage(runtime->stopwatch, "reading the samples");
        struct trace *trace = trace_new(runtime->arena, label);
        ok = sampler->collect(&recording, trace) && write_profile(runtime, options, &recording, trace);
    } else {
        diag_error(runtime->diag,
                   "%s: no instrumented program left any counts; it must be run with " COUNTS_VARIABLE
                   " as it is set here, and not be set-user-ID",
                   label);
    }
    return status != STATUS_OK && !recording.process ? status : ok ? STATUS_OK : STATUS_ERROR;
}
