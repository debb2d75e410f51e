#include "base/inflate.h"

#define ZLIB_CONST
#include <zlib.h>

#ifdef HAVE_ZSTD
#include <zstd.h>
#endif

#include "base/arith.h"
#include "base/bounds.h"

/* zlib's counts are 32-bit, and the limits are checked after each step. 32 makes zlib accept either header. */
enum { STEP = 1 << 18, DETECT_HEADER = 32 };

bool is_gzip(struct bytes bytes)
{
    return bytes_start_with(bytes, "\x1f\x8b");
}

/* Tapes and block devices leave zeros at the end, which gzip passes over too. */
static bool is_padding(struct bytes bytes)
{
    for (size_t i = 0; i < bytes.len; i++)
        if (bytes.data[i])
            return false;
    return true;
}

static const char *run(z_stream *stream, struct buffer *out, struct bytes compressed)
{
    struct cursor input = cursor_over(compressed);
    for (uint64_t produced = 0;;) {
        const struct bytes rest = bytes_part(compressed, input.offset, cursor_left(&input));
        stream->next_in = rest.data;
        stream->avail_in = (uInt)min_u64(rest.len, STEP);
        stream->next_out = (Bytef *)buffer_reserve(out, out->cap > out->len ? 1 : STEP);
        const uInt available = (uInt)min_u64(out->cap - out->len, STEP);
        stream->avail_out = available;
        const int result = inflate(stream, Z_NO_FLUSH);
        cursor_take(&input, (size_t)(stream->next_in - rest.data));
        out->len += available - stream->avail_out;
        produced += available - stream->avail_out;

        if (produced > MAX_EXPANDED_SIZE)
            return "the compressed data expands past the limit of 16 GiB";
        if (produced > FREE_EXPANSION_SIZE && produced / MAX_EXPANSION_RATIO > input.offset)
            return "the compressed data expands past the limit of 500 times its size";
        if (result == Z_STREAM_END) {
            const struct bytes after = bytes_part(compressed, input.offset, cursor_left(&input));
            if (is_padding(after))
                return NULL;
            if (!is_gzip(after))
                return "other bytes follow the compressed data";
            inflateReset(stream);
        } else if (result == Z_MEM_ERROR) {
            out_of_memory();
        } else if (result != Z_OK) {
            return result == Z_BUF_ERROR ? "the compressed data is truncated" : "the compressed data is corrupt";
        }
    }
}

const char *inflate_into(struct buffer *out, struct bytes compressed)
{
    z_stream stream = {0};
    if (inflateInit2(&stream, MAX_WBITS + DETECT_HEADER) != Z_OK)
        out_of_memory();
    const char *problem = run(&stream, out, compressed);
    inflateEnd(&stream);
    return problem;
}

const char *unzstd_into(struct buffer *out, struct bytes compressed, uint64_t size)
{
    if (size > MAX_EXPANDED_SIZE || (size > FREE_EXPANSION_SIZE && size / MAX_EXPANSION_RATIO > compressed.len))
        return "the compressed data claims an absurd size";
#ifdef HAVE_ZSTD
    if (ZSTD_decompress(buffer_reserve(out, (size_t)size), (size_t)size, compressed.data, compressed.len) != size)
        return "the compressed data is corrupt";
    out->len += (size_t)size;
    return NULL;
#else
    (void)out;
    return "it is compressed with zstd, and this hotcold was built without libzstd";
#endif
}
