/* Finds the symbols of the file to be audited, which may have been moved to a separate debug file. */
#ifndef HOTCOLD_TOOL_AUDIT_BINARY_H
#define HOTCOLD_TOOL_AUDIT_BINARY_H

#include "elf/read/linked_file.h"

struct audited_file {
    const char *symbols_path;      /* the file itself, unless it is stripped */
    const struct file *stripped;   /* NULL if it has its own symbols */
    const struct file *debug_file; /* NULL unless one was named, or was needed for its symbols */
};

/* `debug_path` may be NULL. */
bool find_symbols(struct audited_file *found, struct arena *arena, struct diag *diag, const char *path,
                  const char *debug_path);

#endif
