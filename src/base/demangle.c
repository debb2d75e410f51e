#include "base/demangle.h"

#include <setjmp.h>

#ifdef HAVE_LIBIBERTY_DEMANGLE_H
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

#include "base/bounds.h"

struct sink {
    struct buffer *out;
    jmp_buf too_long;
};

/* Substitutions let a short symbol expand without end, and libiberty offers no way to stop it. */
static void append(const char *text, size_t len, void *argument)
{
    struct sink *sink = argument;
    if (sink->out->len > MAX_NAME_LENGTH)
        longjmp(sink->too_long, 1);
    buffer_add(sink->out, text, len);
}

static bool run_demanglers(struct buffer *out, const char *symbol, enum demangle_style style)
{
    struct sink sink = {.out = out};
    if (setjmp(sink.too_long))
        return false;
    const int options = style == DEMANGLE_FULL ? DMGL_PARAMS | DMGL_ANSI : DMGL_NO_OPTS;
    /* Rust goes first: its older scheme is also valid C++. */
    out->len = 0;
    if (rust_demangle_callback(symbol, options, append, &sink))
        return true;
    out->len = 0;
    return cplus_demangle_v3_callback(symbol, options, append, &sink) != 0;
}

const char *demangle(struct buffer *scratch, const char *symbol, enum demangle_style style)
{
    const bool is_mangled = symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
    return is_mangled && run_demanglers(scratch, symbol, style) ? buffer_text(scratch) : symbol;
}
