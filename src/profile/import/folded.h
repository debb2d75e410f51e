/* Folded stacks, as flame-graph tools write them: "main;parse;lex 42". */
#ifndef HOTCOLD_PROFILE_IMPORT_FOLDED_H
#define HOTCOLD_PROFILE_IMPORT_FOLDED_H

#include "base/diag.h"
#include "profile/model/builder.h"

bool is_folded(struct str text);

bool read_folded(struct profile_builder *builder, struct diag *diag, const char *path, struct str text);

#endif
