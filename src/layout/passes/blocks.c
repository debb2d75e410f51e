#include "layout/passes/blocks.h"

#include "base/demangle.h"
#include "layout/blocks/arrange.h"
#include "layout/functions/constraints.h"
#include "layout/passes/dwo_search.h"
#include "rewrite/code/leaf.h"
#include "rewrite/code/shuffle.h"
#include "rewrite/instrument/runtime_object.h"
#include "rewrite/verify/checker.h"

/* A patch at the entry of a smaller function runs on into the padding after it. */
enum { TINY_SIZE = 16 };

struct block_pass {
    const struct block_job *job;
    atomic_uchar *exposures;
    const struct line_index *lines;
    uint64_t busy_entries; /* from which a function is busy */
    uint64_t negligible_count;
    uint64_t rare_samples; /* below which one is rare */
    uint64_t least_calls;
    const struct link_callees *callees; /* or NULL */
    bool *is_wanted;
    struct function_result *results;
    struct object_counters *counters; /* by object, or NULL */
    struct program_counters *shared;
    bool *is_done; /* by object */
};

/* One object's part of that. Its requests are its functions, in the program's order. */
struct object_work {
    const struct block_pass *pass;
    const struct object *object;
    struct bytes bytes; /* with any aliases */
    struct arena *arena;
    const struct task *task;
    struct diag *diag;
    struct function_request *requests;
    struct function_result *results;
    struct split_dwarf *split;
};

static bool is_linked(const struct block_job *job, size_t function)
{
    const struct section *section = &job->program->sections[job->program->functions[function].section];
    return !(job->is_discarded && job->is_discarded[function]) &&
           !(job->holds && job->holds[section->leader] == HOLD_UNLINKED);
}

/* Code that ran, or that the user has given a class, gains by a section of its own even without counts. */
static bool is_worth_trying(const struct block_job *job, size_t function)
{
    if (!is_linked(job, function))
        return false;
    if (job->options.mode != BLOCKS_BY_PROFILE)
        return true;
    const struct evidence *evidence = evidence_of(job->findings->credits, function);
    const struct decision *decision = &job->findings->decisions[function];
    return evidence->is_sampled || evidence->incoming_calls || decision->heat == HEAT_HOT ||
           decision->reason == REASON_RULE ||
           startup_rank(job->findings->startup, &job->program->functions[function]) != NO_INDEX;
}

/* It has a section to itself, so the order of functions still gathers it. */
static bool is_rare(const struct block_pass *pass, size_t index)
{
    const struct findings *findings = pass->job->findings;
    const struct function *function = &pass->job->program->functions[index];
    const struct section *section = &pass->job->program->sections[function->section];
    const struct evidence *evidence = findings ? evidence_of(findings->credits, function->body) : NULL;
    return evidence && add_saturating(evidence->samples, evidence->estimated_samples) < pass->rare_samples &&
           function->size == section->size && findings->decisions[index].heat != HEAT_HOT &&
           startup_rank(findings->startup, function) == NO_INDEX;
}

static bool is_kept_by_rule(const struct block_job *job, size_t index, struct buffer *scratch)
{
    if (job->findings)
        return job->findings->decisions[index].reason == REASON_KEPT;
    const struct function *function = &job->program->functions[index];
    const uint32_t rule =
        job->rules.len ? rules_match(&job->rules, function->name->text, function->is_fragment, scratch) : NO_INDEX;
    return rule != NO_INDEX && job->rules.items[rule].action == RULE_KEEP;
}

