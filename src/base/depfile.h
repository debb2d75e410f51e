/* Dependency files in the syntax that both Make and Ninja read. */
#ifndef HOTCOLD_BASE_DEPFILE_H
#define HOTCOLD_BASE_DEPFILE_H

#include "base/diag.h"
#include "base/vec.h"

bool depfile_write(struct diag *diag, const char *path, const struct string_vec *targets,
                   const struct string_vec *prerequisites);

#endif
