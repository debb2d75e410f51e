/*
 * Line tables are read without libdwarf. 20210528 does not check a file's folder number, and crashes on a damaged one.
 * It also starts each DWARF 5 sequence in file 0, where the standard and the compilers start it in file 1, and its rows
 * do not show which of the two was meant.
 */
#include "elf/dwarf/lines.h"

#include "elf/dwarf/line_program.h"
#include "elf/dwarf/ranges.h"

/* False if the unit has no table, or a damaged one, which the session is told of. */
static bool line_table_open(struct line_table *table, struct session *session, Dwarf_Die unit)
{
    if (!die_has(session, unit, DW_AT_stmt_list))
        return false;
    struct cursor section = cursor_over(session->sections->contents[DEBUG_LINE]);
    cursor_take(&section, die_reference(session, unit, DW_AT_stmt_list));
    const bool is_sound = take_line_table(table, &section, session->sections->view.order);
    if (!is_sound)
        session_fail(session, "a header in .debug_line is damaged");
    return is_sound;
}

struct listed_value {
    const char *text;
    uint64_t number;
};

static const char *text_at(struct bytes strings, uint64_t offset)
{
    return offset < strings.len && !strings.data[strings.len - 1] ? (const char *)strings.data + offset : NULL;
}

static struct listed_value read_value(struct line_table *table, const struct debug_sections *sections, uint64_t form)
{
    struct cursor *lists = &table->lists;
    if (form == DW_FORM_string)
        return (struct listed_value){.text = cursor_string(lists).text};
    const uint64_t number = take_form(lists, &table->format, form);
    if (form == DW_FORM_strp || form == DW_FORM_line_strp)
        return (struct listed_value){
            .text = text_at(sections->contents[form == DW_FORM_strp ? DEBUG_STR : DEBUG_LINE_STR], number)};
    const bool is_number =
        form == DW_FORM_udata || form == DW_FORM_data1 || (form >= DW_FORM_data2 && form <= DW_FORM_data8);
    lists->failed |= !is_number && form != DW_FORM_data16 && form != DW_FORM_block;
    return (struct listed_value){.number = is_number ? number : 0};
}

/* From version 5, a list starts by naming its columns. */
static void read_described_list(struct path_list *list, struct line_table *table, struct session *session)
{
    struct cursor *lists = &table->lists;
    const uint64_t column_count = take_byte(lists);
    const struct cursor first_column = *lists;
    for (uint64_t i = 0; i < 2 * column_count; i++)
        cursor_uleb(lists);
    for (size_t left = cursor_count(lists, 1); left && !lists->failed; left--) {
        struct cursor columns = first_column;
        struct listed_path path = {0};
        for (uint64_t i = 0; i < column_count; i++) {
            const uint64_t column = cursor_uleb(&columns);
            const struct listed_value value = read_value(table, session->sections, cursor_uleb(&columns));
            if (column == DW_LNCT_path)
                path.name = value.text;
            else if (column == DW_LNCT_directory_index)
                path.folder = value.number;
        }
        lists->failed |= !path.name;
        VEC_PUSH(session->arena, *list, path);
    }
}

enum list_kind { FOLDERS, FILES };

/* Before version 5, item 0 is implied, and an empty name ends the list. */
static void read_plain_list(struct path_list *list, struct cursor *lists, struct arena *arena, enum list_kind kind)
{
    VEC_PUSH(arena, *list, (struct listed_path){kind == FOLDERS ? "" : NULL});
    for (struct str name; (name = cursor_string(lists)).len;) {
        VEC_PUSH(arena, *list, (struct listed_path){name.text, kind == FILES ? cursor_uleb(lists) : 0});
        if (kind == FILES) {
            cursor_uleb(lists); /* its time */
            cursor_uleb(lists); /* its size */
        }
    }
}

