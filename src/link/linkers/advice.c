#include "link/linkers/advice.h"

/* Any of the three groups of flags may be NULL. */
static void note_flags(struct diag *diag, const char *linker, const char *first, const char *second, const char *third)
{
    struct arena *arena = arena_new();
    struct buffer flags = buffer_in(arena);
    const char *const groups[] = {first, second, third};
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        if (groups[i])
            buffer_printf(&flags, " %s", groups[i]);
    diag_note(diag, "link with %s:%s", linker, flags.len ? buffer_text(&flags) : " no flag is needed");
    arena_free(arena);
}

static const char *select_unless_default(const struct linker *linker)
{
    return linker->is_default ? NULL : linker->select_flag;
}

void advise_on_order_file(struct diag *diag, const struct linker *linker, const char *file_flags)
{
    note_flags(diag, linker->order_format->reader, linker->select_flag, linker->order_format->flags, file_flags);
}

void advise_on_script(struct diag *diag, const struct linker *linker, const char *file_flags)
{
    note_flags(diag, linker->name, select_unless_default(linker), file_flags, NULL);
}

void advise_on_ranked_script(struct diag *diag, const char *file_flags)
{
    for (size_t i = 0; i < LINKER_COUNT; i++) {
        const struct linker *linker = all_linkers[i];
        if (linker->reads_insert_scripts)
            note_flags(diag, linker->name, select_unless_default(linker), linker->ranked_flags, file_flags);
    }
}

static bool are_same_flags(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

/* Neighbours that need the same flags share a line. */
void advise_on_grouped_names(struct diag *diag)
{
    struct arena *arena = arena_new();
    struct buffer names = buffer_in(arena);
    for (size_t i = 0; i < LINKER_COUNT; i++) {
        const char *flags = all_linkers[i]->grouped_flags;
        buffer_printf(&names, "%s%s", names.len ? " or " : "", all_linkers[i]->name);
        if (i + 1 < LINKER_COUNT && are_same_flags(flags, all_linkers[i + 1]->grouped_flags))
            continue;
        note_flags(diag, buffer_text(&names), flags, NULL, NULL);
        names.len = 0;
    }
    arena_free(arena);
}

void advise_on_ranked_names(struct diag *diag)
{
    struct arena *arena = arena_new();
    struct buffer names = buffer_in(arena);
    for (size_t i = 0; i < LINKER_COUNT; i++)
        if (all_linkers[i]->reads_insert_scripts)
            buffer_printf(&names, "%s%s", names.len ? " and " : "", all_linkers[i]->name);
    diag_note(diag, "%s need a script, the same for every program: hotcold script --ranked -o ranked.ld",
              buffer_text(&names));
    arena_free(arena);
    for (size_t i = 0; i < LINKER_COUNT; i++)
        if (all_linkers[i]->reads_insert_scripts)
            note_flags(diag, all_linkers[i]->name, "-Wl,-T,ranked.ld", all_linkers[i]->ranked_flags, NULL);
    for (size_t i = 0; i < LINKER_COUNT; i++)
        if (!all_linkers[i]->reads_insert_scripts)
            note_flags(diag, all_linkers[i]->name, all_linkers[i]->ranked_flags, NULL, NULL);
}
