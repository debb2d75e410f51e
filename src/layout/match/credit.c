#include "layout/match/credit.h"

#include "base/arith.h"
#include "base/parallel.h"
#include "profile/model/site_sums.h"

/* Beyond this many levels of inlining, only the outermost function is credited; it bounds the work for one node. */
enum { MAX_INLINE_DEPTH = 64 };

/* A node whose counts go towards the score of one body. */
struct contribution {
    uint32_t evidence;
    uint32_t node;
    uint64_t path; /* 0 for the function's own code */
};

struct scorer {
    const struct profile *profile;
    const struct attribution *attribution;
    struct credits *result;
    struct evidence *evidence;
    size_t evidence_count;
    struct arena *scratch;
    VEC(struct contribution) credits;
    struct buckets credits_by_body;
    uint32_t *sole_evidence; /* by name: its one body's, as for nearly all; its own, if it has many bodies; else 0 */
};

static struct index_span bodies_of(const struct scorer *scorer, uint32_t name)
{
    return bucket(&scorer->attribution->bodies_by_name, name);
}

static uint32_t evidence_at(const struct scorer *scorer, uint32_t name_body)
{
    return scorer->result->evidence_index[scorer->attribution->bodies[name_body].body];
}

static void make_evidence(struct scorer *scorer, struct arena *arena)
{
    uint32_t *index = ARENA_ARRAY(arena, uint32_t, scorer->result->args.program->function_count);
    uint32_t count = 1;
    for (size_t i = 0; i < scorer->attribution->bodies_by_name.starts[scorer->profile->name_count]; i++)
        if (!index[scorer->attribution->bodies[i].body])
            index[scorer->attribution->bodies[i].body] = count++;
    const struct amendments *amendments = scorer->result->args.amendments;
    for (size_t i = 0; amendments && i < amendments->fits.len; i++)
        if (!index[amendments->fits.items[i].body])
            index[amendments->fits.items[i].body] = count++;
    scorer->result->evidence_index = index;

    scorer->sole_evidence = ARENA_ARRAY(scorer->scratch, uint32_t, scorer->profile->name_count);
    for (uint32_t name = 0; name < scorer->profile->name_count; name++) {
        if (is_defined(scorer->result->args.matches, name) && bodies_of(scorer, name).len == 1)
            scorer->sole_evidence[name] = evidence_at(scorer, bodies_of(scorer, name).items[0]);
        if (bodies_of(scorer, name).len > MANY_BODIES)
            scorer->sole_evidence[name] = count++;
    }
    scorer->evidence_count = count;
    scorer->result->evidence = scorer->evidence = ARENA_ARRAY(arena, struct evidence, count);
}

static void credit_name(struct scorer *scorer, uint32_t name, uint32_t node, uint64_t path)
{
    /* A vanished function's lines are not those of the function that now holds it. */
    if (!is_defined(scorer->result->args.matches, name))
        path = hash_combine(path + 1, scorer->profile->names[name].guid);
    if (scorer->sole_evidence[name]) {
        VEC_PUSH(scorer->scratch, scorer->credits, (struct contribution){scorer->sole_evidence[name], node, path});
        return;
    }
    const struct index_span bodies = bodies_of(scorer, name);
    for (size_t i = 0; i < bodies.len; i++)
        VEC_PUSH(scorer->scratch, scorer->credits,
                 (struct contribution){evidence_at(scorer, bodies.items[i]), node, path});
}

static void credit_node(struct scorer *scorer, uint32_t node)
{
    const struct node_attribution *attribution = scorer->attribution->nodes;
    uint64_t path = 0;
    for (uint32_t at = node, level = 0;; level++) {
        if (attribution[at].credits_self && !attribution[at].is_duplicate)
            credit_name(scorer, scorer->profile->nodes[at].name, node, path);
        if (!(level == 0 ? attribution[at].credits_parent : attribution[at].is_inline))
            return;
        path = inline_path(path, scorer->profile, at);
        if (level == MAX_INLINE_DEPTH) {
            credit_name(scorer, attribution[at].enclosing, node, path);
            return;
        }
        at = scorer->profile->nodes[at].parent;
    }
}

