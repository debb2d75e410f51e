#include "elf/write/pieces.h"

void pieces_add(struct arena *arena, struct pieces *pieces, struct bytes run)
{
    struct bytes *runs = pieces->runs.items;
    const size_t count = pieces->runs.len;
    if (count && runs[count - 1].data + runs[count - 1].len == run.data)
        runs[count - 1].len += run.len;
    else if (run.len)
        VEC_PUSH(arena, pieces->runs, run);
    pieces->size += run.len;
}

void pieces_append(struct arena *arena, struct pieces *pieces, const struct pieces *more)
{
    for (size_t i = 0; i < more->runs.len; i++)
        pieces_add(arena, pieces, more->runs.items[i]);
}

struct bytes pieces_join(struct arena *arena, const struct pieces *pieces)
{
    if (pieces->runs.len == 1)
        return pieces->runs.items[0];
    uint8_t *joined = arena_alloc(arena, 1, (size_t)pieces->size);
    for (size_t i = 0, offset = 0; i < pieces->runs.len; offset += pieces->runs.items[i++].len)
        memcpy(joined + offset, pieces->runs.items[i].data, pieces->runs.items[i].len);
    return (struct bytes){joined, (size_t)pieces->size};
}

bool pieces_equal(const struct pieces *pieces, struct bytes bytes)
{
    if (pieces->size != bytes.len)
        return false;
    for (size_t i = 0, offset = 0; i < pieces->runs.len; offset += pieces->runs.items[i++].len) {
        const struct bytes run = pieces->runs.items[i];
        if (run.data != bytes.data + offset && memcmp(run.data, bytes.data + offset, run.len) != 0)
            return false;
    }
    return true;
}
