/* What a linked file says of the program in it, apart from its addresses. */
#ifndef HOTCOLD_LINK_DRIVER_IMAGE_H
#define HOTCOLD_LINK_DRIVER_IMAGE_H

#include "base/str_map.h"
#include "elf/read/elf_view.h"

struct image {
    struct elf_view view;
    struct str_map symbol_by_name;  /* an index, or SHARED_NAME */
    struct map function_by_address; /* the symbol whose name sorts first */
};

#define SHARED_NAME (NO_INDEX - 1)

/* NULL unless it is an ELF file with symbols. */
const struct image *image_open(struct arena *arena, const char *path);

/* False unless just one symbol has the name. */
bool image_symbol(const struct image *image, const char *name, struct elf_symbol *symbol);

/* Without the bit that marks Thumb code. */
uint64_t image_entry(const struct image *image);

/* The section that the entry point is the very start of, in a program that no dynamic loader starts; else 0. */
size_t image_entry_section(const struct image *image);

/* The functions that .init_array and its kin list, in their order. */
struct string_vec image_initialisers(struct arena *arena, const struct image *image);

/* The dynamic symbols that it defines. */
struct string_vec image_exports(struct arena *arena, const struct image *image);

#endif
