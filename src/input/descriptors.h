/* In the first 64-bit PowerPC ABI, a function's symbol names a descriptor in .opd, which points to the code. */
#ifndef HOTCOLD_INPUT_DESCRIPTORS_H
#define HOTCOLD_INPUT_DESCRIPTORS_H

#include "base/map.h"
#include "input/elf_view.h"

struct code_place {
    uint32_t section;
    uint64_t value;
};

struct descriptors {
    uint32_t section; /* 0 if the file has none */
    struct map place_by_value;
    VEC(struct code_place) places;
};

struct descriptors descriptors_read(struct arena *arena, const struct elf_view *view);

/* Moves a symbol that names a descriptor to its code, and leaves any other alone. */
void follow_descriptor(const struct descriptors *descriptors, struct elf_symbol *symbol);

#endif
