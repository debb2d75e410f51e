/*
 * Line tables. A sequence over code that has moved is run to get its rows, which are then written in their new order.
 * Where a stretch of code now starts in the middle of a row, it gets a copy of that row that begins no statement.
 */
#include "base/arith.h"
#include "rewrite/debuginfo/entries.h"

enum row_flag { IS_STATEMENT = 1, STARTS_BLOCK = 2, ENDS_PROLOGUE = 4, STARTS_EPILOGUE = 8, ALL_ROW_FLAGS = 15 };

struct line_row {
    uint64_t address;
    uint32_t file;
    uint32_t line;
    uint32_t column;
    uint32_t discriminator;
    uint32_t flags;
    uint32_t last_real; /* the last row so far that has a line, or NO_INDEX */
};

struct line_writer {
    struct debug_edit *debug;
    struct debug_section *section;
    struct line_row initial;
    int line_base;
    uint8_t line_range;
    uint8_t opcode_base;
    /* The old sequence. */
    VEC(struct line_row) rows;
    struct code_range code;
    /* The new one. */
    struct line_row state;
    uint32_t last_row; /* that was written; NO_INDEX between sequences */
    struct place end;
};

static void add_row(struct line_writer *writer, struct line_row *state, struct cursor *cursor)
{
    const struct line_row *last = writer->rows.len ? &writer->rows.items[writer->rows.len - 1] : NULL;
    cursor->failed |= last && last->address > state->address;
    state->last_real = state->line ? (uint32_t)writer->rows.len : state->last_real;
    VEC_PUSH(writer->debug->arena, writer->rows, *state);
    state->discriminator = 0;
    state->flags &= IS_STATEMENT;
}

/* Returns whether it ends the sequence. */
static bool run_extended(struct line_writer *writer, struct line_row *state, struct cursor *cursor)
{
    const uint64_t length = cursor_uleb(cursor);
    const size_t start = cursor->offset;
    const uint64_t code = take_uint(cursor, 1);
    if (code == DW_LNE_set_address) {
        const struct place place = take_place(writer->debug, writer->section, cursor, ADDRESS_SIZE);
        cursor->failed |= writer->rows.len && place.section != writer->code.section;
        writer->code.section = place.section;
        state->address = place.offset;
    } else if (code == DW_LNE_set_discriminator) {
        state->discriminator = (uint32_t)cursor_uleb(cursor);
    }
    cursor->failed |= cursor->offset - start != length ||
                      (code != DW_LNE_set_address && code != DW_LNE_set_discriminator && code != DW_LNE_end_sequence);
    return code == DW_LNE_end_sequence;
}

static void run_standard(struct line_writer *writer, struct line_row *state, struct cursor *cursor, uint8_t code)
{
    switch (code) {
    case DW_LNS_copy:
        add_row(writer, state, cursor);
        break;
    case DW_LNS_advance_pc:
        state->address += cursor_uleb(cursor);
        break;
    case DW_LNS_advance_line:
        state->line += (uint32_t)cursor_sleb(cursor);
        break;
    case DW_LNS_set_file:
        state->file = (uint32_t)cursor_uleb(cursor);
        break;
    case DW_LNS_set_column:
        state->column = (uint32_t)cursor_uleb(cursor);
        break;
    case DW_LNS_negate_stmt:
        state->flags ^= IS_STATEMENT;
        break;
    case DW_LNS_set_basic_block:
        state->flags |= STARTS_BLOCK;
        break;
    case DW_LNS_const_add_pc:
        state->address += (uint64_t)((UINT8_MAX - writer->opcode_base) / writer->line_range);
        break;
    case DW_LNS_fixed_advance_pc:
        state->address += take_uint(cursor, 2);
        break;
    case DW_LNS_set_prologue_end:
        state->flags |= ENDS_PROLOGUE;
        break;
    case DW_LNS_set_epilogue_begin:
        state->flags |= STARTS_EPILOGUE;
        break;
    default:
        cursor->failed = true;
    }
}

static bool read_sequence(struct line_writer *writer, struct cursor *cursor)
{
    struct line_row state = writer->initial;
    writer->rows.len = 0;
    writer->code = (struct code_range){0};
    while (!cursor->failed) {
        const uint8_t code = (uint8_t)take_uint(cursor, 1);
        if (code >= writer->opcode_base) {
            state.address += (uint64_t)((code - writer->opcode_base) / writer->line_range);
            state.line += (uint32_t)(writer->line_base + (code - writer->opcode_base) % writer->line_range);
            add_row(writer, &state, cursor);
        } else if (code) {
            run_standard(writer, &state, cursor, code);
        } else if (run_extended(writer, &state, cursor)) {
            break;
        }
    }
    writer->code.start = writer->rows.len ? writer->rows.items[0].address : state.address;
    writer->code.end = state.address;
    return !cursor->failed;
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

static void put_attributes(struct line_writer *writer, const struct line_row *row)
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
    struct line_row row = writer->rows.items[index];
    row.address = address;
    row.flags = kept_flags == ALL_ROW_FLAGS ? row.flags : kept_flags;
    put_attributes(writer, &row);
    int64_t lines = (int64_t)row.line - writer->state.line;
    uint64_t bytes = address - writer->state.address;
    if (lines < writer->line_base || lines >= writer->line_base + writer->line_range) {
        put_line_advance(writer, lines);
        lines = 0;
    }
    const uint64_t code = writer->opcode_base + (uint64_t)(lines - writer->line_base);
    if (code + bytes * writer->line_range > UINT8_MAX) {
        put_with_uleb(writer, DW_LNS_advance_pc, bytes);
        bytes = 0;
    }
    put_uint(writer->section, 1, code + bytes * writer->line_range);
    writer->state = row;
    writer->last_row = index;
}

