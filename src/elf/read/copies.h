/* Works out, as a linker would, which symbols across the inputs are the same code. */
#ifndef HOTCOLD_ELF_READ_COPIES_H
#define HOTCOLD_ELF_READ_COPIES_H

#include "elf/read/program.h"

/* A program's tables while they can still change. */
struct code_tables {
    const struct object *objects;
    struct section *sections;
    size_t section_count;
    struct function *functions;
    size_t function_count;
};

/* Sets each function's body and shared attribute, each section's leader, and each name's definition. */
void link_copies(const struct code_tables *tables);

/* Gives the functions of a linked file the attributes that they have in its objects. */
void supply_attributes(const struct code_tables *linked, const struct code_tables *objects);

#endif
