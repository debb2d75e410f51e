#include "elf/unwind/cfi.h"

#include "base/arith.h"
#include "elf/dwarf/constants.h"
#include "elf/unwind/pieces.h"

struct interpreter {
    struct cfi *cfi;
    struct arena *arena;
    uint64_t data_alignment;
    struct cursor cursor;
    size_t instruction_start;
    struct cfi_row row;
    VEC(struct cfi_row) remembered;
};

static size_t column_of(struct interpreter *state, uint64_t reg)
{
    struct cfi *cfi = state->cfi;
    for (size_t i = 0; i < cfi->column_count; i++)
        if (cfi->registers[i] == reg)
            return i;
    if (cfi->column_count == MAX_CFI_COLUMNS) {
        state->cursor.failed = true;
        return 0;
    }
    cfi->registers[cfi->column_count] = reg;
    return cfi->column_count++;
}

/* The instruction that has just been read. */
static uint32_t new_rule(struct interpreter *state)
{
    const size_t start = state->instruction_start;
    VEC_PUSH(state->arena, state->cfi->rules, bytes_part(state->cursor.bytes, start, state->cursor.offset - start));
    return (uint32_t)state->cfi->rules.len - 1;
}

static void advance(struct interpreter *state, uint64_t steps)
{
    uint64_t distance = 0;
    if (steps == 0)
        return;
    VEC_PUSH(state->arena, state->cfi->rows, state->row);
    state->cursor.failed |= __builtin_mul_overflow(steps, state->cfi->code_alignment, &distance) ||
                            __builtin_add_overflow(state->row.start, distance, &state->row.start);
}

static void set_rule(struct interpreter *state, uint64_t reg, int opcode)
{
    struct cursor *cursor = &state->cursor;
    if (opcode == DW_CFA_expression || opcode == DW_CFA_val_expression)
        cursor_take(cursor, cursor_uleb(cursor));
    else if (opcode == DW_CFA_offset_extended_sf || opcode == DW_CFA_val_offset_sf)
        cursor_sleb(cursor);
    else if (opcode != DW_CFA_undefined && opcode != DW_CFA_same_value)
        cursor_uleb(cursor);
    const size_t column = column_of(state, reg);
    state->row.rules[column] = new_rule(state);
}

static void restore_rule(struct interpreter *state, uint64_t reg)
{
    const size_t column = column_of(state, reg);
    state->row.rules[column] = state->cfi->initial.rules[column];
}

/* The size of the arguments is no part of the remembered state, as libgcc has it. */
static void restore_state(struct interpreter *state)
{
    if (state->remembered.len == 0) {
        state->cursor.failed = true;
        return;
    }
    struct cfi_row row = state->remembered.items[--state->remembered.len];
    row.start = state->row.start;
    row.arguments_size = state->row.arguments_size;
    state->row = row;
}

static void define_cfa(struct interpreter *state, int opcode)
{
    struct cursor *cursor = &state->cursor;
    struct cfi_row *row = &state->row;
    const bool is_whole = opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_sf;
    /* Unwinders disagree on what half a rule does to an expression. */
    cursor->failed |= row->cfa_expression && !is_whole;
    row->cfa_expression = 0;
    if (is_whole || opcode == DW_CFA_def_cfa_register)
        row->cfa_register = cursor_uleb(cursor);
    if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_offset)
        row->cfa_offset = cursor_uleb(cursor);
    else if (opcode != DW_CFA_def_cfa_register)
        row->cfa_offset = cursor_sleb(cursor) * state->data_alignment;
    cursor->failed |= row->cfa_offset > INT64_MAX;
}

