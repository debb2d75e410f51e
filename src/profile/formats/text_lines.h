/* Parses whole records of a text profile. */
#ifndef HOTCOLD_PROFILE_FORMATS_TEXT_LINES_H
#define HOTCOLD_PROFILE_FORMATS_TEXT_LINES_H

#include "base/text.h"
#include "profile/formats/source.h"
#include "profile/model/builder.h"

/* Takes ":NUMBER" off the end of `text`. */
bool take_last_count(struct str *text, uint64_t *count);

/* Reads what is left of `lines`, which lies in `source`, up to the first error. */
bool read_text_lines(struct profile_builder *builder, struct line_reader *lines, const struct profile_source *source);

#endif
