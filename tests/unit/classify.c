#include "layout/classify/classify.h"
#include "unit.h"

enum { BUSY = 1000, WARM = 100, RARE = 10 };

static const struct policy usual = {.thresholds = {.hot = BUSY, .cold = RARE, .has_cold = true}};

static struct evidence sampled(uint64_t score)
{
    return (struct evidence){.score = score, .is_sampled = true, .is_named = true, .has_record = true};
}

static bool is_judged(enum heat heat, enum reason reason, struct function function, struct evidence evidence,
                      struct policy policy)
{
    const struct decision decision = judge(&function, &evidence, false, &policy);
    return decision.heat == heat && decision.reason == reason;
}

static const struct function plain = {.attribute = ATTRIBUTE_NONE};
static const struct function marked_hot = {.attribute = ATTRIBUTE_HOT};
static const struct function marked_cold = {.attribute = ATTRIBUTE_COLD};
static const struct evidence absent = {0};

UNIT_TEST(thresholds_are_inclusive)
{
    CU_ASSERT(is_judged(HEAT_HOT, REASON_PROFILE, plain, sampled(BUSY), usual));
    CU_ASSERT(is_judged(HEAT_NEUTRAL, REASON_PROFILE, plain, sampled(BUSY - 1), usual));
    CU_ASSERT(is_judged(HEAT_NEUTRAL, REASON_PROFILE, plain, sampled(RARE + 1), usual));
    CU_ASSERT(is_judged(HEAT_COLD, REASON_PROFILE, plain, sampled(RARE), usual));
}

UNIT_TEST(the_profile_beats_only_a_cold_attribute_and_only_when_hot)
{
    CU_ASSERT(is_judged(HEAT_HOT, REASON_ATTRIBUTE, marked_hot, sampled(RARE), usual));
    CU_ASSERT(is_judged(HEAT_HOT, REASON_ATTRIBUTE, marked_hot, absent, usual));
    CU_ASSERT(is_judged(HEAT_HOT, REASON_PROFILE, marked_cold, sampled(BUSY), usual));
    CU_ASSERT(is_judged(HEAT_COLD, REASON_ATTRIBUTE, marked_cold, sampled(WARM), usual));
}

UNIT_TEST(gcc_precedence_believes_any_sample)
{
    struct policy policy = usual;
    policy.precedence = PRECEDENCE_GCC;
    CU_ASSERT(is_judged(HEAT_COLD, REASON_PROFILE, marked_hot, sampled(RARE), policy));
    CU_ASSERT(is_judged(HEAT_NEUTRAL, REASON_PROFILE, marked_cold, sampled(WARM), policy));
    CU_ASSERT(is_judged(HEAT_HOT, REASON_ATTRIBUTE, marked_hot, absent, policy));
}

UNIT_TEST(absence_is_cold_only_when_it_is_known)
{
    struct policy accurate = usual;
    accurate.is_accurate = true;
    const struct evidence only_called = {.is_named = true};
    CU_ASSERT(is_judged(HEAT_NEUTRAL, REASON_UNSAMPLED, plain, absent, usual));
    CU_ASSERT(is_judged(HEAT_COLD, REASON_UNSAMPLED, plain, absent, accurate));
    CU_ASSERT(is_judged(HEAT_NEUTRAL, REASON_UNSAMPLED, plain, only_called, accurate));
    CU_ASSERT_EQUAL(judge(&plain, &absent, true, &usual).heat, HEAT_COLD);
    CU_ASSERT_EQUAL(judge(&plain, &only_called, true, &usual).heat, HEAT_NEUTRAL);
}

UNIT_TEST(counts_elsewhere_keep_a_function_from_being_cold)
{
    struct evidence called = sampled(RARE);
    called.incoming_calls = WARM;
    struct evidence inlined = sampled(RARE);
    inlined.count_elsewhere = BUSY;
    struct evidence on_many_stacks = sampled(RARE);
    on_many_stacks.calling_contexts = WARM;
    CU_ASSERT(is_judged(HEAT_NEUTRAL, REASON_PROFILE, plain, on_many_stacks, usual));
    CU_ASSERT(is_judged(HEAT_NEUTRAL, REASON_PROFILE, plain, called, usual));
    CU_ASSERT(is_judged(HEAT_NEUTRAL, REASON_PROFILE, plain, inlined, usual));
}

UNIT_TEST(a_fragment_is_always_cold)
{
    CU_ASSERT(is_judged(HEAT_COLD, REASON_FRAGMENT, (struct function){.is_fragment = true}, sampled(BUSY), usual));
}

/* The line of the rule that decides, or 0. */
static size_t deciding_line(const char *text, const char *symbol)
{
    struct rules rules = {0};
    struct buffer scratch = buffer_in(unit_arena);
    CU_ASSERT(rules_parse(&rules, unit_arena, unit_diag, "rules", str_of(text)));
    const uint32_t rule = rules_match(&rules, symbol, is_fragment_name(str_of(symbol)), &scratch);
    return rule == NO_INDEX ? 0 : rules.items[rule].line;
}

UNIT_TEST(the_last_matching_rule_wins)
{
    CU_ASSERT_EQUAL(deciding_line("hot f\ncold *\n", "f"), 2);
    CU_ASSERT_EQUAL(deciding_line("cold *\nhot f\nhot g*\n", "f"), 2);
    CU_ASSERT_EQUAL(deciding_line("hot f\n# note\n\nkeep f\n", "f"), 4);
    CU_ASSERT_EQUAL(deciding_line("hot _Z1fi\ncold f(int)\n", "_Z1fi"), 2);
    CU_ASSERT_EQUAL(deciding_line("hot f\ncold _Z1f*\n", "_Z1fi"), 2);
}

UNIT_TEST(a_rule_matches_whole_names)
{
    CU_ASSERT_EQUAL(deciding_line("hot pars\nhot arse\n", "parse"), 0);
    CU_ASSERT_EQUAL(deciding_line("hot \"f(int, char)\"  # quoted\n", "_Z1fic"), 1);
    CU_ASSERT_EQUAL(deciding_line("hot V::operator[](int)\n", "_ZN1VixEi"), 1);
}

UNIT_TEST(a_hot_rule_takes_a_fragment_only_by_name)
{
    CU_ASSERT_EQUAL(deciding_line("hot f*\n", "f.cold"), 0);
    CU_ASSERT_EQUAL(deciding_line("hot f.cold\n", "f.cold"), 1);
    CU_ASSERT_EQUAL(deciding_line("keep f*\n", "f.cold"), 1);
}

UNIT_TEST(a_bad_rule_names_its_line)
{
    struct rules rules = {0};
    CU_ASSERT_FALSE(rules_parse(&rules, unit_arena, unit_diag, "rules", str_of("hot f\ncold # f\n")));
    CU_ASSERT_STRING_EQUAL(unit_messages(), "hotcold: error: rules:2: expected a name or glob after 'cold'\n");
}
