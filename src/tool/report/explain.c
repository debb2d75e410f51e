#include "tool/report/explain.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/demangle.h"
#include "base/escape.h"
#include "base/guid.h"
#include "base/table.h"
#include "elf/dwarf/program_debug.h"
#include "layout/match/calls.h"
#include "layout/match/suffix.h"
#include "layout/summary/name_list.h"
#include "link/emit/layout_note.h"

/* Builds a table of facts about one function. */
struct explainer {
    struct arena *arena;
    const struct findings *findings;
    const struct program *program;
    const struct plan *plan;
    struct calls calls;
    struct table table;
    const struct block_outcome *blocks; /* or NULL */
    struct noted_calls changed;         /* by the link of a linked file */
    struct map function_by_guid;        /* if there are any */
};

enum { RELATED_SHOWN = 10 };

__attribute__((format(printf, 3, 4))) static void fact(struct explainer *explainer, const char *label,
                                                       const char *format, ...)
{
    struct buffer text = buffer_in(explainer->arena);
    va_list args;
    va_start(args, format);
    buffer_vprintf(&text, format, args);
    va_end(args);
    table_cell(&explainer->table, "%s", label);
    table_cell(&explainer->table, "%s", buffer_text(&text));
}

struct related_function {
    uint32_t body;
    uint64_t count;
};

struct related_functions {
    VEC_FIELDS(struct related_function);
};

static int compare_related(const void *left, const void *right)
{
    const struct related_function *a = left;
    const struct related_function *b = right;
    return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->body, b->body);
}

static void list_related(struct explainer *explainer, const char *label, struct related_functions *list)
{
    VEC_SORT(*list, compare_related);
    const int width = list->len ? snprintf(NULL, 0, "%" PRIu64, list->items[0].count) : 0;
    for (size_t i = 0; i < list->len && i < RELATED_SHOWN; i++) {
        const uint32_t body = list->items[i].body;
        fact(explainer, i ? "" : label, "%*" PRIu64 "  %s (%s)", width, list->items[i].count,
             display_name(explainer->arena, explainer->program->functions[body].name->text),
             heat_name(explainer->findings->decisions[body].heat));
    }
    if (list->len > RELATED_SHOWN)
        fact(explainer, "", "and %zu more", list->len - RELATED_SHOWN);
}

static void explain_calls(struct explainer *explainer, uint32_t body)
{
    struct related_functions callers = {0};
    struct related_functions callees = {0};
    for (size_t i = 0; i < explainer->calls.len; i++) {
        const struct call *call = &explainer->calls.items[i];
        if (call->callee == body)
            VEC_PUSH(explainer->arena, callers, (struct related_function){call->caller, call->count});
        if (call->caller == body)
            VEC_PUSH(explainer->arena, callees, (struct related_function){call->callee, call->count});
    }
    list_related(explainer, "callers", &callers);
    list_related(explainer, "callees", &callees);

    const struct profile *profile = explainer->findings->profile;
    const struct credits *credits = explainer->findings->credits;
    struct name_list absent = name_list_in(explainer->arena);
    struct map seen = map_in(explainer->arena);
    for (size_t i = 0; i < profile->counts[COUNT_CALL].len; i++) {
        const struct profile_count *call = &profile->counts[COUNT_CALL].items[i];
        const uint32_t enclosing = credits->attribution->nodes[call->node].enclosing;
        if (enclosing == NO_INDEX || bucket(&credits->args.matches->by_name, call->name).len ||
            map_has(&seen, call->name))
            continue;
        if (credits->attribution->bodies[bucket(&credits->attribution->bodies_by_name, enclosing).items[0]].body ==
            body) {
            map_set(&seen, call->name, 0);
            name_list_add_symbol(&absent, profile_name_text(explainer->arena, profile, call->name));
        }
    }
    if (absent.count)
        fact(explainer, "also calls", "%s (inlined, or not in these inputs)", name_list_text(&absent));
}

