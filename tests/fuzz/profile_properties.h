/* What must hold for any profile that a reader accepts. */
#ifndef HOTCOLD_TESTS_FUZZ_PROFILE_PROPERTIES_H
#define HOTCOLD_TESTS_FUZZ_PROFILE_PROPERTIES_H

#include "base/arith.h"
#include "fuzz.h"
#include "profile/formats/read_binary.h"
#include "profile/formats/read_text.h"
#include "profile/formats/write_binary.h"
#include "profile/formats/write_text.h"
#include "profile/model/summary.h"
#include "tool/convert/losses.h"
#include "tool/convert/reshape.h"

typedef bool profile_reader(struct profile_builder *builder, struct diag *diag, const struct profile_source *source);

static inline const struct profile *read_with(profile_reader *reader, struct arena *arena, struct diag *diag,
                                              struct bytes bytes)
{
    struct profile_builder *builder = builder_new(arena);
    builder_begin_file(builder, "input", 1);
    const size_t said = diag->held->len;
    if (reader(builder, diag, &(struct profile_source){.path = "input", .bytes = bytes}))
        return builder_finish(builder);
    REQUIRE(diag->held->len > said);
    return NULL;
}

static inline struct str as_text(struct arena *arena, const struct profile *profile, bool use_md5)
{
    struct buffer out = buffer_in(arena);
    REQUIRE(profile);
    put_text_profile(&out, profile, use_md5);
    return buffer_str(&out);
}

static inline void check_text_round_trip(struct arena *arena, struct diag *diag, const struct profile *profile)
{
    const struct str text = as_text(arena, profile, false);
    const struct profile *again = read_with(read_text_profile, arena, diag, bytes_of_str(text));
    REQUIRE(str_equal(text, as_text(arena, again, false)));
    REQUIRE(str_equal(as_text(arena, profile, true), as_text(arena, again, true)));
    const struct summary *before = summary_compute(arena, profile, 1);
    const struct summary *after = summary_compute(arena, again, 1);
    REQUIRE(before->total_count == after->total_count && before->num_counts == after->num_counts);
}

static inline void check_binary_round_trip(struct arena *arena, struct diag *diag, const struct profile *profile,
                                           struct binary_options options)
{
    struct buffer out = buffer_in(arena);
    put_binary_profile(&out, profile, options);
    const struct profile *again = read_with(read_binary_profile, arena, diag, buffer_bytes(&out));
    REQUIRE(again && again->symbol_list_len == profile->symbol_list_len);
    struct diag losses = diag_holding(diag, arena);
    report_block_losses(&losses, profile, false);
    report_binary_losses(arena, &losses, profile, options.use_md5);
    if (!strstr(diag_held_text(&losses), "cannot hold"))
        REQUIRE(str_equal(as_text(arena, profile, options.use_md5), as_text(arena, again, options.use_md5)));
}

/* False if some counts are there twice, and so may be dropped. */
static inline bool sum_of_counts(const struct profile *profile, uint64_t *sum)
{
    bool is_exact = true;
    for (size_t i = 0; i < profile->node_count; i++) {
        accumulate(sum, profile->bodies[i].sum);
        is_exact &= !(profile->nodes[i].attributes & ATTRIBUTE_DUPLICATED);
    }
    return is_exact;
}

static inline void check_folding(struct arena *arena, const struct profile *profile, struct reshaping reshaping)
{
    const struct profile *folded = profile_reshape(arena, profile, &reshaping);
    uint64_t before = 0;
    uint64_t after = 0;
    sum_of_counts(folded, &after);
    REQUIRE(sum_of_counts(profile, &before) ? after == before : after <= before);
    for (size_t i = 0; i < folded->node_count; i++)
        REQUIRE(folded->nodes[i].depth < reshaping.max_depth);
}

/* The input's length picks the options. */
static inline void check_reader(profile_reader *reader, struct arena *arena, struct diag *diag, struct bytes input)
{
    const struct profile *profile = read_with(reader, arena, diag, input);
    if (!profile)
        return;
    profile_is_all_zero(profile);
    report_text_losses(arena, diag, profile, false);
    check_text_round_trip(arena, diag, profile);
    check_binary_round_trip(arena, diag, profile, (struct binary_options){input.len % 2 == 0, input.len % 31 == 0});
    check_folding(arena, profile, (struct reshaping){input.len % 5 == 0, 1 + input.len % 3, input.len % 7 * 20});
}

#endif
