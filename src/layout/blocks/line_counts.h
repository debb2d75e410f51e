/* Block counts from a sample profile's lines and discriminators, through an object's DWARF. */
#ifndef HOTCOLD_LAYOUT_BLOCKS_LINE_COUNTS_H
#define HOTCOLD_LAYOUT_BLOCKS_LINE_COUNTS_H

#include "arch/machine.h"
#include "base/diag.h"
#include "elf/dwarf/debug_info.h"
#include "layout/blocks/flow_graph.h"
#include "profile/model/line_index.h"

enum line_fit {
    LINES_ABSENT, /* the object has no lines for the function, or the profile no counts for them */
    LINES_STALE,  /* much of what the profile counts is at lines that the function does not have */
    LINES_FIT,
};

struct line_query {
    struct string_vec names; /* of the function's symbols */
    uint32_t section;        /* its ELF index */
    uint64_t offset;
    struct bytes code;
    struct flow_graph *graph;
    bool wants_targets;
    /* Results. Only if the lines fit are the blocks' counts and `is_known` set, ready for infer_counts. */
    enum line_fit fit;
    const bool *is_known;
    struct counted_calls targets; /* of its indirect calls, in no order */
};

/*
 * Answers the queries for one object, whose DWARF is read once, and only if the profile has any of the names. Results
 * lie in `arena`. Threads may share `index`, which may be NULL.
 */
void count_by_lines(struct arena *arena, struct diag *diag, const struct line_index *index,
                    const struct machine *machine, const char *label, struct bytes object, struct line_query *queries,
                    size_t count);

/* The step of that which follows the reading of DWARF. */

struct located_code {
    const struct inline_stack *stacks; /* one for each instruction, in order */
    const uint32_t *blocks;            /* that hold them */
    size_t len;
    const uint32_t *calls; /* the offset of each that may be an indirect call, else NO_INDEX; or NULL */
};

struct line_counter {
    struct line_records records;
    struct map name_by_pointer; /* DWARF's strings recur, and MD5 is slow */
    struct map lines;           /* these two are reused from one function to the next */
    VEC(uint64_t) votes;
};

struct line_counter line_counter_in(struct arena *arena, const struct line_index *index);
void count_located_code(struct line_counter *counter, struct line_query *query, const struct located_code *code);

#endif
