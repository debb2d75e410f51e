#include "base/diag.h"

#include <pthread.h>
#include <stdio.h>

#include "base/escape.h"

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

static void put_line(struct buffer *out, struct diagnostic diagnostic, bool color)
{
    static const char *const plain[] = {"", "warning: ", "error: "};
    static const char *const colored[] = {"", "\033[1;35mwarning:\033[m ", "\033[1;31merror:\033[m "};
    buffer_printf(out, "hotcold: %s", (color ? colored : plain)[diagnostic.severity]);
    put_printable(out, diagnostic.message);
    buffer_put_char(out, '\n');
}

void diag_report(struct diag *diag, struct diagnostic diagnostic)
{
    if (diag->held) {
        diagnostic.message.text = arena_strndup(diag->held->arena, diagnostic.message.text, diagnostic.message.len);
        VEC_PUSH(diag->held->arena, *diag->held, diagnostic);
        return;
    }
    if (diag->log)
        put_line(diag->log, diagnostic, false);
    if (diag->logs_notes_only && diagnostic.severity == SEVERITY_NOTE)
        return;
    struct arena *scratch = arena_new();
    struct buffer line = buffer_in(scratch);
    put_line(&line, diagnostic, diag->color);
    replace_status_line(buffer_str(&line), false);
    arena_free(scratch);
}

__attribute__((format(printf, 3, 0))) static void report(struct diag *diag, enum severity severity, const char *format,
                                                         va_list args)
{
    struct arena *scratch = arena_new();
    struct buffer message = buffer_in(scratch);
    buffer_vprintf(&message, format, args);
    diag_report(diag, (struct diagnostic){severity, buffer_str(&message)});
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
    holding.held = ARENA_NEW(arena, struct diagnostics);
    holding.held->arena = arena;
    return holding;
}

struct diag diag_silent(struct arena *arena)
{
    return diag_holding(&(struct diag){0}, arena);
}

void diag_release(struct diag *parent, const struct diag *holding)
{
    for (size_t i = 0; i < holding->held->len; i++)
        diag_report(parent, holding->held->items[i]);
}

const struct diagnostic *diag_first_error(const struct diag *holding)
{
    for (size_t i = 0; i < holding->held->len; i++)
        if (holding->held->items[i].severity == SEVERITY_ERROR)
            return &holding->held->items[i];
    return NULL;
}

const char *diag_held_text(const struct diag *holding)
{
    struct buffer text = buffer_in(holding->held->arena);
    for (size_t i = 0; i < holding->held->len; i++)
        put_line(&text, holding->held->items[i], holding->color);
    return buffer_text(&text);
}
