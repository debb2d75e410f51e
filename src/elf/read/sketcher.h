/* Sketches the functions of one ELF file. Relocations say what an object's code names, and symbols a linked file's. */
#ifndef HOTCOLD_ELF_READ_SKETCHER_H
#define HOTCOLD_ELF_READ_SKETCHER_H

#include "arch/sketch.h"
#include "elf/read/linked_file.h"

struct sketcher;

/* These return NULL if the machine's code cannot be decoded. Callees are numbered as the program's functions. */
struct sketcher *sketcher_for_object(struct arena *arena, const struct program *program, const struct object *object,
                                     const struct elf_view *view);
/* Callees are numbered as the file's functions. */
struct sketcher *sketcher_for_file(struct arena *arena, const struct linked_file *binary);

/*
 * The code of one of those functions; valid until the next is asked for. In a linked file it includes the cold parts
 * that the function branches to, since a layout may have made them.
 */
struct sketch_source source_of_function(struct sketcher *sketcher, uint32_t index);

#endif
