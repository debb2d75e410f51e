#include "dwarf/files.h"

#include "dwarf/rows.h"

/* Drops each "./" and doubled slash, which joining a folder and a name leaves behind. */
static const char *tidy_path(struct arena *arena, const char *path)
{
    char *tidy = arena_strdup(arena, path);
    size_t len = 0;
    for (const char *at = path; *at; at++) {
        const bool starts_part = len == 0 || tidy[len - 1] == '/';
        if (starts_part && at[0] == '.' && at[1] == '/')
            at++;
        else if (!starts_part || *at != '/' || at == path)
            tidy[len++] = *at;
    }
    tidy[len] = '\0';
    return tidy;
}

struct string_vec read_file_names(struct session *session, Dwarf_Die unit)
{
    struct string_vec names = {0};
    char **files = NULL;
    Dwarf_Signed count = 0;
    const uint64_t version = session->sections->contents[DEBUG_LINE].len ? line_table_version(session, unit) : 0;
    if (!version || !list_source_files(session, unit, &files, &count))
        return names;
    if (version < 5)
        VEC_PUSH(session->arena, names, NULL);
    for (Dwarf_Signed i = 0; i < count; i++) {
        VEC_PUSH(session->arena, names, tidy_path(session->arena, files[i]));
        dwarf_dealloc(session->debug, files[i], DW_DLA_STRING);
    }
    dwarf_dealloc(session->debug, files, DW_DLA_LIST);
    return names;
}
