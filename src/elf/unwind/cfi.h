/*
 * Call frame information. An FDE's program says how each row differs from the one before it in the code, so it cannot
 * be moved with the code. It is run to get whole rows, and a new program is made for the rows in their new order.
 */
#ifndef HOTCOLD_ELF_UNWIND_CFI_H
#define HOTCOLD_ELF_UNWIND_CFI_H

#include "base/buffer.h"
#include "base/vec.h"

/* Registers that one function's program may name. The Windows calling convention saves 18, and the return address. */
enum { MAX_CFI_COLUMNS = 32 };

struct cfi_row {
    uint64_t start; /* the offset in the function from which it holds */
    uint64_t cfa_register;
    uint64_t cfa_offset;
    uint64_t arguments_size;
    uint32_t cfa_expression;         /* a rule, which overrides the register and offset unless it is 0 */
    bool is_signed;                  /* the return address is, on AArch64 */
    bool spills_link;                /* as in a piece; only in rows that are being written */
    uint32_t rules[MAX_CFI_COLUMNS]; /* by column; 0 if the register has none */
};

struct cfi {
    VEC(struct bytes) rules; /* each is the instruction that set it */
    uint64_t registers[MAX_CFI_COLUMNS];
    size_t column_count;
    uint64_t code_alignment;
    struct cfi_row initial;   /* as the CIE leaves it */
    VEC(struct cfi_row) rows; /* by start, the first at 0 */
};

struct cfi_programs {
    struct bytes cie;
    struct bytes fde;
    uint64_t code_alignment;
    uint64_t data_alignment;
    uint64_t start; /* of the FDE in its function. The first row holds before that too */
};

/* False if an instruction is not understood. */
bool cfi_read(struct cfi *cfi, struct arena *arena, const struct cfi_programs *programs);

const struct cfi_row *cfi_row_at(const struct cfi *cfi, uint64_t offset);
bool same_cfa(const struct cfi *cfi, const struct cfi_row *a, const struct cfi_row *b);

#endif
