#include "layout/passes/analysis.h"

#include "base/demangle.h"
#include "base/parallel.h"
#include "layout/refit/refit.h"
#include "profile/load/load.h"
#include "profile/model/loops.h"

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
    if (guidance->profile && guidance->profile != guidance->startup)
        guidance->profile = without_swamping_loops(task->arena, task->diag, guidance->profile);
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

static void fit_to_code(const struct runtime *runtime, struct resolver_args *args, const struct analysis_target *target)
{
    struct arena *arena = runtime->arena;
    if (args->profile->blocks.len)
        stopwatch_stage(runtime->stopwatch, "fitting block counts");
    struct amendments *amendments = refit_counts(
        runtime, &(struct refit_request){args->program, args->profile, args->matches, target->is_discarded});
    const struct matches *matches = amend_matches(arena, args->program, args->profile, args->matches, amendments);
    args->ownership = find_ownership(arena, args->profile, matches, amendments, target->output);
    if (args->ownership.is_untrained)
        disown_matches(arena, amendments, matches, args->ownership.by_name);
    args->amendments = amendments;
}

static const struct credits *credit_profile(const struct runtime *runtime, const struct analysis_options *options,
                                            const struct profile *profile, const struct analysis_target *target,
                                            const struct earlier_fit *earlier)
{
    struct arena *arena = runtime->arena;
    const struct program *program = target->program;
    stopwatch_stage(runtime->stopwatch, "matching names");
    struct resolver_args args = {
        .program = program, .profile = profile, .inlining = target->inlining, .jobs = runtime->jobs};
    args.matches = match_names(arena, program, profile, runtime->jobs);
    args.amendments = earlier->amendments;
    args.ownership = earlier->ownership;
    if (!target->is_rewritten)
        fit_to_code(runtime, &args, target);
    args.matches = amend_matches(arena, program, profile, args.matches, args.amendments);

    stopwatch_stage(runtime->stopwatch, "reading references");
    const bool *matched = matched_sections(arena, program, args.matches);
    args.references = references_read(arena, runtime->diag, program, matched, runtime->jobs);
    return target->inlining.len ? credit_samples(arena, &args) : credit_with_dwarf(runtime, options, target, args);
}

