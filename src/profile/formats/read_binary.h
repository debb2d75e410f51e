/* LLVM's binary profiles: extensible ("extbinary"), raw and compact. */
#ifndef HOTCOLD_PROFILE_FORMATS_READ_BINARY_H
#define HOTCOLD_PROFILE_FORMATS_READ_BINARY_H

#include "profile/formats/source.h"
#include "profile/model/builder.h"

bool is_binary_profile(struct bytes bytes);

bool read_binary_profile(struct profile_builder *builder, struct diag *diag, const struct profile_source *source);

#endif
