#include "profile/symbolise/symbolise.h"

#include "base/arith.h"
#include "profile/symbolise/blocks.h"
#include "profile/symbolise/branches.h"
#include "profile/symbolise/records.h"

/* Four names fit on a line. Nearly every run spends a few percent in the loader and libc, which needs no note. */
enum { MAX_MODULES_LISTED = 4, NOTEWORTHY_PERCENT = 5 };

const char bogus_stacks_advice[] =
    "the call stacks are unusable, and were dropped; -fno-omit-frame-pointer gives real ones";

struct share {
    const char *name;
    uint64_t count;
};

static int compare_shares(const void *left, const void *right)
{
    const struct share *a = left;
    const struct share *b = right;
    return a->count != b->count ? COMPARE(b->count, a->count) : strcmp(a->name, b->name);
}

const char *describe_modules(const struct trace *trace, const struct trace_outcome *outcome, bool kept)
{
    VEC(struct share) shares = {0};
    for (size_t i = 0; i < trace->modules.len; i++) {
        const char *name = path_basename(trace->modules.items[i].path);
        if (outcome->profiled_modules[i].count && outcome->profiled_modules[i].is_kept == kept)
            VEC_PUSH(trace->arena, shares,
                     (struct share){*name ? name : "unnamed code", outcome->profiled_modules[i].count});
    }
    VEC_SORT(shares, compare_shares);
    struct buffer list = buffer_in(trace->arena);
    size_t listed = 0;
    for (; listed < shares.len && listed < MAX_MODULES_LISTED; listed++) {
        const double percent = percent_of(shares.items[listed].count, outcome->total);
        if (listed && percent < 1)
            break;
        buffer_printf(&list, "%s%s (%.1f%%)", listed ? ", " : "", shares.items[listed].name, percent);
    }
    if (shares.len > listed)
        buffer_printf(&list, " and %zu more", shares.len - listed);
    return buffer_text(&list);
}

bool is_noteworthy(const struct trace_outcome *outcome, uint64_t count)
{
    return percent_of(count, outcome->total) >= (double)NOTEWORTHY_PERCENT;
}

static bool has_callers(const struct trace *trace)
{
    for (size_t i = 0; i < trace->stacks.len; i++)
        if (trace->stacks.items[i].caller != NO_INDEX)
            return true;
    return false;
}

/* Without frame pointers, every stack may end before its first caller. */
static bool was_recorded_with_stacks(const struct trace *trace)
{
    for (size_t i = 0; i < trace->raw_frames.len; i++)
        if (trace->raw_frames.items[i].is_in_stack)
            return true;
    return has_callers(trace);
}

static void count_modules(const struct trace *trace, struct trace_outcome *outcome)
{
    for (size_t i = 0; i < trace->modules.len; i++) {
        accumulate(&outcome->total, outcome->profiled_modules[i].count);
        accumulate(&outcome->kept, outcome->profiled_modules[i].is_kept ? outcome->profiled_modules[i].count : 0);
    }
}

/* A binary in use that may not be the file that ran, or NULL. */
static const struct linked_file *doubtful_binary(const struct trace *trace,
                                                 const struct profiled_module *profiled_modules)
{
    for (size_t i = 0; i < trace->modules.len; i++)
        if (profiled_modules[i].binary && profiled_modules[i].count && !profiled_modules[i].is_certain)
            return profiled_modules[i].binary;
    return NULL;
}

static void warn_of_bare_offsets(struct diag *diag, const struct trace *trace,
                                 const struct profiled_module *profiled_modules)
{
    for (size_t i = 0; i < trace->modules.len; i++)
        if (profiled_modules[i].binary && !*trace->modules.items[i].path &&
            (profiled_modules[i].stacks_use_offsets ||
             (is_position_independent(profiled_modules[i].binary) && has_callers(trace))))
            diag_warning(diag,
                         "%s: the stacks hold offsets into files that they do not name, so a library's samples may be "
                         "taken for %s's; add dso to the fields of 'perf script -F'",
                         trace->label, profiled_modules[i].binary->file->path);
}

static bool explain_no_functions(struct diag *diag, const struct trace *trace, const struct trace_outcome *outcome)
{
    const struct linked_file *binary = doubtful_binary(trace, outcome->profiled_modules);
    if (outcome->total == 0)
        return diag_error(diag, "%s: there are no samples in it; record a longer run", trace->label);
    if (binary)
        return diag_error(diag,
                          "%s: no address in it lies in a function of %s; give the very file that ran and, if that is "
                          "position-independent, use 'perf script --show-mmap-events'",
                          trace->label, binary->file->path);
    return diag_error(diag,
                      "%s: it has addresses in %s but no function names; give the unstripped file that ran as an "
                      "input, or make a profile with 'hotcold convert --names-from=BINARY'",
                      trace->label, describe_modules(trace, outcome, true));
}

bool symbolise(struct profile_builder *builder, struct diag *diag, const struct trace *trace,
               const struct module_request *request, size_t max_depth, struct trace_outcome *outcome)
{
    *outcome = (struct trace_outcome){.profiled_modules = resolve_modules(trace->arena, trace, request)};
    count_modules(trace, outcome);
    struct points points = points_of(trace->arena, trace, outcome->profiled_modules);
    const enum branch_quality quality = judge_branches(&points);
    const struct linked_file *doubtful = doubtful_binary(trace, outcome->profiled_modules);
    if (quality == BRANCHES_MISPLACED && doubtful)
        return diag_error(diag,
                          "%s: its branches do not fit the code of %s; give the very file that ran, or use a profile "
                          "that 'hotcold convert --names-from' has made from that file",
                          trace->label, doubtful->file->path);
    outcome->has_branches = quality == BRANCHES_SOUND;
    outcome->has_stacks = has_sound_stacks(&points);
    outcome->has_bogus_stacks = !outcome->has_stacks && !trace->is_exact && was_recorded_with_stacks(trace);

    if (!max_depth)
        max_depth = outcome->has_branches ? DEFAULT_BRANCH_DEPTH : DEFAULT_STACK_DEPTH;
    struct contexts contexts = contexts_of(&points, outcome->has_stacks ? max_depth : 1);
    if (outcome->has_branches) {
        add_branch_counts(&contexts, diag);
    } else {
        warn_of_bare_offsets(diag, trace, outcome->profiled_modules);
        add_stack_counts(&contexts);
        describe_points(&points, diag);
    }
    if (contexts.stacks.len == 0 && request->origin != ORIGIN_RECORDING)
        return explain_no_functions(diag, trace, outcome);

    for (size_t i = 0; i < points.len; i++) {
        outcome->has_dwarf |= points.items[i].has_dwarf;
        outcome->has_lines |= points.items[i].has_line;
        builder_flags(builder)->names_may_be_demangled |= !points.items[i].binary;
    }
    const bool counts_executions = trace->is_exact || outcome->has_branches;
    add_records(builder, &points, &contexts.stacks, counts_executions ? COUNTS_ARE_EXECUTIONS : COUNTS_ARE_SAMPLES);
    /* A recording that caught nothing has its own explanation. */
    if (!request->wants_blocks || contexts.stacks.len == 0)
        return true;
    if (trace->is_exact && trace->jumps.len == 0)
        return diag_error(diag, "%s: it has no jumps; run callgrind with --dump-instr=yes --collect-jumps=yes",
                          trace->label);
    return add_block_counts(builder, diag, trace, outcome);
}
