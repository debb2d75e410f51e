#include "elf/dwarf/files.h"

#include "elf/dwarf/line_table.h"

struct value {
    const char *text;
    uint64_t number;
};

static const char *text_at(struct bytes strings, uint64_t offset)
{
    return offset < strings.len && !strings.data[strings.len - 1] ? (const char *)strings.data + offset : NULL;
}

static struct value read_value(struct line_table *table, const struct debug_sections *sections, uint64_t form)
{
    struct cursor *lists = &table->lists;
    switch (form) {
    case DW_FORM_string:
        return (struct value){.text = cursor_string(lists).text};
    case DW_FORM_strp:
    case DW_FORM_line_strp:
        return (struct value){.text = text_at(sections->contents[form == DW_FORM_strp ? DEBUG_STR : DEBUG_LINE_STR],
                                              cursor_uint(lists, table->offset_size, table->order))};
    case DW_FORM_udata:
        return (struct value){.number = cursor_uleb(lists)};
    case DW_FORM_data1:
        return (struct value){.number = cursor_uint(lists, 1, table->order)};
    case DW_FORM_data2:
        return (struct value){.number = cursor_uint(lists, 2, table->order)};
    case DW_FORM_data4:
        return (struct value){.number = cursor_uint(lists, 4, table->order)};
    case DW_FORM_data8:
        return (struct value){.number = cursor_uint(lists, 8, table->order)};
    case DW_FORM_data16:
        cursor_take(lists, 16);
        break;
    case DW_FORM_block:
        cursor_take(lists, cursor_uleb(lists));
        break;
    default:
        lists->failed = true;
    }
    return (struct value){0};
}

/* From version 5, a list starts by naming its columns. */
static void read_described_list(struct path_list *list, struct line_table *table, struct session *session)
{
    struct cursor *lists = &table->lists;
    const uint64_t column_count = cursor_uint(lists, 1, table->order);
    const struct cursor first_column = *lists;
    for (uint64_t i = 0; i < 2 * column_count; i++)
        cursor_uleb(lists);
    for (size_t left = cursor_count(lists, 1); left && !lists->failed; left--) {
        struct cursor columns = first_column;
        struct listed_path path = {0};
        for (uint64_t i = 0; i < column_count; i++) {
            const uint64_t column = cursor_uleb(&columns);
            const struct value value = read_value(table, session->sections, cursor_uleb(&columns));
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

struct file_list read_file_list(struct session *session, Dwarf_Die unit)
{
    struct file_list list = {0};
    struct line_table table;
    if (!session->sections->contents[DEBUG_LINE].len || !line_table_open(&table, session, unit))
        return list;
    if (table.version >= 5) {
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

const char *path_of_file(struct file_list *list, struct arena *arena, uint32_t number)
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
