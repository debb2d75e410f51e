/* The sections of read-only data that some code refers to. */
#ifndef HOTCOLD_INPUT_CONSTANTS_H
#define HOTCOLD_INPUT_CONSTANTS_H

#include "input/program.h"

/* The ELF standard's second section of constants. Every linker keeps it apart from .rodata, and beside it. */
#define GATHERED_CONSTANTS ".rodata1"

struct constant_section {
    uint32_t elf_index;
    const char *name;
    const char *symbol; /* one that is defined in it, or NULL */
};

struct constant_sections {
    VEC_FIELDS(struct constant_section);
};

/*
 * By object: those that the wanted code sections refer to. Only a section for one thing counts, as -fdata-sections and
 * jump tables give. Strings and numbers that the linker merges do not.
 */
const struct constant_sections *find_constants(struct arena *arena, struct diag *diag, const struct program *program,
                                               const bool *is_wanted, size_t jobs);

#endif
