/* Turns the trials that were taken into amendments. */
#include <math.h>

#include "base/arith.h"
#include "layout/refit/flow.h"
#include "layout/refit/state.h"

/* Of one name's entries. */
struct name_weights {
    double all;
    double taken;
    double fitting;
    double shared;   /* taken, counted once for each body that took it */
    double unjudged; /* too rare to try, or with no sketch */
    size_t count;
    bool is_exact;
    bool is_decoded;
};

struct conclusion {
    const struct refitter *refitter;
    struct name_weights *names;
    struct map took; /* a body and a name */
    double samples_per_weight;
};

static void weigh_names(const struct conclusion *conclusion)
{
    const struct refitter *refitter = conclusion->refitter;
    for (size_t i = 0; i < refitter->counts->len; i++) {
        const struct entry_state *entry = &refitter->entries[i];
        if (entry->name == NO_INDEX)
            continue;
        struct name_weights *name = &conclusion->names[entry->name];
        const struct function_counts *counts = &refitter->counts->functions[i];
        name->count++;
        name->all += entry->weight;
        name->is_exact |= entry->is_taken && entry->best >= (double)SAME_SHAPE;
        name->taken += entry->is_taken ? entry->weight : 0;
        name->fitting += entry->is_taken ? entry->weight * fmin(entry->quality, 1) : 0;
        name->unjudged +=
            !entry->is_taken && (entry->is_rare || (!counts->sketch.len && has_shape(counts))) ? entry->weight : 0;
    }
}

static struct function_counts sum_of_trials(struct arena *arena, const struct refitter *refitter,
                                            const struct refit_unit *unit)
{
    struct arena *scratch = arena_new();
    VEC(struct function_counts) terms = {0};
    bool is_borrowed = true;
    for (const struct trial *trial = unit->trials.items; trial < VEC_END(unit->trials); trial++) {
        if (!trial->is_taken)
            continue;
        const bool is_own =
            trial->standing >= (double)SAME_SHAPE && refitter->counts->functions[trial->entry].basis == BASIS_RUNS;
        struct function_counts term = is_own ? refitter->counts->functions[trial->entry] : trial->result.counts;
        term.guid = 0;
        term.shape = unit->shape;
        term.sketch = (struct bytes){0};
        is_borrowed &= is_own;
        VEC_PUSH(scratch, terms, term);
    }
    struct function_counts sum = terms.len ? terms.items[0] : (struct function_counts){0};
    if (terms.len > 1 || !is_borrowed)
        sum = block_counts_add(arena, &(struct block_counts){0}, &(struct block_counts){terms.items, terms.len}, 1,
                               &(bool){false})
                  .functions[0];
    arena_free(scratch);
    return sum;
}

static enum fit fit_of_trial(const struct refitter *refitter, const struct trial *trial)
{
    if (trial->entry == NO_INDEX)
        return FIT_CALLED;
    const struct function_counts *counts = &refitter->counts->functions[trial->entry];
    if (trial->standing < (double)SAME_SHAPE && has_shape(counts))
        return FIT_MATCHED;
    return counts->basis == BASIS_TIME ? FIT_TIMED : FIT_EXACT;
}

/* By one unit of the body. `share` is a weight for now. */
static void describe_body(struct conclusion *conclusion, struct body_fit *fit, const struct refit_unit *unit)
{
    const struct refitter *refitter = conclusion->refitter;
    for (const struct trial *trial = unit->trials.items; trial < VEC_END(unit->trials); trial++) {
        if (!trial->is_taken)
            continue;
        const enum fit kind = fit_of_trial(refitter, trial);
        const struct function_counts *counts = &trial->result.counts;
        const bool is_timed = trial->entry != NO_INDEX && refitter->counts->functions[trial->entry].basis == BASIS_TIME;
        fit->fit = kind < fit->fit ? kind : fit->fit;
        fit->is_reshaped = fit->fit == FIT_MATCHED && (fit->is_reshaped || trial->result.is_reshaped);
        fit->quality = fmax(fit->quality, trial->standing >= (double)SAME_SHAPE ? 1 : trial->result.quality);
        /* A linked file is audited, and a guess there need not be the one that its link made. */
        if (kind == FIT_CALLED && !refitter->program->first_linked && !refitter->is_timed)
            fit->score = whole_count(weight_of_counts(counts) * conclusion->samples_per_weight);
        if ((kind == FIT_CALLED || is_timed) && counts->range_count)
            accumulate(&fit->entries, counts->ranges[0].count);
        for (const struct fitted_call *call = trial->result.calls;
             (kind != FIT_EXACT || is_timed) && call < trial->result.calls + trial->result.call_count; call++)
            VEC_PUSH(refitter->arena, refitter->result->calls,
                     (struct call){fit->body, refitter->program->functions[call->callee].body, call->count});
        if (trial->entry == NO_INDEX)
            continue;
        const struct entry_state *entry = &refitter->entries[trial->entry];
        fit->share += entry->weight;
        conclusion->names[entry->name].shared += entry->weight;
        map_set(&conclusion->took, pair_key(fit->body, entry->name), 0);
    }
}

