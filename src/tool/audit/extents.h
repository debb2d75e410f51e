/* Turns a linked file's symbols into one list of the code that is really there. */
#ifndef HOTCOLD_TOOL_AUDIT_EXTENTS_H
#define HOTCOLD_TOOL_AUDIT_EXTENTS_H

#include "tool/audit/audit.h"

/* One for each of the program's sections, by address. */
struct extent *list_extents(struct arena *arena, const struct findings *findings, const struct output_total *outputs,
                            size_t output_count);

#endif
