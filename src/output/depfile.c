#include "output/depfile.h"

#include "base/outfile.h"
#include "base/str_map.h"

static void put_path(struct buffer *out, const char *path)
{
    for (size_t backslashes = 0; *path; path++) {
        /* Backslashes are literal, except just before a blank. */
        if (is_blank(*path))
            buffer_repeat(out, '\\', backslashes + 1);
        else if (strchr("#:;|", *path))
            buffer_put_char(out, '\\');
        else if (*path == '$')
            buffer_put_char(out, '$');
        backslashes = *path == '\\' ? backslashes + 1 : 0;
        buffer_put_char(out, *path);
    }
}

/* Make would see a pattern or an assignment, and no escape for these suits Ninja too. */
static bool can_start_a_rule(const char *path)
{
    return !strpbrk(path, "%=;|");
}

/* Make reads "target: a=b" as an assignment too. */
static void put_plain_one_first(struct string_vec *paths)
{
    for (size_t i = 1; i < paths->len && strchr(paths->items[0], '='); i++) {
        const char *first = paths->items[0];
        paths->items[0] = paths->items[i];
        paths->items[i] = first;
    }
}

/* Each path once, so that a file rewritten in place does not depend on itself. */
static bool select_new(struct diag *diag, struct str_map *seen, const struct string_vec *paths,
                       struct string_vec *selected)
{
    for (size_t i = 0; i < paths->len; i++) {
        const char *path = paths->items[i];
        if (strchr(path, '\n'))
            return diag_error(diag, "%s: a dependency file cannot hold a path with a newline in it", path);
        if (strcmp(path, "-") != 0 && !str_map_has(seen, str_of(path)))
            VEC_PUSH(seen->arena, *selected, path);
        str_map_set(seen, str_of(path), 0);
    }
    return true;
}

bool depfile_write(struct diag *diag, const char *path, const struct string_vec *targets,
                   const struct string_vec *prerequisites)
{
    struct arena *arena = arena_new();
    struct str_map seen = str_map_in(arena);
    struct string_vec made = {0};
    struct string_vec needed = {0};
    const bool ok = select_new(diag, &seen, targets, &made) && select_new(diag, &seen, prerequisites, &needed);

    struct buffer out = buffer_in(arena);
    for (size_t i = 0; i < made.len; i++) {
        buffer_put(&out, i ? " " : "");
        put_path(&out, made.items[i]);
    }
    buffer_put_char(&out, ':');
    put_plain_one_first(&needed);
    for (size_t i = 0; i < needed.len; i++) {
        buffer_put(&out, " \\\n  ");
        put_path(&out, needed.items[i]);
    }
    buffer_put_char(&out, '\n');
    /* As with cc -MP: a prerequisite that has since been deleted does not stop make. */
    for (size_t i = 0; i < needed.len; i++) {
        if (can_start_a_rule(needed.items[i])) {
            put_path(&out, needed.items[i]);
            buffer_put(&out, ":\n");
        }
    }
    const bool written = ok && write_output(diag, path, buffer_bytes(&out));
    arena_free(arena);
    return written;
}
