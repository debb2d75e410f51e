#include "report/explain.h"

#include <inttypes.h>

#include "base/demangle.h"
#include "base/escape.h"
#include "base/guid.h"
#include "base/table.h"
#include "report/name_list.h"
#include "resolve/calls.h"
#include "resolve/suffix.h"

enum { NEIGHBOURS_SHOWN = 10 };

struct explainer {
    struct arena *arena;
    const struct findings *findings;
    const struct program *program;
    const struct plan *plan;
    struct calls calls;
    struct table table;
};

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

static const char *why(const struct explainer *explainer, uint32_t index)
{
    const struct policy *policy = &explainer->findings->policy;
    const struct verdict *verdict = &explainer->findings->verdicts[index];
    const bool has_attribute =
        explainer->program->functions[index].attribute != ATTRIBUTE_NONE && !policy->ignore_attributes;
    switch (verdict->reason) {
    case REASON_RULE:
    case REASON_KEPT: {
        const struct rule *rule = &policy->rules.items[verdict->rule];
        return arena_printf(explainer->arena, "%s:%zu matches it with '%s'", rule->path, rule->line, rule->glob);
    }
    case REASON_ATTRIBUTE:
        return verdict->heat == HEAT_HOT
                   ? "its section prefix shows the hot attribute, which beats the profile"
                   : "its section prefix shows the cold attribute, and the profile does not make it hot";
    case REASON_PROFILE:
        if (verdict->heat == HEAT_HOT)
            return has_attribute ? "its count reaches the hot threshold, which beats its attribute"
                                 : "its count reaches the hot threshold";
        return verdict->heat == HEAT_COLD ? "its count is at most the cold threshold"
                                          : "the profile makes it neither hot nor cold";
    case REASON_FRAGMENT:
        return "the compiler split it off as the cold part of another function";
    case REASON_BUDGET:
        return verdict->heat == HEAT_HOT ? "it is among the code that covers the most samples within the budget"
                                         : "other code covers more samples within the budget";
    case REASON_OVERRIDDEN:
        return "it is weak, and another object has the definition that will be linked";
    case REASON_UNSAMPLED:
        break;
    }
    if (verdict->heat == HEAT_NEUTRAL)
        return "it has no samples, which alone does not show that it never runs";
    return policy->is_accurate ? "the profile does not mention it, and --accurate was given"
                               : "the profile's symbol list names it, and nothing else in the profile does";
}

static void explain_place(struct explainer *explainer, uint32_t index)
{
    static const char *const regions[REGION_COUNT] = {"goes with the hot code", "follows the hot code",
                                                      "stays with the ordinary code", "goes with the cold code"};
    const struct program *program = explainer->program;
    const struct function *function = &program->functions[index];
    const struct section *section = &program->sections[function->section];
    struct buffer name = buffer_in(explainer->arena);
    fact(explainer, "defined in", "%s, section %s, %" PRIu64 " bytes", object_of(program, function)->label,
         section_name(section, &name), function->size);
    fact(explainer, "placement", "%s%s",
         section->kind == SECTION_USER ? "a user section is never moved" : "its section ",
         section->kind == SECTION_USER ? "" : regions[explainer->plan->placements[function->section].region]);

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
    static const char *const kinds[] = {
        [MATCH_EXACT] = "exactly", [MATCH_SUFFIX] = "apart from a suffix", [MATCH_DEMANGLED] = "once demangled"};
    const struct findings *findings = explainer->findings;
    const struct evidence *evidence = evidence_of(findings->credits, index);
    const struct matches *matches = findings->credits->sources.matches;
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

struct neighbour {
    uint32_t body;
    uint64_t count;
};

struct neighbours {
    VEC_FIELDS(struct neighbour);
};

static int compare_neighbours(const void *left, const void *right)
{
    const struct neighbour *a = left;
    const struct neighbour *b = right;
    return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->body, b->body);
}

static void list_neighbours(struct explainer *explainer, const char *label, struct neighbours *list)
{
    VEC_SORT(*list, compare_neighbours);
    for (size_t i = 0; i < list->len && i < NEIGHBOURS_SHOWN; i++) {
        const uint32_t body = list->items[i].body;
        fact(explainer, i ? "" : label, "%" PRIu64 "  %s (%s)", list->items[i].count,
             display_name(explainer->arena, explainer->program->functions[body].name->text),
             heat_name(explainer->findings->verdicts[body].heat));
    }
    if (list->len > NEIGHBOURS_SHOWN)
        fact(explainer, "", "and %zu more", list->len - NEIGHBOURS_SHOWN);
}

