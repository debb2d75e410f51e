/* Finds sections that work only if they stay next to, or near, one another. */
#ifndef HOTCOLD_ELF_READ_TIES_H
#define HOTCOLD_ELF_READ_TIES_H

#include "elf/read/program.h"

enum tie_kind {
    TIE_FALLS_THROUGH, /* `from` runs on into `to` */
    TIE_LITERALS,      /* `to` holds constants for `from`, and must come shortly before it */
    TIE_REACH,         /* `from` names `to` in a way that spans only `reach` bytes */
};

struct tie {
    uint32_t from;
    uint32_t to; /* NO_INDEX if it lies in no code section of the inputs */
    enum tie_kind kind;
    uint64_t reach;
};

struct ties {
    VEC_FIELDS(struct tie);
};

struct ties ties_read(struct arena *arena, struct diag *diag, const struct program *program, size_t jobs);

#endif
