/* Reads BOLT's .fdata: the counts of branches, or of samples, by symbol and offset. */
#ifndef HOTCOLD_PROFILE_IMPORT_FDATA_H
#define HOTCOLD_PROFILE_IMPORT_FDATA_H

#include "base/diag.h"
#include "profile/model/builder.h"

bool is_fdata(struct str text);
bool read_fdata(struct profile_builder *builder, struct diag *diag, const char *path, struct str text);

#endif
