#include "profile/formats/read_binary.h"
#include "profile/formats/write_binary.h"
#include "profile/formats/write_text.h"
#include "profile/model/summary.h"
#include "text_profile.h"

static const char *as_text(const struct profile *profile)
{
    struct buffer out = buffer_in(unit_arena);
    put_text_profile(&out, profile, false);
    return buffer_text(&out);
}

static const struct profile *through_extbinary(const struct profile *profile)
{
    struct buffer out = buffer_in(unit_arena);
    put_binary_profile(&out, profile, (struct binary_options){.compress = true});
    struct profile_builder *builder = builder_new(unit_arena);
    builder_begin_file(builder, "binary", 1);
    CU_ASSERT(read_binary_profile(builder, unit_diag,
                                  &(struct profile_source){.path = "binary", .bytes = buffer_bytes(&out)}));
    return builder_finish(builder);
}

UNIT_TEST(contexts_share_their_leading_frames)
{
    const struct profile *profile = profile_from("[main:3 @ f:1.2 @ g]:5:1\n 1: 5\n[main:3 @ f]:7:1\n 1: 7\n");
    CU_ASSERT_EQUAL_FATAL(profile->node_count, 3);
    const struct profile_node *nodes = profile->nodes;
    CU_ASSERT(nodes[0].kind == NODE_ROOT && !nodes[0].has_data);
    CU_ASSERT(nodes[1].kind == NODE_CONTEXT && nodes[1].parent == 0 && nodes[1].site.line == 3 && nodes[1].total == 7);
    CU_ASSERT(nodes[2].parent == 1 && nodes[2].site.line == 1 && nodes[2].site.discriminator == 2);
}

UNIT_TEST(repeated_records_are_summed_and_sorted)
{
    CU_ASSERT_STRING_EQUAL(as_text(profile_from("f:5:1\n 2: 3 g:3\n 1: 2\nf:4:2\n 2: 4 g:1\n")),
                           "f:9:3\n 1: 2\n 2: 7 g:4\n");
}

UNIT_TEST(a_name_and_its_guid_are_one_function)
{
    const struct profile *profile = profile_from("0xdb956436e78dd5fa:1:0\n 1: 1\nmain:2:0\n 1: 2\n");
    CU_ASSERT_EQUAL(profile->name_count, 1);
    CU_ASSERT_STRING_EQUAL(as_text(profile), "main:3:0\n 1: 3\n");
}

UNIT_TEST(a_weight_multiplies_only_its_own_file)
{
    struct profile_builder *builder = builder_new(unit_arena);
    CU_ASSERT(add_text_profile(builder, "f:2:1\n 1: 2 g:2\n", 10));
    CU_ASSERT(add_text_profile(builder, "f:3:1\n 1: 3 g:1\n", 1));
    CU_ASSERT_STRING_EQUAL(as_text(builder_finish(builder)), "f:23:11\n 1: 23 g:21\n");
}

UNIT_TEST(sums_saturate_and_say_so)
{
    const struct profile *profile = profile_from("f:1:0\n 1: 18446744073709551615\n 1: 2\n");
    CU_ASSERT(profile->flags.saturated);
    CU_ASSERT_EQUAL(body_item(profile->bodies[0], 0).count, UINT64_MAX);
    CU_ASSERT_FALSE(profile_from("f:1:0\n 1: 18446744073709551615\n")->flags.saturated);
}

UNIT_TEST(counts_keep_their_values_on_both_sides_of_each_packing_limit)
{
    static const char text[] = "f:1:0\n 0: 0\n 1: 127\n 2: 128\n 3: 16383\n 4: 16384\n 5: 2147483647\n 6: 2147483648\n"
                               " 7.65535: 1\n 7.65536: 2\n 8: 3\n 16383: 4\n 16384: 5\n 65535: 6\n 65536.0: 7\n";
    const struct profile *profile = profile_from(text);
    CU_ASSERT_STRING_EQUAL(as_text(profile), text);
    CU_ASSERT_STRING_EQUAL(as_text(through_extbinary(profile)), text);
}

UNIT_TEST(a_long_record_survives_extbinary)
{
    enum { LINES = 1000 };
    struct buffer text = buffer_in(unit_arena);
    buffer_put(&text, "f:1:0\n");
    for (unsigned line = 0; line < LINES; line++)
        buffer_printf(&text, " %u: %u%s\n", line, line, line % 300 ? "" : " g:1");
    const struct profile *profile = through_extbinary(profile_from(buffer_text(&text)));
    CU_ASSERT_STRING_EQUAL(as_text(profile), buffer_text(&text));
    CU_ASSERT_EQUAL(profile->bodies[0].sum, LINES * (LINES - 1) / 2);
}

UNIT_TEST(a_cutoff_gives_the_least_count_that_it_needs)
{
    const struct profile *profile = profile_from("f:1000:0\n 1: 900\n 2: 90\n 3: 9\n 4: 1\n");
    const struct summary *summary = summary_compute(unit_arena, profile, 1);
    CU_ASSERT(summary->total_count == 1000 && summary->max_count == 900 && summary->num_counts == 4);
    CU_ASSERT_EQUAL(count_at_cutoff(profile, summary, 900000), 900);
    CU_ASSERT_EQUAL(count_at_cutoff(profile, summary, 901000), 90); /* not one of LLVM's cutoffs */
    CU_ASSERT_EQUAL(count_at_cutoff(profile, summary, 990000), 90);
    CU_ASSERT_EQUAL(count_at_cutoff(profile, summary, 999000), 9);
}

UNIT_TEST(the_summary_adds_up_a_functions_contexts)
{
    const struct summary *summary =
        summary_compute(unit_arena, profile_from("[a:1 @ f]:6:1\n 1: 6\n[b:1 @ f]:4:2\n 1: 4\n"), 1);
    CU_ASSERT(summary->num_functions == 1 && summary->num_counts == 1);
    CU_ASSERT(summary->max_count == 10 && summary->max_head == 3);
}

UNIT_TEST(extbinary_keeps_every_record)
{
    static const char text[] = "f:30:2\n 1: 10 h:10\n 2.1: g:20\n  1: 20\nh:10:10\n 1: 10\n";
    CU_ASSERT_STRING_EQUAL(as_text(through_extbinary(profile_from(text))), text);
}

UNIT_TEST(a_bad_count_names_its_line)
{
    CU_ASSERT_FALSE(add_text_profile(builder_new(unit_arena), "f:1:0\n 1: 1\n 2: many\n", 1));
    CU_ASSERT_PTR_NOT_NULL(strstr(unit_messages(), "profile:3:"));
}
