/* How many pages the samples touch. A profile gives no addresses, so a function's samples count as spread evenly. */
#ifndef HOTCOLD_TOOL_AUDIT_PAGES_H
#define HOTCOLD_TOOL_AUDIT_PAGES_H

#include "tool/audit/audit.h"

/* Sets hot_pages, needed_pages, pages, startup and calls from the extents. */
void measure_pages(struct audit *audit);

#endif
