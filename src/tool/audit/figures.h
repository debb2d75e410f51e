/* An audit's summary as a tree of named values, which JSON nests and TSV spells with dots. */
#ifndef HOTCOLD_TOOL_AUDIT_FIGURES_H
#define HOTCOLD_TOOL_AUDIT_FIGURES_H

#include "tool/audit/audit.h"

enum { AUDIT_SCHEMA_VERSION = 1 };

enum figure_kind { FIGURE_OPEN, FIGURE_CLOSE, FIGURE_LITERAL, FIGURE_TEXT };

struct figure {
    enum figure_kind kind;
    const char *key;
    const char *value; /* NULL if it is unknown */
};

struct figures {
    struct arena *arena;
    VEC_FIELDS(struct figure);
};

struct figures list_figures(struct arena *arena, const struct audit *audit);

#endif