static enum skip skip_in_program(const struct block_pass *pass, size_t function, struct buffer *scratch)
{
    const struct block_job *job = pass->job;
    const struct section *section = &job->program->sections[job->program->functions[function].section];
    if (!machine_for(job->program->objects[section->object].machine, true))
        return SKIP_MACHINE;
    if (job->is_fixed && job->is_fixed[section->object])
        return SKIP_INPUT;
    if (section->kind == SECTION_USER || section->kind == SECTION_OCAML)
        return SKIP_USER_SECTION;
    if (job->holds && job->holds[section->leader])
        return SKIP_SCRIPT;
    if (is_held_for_cfi(job->program, section))
        return SKIP_PLACE;
    if (is_kept_by_rule(job, function, scratch))
        return SKIP_RULE;
    return is_rare(pass, function) ? SKIP_RARE : SKIP_NONE;
}

static unsigned exposure_of(const struct block_pass *pass, const struct function *function)
{
    return function->is_local || function->name->definition == NO_INDEX ? 0U
                                                                        : pass->exposures[function->name->definition];
}

/* A tiny function that ends its section had room after it only because the next section was aligned. */
static bool may_need_padding(const struct block_pass *pass, size_t index, const struct function_request *request)
{
    const struct function *function = &pass->job->program->functions[index];
    const unsigned exposure = pass->is_wanted[index] ? EXPOSURE_SEEN : EXPOSURE_TAKEN;
    return function->size < TINY_SIZE &&
           function->offset + function->size == pass->job->program->sections[function->section].size &&
           (function->is_local || (request->exposure & exposure)) && is_linked(pass->job, index) &&
           (!request->skip || request->skip == SKIP_RULE || request->skip == SKIP_RARE);
}

static struct function_request request_for(const struct block_pass *pass, size_t index, struct buffer *scratch)
{
    const struct program *program = pass->job->program;
    const struct function *function = &program->functions[index];
    return (struct function_request){.section = program->sections[function->section].elf_index,
                                     .offset = function->offset,
                                     .exposure = exposure_of(pass, function),
                                     .skip = skip_in_program(pass, index, scratch)};
}

/* Returns whether any function may be rewritten. */
static bool make_requests(const struct object_work *work)
{
    const struct block_pass *pass = work->pass;
    struct buffer scratch = buffer_in(work->arena);
    bool wants_any = false;
    for (size_t i = 0; i < work->object->function_count; i++) {
        const size_t index = work->object->first_function + i;
        struct function_request *request = &work->requests[i];
        pass->is_wanted[index] = is_worth_trying(pass->job, index);
        *request = request_for(pass, index, &scratch);
        request->is_wanted = pass->is_wanted[index] && !request->skip;
        work->results[i].skip = request->skip;
        request->may_need_padding = may_need_padding(pass, index, request);
        wants_any |= request->is_wanted || (request->may_need_padding && pass->is_wanted[index]);
    }
    return wants_any;
}

/* Aliases lie side by side, and the first that is wanted answers for all. */
static const struct function_names *list_names(const struct object_work *work)
{
    const struct findings *findings = work->pass->job->findings;
    const struct function *functions = findings->program->functions + work->object->first_function;
    struct function_names *names = ARENA_ARRAY(work->arena, struct function_names, work->object->function_count);
    struct function_names *first = NULL;
    for (size_t i = 0; i < work->object->function_count; i++) {
        if (i > 0 &&
            (functions[i].section != functions[i - 1].section || functions[i].offset != functions[i - 1].offset))
            first = NULL;
        if (!work->requests[i].is_wanted)
            continue;
        first = first ? first : &names[i];
        first->is_busy |= evidence_of(findings->credits, functions[i].body)->entry_count >= work->pass->busy_entries;
        first->is_sampled |= evidence_of(findings->credits, functions[i].body)->is_sampled;
        first->fit = fit_of_body(findings->credits->args.amendments, functions[i].body);
        first->early = findings->startup ? fit_of_body(findings->startup->amendments, functions[i].body) : NULL;
        VEC_PUSH(work->arena, first->symbols, functions[i].name->text);
    }
    return names;
}

static void leave_object(const struct object_work *work, enum skip skip)
{
    for (size_t i = 0; i < work->object->function_count; i++)
        work->results[i] = (struct function_result){.skip = skip};
}

