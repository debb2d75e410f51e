/*
 * A function may have no counts because it is new, was inlined before, or has another name now. Its callers show that
 * it runs, and what they called from the same place shows what it was. Its own calls may then lead to more.
 */
#include "base/arith.h"

#include <assert.h>

#include "layout/refit/state.h"

static const double least_for_renaming = 0.6;

static bool is_orphan(const struct refitter *refitter, uint32_t entry)
{
    const struct entry_state *state = &refitter->entries[entry];
    const struct matches *matches = refitter->request->matches;
    return state->name != NO_INDEX && !state->is_taken && !matches->is_external[state->name] &&
           !bucket(&matches->by_name, state->name).len;
}

static bool has_own_counts(const struct refitter *refitter, uint32_t body)
{
    const struct refit_unit *end = VEC_END(refitter->units);
    const uint32_t first = refitter->unit_by_body[body];
    for (const struct refit_unit *unit = first == NO_INDEX ? end : &refitter->units.items[first];
         unit < end && unit->body == body; unit++)
        for (size_t i = 0; i < unit->trials.len; i++)
            if (unit->trials.items[i].is_taken)
                return true;
    return false;
}

/* One that is too rare to be tried still has its record. */
static bool is_counted(const struct refitter *refitter, uint32_t body)
{
    const struct matches *matches = refitter->request->matches;
    const struct index_span found = bucket(&matches->by_body, body);
    for (size_t i = 0; i < found.len; i++) {
        const struct match *match = &matches->items[found.items[i]];
        if (match->kind == MATCH_EXACT && bucket(&matches->by_name, match->name).len == 1 &&
            block_counts_named(refitter->counts, refitter->request->profile->names[match->name].guid).len)
            return true;
    }
    return has_own_counts(refitter, body);
}

static void note_call(struct refitter *refitter, const struct fitted_call *call, uint32_t caller_entry)
{
    const struct function *callee = &refitter->program->functions[call->callee];
    if (callee->is_fragment || callee->is_ifunc || is_counted(refitter, callee->body))
        return;
    if (refitter->unit_by_body[callee->body] == NO_INDEX)
        add_units(refitter, callee->body);
    for (size_t i = refitter->unit_by_body[callee->body];
         i < refitter->units.len && refitter->units.items[i].body == callee->body; i++) {
        struct refit_unit *unit = &refitter->units.items[i];
        unit->is_due = true;
        accumulate(&unit->entries, call->count);
        if (call->count > unit->heaviest_call) {
            unit->heaviest_call = call->count;
            unit->caller_entry = caller_entry;
            unit->old_callee = call->old_callee;
        }
    }
}

static void note_calls(struct refitter *refitter, size_t index)
{
    /* More units may move this one. */
    const struct refit_unit unit = refitter->units.items[index];
    for (const struct trial *trial = unit.trials.items; trial < VEC_END(unit.trials); trial++)
        for (size_t i = 0; trial->is_taken && i < trial->result.call_count; i++)
            note_call(refitter, &trial->result.calls[i], trial->entry == NO_INDEX ? unit.caller_entry : trial->entry);
}

static void try_callee(const struct unit_visit *visit)
{
    const struct refitter *refitter = visit->refitter;
    struct refit_unit *unit = visit->unit;
    const struct sketch_graph *graph = graph_of_unit(visit);
    if (!graph)
        return;
    unit->is_decoded = shape_of_code(&unit->shape, &visit->source);
    if (!unit->is_decoded)
        return;
    const struct block_counts named = block_counts_named(refitter->counts, unit->old_callee);
    const uint32_t entry = named.len ? (uint32_t)(named.functions - refitter->counts->functions) : NO_INDEX;
    struct trial trial = {entry};
    if (entry != NO_INDEX && is_orphan(refitter, entry))
        trial.result = try_counts(visit->arena, &refitter->context, graph, named.functions,
                                  named.functions->shape == unit->shape && !named.functions->sketch.len);
    trial.standing = trial.result.likeness;
    if (trial.standing >= least_for_renaming)
        VEC_PUSH(visit->arena, unit->trials, trial);
    if (!unit->entries)
        return;
    const struct function_counts *caller =
        unit->caller_entry == NO_INDEX ? NULL : &refitter->counts->functions[unit->caller_entry];
    VEC_PUSH(visit->arena, unit->trials,
             (struct trial){NO_INDEX, .result = try_as_callee(visit->arena, &refitter->context, graph,
                                                              caller && caller->basis == BASIS_RUNS ? caller : NULL,
                                                              unit->entries)});
}

/* Of the trials that try_callee added, takes the first that it can. */
static void settle_callee(struct refitter *refitter, struct refit_unit *unit, size_t first)
{
    assert(refitter->entries);
    for (struct trial *trial = VEC_AT(unit->trials, first); trial < VEC_END(unit->trials); trial++) {
        struct entry_state *entry = trial->entry == NO_INDEX ? NULL : &refitter->entries[trial->entry];
        if (entry && entry->is_taken && entry->winner != unit->body)
            continue;
        if (entry && !entry->is_taken)
            VEC_PUSH(refitter->arena, refitter->result->added,
                     (struct match){entry->name, unit->body, unit->function, MATCH_CODE});
        if (entry)
            *entry = (struct entry_state){entry->name,     entry->weight, trial->result.quality,
                                          trial->standing, unit->body,    .is_taken = true};
        else if (unit->caller_entry != NO_INDEX && unit == &refitter->units.items[refitter->unit_by_body[unit->body]])
            refitter->entries[unit->caller_entry].quality += trial->result.quality;
        trial->is_taken = true;
        return;
    }
}

