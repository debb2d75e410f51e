/* Finds the file that holds a stripped executable's or library's symbols and DWARF. */
#ifndef HOTCOLD_ELF_READ_DEBUG_FILE_H
#define HOTCOLD_ELF_READ_DEBUG_FILE_H

#include "base/file.h"
#include "elf/read/elf_view.h"

/*
 * Looks by build id and then by debuglink; binary->label must be its path. A file from another build draws a warning
 * and is passed over. NULL if none is found.
 */
const struct file *debug_file_find(struct arena *arena, struct diag *diag, const struct elf_view *binary);

/* Opens a debug file that the user named. It is an error if that comes from another build. */
const struct file *debug_file_open(struct arena *arena, struct diag *diag, const struct elf_view *binary,
                                   const char *path);

/* In hex digits, or NULL if the file has none. */
const char *build_id_of(struct arena *arena, const struct elf_view *view);

#endif
