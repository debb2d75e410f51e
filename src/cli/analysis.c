#include "cli/analysis.h"

#include "base/parallel.h"
#include "cli/values.h"
#include "sampling/load.h"

void declare_threshold_options(struct cli *cli, struct threshold_options *options)
{
    cli_number(cli, OPTION_PERCENT, "hot-cutoff", &options->hot_cutoff,
               "hot counts make up this share of all counts (default 99)");
    cli_number(cli, OPTION_PERCENT, "cold-cutoff", &options->cold_cutoff,
               "cold counts lie beyond this share (default 99.9999)");
    cli_number(cli, OPTION_NUMBER, "hot-count", &options->hot_count, "a count of N or more is hot");
    cli_number(cli, OPTION_NUMBER, "cold-count", &options->cold_count, "a count of N or less is cold");
}

void declare_analysis_options(struct cli *cli, struct analysis_options *options)
{
    cli_list(cli, "p", "profile", "FILE", &options->profiles,
             "the profile, or - for standard input; several are summed");
    cli_list(cli, NULL, "rules", "FILE", &options->rules_files,
             "lines of 'hot GLOB', 'cold GLOB' or 'keep GLOB', which beat all else");
    cli_choice(cli, "precedence", "llvm|gcc", &options->precedence, "gcc lets the profile beat a hot attribute too");
    cli_flag(cli, NULL, "accurate", &options->is_accurate, "a function that the profile never mentions is cold");
    cli_flag(cli, NULL, "ignore-attributes", &options->ignore_attributes,
             "disregard section prefixes, as for objects built with PGO");
    declare_threshold_options(cli, &options->thresholds);
    cli_number(cli, OPTION_PERCENT, "min-match", &options->min_match,
               "fail if a smaller share of the samples is matched");
}

struct reading {
    struct profile_request request;
    const struct string_vec *inputs;
    struct findings *findings;
};

static bool read_profile_or_inputs(void *context, const struct task *task)
{
    const struct reading *reading = context;
    struct findings *findings = reading->findings;
    if (task->index == 0) {
        findings->profile = profile_load(task->arena, task->diag, &reading->request);
        if (findings->profile)
            findings->summary = profile_summary(task->arena, findings->profile, reading->request.jobs);
        return findings->profile != NULL;
    }
    findings->program = program_read(task->arena, task->diag, reading->inputs, reading->request.jobs);
    return findings->program != NULL;
}

static const bool *matched_bodies(struct arena *arena, const struct sources *sources)
{
    bool *is_matched = ARENA_ARRAY(arena, bool, sources->program->function_count);
    for (size_t i = 0; i < sources->matches->len; i++)
        is_matched[sources->matches->items[i].body] = true;
    return is_matched;
}

static bool finds_gone_name(const struct inlining *inlining, const struct credits *credits, struct arena *arena)
{
    struct map gone = map_in(arena);
    for (size_t i = 0; i < credits->gone_count; i++)
        map_set(&gone, credits->gone[i].guid, 0);
    for (size_t i = 0; i < inlining->len; i++)
        if (map_has(&gone, inlining->copies[i].guid))
            return true;
    return false;
}

/*
 * Only the DWARF of matched functions is read at first. A heavy name that is still missing then may have been inlined
 * into a function that the profile never saw, which is worth reading the rest for.
 */
static const struct credits *credit_with_inlining(struct cli *cli, const struct analysis_options *options,
                                                  struct sources *sources, struct program_debug *debug)
{
    enum { HEAVY_FRACTION = 100 };
    stopwatch_stage(cli->stopwatch, "reading debug information");
    sources->inlining = read_inlining(debug, cli->diag, matched_bodies(cli->arena, sources));
    stopwatch_stage(cli->stopwatch, "crediting samples");
    const struct credits *credits = credit_samples(cli->arena, sources);
    const bool misses_heavy_name =
        credits->gone_count && credits->gone[0].samples >= credits->total_samples / HEAVY_FRACTION;
    if (!misses_heavy_name && !options->wants_all_inlining)
        return credits;

    sources->inlining = read_inlining(debug, cli->diag, NULL);
    if (misses_heavy_name && finds_gone_name(&sources->inlining, credits, cli->arena))
        return credit_samples(cli->arena, sources);
    struct credits *informed = ARENA_NEW(cli->arena, struct credits);
    *informed = *credits;
    informed->sources.inlining = sources->inlining;
    return informed;
}

