/*
 * A name may have several sets of counts, from statics, programs or builds that share it, and several bodies may have
 * that name. So each set goes to the body whose code it fits best:
 *
 *   1. Counts of a body's own shape are its own. In a fresh profile that settles nearly all.
 *   2. The other sets are tried on the bodies of their name, block by block (trial.c).
 *   3. Calls from those bodies lead to functions that are new, renamed or no longer inlined (callees.c).
 */
#include "layout/refit/refit.h"

#include <math.h>

#include "base/arith.h"
#include "layout/refit/flow.h"
#include "layout/refit/state.h"

/* Counts that fit worse than this are no guide. They must fit better where they could well be another function's. */
static const double least_likeness = 0.2;
static const double least_among_namesakes = 0.5;
static const double least_beside_exact = 0.7;
/* Offsets alone fit by chance far more often than blocks do. */
static const double least_without_shape = 0.9;

static struct block_counts entries_of(const struct refitter *refitter, uint32_t name)
{
    const struct block_counts named =
        block_counts_named(refitter->counts, refitter->request->profile->names[name].guid);
    return named.len && refitter->entries[named.functions - refitter->counts->functions].name != NO_INDEX
               ? named
               : (struct block_counts){0};
}

static uint32_t index_of(const struct refitter *refitter, const struct function_counts *counts)
{
    return (uint32_t)(counts - refitter->counts->functions);
}

/* Half the functions that a large program runs share a few parts in 10,000 of its work. */
static void mark_rare_entries(struct refitter *refitter, double total)
{
    enum { MANY_FUNCTIONS = 10000, ONE_PART_IN = 3000, MAGNITUDES = 128 };
    double by_magnitude[MAGNITUDES] = {0};
    for (size_t i = 0; i < refitter->counts->len; i++)
        by_magnitude[ilogb(refitter->entries[i].weight + 1)] += refitter->entries[i].weight;
    int magnitude = 0;
    for (double left = total / (double)ONE_PART_IN; magnitude + 1 < MAGNITUDES && by_magnitude[magnitude] <= left;)
        left -= by_magnitude[magnitude++];
    for (size_t i = 0; refitter->counts->len > MANY_FUNCTIONS && i < refitter->counts->len; i++)
        refitter->entries[i].is_rare = ilogb(refitter->entries[i].weight + 1) < magnitude;
}

static const struct callee_hint *find_hints(const struct refitter *refitter)
{
    struct arena *arena = refitter->runtime->arena;
    const struct program *program = refitter->program;
    const struct matches *matches = refitter->request->matches;
    struct callee_hint *hints = ARENA_ARRAY(arena, struct callee_hint, ANCHOR_COUNT);
    hints[0].is_elsewhere = true;
    for (size_t i = 0; i < program->referenced_count; i++)
        if (program->referenced[i]->definition == NO_INDEX)
            hints[referent_of_symbol(name_str(program->referenced[i])).anchor].is_elsewhere = true;
    struct sketch sketch = {0};
    for (size_t i = 0; i < refitter->counts->len; i++) {
        const struct function_counts *counts = &refitter->counts->functions[i];
        const struct entry_state *entry = &refitter->entries[i];
        if (entry->name == NO_INDEX || counts->basis != BASIS_TIME)
            continue;
        const struct index_span found = bucket(&matches->by_name, entry->name);
        if (found.len)
            hints[referent_of_symbol(name_str(program->functions[matches->items[found.items[0]].function].name)).anchor]
                .samples += (float)(entry->weight / (double)BYTES_PER_SAMPLE + (counts->call_count > 0));
        for (size_t k = 0, count = unpack_sketch(&sketch, arena, counts->sketch) ? sketch.blocks.len : 0; k < count;
             k++)
            hints[sketch.blocks.items[k].anchor].callers++;
    }
    return hints;
}

/* Returns the profile's samples for each unit of weight. */
static double weigh_entries(struct refitter *refitter)
{
    static const double bytes_per_least_entry = 1e8;
    struct arena *arena = refitter->runtime->arena;
    const struct profile *profile = refitter->request->profile;
    const struct matches *matches = refitter->request->matches;
    bool *has_samples = ARENA_ARRAY(arena, bool, profile->name_count);
    double samples = 0;
    for (size_t i = 0; i < profile->node_count; i++) {
        has_samples[profile->nodes[i].name] |= profile->nodes[i].total > 0;
        if (profile->nodes[i].kind == NODE_CONTEXT)
            has_samples[profile->nodes[profile->nodes[i].parent].name] = true;
        samples += (double)profile->bodies[i].sum;
    }
    double total = 0;
    for (size_t i = 0; i < refitter->counts->len; i++) {
        const struct function_counts *counts = &refitter->counts->functions[i];
        const uint32_t name = map_get(&profile->name_by_guid, counts->guid);
        /* An alias has the same counts again, and no record. */
        refitter->entries[i] =
            (struct entry_state){name != NO_INDEX && has_samples[name] ? name : NO_INDEX, .winner = NO_INDEX};
        if (refitter->entries[i].name == NO_INDEX)
            continue;
        total += refitter->entries[i].weight = fmin(weight_of_counts(counts), 0x1p100);
        const struct index_span found = bucket(&matches->by_name, name);
        refitter->is_timed |= counts->basis == BASIS_TIME;
        refitter->has_orphans |= !found.len && !matches->is_external[name];
    }
    mark_rare_entries(refitter, total);
    refitter->context = (struct trial_context){refitter->counts, refitter->is_timed ? find_hints(refitter) : NULL};
    refitter->least_entries = whole_count(total / bytes_per_least_entry);
    return total > 0 ? samples / total : 0;
}

