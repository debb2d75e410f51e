/* A walk over the current unit's entries finds the functions and inlined copies that hold given addresses. */
#ifndef HOTCOLD_ELF_DWARF_SCOPES_H
#define HOTCOLD_ELF_DWARF_SCOPES_H

#include "elf/dwarf/lines.h"

enum scope_detail {
    FUNCTIONS_ONLY,
    WITH_INLINED_NAMES,  /* all that each function holds */
    WITH_INLINED_SCOPES, /* the copies that hold the addresses */
    WITH_BLOCKS,         /* and the lexical blocks that do */
};

struct inline_scope {
    const struct inline_scope *parent; /* what it is inlined into; NULL for a function */
    struct declaration declaration;
    Dwarf_Off entry;
    bool is_block;
    uint32_t call_file;
    uint32_t call_line;
    uint32_t call_discriminator;
    struct string_vec inlined; /* may repeat */
    bool lacks_linkage_names;  /* so `inlined` does not say all that a profile might ask */
};

/* Sets innermost[i], which must be NULL, for each of the sorted `addresses` that a function of this unit holds. */
void find_scopes(struct declarations *known, enum scope_detail detail, const uint64_t *addresses, size_t count,
                 const struct inline_scope **innermost);

#endif
