/* Writes LLVM's extbinary form. The same counts give the same bytes, however they were collected. */
#ifndef HOTCOLD_PROFILE_FORMATS_WRITE_BINARY_H
#define HOTCOLD_PROFILE_FORMATS_WRITE_BINARY_H

#include "base/buffer.h"
#include "profile/model/profile.h"

struct binary_options {
    bool use_md5; /* otherwise a name whose text is unknown is spelled 0x..., which LLVM matches to nothing */
    bool compress;
};

void put_binary_profile(struct buffer *out, const struct profile *profile, struct binary_options options);

#endif