static int compare_counts(const void *left, const void *right)
{
    return compare_function_counts(left, right);
}

static void find_exact_of_name(const struct unit_visit *visit, struct block_counts named, bool has_rivals)
{
    enum { MAX_OF_ONE_SHAPE = 16 };
    struct refit_unit *unit = visit->unit;
    size_t first = 0;
    BISECT(first, named.len, named.functions[first].shape < unit->shape);
    if (first == named.len || named.functions[first].shape != unit->shape)
        return;
    struct sketch sketch = {0};
    const struct function_counts *own = NULL;
    if (has_rivals && sketch_code(&sketch, visit->scratch, &visit->source)) {
        struct buffer packed = buffer_in(visit->scratch);
        pack_sketch(&packed, &sketch);
        const struct function_counts key = {named.functions->guid, unit->shape, .basis = named.functions[first].basis,
                                            .sketch = buffer_bytes(&packed)};
        own = bsearch(&key, named.functions, named.len, sizeof key, compare_counts);
    }
    if (own)
        VEC_PUSH(visit->arena, unit->trials, (struct trial){index_of(visit->refitter, own), SAME_SKETCH});
    for (size_t i = first; i < named.len && i < first + MAX_OF_ONE_SHAPE && named.functions[i].shape == unit->shape;
         i++)
        if (&named.functions[i] != own && has_shape(&named.functions[i]))
            VEC_PUSH(visit->arena, unit->trials,
                     (struct trial){index_of(visit->refitter, &named.functions[i]), SAME_SHAPE});
}

static void find_exact(const struct unit_visit *visit)
{
    const struct matches *matches = visit->refitter->request->matches;
    const struct index_span found = bucket(&matches->by_body, visit->unit->body);
    visit->unit->is_decoded = shape_of_code(&visit->unit->shape, &visit->source);
    for (size_t i = 0; visit->unit->is_decoded && i < found.len; i++) {
        const uint32_t name = matches->items[found.items[i]].name;
        find_exact_of_name(visit, entries_of(visit->refitter, name), bucket(&matches->by_name, name).len > 1);
    }
}

static bool has_exact(const struct refitter *refitter, uint32_t body)
{
    for (size_t i = refitter->unit_by_body[body]; i < refitter->units.len && refitter->units.items[i].body == body; i++)
        for (size_t k = 0; k < refitter->units.items[i].trials.len; k++)
            if (refitter->units.items[i].trials.items[k].standing >= SAME_SHAPE &&
                refitter->units.items[i].trials.items[k].is_taken)
                return true;
    return false;
}

static double least_standing(const struct refitter *refitter, const struct refit_unit *unit, uint32_t entry)
{
    if (!has_shape(&refitter->counts->functions[entry]))
        return least_without_shape;
    if (has_exact(refitter, unit->body))
        return least_beside_exact;
    const uint32_t name = refitter->entries[entry].name;
    const bool is_alone =
        bucket(&refitter->request->matches->by_name, name).len == 1 && entries_of(refitter, name).len == 1;
    return is_alone ? least_likeness : least_among_namesakes;
}

/* Equal bodies, such as copies of a static in a header, share their counts. */
static void settle_trials(struct refitter *refitter)
{
    for (const struct refit_unit *unit = refitter->units.items; unit < VEC_END(refitter->units); unit++)
        for (const struct trial *trial = unit->trials.items; trial < VEC_END(unit->trials); trial++)
            if (trial->standing > refitter->entries[trial->entry].best) {
                refitter->entries[trial->entry].best = trial->standing;
                refitter->entries[trial->entry].winner = unit->body;
            }
    for (const struct refit_unit *unit = refitter->units.items; unit < VEC_END(refitter->units); unit++) {
        for (struct trial *trial = unit->trials.items; trial < VEC_END(unit->trials); trial++) {
            struct entry_state *entry = &refitter->entries[trial->entry];
            const bool is_best =
                trial->standing >= entry->best || (entry->winner == unit->body && entry->best < SAME_SHAPE);
            trial->is_taken = is_best && (trial->standing >= SAME_SHAPE ||
                                          trial->standing >= least_standing(refitter, unit, trial->entry));
            entry->is_taken |= trial->is_taken;
            if (trial->is_taken)
                entry->quality = fmax(entry->quality, trial->standing >= SAME_SHAPE ? 1 : trial->result.quality);
        }
    }
}

