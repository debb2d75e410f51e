/* Runs an FDE's call frame instructions, as libgcc does, and numbers each row that they build. */
#include "base/arith.h"
#include "rewrite/verify/frames.h"

enum { MAX_RULES = 64 };

struct checked_rule {
    uint32_t column;
    uint32_t how; /* the plainest instruction that sets such a rule; DW_CFA_nop for no rule */
    uint64_t value;
};

/* It has no padding, since its bytes are its key. */
struct checked_row {
    uint64_t cfa_column;
    uint64_t cfa_offset;
    uint64_t args_size;
    uint64_t is_signed;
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
    } else if (how != DW_CFA_nop) {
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

/* Takes out a rule for the link register that leaves it where it is, or that only a snippet would write. */
static struct checked_rule take_link_rule(struct row_builder *run, struct row_start *start)
{
    const struct check_target *target = run->frames->side->target;
    struct checked_rule rule = {0};
    for (size_t i = 0; i < run->row.len && target->link_column; i++)
        if (run->row.rules[i].column == target->link_column)
            rule = run->row.rules[i];
    const uint8_t second_word[] = {(uint8_t)(DW_OP_breg0 + target->stack_column), sizeof(uint64_t)};
    start->spills_link =
        rule.how == DW_CFA_expression && rule.value == shared_number(run->frames, second_word, sizeof second_word);
    start->saves_link = rule.how != DW_CFA_nop && rule.how != DW_CFA_same_value;
    if (!start->spills_link && rule.how != DW_CFA_same_value)
        return (struct checked_rule){0};
    set_rule(run, rule.column, DW_CFA_nop, 0);
    return rule;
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
    const struct checked_rule link = take_link_rule(run, &start);
    start.rules = shared_number(run->frames, row, row_size(row));
    if (link.how)
        set_rule(run, link.column, link.how, link.value);
    const uint64_t whole[] = {start.rules | (uint64_t)link.how << 32, start.cfa_offset};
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
    case DW_CFA_offset_extended:
    case DW_CFA_val_offset:
        set_rule(run, column, opcode, cursor_uleb(cursor) * factor);
        break;
    case DW_CFA_offset_extended_sf:
        set_rule(run, column, DW_CFA_offset_extended, cursor_sleb(cursor) * factor);
        break;
    case DW_CFA_GNU_negative_offset_extended:
        set_rule(run, column, DW_CFA_offset_extended, 0 - cursor_uleb(cursor) * factor);
        break;
    case DW_CFA_val_offset_sf:
        set_rule(run, column, DW_CFA_val_offset, cursor_sleb(cursor) * factor);
        break;
    case DW_CFA_restore_extended:
        restore_rule(run, column);
        break;
    case DW_CFA_undefined:
    case DW_CFA_same_value:
        set_rule(run, column, opcode, 0);
        break;
    case DW_CFA_register:
        set_rule(run, column, opcode, cursor_uleb(cursor));
        break;
    case DW_CFA_expression:
    case DW_CFA_val_expression:
        set_rule(run, column, opcode, take_expression(run));
        break;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_register:
        run->row.cfa_column = column;
        run->row.cfa_expression = 0;
        if (opcode != DW_CFA_def_cfa_register)
            run->row.cfa_offset = opcode == DW_CFA_def_cfa ? cursor_uleb(cursor) : cursor_sleb(cursor) * factor;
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
    case DW_CFA_nop:
        break;
    case DW_CFA_advance_loc:
        advance(run, operand);
        break;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        advance(run, cursor_uint(cursor, (size_t)1 << (opcode - DW_CFA_advance_loc1), LITTLE_ENDIAN_ORDER));
        break;
    case DW_CFA_offset:
        run_column_instruction(run, DW_CFA_offset_extended, operand);
        break;
    case DW_CFA_restore:
        restore_rule(run, operand);
        break;
    case DW_CFA_remember_state:
        remember(run);
        break;
    case DW_CFA_restore_state:
        recall(run);
        break;
    case DW_CFA_def_cfa_offset:
        run->row.cfa_offset = cursor_uleb(cursor);
        break;
    case DW_CFA_def_cfa_offset_sf:
        run->row.cfa_offset = cursor_sleb(cursor) * run->fde->cie->data_factor;
        break;
    case DW_CFA_def_cfa_expression:
        run->row.cfa_expression = take_expression(run);
        break;
    case DW_CFA_AARCH64_negate_ra_state:
        run->row.is_signed ^= 1;
        break;
    case DW_CFA_GNU_args_size:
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
