/*
 * Line tables. A sequence over code that has moved is run to get its rows, which are then written in their new order.
 * Where a stretch of code now starts in the middle of a row, it gets a copy of that row that begins no statement.
 */
#include "base/arith.h"
#include "elf/dwarf/line_program.h"
#include "rewrite/debuginfo/sections.h"

struct old_row {
    struct line_state state;
    uint32_t last_real; /* the last row so far that has a line, or NO_INDEX */
};

struct line_writer {
    struct debug_edit *debug;
    struct debug_section *section;
    struct line_table table;
    /* The old sequence. */
    VEC(struct old_row) rows;
    struct code_range code;
    /* The new one. */
    struct line_state state;
    uint32_t last_row; /* that was written; NO_INDEX between sequences */
    struct place end;
};

/* Fails unless the sequence runs forwards through one section, and its rows hold all that it says. */
static bool read_sequence(struct line_writer *writer)
{
    struct line_table *table = &writer->table;
    struct line_state state = table->initial;
    struct old_row row = {.last_real = NO_INDEX};
    writer->rows.len = 0;
    writer->code = (struct code_range){0};
    for (enum line_step step; (step = run_line_program(table, &state, &row.state)) != LINE_END;) {
        const size_t count = writer->rows.len;
        if (step == LINE_ADDRESS) {
            const struct place place = take_place(writer->debug, writer->section, &table->operand, ADDRESS_SIZE);
            if (table->operand.failed || (count && place.section != writer->code.section))
                return false;
            writer->code.section = place.section;
            state.address = place.offset;
            continue;
        }
        if (step == LINE_NO_ROW || (count && writer->rows.items[count - 1].state.address > row.state.address))
            return false;
        row.last_real = row.state.line ? (uint32_t)count : row.last_real;
        VEC_PUSH(writer->debug->arena, writer->rows, row);
    }
    writer->code.start = writer->rows.len ? writer->rows.items[0].state.address : row.state.address;
    writer->code.end = row.state.address;
    return !table->has_skipped;
}

static void put_with_uleb(struct line_writer *writer, uint8_t code, uint64_t operand)
{
    put_uint(writer->section, 1, code);
    buffer_put_uleb(&writer->section->out, operand);
}

static void put_extended(struct line_writer *writer, uint8_t code, size_t operand_size)
{
    buffer_add(&writer->section->out, (const uint8_t[]){0, (uint8_t)(operand_size + 1), code}, 3);
}

static void put_line_advance(struct line_writer *writer, int64_t lines)
{
    enum { BITS = 7, MORE = 0x80, SIGN = 0x40 };
    put_uint(writer->section, 1, DW_LNS_advance_line);
    for (; lines >= SIGN || lines < -SIGN; lines >>= BITS)
        put_uint(writer->section, 1, (uint64_t)lines | MORE);
    put_uint(writer->section, 1, (uint64_t)lines % MORE);
}

static void put_attributes(struct line_writer *writer, const struct line_state *row)
{
    static const uint8_t setters[] = {DW_LNS_negate_stmt, DW_LNS_set_basic_block, DW_LNS_set_prologue_end,
                                      DW_LNS_set_epilogue_begin};
    if (row->file != writer->state.file)
        put_with_uleb(writer, DW_LNS_set_file, row->file);
    if (row->column != writer->state.column)
        put_with_uleb(writer, DW_LNS_set_column, row->column);
    if (row->discriminator) {
        const size_t length_at = writer->section->out.len + 1;
        put_extended(writer, DW_LNE_set_discriminator, 0);
        buffer_put_uleb(&writer->section->out, row->discriminator);
        writer->section->out.data[length_at] = (char)(writer->section->out.len - length_at - 1);
    }
    for (size_t bit = 0; bit < COUNT_OF(setters); bit++)
        if ((row->flags ^ (writer->state.flags & IS_STATEMENT)) >> bit & 1)
            put_uint(writer->section, 1, setters[bit]);
}

