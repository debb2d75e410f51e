/* LLVM's text profiles: flat, nested and context-sensitive, with names or GUIDs. */
#ifndef HOTCOLD_PROFILE_FORMATS_READ_TEXT_H
#define HOTCOLD_PROFILE_FORMATS_READ_TEXT_H

#include "profile/formats/source.h"
#include "profile/model/builder.h"

/* Whether the first line that is neither blank nor a comment is a record's header. */
bool is_text_profile(struct str text);

bool read_text_profile(struct profile_builder *builder, struct diag *diag, const struct profile_source *source);

#endif
