/* Block profiles. The checksum is mended first, or no change would get past it. What is read must be written alike. */
#include "fuzz.h"
#include "profile/formats/block_format.h"

static void fuzz(struct arena *arena, struct diag *diag, struct bytes input)
{
    if (input.len < BLOCK_HEADER_SIZE)
        return;
    uint8_t *sealed = memcpy(arena_alloc(arena, input.len, 1), input.data, input.len);
    seal_block_file(sealed, input.len);
    struct block_file file;
    if (!parse_block_file(arena, diag, "input", (struct bytes){sealed, input.len}, &file))
        return;
    struct buffer first = buffer_in(arena);
    struct buffer second = buffer_in(arena);
    put_block_file(&first, &file);
    REQUIRE(parse_block_file(arena, diag, "output", buffer_bytes(&first), &file));
    put_block_file(&second, &file);
    REQUIRE(str_equal(buffer_str(&first), buffer_str(&second)));
}
