#include "layout/passes/analysis.h"

#include "base/demangle.h"
#include "base/parallel.h"
#include "profile/load/load.h"

/* A missing name with one sample in this many could change the hot region, so it is worth reading more DWARF for. */
enum { HEAVY_NAME_DIVISOR = 100 };

enum { PROFILE_TASK, PROGRAM_TASK, TASK_COUNT };

struct input_loader {
    struct profile_request request;
    const struct string_vec *paths;
    const struct analysis_options *options;
    struct guidance *guidance;
    const struct program *program;
};

static bool load_one(void *context, const struct task *task)
{
    struct input_loader *loader = context;
    if (task->index == PROGRAM_TASK) {
        loader->program = program_read_stripped(task->arena, task->diag, loader->paths, loader->options->stripped,
                                                loader->request.jobs);
        return loader->program != NULL;
    }
    struct guidance *guidance = loader->guidance;
    struct profile_request early = loader->request;
    early.paths = loader->options->startup_profiles;
    guidance->startup = early.paths.len ? profile_load(task->arena, task->diag, &early) : NULL;
    if (early.paths.len && !guidance->startup)
        return false;
    guidance->profile =
        loader->request.paths.len ? profile_load(task->arena, task->diag, &loader->request) : guidance->startup;
    if (guidance->profile)
        guidance->summary = profile_summary(task->arena, guidance->profile, loader->request.jobs);
    return guidance->profile != NULL;
}

static void append_paths(struct arena *arena, struct string_vec *paths, const struct string_vec *more)
{
    for (size_t i = 0; i < more->len; i++)
        VEC_PUSH(arena, *paths, more->items[i]);
}

bool read_rules(struct rules *rules, const struct runtime *runtime, const struct analysis_options *options)
{
    for (size_t i = 0; i < options->rules_files.len; i++)
        if (!rules_read(rules, runtime->arena, runtime->diag, options->rules_files.items[i]))
            return false;
    return true;
}

struct loaded_inputs load_inputs(const struct runtime *runtime, const struct analysis_options *options,
                                 const struct string_vec *paths)
{
    stopwatch_stage(runtime->stopwatch, "reading the profile and inputs");
    struct guidance *guidance = ARENA_NEW(runtime->arena, struct guidance);
    if (!read_rules(&guidance->rules, runtime, options))
        return (struct loaded_inputs){0};
    struct input_loader loader = {
        {.paths = options->profiles, .jobs = runtime->jobs, .counts_totals = true}, paths, options, guidance, NULL};
    append_paths(runtime->arena, &loader.request.inputs, paths);
    append_paths(runtime->arena, &loader.request.inputs, &options->other_binaries);
    parallel_for(runtime->arena, runtime->diag, runtime->jobs, TASK_COUNT, load_one, &loader);
    return (struct loaded_inputs){guidance->profile ? guidance : NULL, loader.program};
}

void list_guidance_files(struct arena *arena, const struct analysis_options *options, struct string_vec *paths)
{
    append_paths(arena, paths, &options->rules_files);
    append_paths(arena, paths, &options->profiles);
    append_paths(arena, paths, &options->startup_profiles);
}

