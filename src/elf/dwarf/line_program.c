#include "elf/dwarf/line_program.h"

bool take_line_table(struct line_table *table, struct cursor *section, enum byte_order order)
{
    const uint64_t length = cursor_uint(section, 4, order);
    const bool is_64 = length == UINT32_MAX;
    *table = (struct line_table){.format = {order, .offset_size = is_64 ? 8 : 4}, .initial = {.file = 1, .line = 1}};
    table->program = take_part(section, is_64 ? cursor_uint(section, 8, order) : length);
    const uint16_t version = table->format.version = (uint16_t)cursor_uint(&table->program, 2, order);
    cursor_take(&table->program, version >= 5 ? 2 : 0);

    struct cursor header = take_part(&table->program, cursor_uint(&table->program, table->format.offset_size, order));
    table->instruction_size = take_byte(&header);
    table->operations_per_instruction = version >= 4 ? take_byte(&header) : 1;
    table->initial.flags = take_byte(&header) ? IS_STATEMENT : 0;
    table->line_base = (take_byte(&header) ^ 0x80) - 0x80;
    table->line_range = take_byte(&header);
    table->opcode_base = take_byte(&header);
    table->operand_counts = cursor_take(&header, (uint64_t)table->opcode_base - 1);
    table->lists = header;
    return !header.failed && table->line_range && version >= 2 && version <= 5;
}

static enum line_step run_extended(struct line_table *table, struct line_state *state)
{
    struct cursor operation = take_part(&table->program, cursor_uleb(&table->program));
    const uint8_t opcode = take_byte(&operation);
    const size_t size = cursor_left(&operation);
    table->operand = operation;
    if (opcode == DW_LNE_set_address)
        state->address = cursor_uint(&operation, size < 8 ? size : 8, table->format.order);
    else if (opcode == DW_LNE_set_discriminator)
        state->discriminator = (uint32_t)cursor_uleb(&operation);
    else
        table->has_skipped |= opcode != DW_LNE_end_sequence;
    table->has_skipped |= operation.failed || cursor_left(&operation);
    return opcode == DW_LNE_end_sequence ? LINE_END : opcode == DW_LNE_set_address ? LINE_ADDRESS : LINE_NO_ROW;
}

static enum line_step run_operation(struct line_table *table, struct line_state *state)
{
    struct cursor *program = &table->program;
    const uint8_t opcode = take_byte(program);
    if (opcode >= table->opcode_base) {
        const uint8_t special = (uint8_t)(opcode - table->opcode_base);
        state->address += (uint64_t)(special / table->line_range) * table->instruction_size;
        state->line += (uint32_t)(table->line_base + special % table->line_range);
        return LINE_ROW;
    }
    switch (opcode) {
    case 0:
        return run_extended(table, state);
    case DW_LNS_copy:
        return LINE_ROW;
    case DW_LNS_advance_pc:
        state->address += cursor_uleb(program) * table->instruction_size;
        break;
    case DW_LNS_const_add_pc:
        state->address += (uint64_t)((UINT8_MAX - table->opcode_base) / table->line_range) * table->instruction_size;
        break;
    case DW_LNS_fixed_advance_pc:
        state->address += cursor_uint(program, 2, table->format.order);
        break;
    case DW_LNS_advance_line:
        state->line += (uint32_t)cursor_sleb(program);
        break;
    case DW_LNS_set_file:
        state->file = (uint32_t)cursor_uleb(program);
        break;
    case DW_LNS_set_column:
        state->column = (uint32_t)cursor_uleb(program);
        break;
    case DW_LNS_negate_stmt:
        state->flags ^= IS_STATEMENT;
        break;
    case DW_LNS_set_basic_block:
        state->flags |= STARTS_BLOCK;
        break;
    case DW_LNS_set_prologue_end:
        state->flags |= ENDS_PROLOGUE;
        break;
    case DW_LNS_set_epilogue_begin:
        state->flags |= STARTS_EPILOGUE;
        break;
    default:
        table->has_skipped = true;
        for (size_t i = 0; i < table->operand_counts.data[opcode - 1]; i++)
            cursor_uleb(program);
    }
    return LINE_NO_ROW;
}

enum line_step run_line_program(struct line_table *table, struct line_state *state, struct line_state *row)
{
    enum line_step step = LINE_NO_ROW;
    while (step == LINE_NO_ROW && cursor_left(&table->program))
        step = run_operation(table, state);
    *row = *state;
    if (step == LINE_END) {
        *state = table->initial;
    } else if (step == LINE_ROW) {
        state->discriminator = 0;
        state->flags &= IS_STATEMENT;
    }
    return step;
}