void resolve_and_classify(struct cli *cli, const struct analysis_options *options, struct findings *findings)
{
    resolve_with_debug(cli, options, findings, program_debug_new(cli->arena, findings->program, NULL, cli->jobs));
}

void resolve_with_debug(struct cli *cli, const struct analysis_options *options, struct findings *findings,
                        struct program_debug *debug)
{
    stopwatch_stage(cli->stopwatch, "matching names");
    struct sources sources = {.program = findings->program, .profile = findings->profile, .jobs = cli->jobs};
    sources.matches = match_names(cli->arena, cli->diag, findings->program, findings->profile, cli->jobs);

    stopwatch_stage(cli->stopwatch, "reading references");
    const bool *matched = matched_sections(cli->arena, findings->program, sources.matches);
    sources.references = references_read(cli->arena, cli->diag, findings->program, matched, cli->jobs);

    findings->credits = credit_with_inlining(cli, options, &sources, debug);

    stopwatch_stage(cli->stopwatch, "classifying");
    struct policy *policy = &findings->policy;
    policy->thresholds = thresholds_for(findings->profile, findings->summary, &options->thresholds);
    policy->precedence = (enum precedence)options->precedence;
    policy->ignore_attributes = options->ignore_attributes;
    policy->is_accurate = options->is_accurate;
    findings->verdicts = classify(cli->arena, findings->credits, policy);
}

bool read_profile_and_inputs(struct cli *cli, const struct analysis_options *options, const struct string_vec *inputs,
                             struct findings *findings)
{
    if (options->profiles.len == 0)
        return cli_usage_error(cli, "no profile given; use -p FILE");
    if (inputs->len == 0)
        return cli_usage_error(cli, "no input files given");

    stopwatch_stage(cli->stopwatch, "reading the profile and inputs");
    *findings = (struct findings){0};
    for (size_t i = 0; i < options->rules_files.len; i++) {
        if (!rules_read(&findings->policy.rules, cli->arena, cli->diag, options->rules_files.items[i]))
            return false;
        VEC_PUSH(cli->arena, cli->files_read, options->rules_files.items[i]);
    }
    for (size_t i = 0; i < options->profiles.len; i++)
        VEC_PUSH(cli->arena, cli->files_read, options->profiles.items[i]);
    struct reading reading = {{.paths = options->profiles, .jobs = cli->jobs}, inputs, findings};
    for (size_t i = 0; i < inputs->len; i++)
        VEC_PUSH(cli->arena, reading.request.inputs, inputs->items[i]);
    for (size_t i = 0; i < options->other_binaries.len; i++)
        VEC_PUSH(cli->arena, reading.request.inputs, options->other_binaries.items[i]);
    return parallel_for(cli->arena, cli->diag, cli->jobs, 2, read_profile_or_inputs, &reading);
}

bool analyse(struct cli *cli, const struct analysis_options *options, const struct string_vec *inputs,
             struct findings *findings)
{
    if (!read_profile_and_inputs(cli, options, inputs, findings))
        return false;
    resolve_and_classify(cli, options, findings);
    return true;
}

int check_match(const struct cli *cli, const struct analysis_options *options, const struct findings *findings,
                enum no_match no_match)
{
    const struct credits *credits = findings->credits;
    const char *label = findings->profile->label;
    if (credits->sampled_bodies == 0) {
        const char *message = arena_printf(cli->arena, "%s: the profile matches no function in the inputs; %s", label,
                                           findings->program->function_count ? "was it recorded on another program?"
                                                                             : "they define none");
        if (no_match == NO_MATCH_IS_ERROR)
            return status_of(diag_error(cli->diag, "%s", message));
        diag_warning(cli->diag, "%s", message);
    }
    if (places_share(credits, value_or(options->min_match, 0)))
        return STATUS_OK;
    diag_error(cli->diag,
               "%s: only %.1f%% of the samples match, and --min-match asks for %g%%; record the profile again", label,
               percent_of(placed_samples(credits), credits->total_samples),
               percent_of(options->min_match.value, MILLIONTHS));
    return STATUS_CHECK_FAILED;
}
