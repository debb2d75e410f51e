/* What a command says on stderr, because most mistakes in placement link cleanly and do nothing. */
#ifndef HOTCOLD_LAYOUT_SUMMARY_NOTES_H
#define HOTCOLD_LAYOUT_SUMMARY_NOTES_H

#include "layout/functions/layout_text.h"
#include "layout/summary/findings.h"

/* Warnings about inputs that are not what they seem: LTO objects, and objects built with a profile. */
void warn_about_inputs(struct diag *diag, const struct findings *findings);
/* Only the second kind, for a command that deals with LTO itself. */
void warn_about_pgo_inputs(struct diag *diag, const struct findings *findings);

/* Functions and bytes by class, where the samples went, and names that fit several functions. */
void note_findings(struct diag *diag, const struct findings *findings);

/* What the plan could not move, or could not move alone, with the remedy. */
void note_obstacles(struct diag *diag, const struct findings *findings, const struct plan *plan, bool is_renaming);

/* What a script or order file could not express. */
void note_inexpressible(struct diag *diag, const struct plan *plan, const struct layout_text *layout);

#endif
