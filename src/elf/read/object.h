/* Reads one object or linked file. */
#ifndef HOTCOLD_ELF_READ_OBJECT_H
#define HOTCOLD_ELF_READ_OBJECT_H

#include "elf/read/program.h"

/* Indices in it count from this object's first section and first function. */
struct object_code {
    struct arena *arena; /* holds the three arrays; the caller frees it */
    struct section *sections;
    struct function *functions;
    const struct symbol_name **first_referenced;
    size_t first_referenced_count;
};

bool is_bitcode(struct bytes bytes);

/* `object` arrives with its names and bytes, and gets its counts and traits. Lasting strings go in `arena`. */
bool object_read(struct object *object, struct object_code *code, struct arena *arena, struct diag *diag,
                 struct name_pool *names);

#endif
