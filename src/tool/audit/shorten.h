/* Makes names and paths fit a column, dropping what says least. */
#ifndef HOTCOLD_TOOL_AUDIT_SHORTEN_H
#define HOTCOLD_TOOL_AUDIT_SHORTEN_H

#include "base/buffer.h"

/* Demangled; then, as needed, without parameters, template arguments and leading characters. */
const char *short_name(struct arena *arena, const char *symbol, size_t width);

/* The file's name, with the name of its folder if both fit. */
const char *short_path(const char *path, size_t width);

#endif