static void add_fits(struct conclusion *conclusion, uint32_t *by_body)
{
    const struct refitter *refitter = conclusion->refitter;
    for (const struct refit_unit *unit = refitter->units.items, *end; unit < VEC_END(refitter->units); unit = end) {
        for (end = unit; end < VEC_END(refitter->units) && end->body == unit->body;)
            end++;
        struct function_counts *counts = ARENA_ARRAY(refitter->arena, struct function_counts, (size_t)(end - unit));
        struct body_fit fit = {unit->body, FIT_STALE, counts};
        const struct refit_unit *best = NULL;
        double best_standing = -1;
        for (const struct refit_unit *copy = unit; copy < end; copy++) {
            counts[fit.shape_count] = sum_of_trials(refitter->arena, refitter, copy);
            fit.shape_count += counts[fit.shape_count].range_count > 0;
            for (const struct trial *trial = copy->trials.items; trial < VEC_END(copy->trials); trial++) {
                best = trial->is_taken && trial->standing > best_standing ? copy : best;
                best_standing = trial->is_taken ? fmax(best_standing, trial->standing) : best_standing;
            }
        }
        if (!best)
            continue;
        describe_body(conclusion, &fit, best);
        by_body[fit.body] = (uint32_t)refitter->result->fits.len;
        VEC_PUSH(refitter->arena, refitter->result->fits, fit);
    }
}

/* A body keeps a name whose counts nothing took, for its class. */
static void judge_match(const struct conclusion *conclusion, uint32_t *by_body, const struct match *match)
{
    const struct refitter *refitter = conclusion->refitter;
    struct amendments *result = refitter->result;
    struct name_weights *name = &conclusion->names[match->name];
    const uint32_t unit = refitter->unit_by_body[match->body];
    const bool has_rivals = bucket(&refitter->request->matches->by_name, match->name).len > 1;
    if (!name->count || unit == NO_INDEX || !refitter->units.items[unit].is_decoded)
        return;
    name->is_decoded = true;
    if (map_has(&conclusion->took, pair_key(match->body, match->name)))
        return;
    if (has_rivals && name->taken > 0 && (name->taken >= 0.99 * name->all || (name->is_exact && name->unjudged <= 0))) {
        VEC_PUSH(refitter->arena, result->dropped, *match);
    } else if (by_body[match->body] == NO_INDEX) {
        by_body[match->body] = (uint32_t)result->fits.len;
        VEC_PUSH(refitter->arena, result->fits,
                 (struct body_fit){match->body, has_rivals && name->is_exact ? FIT_NAMESAKE : FIT_STALE});
    }
}

/* Graph nodes are the bodies that have evidence, and a call must be between two. */
static void keep_known_calls(struct amendments *result)
{
    size_t kept = 0;
    for (size_t i = 0; i < result->calls.len; i++)
        if (result->fit_by_body[result->calls.items[i].callee] != NO_INDEX)
            result->calls.items[kept++] = result->calls.items[i];
    result->calls.len = kept;
}

void draw_amendments(const struct refitter *refitter, double samples_per_weight)
{
    const struct profile *profile = refitter->request->profile;
    const struct matches *matches = refitter->request->matches;
    struct amendments *result = refitter->result;
    struct conclusion conclusion = {refitter,
                                    ARENA_ARRAY(refitter->runtime->arena, struct name_weights, profile->name_count),
                                    map_in(refitter->runtime->arena), samples_per_weight};
    uint32_t *by_body = new_index_array(refitter->arena, refitter->program->function_count);
    result->fit_by_body = by_body;
    weigh_names(&conclusion);
    add_fits(&conclusion, by_body);
    for (size_t i = 0; i < matches->len; i++)
        judge_match(&conclusion, by_body, &matches->items[i]);
    for (struct body_fit *fit = result->fits.items; fit < VEC_END(result->fits); fit++) {
        const struct index_span found = bucket(&matches->by_body, fit->body);
        double whole = 0;
        for (size_t i = 0; i < found.len; i++)
            if (map_has(&conclusion.took, pair_key(fit->body, matches->items[found.items[i]].name)))
                whole += conclusion.names[matches->items[found.items[i]].name].shared;
        fit->share = whole > 0 ? fmin(fit->share / whole, 1) : 1;
    }
    keep_known_calls(result);

    struct name_fit *names = ARENA_ARRAY(refitter->arena, struct name_fit, profile->name_count);
    for (size_t i = 0; i < profile->name_count; i++) {
        const struct name_weights *name = &conclusion.names[i];
        /* Once some fit, the rest are another program's or an older build's. */
        const double quality = name->taken > 0 ? name->fitting / name->taken : 0;
        names[i] =
            (struct name_fit){name->is_exact ? 1 : (float)quality, name->is_decoded || name->taken > 0, name->is_exact};
    }
    result->names = names;
}
