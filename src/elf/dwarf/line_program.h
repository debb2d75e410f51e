/* One table of .debug_line, in DWARF 2 to 5: its header, and the state machine that runs its program. */
#ifndef HOTCOLD_ELF_DWARF_LINE_PROGRAM_H
#define HOTCOLD_ELF_DWARF_LINE_PROGRAM_H

#include "elf/dwarf/forms.h"

enum row_flag { IS_STATEMENT = 1, STARTS_BLOCK = 2, ENDS_PROLOGUE = 4, STARTS_EPILOGUE = 8, ALL_ROW_FLAGS = 15 };

struct line_state {
    uint64_t address;
    uint32_t file;
    uint32_t line;
    uint32_t column;
    uint32_t discriminator;
    uint32_t flags;
};

/* Its cursors count from the start of the section. */
struct line_table {
    struct dwarf_format format; /* its version need not be the unit's, since the assembler writes the table */
    uint8_t instruction_size;
    uint8_t operations_per_instruction;
    int line_base;
    uint8_t line_range;
    uint8_t opcode_base;
    struct bytes operand_counts; /* of the standard opcodes, from 1 */
    struct cursor lists;         /* of folders, then files */
    struct cursor program;
    struct line_state initial;
    struct cursor operand; /* of the last extended opcode */
    bool has_skipped;      /* some of the program has left no trace in the state */
};

/* After LINE_ADDRESS, the state has the address as it is stored, and `operand` says where. */
enum line_step { LINE_NO_ROW, LINE_ADDRESS, LINE_ROW, LINE_END };

/* Moves `section` past the table. False if its header is damaged. */
bool take_line_table(struct line_table *table, struct cursor *section, enum byte_order order);

/*
 * Runs the program up to the next step that concerns the caller; LINE_NO_ROW means that it has run out. A sequence
 * starts from `initial`. `row` gets the state at that step, and `state` is left ready for the next.
 */
enum line_step run_line_program(struct line_table *table, struct line_state *state, struct line_state *row);

#endif
