/* Heat across the text as one line of characters. Gaps between sections are left out. */
#ifndef HOTCOLD_AUDIT_STRIP_H
#define HOTCOLD_AUDIT_STRIP_H

#include "audit/audit.h"

void put_strip(struct buffer *out, const struct audit *audit, bool color);

/* The addresses of the strip's ends, with what the characters mean between them. */
void put_strip_legend(struct buffer *out, const struct audit *audit);

#endif
