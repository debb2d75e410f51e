/* Reads the compiler's prefix off a section's name. */
#ifndef HOTCOLD_ELF_READ_SECTION_NAME_H
#define HOTCOLD_ELF_READ_SECTION_NAME_H

#include "elf/read/program.h"

enum { RANK_DIGITS = 7 };

/* Sets the section's prefix, stem and kind. `functions` are its own: a function called "hot" is no prefix. */
void parse_section_name(struct arena *arena, struct section *section, const char *name,
                        const struct function *functions);

/* What follows it has changed between releases. */
#define OCAML_MARKER_PREFIX "caml_hot"

/* glibc gathers the routines for each instruction set in a section such as .text.avx2 or .text.sse4.2. */
bool is_instruction_set_stem(struct str stem);

#endif
