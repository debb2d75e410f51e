/* Runs an FDE's call frame instructions, as libgcc does, and numbers each row that they build. */
#include "base/arith.h"
#include "rewrite/verify/frames.h"

enum {
    CFA_NOP = 0x00,
    CFA_ADVANCE_LOC1 = 0x02,
    CFA_ADVANCE_LOC2 = 0x03,
    CFA_ADVANCE_LOC4 = 0x04,
    CFA_OFFSET_EXTENDED = 0x05,
    CFA_RESTORE_EXTENDED = 0x06,
    CFA_UNDEFINED = 0x07,
    CFA_SAME_VALUE = 0x08,
    CFA_REGISTER = 0x09,
    CFA_REMEMBER_STATE = 0x0a,
    CFA_RESTORE_STATE = 0x0b,
    CFA_DEF_CFA = 0x0c,
    CFA_DEF_CFA_REGISTER = 0x0d,
    CFA_DEF_CFA_OFFSET = 0x0e,
    CFA_DEF_CFA_EXPRESSION = 0x0f,
    CFA_EXPRESSION = 0x10,
    CFA_OFFSET_EXTENDED_SF = 0x11,
    CFA_DEF_CFA_SF = 0x12,
    CFA_DEF_CFA_OFFSET_SF = 0x13,
    CFA_VAL_OFFSET = 0x14,
    CFA_VAL_OFFSET_SF = 0x15,
    CFA_VAL_EXPRESSION = 0x16,
    CFA_GNU_ARGS_SIZE = 0x2e,
    CFA_GNU_NEGATIVE_OFFSET_EXTENDED = 0x2f,
    /* These hold an operand in their low bits. */
    CFA_ADVANCE_LOC = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
    CFA_OPERAND_MASK = 0x3f,
};

enum { MAX_RULES = 64 };

struct checked_rule {
    uint32_t column;
    uint32_t how; /* the plainest instruction that sets such a rule; CFA_NOP for no rule */
    uint64_t value;
};

/* It has no padding, since its bytes are its key. */
struct checked_row {
    uint64_t cfa_column;
    uint64_t cfa_offset;
    uint64_t args_size;
    uint32_t cfa_expression; /* a shared number, or 0 */
    uint32_t cie;
    uint64_t len;
    struct checked_rule rules[MAX_RULES]; /* by column */
};

struct row_builder {
    struct frames *frames;
    struct checked_fde *fde;
    struct cursor cursor;
    uint64_t offset;
    struct checked_row row;
    struct checked_row initial;
    VEC(struct bytes) remembered; /* the used parts of rows */
};

static size_t row_size(const struct checked_row *row)
{
    return offsetof(struct checked_row, rules) + (size_t)row->len * sizeof(struct checked_rule);
}

static void set_rule(struct row_builder *run, uint64_t column, uint32_t how, uint64_t value)
{
    struct checked_row *row = &run->row;
    size_t at = 0;
    while (at < row->len && row->rules[at].column < column)
        at++;
    if (at < row->len && row->rules[at].column == column) {
        row->len--;
        memmove(&row->rules[at], &row->rules[at + 1], (row->len - at) * sizeof(struct checked_rule));
    }
    if (column > UINT32_MAX || row->len == MAX_RULES) {
        run->cursor.failed = true;
    } else if (how != CFA_NOP) {
        memmove(&row->rules[at + 1], &row->rules[at], (row->len - at) * sizeof(struct checked_rule));
        row->rules[at] = (struct checked_rule){(uint32_t)column, how, value};
        row->len++;
    }
}

static void restore_rule(struct row_builder *run, uint64_t column)
{
    struct checked_rule initial = {0};
    for (size_t i = 0; i < run->initial.len; i++)
        if (run->initial.rules[i].column == column)
            initial = run->initial.rules[i];
    set_rule(run, column, initial.how, initial.value);
}

static void end_row(struct row_builder *run)
{
    /* An expression hides the register and the offset, which a later instruction may bring back. */
    struct checked_row *row = &run->row;
    const uint64_t column = row->cfa_column;
    const uint64_t offset = row->cfa_offset;
    struct row_start start = {.offset = run->offset,
                              .cfa_offset = row->cfa_expression ? 0 : offset,
                              .cfa_follows_stack =
                                  !row->cfa_expression && column == run->frames->side->target->stack_column};
    row->cfa_column = row->cfa_expression ? 0 : column;
    row->cfa_offset = 0;
    start.rules = shared_number(run->frames, row, row_size(row));
    const uint64_t whole[] = {start.rules, start.cfa_offset};
    start.row = shared_number(run->frames, whole, sizeof whole);
    VEC_PUSH(run->frames->arena, run->fde->rows, start);
    row->cfa_column = column;
    row->cfa_offset = offset;
}

static void advance(struct row_builder *run, uint64_t delta)
{
    end_row(run);
    run->offset = add_saturating(run->offset, multiply_saturating(delta, run->fde->cie->code_factor));
}

static uint32_t take_expression(struct row_builder *run)
{
    const struct bytes expression = cursor_take(&run->cursor, cursor_uleb(&run->cursor));
    return shared_number(run->frames, expression.data, expression.len);
}

