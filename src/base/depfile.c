#include "base/depfile.h"

#include <glob.h>

#include "base/outfile.h"
#include "base/str_map.h"

static void put_path(struct buffer *out, const char *path)
{
    for (size_t backslashes = 0; *path; path++) {
        /* Backslashes are literal, except just before what they could escape. */
        if (is_blank(*path) || strchr("#:|", *path))
            buffer_repeat(out, '\\', backslashes + 1);
        else if (*path == '$')
            buffer_put_char(out, '$');
        backslashes = *path == '\\' ? backslashes + 1 : 0;
        buffer_put_char(out, *path);
    }
}

/* Make would see a pattern or an assignment, and no escape for these suits Ninja too. */
static bool can_start_a_rule(const char *path)
{
    return !strpbrk(path, "%=|\t") && !str_ends_with(str_of(path), "&");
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

/* Make takes a name with a wildcard literally only if it matches no other file. */
static bool matches_other_files(const char *path)
{
    glob_t found;
    if (!strpbrk(path, "*?[") || glob(path, GLOB_NOSORT, NULL, &found) != 0)
        return false;
    const bool matches = found.gl_pathc > 1 || strcmp(found.gl_pathv[0], path) != 0;
    globfree(&found);
    return matches;
}

/* NULL, or what Make would make of the name, however it were escaped. */
static const char *misreading_of(const char *path, bool is_target)
{
    const struct str text = str_of(path);
    if (strpbrk(path, "\n;") || str_ends_with(text, "\\") || str_ends_with(text, " ") || str_ends_with(text, "\t") ||
        str_ends_with(text, "\r"))
        return "a newline or a semicolon in it, or a blank or a backslash at its end";
    if (str_ends_with(text, ")") && strchr(path, '('))
        return "the form of an archive's member";
    if (path[0] == '~' ||
        (path[0] == '.' && text.len > 1 && strspn(path + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == text.len - 1))
        return "the form of a home folder or a special target";
    if (is_target && !can_start_a_rule(path))
        return "%, =, | or a tab in it, or & at its end, as a target";
    return matches_other_files(path) ? "wildcards that match another file" : NULL;
}

/* Each path once, so that a file rewritten in place does not depend on itself. */
static bool select_new(struct diag *diag, struct str_map *seen, const struct string_vec *paths,
                       struct string_vec *selected, bool are_targets)
{
    for (size_t i = 0; i < paths->len; i++) {
        const char *path = paths->items[i];
        const char *trouble = misreading_of(path, are_targets);
        if (trouble)
            return diag_error(diag, "%s: a dependency file cannot hold a path with %s; rename the file", path, trouble);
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
    bool ok = select_new(diag, &seen, targets, &made, true) && select_new(diag, &seen, prerequisites, &needed, false);

    struct buffer out = buffer_in(arena);
    for (size_t i = 0; i < made.len; i++) {
        buffer_put(&out, i ? " " : "");
        put_path(&out, made.items[i]);
    }
    buffer_put_char(&out, ':');
    put_plain_one_first(&needed);
    if (ok && needed.len && strchr(needed.items[0], '='))
        ok = diag_error(diag, "%s: a dependency file cannot list only paths with = in them; rename one",
                        needed.items[0]);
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