/* The functions that hold inlined copies of it, by the profile and by debug information. False if there are none. */
static bool explain_inlined_copies(struct explainer *explainer, uint64_t guid)
{
    const struct credits *credits = explainer->findings->credits;
    const struct profile *profile = credits->args.profile;
    uint64_t *samples = ARENA_ARRAY(explainer->arena, uint64_t, explainer->program->function_count);
    bool *holds_copy = ARENA_ARRAY(explainer->arena, bool, explainer->program->function_count);
    for (size_t i = 0; i < profile->node_count; i++) {
        const struct node_attribution *attributed = &credits->attribution->nodes[i];
        if (profile->names[profile->nodes[i].name].guid != guid || attributed->kind != SAMPLES_INLINED ||
            attributed->enclosing == NO_INDEX)
            continue;
        const struct index_span bodies = bucket(&credits->attribution->bodies_by_name, attributed->enclosing);
        for (size_t k = 0; k < bodies.len; k++) {
            holds_copy[credits->attribution->bodies[bodies.items[k]].body] = true;
            accumulate(&samples[credits->attribution->bodies[bodies.items[k]].body],
                       credits->node_samples[i] / bodies.len);
        }
    }
    for (size_t i = 0; i < credits->args.inlining.len; i++)
        if (credits->args.inlining.copies[i].guid == guid)
            holds_copy[explainer->program->functions[credits->args.inlining.copies[i].function].body] = true;

    struct related_functions inliners = {0};
    for (uint32_t body = 0; body < explainer->program->function_count; body++)
        if (holds_copy[body])
            VEC_PUSH(explainer->arena, inliners, (struct related_function){body, samples[body]});
    list_related(explainer, "inlined into", &inliners);
    return inliners.len > 0;
}

static const char *why_by_profile(const struct explainer *explainer, uint32_t index)
{
    const struct policy *policy = &explainer->findings->policy;
    const enum heat heat = explainer->findings->decisions[index].heat;
    const enum attribute attribute =
        policy->ignore_attributes ? ATTRIBUTE_NONE : explainer->program->functions[index].attribute;
    if (heat == HEAT_HOT)
        return attribute == ATTRIBUTE_COLD ? "its count reaches the hot threshold, which beats its cold attribute"
                                           : "its count reaches the hot threshold";
    const char *finding = "its count is at most the cold threshold";
    if (heat == HEAT_NEUTRAL && !policy->thresholds.has_cold)
        finding = "its count is below the hot threshold";
    else if (heat == HEAT_NEUTRAL)
        finding = evidence_of(explainer->findings->credits, index)->score > policy->thresholds.cold
                      ? "its count lies between the thresholds"
                      : "its own count is cold, but its callers, contexts or inlined copies show that it runs more";
    return attribute == ATTRIBUTE_NONE
               ? finding
               : arena_printf(explainer->arena, "%s, and --precedence=gcc puts that before its attribute", finding);
}

static const char *why(const struct explainer *explainer, uint32_t index)
{
    const struct policy *policy = &explainer->findings->policy;
    const struct decision *decision = &explainer->findings->decisions[index];
    switch (decision->reason) {
    case REASON_RULE:
    case REASON_KEPT: {
        const struct rule *rule = &policy->rules.items[decision->rule];
        return arena_printf(explainer->arena, "%s:%zu matches it with '%s'", rule->path, rule->line, rule->glob);
    }
    case REASON_ATTRIBUTE:
        return decision->heat == HEAT_HOT
                   ? "its section prefix shows the hot attribute, which beats the profile"
                   : "its section prefix shows the cold attribute, and the profile does not make it hot";
    case REASON_PROFILE:
        return why_by_profile(explainer, index);
    case REASON_FRAGMENT:
        return "the compiler split it off as the cold part of another function";
    case REASON_BUDGET:
        return decision->heat == HEAT_HOT ? "it is among the code that covers the most samples within the budget"
                                          : "other code covers more samples within the budget";
    case REASON_OVERRIDDEN:
        return "it is weak, and another object has the definition that will be linked";
    case REASON_UNSAMPLED:
        break;
    }
    if (decision->heat == HEAT_NEUTRAL)
        return "it has no samples, which alone does not show that it never runs";
    return policy->is_accurate ? "the profile does not mention it, and --accurate was given"
                               : "the profile's symbol list names it, and nothing else in the profile does";
}