/* Clang adds one to a head count, except where it infers counts from the control flow. */
static uint64_t entry_bonus(const struct profile_flags *flags)
{
    return flags->has_contexts || flags->is_preinlined || flags->has_probes ? 0 : 1;
}

/* A body's nodes lie all over the profile, three dependent loads away. Each is begun some turns before the next. */
static void prefetch_counts(const struct scorer *scorer, const uint32_t *position)
{
    enum { NEAR = 3, MIDDLE = 8, FAR = 14 };
    if ((size_t)(position - scorer->credits_by_body.items) + FAR >= scorer->credits.len)
        return;
    const struct profile *profile = scorer->profile;
    const struct contribution *credits = scorer->credits.items;
    prefetch(&credits[position[FAR]]);
    prefetch(&profile->nodes[credits[position[MIDDLE]].node]);
    prefetch(&profile->bodies[credits[position[MIDDLE]].node]);
    site_sums_prefetch(profile, credits[position[NEAR]].node);
}

static void score(const struct scorer *scorer, struct evidence *evidence, struct index_span credits,
                  struct site_sums *sums)
{
    bool has_own_code = false;
    site_sums_clear(sums);
    for (size_t i = 0; i < credits.len; i++) {
        const struct contribution *credit = &scorer->credits.items[credits.items[i]];
        prefetch_counts(scorer, &credits.items[i]);
        const struct profile_node *node = &scorer->profile->nodes[credit->node];
        site_sums_add(sums, scorer->profile, credit->node, credit->path);
        if (credit->path == 0)
            accumulate(&evidence->entry_count,
                       node->kind == NODE_INLINEE ? scorer->result->node_entries[credit->node] : node->head);
        /* An inlinee's total is part of its parent's already. */
        if (credit->path == 0 || node->kind != NODE_INLINEE)
            accumulate(&evidence->total, node->total);
        has_own_code |= credit->path == 0;
    }
    if (has_own_code)
        accumulate(&evidence->entry_count, entry_bonus(&scorer->profile->flags));
    for (size_t i = 0; i < sums->sums.len; i++) {
        evidence->max_body_count = max_u64(evidence->max_body_count, sums->sums.items[i].count);
        if (sums->sums.items[i].has_calls)
            accumulate(&evidence->call_sum, sums->sums.items[i].count);
    }
    evidence->score = max_u64(evidence->entry_count, max_u64(evidence->max_body_count, evidence->call_sum));
    evidence->is_sampled = true;
}

enum { BODIES_PER_RANGE = 256 };

static void score_some(void *context, const struct index_range *range)
{
    const struct scorer *scorer = context;
    struct site_sums sums = site_sums_in(range->arena);
    for (size_t i = range->first; i < range->end; i++)
        if (bucket(&scorer->credits_by_body, i).len)
            score(scorer, &scorer->evidence[i], bucket(&scorer->credits_by_body, i), &sums);
}

static void share_scores(const struct scorer *scorer, uint32_t name)
{
    struct evidence *shared = &scorer->evidence[scorer->sole_evidence[name]];
    const struct index_span bodies = bodies_of(scorer, name);
    for (size_t i = 0; i < bodies.len && shared->is_sampled; i++) {
        struct evidence *evidence = &scorer->evidence[evidence_at(scorer, bodies.items[i])];
        accumulate(&evidence->entry_count, shared->entry_count);
        accumulate(&evidence->call_sum, shared->call_sum);
        accumulate(&evidence->total, shared->total);
        evidence->max_body_count = max_u64(evidence->max_body_count, shared->max_body_count);
        evidence->score = max_u64(evidence->entry_count, max_u64(evidence->max_body_count, evidence->call_sum));
        evidence->is_sampled = true;
    }
    shared->is_sampled = false;
}