/* By function: whether to read its DWARF. That is for the bodies in `matches` or, if that is NULL, for all. */
static const bool *functions_to_read(struct arena *arena, const struct analysis_target *target,
                                     const struct matches *matches)
{
    const struct program *program = target->program;
    bool *is_wanted = ARENA_ARRAY(arena, bool, program->function_count);
    for (size_t i = 0; !matches && i < program->function_count; i++)
        is_wanted[i] = true;
    for (size_t i = 0; matches && i < matches->len; i++)
        is_wanted[matches->items[i].body] = true;
    for (size_t i = 0; i < target->opaque_objects && i < program->object_count; i++)
        for (size_t k = 0; k < program->objects[i].function_count; k++)
            is_wanted[program->objects[i].first_function + k] = false;
    return is_wanted;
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

static bool is_counted(const struct profile *profile)
{
    bool has_only_roots = profile->blocks.first_run_count > 0;
    for (size_t i = 0; has_only_roots && i < profile->node_count; i++)
        has_only_roots = profile->nodes[i].kind == NODE_ROOT;
    return has_only_roots;
}

/*
 * Only the DWARF of matched functions is read at first. A heavy name that is still missing then may have been inlined
 * into a function that the profile never saw, which is worth reading the rest for.
 */
static const struct credits *credit_with_dwarf(const struct runtime *runtime, const struct analysis_options *options,
                                               const struct analysis_target *target, struct resolver_args args)
{
    struct arena *arena = runtime->arena;
    stopwatch_stage(runtime->stopwatch, "reading debug information");
    struct program_debug *debug =
        target->debug ? target->debug : program_debug_new(arena, target->program, NULL, runtime->jobs);
    /* Counters know only functions that had symbols, so DWARF matters only if one of those is missing. */
    if (!is_counted(args.profile))
        args.inlining = read_inlining(debug, runtime->diag, functions_to_read(arena, target, args.matches));
    stopwatch_stage(runtime->stopwatch, "crediting samples");
    const struct credits *credits = credit_samples(arena, &args);
    const bool misses_heavy_name =
        credits->gone_count && credits->gone[0].samples >= credits->total_samples / HEAVY_NAME_DIVISOR;
    if (!misses_heavy_name && !options->wants_all_inlining)
        return credits;

    args.inlining = read_inlining(debug, runtime->diag, functions_to_read(arena, target, NULL));
    if (misses_heavy_name && finds_gone_name(&args.inlining, credits, arena))
        return credit_samples(arena, &args);
    struct credits *informed = ARENA_NEW(arena, struct credits);
    *informed = *credits;
    informed->args.inlining = args.inlining;
    return informed;
}

static const struct credits *credit_profile(const struct runtime *runtime, const struct analysis_options *options,
                                            const struct profile *profile, const struct analysis_target *target)
{
    struct arena *arena = runtime->arena;
    const struct program *program = target->program;
    stopwatch_stage(runtime->stopwatch, "matching names");
    struct resolver_args args = {
        .program = program, .profile = profile, .inlining = target->inlining, .jobs = runtime->jobs};
    args.matches = match_names(arena, program, profile, runtime->jobs);

    stopwatch_stage(runtime->stopwatch, "reading references");
    const bool *matched = matched_sections(arena, program, args.matches);
    args.references = references_read(arena, runtime->diag, program, matched, runtime->jobs);
    return target->inlining.len ? credit_samples(arena, &args) : credit_with_dwarf(runtime, options, target, args);
}

static const struct startup *analyse_startup(const struct runtime *runtime, const struct analysis_options *options,
                                             const struct profile *profile, const struct analysis_target *target)
{
    const struct credits *credits = credit_profile(runtime, options, profile, target);
    if (matches_nothing(credits))
        diag_warning(runtime->diag,
                     "%s: the start-up profile matches no function in the inputs; was it recorded on another program?",
                     profile->label);
    else if (is_stale(credits))
        diag_warning(runtime->diag, "%s: %.1f%% of the start-up profile is in code that is gone; record it again",
                     profile->label, percent_of(credits->samples_by_kind[SAMPLES_GONE], credits->total_samples));
    return find_startup(runtime->arena, credits);
}

const struct findings *analyse(const struct runtime *runtime, const struct analysis_options *options,
                               const struct guidance *guidance, const struct analysis_target *target)
{
    struct arena *arena = runtime->arena;
    const struct program *program = target->program;
    const struct profile *profile = guidance->profile;
    const struct credits *credits = credit_profile(runtime, options, profile, target);
    const bool is_startup_only = profile == guidance->startup;
    const struct startup *startup = is_startup_only     ? find_startup(arena, credits)
                                    : guidance->startup ? analyse_startup(runtime, options, guidance->startup, target)
                                                        : NULL;

    stopwatch_stage(runtime->stopwatch, "classifying");
    struct findings *findings = ARENA_NEW(arena, struct findings);
    *findings = (struct findings){
        .program = program,
        .profile = profile,
        .summary = guidance->summary,
        .credits = credits,
        .startup = startup,
        .policy = {.rules = guidance->rules,
                   .thresholds = is_startup_only ? (struct thresholds){.hot = UINT64_MAX}
                                                 : thresholds_for(profile, guidance->summary, &options->thresholds),
                   .precedence = (enum precedence)options->precedence,
                   .ignore_attributes = options->ignore_attributes,
                   .is_accurate = options->is_accurate},
    };
    findings->decisions = classify(arena, credits, &findings->policy);
    return findings;
}

const struct findings *findings_revised(struct arena *arena, const struct findings *findings,
                                        const struct decision *decisions, const struct budget_outcome *budget)
{
    struct findings *revised = ARENA_NEW(arena, struct findings);
    *revised = *findings;
    revised->decisions = decisions;
    revised->budget = budget;
    return revised;
}

/* The first few, with their shares. */
static const char *heaviest_missing(struct arena *arena, const struct credits *credits)
{
    enum { SHOWN = 5 };
    struct buffer text = buffer_in(arena);
    for (size_t i = 0; i < credits->gone_count && i < SHOWN; i++) {
        struct buffer name = buffer_in(arena);
        const char *symbol = profile_name_text(arena, credits->args.profile, credits->gone[i].name);
        buffer_printf(&text, "%s%s (%.1f%%)",
                      i ? ", " : "; the heaviest that are missing: ", demangle(&name, symbol, DEMANGLE_FULL),
                      percent_of(credits->gone[i].samples, credits->total_samples));
    }
    return buffer_text(&text);
}

enum status check_match(const struct runtime *runtime, const struct analysis_options *options,
                        const struct findings *findings, enum scope scope)
{
    const struct credits *credits = findings->credits;
    const char *label = findings->profile->label;
    const bool is_alien = scope == SCOPE_PART ? credits->sampled_bodies == 0 : matches_nothing(credits);
    if (is_alien) {
        const char *message = arena_printf(runtime->arena, "%s: the profile matches no function in the inputs%s; %s",
                                           label, credits->sampled_bodies ? " but those that every program has" : "",
                                           findings->program->function_count ? "was it recorded on another program?"
                                                                             : "they define none");
        if (scope == SCOPE_PROGRAM || scope == SCOPE_REPORT) {
            diag_error(runtime->diag, "%s", message);
            return STATUS_ERROR;
        }
        diag_warning(runtime->diag, "%s", message);
    }
    if (matches_share(credits, value_or(options->min_match, 0))) {
        /* Only origins can tell what is gone from what is in another part of the program. */
        const bool sees_all = (scope != SCOPE_PART && scope != SCOPE_REPORT) || findings->profile->origins.len;
        if (!is_alien && sees_all && !options->min_match.is_set && is_stale(credits))
            diag_warning(runtime->diag,
                         "%s: %.1f%% of the samples are in code that is gone, so the profile is stale or these are not "
                         "all the inputs%s",
                         label, percent_of(credits->samples_by_kind[SAMPLES_GONE], credits->total_samples),
                         heaviest_missing(runtime->arena, credits));
        return STATUS_OK;
    }
    diag_error(runtime->diag,
               "%s: only %.1f%% of the samples match, and --min-match asks for %g%%; record the profile again%s", label,
               percent_of(matched_samples(credits), credits->total_samples),
               percent_of(options->min_match.value, MILLIONTHS), heaviest_missing(runtime->arena, credits));
    return STATUS_CHECK_FAILED;
}
