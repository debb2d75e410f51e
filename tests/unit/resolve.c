#include "layout/match/calls.h"
#include "layout/match/suffix.h"
#include "text_profile.h"

static struct symbol_name *intern(struct name_pool *pool, struct str text)
{
    struct name_request request = {.text = text};
    names_intern(pool, unit_arena, &request, 1);
    return request.name;
}

/* An object for each word of `symbols`, with a local function so called. "puts" is undefined. */
static const struct program *program_of(const char *symbols)
{
    enum { MAX_FUNCTIONS = 8 };
    struct name_pool *pool = name_pool_new(unit_arena, MAX_FUNCTIONS);
    struct function *functions = ARENA_ARRAY(unit_arena, struct function, MAX_FUNCTIONS);
    struct section *sections = ARENA_ARRAY(unit_arena, struct section, MAX_FUNCTIONS);
    uint32_t count = 0;
    for (struct str rest = str_of(symbols); rest.len && count < MAX_FUNCTIONS; count++) {
        const struct symbol_name *name = intern(pool, str_take_word(&rest));
        sections[count] =
            (struct section){.object = count, .first_function = count, .function_count = 1, .leader = count};
        functions[count] = (struct function){.name = name,
                                             .section = count,
                                             .body = count,
                                             .is_local = true,
                                             .has_suffix = name->has_suffix,
                                             .is_fragment = is_fragment_name(name_str(name))};
    }
    const struct symbol_name **undefined = ARENA_NEW(unit_arena, const struct symbol_name *);
    *undefined = intern(pool, str_of("puts"));
    struct program *program = ARENA_NEW(unit_arena, struct program);
    *program = (struct program){.objects = ARENA_ARRAY(unit_arena, struct object, count),
                                .object_count = count,
                                .sections = sections,
                                .section_count = count,
                                .functions = functions,
                                .function_count = count,
                                .names = pool,
                                .referenced = undefined,
                                .referenced_count = 1};
    return program;
}

static struct resolver_args matched(const char *symbols, const char *profile)
{
    struct resolver_args args = {.program = program_of(symbols), .profile = profile_from(profile), .jobs = 1};
    args.matches = match_names(unit_arena, args.program, args.profile, 1);
    return args;
}

static const struct credits *credited(const char *symbols, const char *profile)
{
    const struct resolver_args args = matched(symbols, profile);
    return credit_samples(unit_arena, &args);
}

static uint64_t score_of(const struct credits *credits, size_t function)
{
    return evidence_of(credits, function)->score;
}

UNIT_TEST(a_stem_loses_only_a_compilers_suffixes)
{
    CU_ASSERT(str_is(name_stem(str_of("f.constprop.0.isra.0")), "f"));
    CU_ASSERT(str_is(name_stem(str_of("f.__uniq.12.llvm.34")), "f"));
    CU_ASSERT(str_is(name_stem(str_of("core..fmt..write")), "core..fmt..write"));
    CU_ASSERT(needs_text_to_match(str_of("f.llvm.34")));
    CU_ASSERT_FALSE(needs_text_to_match(str_of("f.isra.0")));
}

UNIT_TEST(suffixes_may_differ_on_either_side)
{
    const struct credits *credits =
        credited("f.llvm.222 g.part.0 h g.cold", "f.llvm.111:5:0\n 1: 5\ng:6:0\n 1: 6\nh.isra.0:7:0\n 1: 7\n");
    CU_ASSERT(score_of(credits, 0) == 5 && score_of(credits, 1) == 6 && score_of(credits, 2) == 7);
    CU_ASSERT_FALSE(evidence_of(credits, 3)->is_sampled);
}

UNIT_TEST(guids_and_demangled_names_match)
{
    CU_ASSERT_EQUAL(score_of(credited("f main", "0xdb956436e78dd5fa:5:0\n 1: 5\n"), 1), 5);
    const struct credits *credits = credited("_Z1fi _Z1fc", "f(char):5:0\n 1: 5\n");
    CU_ASSERT(score_of(credits, 0) == 0 && score_of(credits, 1) == 5);
}

UNIT_TEST(statics_of_one_name_share_its_samples)
{
    const struct credits *credits = credited("f f", "f:9:0\n 1: 9\n");
    CU_ASSERT(score_of(credits, 0) == 9 && score_of(credits, 1) == 9 && evidence_of(credits, 0)->is_ambiguous);
    CU_ASSERT(evidence_of(credits, 0)->samples == 5 && evidence_of(credits, 1)->samples == 4);
}

UNIT_TEST(every_sample_is_accounted_for)
{
    const struct credits *credits =
        credited("f", "f:3:0\n 1: 1\n 2: tiny:2\n  1: 2\nputs:4:0\n 1: 4\nold:8:0\n 1: 8\n");
    const uint64_t *samples = credits->samples_by_kind;
    CU_ASSERT(samples[SAMPLES_MATCHED] == 1 && samples[SAMPLES_INLINED] == 2);
    CU_ASSERT(samples[SAMPLES_EXTERNAL] == 4 && samples[SAMPLES_GONE] == 8 && credits->total_samples == 15);
    CU_ASSERT(credits->gone_count == 1 && credits->gone[0].guid == guid_of(str_of("old")));
}

static const char caller_and_callee[] = "[f]:10:1\n 1: 10\n[f:2 @ g]:500:5\n 1: 500\n";

UNIT_TEST(a_reference_credits_the_callee)
{
    struct resolver_args args = matched("f g", caller_and_callee);
    args.references = (struct references){&(struct reference){.from = 0, .to = 1}, 1};
    const struct credits *credits = credit_samples(unit_arena, &args);
    CU_ASSERT(score_of(credits, 0) == 10 && score_of(credits, 1) == 500);
}

UNIT_TEST(an_inlined_copy_credits_the_caller)
{
    struct resolver_args args = matched("f g", caller_and_callee);
    args.inlining = (struct inlining){&(struct inlined_copy){0, guid_of(str_of("g"))}, 1};
    const struct credits *credits = credit_samples(unit_arena, &args);
    CU_ASSERT(score_of(credits, 0) == 500 && score_of(credits, 1) == 0);
    CU_ASSERT_EQUAL(evidence_of(credits, 1)->count_elsewhere, 500);
}

UNIT_TEST(with_no_evidence_both_are_credited_but_samples_count_once)
{
    const struct credits *credits = credited("f g", caller_and_callee);
    CU_ASSERT(score_of(credits, 0) == 500 && score_of(credits, 1) == 500);
    CU_ASSERT(evidence_of(credits, 0)->samples == 10 && evidence_of(credits, 1)->samples == 500);
}

UNIT_TEST(a_call_seen_as_target_and_context_counts_once)
{
    const struct calls calls =
        profiled_calls(unit_arena, credited("f g", "[f]:10:1\n 2: 10 g:7\n[f:2 @ g]:500:5\n 1: 500\n"));
    CU_ASSERT_EQUAL_FATAL(calls.len, 1);
    CU_ASSERT(calls.items[0].caller == 0 && calls.items[0].callee == 1);
    CU_ASSERT(calls.items[0].count == 7 && calls.items[0].line == 2);
}