static void score_all(struct scorer *scorer)
{
    /* A record whose total is 0 counts as absent, as in clang. */
    for (uint32_t node = 0; node < scorer->profile->node_count; node++)
        if (scorer->profile->nodes[node].total)
            credit_node(scorer, node);
    scorer->credits_by_body =
        BUCKETS_BY(scorer->scratch, scorer->evidence_count, scorer->credits.items, scorer->credits.len, evidence);
    parallel_ranges(scorer->scratch, scorer->result->args.jobs,
                    (struct ranges){scorer->evidence_count, BODIES_PER_RANGE}, score_some, scorer);
    for (uint32_t name = 0; name < scorer->profile->name_count; name++)
        if (bodies_of(scorer, name).len > MANY_BODIES)
            share_scores(scorer, name);
    for (size_t i = 0; i < scorer->evidence_count; i++)
        scorer->result->sampled_bodies += scorer->evidence[i].is_sampled;
}

/* Gathers by name, in the fields that they will have by body, the signs of life outside a function's own records. */
static struct evidence *find_mentions(const struct scorer *scorer)
{
    const struct profile *profile = scorer->profile;
    struct evidence *mentions = ARENA_ARRAY(scorer->scratch, struct evidence, profile->name_count);
    for (size_t i = 0; i < profile->counts[COUNT_CALL].len; i++) {
        const struct profile_count *call = &profile->counts[COUNT_CALL].items[i];
        mentions[call->name].is_named = true;
        if (!scorer->attribution->nodes[call->node].is_duplicate)
            accumulate(&mentions[call->name].incoming_calls, call->count);
    }
    bool *calls_on = ARENA_ARRAY(scorer->scratch, bool, profile->node_count);
    for (size_t i = 0; i < profile->node_count; i++) {
        const struct profile_node *node = &profile->nodes[i];
        struct evidence *mention = &mentions[node->name];
        mention->has_record |= node->has_data;
        mention->is_named |= node->kind == NODE_INLINEE || node->total > 0;
        if (node->kind == NODE_CONTEXT && !calls_on[node->parent]) {
            calls_on[node->parent] = true;
            mentions[profile->nodes[node->parent].name].is_named = true;
            mentions[profile->nodes[node->parent].name].calling_contexts++;
        }
        const struct body_span body = profile->bodies[i];
        for (size_t k = 0; k < body.len && !scorer->attribution->nodes[i].credits_self; k++)
            mention->count_elsewhere = max_u64(mention->count_elsewhere, body_item(body, k).count);
    }
    return mentions;
}

static void note_mentions(const struct scorer *scorer)
{
    const struct resolver_args *args = &scorer->result->args;
    const struct evidence *mentions = find_mentions(scorer);
    for (uint32_t name = 0; name < scorer->profile->name_count; name++) {
        const struct index_span bodies = bodies_of(scorer, name);
        const bool ambiguous = is_ambiguous(args->program, args->matches, name);
        for (size_t i = 0; i < bodies.len && is_defined(scorer->result->args.matches, name); i++) {
            struct evidence *evidence = &scorer->evidence[evidence_at(scorer, bodies.items[i])];
            accumulate(&evidence->incoming_calls, mentions[name].incoming_calls);
            evidence->count_elsewhere = max_u64(evidence->count_elsewhere, mentions[name].count_elsewhere);
            evidence->calling_contexts += mentions[name].calling_contexts;
            evidence->is_named |= mentions[name].is_named;
            evidence->has_record |= mentions[name].has_record;
            evidence->is_ambiguous |= ambiguous;
        }
    }
}

static int compare_gone(const void *left, const void *right)
{
    const struct gone_name *a = left;
    const struct gone_name *b = right;
    return a->samples != b->samples ? COMPARE(b->samples, a->samples) : COMPARE(a->guid, b->guid);
}

