#include "dwarf/lines.h"

#include "dwarf/ranges.h"

struct row_search {
    struct session *session;
    enum row_choice choice;
    const uint64_t *addresses;
    size_t count;
    struct line_row *rows;
};

static struct line_row read_row(struct session *session, Dwarf_Line line, bool may_be_discarded)
{
    Dwarf_Unsigned file = 0;
    Dwarf_Unsigned number = 0;
    Dwarf_Unsigned discriminator = 0;
    Dwarf_Unsigned isa = 0;
    Dwarf_Bool flag = false;
    if (!succeeded(session, dwarf_line_srcfileno(line, &file, &session->error)) ||
        !succeeded(session, dwarf_lineno(line, &number, &session->error)) ||
        !succeeded(session, dwarf_prologue_end_etc(line, &flag, &flag, &isa, &discriminator, &session->error)))
        return (struct line_row){0};
    return (struct line_row){(uint32_t)file, (uint32_t)number, (uint32_t)discriminator, may_be_discarded};
}

static uint64_t address_of(struct session *session, Dwarf_Line line)
{
    Dwarf_Addr address = 0;
    return succeeded(session, dwarf_lineaddr(line, &address, &session->error)) ? address : 0;
}

/* libdwarf also marks as an end a row that begins an epilogue. */
static bool ends_sequence(struct session *session, Dwarf_Line line)
{
    Dwarf_Bool is_end = false;
    Dwarf_Bool ends_prologue = false;
    Dwarf_Bool begins_epilogue = false;
    Dwarf_Unsigned unused = 0;
    return succeeded(session, dwarf_lineendsequence(line, &is_end, &session->error)) && is_end &&
           succeeded(session, dwarf_prologue_end_etc(line, &ends_prologue, &begins_epilogue, &unused, &unused,
                                                     &session->error)) &&
           !begins_epilogue;
}

static void search_sequence(const struct row_search *search, Dwarf_Line *lines, size_t len)
{
    const struct debug_sections *sections = search->session->sections;
    const uint64_t start = address_of(search->session, lines[0]);
    if (start < sections->code_start || start >= sections->code_end)
        return;
    /* A sequence at 0 may describe discarded code, so it never overrides another. */
    size_t next = count_below(search->addresses, search->count, start);
    uint64_t address = start;
    for (size_t first = 0, i = 1; i < len && next < search->count; i++) {
        const uint64_t end = address_of(search->session, lines[i]);
        Dwarf_Line chosen = lines[search->choice == FIRST_ROW ? first : i - 1];
        for (; next < search->count && search->addresses[next] < end; next++)
            if (start || !search->rows[next].line)
                search->rows[next] = read_row(search->session, chosen, start == 0);
        first = end == address ? first : i;
        address = end;
    }
}

void find_rows(struct session *session, enum row_choice choice, const uint64_t *addresses, size_t count,
               struct line_row *rows)
{
    Dwarf_Unsigned version = 0;
    Dwarf_Small tables = 0;
    Dwarf_Line_Context context = NULL;
    if (!succeeded(session, dwarf_srclines_b(session->unit, &version, &tables, &context, &session->error)))
        return;
    const struct row_search search = {session, choice, addresses, count, rows};
    Dwarf_Line *lines = NULL;
    Dwarf_Signed len = 0;
    if (!succeeded(session, dwarf_srclines_from_linecontext(context, &lines, &len, &session->error)))
        len = 0;
    for (size_t first = 0, i = 0; i < (size_t)len; i++) {
        if (ends_sequence(session, lines[i])) {
            search_sequence(&search, lines + first, i + 1 - first);
            first = i + 1;
        }
    }
    dwarf_srclines_dealloc_b(context);
}

/* It need not be the unit's own version, since the assembler writes the table. */
static uint64_t table_version(struct session *session, Dwarf_Die unit)
{
    const enum byte_order order = session->sections->view.order;
    struct cursor table = cursor_over(session->sections->contents[DEBUG_LINE]);
    cursor_take(&table, die_reference(session, unit, DW_AT_stmt_list));
    if (cursor_uint(&table, 4, order) == UINT32_MAX)
        cursor_take(&table, 8);
    return cursor_uint(&table, 2, order);
}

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
    if (!session->sections->contents[DEBUG_LINE].len ||
        !succeeded(session, dwarf_srcfiles(unit, &files, &count, &session->error)))
        return names;
    if (table_version(session, unit) < 5)
        VEC_PUSH(session->arena, names, NULL);
    for (Dwarf_Signed i = 0; i < count; i++) {
        VEC_PUSH(session->arena, names, tidy_path(session->arena, files[i]));
        dwarf_dealloc(session->debug, files[i], DW_DLA_STRING);
    }
    dwarf_dealloc(session->debug, files, DW_DLA_LIST);
    return names;
}
