/*
 * What an instrumented program's runtime shares with hotcold. All numbers are little-endian.
 *
 * A linked file counts into one sparse file for each user: a header, the descriptions of the functions that have run,
 * and sets of counters, which threads borrow. A file of zeros is a valid empty one, so no process need be the first.
 *
 * A set is a directory with an entry for each function, then all the functions' slots, then nodes for the targets of
 * indirect branches. The linked file has one more in its own memory, and its snippets name places in that one.
 */
#ifndef HOTCOLD_PROFILE_COUNTERS_INTERFACE_H
#define HOTCOLD_PROFILE_COUNTERS_INTERFACE_H

#include <stdint.h>

#define COUNTS_VARIABLE "HOTCOLD_COUNTS"
/* How many seccomp filters `record` itself ran under. With more, the runtime makes only the calls that a loader does.
 */
#define FILTERS_VARIABLE "HOTCOLD_FILTERS"

#define RUNTIME_PREFIX "__hotcold_"
#define OWN_SET_SYMBOL RUNTIME_PREFIX "set"
#define DESCRIPTION_SYMBOL RUNTIME_PREFIX "description"
#define PLANS_SYMBOL RUNTIME_PREFIX "plans"
#define DESCRIPTION_SECTION ".hotcold_description"

#define DESCRIPTION_MAGIC UINT64_C(0x3270616d63746f68) /* "hotcmap2" */
#define COUNTS_MAGIC UINT64_C(0x32746e6363746f68)      /* "hotccnt2" */
#define COUNTS_SUFFIX ".counts"

enum { COUNTS_PAGE = 4096, COUNTS_PATH_SIZE = 1024, MAX_SETS = 1024, MAX_HOMES = 128 };

/* A function_plan for each function follows, one for the names of other functions, and one that ends the last. */
struct description_header {
    uint64_t magic;
    uint64_t id; /* a checksum of all that follows it */
    uint64_t size;
    uint64_t function_count;
    uint64_t slot_count;
    uint64_t node_count;
    uint64_t uses_segment; /* an entry is then only a flag; otherwise it is the distance to the function's slots */
};

/* A function's slots are a target_node for each indirect branch, and then its counters. */
struct function_plan {
    uint32_t first_slot;
    uint32_t branches;
    uint32_t described_at; /* in the description */
    uint32_t companion;    /* plus 1: a function that may run after this one, and has no snippet at its entry */
};

/* A place in the code is given by how far it lies below OWN_SET_SYMBOL, which is the same in every process. */
struct function_copy {
    uint32_t first_slot;
    uint32_t slot_count;
    uint32_t branches;
    uint32_t place; /* where the runtime returns to the snippet at its entry, or 0 */
    uint32_t size;  /* of its description, which follows */
    uint32_t padding;
};

/* Of a tree in which each step down goes by the next ternary digit of the place's hash. */
struct target_node {
    uint32_t place;       /* 0 in a root that is still free */
    uint32_t children[3]; /* numbers of nodes plus 1, or 0 */
    uint64_t count;
};

enum { BRANCH_SLOTS = sizeof(struct target_node) / sizeof(uint64_t) };

/* It has the shape of a robust mutex, so the kernel says when the borrower has gone, however that happens. */
struct set_lease {
    uint32_t holder; /* a thread's ID; free if that is 0 under HOLDER_MASK */
    uint32_t nodes_used;
    uint64_t is_prepared;
    uint64_t id_space;   /* 0 if the kernel watches the holder; else its PID namespace, for asking after it */
    uint64_t robust[2];  /* links in the holder's list */
    uint64_t padding[3]; /* to a cache line */
};

enum { HOLDER_MASK = 0x3fffffff };

enum loss { LOSS_DISK, LOSS_TARGETS, LOSS_THREADS, LOSS_MEMORY, LOSS_FORK, LOSS_KINDS };

/* After it comes a word for each plan: the offset of its function_copy, or 0. Copies are in the order of first use. */
struct counts_header {
    uint64_t magic;
    struct description_header description;
    uint64_t birth; /* set once those are */
    uint32_t loads;
    uint32_t copies_size;
    uint32_t set_count;
    uint8_t losses[44];
    uint64_t homes[MAX_HOMES];       /* where processes keep their own state, for a library that is loaded again */
    char paths[2][COUNTS_PATH_SIZE]; /* either may be that of the linked file */
    struct set_lease leases[MAX_SETS];
};

static inline uint64_t whole_pages(uint64_t size)
{
    return (size + COUNTS_PAGE - 1) / COUNTS_PAGE * COUNTS_PAGE;
}

static inline uint64_t entry_size(const struct description_header *description)
{
    return description->uses_segment ? 1 : sizeof(uint64_t);
}

/* These three are within a set. */
static inline uint64_t slots_offset(const struct description_header *description)
{
    return (description->function_count * entry_size(description) + 63) / 64 * 64;
}

static inline uint64_t nodes_offset(const struct description_header *description)
{
    return slots_offset(description) + description->slot_count * sizeof(uint64_t);
}

static inline uint64_t set_size(const struct description_header *description)
{
    return whole_pages(nodes_offset(description) + description->node_count * sizeof(struct target_node));
}

/* These are within the file. */
static inline uint64_t copies_offset(const struct description_header *description)
{
    return whole_pages(sizeof(struct counts_header) + (description->function_count + 1) * sizeof(uint32_t));
}

/* Processes that start together may each copy the same function. */
static inline uint64_t sets_offset(const struct description_header *description)
{
    const uint64_t once = description->size + (description->function_count + 1) * (sizeof(struct function_copy) + 8);
    return copies_offset(description) + whole_pages(2 * once + (1 << 20));
}

/* As many as fit in 2 GiB of addresses. */
static inline uint64_t most_sets(const struct description_header *description)
{
    const uint64_t count = (UINT64_C(2) << 30) / set_size(description);
    return count < 4 ? 4 : count > MAX_SETS ? MAX_SETS : count;
}

/* The last byte is never used. Writing it gives the file its size. */
static inline uint64_t counts_file_size(const struct description_header *description)
{
    return sets_offset(description) + most_sets(description) * set_size(description) + 1;
}

/* After the linked file's own set comes a word for each function, for those that run before the file is open. */
static inline uint64_t own_memory_size(const struct description_header *description)
{
    return set_size(description) + description->function_count * sizeof(uint64_t);
}

#endif
