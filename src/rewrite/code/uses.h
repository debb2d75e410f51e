/* What the rest of a link does with each global function, besides calling it as the ABI says. */
#ifndef HOTCOLD_REWRITE_CODE_USES_H
#define HOTCOLD_REWRITE_CODE_USES_H

#include "elf/read/exposure.h"
#include "elf/read/program.h"

/* A use of a name that no object shows: a shared library's, a linker script's or an option's. */
struct outside_use {
    const char *name;
    const char *alias; /* a name whose uses are this one's too; or NULL */
    unsigned exposure;
};

struct outside_uses {
    VEC_FIELDS(struct outside_use);
};

/* A set of enum exposure by function, filled in only for the definition that each global name reaches. */
atomic_uchar *find_uses(struct arena *arena, struct diag *diag, const struct program *program,
                        struct outside_uses outside, bool looks_at_flags, size_t jobs);

#endif
