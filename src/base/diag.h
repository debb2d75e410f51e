/* Messages for the user, on stderr. One diag serves one thread at a time. */
#ifndef HOTCOLD_BASE_DIAG_H
#define HOTCOLD_BASE_DIAG_H

#include "base/buffer.h"
#include "base/vec.h"

enum severity { SEVERITY_NOTE, SEVERITY_WARNING, SEVERITY_ERROR };

struct diagnostic {
    enum severity severity;
    struct str message; /* without label, colour or escapes; a held one is also NUL-terminated */
};

struct diagnostics {
    VEC_FIELDS(struct diagnostic);
    struct arena *arena;
};

struct buffer;

struct diag {
    bool color;
    bool quiet;               /* drops notes, never warnings or errors */
    struct buffer *log;       /* if set, it gets every printed line too */
    bool logs_notes_only;     /* so they are kept from stderr */
    struct diagnostics *held; /* if set, messages wait here instead of being printed */
};

/* Returns false, so that a failing function can end with `return diag_error(...)`. */
bool diag_error(struct diag *diag, const char *format, ...) __attribute__((format(printf, 2, 3)));
void diag_warning(struct diag *diag, const char *format, ...) __attribute__((format(printf, 2, 3)));
void diag_note(struct diag *diag, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Prints the record, or holds a copy of it. */
void diag_report(struct diag *diag, struct diagnostic diagnostic);

/* A diag like `parent` that holds its messages in `arena`, so that parallel work reports in a fixed order. */
struct diag diag_holding(const struct diag *parent, struct arena *arena);
/* The same, for messages that nobody will hear, or that the caller picks from. */
struct diag diag_silent(struct arena *arena);
void diag_release(struct diag *parent, const struct diag *holding);
/* NULL if it holds none. */
const struct diagnostic *diag_first_error(const struct diag *holding);
/* The held messages as they would be printed. */
const char *diag_held_text(const struct diag *holding);

/* Shows `text` on a line that the next message or status replaces; NULL wipes it. Any thread may call this. */
void diag_status_line(const char *text);

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

#endif
