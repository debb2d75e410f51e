/*
 * What an instrumented program's runtime shares with hotcold. All numbers are little-endian.
 *
 * A linked file counts into one file for each user: a header, a copy of its description, and a pool of nodes. A thread
 * borrows a set, which is a tree of the functions that its borrowers have run. So the pool grows with the code that
 * ran and the threads that ran at once. A file of zeros is a valid empty one, so that no process need be the first.
 */
#ifndef HOTCOLD_PROFILE_COUNTERS_INTERFACE_H
#define HOTCOLD_PROFILE_COUNTERS_INTERFACE_H

#include <stdint.h>

#define COUNTS_VARIABLE "HOTCOLD_COUNTS"
/* How many seccomp filters `record` itself ran under. With more, the runtime makes only the calls that a loader does.
 */
#define FILTERS_VARIABLE "HOTCOLD_FILTERS"

#define DIRECTORY_SYMBOL "__hotcold_directory"
#define OBJECT_DIRECTORY_SYMBOL DIRECTORY_SYMBOL "_" /* and a number: where that object's entries start */
#define ENTER_SYMBOL "__hotcold_enter"
#define FIND_SYMBOL "__hotcold_find"
#define FIND_SPARING_SYMBOL "__hotcold_find_sparing_flags"
#define BRANCH_SYMBOL "__hotcold_branch"
#define BRANCH_SPARING_SYMBOL "__hotcold_branch_sparing_flags"
#define RUNTIME_PREFIX "__hotcold_"
#define DESCRIPTION_SYMBOL "__hotcold_description"
#define SIZES_SYMBOL "__hotcold_sizes"
#define DESCRIPTION_SECTION ".hotcold_description"

#define DESCRIPTION_MAGIC UINT64_C(0x3270616d63746f68) /* "hotcmap2" */
#define COUNTS_MAGIC UINT64_C(0x32746e6363746f68)      /* "hotccnt2" */
#define COUNTS_SUFFIX ".counts"

enum { COUNTS_PAGE = 4096, COUNTS_PATH_SIZE = 1024, MAX_SETS = 1024, MAX_HOMES = 128 };

/* A function's slots are a first_run_slot, a target_node for each indirect branch, and then its counters. */
struct function_size {
    uint32_t slots;
    uint32_t branches;
};

/* A function_size for each function follows. */
struct description_header {
    uint64_t magic;
    uint64_t id; /* a checksum of all that follows it */
    uint64_t size;
    uint64_t function_count;
    uint64_t most_slots; /* of one function */
    uint64_t set_size;   /* in bytes, if all the code runs */
    uint64_t machine;
};

/* Of a tree in which each step down goes by the next ternary digit of the key's hash. */
struct tree_node {
    uint32_t key;         /* a function's number plus 1; its slots follow */
    uint32_t children[3]; /* offsets in the file, or 0 */
};

/* A place in the code is given by how far it lies below DIRECTORY_SYMBOL, which is the same in every process. */
struct target_node {
    struct tree_node node; /* its key is a place, or 0 in a root that is still free */
    uint64_t count;
};

struct first_run_slot {
    uint32_t rank;  /* from 1, in the order in which the nodes were made */
    uint32_t place; /* where the snippet at its entry ends, or 0 */
};

enum { BRANCH_SLOTS = sizeof(struct target_node) / sizeof(uint64_t) };

/* It has the shape of a robust mutex, so the kernel says when the borrower has gone, however that happens. */
struct counter_set {
    uint32_t holder; /* a thread's ID; free if that is 0 under HOLDER_MASK */
    uint32_t root;
    uint64_t extent;     /* of the pool that it is filling: the end, above the next free offset */
    uint64_t id_space;   /* 0 if the kernel watches the holder; else its PID namespace, for asking after it */
    uint64_t robust[2];  /* links in the holder's list */
    uint64_t padding[3]; /* to a cache line */
};

enum { HOLDER_MASK = 0x3fffffff };

enum loss { LOSS_DISK, LOSS_POOL, LOSS_THREADS, LOSS_MEMORY, LOSS_KINDS };

struct counts_header {
    uint64_t magic;
    uint64_t id; /* set once the description is whole */
    uint64_t birth;
    uint32_t loads;
    uint32_t nodes_made;
    uint32_t pool_used;
    uint32_t set_count;
    uint8_t losses[24];
    uint64_t homes[MAX_HOMES];       /* where processes keep their own state, for a library that is loaded again */
    char paths[2][COUNTS_PATH_SIZE]; /* either may be that of the linked file */
    struct counter_set sets[MAX_SETS];
};

static inline uint64_t whole_pages(uint64_t size)
{
    return (size + COUNTS_PAGE - 1) / COUNTS_PAGE * COUNTS_PAGE;
}

static inline uint64_t description_offset(void)
{
    return whole_pages(sizeof(struct counts_header));
}

static inline uint64_t pool_offset(const struct description_header *description)
{
    return description_offset() + whole_pages(description->size);
}

/* The file is sparse. It has room for 256 sets to hold all the code, and more of a small program; but 256 MiB at most.
 */
static inline uint64_t counts_file_size(const struct description_header *description)
{
    const uint64_t most = 256 << 20;
    const uint64_t size = description->set_size < most ? 256 * description->set_size + (2 << 20) : most;
    return pool_offset(description) + whole_pages(size < most ? size : most);
}

/* The zeroed memory at DIRECTORY_SYMBOL: a directory, slots that nobody reads, and a pool for the time before start. */
static inline uint64_t discarded_slots_offset(const struct description_header *description)
{
    return (description->function_count + 7) / 8 * 8 * sizeof(uint64_t);
}

static inline uint64_t early_pool_offset(const struct description_header *description)
{
    return discarded_slots_offset(description) + description->most_slots * sizeof(uint64_t);
}

static inline uint64_t early_pool_size(const struct description_header *description)
{
    const uint64_t most = 4 << 20;
    return description->set_size < most ? description->set_size : most;
}

#endif
