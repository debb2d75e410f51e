/* Finds the functions in a symbol table. */
#ifndef HOTCOLD_ELF_READ_SYMBOLS_H
#define HOTCOLD_ELF_READ_SYMBOLS_H

#include "elf/read/elf_view.h"
#include "elf/read/program.h"

struct symbol_scan {
    /* By ELF section, then value. Until the caller places them, `section` is the ELF index and `offset` the value. */
    struct function *functions;
    size_t function_count;
    VEC(const struct symbol_name *) first_referenced; /* undefined here, and in no object that was scanned before */
    bool is_slim_lto;
};

struct scan_memory {
    struct name_pool *pool;
    struct arena *names;  /* lasts as long as the pool */
    struct arena *result; /* for the arrays of the symbol_scan */
    struct arena *scratch;
};

bool scan_symbols(struct symbol_scan *scan, const struct scan_memory *memory, struct diag *diag,
                  const struct elf_view *view);

#endif