static void put_row(struct line_writer *writer, uint32_t index, uint64_t address, uint32_t kept_flags)
{
    const struct line_table *table = &writer->table;
    struct line_state row = writer->rows.items[index].state;
    row.address = address;
    row.flags = kept_flags == ALL_ROW_FLAGS ? row.flags : kept_flags;
    put_attributes(writer, &row);
    int64_t lines = (int64_t)row.line - writer->state.line;
    uint64_t steps = (address - writer->state.address) / table->instruction_size;
    if (lines < table->line_base || lines >= table->line_base + table->line_range) {
        put_line_advance(writer, lines);
        lines = 0;
    }
    const uint64_t code = table->opcode_base + (uint64_t)(lines - table->line_base);
    if (code + steps * table->line_range > UINT8_MAX) {
        put_with_uleb(writer, DW_LNS_advance_pc, steps);
        steps = 0;
    }
    put_uint(writer->section, 1, code + steps * table->line_range);
    writer->state = row;
    writer->last_row = index;
}

static void end_sequence(struct line_writer *writer)
{
    if (writer->last_row == NO_INDEX)
        return;
    put_with_uleb(writer, DW_LNS_advance_pc,
                  (writer->end.offset - writer->state.address) / writer->table.instruction_size);
    put_extended(writer, DW_LNE_end_sequence, 0);
    writer->last_row = NO_INDEX;
}

/* The last at or before `address`, which is no lower than the first. */
static uint32_t row_at(const struct line_writer *writer, uint64_t address)
{
    size_t after = 1;
    BISECT(after, writer->rows.len, writer->rows.items[after].state.address <= address);
    return (uint32_t)after - 1;
}

/* Where the padding before a copy began. A row there has no other code to its name. */
static uint64_t start_of_padding(const struct line_writer *writer, const struct segment *segment)
{
    if (segment->old == 0)
        return 0;
    const struct segment *before = copy_at(writer->debug->map, (struct place){writer->code.section, segment->old - 1});
    return before->function == segment->function ? min_u64((uint64_t)before->old + before->old_size, segment->old)
                                                 : segment->old;
}

/*
 * Debuggers take all from a function's entry to the end of its prologue for prologue, and break at that end. So it must
 * not move away: if it lies beyond the first stretch of code, the second stretch now starts with it. Without a flag, it
 * is where the second row starts.
 */
static void end_prologue(struct line_writer *writer, const struct segment *second)
{
    const struct old_row *rows = writer->rows.items;
    const struct moved_code *code = &writer->debug->map->functions[second->function];
    uint32_t end = row_at(writer, code->old.offset);
    while (end > 0 && rows[end - 1].state.address == code->old.offset)
        end--;
    while (end < writer->rows.len && rows[end].state.address < code->old.offset + code->size &&
           !(rows[end].state.flags & ENDS_PROLOGUE))
        end++;
    const bool has_flag = end < writer->rows.len && rows[end].state.address < code->old.offset + code->size;
    const uint32_t next = rows[row_at(writer, second->old_size ? second->old : second->like)].last_real;
    if (next == NO_INDEX)
        return;
    if (has_flag && rows[end].state.address >= second[-1].old + second[-1].old_size &&
        (rows[end].state.address != second->old || !second->old_size))
        put_row(writer, next, second->place.offset, ENDS_PROLOGUE);
    else if (!has_flag && !second->old_size && rows[writer->last_row].state.address == code->old.offset)
        put_row(writer, next, second->place.offset, 0);
}

