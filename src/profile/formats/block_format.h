/* hotcold's own profile format, which holds block counts beside what LLVM's can. docs/formats.md describes it. */
#ifndef HOTCOLD_PROFILE_FORMATS_BLOCK_FORMAT_H
#define HOTCOLD_PROFILE_FORMATS_BLOCK_FORMAT_H

#include "base/diag.h"
#include "profile/model/block_counts.h"

/* The file's size and checksum are the last of its header. */
enum { BLOCK_FORMAT_VERSION = 2, BLOCK_HEADER_SIZE = 24 };

struct block_file {
    struct bytes functions; /* the function-level part, an extbinary profile */
    struct block_counts counts;
    bool has_unknown_sections; /* a later hotcold wrote them, and marked them as safe to skip */
};

/* Also if it is cut short within its first bytes, or its line ends have been changed. */
bool is_block_file(struct bytes bytes);

/* The result lies in `arena` and `bytes`. */
bool parse_block_file(struct arena *arena, struct diag *diag, const char *path, struct bytes bytes,
                      struct block_file *file);

void put_block_file(struct buffer *out, const struct block_file *file);

/* Sets the size and checksum of a whole file, which is no shorter than its header. */
void seal_block_file(uint8_t *data, size_t len);

#endif
