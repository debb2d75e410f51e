/* Writes LLVM's text form, hottest record first unless there are block counts. The same counts give the same bytes,
 * however they were collected. */
#ifndef HOTCOLD_PROFILE_FORMATS_WRITE_TEXT_H
#define HOTCOLD_PROFILE_FORMATS_WRITE_TEXT_H

#include "base/buffer.h"
#include "profile/model/profile.h"

/* A name is written as 0x and its GUID if `use_md5` is set, if its text is unknown, or if text cannot hold it. */
void put_text_profile(struct buffer *out, const struct profile *profile, bool use_md5);

/* Whether the name would be read back unchanged from any place in a text profile. */
bool text_can_hold_name(struct str name);

#endif
