/*
 * Callgrind's functions and calls, and the stacks that they imply. It files costs under names such as f'2'g'main: the
 * second level of recursion in f, called by g, called by main. Where g made that call, only g's own calls show.
 */
#ifndef HOTCOLD_PROFILE_IMPORT_CALLGRIND_GRAPH_H
#define HOTCOLD_PROFILE_IMPORT_CALLGRIND_GRAPH_H

#include "profile/import/callgrind.h"

/* One such name in one module. */
struct graph_entry {
    uint32_t module;
    uint32_t name;    /* the function's alone; NO_INDEX if callgrind found no symbol */
    uint64_t address; /* which is then its name; else NO_ADDRESS */
    uint32_t callers; /* how many the name lists */
};

struct graph_place {
    uint32_t entry;
    uint32_t raw;
};

struct graph_cost {
    struct graph_place place;
    uint64_t count;
};

struct graph_call {
    struct graph_place from;
    struct graph_place to;
    uint64_t count;
};

struct callgrind_graph {
    struct trace *trace;
    const struct loaded_files *files; /* NULL if unknown */
    struct arena *arena;
    struct str_map name_numbers;
    struct map entry_by_key; /* a name's number and a module */
    VEC(struct graph_entry) entries;
    VEC(struct graph_cost) costs;
    VEC(struct graph_call) calls;
};

/* `name` must last as long as the graph. `function`, unless it is empty, stands for its first part. */
uint32_t graph_entry(struct callgrind_graph *graph, uint32_t module, struct str name, struct str function);
/* `address` may be NO_ADDRESS. */
struct graph_place graph_place(const struct callgrind_graph *graph, uint32_t entry, uint64_t address);

/* Adds the costs and calls to the trace's stacks. */
void graph_finish(const struct callgrind_graph *graph);

#endif