/* What is only called through pointers can be known by its size, and then by its code. */
static void seek_by_size(struct refitter *refitter)
{
    enum { LEAST_SIZE = 48, MAX_CANDIDATES = 32 };
    struct arena *arena = refitter->runtime->arena;
    struct map entry_by_size = map_in(arena);
    for (uint32_t i = 0; i < refitter->counts->len; i++) {
        struct cursor sketch = cursor_over(refitter->counts->functions[i].sketch);
        const uint64_t size = cursor_uleb(&sketch);
        if (size >= LEAST_SIZE && is_orphan(refitter, i) && !refitter->entries[i].is_rare &&
            refitter->entries[map_intern(&entry_by_size, size, i)].weight < refitter->entries[i].weight)
            map_set(&entry_by_size, size, i);
    }
    uint32_t *tries = ARENA_ARRAY(arena, uint32_t, refitter->counts->len);
    for (uint32_t i = 0; entry_by_size.len && i < refitter->program->function_count; i++) {
        const struct function *function = &refitter->program->functions[i];
        const uint32_t entry = function->body == i ? map_get(&entry_by_size, function->size) : NO_INDEX;
        if (entry == NO_INDEX || function->is_fragment || refitter->unit_by_body[i] != NO_INDEX ||
            bucket(&refitter->request->matches->by_body, i).len || tries[entry]++ >= MAX_CANDIDATES)
            continue;
        add_units(refitter, i);
        for (size_t k = refitter->unit_by_body[i]; k < refitter->units.len; k++)
            refitter->units.items[k].caller_entry = entry;
    }
}

static void try_by_shape(const struct unit_visit *visit)
{
    struct refit_unit *unit = visit->unit;
    const struct function_counts *counts = &visit->refitter->counts->functions[unit->caller_entry];
    if (!shape_of_code(&unit->shape, &visit->source) || unit->shape != counts->shape)
        return;
    unit->old_callee = counts->guid;
    try_callee(visit);
}

/* Visits the units that are due, and notes the calls of those that get counts. */
static void run_wave(struct refitter *refitter, void (*visit)(const struct unit_visit *visit), bool is_last)
{
    const size_t count = refitter->units.len;
    uint32_t *firsts = new_index_array(refitter->runtime->arena, count);
    for (size_t i = 0; i < count; i++) {
        struct refit_unit *unit = &refitter->units.items[i];
        /* A guess at so little is not worth the room that it would take. */
        unit->is_due &= !unit->entries || unit->old_callee || unit->entries >= refitter->least_entries;
        firsts[i] = unit->is_due ? (uint32_t)unit->trials.len : NO_INDEX;
    }
    visit_units(refitter, visit);
    for (size_t i = 0; i < count; i++)
        if (firsts[i] != NO_INDEX)
            settle_callee(refitter, &refitter->units.items[i], firsts[i]);
    for (size_t i = 0; !is_last && i < count; i++)
        if (firsts[i] != NO_INDEX)
            note_calls(refitter, i);
}

/* A function that is gone, but whose blocks were found in its callers, lives on in the one that called it most. */
static void adopt_inlined(struct refitter *refitter)
{
    uint64_t *most_calls = ARENA_ARRAY(refitter->runtime->arena, uint64_t, refitter->counts->len);
    for (const struct refit_unit *unit = refitter->units.items; unit < VEC_END(refitter->units); unit++) {
        for (const struct trial *trial = unit->trials.items; trial < VEC_END(unit->trials); trial++) {
            for (size_t i = 0; trial->is_taken && i < trial->result.inlined_count; i++) {
                const struct inlined_call *call = &trial->result.inlined[i];
                if (!is_orphan(refitter, call->entry) || call->count <= most_calls[call->entry])
                    continue;
                most_calls[call->entry] = call->count;
                refitter->entries[call->entry].quality = (double)call->quality;
                refitter->entries[call->entry].winner = unit->body;
            }
        }
    }
    for (struct entry_state *entry = refitter->entries; entry < refitter->entries + refitter->counts->len; entry++) {
        if (!most_calls[entry - refitter->entries])
            continue;
        entry->is_taken = true;
        VEC_PUSH(refitter->arena, refitter->result->added,
                 (struct match){entry->name, entry->winner, entry->winner, MATCH_INLINED});
    }
}

void follow_calls(struct refitter *refitter)
{
    enum { MAX_WAVES = 4 };
    for (size_t i = 0, count = refitter->units.len; i < count; i++)
        note_calls(refitter, i);
    for (unsigned wave = 1; wave <= MAX_WAVES; wave++)
        run_wave(refitter, try_callee, wave == MAX_WAVES);
    if (!refitter->has_orphans)
        return;
    seek_by_size(refitter);
    run_wave(refitter, try_by_shape, false);
    run_wave(refitter, try_callee, true);
    adopt_inlined(refitter);
}