static void step(struct interpreter *state)
{
    struct cursor *cursor = &state->cursor;
    state->instruction_start = cursor->offset;
    const uint8_t byte = (uint8_t)cursor_uint(cursor, 1, LITTLE_ENDIAN_ORDER);
    const int opcode = byte > CFA_OPERAND_MASK ? byte & ~CFA_OPERAND_MASK : byte;
    switch (opcode) {
    case DW_CFA_nop:
        break;
    case DW_CFA_advance_loc:
        advance(state, byte & CFA_OPERAND_MASK);
        break;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        advance(state, cursor_uint(cursor, (size_t)1 << (opcode - DW_CFA_advance_loc1), LITTLE_ENDIAN_ORDER));
        break;
    case DW_CFA_offset:
        set_rule(state, byte & CFA_OPERAND_MASK, opcode);
        break;
    case DW_CFA_offset_extended:
    case DW_CFA_undefined:
    case DW_CFA_same_value:
    case DW_CFA_register:
    case DW_CFA_expression:
    case DW_CFA_offset_extended_sf:
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
    case DW_CFA_val_expression:
        set_rule(state, cursor_uleb(cursor), opcode);
        break;
    case DW_CFA_restore:
        restore_rule(state, byte & CFA_OPERAND_MASK);
        break;
    case DW_CFA_restore_extended:
        restore_rule(state, cursor_uleb(cursor));
        break;
    case DW_CFA_remember_state:
        VEC_PUSH(state->arena, state->remembered, state->row);
        break;
    case DW_CFA_restore_state:
        restore_state(state);
        break;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_register:
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
        define_cfa(state, opcode);
        break;
    case DW_CFA_def_cfa_expression:
        cursor_take(cursor, cursor_uleb(cursor));
        state->row.cfa_expression = new_rule(state);
        break;
    case DW_CFA_GNU_args_size:
        state->row.arguments_size = cursor_uleb(cursor);
        break;
    case DW_CFA_AARCH64_negate_ra_state:
        state->row.is_signed = !state->row.is_signed;
        break;
    default:
        cursor->failed = true;
    }
}

static bool run(struct interpreter *state, struct bytes program)
{
    for (state->cursor = cursor_over(program); cursor_left(&state->cursor);)
        step(state);
    return !state->cursor.failed;
}

bool cfi_read(struct cfi *cfi, struct arena *arena, const struct cfi_programs *programs)
{
    *cfi = (struct cfi){.code_alignment = programs->code_alignment};
    VEC_PUSH(arena, cfi->rules, (struct bytes){NULL, 0});
    struct interpreter state = {.cfi = cfi, .arena = arena, .data_alignment = programs->data_alignment};
    if (!run(&state, programs->cie) || cfi->rows.len || state.remembered.len)
        return false;
    cfi->initial = state.row;
    if (!run(&state, programs->fde))
        return false;
    VEC_PUSH(arena, cfi->rows, state.row);
    for (size_t i = 1; i < cfi->rows.len; i++)
        cfi->rows.items[i].start = add_saturating(cfi->rows.items[i].start, programs->start);
    return true;
}

const struct cfi_row *cfi_row_at(const struct cfi *cfi, uint64_t offset)
{
    size_t after = 1;
    BISECT(after, cfi->rows.len, cfi->rows.items[after].start <= offset);
    return &cfi->rows.items[after - 1];
}

static bool same_rule(const struct cfi *cfi, uint32_t a, uint32_t b)
{
    return a == b || str_equal(str_of_bytes(cfi->rules.items[a]), str_of_bytes(cfi->rules.items[b]));
}

bool same_cfa(const struct cfi *cfi, const struct cfi_row *a, const struct cfi_row *b)
{
    if (a->cfa_expression || b->cfa_expression)
        return same_rule(cfi, a->cfa_expression, b->cfa_expression);
    return a->cfa_register == b->cfa_register && a->cfa_offset == b->cfa_offset;
}

struct cfi_writer {
    const struct machine *machine;
    const struct cfi *cfi;
    struct buffer program;
    const struct cfi_row *row;
    uint64_t offset;
};

/* The program, advanced to `offset`. Only a row that differs is worth an advance. */
static struct buffer *program_at(struct cfi_writer *writer, uint64_t offset)
{
    struct buffer *out = &writer->program;
    const uint64_t steps = (offset - writer->offset) / writer->cfi->code_alignment;
    writer->offset = offset;
    if (steps > CFA_OPERAND_MASK) {
        const unsigned size_log2 = steps <= UINT8_MAX ? 0 : steps <= UINT16_MAX ? 1 : 2;
        buffer_put_uint(out, 1, LITTLE_ENDIAN_ORDER, DW_CFA_advance_loc1 + size_log2);
        buffer_put_uint(out, (size_t)1 << size_log2, LITTLE_ENDIAN_ORDER, steps);
    } else if (steps) {
        buffer_put_uint(out, 1, LITTLE_ENDIAN_ORDER, DW_CFA_advance_loc | steps);
    }
    return out;
}

static void put_cfa(struct buffer *out, const struct cfi *cfi, const struct cfi_row *old, const struct cfi_row *row)
{
    if (row->cfa_expression) {
        buffer_put_str(out, str_of_bytes(cfi->rules.items[row->cfa_expression]));
        return;
    }
    const bool sets_register = old->cfa_expression || old->cfa_register != row->cfa_register;
    const bool sets_offset = old->cfa_expression || old->cfa_offset != row->cfa_offset;
    buffer_put_uleb(out, !sets_register ? DW_CFA_def_cfa_offset
                         : sets_offset  ? DW_CFA_def_cfa
                                        : DW_CFA_def_cfa_register);
    if (sets_register)
        buffer_put_uleb(out, row->cfa_register);
    if (sets_offset)
        buffer_put_uleb(out, row->cfa_offset);
}

