#include "elf/dwarf/rows.h"

#include "elf/dwarf/line_table.h"
#include "elf/dwarf/ranges.h"

struct line_machine {
    uint64_t address;
    struct line_row row;
};

struct row_search {
    const struct debug_sections *sections;
    enum row_choice choice;
    const uint64_t *addresses;
    size_t count;
    struct line_row *rows;
    bool is_in_sequence;
    size_t next;                 /* the first address that the sequence has not passed */
    struct line_machine pending; /* the row that holds until the address next moves */
};

enum step { NO_ROW, ROW, END_OF_SEQUENCE };

static enum step run_extended(struct line_table *table, struct line_machine *machine)
{
    struct cursor operation = cursor_over(cursor_take(&table->program, cursor_uleb(&table->program)));
    const uint64_t opcode = cursor_uint(&operation, 1, table->order);
    if (opcode == DW_LNE_set_address)
        machine->address =
            cursor_uint(&operation, cursor_left(&operation) >= 8 ? 8 : cursor_left(&operation), table->order);
    else if (opcode == DW_LNE_set_discriminator)
        machine->row.discriminator = (uint32_t)cursor_uleb(&operation);
    return opcode == DW_LNE_end_sequence ? END_OF_SEQUENCE : NO_ROW;
}

static enum step run_operation(struct line_table *table, struct line_machine *machine)
{
    struct cursor *program = &table->program;
    const uint64_t first_special = table->operand_counts.len + 1;
    const uint64_t opcode = cursor_uint(program, 1, table->order);
    if (opcode >= first_special) {
        machine->address += (opcode - first_special) / table->line_range * table->instruction_size;
        machine->row.line += (uint32_t)(table->line_base + (opcode - first_special) % table->line_range);
        return ROW;
    }
    switch (opcode) {
    case 0:
        return run_extended(table, machine);
    case DW_LNS_copy:
        return ROW;
    case DW_LNS_advance_pc:
        machine->address += cursor_uleb(program) * table->instruction_size;
        break;
    case DW_LNS_const_add_pc:
        machine->address += (UINT8_MAX - first_special) / table->line_range * table->instruction_size;
        break;
    case DW_LNS_fixed_advance_pc:
        machine->address += cursor_uint(program, 2, table->order);
        break;
    case DW_LNS_advance_line:
        machine->row.line += (uint32_t)cursor_sleb(program);
        break;
    case DW_LNS_set_file:
        machine->row.file = (uint32_t)cursor_uleb(program);
        break;
    default:
        for (size_t i = 0; i < table->operand_counts.data[opcode - 1]; i++)
            cursor_uleb(program);
    }
    return NO_ROW;
}

/* A sequence at 0 may describe discarded code, so it never overrides another. */
static void add_row(struct row_search *search, struct line_machine now)
{
    if (!search->is_in_sequence) {
        const bool is_code = now.address >= search->sections->code_start && now.address < search->sections->code_end;
        search->next = is_code ? count_below(search->addresses, search->count, now.address) : search->count;
        search->pending = now;
        search->pending.row.may_be_discarded = now.address == 0;
        search->is_in_sequence = true;
        return;
    }
    now.row.may_be_discarded = search->pending.row.may_be_discarded;
    for (; search->next < search->count && search->addresses[search->next] < now.address; search->next++)
        if (!now.row.may_be_discarded || !search->rows[search->next].line)
            search->rows[search->next] = search->pending.row;
    if (search->choice == LAST_ROW || now.address != search->pending.address)
        search->pending = now;
}

void find_rows(struct session *session, enum row_choice choice, const uint64_t *addresses, size_t count,
               struct line_row *rows)
{
    const struct line_machine initial = {.row = {.file = 1, .line = 1}};
    struct line_table table;
    if (!line_table_open(&table, session, session->unit))
        return;
    struct row_search search = {session->sections, choice, addresses, count, rows};
    for (struct line_machine machine = initial; cursor_left(&table.program);) {
        const enum step step = run_operation(&table, &machine);
        if (step == NO_ROW)
            continue;
        add_row(&search, machine);
        machine.row.discriminator = 0;
        if (step == END_OF_SEQUENCE) {
            machine = initial;
            search.is_in_sequence = false;
        }
    }
    if (table.program.failed)
        session_fail(session, "a table in .debug_line is cut short");
}
