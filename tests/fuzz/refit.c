/* A block profile as text. It must survive a round trip, and each function's counts are tried on the next one's blocks.
 */
#include "fuzz.h"
#include "layout/refit/trial.h"
#include "profile/formats/read_text.h"
#include "profile/formats/write_text.h"

static const struct profile *read_profile(struct arena *arena, struct diag *diag, struct bytes text)
{
    struct profile_builder *builder = builder_new(arena);
    builder_begin_file(builder, "input", 1);
    const bool ok = read_text_profile(builder, diag, &(struct profile_source){"input", text, NULL, 1});
    const struct profile *profile = builder_finish(builder);
    return ok ? profile : NULL;
}

static void fuzz(struct arena *arena, struct diag *diag, struct bytes input)
{
    const struct profile *profile = read_profile(arena, diag, input);
    if (!profile)
        return;
    const struct block_counts *counts = &profile->blocks;
    struct buffer text = buffer_in(arena);
    put_text_profile(&text, profile, false);
    const struct profile *again = read_profile(arena, diag, buffer_bytes(&text));
    REQUIRE(again && again->blocks.len == counts->len && again->blocks.first_run_count == counts->first_run_count);

    const struct trial_context context = {counts, ARENA_ARRAY(arena, struct callee_hint, ANCHOR_COUNT)};
    for (size_t i = 0; i < counts->len; i++) {
        const struct function_counts *own = &counts->functions[i];
        const struct function_counts *copy = &again->blocks.functions[i];
        REQUIRE(compare_function_counts(own, copy) == 0 && own->range_count == copy->range_count &&
                own->jump_count == copy->jump_count && own->call_count == copy->call_count);
        struct sketch sketch = {0};
        if (!unpack_sketch(&sketch, arena, own->sketch))
            continue;
        struct sketch_graph graph = graph_of_sketch(arena, &sketch);
        analyse_graph(&graph, arena);
        const struct function_counts *other = &counts->functions[(i + 1) % counts->len];
        const double quality = try_counts(arena, &context, &graph, other, false).quality;
        REQUIRE(quality >= -1e-9 && quality <= 1 + 1e-9);
        try_counts(arena, &context, &graph, own, true);
        try_as_callee(arena, &context, &graph, other, 1000);
    }
}