static const char *describe_placement(struct arena *arena, const struct section *section,
                                      const struct placement *placement)
{
    static const char *const regions[REGION_COUNT] = {
        [REGION_HOT] = "its section goes with the hot code",
        [REGION_WARM] = "its section follows the hot code",
        [REGION_ORDINARY] = "its section stays with the ordinary code",
        [REGION_COLD] = "its section goes with the cold code",
        [REGION_HELD] = "its section stays beside those that it is tied to",
    };
    if (section->kind == SECTION_USER)
        return "a user section is never moved";
    if (placement->hold)
        return arena_printf(arena, "its section is not moved, since %s", hold_text(placement->hold));
    if (placement->is_boot)
        return "it runs before the fast memory is filled, so its section stays out of that";
    if (placement->is_kept)
        return "a keep rule holds its section where it is";
    if (placement->region == REGION_ORDINARY && section->kind == SECTION_STARTUP_OR_EXIT)
        return "its section stays with the start-up and exit code";
    return section->kind == SECTION_SPLIT ? "its section stays in .text.split" : regions[placement->region];
}

static void explain_place(struct explainer *explainer, uint32_t index, const struct source_place *source)
{
    const struct program *program = explainer->program;
    const struct function *function = &program->functions[index];
    const struct section *section = &program->sections[function->section];
    struct buffer name = buffer_in(explainer->arena);
    fact(explainer, "defined in", "%s, section %s, %" PRIu64 " bytes", object_of(program, function)->label,
         section_name(section, &name), function->size);
    if (source->file)
        fact(explainer, "source", "%s:%" PRIu32, source->file, source->line);
    fact(explainer, "placement", "%s",
         describe_placement(explainer->arena, section, &explainer->plan->placements[function->section]));

    struct name_list aliases = name_list_in(explainer->arena);
    struct name_list copies = name_list_in(explainer->arena);
    for (size_t i = function->body; i < program->function_count; i++) {
        const struct function *other = &program->functions[i];
        if (other->body == function->body && i != index && other->section == function->section)
            name_list_add(&aliases, other->name->text);
        else if (other->body == function->body && i != index && other->name == function->name)
            name_list_add(&copies, object_of(program, other)->label);
    }
    if (aliases.count)
        fact(explainer, "aliases", "%s", name_list_text(&aliases));
    if (copies.count)
        fact(explainer, "copies in", "%s", name_list_text(&copies));
    fact(explainer, "attribute", "%s",
         function->attribute == ATTRIBUTE_HOT    ? "hot (section prefix)"
         : function->attribute == ATTRIBUTE_COLD ? "cold (section prefix)"
         : function->attribute_is_lost           ? "unknown in a linked file"
                                                 : "none");
}

static void explain_evidence(struct explainer *explainer, uint32_t index)
{
    static const char *const kinds[] = {[MATCH_EXACT] = "exactly",
                                        [MATCH_SUFFIX] = "apart from a suffix",
                                        [MATCH_DEMANGLED] = "once demangled",
                                        [MATCH_PATH] = "apart from its hash or parameters",
                                        [MATCH_CODE] = "by its code, though it was renamed",
                                        [MATCH_INLINED] = "by its code, which is inlined here now"};
    const struct findings *findings = explainer->findings;
    const struct evidence *evidence = evidence_of(findings->credits, index);
    const struct matches *matches = findings->credits->args.matches;
    fact(explainer, "count", "%" PRIu64 " (%s)", evidence->score,
         describe_thresholds(explainer->arena, &findings->policy.thresholds));
    if (evidence->is_sampled) {
        fact(explainer, "",
             "the largest of: entry count %" PRIu64 ", hottest line %" PRIu64 ", sum over call sites %" PRIu64,
             evidence->entry_count, evidence->max_body_count, evidence->call_sum);
        fact(explainer, "samples", "%" PRIu64 " (%.2f%% of the profile), %" PRIu64 " of them in inlined code",
             evidence->samples, percent_of(evidence->samples, findings->credits->total_samples),
             evidence->inlined_samples);
    }
    const struct index_span found = bucket(&matches->by_body, explainer->program->functions[index].body);
    for (size_t i = 0; i < found.len; i++) {
        const struct match *match = &matches->items[found.items[i]];
        fact(explainer, i ? "" : "matches", "%s, %s%s",
             profile_name_text(explainer->arena, findings->profile, match->name), kinds[match->kind],
             is_ambiguous(explainer->program, matches, match->name) ? "; ambiguous, as other functions match it too"
                                                                    : "");
    }
}