static const struct startup *analyse_startup(const struct runtime *runtime, const struct analysis_options *options,
                                             const struct profile *profile, const struct analysis_target *target)
{
    const struct credits *credits = credit_profile(runtime, options, profile, target, &target->earlier[1]);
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
    const struct credits *credits = credit_profile(runtime, options, profile, target, &target->earlier[0]);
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

static struct earlier_fit carry_fit(struct arena *arena, const struct findings *findings, const struct profile *profile,
                                    struct earlier_fit fit, const struct program *to, const uint32_t *order)
{
    fit.amendments = transfer_amendments(arena, fit.amendments, profile, findings->program, to, order);
    fit.ownership.by_name = copy_items(arena, fit.ownership.by_name, profile->name_count, 1);
    return fit;
}

void carry_findings(struct arena *arena, const struct findings *findings, struct analysis_target *rewritten,
                    const uint32_t *order)
{
    const struct resolver_args *args = &findings->credits->args;
    const struct startup *startup = findings->startup;
    rewritten->is_rewritten = true;
    rewritten->is_discarded = NULL;
    rewritten->earlier[0] =
        carry_fit(arena, findings, findings->profile, (struct earlier_fit){args->amendments, args->ownership},
                  rewritten->program, order);
    if (startup)
        rewritten->earlier[1] =
            carry_fit(arena, findings, startup->profile, (struct earlier_fit){startup->amendments, startup->ownership},
                      rewritten->program, order);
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

static const char *recorded_files(struct arena *arena, const struct origins *origins)
{
    enum { SHOWN = 3 };
    struct buffer text = buffer_in(arena);
    size_t count = 0;
    for (const struct origin *origin = origins->items; origin < VEC_END(*origins); origin++)
        if ((origin == origins->items || strcmp(origin->file, origin[-1].file) != 0) && count++ < SHOWN)
            buffer_printf(&text, "%s%s", text.len ? ", " : "", origin->file);
    if (count > SHOWN)
        buffer_printf(&text, " and %zu more", count - SHOWN);
    return buffer_text(&text);
}

/* With nothing in common, the profile may as well be the wrong one, so a check that was asked for fails. */
static enum status report_untrained(const struct runtime *runtime, const struct analysis_options *options,
                                    const struct findings *findings, bool is_alien, enum scope scope)
{
    const char *message =
        arena_printf(runtime->arena, "%s: this output was not trained: the profile is of %s", findings->profile->label,
                     recorded_files(runtime->arena, &findings->profile->origins));
    if (!is_alien) {
        diag_note(runtime->diag, "%s; the code that it shares is judged by how it ran there", message);
        return STATUS_OK;
    }
    const bool is_needed = scope != SCOPE_LINK || value_or(options->min_match, 0);
    message = arena_printf(runtime->arena, "%s, and matches no function in the inputs%s", message,
                           scope == SCOPE_LINK && is_needed ? ", so --min-match cannot be met" : "");
    if (is_needed)
        diag_error(runtime->diag, "%s", message);
    else
        diag_warning(runtime->diag, "%s", message);
    return !is_needed ? STATUS_OK : scope == SCOPE_LINK ? STATUS_CHECK_FAILED : STATUS_ERROR;
}

/* Edits change a few functions. Frame pointers or an earlier layout change many, but leave their blocks alike. */
static bool is_of_another_build(const struct credits *credits)
{
    enum { MANY = 10 };
    const struct amendments *amendments = credits->args.amendments;
    size_t sampled = 0;
    size_t reshaped = 0;
    uint64_t samples = 0;
    for (size_t i = 0; amendments && i < amendments->fits.len; i++) {
        const struct body_fit *fit = &amendments->fits.items[i];
        sampled += fit->fit <= FIT_MATCHED;
        reshaped += fit->is_reshaped;
        accumulate(&samples, fit->is_reshaped ? evidence_of(credits, fit->body)->samples : 0);
    }
    return reshaped >= MANY && reshaped > sampled / 2 && samples > credits->total_samples / 3 * 2;
}

enum status check_block_fit(const struct runtime *runtime, const struct analysis_options *options,
                            const struct findings *findings, uint64_t misfits)
{
    enum { ONE_LOST_IN = 5 };
    const struct credits *credits = findings->credits;
    const double fitting =
        percent_of(matched_samples(credits) - min_u64(misfits, matched_samples(credits)), credits->total_samples);
    if (misfits && !matches_share(credits, misfits, value_or(options->min_match, 0))) {
        diag_error(runtime->diag,
                   "%s: only %.1f%% of the samples have counts that still fit the code, and --min-match asks for %g%%; "
                   "record the profile again",
                   findings->profile->label, fitting, percent_of(options->min_match.value, MILLIONTHS));
        return STATUS_CHECK_FAILED;
    }
    const uint64_t lost = add_saturating(misfits, credits->samples_by_kind[SAMPLES_GONE]);
    if (misfits && lost >= credits->total_samples / ONE_LOST_IN)
        diag_warning(runtime->diag,
                     "%s: the profile is stale: the counts of %.1f%% of its samples no longer fit the code, so block "
                     "layout gains less; record it again",
                     findings->profile->label, percent_of(lost, credits->total_samples));
    else if (!findings->program->first_linked && is_of_another_build(credits))
        diag_warning(runtime->diag,
                     "%s: most functions have changed since it was recorded, as after a change of compiler or flags; "
                     "%.1f%% of the counts were carried over, and a new profile may gain more",
                     findings->profile->label, fitting);
    return STATUS_OK;
}

enum status check_match(const struct runtime *runtime, const struct analysis_options *options,
                        const struct findings *findings, enum scope scope)
{
    const struct credits *credits = findings->credits;
    const char *label = findings->profile->label;
    const bool is_alien = scope == SCOPE_PART ? credits->sampled_bodies == 0 : matches_nothing(credits);
    if (credits->args.ownership.is_untrained)
        return report_untrained(runtime, options, findings, is_alien, scope);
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
    if (matches_share(credits, 0, value_or(options->min_match, 0))) {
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