static const char *join(struct arena *arena, const char *folder, const char *name)
{
    return name[0] == '/' || !folder[0] ? name : arena_printf(arena, "%s/%s", folder, name);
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

/* Empty if the unit has no sound table. */
static struct file_list read_file_list(struct session *session, Dwarf_Die unit)
{
    struct file_list list = {0};
    struct line_table table;
    if (!session->sections->contents[DEBUG_LINE].len || !line_table_open(&table, session, unit))
        return list;
    if (table.format.version >= 5) {
        read_described_list(&list.folders, &table, session);
        read_described_list(&list.files, &table, session);
    } else {
        read_plain_list(&list.folders, &table.lists, session->arena, FOLDERS);
        read_plain_list(&list.files, &table.lists, session->arena, FILES);
    }
    bool is_sound = !table.lists.failed;
    for (size_t i = 0; i < list.files.len; i++)
        is_sound &= list.files.items[i].folder < list.folders.len;
    if (!is_sound) {
        session_fail(session, "a list of files in .debug_line is damaged");
        return (struct file_list){0};
    }
    list.compiled_in = die_text(session, unit, DW_AT_comp_dir);
    return list;
}

/* By the number that the unit's entries and rows use. NULL if there is no such file. */
static const char *path_of_file(struct file_list *list, struct arena *arena, uint32_t number)
{
    struct listed_path *file = number < list->files.len ? &list->files.items[number] : NULL;
    if (!file || !file->name)
        return NULL;
    if (!file->whole) {
        const char *folder = list->folders.items[file->folder].name;
        const char *path = join(arena, folder, file->name);
        const bool needs_base = list->compiled_in && strcmp(folder, list->compiled_in) != 0;
        file->whole = tidy_path(arena, needs_base ? join(arena, list->compiled_in, path) : path);
    }
    return file->whole;
}

struct row_search {
    const struct debug_sections *sections;
    enum row_choice choice;
    const uint64_t *addresses;
    size_t count;
    struct line_row *rows;
    bool is_in_sequence;
    size_t next;               /* the first address that the sequence has not passed */
    struct line_state pending; /* the row that holds until the address next moves */
    bool may_be_discarded;
};

/* A sequence at 0 may describe discarded code, so it never overrides another. */
static void add_row(struct row_search *search, const struct line_state *now)
{
    struct line_state *pending = &search->pending;
    if (!search->is_in_sequence) {
        const bool is_code = now->address >= search->sections->code_start && now->address < search->sections->code_end;
        search->next = is_code ? count_below(search->addresses, search->count, now->address) : search->count;
        *pending = *now;
        search->may_be_discarded = now->address == 0;
        search->is_in_sequence = true;
        return;
    }
    for (; search->next < search->count && search->addresses[search->next] < now->address; search->next++)
        if (!search->may_be_discarded || !search->rows[search->next].line)
            search->rows[search->next] =
                (struct line_row){pending->file, pending->line, pending->discriminator, search->may_be_discarded};
    if (search->choice == LAST_ROW || now->address != pending->address)
        *pending = *now;
}

void find_rows(struct session *session, enum row_choice choice, const uint64_t *addresses, size_t count,
               struct line_row *rows)
{
    struct line_table table;
    if (!line_table_open(&table, session, session->unit))
        return;
    struct row_search search = {session->sections, choice, addresses, count, rows};
    struct line_state state = table.initial;
    struct line_state row;
    for (enum line_step step; (step = run_line_program(&table, &state, &row)) != LINE_NO_ROW;) {
        if (step != LINE_ADDRESS)
            add_row(&search, &row);
        search.is_in_sequence &= step != LINE_END;
    }
    if (table.program.failed)
        session_fail(session, "a table in .debug_line is cut short");
}

/* Real chains have up to four links: a copy, a clone, the abstract instance and the declaration in a class. */
enum { MAX_CHAIN = 16 };

struct declarations declarations_in(struct session *session)
{
    return (struct declarations){
        .session = session, .index_by_offset = map_in(session->arena), .files_by_unit = map_in(session->arena)};
}

static Dwarf_Off unit_offset(struct session *session, Dwarf_Die die)
{
    Dwarf_Off offset = 0;
    return succeeded(session, dwarf_CU_dieoffset_given_die(die, &offset, &session->error)) ? offset : 0;
}

static void override(struct declaration *declaration, struct session *session, Dwarf_Die die)
{
    const char *name = die_text(session, die, DW_AT_linkage_name);
    if (!name)
        name = die_text(session, die, DW_AT_MIPS_linkage_name);
    declaration->has_linkage_name |= name != NULL;
    const char *short_name = die_text(session, die, DW_AT_name);
    declaration->short_name = short_name ? short_name : declaration->short_name;
    if (!declaration->has_linkage_name)
        name = short_name;
    if (name)
        declaration->name = name;
    const uint32_t line = die_number(session, die, DW_AT_decl_line);
    if (line)
        declaration->line = line;
    if (die_has(session, die, DW_AT_decl_file)) {
        declaration->file = die_number(session, die, DW_AT_decl_file);
        declaration->file_unit = unit_offset(session, die);
    }
}

static struct declaration follow_chain(struct declarations *known, Dwarf_Off offset, unsigned depth)
{
    struct session *session = known->session;
    const uint32_t index = map_get(&known->index_by_offset, offset);
    if (index != NO_INDEX)
        return known->items.items[index];
    const size_t failures = session->failures;
    Dwarf_Die die = depth < MAX_CHAIN ? die_at(session, offset) : NULL;
    if (!die)
        return (struct declaration){0};
    const Dwarf_Off origin = die_reference(session, die, DW_AT_abstract_origin);
    struct declaration declaration =
        follow_chain(known, origin ? origin : die_reference(session, die, DW_AT_specification), depth + 1);
    declaration.first_entry = declaration.first_entry ? declaration.first_entry : offset;
    override(&declaration, session, die);
    dwarf_dealloc_die(die);
    /* Each unit must meet a failure for itself, whichever thread reads it. */
    if (session->failures == failures) {
        map_set(&known->index_by_offset, offset, (uint32_t)known->items.len);
        VEC_PUSH(session->arena, known->items, declaration);
    }
    return declaration;
}

struct declaration declaration_at(struct declarations *known, Dwarf_Off offset)
{
    return follow_chain(known, offset, 0);
}

const char *file_name(struct declarations *known, Dwarf_Off unit, uint32_t file)
{
    const uint32_t index = map_intern(&known->files_by_unit, unit, (uint32_t)known->files.len);
    if (index == known->files.len) {
        Dwarf_Die die = die_at(known->session, unit);
        VEC_PUSH(known->session->arena, known->files,
                 die ? read_file_list(known->session, die) : (struct file_list){0});
        if (die)
            dwarf_dealloc_die(die);
    }
    return path_of_file(&known->files.items[index], known->session->arena, file);
}
