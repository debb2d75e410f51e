#include "elf/unwind/pieces.h"

struct bytes rows_for_pieces(struct arena *arena, uint64_t stack_register, const struct cfi *cfi,
                             const struct piece_vec *pieces)
{
    struct cfi_writer writer = cfi_writer_for(arena, cfi);
    for (const struct piece *piece = pieces->items; piece < VEC_END(*pieces); piece++) {
        if (!piece->size)
            continue;
        const struct cfi_row *row = cfi_row_at(cfi, piece->like);
        if (piece->depth && !row->cfa_expression && row->cfa_register == stack_register) {
            struct cfi_row *lowered = ARENA_NEW(arena, struct cfi_row);
            *lowered = *row;
            lowered->cfa_offset += piece->depth;
            cfi_put_row(&writer, piece->offset, lowered);
            continue;
        }
        cfi_put_row(&writer, piece->offset, row);
        for (row++; row < VEC_END(cfi->rows) && row->start < piece->old + piece->old_size && piece->old_size; row++)
            cfi_put_row(&writer, piece->offset + row->start - piece->old, row);
    }
    return buffer_bytes(&writer.program);
}