static void explain_fit(struct explainer *explainer, const struct body_fit *fit)
{
    if (fit && fit->fit == FIT_MATCHED)
        fact(explainer, "counts", "carried over from code that has changed; %.0f%% of them fit", 100 * fit->quality);
    else if (fit && fit->fit == FIT_TIMED)
        fact(explainer, "counts", "estimated from timer samples");
    else if (fit && fit->fit == FIT_CALLED && fit->shape_count)
        fact(explainer, "counts", "guessed, since the profile lacks it but code that ran calls it");
}

static void put_block(struct explainer *explainer, struct buffer *out, const char *title)
{
    if (out->len)
        buffer_put_char(out, '\n');
    put_printable(out, str_of(title));
    buffer_put_char(out, '\n');
    table_render(&explainer->table, out, "  ");
    explainer->table.cells.len = 0;
}

static const char *name_of_guid(const struct explainer *explainer, uint64_t guid)
{
    const uint32_t index = map_get(&explainer->function_by_guid, guid);
    return index == NO_INDEX ? arena_printf(explainer->arena, "0x%" PRIx64, guid)
                             : display_name(explainer->arena, explainer->program->functions[index].name->text);
}

/* The note knows a function by one of its names, and identical code may have been folded. */
static bool is_named_by(const struct explainer *explainer, uint32_t body, uint64_t guid)
{
    const uint32_t index = map_get(&explainer->function_by_guid, guid);
    return index != NO_INDEX && explainer->program->functions[index].body == body;
}

static void explain_changed_calls(struct explainer *explainer, uint32_t body)
{
    for (const struct noted_call *call = explainer->changed.items; call < VEC_END(explainer->changed); call++) {
        const char *how = !call->is_guarded  ? "inlined"
                          : call->is_inlined ? "inlined after a test of the target"
                                             : "called directly after a test of the target";
        if (is_named_by(explainer, body, call->caller))
            fact(explainer, "changed", "%s is %s, for the call that was at 0x%" PRIx32,
                 name_of_guid(explainer, call->callee), how, call->offset);
        else if (is_named_by(explainer, body, call->callee))
            fact(explainer, "changed", "in %s, it is %s", name_of_guid(explainer, call->caller), how);
    }
}

static void explain_function(struct explainer *explainer, struct buffer *out, uint32_t index,
                             const struct source_place *source)
{
    const struct function *function = &explainer->program->functions[index];
    const struct decision *decision = &explainer->findings->decisions[index];
    fact(explainer, "class", "%s", heat_name(decision->heat));
    fact(explainer, "reason", "%s: %s", reason_name(decision->reason), why(explainer, index));
    explain_evidence(explainer, index);
    fact(explainer, "symbol", "%s, GUID 0x%" PRIx64, function->name->text, symbol_guid(function->name));
    explain_place(explainer, index, source);
    if (explainer->blocks)
        fact(explainer, "blocks", "%s", describe_blocks(explainer->arena, explainer->blocks, function->body));
    explain_changed_calls(explainer, function->body);
    explain_fit(explainer, fit_of_body(explainer->findings->credits->args.amendments, function->body));
    explain_calls(explainer, function->body);
    explain_inlined_copies(explainer, symbol_guid(function->name));
    put_block(explainer, out, display_name(explainer->arena, function->name->text));
}

