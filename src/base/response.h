/* Response files (@FILE), quoted as GNU tools quote them. */
#ifndef HOTCOLD_BASE_RESPONSE_H
#define HOTCOLD_BASE_RESPONSE_H

#include "base/diag.h"
#include "base/vec.h"

enum response_dialect {
    RESPONSE_OURS, /* a line that starts with '#' is a comment; an unreadable file or open quote is an error */
    RESPONSE_GNU,  /* for another tool's command line: no comments, and an unreadable @FILE stays a word */
};

/* Appends `word`; or, if it is @FILE, that file's words, expanded in turn. `files`, if given, gets each file read. */
bool response_expand(struct arena *arena, struct diag *diag, enum response_dialect dialect, const char *word,
                     struct string_vec *words, struct string_vec *files);

/* Appends the words of `text` without expanding them. */
bool response_split(struct arena *arena, struct diag *diag, enum response_dialect dialect, const char *path,
                    struct str text, struct string_vec *words);

/* Writes one word, on a line of its own, so that GNU and LLVM tools read it back unchanged. */
void put_response_word(struct buffer *out, const char *word);

#endif
