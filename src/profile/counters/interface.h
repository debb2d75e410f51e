/* What an instrumented program's runtime shares with hotcold. docs/formats.md describes the files. */
#ifndef HOTCOLD_PROFILE_COUNTERS_INTERFACE_H
#define HOTCOLD_PROFILE_COUNTERS_INTERFACE_H

#include <stdint.h>

#define COUNTS_VARIABLE "HOTCOLD_COUNTS"

/* Each object's snippets count from a symbol of this name and a number. */
#define SLOTS_SYMBOL "__hotcold_slots_"
#define FIRST_RUN_SYMBOL "__hotcold_first_run"
#define BRANCH_SYMBOL "__hotcold_branch"
#define START_SYMBOL "__hotcold_start"
#define COUNTS_SYMBOL "__hotcold_counts"
#define DESCRIPTION_SYMBOL "__hotcold_description"
#define DESCRIPTION_SECTION ".hotcold_description"

#define DESCRIPTION_MAGIC UINT64_C(0x3170616d63746f68) /* "hotcmap1" */
#define COUNTS_MAGIC UINT64_C(0x31746e6363746f68)      /* "hotccnt1" */
#define DESCRIPTION_SUFFIX ".map"
#define COUNTS_SUFFIX ".counts"

enum { COUNTS_PAGE = 4096, COUNTS_PATH_SIZE = 1024 };

/* All numbers are little-endian. */
struct description_header {
    uint64_t magic;
    uint64_t id; /* a checksum of all that follows it */
    uint64_t size;
    uint64_t slot_count;
    uint64_t table_size; /* a power of two */
};

/* It fills the first page. The slots follow, and then the table. */
struct counts_header {
    uint64_t magic;
    uint64_t id;
    uint64_t process;
    uint64_t address;                /* of this header, in that process */
    char paths[2][COUNTS_PATH_SIZE]; /* either may be that of the linked file */
};

/* The slot of a first-run snippet. */
struct first_run_slot {
    uint32_t rank;    /* from 1 */
    int32_t distance; /* from the slot to the end of the snippet */
};

/* An indirect branch has two slots: its first target, and how often it went there. Other targets are in the table. */
struct target_entry {
    uint64_t slot; /* its index plus 1, or 0 while the entry is free */
    uint64_t target;
    uint64_t count;
};

static inline uint64_t counts_size(const struct description_header *header)
{
    const uint64_t size =
        COUNTS_PAGE + header->slot_count * sizeof(uint64_t) + header->table_size * sizeof(struct target_entry);
    return (size + COUNTS_PAGE - 1) / COUNTS_PAGE * COUNTS_PAGE;
}

#endif
