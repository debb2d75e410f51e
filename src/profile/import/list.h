/* A list of functions, with or without counts, as kept by hand or exported from a spreadsheet. */
#ifndef HOTCOLD_PROFILE_IMPORT_LIST_H
#define HOTCOLD_PROFILE_IMPORT_LIST_H

#include "base/diag.h"
#include "profile/model/builder.h"

/* A name without a count is hot: it gets the highest count in the file, or 1. */
bool read_list(struct profile_builder *builder, struct diag *diag, const char *path, struct str text);

#endif
