/* The audit as one page that needs nothing from the network. */
#ifndef HOTCOLD_TOOL_AUDIT_HTML_H
#define HOTCOLD_TOOL_AUDIT_HTML_H

#include "tool/audit/audit.h"

/* `baseline` may be NULL. */
void put_audit_html(struct buffer *out, const struct audit *audit, const struct audit *baseline, size_t jobs);

#endif
