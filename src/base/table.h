/* Aligned columns for terminals. */
#ifndef HOTCOLD_BASE_TABLE_H
#define HOTCOLD_BASE_TABLE_H

#include "base/buffer.h"
#include "base/vec.h"

struct table {
    struct arena *arena;
    const char *alignments; /* one letter a column: 'l' or 'r' */
    struct string_vec cells;
};

static inline struct table table_new(struct arena *arena, const char *alignments)
{
    return (struct table){.arena = arena, .alignments = alignments};
}

/* Adds the next cell, row by row. Control characters are escaped. */
void table_cell(struct table *table, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Adds a row of cells from text such as "class|size|function". */
void table_heading(struct table *table, const char *titles);
void table_render(const struct table *table, struct buffer *out, const char *indent);

/* "512 B", "1.5 KiB", "20.3 MiB". */
const char *format_size(struct arena *arena, uint64_t bytes);

#endif
