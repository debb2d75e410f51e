/* The audit on one screen. */
#ifndef HOTCOLD_TOOL_AUDIT_TERMINAL_H
#define HOTCOLD_TOOL_AUDIT_TERMINAL_H

#include "tool/audit/audit.h"

enum { DEFAULT_MISPLACED_ROWS = 5 };

struct terminal_style {
    bool color;
    uint64_t misplaced_rows;
};

/* `baseline` may be NULL. */
void put_audit_table(struct buffer *out, const struct audit *audit, const struct audit *baseline,
                     const struct terminal_style *style);

/* Makes a name fit a column. Demangled; then, as needed, without parameters, template arguments and leading characters.
 */
const char *short_name(struct arena *arena, const char *symbol, size_t width);

#endif
