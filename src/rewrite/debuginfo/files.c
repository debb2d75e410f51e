/* Adds files to the header of a line table. Each has its whole path, so it needs no folder. */
#include "rewrite/debuginfo/copies.h"

struct file_list_place {
    struct cursor columns; /* these three are of version 5 */
    uint64_t column_count;
    size_t count_at;
    size_t first_at;
    size_t end; /* where more would go */
    uint64_t count;
};

static struct file_list_place pass_described_list(struct cursor *lists, const struct dwarf_format *format)
{
    struct file_list_place list = {.column_count = take_byte(lists)};
    list.columns = *lists;
    for (uint64_t i = 0; i < 2 * list.column_count; i++)
        cursor_uleb(lists);
    list.count_at = lists->offset;
    list.count = cursor_count(lists, 1);
    list.first_at = lists->offset;
    for (uint64_t i = 0; i < list.count && !lists->failed; i++) {
        struct cursor columns = list.columns;
        for (uint64_t k = 0; k < list.column_count; k++) {
            cursor_uleb(&columns);
            take_form(lists, format, cursor_uleb(&columns));
        }
    }
    list.end = lists->offset;
    return list;
}

static bool find_file_list(struct file_list_place *list, const struct line_table *table)
{
    struct cursor lists = table->lists;
    if (table->format.version >= 5) {
        pass_described_list(&lists, &table->format);
        *list = pass_described_list(&lists, &table->format);
        return !lists.failed && list->column_count;
    }
    while (cursor_string(&lists).len)
        continue;
    *list = (struct file_list_place){.count = 1};
    for (; cursor_string(&lists).len; list->count++)
        for (size_t i = 0; i < 3; i++) /* its folder, time and size */
            cursor_uleb(&lists);
    list->count_at = list->first_at = list->end = lists.offset - 1;
    return !lists.failed;
}

bool start_added_files(struct added_files *files, struct arena *arena, const struct line_table *table)
{
    struct file_list_place list;
    const bool is_found = find_file_list(&list, table);
    *files = (struct added_files){(uint32_t)list.count, str_map_in(arena)};
    return is_found;
}

static void add_file(struct added_files *files, const char *path)
{
    if (path && str_map_intern(&files->by_path, str_of(path), (uint32_t)files->paths.len) == files->paths.len)
        VEC_PUSH(files->by_path.arena, files->paths, path);
}

void add_files_of(struct added_files *files, const struct leaf *leaf)
{
    for (size_t i = 0; leaf->sources && i < leaf->code.len; i++) {
        add_file(files, leaf->sources[i].place.file);
        for (const struct described_frame *frame = leaf->sources[i].frame; frame; frame = frame->caller) {
            add_file(files, frame->call.file);
            add_file(files, frame->declared.file);
        }
    }
}

static void put_shared_text(struct debug_edit *debug, uint64_t form, const char *text)
{
    const uint32_t index = add_string_section(debug, DEBUG_LINE, form);
    debug->edit->sections.items[index].contents = (struct bytes){(const uint8_t *)text, strlen(text) + 1};
    put_place(debug, &debug->sections[DEBUG_LINE], OFFSET_SIZE, (struct place){index, 0});
}

/* Any other column is 0 or empty. Readers take a checksum of zeros for none. */
static bool put_file(struct debug_edit *debug, const struct file_list_place *list, const char *path)
{
    struct debug_section *section = &debug->sections[DEBUG_LINE];
    struct cursor columns = list->columns;
    if (!list->column_count) {
        buffer_put(&section->out, path);
        buffer_repeat(&section->out, 0, 4);
    }
    for (uint64_t i = 0; i < list->column_count; i++) {
        const char *text = cursor_uleb(&columns) == DW_LNCT_path ? path : "";
        const uint64_t form = cursor_uleb(&columns);
        const int size = size_of_form(&rewritten_format, form);
        if (form == DW_FORM_string)
            buffer_add(&section->out, text, strlen(text) + 1);
        else if (form == DW_FORM_strp || form == DW_FORM_line_strp)
            put_shared_text(debug, form, text);
        else if (*text || (size == VARIABLE_SIZE && form != DW_FORM_udata && form != DW_FORM_block))
            return false;
        else
            buffer_repeat(&section->out, 0, size == VARIABLE_SIZE ? 1 : (size_t)size);
    }
    return true;
}

bool put_added_files(struct debug_edit *debug, const struct added_files *files, const struct line_table *table,
                     size_t old_start, size_t header_end)
{
    struct debug_section *section = &debug->sections[DEBUG_LINE];
    const size_t length_at = section->out.len + (table->format.version >= 5 ? 8 : 6);
    struct file_list_place list;
    bool ok = find_file_list(&list, table);
    copy_old(debug, section, old_start, list.count_at);
    if (list.column_count)
        buffer_put_uleb(&section->out, list.count + files->paths.len);
    copy_old(debug, section, list.first_at, list.end);
    for (size_t i = 0; i < files->paths.len; i++)
        ok = ok && put_file(debug, &list, files->paths.items[i]);
    copy_old(debug, section, list.end, header_end);
    if (ok)
        store_uint((uint8_t *)section->out.data + length_at, OFFSET_SIZE, LITTLE_ENDIAN_ORDER,
                   section->out.len - length_at - OFFSET_SIZE);
    return ok;
}