/* Returns false if a difference is not that of a function which can yet be left alone. */
static bool skip_culprits(const struct object_work *work, struct differences differences)
{
    const struct object *object = work->object;
    struct elf_view view;
    if (!elf_view_open(&view, work->arena, work->diag, object->label, work->bytes))
        return false;
    struct map request_by_place = map_in(work->arena);
    for (uint32_t i = 0; i < object->function_count; i++)
        map_intern(&request_by_place, pair_key(work->requests[i].section, (uint32_t)work->requests[i].offset), i);
    for (size_t i = 0; i < differences.len; i++) {
        struct elf_symbol symbol = {0};
        elf_get_symbol(&view, differences.items[i].symbol, &symbol);
        const uint32_t index = map_get(&request_by_place, pair_key(symbol.section, (uint32_t)symbol.value));
        if (index == NO_INDEX || work->requests[index].skip) {
            diag_warning(work->diag, "%s: is left unchanged, since its copy failed the check: %s", object->label,
                         differences.items[i].what);
            return false;
        }
        diag_warning(work->diag, "%s: %s is left unchanged, since its new code failed the check: %s", object->label,
                     demangle(&(struct buffer){.arena = work->arena}, symbol.name, DEMANGLE_FULL),
                     differences.items[i].what);
        work->requests[index].skip = SKIP_CHECK;
    }
    return true;
}

static struct check_options check_options_for(const struct object_work *work, const struct rewrite_request *request)
{
    VEC(struct exposed_function) exposed = {0};
    for (const struct function_request *asked = work->requests; asked < work->requests + request->function_count;
         asked++)
        if (asked->exposure)
            VEC_PUSH(work->arena, exposed, (struct exposed_function){asked->section, asked->offset, asked->exposure});
    return (struct check_options){
        .ignores_debug = true,
        .exports_symbols = request->options.exports_symbols,
        .code_span = request->options.code_span,
        .exposed = exposed.items,
        .exposed_count = exposed.len,
        .callees = request->callees,
        .directory_symbol = request->snippet_symbols ? request->snippet_symbols[TARGET_DIRECTORY] : NULL,
        .slots_symbol = request->snippet_symbols ? request->snippet_symbols[TARGET_SLOTS] : NULL};
}

/* Empty if the object is to be used as it is. */
static struct bytes checked_copy(const struct object_work *work, const struct rewrite_request *request,
                                 const struct object_counters *counters)
{
    /* Leaving a function alone may hold its neighbours back, but should reveal no new fault. */
    enum { MAX_ATTEMPTS = 3 };
    struct check_options options = check_options_for(work, request);
    for (unsigned attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        struct bytes copy;
        work->split->files.len = 0;
        struct diag damage = diag_holding(work->diag, work->arena);
        if (!rewrite_blocks(&copy, work->results, work->arena, &damage, request)) {
            /* The linker may never need this member, and has the last word if it does. */
            diag_warning(work->diag, "%s; the object is left unchanged", diag_first_error(&damage)->message.text);
            return copy;
        }
        uint32_t *first_slots = ARENA_ARRAY(work->arena, uint32_t, counters->functions.len + 1);
        for (size_t i = 0; i <= counters->functions.len; i++)
            first_slots[i] =
                i < counters->functions.len ? counters->functions.items[i].plan.first_slot : counters->slot_count;
        options.first_slots = first_slots;
        options.entry_count = counters->functions.len;
        const struct differences differences =
            copy.len ? check_rewrite(work->arena, request->object, copy, &options) : (struct differences){0};
        if (differences.len == 0)
            return copy;
        if (!skip_culprits(work, differences))
            break;
    }
    leave_object(work, SKIP_CHECK);
    return (struct bytes){0};
}

