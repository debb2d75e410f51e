#include "link/command/workspace.h"

#include <errno.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/outfile.h"
#include "base/parallel.h"

static const char *lasting_folder(struct arena *arena, struct diag *diag, const char *parent)
{
    if (!make_folder(diag, parent))
        return NULL;
    const char *folder = mkdtemp(arena_printf(arena, "%s/hotcold-XXXXXX", parent));
    if (!folder)
        diag_error(diag, "%s: cannot make a folder in it: %s", parent, strerror(errno));
    return folder;
}

bool workspace_open(struct workspace *workspace, struct arena *arena, struct diag *diag, const char *lasting_parent)
{
    const char *folder = lasting_parent ? lasting_folder(arena, diag, lasting_parent) : temporary_folder(arena, diag);
    if (!folder)
        return false;
    /* Some linkers tidy the paths that they print, so only a tidy one can be recognised again. */
    *workspace = (struct workspace){.arena = arena, .diag = diag, .folder = resolved_path(arena, folder)};
    return true;
}

const char *workspace_path(const struct workspace *workspace, const char *name)
{
    return arena_printf(workspace->arena, "%s/%s", workspace->folder, name);
}

const struct string_vec *workspace_environment(const struct workspace *workspace, const char *subfolder)
{
    struct arena *arena = workspace->arena;
    struct string_vec *settings = ARENA_NEW(arena, struct string_vec);
    VEC_PUSH(arena, *settings, arena_printf(arena, "TMPDIR=%s", workspace_path(workspace, subfolder)));
    return settings;
}

const struct string_vec *workspace_untranslated(const struct workspace *workspace, const char *subfolder)
{
    struct string_vec *settings = ARENA_NEW(workspace->arena, struct string_vec);
    *settings = *workspace_environment(workspace, subfolder);
    VEC_PUSH(workspace->arena, *settings, "LC_ALL=C");
    return settings;
}

const char *workspace_write(const struct workspace *workspace, const char *name, struct bytes contents)
{
    const char *path = workspace_path(workspace, name);
    return write_build_product(workspace->diag, path, contents) ? path : NULL;
}

const char *workspace_stand_in(struct workspace *workspace, const char *original)
{
    const char *folder = arena_printf(workspace->arena, "%s/%zu", workspace->folder, workspace->originals.len);
    if (!make_folder(workspace->diag, folder))
        return NULL;
    VEC_PUSH(workspace->arena, workspace->originals, original);
    return arena_printf(workspace->arena, "%s/%s", folder, path_basename(original));
}

static bool empty_stand_in(void *context, const struct task *task)
{
    const struct workspace *workspace = context;
    return truncate(arena_printf(task->arena, "%s/%zu/%s", workspace->folder, task->index,
                                 path_basename(workspace->originals.items[task->index])),
                    0) == 0;
}

void workspace_empty_stand_ins(const struct workspace *workspace, size_t jobs)
{
    struct workspace own = *workspace;
    parallel_for(workspace->arena, workspace->diag, jobs, workspace->originals.len, empty_stand_in, &own);
}

static void put_path(struct buffer *out, struct str path, bool is_for_make)
{
    for (size_t i = 0; i < path.len; i++) {
        if (is_for_make && strchr(" #$", path.text[i]))
            buffer_put_char(out, path.text[i] == '$' ? '$' : '\\');
        buffer_put_char(out, path.text[i]);
    }
}

/* `rest` follows the folder's path. Returns what is left of it. */
static struct str restore_one(const struct workspace *workspace, struct buffer *out, struct str rest,
                              const char *generated_from)
{
    size_t digits = 0;
    while (digits < rest.len && is_digit(rest.text[digits]))
        digits++;
    uint64_t index = 0;
    if (parse_decimal(str_head(rest, digits), &index) && index < workspace->originals.len &&
        str_starts_with(str_from(rest, digits), "/")) {
        const char *original = workspace->originals.items[index];
        put_path(out, (struct str){original, (size_t)(path_basename(original) - original)}, generated_from != NULL);
        return str_from(rest, digits + 1);
    }
    put_path(out, str_of(generated_from ? generated_from : "<hotcold>/"), generated_from != NULL);
    while (generated_from && rest.len && !strchr(" \t\n:", rest.text[0]))
        rest = str_from(rest, 1);
    return rest;
}

static struct buffer restore_spelling(const struct workspace *workspace, struct str text, struct str folder,
                                      const char *generated_from)
{
    struct buffer out = buffer_in(workspace->arena);
    for (const char *found = NULL; text.len && (found = memmem(text.text, text.len, folder.text, folder.len));) {
        const size_t start = (size_t)(found - text.text);
        buffer_put_str(&out, str_head(text, start));
        text = restore_one(workspace, &out, str_from(text, start + folder.len), generated_from);
    }
    buffer_put_str(&out, text);
    return out;
}

static struct str without_draft_folder(const struct workspace *workspace, struct str text)
{
    const char *folder = workspace->draft_folder;
    if (!folder || !has_text(text, folder))
        return text;
    struct buffer out = buffer_in(workspace->arena);
    for (size_t start = 0; (start = find_text(text, folder)) < text.len; text = str_from(text, start + strlen(folder)))
        buffer_put_str(&out, str_head(text, start));
    buffer_put_str(&out, text);
    return buffer_str(&out);
}

struct buffer workspace_restore_paths(const struct workspace *workspace, struct str text, const char *generated_from)
{
    const struct str folder = str_of(workspace_path(workspace, ""));
    const struct buffer restored =
        restore_spelling(workspace, without_draft_folder(workspace, text), folder, generated_from);
    struct buffer escaped = buffer_in(workspace->arena);
    put_path(&escaped, folder, true);
    /* Of the linkers that write dependency files, only some escape their paths. */
    return generated_from && escaped.len != folder.len
               ? restore_spelling(workspace, buffer_str(&restored), buffer_str(&escaped), generated_from)
               : restored;
}
