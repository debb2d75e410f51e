/* The output of `hotcold classify`: one row for each function symbol. docs/classes.md gives the columns and keys. */
#ifndef HOTCOLD_TOOL_REPORT_CLASSES_H
#define HOTCOLD_TOOL_REPORT_CLASSES_H

#include "layout/summary/findings.h"

/* Hottest first. */
void put_class_table(struct buffer *out, const struct findings *findings);
/* These two keep input order. */
void put_class_tsv(struct buffer *out, const struct findings *findings);
void put_class_json(struct buffer *out, const struct findings *findings);

#endif
