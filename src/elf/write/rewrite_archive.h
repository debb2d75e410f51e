/* Puts new contents into an archive, changing nothing else but the sizes and the offsets in its symbol index. */
#ifndef HOTCOLD_ELF_WRITE_REWRITE_ARCHIVE_H
#define HOTCOLD_ELF_WRITE_REWRITE_ARCHIVE_H

#include "elf/read/program.h"
#include "elf/write/pieces.h"

enum thin_handling {
    THIN_STAYS_THIN, /* only the sizes change; the caller writes the members */
    THIN_BECOMES_ORDINARY,
};

/* `contents` has one entry for each member. */
bool rewrite_archive(struct pieces *out, struct arena *arena, struct diag *diag, const struct input *input,
                     const struct pieces *contents, enum thin_handling thin);

#endif
