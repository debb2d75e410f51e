#include "tool/audit/shorten.h"

#include "base/demangle.h"
#include "base/file.h"

/* A '<' that starts the name, as in Rust's "<T as Trait>::f", or follows "operator", opens no arguments. */
static const char *without_template_arguments(struct arena *arena, const char *name)
{
    struct buffer out = buffer_in(arena);
    size_t depth = 0;
    for (const char *at = name; *at; at++) {
        const struct str before = buffer_str(&out);
        if (depth)
            depth = *at == '<' ? depth + 1 : depth - (*at == '>');
        else if (*at == '<' && at > name && !str_ends_with(before, "operator") && !str_ends_with(before, "operator<"))
            depth = 1;
        else
            buffer_put_char(&out, *at);
        if (depth == 1 && before.len == out.len && !str_ends_with(before, "<...>"))
            buffer_put(&out, "<...>");
    }
    return buffer_text(&out);
}

const char *short_name(struct arena *arena, const char *symbol, size_t width)
{
    struct buffer scratch = buffer_in(arena);
    const char *name = demangle(&scratch, symbol, DEMANGLE_FULL);
    if (strlen(name) > width)
        name = demangle(&scratch, symbol, DEMANGLE_NAME_ONLY);
    if (strlen(name) > width && name != symbol)
        name = without_template_arguments(arena, name);
    if (strlen(name) <= width)
        return name;
    const char *tail = name + strlen(name) - (width - strlen("..."));
    while ((*tail & 0xc0) == 0x80)
        tail++;
    return arena_printf(arena, "...%s", tail);
}

const char *short_path(const char *path, size_t width)
{
    const char *name = path_basename(path);
    const char *folder = name > path ? name - 1 : name;
    while (folder > path && folder[-1] != '/')
        folder--;
    return strlen(folder) <= width ? folder : name;
}
