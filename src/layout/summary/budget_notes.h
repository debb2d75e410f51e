/* What a command says about --budget. */
#ifndef HOTCOLD_LAYOUT_SUMMARY_BUDGET_NOTES_H
#define HOTCOLD_LAYOUT_SUMMARY_BUDGET_NOTES_H

#include "layout/summary/findings.h"

/* The bytes used, the samples covered, and what half and twice the budget would cover. */
void note_budget(struct diag *diag, const struct findings *findings);

/* The error for when attributes and rules alone make too much code hot. */
void report_overflow(struct diag *diag, const struct findings *findings);

#endif
