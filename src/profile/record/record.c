#include "profile/record/record.h"

#include <inttypes.h>

/* With fewer samples, a function that takes 0.1% of the time is expected to get less than one. */
enum { FEW_SAMPLES = 1000 };

const struct sampler *choose_sampler(struct recording *recording, enum sampler_choice with)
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

const struct profile *recorded_profile(const struct recording *recording, const struct trace *trace,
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

void summarise_recording(struct diag *diag, const char *output, const struct trace *trace,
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
