/* Reads and writes a whole profile in hotcold's own format. */
#ifndef HOTCOLD_PROFILE_FORMATS_BLOCK_PROFILE_H
#define HOTCOLD_PROFILE_FORMATS_BLOCK_PROFILE_H

#include "profile/formats/source.h"
#include "profile/formats/write_binary.h"
#include "profile/model/builder.h"

bool read_block_profile(struct profile_builder *builder, struct diag *diag, const struct profile_source *source);

/* The same counts give the same bytes, however they were collected. `options` are for the function-level part. */
void put_block_profile(struct buffer *out, const struct profile *profile, struct binary_options options);

#endif
