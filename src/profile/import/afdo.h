/* GCC's AutoFDO profiles, versions 1 to 3. */
#ifndef HOTCOLD_PROFILE_IMPORT_AFDO_H
#define HOTCOLD_PROFILE_IMPORT_AFDO_H

#include "base/diag.h"
#include "profile/model/builder.h"

/* False for a .gcda file, which has the same magic number. */
bool is_afdo(struct bytes bytes);

bool read_afdo(struct profile_builder *builder, struct diag *diag, const char *path, struct bytes bytes);

#endif
