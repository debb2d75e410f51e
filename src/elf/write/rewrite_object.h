/*
 * Renames an object's sections. New names are appended to the name table, never edited in place, since names share
 * their endings. No index changes and no section's contents move; only the tables at the end of the file do.
 */
#ifndef HOTCOLD_ELF_WRITE_REWRITE_OBJECT_H
#define HOTCOLD_ELF_WRITE_REWRITE_OBJECT_H

#include "elf/read/constants.h"
#include "elf/read/program.h"
#include "elf/write/pieces.h"

/* Any may be NULL. */
struct new_names {
    const char *const *code;                   /* by the program's section, NULL for none */
    const struct constant_sections *constants; /* by object */
    const char *relro;                         /* for the constants that the loader relocates */
};

/* Undoes any earlier renaming, then applies `names`. */
bool rewrite_object(struct pieces *out, struct arena *arena, struct diag *diag, const struct program *program,
                    const struct object *object, struct new_names names);

#endif
