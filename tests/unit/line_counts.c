#include "layout/blocks/line_counts.h"
#include "text_profile.h"

enum { FIRST_LINE = 100, MAX_DEPTH = 3, MAX_INSTRUCTIONS = 16 };

/* "f:3.2", where the discriminator is as stored. A line of "?" is DWARF's line 0. */
static struct inline_frame parse_frame(struct str text)
{
    const size_t colon = str_find(text, ':');
    const size_t dot = str_find_last(text, '.');
    uint64_t line = 0;
    uint64_t discriminator = 0;
    const bool has_line = parse_decimal(str_from(str_head(text, dot), colon + 1), &line);
    if (dot < text.len)
        parse_decimal(str_from(text, dot + 1), &discriminator);
    return (struct inline_frame){arena_strndup(unit_arena, text.text, colon), FIRST_LINE,
                                 has_line ? FIRST_LINE + (uint32_t)line : 0, (uint32_t)discriminator};
}

/* "f:1>g:2", outermost first. */
static struct inline_stack parse_stack(struct str text, bool is_from_gcc)
{
    struct inline_frame *frames = ARENA_ARRAY(unit_arena, struct inline_frame, MAX_DEPTH);
    struct inline_stack stack = {frames, 0, is_from_gcc};
    for (size_t end = 0; end < text.len; text = str_from(text, end + 1), end = 0) {
        end = str_find(text, '>');
        frames[stack.depth++] = parse_frame(str_head(text, end));
        if (end == text.len)
            break;
    }
    return stack;
}

/* `code` lists instructions, with "|" between blocks. Returns the blocks' counts, with "?" for those unknown. */
static const char *counts_for(const char *profile, const char *name, const char *code, bool is_from_gcc)
{
    struct inline_stack stacks[MAX_INSTRUCTIONS];
    uint32_t blocks[MAX_INSTRUCTIONS];
    struct located_code located = {stacks, blocks};
    struct flow_graph graph = {0};
    VEC_PUSH(unit_arena, graph.blocks, (struct flow_block){0});
    for (struct str rest = str_of(code); rest.len;) {
        const struct str word = str_take_word(&rest);
        if (str_is(word, "|")) {
            VEC_PUSH(unit_arena, graph.blocks, (struct flow_block){0});
        } else {
            blocks[located.len] = (uint32_t)graph.blocks.len - 1;
            stacks[located.len++] = parse_stack(word, is_from_gcc);
        }
    }
    const struct line_index *index = line_index_of(unit_arena, profile_from(profile));
    if (!index)
        return "no lines";
    struct line_counter counter = line_counter_in(unit_arena, index);
    struct line_query query = {.names = {&name, 1, 1}, .graph = &graph};
    count_located_code(&counter, &query, &located);
    if (query.fit != LINES_FIT)
        return query.fit == LINES_STALE ? "stale" : "absent";
    struct buffer text = buffer_in(unit_arena);
    for (size_t i = 0; i < graph.blocks.len; i++) {
        buffer_put(&text, i ? " " : "");
        if (query.is_known[i])
            buffer_put_decimal(&text, graph.blocks.items[i].count);
        else
            buffer_put_char(&text, '?');
    }
    return buffer_text(&text);
}

#define EXPECT_COUNTS(profile, code, wanted) CU_ASSERT_STRING_EQUAL(counts_for(profile, "f", code, true), wanted)

UNIT_TEST(a_block_takes_the_median_of_its_lines)
{
    EXPECT_COUNTS("f:99:0\n 1: 90\n 2: 5\n", "f:1 | f:1 f:2 f:2 | f:?", "90 5 ?");
}

UNIT_TEST(a_missing_line_is_idle_unless_the_profile_lists_idle_lines)
{
    EXPECT_COUNTS("f:9:0\n 1: 9\n", "f:1 | f:2 | f:3", "9 0 0");
    EXPECT_COUNTS("f:9:0\n 1: 9\n 2: 0\n", "f:1 | f:2 | f:3", "9 0 ?");
}

UNIT_TEST(each_compilers_discriminators_are_decoded)
{
    static const char profile[] = "f:99:0\n 1.1: 80\n 1.2: 7\n";
    EXPECT_COUNTS(profile, "f:1.1 | f:1.2", "80 7");
    /* 1026 is base 1 with a duplication factor of 4. */
    CU_ASSERT_STRING_EQUAL(counts_for(profile, "f", "f:1.2 | f:1.4 | f:1.1026", false), "80 7 20");
}

UNIT_TEST(contexts_are_summed_but_not_with_inlined_copies)
{
    static const char profile[] = "[a:1 @ f]:5:1\n 1: 5\n[b:1 @ f]:7:1\n 1: 7\n"
                                  "[c:1 @ f]:90:1\n 2: 90\n !Attributes: 1\n";
    EXPECT_COUNTS(profile, "f:1 | f:2", "12 0");
    EXPECT_COUNTS("c:90:1\n 1: f:90\n  2: 90\n", "f:1 | f:2", "0 90");
}

UNIT_TEST(each_inlined_copy_has_its_own_counts)
{
    static const char code[] = "f:1>g:1 | f:1>g:2 | f:2>g:1 | f:2>g:2 | f:3>g:1";
    EXPECT_COUNTS("f:30:1\n 1: g:10\n  1: 10\n 2: g:20\n  2: 20\n", code, "10 0 0 20 0");
    EXPECT_COUNTS("[f]:1:1\n 1: 1\n[f:1 @ g]:10:1\n 1: 10\n[f:2 @ g]:20:1\n 2: 20\n", code, "10 0 0 20 0");
}

UNIT_TEST(a_call_that_is_now_inlined_takes_its_share_of_the_callee)
{
    EXPECT_COUNTS("f:10:1\n 1: 10 g:10\ng:150:100\n 1: 100\n 2: 50\n", "f:1>g:1 | f:1>g:2 | f:1>g:3 | f:1>h:1",
                  "10 5 0 ?");
}

UNIT_TEST(guids_and_suffixes_find_the_record)
{
    /* The GUIDs of f and g. */
    EXPECT_COUNTS("0xcc914f75dd4ca18f:9:1\n 1: 0xb671664347fff5b2:9\n  1: 9\n", "f:1>g:1 | f:1>g:2", "9 0");
    static const char profile[] = "f:9:1\n 1: 9\n 2: 9\n 3: 9\n 4: 2\n";
    CU_ASSERT_STRING_EQUAL(counts_for(profile, "f.cold", "f:4 | f:5", true), "2 0");
    CU_ASSERT_STRING_EQUAL(counts_for(profile, "f.llvm.123", "f:1 f:2 f:3 | f:4", true), "9 2");
}

UNIT_TEST(what_does_not_fit_gives_no_counts)
{
    EXPECT_COUNTS("f:9:1\n 1: 3\n 5: 3\n 6: 3\n", "f:1 | f:2 | f:3", "stale");
    EXPECT_COUNTS("f:9:1\n 0: 9\ng:9:1\n 1: 9\n", "f:0 | f:1", "absent");
    EXPECT_COUNTS("g:9:1\n 1: 9\n", "f:1", "absent");
    EXPECT_COUNTS("f:9:1\n 0: 9\n", "f:0 | f:1", "no lines");
}
