/* Block counts as comments in LLVM's text form. docs/formats.md describes them. */
#ifndef HOTCOLD_PROFILE_FORMATS_BLOCK_TEXT_H
#define HOTCOLD_PROFILE_FORMATS_BLOCK_TEXT_H

#include "base/text.h"
#include "profile/model/builder.h"

/* `spellings` are by the profile's names. */
void put_block_text(struct buffer *out, const struct profile *profile, const struct str *spellings);

struct block_text_reader *block_text_reader_new(struct arena *arena, const struct line_reader *lines);
/* Takes any comment line. False, with a message, if it is one of ours and is damaged. */
bool read_block_comment(struct block_text_reader *reader, struct str line);
/* Call it after the last line. */
bool finish_block_text(struct block_text_reader *reader, struct profile_builder *builder);

#endif