static struct bytes rewrite_wanted(const struct object_work *work)
{
    const struct block_job *job = work->pass->job;
    const struct object *object = work->object;
    uint64_t seed = job->options.seed;
    struct profile_arranger by_profile;
    struct object_counters counters = {work->pass->shared, object, buffer_in(work->arena)};
    const struct known_callees callees = work->pass->callees
                                             ? callees_of_object(work->pass->callees, work->task->index, seed)
                                             : (struct known_callees){0};
    struct rewrite_request request = {.label = object->label,
                                      .object = work->bytes,
                                      .callees = work->pass->callees ? &callees : NULL,
                                      .functions = work->requests,
                                      .function_count = object->function_count,
                                      .options = job->rewrite,
                                      .split = work->split,
                                      .arrange = arrange_at_random,
                                      .context = &seed};
    if (job->options.mode == BLOCKS_INSTRUMENTED && machine_for(object->machine, true)) {
        request.snippet_symbols =
            snippet_symbols(work->arena, machine_for(object->machine, true), work->task->index, job->uses_segment);
        request.arrange = arrange_with_counters;
        request.context = &counters;
    }
    if (job->options.mode == BLOCKS_BY_PROFILE) {
        by_profile = (struct profile_arranger){
            work->diag,
            object->has_debug_info || job->findings->profile->flags.has_probes ? work->pass->lines : NULL,
            list_names(work),
            work->pass->negligible_count,
            {work->pass->callees ? &work->pass->callees->by_guid : NULL, work->pass->least_calls,
             min_u64(work->pass->negligible_count, work->pass->least_calls / 8)}};
        request.arrange = arrange_by_profile;
        request.context = &by_profile;
    }
    const struct bytes copy = checked_copy(work, &request, &counters);
    if (copy.len && request.snippet_symbols) {
        struct object_counters *kept = &work->pass->counters[work->task->index];
        *kept = counters;
        kept->description = buffer_in(work->task->arena);
        buffer_add(&kept->description, counters.description.data, counters.description.len);
        const size_t size = counters.functions.len * sizeof *counters.functions.items;
        kept->functions.items =
            size ? memcpy(arena_alloc(work->task->arena, 1, size), counters.functions.items, size) : NULL;
    }
    for (size_t i = 0; i < object->function_count; i++) {
        struct function_result *result = &work->results[i];
        result->skip = work->requests[i].skip ? work->requests[i].skip : result->skip;
        result->calls = copy_items(work->task->arena, result->calls, result->call_count, sizeof *result->calls);
    }
    return copy;
}

static bool visit_object(void *context, const struct task *task)
{
    const struct block_pass *pass = context;
    const struct block_job *job = pass->job;
    const struct object *object = &job->program->objects[task->index];
    if (pass->is_done[task->index])
        return true;
    pass->is_done[task->index] = true;
    struct arena *scratch = arena_new();
    struct dwo_search search = {scratch, job->program, object, job->dwo_folder ? job->dwo_folder : "/"};
    struct split_dwarf split = {find_dwo, &search, scratch};
    const struct place_aliases *aliases = pass->callees ? &pass->callees->by_object[task->index].aliases : NULL;
    const struct bytes aliased = aliases && aliases->len
                                     ? add_aliases(scratch, task->diag, object->label, object->bytes, aliases)
                                     : (struct bytes){0};
    const struct object_work work = {pass,
                                     object,
                                     aliased.len ? aliased : object->bytes,
                                     scratch,
                                     task,
                                     task->diag,
                                     ARENA_ARRAY(scratch, struct function_request, object->function_count),
                                     pass->results + object->first_function,
                                     &split};
    const struct bytes copy = make_requests(&work) ? rewrite_wanted(&work) : (struct bytes){0};
    split.files.len = copy.len ? split.files.len : 0;
    const bool ok =
        (aliased.len || !aliases || !aliases->len) &&
        (!(copy.len || aliased.len) || !job->keep || job->keep(job->context, task, copy.len ? copy : aliased, &split));
    arena_free(scratch);
    return ok;
}

