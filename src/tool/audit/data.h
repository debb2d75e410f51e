/* The whole audit for programs. docs/audit.md gives the schema. */
#ifndef HOTCOLD_TOOL_AUDIT_DATA_H
#define HOTCOLD_TOOL_AUDIT_DATA_H

#include "tool/audit/audit.h"

/* `baseline` may be NULL. */
void put_audit_tsv(struct buffer *out, const struct audit *audit, const struct audit *baseline);
void put_audit_json(struct buffer *out, const struct audit *audit, const struct audit *baseline, size_t jobs);

/* The members of the JSON object that do not grow with the number of functions. */
void put_json_overview(struct buffer *out, const struct audit *audit);

#endif