static void remember(struct row_builder *run)
{
    const size_t size = row_size(&run->row);
    if (!take_steps(run->frames, size)) {
        run->cursor.failed = true;
        return;
    }
    uint8_t *copy = arena_alloc(run->frames->arena, 1, size);
    memcpy(copy, &run->row, size);
    VEC_PUSH(run->frames->arena, run->remembered, (struct bytes){copy, size});
}

static void recall(struct row_builder *run)
{
    if (run->remembered.len == 0) {
        run->cursor.failed = true;
        return;
    }
    const uint64_t args_size = run->row.args_size;
    const struct bytes copy = run->remembered.items[--run->remembered.len];
    memcpy(&run->row, copy.data, copy.len);
    run->row.args_size = args_size;
}

/* The instructions whose first operand is a register. */
static void run_column_instruction(struct row_builder *run, uint8_t opcode, uint64_t column)
{
    struct cursor *cursor = &run->cursor;
    const uint64_t factor = run->fde->cie->data_factor;
    switch (opcode) {
    case CFA_OFFSET_EXTENDED:
    case CFA_VAL_OFFSET:
        set_rule(run, column, opcode, cursor_uleb(cursor) * factor);
        break;
    case CFA_OFFSET_EXTENDED_SF:
        set_rule(run, column, CFA_OFFSET_EXTENDED, cursor_sleb(cursor) * factor);
        break;
    case CFA_GNU_NEGATIVE_OFFSET_EXTENDED:
        set_rule(run, column, CFA_OFFSET_EXTENDED, 0 - cursor_uleb(cursor) * factor);
        break;
    case CFA_VAL_OFFSET_SF:
        set_rule(run, column, CFA_VAL_OFFSET, cursor_sleb(cursor) * factor);
        break;
    case CFA_RESTORE_EXTENDED:
        restore_rule(run, column);
        break;
    case CFA_UNDEFINED:
    case CFA_SAME_VALUE:
        set_rule(run, column, opcode, 0);
        break;
    case CFA_REGISTER:
        set_rule(run, column, opcode, cursor_uleb(cursor));
        break;
    case CFA_EXPRESSION:
    case CFA_VAL_EXPRESSION:
        set_rule(run, column, opcode, take_expression(run));
        break;
    case CFA_DEF_CFA:
    case CFA_DEF_CFA_SF:
    case CFA_DEF_CFA_REGISTER:
        run->row.cfa_column = column;
        run->row.cfa_expression = 0;
        if (opcode != CFA_DEF_CFA_REGISTER)
            run->row.cfa_offset = opcode == CFA_DEF_CFA ? cursor_uleb(cursor) : cursor_sleb(cursor) * factor;
        break;
    default:
        cursor->failed = true;
    }
}

static void run_instruction(struct row_builder *run)
{
    struct cursor *cursor = &run->cursor;
    const uint8_t opcode = take_byte(cursor);
    const uint8_t operand = opcode & CFA_OPERAND_MASK;
    switch (opcode > CFA_OPERAND_MASK ? opcode - operand : opcode) {
    case CFA_NOP:
        break;
    case CFA_ADVANCE_LOC:
        advance(run, operand);
        break;
    case CFA_ADVANCE_LOC1:
    case CFA_ADVANCE_LOC2:
    case CFA_ADVANCE_LOC4:
        advance(run, cursor_uint(cursor, (size_t)1 << (opcode - CFA_ADVANCE_LOC1), LITTLE_ENDIAN_ORDER));
        break;
    case CFA_OFFSET:
        run_column_instruction(run, CFA_OFFSET_EXTENDED, operand);
        break;
    case CFA_RESTORE:
        restore_rule(run, operand);
        break;
    case CFA_REMEMBER_STATE:
        remember(run);
        break;
    case CFA_RESTORE_STATE:
        recall(run);
        break;
    case CFA_DEF_CFA_OFFSET:
        run->row.cfa_offset = cursor_uleb(cursor);
        break;
    case CFA_DEF_CFA_OFFSET_SF:
        run->row.cfa_offset = cursor_sleb(cursor) * run->fde->cie->data_factor;
        break;
    case CFA_DEF_CFA_EXPRESSION:
        run->row.cfa_expression = take_expression(run);
        break;
    case CFA_GNU_ARGS_SIZE:
        run->row.args_size = cursor_uleb(cursor);
        break;
    default:
        run_column_instruction(run, opcode, cursor_uleb(cursor));
    }
}

static bool run_program(struct row_builder *run, struct bytes program)
{
    if (!take_steps(run->frames, program.len))
        return false;
    run->cursor = cursor_over(program);
    while (cursor_left(&run->cursor))
        run_instruction(run);
    return !run->cursor.failed;
}

bool frames_read_rows(struct frames *frames, struct checked_fde *fde)
{
    struct row_builder run = {.frames = frames, .fde = fde, .row.cie = fde->cie->contents};
    if (!run_program(&run, fde->cie->program))
        return false;
    run.initial = run.row;
    if (!run_program(&run, fde->program))
        return false;
    end_row(&run);
    return true;
}