static uint64_t count_entries(const struct findings *findings)
{
    uint64_t entries = 0;
    for (size_t i = 0; i < findings->program->function_count; i++)
        if (findings->program->functions[i].body == i)
            accumulate(&entries, evidence_of(findings->credits, i)->entry_count);
    return entries;
}

/* Hot code that fits in the L1 cache has nothing to gain from finer choices. */
static bool fits_in_cache(const struct findings *findings)
{
    enum { CACHE_SIZE = 64 << 10 };
    uint64_t hot_bytes = 0;
    for (size_t i = 0; i < findings->program->function_count; i++)
        if (findings->program->functions[i].body == i && findings->decisions[i].heat == HEAT_HOT)
            accumulate(&hot_bytes, findings->program->functions[i].size);
    return hot_bytes <= CACHE_SIZE;
}

/* A cache line's start saves L1 misses, and the padding costs iTLB misses. This is where the benchmarks balance them.
 */
static uint64_t find_busy_entries(uint64_t entries)
{
    enum { ONE_ENTRY_IN = 2000 };
    return entries > ONE_ENTRY_IN ? entries / ONE_ENTRY_IN + 1 : UINT64_MAX;
}

/* So few that a miss for each is lost among the rest. A start-up profile without blocks cannot say which must stay. */
static uint64_t find_negligible_count(const struct findings *findings, uint64_t entries)
{
    enum { ONE_ENTRY_IN = 500000 };
    return findings->startup && !findings->startup->profile->blocks.len ? 0 : entries / ONE_ENTRY_IN;
}

/* Half the functions that a large program runs share a few samples in 10,000. Rewriting them saves no miss. */
static uint64_t find_rare_samples(const struct credits *credits)
{
    enum { MANY_FUNCTIONS = 10000, ONE_SAMPLE_IN = 1500, MAGNITUDES = 64 };
    uint64_t by_magnitude[MAGNITUDES] = {0};
    for (size_t i = 0; i < credits->args.program->function_count; i++) {
        const uint64_t samples = credits->args.program->functions[i].body == i ? evidence_of(credits, i)->samples : 0;
        accumulate(&by_magnitude[MAGNITUDES - 1 - __builtin_clzll(samples | 1)], samples);
    }
    unsigned magnitude = 0;
    for (uint64_t left = credits->total_samples / ONE_SAMPLE_IN;
         magnitude + 1 < MAGNITUDES && by_magnitude[magnitude] <= left;)
        left -= by_magnitude[magnitude++];
    return credits->sampled_bodies > MANY_FUNCTIONS ? UINT64_C(1) << magnitude : 0;
}

/* Rarer calls gain less than their code costs in misses. */
static uint64_t find_least_calls(uint64_t entries)
{
    enum { ONE_ENTRY_IN = 100000, FEWEST = 8 };
    return max_u64(entries / ONE_ENTRY_IN, FEWEST);
}

static const struct link_callees *search_callees(const struct runtime *runtime, const struct block_pass *pass)
{
    const struct block_job *job = pass->job;
    stopwatch_stage(runtime->stopwatch, "finding callees");
    struct function_request *requests =
        ARENA_ARRAY(runtime->arena, struct function_request, job->program->function_count);
    struct buffer scratch = buffer_in(runtime->arena);
    for (size_t i = 0; i < job->program->function_count; i++)
        requests[i] = request_for(pass, i, &scratch);
    return find_callees(runtime, &(struct callee_search){job->program,
                                                         job->options.mode == BLOCKS_BY_PROFILE ? job->findings : NULL,
                                                         pass->least_calls, job->plain, requests, job->is_discarded,
                                                         !job->rewrite.strips_debug});
}

