/*
 * Which functions refer to which, and from where. In objects that is what the relocations say, so taking an address
 * counts as well as a call. In linked x86 and AArch64 files it is the direct calls and jumps found in the code.
 */
#ifndef HOTCOLD_ELF_READ_REFERENCES_H
#define HOTCOLD_ELF_READ_REFERENCES_H

#include "elf/read/program.h"

struct reference {
    uint32_t from;   /* a function */
    uint32_t to;     /* a function, or NO_INDEX if no input defines `name` */
    uint64_t offset; /* in the section of `from` */
    const struct symbol_name *name;
    bool is_call; /* or a jump; set only in objects, and when all sections are read */
};

struct references {
    const struct reference *items; /* in the order of the sections that hold them */
    size_t len;
};

/* Reads only the sections for which `wanted` is set, or all if that is NULL. */
struct references references_read(struct arena *arena, struct diag *diag, const struct program *program,
                                  const bool *wanted, size_t jobs);

/* The first of the functions at the highest offset not above `offset` in this section, or NO_INDEX. */
uint32_t function_at(const struct program *program, uint32_t section, uint64_t offset);

/* The section of `object` with this ELF index, or NO_INDEX. Not for linked files. */
uint32_t section_by_index(const struct program *program, const struct object *object, uint32_t elf_index);

#endif
