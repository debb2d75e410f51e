/*
 * What an instrumented link records of each function, so that its slots can later be turned into counts.
 *
 * A block is three nodes, joined by two edges: its start, the point after its last call, and its end. One more node is
 * all that lies outside the function. A call may never return, or return twice, so flow may leave at a block's middle.
 */
#ifndef HOTCOLD_PROFILE_COUNTERS_DESCRIPTION_H
#define HOTCOLD_PROFILE_COUNTERS_DESCRIPTION_H

#include "base/buffer.h"
#include "base/vec.h"
#include "profile/counters/interface.h"

enum block_flag {
    /* Each of these four has a slot. A block's slots are in this order. */
    COUNTS_BODY = 1,
    COUNTS_TAIL = 2, /* from its last call to its end */
    COUNTS_NEXT = 4,
    COUNTS_TAKEN = 8,
    BLOCK_CALLS = 16,
    BLOCK_HAS_SITES = 32,
    BLOCK_ENDS_IN_JUMP = 64, /* to `next` */
    BLOCK_RETURNS = 128,     /* or ends in some other way that is no branch */
    BLOCK_JUMPS_OUT = 256,
    BLOCK_SWITCHES = 512, /* by the function's only indirect jump, so that its targets' counts are its own */
    BLOCK_IS_ENTERED = 1024,
    BLOCK_IS_TABLE_TARGET = 2048,
    ALL_BLOCK_FLAGS = 4095,
};

/* A call, or a jump that may leave the function. */
struct described_site {
    uint32_t offset;
    uint32_t callee; /* its number; NO_INDEX if it is indirect, and so has slots */
};

struct described_block {
    uint32_t start;
    uint32_t end;
    uint32_t last; /* where its last instruction starts */
    uint32_t instructions;
    uint32_t after_calls; /* where its last call ends */
    uint32_t next;        /* these two are blocks, or NO_INDEX */
    uint32_t taken;
    uint32_t new_offset; /* of a table target, in the instrumented function; or 0 */
    uint32_t first_site;
    uint32_t site_count;
    uint32_t flags;
};

struct described_function {
    uint32_t number; /* by which sites name it */
    struct str name;
    uint32_t size;
    uint64_t shape;
    struct bytes sketch; /* packed */
    uint32_t found_at;   /* where the runtime returns to the snippet at its entry; or 0 */
    VEC(struct described_block) blocks;
    VEC(struct described_site) sites;
};

enum flow_link_kind { LINK_BODY, LINK_TAIL, LINK_NEXT, LINK_TAKEN, LINK_ENTRY, LINK_LOSS, LINK_EXIT, LINK_KINDS };

enum { OUTSIDE_NODE = 0 };

/* An edge between two of those nodes. The first four kinds can be counted, and have the flag 1 << kind if they are. */
struct flow_link {
    uint32_t from;
    uint32_t to;
    uint32_t block;
    enum flow_link_kind kind;
};

struct flow_links {
    VEC_FIELDS(struct flow_link);
};

static inline size_t flow_node_count(const struct described_function *function)
{
    return 3 * function->blocks.len + 1;
}

/* Replaces the contents of `links`, which come by block and then by kind. */
void list_flow_links(struct flow_links *links, struct arena *arena, const struct described_function *function);

void put_described_function(struct buffer *out, const struct described_function *function);
/* Reads its number, its name and `found_at`, and returns the rest; or nothing if it is damaged. */
struct bytes read_function_head(struct bytes description, struct described_function *function);
/* False if it is damaged. */
bool read_function_body(struct arena *arena, struct bytes body, struct described_function *function,
                        uint32_t slot_count, uint32_t branches);

#endif