static void end_sequence(struct line_writer *writer)
{
    if (writer->last_row == NO_INDEX)
        return;
    put_with_uleb(writer, DW_LNS_advance_pc, writer->end.offset - writer->state.address);
    put_extended(writer, DW_LNE_end_sequence, 0);
    writer->last_row = NO_INDEX;
}

/* The last at or before `address`, which is no lower than the first. */
static uint32_t row_at(const struct line_writer *writer, uint64_t address)
{
    size_t after = 1;
    BISECT(after, writer->rows.len, writer->rows.items[after].address <= address);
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
    const struct line_row *rows = writer->rows.items;
    const struct moved_code *code = &writer->debug->map->functions[second->function];
    uint32_t end = row_at(writer, code->old.offset);
    while (end > 0 && rows[end - 1].address == code->old.offset)
        end--;
    while (end < writer->rows.len && rows[end].address < code->old.offset + code->size &&
           !(rows[end].flags & ENDS_PROLOGUE))
        end++;
    const bool has_flag = end < writer->rows.len && rows[end].address < code->old.offset + code->size;
    const uint32_t next = rows[row_at(writer, second->old_size ? second->old : second->like)].last_real;
    if (next == NO_INDEX)
        return;
    if (has_flag && rows[end].address >= second[-1].old + second[-1].old_size &&
        (rows[end].address != second->old || !second->old_size))
        put_row(writer, next, second->place.offset, ENDS_PROLOGUE);
    else if (!has_flag && !second->old_size && rows[writer->last_row].address == code->old.offset)
        put_row(writer, next, second->place.offset, 0);
}

static void put_segment(struct line_writer *writer, const struct segment *segment)
{
    const struct line_row *rows = writer->rows.items;
    const uint32_t last = row_at(writer, segment->old);
    const bool is_whole = segment->old_size && rows[last].address >= start_of_padding(writer, segment);
    uint32_t first = last;
    while (is_whole && first > 0 && rows[first - 1].address == rows[last].address)
        first--;
    /* gdb reads line 0 as the line before it in the table, so that one comes along, and covers nothing. */
    const uint32_t real = rows[first].last_real;
    if (!rows[first].line && real != NO_INDEX &&
        (writer->last_row == NO_INDEX || rows[writer->last_row].last_real != real))
        put_row(writer, real, segment->place.offset, 0);
    for (uint32_t i = first; i <= last && (is_whole || writer->last_row != last); i++)
        put_row(writer, i, segment->place.offset, is_whole ? ALL_ROW_FLAGS : 0);
    for (uint32_t i = last + 1;
         segment->size == segment->old_size && i < writer->rows.len && rows[i].address < segment->old + segment->size;
         i++)
        put_row(writer, i, segment->place.offset + rows[i].address - segment->old, ALL_ROW_FLAGS);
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
            writer->state = writer->initial;
            writer->state.address = segment->place.offset;
            /* binutils 2.40 starts a sequence in the wrong file, unless it is told. */
            writer->state.file = UINT32_MAX;
        }
        const struct moved_code *code = &writer->debug->map->functions[segment->function];
        const bool is_second = code->pieces && writer->last_row != NO_INDEX &&
                               segment[-1].place.section == code->parts[0].section && segment[-1].place.offset == 0;
        if (is_second)
            end_prologue(writer, segment);
        if (!is_second || segment->old_size)
            put_segment(writer, segment);
        writer->end = (struct place){segment->place.section, segment->place.offset + segment->size};
    }
    end_sequence(writer);
}

/* Leaves the cursor at the program. */
static bool read_header(struct line_writer *writer, struct cursor *cursor)
{
    const uint64_t version = take_uint(cursor, 2);
    if (version >= 5)
        take_uint(cursor, 2);
    struct cursor header = take_unit(cursor);
    const bool steps_by_bytes = take_uint(&header, 1) == 1 && (version < 4 || take_uint(&header, 1) == 1);
    writer->initial = (struct line_row){
        .file = 1, .line = 1, .flags = take_uint(&header, 1) ? IS_STATEMENT : 0, .last_real = NO_INDEX};
    const int base = (int)take_uint(&header, 1);
    writer->line_base = base > INT8_MAX ? base - UINT8_MAX - 1 : base;
    writer->line_range = (uint8_t)take_uint(&header, 1);
    writer->opcode_base = (uint8_t)take_uint(&header, 1);
    const bool can_stay_on_line = writer->line_base <= 0 && writer->line_base + writer->line_range > 0;
    return !header.failed && version >= 2 && version <= 5 && steps_by_bytes && can_stay_on_line &&
           writer->opcode_base > DW_LNS_fixed_advance_pc && writer->opcode_base + writer->line_range <= UINT8_MAX;
}

bool rewrite_lines(struct debug_edit *debug)
{
    struct debug_section *section = &debug->sections[DEBUG_LINE];
    struct line_writer writer = {.debug = debug, .section = section, .last_row = NO_INDEX};
    section->is_rebuilt = true;
    for (struct cursor units = cursor_over(section->bytes); cursor_left(&units);) {
        const size_t start = section->out.len;
        size_t done = units.offset;
        note_new_offset(debug, section, done);
        struct cursor program = take_unit(&units);
        if (!read_header(&writer, &program))
            return false;
        while (cursor_left(&program)) {
            const size_t sequence = program.offset;
            if (!read_sequence(&writer, &program))
                return false;
            if (!has_moved(debug->map, writer.code.section))
                continue;
            copy_old(debug, section, done, sequence);
            done = program.offset;
            write_sequences(&writer);
        }
        copy_old(debug, section, done, program.offset);
        end_unit(section, start);
    }
    return true;
}
