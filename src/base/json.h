/*
 * Writes JSON. The buffer's last character says whether a comma is due, so nothing else has to remember. `key` is NULL
 * within an array. The caller writes the outermost opening bracket, and every closing one.
 */
#ifndef HOTCOLD_BASE_JSON_H
#define HOTCOLD_BASE_JSON_H

#include "base/escape.h"

/* A comma if one is due, and then `space`, in place of the usual blank. */
void put_json_comma(struct buffer *out, const char *space);

/* `line_break` is a newline and an indent, or "" to stay on the line. */
void put_json_open(struct buffer *out, const char *line_break, const char *key, char bracket);

/* These two write null for NULL. A literal is written as it is. */
void put_json_literal(struct buffer *out, const char *key, const char *literal);
void put_json_text(struct buffer *out, const char *key, const char *text);

void put_json_number(struct buffer *out, const char *key, uint64_t value);
void put_json_number_or_null(struct buffer *out, const char *key, uint64_t value, bool is_known);
void put_json_bool(struct buffer *out, const char *key, bool value);
/* As a string, since many readers round large numbers. */
void put_json_hex(struct buffer *out, const char *key, uint64_t value);

#endif