static bool explain_absent(struct explainer *explainer, struct buffer *out, const char *query, uint64_t guid)
{
    const struct credits *credits = explainer->findings->credits;
    const struct profile *profile = explainer->findings->profile;
    const uint32_t name = map_get(&profile->name_by_guid, guid);
    uint64_t samples = 0;
    for (size_t i = 0; i < profile->node_count; i++)
        if (profile->nodes[i].name == name && !credits->attribution->nodes[i].is_duplicate)
            accumulate(&samples, credits->node_samples[i]);
    fact(explainer, "symbol", "none in these inputs, GUID 0x%" PRIx64, guid);
    fact(explainer, "samples", "%" PRIu64 " (%.2f%% of the profile)", samples,
         percent_of(samples, credits->total_samples));
    if (!explain_inlined_copies(explainer, guid)) {
        if (name == NO_INDEX)
            return false;
        fact(explainer, "status", "%s",
             credits->args.matches->is_external[name]
                 ? "defined elsewhere: the inputs only refer to it"
                 : "gone: removed or renamed since the profile was made, or in another input");
    }
    put_block(explainer, out, name == NO_INDEX ? query : display_profile_name(explainer->arena, profile, name));
    return true;
}

static bool is_called_so(struct buffer *scratch, const char *symbol, const char *query)
{
    return strcmp(demangle(scratch, symbol, DEMANGLE_FULL), query) == 0 ||
           strcmp(demangle(scratch, symbol, DEMANGLE_NAME_ONLY), query) == 0;
}

/* Symbols with this GUID and those that the profile's name matched; failing those, demangled names and clones. */
static struct index_vec find_queried(const struct explainer *explainer, const char *query, uint64_t guid)
{
    const struct program *program = explainer->program;
    const struct matches *matches = explainer->findings->credits->args.matches;
    struct index_vec found = {0};
    for (uint32_t i = 0; i < program->function_count; i++)
        if (symbol_guid(program->functions[i].name) == guid)
            VEC_PUSH(explainer->arena, found, i);
    for (size_t i = 0; i < matches->len; i++)
        if (explainer->findings->profile->names[matches->items[i].name].guid == guid)
            VEC_PUSH(explainer->arena, found, matches->items[i].function);
    if (found.len)
        return found;
    struct buffer scratch = buffer_in(explainer->arena);
    for (uint32_t i = 0; i < program->function_count; i++)
        if (is_called_so(&scratch, program->functions[i].name->text, query) ||
            str_is(name_stem(name_str(program->functions[i].name)), query))
            VEC_PUSH(explainer->arena, found, i);
    return found;
}

static void explain_functions(struct explainer *explainer, struct buffer *out, struct diag *diag,
                              const struct index_vec *found)
{
    const struct program *program = explainer->program;
    bool *is_found = ARENA_ARRAY(explainer->arena, bool, program->function_count);
    for (size_t i = 0; i < found->len; i++)
        is_found[found->items[i]] = true;
    const struct source_place *sources =
        read_source_places(program_debug_new(explainer->arena, program, NULL, 1), diag, is_found);
    struct map explained = map_in(explainer->arena);
    for (uint32_t i = 0; i < found->len; i++)
        if (map_intern(&explained, program->functions[found->items[i]].body, i) == i)
            explain_function(explainer, out, found->items[i], &sources[found->items[i]]);
}

bool put_explanation(struct buffer *out, struct diag *diag, const struct findings *findings, const struct plan *plan,
                     const struct block_outcome *blocks, const char *query)
{
    struct arena *arena = out->arena;
    struct explainer explainer = {
        arena, findings, findings->program, plan, profiled_calls(arena, findings->credits), table_new(arena, "ll")};
    explainer.blocks = blocks;
    explainer.changed = findings->program->first_linked ? calls_from_note(arena, findings) : explainer.changed;
    explainer.function_by_guid = map_in(arena);
    for (uint32_t i = 0; explainer.changed.len && i < findings->program->function_count; i++)
        map_intern(&explainer.function_by_guid, symbol_guid(findings->program->functions[i].name), i);
    uint64_t guid = 0;
    if (!parse_guid(str_of(query), &guid))
        guid = guid_of(str_of(query));
    const struct index_vec found = find_queried(&explainer, query, guid);
    explain_functions(&explainer, out, diag, &found);
    if (found.len || explain_absent(&explainer, out, query, guid))
        return true;

    struct buffer scratch = buffer_in(arena);
    for (size_t i = 0; i < findings->profile->name_count; i++) {
        const struct profile_name *name = &findings->profile->names[i];
        explainer.table.cells.len = 0;
        if (name->text && is_called_so(&scratch, name->text, query))
            return explain_absent(&explainer, out, query, name->guid);
    }
    return false;
}