/* Reports go by the first copy of a function. The link may use another, which may also be the one that was counted. */
static void report_by_best_copy(const struct block_pass *pass)
{
    const struct program *program = pass->job->program;
    for (size_t i = 0; i < program->function_count; i++) {
        const uint32_t body = program->functions[i].body;
        const bool fits_better = pass->results[body].skip == SKIP_STALE_COUNTS && !pass->results[i].skip;
        if (pass->is_wanted[i] && (!pass->is_wanted[body] || fits_better)) {
            pass->is_wanted[body] = true;
            pass->results[body] = pass->results[i];
        }
    }
}

/* Returns whether some object must be instrumented again, since another keeps a register across calls into it. */
static bool heed_callers(const struct block_pass *pass)
{
    const struct program *program = pass->job->program;
    bool has_grown = false;
    for (size_t i = 0; i < program->function_count && pass->counters; i++) {
        const uint32_t definition = program->functions[i].is_local ? NO_INDEX : program->functions[i].name->definition;
        if (definition != NO_INDEX && pass->shared->is_relied_on[definition] && pass->shared->would_keep_scratch[i]) {
            pass->exposures[definition] |= EXPOSURE_GIVES_FLAGS;
            pass->shared->would_keep_scratch[i] = false;
            pass->is_done[program->sections[program->functions[i].section].object] = false;
            has_grown = true;
        }
    }
    return has_grown;
}

const struct block_outcome *lay_out_blocks(const struct runtime *runtime, const struct block_job *job)
{
    struct arena *arena = runtime->arena;
    const struct program *program = job->program;
    struct block_pass pass = {.job = job,
                              .exposures = job->exposures,
                              .is_wanted = ARENA_ARRAY(arena, bool, program->function_count),
                              .results = ARENA_ARRAY(arena, struct function_result, program->function_count)};
    if (job->options.mode == BLOCKS_BY_PROFILE) {
        pass.lines = line_index_of(arena, job->findings->profile);
        pass.rare_samples = find_rare_samples(job->findings->credits);
        const uint64_t entries = count_entries(job->findings);
        const bool is_small = fits_in_cache(job->findings);
        pass.busy_entries = find_busy_entries(is_small ? 0 : entries);
        pass.negligible_count = find_negligible_count(job->findings, is_small ? 0 : entries);
        pass.least_calls = find_least_calls(entries);
    }
    if (job->plain.find)
        pass.callees = search_callees(runtime, &pass);
    stopwatch_stage(runtime->stopwatch, "rewriting functions");
    if (job->options.mode == BLOCKS_INSTRUMENTED) {
        pass.counters = ARENA_ARRAY(arena, struct object_counters, program->object_count);
        pass.shared = ARENA_NEW(arena, struct program_counters);
        *pass.shared = (struct program_counters){program,
                                                 pass.exposures,
                                                 job->uses_segment,
                                                 ARENA_ARRAY(arena, atomic_bool, program->function_count),
                                                 ARENA_ARRAY(arena, atomic_bool, program->function_count),
                                                 ARENA_ARRAY(arena, bool, program->function_count)};
    }
    pass.is_done = ARENA_ARRAY(arena, bool, program->object_count);
    do {
        if (!for_each_object(arena, runtime->diag, runtime->jobs, program->objects, program->object_count, visit_object,
                             &pass))
            return NULL;
    } while (heed_callers(&pass));
    report_by_best_copy(&pass);
    struct block_outcome *outcome = ARENA_NEW(arena, struct block_outcome);
    *outcome = (struct block_outcome){program, pass.is_wanted, pass.results, pass.counters, pass.callees != NULL};
    return outcome;
}

uint64_t misfit_samples(const struct block_outcome *outcome, const struct findings *findings)
{
    const struct credits *credits = findings->credits;
    uint64_t samples = credits->misfit_samples;
    for (uint32_t i = 0; i < outcome->program->function_count; i++)
        if (outcome->program->functions[i].body == i && outcome->is_wanted[i] &&
            outcome->results[i].skip == SKIP_STALE_COUNTS && !fit_of_body(credits->args.amendments, i))
            accumulate(&samples, evidence_of(credits, i)->samples);
    return samples;
}
