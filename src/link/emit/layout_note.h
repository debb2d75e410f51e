/* Sections in a linked file that tell `audit` what its link found. docs/formats.md describes them. */
#ifndef HOTCOLD_LINK_EMIT_LAYOUT_NOTE_H
#define HOTCOLD_LINK_EMIT_LAYOUT_NOTE_H

#include "elf/read/elf_view.h"
#include "layout/functions/plan.h"
#include "layout/passes/analysis.h"
#include "layout/summary/block_notes.h"

/* Appends it to the ELF file at `path`. No byte that is loaded changes. Any other kind of file is left alone. Messages
 * call it `label`. */
bool add_layout_note(struct diag *diag, const char *path, const char *label, const struct findings *findings,
                     const struct plan *plan);

/* Likewise: that blocks were laid out, and how many samples had counts that did not fit. */
bool add_blocks_note(struct diag *diag, const char *path, const char *label, const struct findings *findings,
                     uint64_t misfits);
struct optional misfits_from_note(struct arena *arena, const struct findings *linked);

bool add_calls_note(struct diag *diag, const char *path, const char *label, const struct findings *findings,
                    const struct noted_calls *calls);
/* Whatever profile the file was linked with. */
struct noted_calls calls_from_note(struct arena *arena, const struct findings *linked);

/* The decisions of `linked`, with the note's hot functions. NULL if there is none, or it is for another profile. */
const struct decision *decisions_from_note(struct arena *arena, const struct findings *linked);

#endif
