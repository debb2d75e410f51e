/* The files in audit/page, which the build turns into NUL-terminated arrays. */
#ifndef HOTCOLD_TOOL_AUDIT_ASSETS_H
#define HOTCOLD_TOOL_AUDIT_ASSETS_H

extern const unsigned char page_html[];
extern const unsigned char page_css[];
extern const unsigned char page_js[];

#endif