/* A rule of the CIE's is spelled out, since libgcc takes "restore" to mean that the register is not saved. */
static void put_rule(struct buffer *out, const struct cfi *cfi, uint64_t reg, uint32_t rule)
{
    if (rule) {
        buffer_put_str(out, str_of_bytes(cfi->rules.items[rule]));
    } else if (reg <= CFA_OPERAND_MASK) {
        buffer_put_uint(out, 1, LITTLE_ENDIAN_ORDER, DW_CFA_restore | reg);
    } else {
        buffer_put_uleb(out, DW_CFA_restore_extended);
        buffer_put_uleb(out, reg);
    }
}

static bool saves_register(const struct cfi *cfi, const struct cfi_row *row, uint64_t reg)
{
    for (size_t i = 0; i < cfi->column_count; i++)
        if (cfi->registers[i] == reg)
            return row->rules[i] && cfi->rules.items[row->rules[i]].data[0] != DW_CFA_same_value;
    return false;
}

static void put_link_rule(struct cfi_writer *writer, uint64_t offset, const struct cfi_row *row)
{
    const struct machine *machine = writer->machine;
    const uint8_t spilled[] = {DW_CFA_expression, (uint8_t)machine->link_register, 2,
                               (uint8_t)(DW_OP_breg0 + machine->stack_register), sizeof(uint64_t)};
    uint32_t rule = 0;
    for (size_t i = 0; i < writer->cfi->column_count; i++)
        rule = writer->cfi->registers[i] == machine->link_register ? row->rules[i] : rule;
    if (row->spills_link)
        buffer_add(program_at(writer, offset), spilled, sizeof spilled);
    else
        put_rule(program_at(writer, offset), writer->cfi, machine->link_register, rule);
}

/* Makes `row` hold from `offset` on. Offsets must not fall. */
static void cfi_put_row(struct cfi_writer *writer, uint64_t offset, const struct cfi_row *row)
{
    const struct cfi *cfi = writer->cfi;
    const struct cfi_row *old = writer->row;
    if (row == old)
        return;
    writer->row = row;
    if (!same_cfa(cfi, old, row))
        put_cfa(program_at(writer, offset), cfi, old, row);
    for (size_t i = 0; i < cfi->column_count; i++)
        if (!same_rule(cfi, old->rules[i], row->rules[i]))
            put_rule(program_at(writer, offset), cfi, cfi->registers[i], row->rules[i]);
    if (old->spills_link != row->spills_link)
        put_link_rule(writer, offset, row);
    if (old->is_signed != row->is_signed)
        buffer_put_uleb(program_at(writer, offset), DW_CFA_AARCH64_negate_ra_state);
    if (old->arguments_size != row->arguments_size) {
        buffer_put_uleb(program_at(writer, offset), DW_CFA_GNU_args_size);
        buffer_put_uleb(&writer->program, row->arguments_size);
    }
}

struct bytes rows_for_pieces(struct arena *arena, const struct machine *machine, const struct cfi *cfi,
                             const struct piece_vec *pieces)
{
    struct cfi_writer writer = {.machine = machine, .cfi = cfi, .program = buffer_in(arena), .row = &cfi->initial};
    for (const struct piece *piece = pieces->items; piece < VEC_END(*pieces); piece++) {
        if (!piece->size)
            continue;
        const struct cfi_row *row = cfi_row_at(cfi, piece->like);
        if (piece->depth) {
            struct cfi_row *lowered = ARENA_NEW(arena, struct cfi_row);
            *lowered = *row;
            lowered->cfa_offset +=
                !row->cfa_expression && row->cfa_register == machine->stack_register ? piece->depth : 0U;
            lowered->spills_link = piece->spills_link && !saves_register(cfi, row, machine->link_register);
            cfi_put_row(&writer, piece->offset, lowered);
            continue;
        }
        cfi_put_row(&writer, piece->offset, row);
        for (row++; row < VEC_END(cfi->rows) && row->start < piece->old + piece->old_size && piece->old_size; row++)
            cfi_put_row(&writer, piece->offset + row->start - piece->old, row);
    }
    return buffer_bytes(&writer.program);
}
