#include "base/diag.h"

#include <pthread.h>
#include <stdio.h>

#include "base/escape.h"

enum severity { SEVERITY_NOTE, SEVERITY_WARNING, SEVERITY_ERROR };

/* There is one stderr, so its state is the process's. */
static pthread_mutex_t stderr_lock = PTHREAD_MUTEX_INITIALIZER;
static bool status_line_shown;

static void replace_status_line(struct str text, bool is_status)
{
    pthread_mutex_lock(&stderr_lock);
    if (status_line_shown)
        fputs("\r\033[K", stderr);
    fwrite(text.text, 1, text.len, stderr);
    status_line_shown = is_status;
    pthread_mutex_unlock(&stderr_lock);
}

void diag_status_line(const char *text)
{
    replace_status_line(str_of(text ? text : ""), text != NULL);
}

static void deliver(struct diag *diag, struct str lines)
{
    if (diag->held)
        buffer_put_str(diag->held, lines);
    else if (lines.len)
        replace_status_line(lines, false);
}

__attribute__((format(printf, 3, 0))) static void report(struct diag *diag, enum severity severity, const char *format,
                                                         va_list args)
{
    static const char *const plain[] = {"", "warning: ", "error: "};
    static const char *const colored[] = {"", "\033[1;35mwarning:\033[m ", "\033[1;31merror:\033[m "};
    struct arena *scratch = arena_new();
    struct buffer message = buffer_in(scratch);
    buffer_vprintf(&message, format, args);

    struct buffer line = buffer_in(scratch);
    buffer_printf(&line, "hotcold: %s", (diag->color ? colored : plain)[severity]);
    put_printable(&line, buffer_str(&message));
    buffer_put_char(&line, '\n');
    deliver(diag, buffer_str(&line));
    arena_free(scratch);
}

bool diag_error(struct diag *diag, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    report(diag, SEVERITY_ERROR, format, args);
    va_end(args);
    return false;
}

void diag_warning(struct diag *diag, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    report(diag, SEVERITY_WARNING, format, args);
    va_end(args);
}

void diag_note(struct diag *diag, const char *format, ...)
{
    if (diag->quiet)
        return;
    va_list args;
    va_start(args, format);
    report(diag, SEVERITY_NOTE, format, args);
    va_end(args);
}

struct diag diag_holding(const struct diag *parent, struct arena *arena)
{
    struct diag holding = *parent;
    holding.held = ARENA_NEW(arena, struct buffer);
    *holding.held = buffer_in(arena);
    return holding;
}

void diag_release(struct diag *parent, const struct diag *holding)
{
    deliver(parent, buffer_str(holding->held));
}

const char *diag_held_text(const struct diag *holding)
{
    return buffer_text(holding->held);
}
