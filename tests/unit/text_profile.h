/* Profiles for unit tests, written as LLVM's text. */
#ifndef HOTCOLD_TESTS_TEXT_PROFILE_H
#define HOTCOLD_TESTS_TEXT_PROFILE_H

#include "profile/formats/read_text.h"
#include "unit.h"

static inline bool add_text_profile(struct profile_builder *builder, const char *text, uint64_t weight)
{
    builder_begin_file(builder, "profile", weight);
    return read_text_profile(builder, unit_diag,
                             &(struct profile_source){.path = "profile", .bytes = bytes_of_str(str_of(text))});
}

static inline const struct profile *profile_from(const char *text)
{
    struct profile_builder *builder = builder_new(unit_arena);
    CU_ASSERT(add_text_profile(builder, text, 1));
    return builder_finish(builder);
}

#endif
