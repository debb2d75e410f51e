/* Text files as editors and other systems save them. Every text format is read through here. */
#ifndef HOTCOLD_BASE_TEXT_H
#define HOTCOLD_BASE_TEXT_H

#include "base/file.h"

/* Undoes gzip, UTF-16 and a byte-order mark. The first two bytes decide; anything else is left as it is. */
bool text_decode(struct arena *arena, struct diag *diag, const char *path, struct bytes *contents);

/* Opens and decodes a file that must be text. `what` names the kind of file that was expected. */
bool text_load(struct arena *arena, struct diag *diag, const char *path, const char *what, struct str *text);

/* One can start any line of files that were joined with cat. */
static inline struct str without_byte_order_mark(struct str text)
{
    return str_starts_with(text, "\xef\xbb\xbf") ? str_from(text, 3) : text;
}

struct line_reader {
    struct diag *diag;
    const char *path;
    struct str rest;
    size_t number; /* of the line last returned */
    char terminator;
};

struct line_reader lines_of(struct diag *diag, const char *path, struct str text);
/* The next line, without its line end or trailing blanks. */
bool next_line(struct line_reader *reader, struct str *line);
/* The same, skipping blank lines and those whose first word starts with '#'. */
bool next_content_line(struct line_reader *reader, struct str *line);
/* Reports "path:line: message" and returns false. */
bool line_error(const struct line_reader *reader, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