static bool calls_orphan(const struct refitter *refitter, const struct function_counts *counts)
{
    const struct matches *matches = refitter->request->matches;
    for (size_t i = 0; refitter->has_orphans && i < counts->call_count; i++) {
        const uint32_t name = map_get(&refitter->request->profile->name_by_guid, counts->calls[i].callee);
        if (name != NO_INDEX && !bucket(&matches->by_name, name).len && !matches->is_external[name])
            return true;
    }
    return false;
}

static bool needs_trial(const struct refitter *refitter, const struct trial *exact)
{
    const struct function_counts *counts = &refitter->counts->functions[exact->entry];
    return exact->is_taken && (counts->basis != BASIS_RUNS ||
                               (!refitter->entries[exact->entry].is_rare && calls_orphan(refitter, counts)));
}

enum { MAX_TRIALS = 8, MAX_CONSIDERED = 256 };

struct shortlist {
    uint32_t entries[MAX_TRIALS];
    uint64_t gaps[MAX_TRIALS];
    size_t len;
};

/* The free entries of the unit's names that are nearest to it in size. */
static struct shortlist shortlist_for(const struct refitter *refitter, const struct refit_unit *unit)
{
    const struct matches *matches = refitter->request->matches;
    const struct index_span found = bucket(&matches->by_body, unit->body);
    const uint64_t size = refitter->program->functions[unit->function].size;
    struct shortlist list = {0};
    for (size_t i = 0; i < found.len; i++) {
        const struct block_counts named = entries_of(refitter, matches->items[found.items[i]].name);
        for (size_t k = 0; k < named.len && k < MAX_CONSIDERED; k++) {
            const uint32_t entry = index_of(refitter, &named.functions[k]);
            struct cursor sketch = cursor_over(named.functions[k].sketch);
            if (refitter->entries[entry].is_taken || refitter->entries[entry].is_rare ||
                (!sketch.bytes.len && has_shape(&named.functions[k])))
                continue;
            const uint64_t old_size = cursor_uleb(&sketch);
            const uint64_t gap = max_u64(size, old_size) - min_u64(size, old_size);
            size_t at = list.len < MAX_TRIALS ? list.len++ : MAX_TRIALS;
            for (; at && list.gaps[at - 1] > gap; at--) {
                if (at < MAX_TRIALS) {
                    list.entries[at] = list.entries[at - 1];
                    list.gaps[at] = list.gaps[at - 1];
                }
            }
            if (at < MAX_TRIALS) {
                list.entries[at] = entry;
                list.gaps[at] = gap;
            }
        }
    }
    return list;
}

static void try_others(const struct unit_visit *visit)
{
    const struct refitter *refitter = visit->refitter;
    struct refit_unit *unit = visit->unit;
    const struct sketch_graph *graph = graph_of_unit(visit);
    for (struct trial *trial = unit->trials.items; graph && trial < VEC_END(unit->trials); trial++) {
        if (needs_trial(refitter, trial))
            trial->result =
                try_counts(visit->arena, &refitter->context, graph, &refitter->counts->functions[trial->entry], true);
    }
    const struct shortlist list = graph ? shortlist_for(refitter, unit) : (struct shortlist){0};
    for (size_t i = 0; i < list.len; i++) {
        const struct trial_result result =
            try_counts(visit->arena, &refitter->context, graph, &refitter->counts->functions[list.entries[i]], false);
        VEC_PUSH(visit->arena, unit->trials, (struct trial){list.entries[i], result.likeness, true, .result = result});
    }
}

static void fit_by_name(struct refitter *refitter)
{
    const struct matches *matches = refitter->request->matches;
    for (const struct match *match = matches->items; match < matches->items + matches->len; match++)
        if (refitter->unit_by_body[match->body] == NO_INDEX && entries_of(refitter, match->name).len)
            add_units(refitter, match->body);
    visit_units(refitter, find_exact);
    settle_trials(refitter);
    for (struct refit_unit *unit = refitter->units.items; unit < VEC_END(refitter->units); unit++) {
        unit->is_due = unit->is_decoded && shortlist_for(refitter, unit).len;
        for (size_t i = 0; i < unit->trials.len; i++)
            unit->is_due |= needs_trial(refitter, &unit->trials.items[i]);
    }
    visit_units(refitter, try_others);
    settle_trials(refitter);
}

struct amendments *refit_counts(const struct runtime *runtime, const struct refit_request *request)
{
    const struct program *program = request->program;
    if (!request->profile->blocks.len)
        return NULL;
    struct runtime passing = *runtime;
    passing.arena = arena_new();
    struct refitter refitter = {
        .runtime = &passing,
        .request = request,
        .program = program,
        .counts = &request->profile->blocks,
        .entries = ARENA_ARRAY(passing.arena, struct entry_state, request->profile->blocks.len),
        .copies = BUCKETS_BY(passing.arena, program->function_count, program->functions, program->function_count, body),
        .unit_by_body = new_index_array(passing.arena, program->function_count),
        .result = ARENA_NEW(runtime->arena, struct amendments),
        .arena = runtime->arena};
    const double samples_per_weight = weigh_entries(&refitter);
    fit_by_name(&refitter);
    follow_calls(&refitter);
    draw_amendments(&refitter, samples_per_weight);
    arena_free(passing.arena);
    return refitter.result;
}