static double share_of(const struct amendments *amendments, uint32_t body)
{
    const struct body_fit *fit = fit_of_body(amendments, body);
    return fit && fit->share > 0 ? fit->share : 1;
}

static void amend_evidence(const struct scorer *scorer, const struct body_fit *fit)
{
    struct evidence *evidence = &scorer->evidence[scorer->result->evidence_index[fit->body]];
    uint64_t *const counts[] = {&evidence->entry_count, &evidence->max_body_count, &evidence->call_sum,
                                &evidence->score,       &evidence->total,          &evidence->incoming_calls};
    for (size_t i = 0; fit->share < 1 && i < COUNT_OF(counts); i++)
        *counts[i] = scaled_down(*counts[i], fit->share) + (*counts[i] && !scaled_down(*counts[i], fit->share));
    evidence->is_ambiguous &= fit->fit > FIT_CALLED;
    evidence->entry_count = max_u64(evidence->entry_count, fit->entries);
    evidence->incoming_calls = max_u64(evidence->incoming_calls, fit->fit == FIT_CALLED ? fit->entries : 0);
    evidence->estimated_samples = fit->score - min_u64(fit->score, evidence->samples);
    evidence->score = max_u64(evidence->score, fit->score);
    evidence->is_sampled |= fit->score > 0;
}

/* Unless their block counts say otherwise, bodies that share a name share its samples equally. */
static void share_out(const struct scorer *scorer, uint32_t name, const uint64_t *by_kind)
{
    const struct index_span bodies = bodies_of(scorer, name);
    const uint64_t samples =
        add_saturating(add_saturating(by_kind[SAMPLES_MATCHED], by_kind[SAMPLES_INLINED]), by_kind[SAMPLES_PRESUMED]);
    const struct amendments *amendments = scorer->result->args.amendments;
    double whole = 0;
    for (size_t i = 0; bodies.len > 1 && i < bodies.len; i++)
        whole += share_of(amendments, scorer->attribution->bodies[bodies.items[i]].body);
    uint64_t left = samples;
    for (size_t i = 0; i < bodies.len; i++) {
        struct evidence *evidence = &scorer->evidence[evidence_at(scorer, bodies.items[i])];
        const double share = share_of(amendments, scorer->attribution->bodies[bodies.items[i]].body);
        const uint64_t part = i + 1 == bodies.len           ? left
                              : whole >= (double)bodies.len ? samples / bodies.len + (i < samples % bodies.len)
                                                            : min_u64(scaled_down(samples, share / whole), left);
        left -= part;
        accumulate(&evidence->samples, part);
        accumulate(&evidence->inlined_samples, min_u64(by_kind[SAMPLES_INLINED] / bodies.len, part));
    }
    if (amendments && amendments->names[name].is_judged)
        accumulate(&scorer->result->misfit_samples, scaled_down(samples, 1 - (double)amendments->names[name].quality));
}

static void account(const struct scorer *scorer, struct arena *arena)
{
    const struct profile *profile = scorer->profile;
    struct credits *result = scorer->result;
    uint64_t(*by_name)[SAMPLE_KIND_COUNT] = arena_alloc(scorer->scratch, profile->name_count, sizeof *by_name);
    for (size_t i = 0; i < profile->node_count; i++) {
        const struct node_attribution *attributed = &scorer->attribution->nodes[i];
        if (attributed->is_duplicate)
            continue;
        if (attributed->kind != SAMPLES_FOREIGN)
            accumulate(&result->total_samples, result->node_samples[i]);
        if (attributed->kind == SAMPLES_PRESUMED)
            accumulate(&by_name[profile->nodes[i].name][SAMPLES_GONE], result->node_samples[i]);
        accumulate(&result->samples_by_kind[attributed->kind], result->node_samples[i]);
        if (attributed->enclosing != NO_INDEX || attributed->kind == SAMPLES_GONE)
            accumulate(&by_name[attributed->enclosing != NO_INDEX ? attributed->enclosing : profile->nodes[i].name]
                               [attributed->kind],
                       result->node_samples[i]);
    }

    VEC(struct gone_name) gone = {0};
    for (uint32_t name = 0; name < profile->name_count; name++) {
        share_out(scorer, name, by_name[name]);
        if (by_name[name][SAMPLES_GONE])
            VEC_PUSH(arena, gone, (struct gone_name){name, profile->names[name].guid, by_name[name][SAMPLES_GONE]});
    }
    VEC_SORT(gone, compare_gone);
    result->gone = gone.items;
    result->gone_count = gone.len;
}

