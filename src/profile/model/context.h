/* The text spelling of locations and record keys, which LLVM 13's binary files use as well. */
#ifndef HOTCOLD_PROFILE_MODEL_CONTEXT_H
#define HOTCOLD_PROFILE_MODEL_CONTEXT_H

#include "profile/model/builder.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* "3" or "3.1". */
bool parse_location(struct str text, struct location *at);

static inline bool is_context_key(struct str key)
{
    return key.len >= 2 && key.text[0] == '[' && key.text[key.len - 1] == ']';
}

/* Finds or adds the node for "f" or "[main:3.1 @ f]". On failure returns NO_INDEX and says why in `problem`. */
uint32_t parse_record_key(struct profile_builder *builder, struct str key, const char **problem);

/* What to say when builder_child refuses, and when a name is longer than MAX_NAME_LENGTH. */
extern const char too_deep_problem[];
extern const char long_name_problem[];

#endif
