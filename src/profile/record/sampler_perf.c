#include <inttypes.h>

#include "base/arith.h"
#include "base/process.h"
#include "base/text.h"
#include "profile/import/perf_data.h"
#include "profile/record/sampler.h"
#include "profile/symbolise/symbolise.h"

/* At kernel.perf_event_paranoid=2 a user may still sample their own code. */
enum { MAX_MODE_OPTIONS = 4, MAX_UNPRIVILEGED_PARANOIA = 2 };

struct perf_mode {
    const char *method;
    const char *options[MAX_MODE_OPTIONS + 1];
};

/* Best first. User-space events need no privileges. --no-bpf-event saves a second, but is newer than perf 5.0. */
static const struct perf_mode modes[] = {
    {"branch records", {"--event=cycles:u", "--branch-filter=any,u", "--call-graph=fp", "--no-bpf-event"}},
    {"timer samples with call stacks", {"--event=cpu-clock:u", "--call-graph=fp", "--no-bpf-event"}},
    {"timer samples with call stacks", {"--event=cpu-clock:u", "--call-graph=fp"}},
    {"plain timer samples", {"--event=cpu-clock:u"}},
};

static const char *data_path(const struct recording *recording)
{
    return arena_printf(recording->arena, "%s/perf.data", recording->folder);
}

static struct string_vec command_for(const struct recording *recording, const struct perf_mode *mode,
                                     const char *output)
{
    const char *const common[] = {"perf",
                                  "record",
                                  "--no-buildid",
                                  "--no-buildid-cache",
                                  arena_printf(recording->arena, "--freq=%" PRIu64, recording->frequency),
                                  arena_printf(recording->arena, "--output=%s", output)};
    struct string_vec argv = {0};
    for (size_t i = 0; i < COUNT_OF(common); i++)
        VEC_PUSH(recording->arena, argv, common[i]);
    for (size_t i = 0; mode->options[i]; i++)
        VEC_PUSH(recording->arena, argv, mode->options[i]);
    return argv;
}

/* Whether perf can record itself in this way. */
static bool works(const struct recording *recording, const struct perf_mode *mode, struct buffer *errors)
{
    struct arena *arena = recording->arena;
    struct string_vec argv = command_for(recording, mode, arena_printf(arena, "%s/trial.data", recording->folder));
    static const char *const workload[] = {"--", "perf", "--version", NULL};
    for (size_t i = 0; i < COUNT_OF(workload); i++)
        VEC_PUSH(arena, argv, workload[i]);
    struct buffer output = buffer_in(arena);
    return run_perf_quietly(recording->diag, argv.items + 1, &output, errors) == 0;
}

static const char *explain_refusal(struct arena *arena, struct buffer *errors)
{
    const char *text = buffer_text(errors);
    if (strstr(text, "perf_event_paranoid") || strstr(text, "ermission") || strstr(text, "not permitted"))
        return arena_printf(arena,
                            "perf is not permitted to sample; as root, run 'sysctl kernel.perf_event_paranoid=%d' "
                            "(a container also needs --cap-add=PERFMON)",
                            MAX_UNPRIVILEGED_PARANOIA);
    return arena_printf(arena, "perf cannot record here (%s)", perf_complaint(errors));
}

static const char *prepare(struct recording *recording)
{
    if (!find_program(recording->arena, "perf"))
        return arena_printf(recording->arena, "perf is not installed; %s", perf_install_advice);
    struct buffer errors = buffer_in(recording->arena);
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        if (!works(recording, &modes[i], &errors))
            continue;
        recording->argv = command_for(recording, &modes[i], data_path(recording));
        VEC_PUSH(recording->arena, recording->argv, "--quiet");
        if (recording->process)
            VEC_PUSH(recording->arena, recording->argv,
                     arena_printf(recording->arena, "--pid=%" PRIu64, recording->process));
        VEC_PUSH(recording->arena, recording->argv, "--");
        recording->method = modes[i].method;
        return NULL;
    }
    return explain_refusal(recording->arena, &errors);
}

static bool collect(const struct recording *recording, struct trace *trace)
{
    /* Undoing a sample's calls uses up frames, so more are read than a context keeps. */
    const size_t frames = (size_t)max_u64(recording->max_depth, DEFAULT_STACK_DEPTH) + DEFAULT_BRANCH_DEPTH;
    return read_perf_data(trace, recording->diag, data_path(recording), frames);
}

const struct sampler perf_sampler = {"perf", prepare, collect};