static void locate_step(void *context, struct arena *arena)
{
    struct credits *result = context;
    result->attribution = locate_nodes(arena, &result->args);
}

static void count_step(void *context, struct arena *arena)
{
    struct credits *result = context;
    result->node_samples = profile_node_samples(arena, result->args.profile);
    result->node_entries = profile_node_entries(arena, result->args.profile);
}

const struct credits *credit_samples(struct arena *arena, const struct resolver_args *args)
{
    struct credits *result = ARENA_NEW(arena, struct credits);
    result->args = *args;
    static step_function *const steps[] = {locate_step, count_step};
    parallel_steps(arena, args->jobs, steps, COUNT_OF(steps), result);

    struct scorer scorer = {
        .profile = args->profile, .attribution = result->attribution, .result = result, .scratch = arena_new()};
    make_evidence(&scorer, arena);
    score_all(&scorer);
    note_mentions(&scorer);
    account(&scorer, arena);
    for (size_t i = 0; args->amendments && i < args->amendments->fits.len; i++)
        amend_evidence(&scorer, &args->amendments->fits.items[i]);
    arena_free(scorer.scratch);
    return result;
}

uint64_t matched_samples(const struct credits *credits)
{
    return add_saturating(credits->samples_by_kind[SAMPLES_MATCHED], credits->samples_by_kind[SAMPLES_INLINED]);
}

bool matches_share(const struct credits *credits, uint64_t misfits, uint64_t millionths)
{
    return (long double)(matched_samples(credits) - min_u64(misfits, matched_samples(credits))) *
               (long double)MILLIONTHS >=
           (long double)millionths * (long double)credits->total_samples;
}

uint64_t section_samples(const struct credits *credits, size_t section)
{
    const struct program *program = credits->args.program;
    const uint32_t first = program->sections[section].first_function;
    uint64_t samples = 0;
    for (uint32_t i = first; i < first + program->sections[section].function_count; i++)
        if (program->functions[i].body == i)
            accumulate(&samples, evidence_of(credits, i)->samples);
    return samples;
}

uint64_t missing_samples(const struct credits *credits)
{
    return add_saturating(credits->samples_by_kind[SAMPLES_GONE], credits->samples_by_kind[SAMPLES_PRESUMED]);
}

bool is_stale(const struct credits *credits)
{
    /* Ordinary edits explain less than one sample in this many. */
    enum { STALE_DIVISOR = 10 };
    const uint64_t gone = credits->samples_by_kind[SAMPLES_GONE];
    return gone > 0 && gone >= credits->total_samples / STALE_DIVISOR;
}

bool matches_nothing(const struct credits *credits)
{
    const struct profile *profile = credits->args.profile;
    if (credits->sampled_bodies == 0)
        return true;
    /* Any two programs share main. It counts if it is most of the profile. */
    for (size_t i = 0; i < profile->node_count; i++)
        if (credits->node_samples[i] && credits->attribution->nodes[i].credits_self &&
            !is_in_every_program(profile->names[profile->nodes[i].name].guid))
            return false;
    return missing_samples(credits) > matched_samples(credits);
}
