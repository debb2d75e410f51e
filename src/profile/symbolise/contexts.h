/* Turns walked stacks into calling contexts, keeping only the calls that the code could have made. */
#ifndef HOTCOLD_PROFILE_SYMBOLISE_CONTEXTS_H
#define HOTCOLD_PROFILE_SYMBOLISE_CONTEXTS_H

#include "profile/symbolise/points.h"

/* The limit of --max-depth. It lets a context be built in an array on the stack. */
enum { MAX_CONTEXT_DEPTH = 64 };

struct contexts {
    struct points *points;
    size_t max_depth; /* from 1 to MAX_CONTEXT_DEPTH */
    bool follows_frame_pointers;
    struct stack_table stacks;   /* of points */
    struct str_map call_by_pair; /* by two functions: the point at which one calls the other */
};

struct contexts contexts_of(struct points *points, size_t max_depth);

/* Whether the trace has stacks, and most of them were walked along real frames. */
bool has_sound_stacks(struct points *points);

/* Fills `frames` with the points of one of the trace's stacks, innermost first. Returns how many. */
size_t resolve_stack(struct points *points, uint32_t stack, uint32_t frames[MAX_CONTEXT_DEPTH]);

/* The context of frames[0], in contexts->stacks. It ends before the first caller that is unknown or impossible. */
uint32_t checked_context(struct contexts *contexts, const uint32_t *frames, size_t depth);

/* Adds the counts and calls of all the trace's stacks. */
void add_stack_counts(struct contexts *contexts);

#endif
