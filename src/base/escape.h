/* Names may hold any byte. These keep them as text wherever they are written. */
#ifndef HOTCOLD_BASE_ESCAPE_H
#define HOTCOLD_BASE_ESCAPE_H

#include "base/buffer.h"

/* Tab, newline and backslash become \t, \n and \\, and a return \r. Other controls, and a formula's first sign, become
 * \xNN. */
void put_tsv_field(struct buffer *out, const char *text);
/* With its quotes. Bytes that are not UTF-8 become U+FFFD. Safe inside an HTML script element. */
void put_json_string(struct buffer *out, const char *text);
/* For terminals: control characters and bytes that are not UTF-8 become \xNN. */
void put_printable(struct buffer *out, struct str text);
/* Quoted, if need be, so that it can be pasted into a shell. */
void put_shell_word(struct buffer *out, const char *word);

#endif
