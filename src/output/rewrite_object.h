/*
 * Renames an object's sections. New names are appended to the name table, never edited in place, since names share
 * their endings. No index changes and no section's contents move; only the tables at the end of the file do.
 */
#ifndef HOTCOLD_OUTPUT_REWRITE_OBJECT_H
#define HOTCOLD_OUTPUT_REWRITE_OBJECT_H

#include "input/program.h"
#include "output/pieces.h"

/* Undoes any earlier renaming, then applies `names`: by program section, NULL for none. `names` itself may be NULL. */
bool rewrite_object(struct pieces *out, struct arena *arena, struct diag *diag, const struct program *program,
                    const struct object *object, const char *const *names);

#endif