static void put_segment(struct line_writer *writer, const struct segment *segment)
{
    const struct old_row *rows = writer->rows.items;
    const uint32_t last = row_at(writer, segment->old);
    const bool is_whole = segment->old_size && rows[last].state.address >= start_of_padding(writer, segment);
    uint32_t first = last;
    while (is_whole && first > 0 && rows[first - 1].state.address == rows[last].state.address)
        first--;
    /* gdb reads line 0 as the line before it in the table, so that one comes along, and covers nothing. */
    const uint32_t real = rows[first].last_real;
    if (!rows[first].state.line && real != NO_INDEX &&
        (writer->last_row == NO_INDEX || rows[writer->last_row].last_real != real))
        put_row(writer, real, segment->place.offset, 0);
    for (uint32_t i = first; i <= last && (is_whole || writer->last_row != last); i++)
        put_row(writer, i, segment->place.offset, is_whole ? ALL_ROW_FLAGS : 0);
    for (uint32_t i = last + 1; segment->size == segment->old_size && i < writer->rows.len &&
                                rows[i].state.address < segment->old + segment->size;
         i++)
        put_row(writer, i, segment->place.offset + rows[i].state.address - segment->old, ALL_ROW_FLAGS);
}

static void write_sequences(struct line_writer *writer)
{
    struct segment_vec *segments = &writer->debug->scratch;
    segments_of(segments, writer->debug->map, writer->code, BY_SOURCE);
    for (const struct segment *segment = segments->items; segment < VEC_END(*segments); segment++) {
        if (segment->place.section != writer->end.section || segment->place.offset != writer->end.offset)
            end_sequence(writer);
        if (writer->last_row == NO_INDEX) {
            put_extended(writer, DW_LNE_set_address, ADDRESS_SIZE);
            put_place(writer->debug, writer->section, ADDRESS_SIZE, segment->place);
            writer->state = writer->table.initial;
            writer->state.address = segment->place.offset;
            /* binutils 2.40 starts a sequence in the wrong file, unless it is told. */
            writer->state.file = UINT32_MAX;
        }
        const struct moved_code *code = &writer->debug->map->functions[segment->function];
        const bool is_second = code->pieces && writer->last_row != NO_INDEX &&
                               is_at(segment[-1].place, code->parts[0].section, code->parts[0].offset);
        if (is_second)
            end_prologue(writer, segment);
        if (!is_second || segment->old_size)
            put_segment(writer, segment);
        writer->end = (struct place){segment->place.section, segment->place.offset + segment->size};
    }
    end_sequence(writer);
}

/* Whether put_row can write any row under this header. */
static bool can_write(const struct line_table *table, const struct machine *machine)
{
    const bool reaches_all = table->instruction_size && machine->instruction_alignment % table->instruction_size == 0 &&
                             table->operations_per_instruction == 1;
    const bool can_stay_on_line = table->line_base <= 0 && table->line_base + table->line_range > 0;
    return table->format.offset_size == OFFSET_SIZE && reaches_all && can_stay_on_line &&
           table->opcode_base > DW_LNS_fixed_advance_pc && table->opcode_base + table->line_range <= UINT8_MAX;
}

bool rewrite_lines(struct debug_edit *debug)
{
    struct debug_section *section = &debug->sections[DEBUG_LINE];
    struct line_writer writer = {.debug = debug, .section = section, .last_row = NO_INDEX};
    const struct cursor *program = &writer.table.program;
    section->is_rebuilt = true;
    for (struct cursor units = cursor_over(section->bytes); cursor_left(&units);) {
        const size_t start = section->out.len;
        size_t done = units.offset;
        note_new_offset(debug, section, done);
        if (!take_line_table(&writer.table, &units, LITTLE_ENDIAN_ORDER) ||
            !can_write(&writer.table, debug->map->machine))
            return false;
        while (cursor_left(program)) {
            const size_t sequence = program->offset;
            if (!read_sequence(&writer))
                return false;
            if (!has_moved(debug->map, writer.code.section))
                continue;
            copy_old(debug, section, done, sequence);
            done = program->offset;
            write_sequences(&writer);
        }
        copy_old(debug, section, done, program->offset);
        end_unit(section, start);
    }
    return true;
}
