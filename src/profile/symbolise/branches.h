/*
 * Branch records: the last few taken branches before each sample. The code between one branch's target and the next
 * one's source ran once, and undoing the calls and returns among them gives the stack at each step.
 */
#ifndef HOTCOLD_PROFILE_SYMBOLISE_BRANCHES_H
#define HOTCOLD_PROFILE_SYMBOLISE_BRANCHES_H

#include "profile/symbolise/contexts.h"

enum branch_quality {
    BRANCHES_UNUSABLE,  /* there are none in known code, or only some kinds of branch were recorded */
    BRANCHES_MISPLACED, /* they do not fit the binary */
    BRANCHES_SOUND,
};

enum branch_quality judge_branches(struct points *points);

/* Adds counts and calls to contexts->stacks, and describes the points, since counts are given line by line. */
void add_branch_counts(struct contexts *contexts, struct diag *diag);

#endif
