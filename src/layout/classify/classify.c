#include "layout/classify/classify.h"

static struct decision decision(enum heat heat, enum reason reason)
{
    return (struct decision){heat, reason, NO_INDEX};
}

static enum heat heat_by_profile(const struct evidence *evidence, const struct thresholds *thresholds)
{
    if (!evidence->is_sampled)
        return HEAT_NEUTRAL;
    if (evidence->score >= thresholds->hot)
        return HEAT_HOT;
    /* Unlike clang, believe any count that says the function runs, even one outside its own records. */
    const uint64_t entries = max_u64(evidence->incoming_calls, evidence->calling_contexts);
    const uint64_t highest = max_u64(evidence->score, max_u64(entries, evidence->count_elsewhere));
    return thresholds->has_cold && highest <= thresholds->cold ? HEAT_COLD : HEAT_NEUTRAL;
}

struct decision judge(const struct function *function, const struct evidence *evidence, bool is_listed,
                      const struct policy *policy)
{
    if (function->is_fragment)
        return decision(HEAT_COLD, REASON_FRAGMENT);
    const enum attribute attribute = policy->ignore_attributes ? ATTRIBUTE_NONE : function->attribute;
    const enum heat by_profile = heat_by_profile(evidence, &policy->thresholds);
    if (policy->precedence == PRECEDENCE_GCC && evidence->is_sampled)
        return decision(by_profile, REASON_PROFILE);
    if (attribute == ATTRIBUTE_HOT)
        return decision(HEAT_HOT, REASON_ATTRIBUTE);
    if (by_profile == HEAT_HOT)
        return decision(HEAT_HOT, REASON_PROFILE);
    if (attribute == ATTRIBUTE_COLD)
        return decision(HEAT_COLD, REASON_ATTRIBUTE);
    if (evidence->is_sampled)
        return decision(by_profile, REASON_PROFILE);
    if (function->is_overridden)
        return decision(HEAT_NEUTRAL, REASON_OVERRIDDEN);
    const bool never_ran = !evidence->is_named && (policy->is_accurate || (is_listed && !evidence->has_record));
    return decision(never_ran ? HEAT_COLD : HEAT_NEUTRAL, REASON_UNSAMPLED);
}

static struct decision decision_by_rule(const struct rules *rules, uint32_t rule)
{
    const enum rule_action action = rules->items[rule].action;
    if (action == RULE_KEEP)
        return (struct decision){HEAT_NEUTRAL, REASON_KEPT, rule};
    return (struct decision){action == RULE_HOT ? HEAT_HOT : HEAT_COLD, REASON_RULE, rule};
}

/* By body. A rule for one name holds for its aliases too: the last line that matches any of them wins. */
static const uint32_t *match_rules(struct arena *arena, const struct program *program, const struct rules *rules)
{
    uint32_t *matched = new_index_array(arena, program->function_count);
    struct buffer scratch = buffer_in(arena);
    for (size_t i = 0; i < program->function_count; i++) {
        const struct function *function = &program->functions[i];
        const bool is_copy = function->body != i && function->name == program->functions[function->body].name;
        if (!is_copy)
            matched[function->body] = later_rule(
                matched[function->body], rules_match(rules, function->name->text, function->is_fragment, &scratch));
    }
    return matched;
}

const struct decision *classify(struct arena *arena, const struct credits *credits, const struct policy *policy)
{
    const struct program *program = credits->args.program;
    struct decision *decisions = ARENA_ARRAY(arena, struct decision, program->function_count);
    const uint32_t *rule_by_body = policy->rules.len ? match_rules(arena, program, &policy->rules) : NULL;
    for (size_t i = 0; i < program->function_count; i++) {
        const struct function *function = &program->functions[i];
        if (rule_by_body && rule_by_body[function->body] != NO_INDEX)
            decisions[i] = decision_by_rule(&policy->rules, rule_by_body[function->body]);
        else
            decisions[i] =
                judge(function, evidence_of(credits, i), credits->args.matches->is_listed[function->body], policy);
    }
    return decisions;
}

const char *heat_name(enum heat heat)
{
    return heat == HEAT_HOT ? "hot" : heat == HEAT_COLD ? "cold" : "neutral";
}

const char *reason_name(enum reason reason)
{
    static const char *const names[] = {
        [REASON_UNSAMPLED] = "unsampled", [REASON_RULE] = "rule",
        [REASON_KEPT] = "kept",           [REASON_ATTRIBUTE] = "attribute",
        [REASON_PROFILE] = "profile",     [REASON_FRAGMENT] = "fragment",
        [REASON_BUDGET] = "budget",       [REASON_OVERRIDDEN] = "overridden",
    };
    return names[reason];
}
