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

#endif
