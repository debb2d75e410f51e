/* A section in a linked file that says which functions its link made hot, for `audit`. docs/formats.md describes it. */
#ifndef HOTCOLD_LINK_EMIT_LAYOUT_NOTE_H
#define HOTCOLD_LINK_EMIT_LAYOUT_NOTE_H

#include "elf/read/elf_view.h"
#include "layout/functions/plan.h"
#include "layout/passes/analysis.h"

/* Appends it to the ELF file at `path`. No byte that is loaded changes. Any other kind of file is left alone. Messages
 * call it `label`. */
bool add_layout_note(struct diag *diag, const char *path, const char *label, const struct findings *findings,
                     const struct plan *plan);

/* The decisions of `linked`, with the note's hot functions. NULL if there is none, or it is for another profile. */
const struct decision *decisions_from_note(struct arena *arena, const struct findings *linked);

#endif
