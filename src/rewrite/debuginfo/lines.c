/*
 * Line tables. A sequence over code that has moved is run to get its rows, which are then written in their new order.
 * Where a stretch of code now starts in the middle of a row, it gets a copy of that row that begins no statement.
 */
#include "base/arith.h"
#include "rewrite/debuginfo/copies.h"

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
    bool marks_prologues;
    /* The new one. */
    struct line_state state;
    uint32_t last_row; /* that was written; NO_INDEX between sequences */
    struct place end;
    bool is_in_prologue; /* as far as its rows say */
    bool is_in_copy;     /* of a leaf, whose rows came after that one */
    const struct added_files *files;
};

/* Fails unless the sequence runs forwards through one section, and its rows hold all that it says. */
static bool read_sequence(struct line_writer *writer)
{
    struct line_table *table = &writer->table;
    struct line_state state = table->initial;
    struct old_row row = {.last_real = NO_INDEX};
    writer->rows.len = 0;
    writer->code = (struct code_range){0};
    writer->marks_prologues = false;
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
        writer->marks_prologues |= (row.state.flags & ENDS_PROLOGUE) != 0;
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

static void put_state(struct line_writer *writer, struct line_state row)
{
    const struct line_table *table = &writer->table;
    put_attributes(writer, &row);
    int64_t lines = (int64_t)row.line - writer->state.line;
    uint64_t steps = (row.address - writer->state.address) / table->instruction_size;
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
    writer->is_in_prologue &= !(row.flags & ENDS_PROLOGUE);
}

static void put_row(struct line_writer *writer, uint32_t index, uint64_t address, uint32_t kept_flags)
{
    struct line_state row = writer->rows.items[index].state;
    row.address = address;
    row.flags = kept_flags == ALL_ROW_FLAGS ? row.flags : kept_flags;
    put_state(writer, row);
    writer->last_row = index;
    writer->is_in_copy = false;
}

static void end_sequence(struct line_writer *writer)
{
    if (writer->last_row == NO_INDEX)
        return;
    put_with_uleb(writer, DW_LNS_advance_pc,
                  (writer->end.offset - writer->state.address) / writer->table.instruction_size);
    put_extended(writer, DW_LNE_end_sequence, 0);
    writer->is_in_copy = false;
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

/* NO_INDEX unless the segment is a copy of a leaf. */
static uint32_t copy_in(const struct line_writer *writer, const struct segment *segment)
{
    const struct copy_lines *lines = writer->debug->copy_lines;
    return lines ? map_get(&lines->copy_by_place, pair_key(segment->place.section, (uint32_t)segment->place.offset))
                 : NO_INDEX;
}

/*
 * gdb 13 drops a row that covers nothing before another file's, and then takes the next function's prologue for this
 * one's. So the prologue ends at the instruction before a copy, if there is one.
 */
static void end_prologue_before(struct line_writer *writer, struct place copy)
{
    const struct bytes code = writer->debug->edit->sections.items[copy.section].contents;
    struct line_state row = writer->state;
    struct instruction instruction;
    row.flags = ENDS_PROLOGUE;
    while (
        row.address < copy.offset &&
        writer->debug->map->machine->decode(bytes_part(code, row.address, copy.offset - row.address), &instruction) &&
        row.address + instruction.length < copy.offset)
        row.address += instruction.length;
    if (row.address < copy.offset)
        put_state(writer, row);
}

/* As compilers do, it starts with the row of the call, which covers nothing. Code with no lines gets line 0. */
static void put_copy(struct line_writer *writer, uint32_t index, const struct segment *segment)
{
    const struct leaf_copy *copy = &writer->debug->map->leaf_copies.items[index];
    const uint32_t last = row_at(writer, segment->old);
    const struct line_state *call = &writer->rows.items[last].state;
    writer->debug->copy_lines->calls[index] = (struct call_row){writer->files, *call};
    if (writer->is_in_prologue && writer->last_row != NO_INDEX && !writer->is_in_copy)
        end_prologue_before(writer, segment->place);
    const bool is_in_prologue = writer->is_in_prologue;
    uint32_t first = last;
    while (first > 0 && writer->rows.items[first - 1].state.address == call->address)
        first--;
    for (uint32_t i = first; copy->is_first && call->address == segment->old && i <= last; i++)
        put_row(writer, i, segment->place.offset, ALL_ROW_FLAGS);
    const struct code_source *sources = copy->leaf->sources;
    for (size_t i = 0; i < copy->leaf->code.len; i++) {
        const struct source_place place = sources ? sources[i].place : (struct source_place){0};
        if (!i || (sources && (place.file != sources[i - 1].place.file || place.line != sources[i - 1].place.line)))
            put_state(writer, (struct line_state){segment->place.offset + i,
                                                  place.file ? number_of_file(writer->files, place.file) : call->file,
                                                  place.line, .flags = place.line ? IS_STATEMENT : 0});
    }
    writer->last_row = last;
    writer->is_in_copy = true;
    writer->is_in_prologue = is_in_prologue;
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
    for (uint32_t i = first; i <= last && (is_whole || writer->last_row != last || writer->is_in_copy); i++)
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
        const uint32_t copy = copy_in(writer, segment);
        if (writer->last_row == NO_INDEX)
            writer->is_in_prologue =
                writer->marks_prologues && is_at(segment->place, code->parts[0].section, code->parts[0].offset);
        if (copy == NO_INDEX && writer->is_in_copy && writer->is_in_prologue)
            put_row(writer, writer->last_row, segment->place.offset, ENDS_PROLOGUE);
        else if (copy == NO_INDEX && is_second)
            end_prologue(writer, segment);
        if (copy != NO_INDEX)
            put_copy(writer, copy, segment);
        else if (!is_second || segment->old_size || writer->is_in_copy)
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

/* The header must list the files of all the copies that the table's rows will cover. */
static bool find_added_files(struct line_writer *writer)
{
    struct debug_edit *debug = writer->debug;
    struct added_files *files = ARENA_NEW(debug->arena, struct added_files);
    const struct line_table unread = writer->table;
    writer->files = files;
    bool ok = start_added_files(files, debug->arena, &writer->table);
    while (ok && cursor_left(&writer->table.program)) {
        ok = read_sequence(writer);
        debug->scratch.len = 0;
        if (ok && has_moved(debug->map, writer->code.section))
            segments_of(&debug->scratch, debug->map, writer->code, BY_SOURCE);
        for (const struct segment *segment = debug->scratch.items; segment < VEC_END(debug->scratch); segment++)
            if (copy_in(writer, segment) != NO_INDEX)
                add_files_of(files, debug->map->leaf_copies.items[copy_in(writer, segment)].leaf);
    }
    writer->table = unread;
    return ok;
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
        if (debug->copy_lines) {
            if (!find_added_files(&writer) ||
                !put_added_files(debug, writer.files, &writer.table, done, program->offset))
                return false;
            done = program->offset;
        }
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
