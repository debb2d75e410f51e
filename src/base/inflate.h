/* Decompression, within the limits of bounds.h. */
#ifndef HOTCOLD_BASE_INFLATE_H
#define HOTCOLD_BASE_INFLATE_H

#include "base/buffer.h"

bool is_gzip(struct bytes bytes);

/* Appends the contents of a zlib stream, or of gzip members, to `out`. Returns NULL, or what is wrong. */
const char *inflate_into(struct buffer *out, struct bytes compressed);

/* The same for zstd data that is said to hold `size` bytes. */
const char *unzstd_into(struct buffer *out, struct bytes compressed, uint64_t size);

#endif