static void explain_calls(struct explainer *explainer, uint32_t body)
{
    struct neighbours callers = {0};
    struct neighbours callees = {0};
    for (size_t i = 0; i < explainer->calls.len; i++) {
        const struct call *call = &explainer->calls.items[i];
        if (call->callee == body)
            VEC_PUSH(explainer->arena, callers, (struct neighbour){call->caller, call->count});
        if (call->caller == body)
            VEC_PUSH(explainer->arena, callees, (struct neighbour){call->callee, call->count});
    }
    list_neighbours(explainer, "callers", &callers);
    list_neighbours(explainer, "callees", &callees);

    const struct profile *profile = explainer->findings->profile;
    const struct credits *credits = explainer->findings->credits;
    struct name_list absent = name_list_in(explainer->arena);
    struct map seen = map_in(explainer->arena);
    for (size_t i = 0; i < profile->counts[COUNT_CALL].len; i++) {
        const struct profile_count *call = &profile->counts[COUNT_CALL].items[i];
        const uint32_t owner = credits->places->nodes[call->node].owner;
        if (owner == NO_INDEX || bucket(&credits->sources.matches->by_name, call->name).len ||
            map_has(&seen, call->name))
            continue;
        if (credits->places->homes[bucket(&credits->places->homes_by_name, owner).items[0]].body == body) {
            map_set(&seen, call->name, 0);
            name_list_add_symbol(&absent, profile_name_text(explainer->arena, profile, call->name));
        }
    }
    if (absent.count)
        fact(explainer, "also calls", "%s (not defined in these inputs)", name_list_text(&absent));
}

/* The functions that hold copies of this one, by the profile's account and by the debug information's. */
static bool explain_hosts(struct explainer *explainer, uint64_t guid)
{
    const struct credits *credits = explainer->findings->credits;
    const struct profile *profile = credits->sources.profile;
    uint64_t *samples = ARENA_ARRAY(explainer->arena, uint64_t, explainer->program->function_count);
    bool *is_host = ARENA_ARRAY(explainer->arena, bool, explainer->program->function_count);
    for (size_t i = 0; i < profile->node_count; i++) {
        const struct node_place *place = &credits->places->nodes[i];
        if (profile->names[profile->nodes[i].name].guid != guid || place->fate != FATE_INLINED ||
            place->owner == NO_INDEX)
            continue;
        const struct index_span homes = bucket(&credits->places->homes_by_name, place->owner);
        for (size_t k = 0; k < homes.len; k++) {
            is_host[credits->places->homes[homes.items[k]].body] = true;
            accumulate(&samples[credits->places->homes[homes.items[k]].body], credits->node_samples[i] / homes.len);
        }
    }
    for (size_t i = 0; i < credits->sources.inlining.len; i++)
        if (credits->sources.inlining.copies[i].guid == guid)
            is_host[explainer->program->functions[credits->sources.inlining.copies[i].function].body] = true;

    struct neighbours hosts = {0};
    for (uint32_t body = 0; body < explainer->program->function_count; body++)
        if (is_host[body])
            VEC_PUSH(explainer->arena, hosts, (struct neighbour){body, samples[body]});
    list_neighbours(explainer, "inlined into", &hosts);
    return hosts.len > 0;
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

static void explain_function(struct explainer *explainer, struct buffer *out, uint32_t index)
{
    const struct function *function = &explainer->program->functions[index];
    const struct verdict *verdict = &explainer->findings->verdicts[index];
    fact(explainer, "class", "%s", heat_name(verdict->heat));
    fact(explainer, "reason", "%s: %s", reason_name(verdict->reason), why(explainer, index));
    explain_evidence(explainer, index);
    fact(explainer, "symbol", "%s, GUID 0x%" PRIx64, function->name->text, function->name->guid);
    explain_place(explainer, index);
    explain_calls(explainer, function->body);
    explain_hosts(explainer, function->name->guid);
    put_block(explainer, out, display_name(explainer->arena, function->name->text));
}

static bool explain_absent(struct explainer *explainer, struct buffer *out, const char *query, uint64_t guid)
{
    const struct credits *credits = explainer->findings->credits;
    const struct profile *profile = explainer->findings->profile;
    const uint32_t name = map_get(&profile->name_by_guid, guid);
    uint64_t samples = 0;
    for (size_t i = 0; i < profile->node_count; i++)
        if (profile->nodes[i].name == name && !credits->places->nodes[i].is_duplicate)
            accumulate(&samples, credits->node_samples[i]);
    fact(explainer, "symbol", "none in these inputs, GUID 0x%" PRIx64, guid);
    fact(explainer, "samples", "%" PRIu64 " (%.2f%% of the profile)", samples,
         percent_of(samples, credits->total_samples));
    if (!explain_hosts(explainer, guid)) {
        if (name == NO_INDEX)
            return false;
        fact(explainer, "status", "%s",
             credits->sources.matches->is_external[name]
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
static struct index_vec find_functions(const struct explainer *explainer, const char *query, uint64_t guid)
{
    const struct program *program = explainer->program;
    const struct matches *matches = explainer->findings->credits->sources.matches;
    struct index_vec found = {0};
    for (uint32_t i = 0; i < program->function_count; i++)
        if (program->functions[i].name->guid == guid)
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

bool put_explanation(struct buffer *out, const struct findings *findings, const struct plan *plan, const char *query)
{
    struct arena *arena = out->arena;
    struct explainer explainer = {
        arena, findings, findings->program, plan, profiled_calls(arena, findings->credits), table_new(arena, "ll")};
    uint64_t guid = 0;
    if (!parse_guid(str_of(query), &guid))
        guid = guid_of(str_of(query));
    const struct index_vec found = find_functions(&explainer, query, guid);
    struct map explained = map_in(arena);
    for (uint32_t i = 0; i < found.len; i++)
        if (map_intern(&explained, findings->program->functions[found.items[i]].body, i) == i)
            explain_function(&explainer, out, found.items[i]);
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
