/* A file to be written, as a list of runs of bytes. Most still lie in the input, so they are never copied in memory. */
#ifndef HOTCOLD_ELF_WRITE_PIECES_H
#define HOTCOLD_ELF_WRITE_PIECES_H

#include "base/slice.h"
#include "base/vec.h"

struct pieces {
    VEC(struct bytes) runs;
    uint64_t size;
};

void pieces_add(struct arena *arena, struct pieces *pieces, struct bytes run);
void pieces_append(struct arena *arena, struct pieces *pieces, const struct pieces *more);
/* As one run, copied only if there are several. */
struct bytes pieces_join(struct arena *arena, const struct pieces *pieces);
bool pieces_equal(const struct pieces *pieces, struct bytes bytes);

#endif
