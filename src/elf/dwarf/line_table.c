#include "elf/dwarf/line_table.h"

bool line_table_open(struct line_table *table, struct session *session, Dwarf_Die unit)
{
    if (!die_has(session, unit, DW_AT_stmt_list))
        return false;
    const enum byte_order order = table->order = session->sections->view.order;
    struct cursor section = cursor_over(session->sections->contents[DEBUG_LINE]);
    cursor_take(&section, die_reference(session, unit, DW_AT_stmt_list));
    const uint64_t length = cursor_uint(&section, 4, order);
    const bool is_64 = length == UINT32_MAX;
    table->offset_size = is_64 ? 8 : 4;
    table->program = cursor_over(cursor_take(&section, is_64 ? cursor_uint(&section, 8, order) : length));
    table->version = cursor_uint(&table->program, 2, order);
    cursor_take(&table->program, table->version >= 5 ? 2 : 0);

    struct cursor header =
        cursor_over(cursor_take(&table->program, cursor_uint(&table->program, table->offset_size, order)));
    table->instruction_size = cursor_uint(&header, 1, order);
    cursor_take(&header, table->version >= 4 ? 2 : 1);
    table->line_base = (cursor_uint(&header, 1, order) ^ 0x80) - 0x80;
    table->line_range = cursor_uint(&header, 1, order);
    table->operand_counts = cursor_take(&header, cursor_uint(&header, 1, order) - 1);
    table->lists = header;
    const bool is_sound = !header.failed && table->line_range && table->version >= 2 && table->version <= 5;
    if (!is_sound)
        session_fail(session, "a header in .debug_line is damaged");
    return is_sound;
}
