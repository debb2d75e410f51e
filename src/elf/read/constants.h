/* The sections of read-only data that some code refers to. */
#ifndef HOTCOLD_ELF_READ_CONSTANTS_H
#define HOTCOLD_ELF_READ_CONSTANTS_H

#include "elf/read/program.h"

/* The ELF standard's second section of constants. Every linker keeps it apart from .rodata, and beside it. */
#define GATHERED_CONSTANTS ".rodata1"
/* For those that the loader relocates, and then protects. Linkers know them by how a name starts, or by how it ends. */
#define GATHERED_RELRO_BY_START ".data.rel.ro.local.startup"
#define GATHERED_RELRO_BY_END ".startup.rel.ro"

/* Whether a section of this name holds constants that hotcold has gathered. */
bool is_gathered_constant(const char *name);

struct constant_section {
    uint32_t elf_index;
    const char *name;
    const char *symbol; /* one that is defined in it, or NULL */
    bool is_relro;
};

struct constant_sections {
    VEC_FIELDS(struct constant_section);
};

/*
 * By object: those that the wanted code sections refer to. Only a section for one thing counts, as -fdata-sections and
 * jump tables give. Strings and numbers that the linker merges do not. Every start also touches those that the loader
 * fills from shared libraries.
 */
const struct constant_sections *find_constants(struct arena *arena, struct diag *diag, const struct program *program,
                                               const bool *is_wanted, size_t jobs);

#endif
