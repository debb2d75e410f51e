/* Every function of an audit, in the compact form that page/data.js reads. */
#ifndef HOTCOLD_TOOL_AUDIT_PAGE_DATA_H
#define HOTCOLD_TOOL_AUDIT_PAGE_DATA_H

#include "tool/audit/audit.h"

/*
 * The items of a JSON array: each build's columns, and then the names in batches. In a large program each of these
 * parts is a string instead, which holds the part deflated and in base64. `baseline` may be NULL.
 */
void put_page_parts(struct buffer *out, const struct audit *audit, const struct audit *baseline, size_t jobs);

#endif
