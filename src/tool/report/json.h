/* The parts of JSON output that several commands share. */
#ifndef HOTCOLD_TOOL_REPORT_JSON_H
#define HOTCOLD_TOOL_REPORT_JSON_H

#include "layout/summary/findings.h"

/* Each writes members of an object, starting with a comma. */
void put_json_number(struct buffer *out, const char *key, uint64_t value);
void put_json_text(struct buffer *out, const char *key, const char *text);
void put_json_bool(struct buffer *out, const char *key, bool value);
void put_json_guid(struct buffer *out, uint64_t guid);

/* "profile", "thresholds", "samples" and "gone". */
void put_json_findings(struct buffer *out, const struct findings *findings);

#endif
