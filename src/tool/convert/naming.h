/* Finds the names behind a profile's GUIDs. A name is taken only if it hashes to the GUID, so none can be wrong. */
#ifndef HOTCOLD_TOOL_CONVERT_NAMING_H
#define HOTCOLD_TOOL_CONVERT_NAMING_H

#include "base/diag.h"
#include "elf/read/inputs.h"
#include "profile/model/profile.h"

/* `profile` with every name that the inputs' symbols, probe descriptions or DWARF supply. NULL after an error. */
const struct profile *profile_with_names(struct arena *arena, struct diag *diag, const struct profile *profile,
                                         const struct input_list *inputs, size_t jobs);

/* How many of the names in use have only a GUID. */
size_t count_nameless(const struct profile *profile);

#endif
