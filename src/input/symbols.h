/* Finds the functions in a symbol table. */
#ifndef HOTCOLD_INPUT_SYMBOLS_H
#define HOTCOLD_INPUT_SYMBOLS_H

#include "input/elf_view.h"
#include "input/program.h"

struct symbol_scan {
    /* By ELF section, then by value. Until the caller places them, `section` is the ELF index and `offset` the value.
     */
    VEC(struct function) functions;
    VEC(const struct symbol_name *) first_referenced;
    bool is_slim_lto;
};

bool scan_symbols(struct symbol_scan *scan, struct arena *scratch, struct diag *diag, const struct elf_view *view,
                  struct name_pool *names);

#endif
