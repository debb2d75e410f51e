/* Asks the DWARF of a program's objects, or of its linked files, about the program's functions. */
#ifndef HOTCOLD_ELF_DWARF_PROGRAM_DEBUG_H
#define HOTCOLD_ELF_DWARF_PROGRAM_DEBUG_H

#include "elf/dwarf/debug_info.h"
#include "elf/read/program.h"

/* Nothing is read yet. `debug_file`, if not NULL, stands in for the first linked file's own DWARF. */
struct program_debug *program_debug_new(struct arena *arena, const struct program *program,
                                        const struct file *debug_file, size_t jobs);

/* Reads only the units that hold the functions for which `wanted` is set. NULL wants them all. */
struct inlining read_inlining(struct program_debug *debug, struct diag *diag, const bool *wanted);

/* The same, with a result for each function. */
const struct source_place *read_source_places(struct program_debug *debug, struct diag *diag, const bool *wanted);

#endif
