/* The header of a unit's table in .debug_line. */
#ifndef HOTCOLD_ELF_DWARF_LINE_TABLE_H
#define HOTCOLD_ELF_DWARF_LINE_TABLE_H

#include "elf/dwarf/session.h"

struct line_table {
    uint64_t version; /* need not be the unit's own, since the assembler writes the table */
    size_t offset_size;
    uint64_t instruction_size;
    uint64_t line_base; /* two's complement */
    uint64_t line_range;
    struct bytes operand_counts; /* of the standard opcodes, from 1 */
    struct cursor lists;         /* of folders, then files */
    struct cursor program;
    enum byte_order order;
};

/* False if the unit has no table, or a damaged one, which the session is told of. */
bool line_table_open(struct line_table *table, struct session *session, Dwarf_Die unit);

#endif
