/*
 * A sample profile, whatever file it came from. It knows nothing of ELF.
 *
 * Calling contexts and inlinees form one forest of nodes. `[main:3 @ f]` is the context child `f` of the root `main`
 * at location 3, and a callee inlined into that record is an inlinee child of it. So no context is ever spelled out,
 * and a name is stored once however many contexts hold it. Indices follow the order of reading: sort by GUID before
 * letting them decide anything.
 */
#ifndef HOTCOLD_PROFILE_MODEL_PROFILE_H
#define HOTCOLD_PROFILE_MODEL_PROFILE_H

#include "base/map.h"
#include "profile/model/block_counts.h"
#include "profile/model/origins.h"

struct profile_name {
    uint64_t guid;
    const char *text; /* NULL if only the GUID is known */
};

/* A line counted from the function's first, or a probe id. Never assume that it is a byte offset. */
struct location {
    uint32_t line;
    uint32_t discriminator;
};

enum node_kind { NODE_ROOT, NODE_CONTEXT, NODE_INLINEE };

enum node_attribute {
    ATTRIBUTE_WAS_INLINED = 1,
    ATTRIBUTE_SHOULD_INLINE = 2,
    ATTRIBUTE_DUPLICATED = 4, /* these counts are also in the function's own record */
};

struct profile_node {
    uint32_t parent; /* a lower index, or NO_INDEX for a root */
    uint32_t name;
    struct location site; /* in the parent */
    uint64_t total;
    uint64_t head;     /* 0 for inlinees */
    uint64_t checksum; /* of the control-flow graph, in pseudo-probe profiles; else 0 */
    uint32_t attributes;
    uint16_t depth;
    bool has_data; /* false for a frame that only leads to other contexts */
    bool is_flat;  /* LLVM's !Flat */
    enum node_kind kind;
};

/* Executions of a location. */
struct body_count {
    struct location at;
    uint64_t count;
};

/*
 * Body counts are most of a profile, so each is kept in one word. If its lowest bit is set, the word holds 16 bits of
 * line, 16 of discriminator and 31 of count. Otherwise it is the address of a struct body_count that was too large.
 */
typedef uint64_t packed_count;

/* Ordered by location, with no duplicates. */
struct body_span {
    const packed_count *packed;
    size_t len;
    uint64_t sum;
};

static inline struct body_count unpack_count(packed_count word)
{
    if (!(word & 1))
        return *(const struct body_count *)(uintptr_t)word;
    return (struct body_count){{(uint16_t)(word >> 48), (uint16_t)(word >> 32)}, (uint32_t)word >> 1};
}

static inline struct body_count body_item(struct body_span body, size_t index)
{
    return unpack_count(body.packed[index]);
}

enum count_kind {
    COUNT_CALL,   /* calls from a location to `name`; the location has a body count too */
    COUNT_VTABLE, /* uses of the vtable `name` at a location */
    COUNT_KINDS,
};

struct profile_count {
    uint32_t node;
    uint32_t name;
    struct location at;
    uint64_t count;
};

/* Within a node: ordered by location and then by GUID, with no duplicates. */
struct count_span {
    const struct profile_count *items;
    size_t len;
};

struct count_range {
    uint32_t first;
    uint32_t len;
};

struct count_table {
    const struct profile_count *items; /* each node's lie together */
    size_t len;
    const struct count_range *ranges; /* by node; NULL if there are no counts */
};

struct summary_entry {
    uint32_t cutoff; /* parts per million of the total count */
    uint64_t min_count;
    uint64_t num_counts;
};

struct summary {
    uint64_t total_count;
    uint64_t max_count;
    uint64_t max_head;
    uint64_t num_counts;
    uint64_t num_functions;
    const struct summary_entry *entries;
    size_t entry_count;
};

struct profile_flags {
    bool has_contexts;
    bool is_preinlined;
    bool has_probes;
    bool is_partial;
    bool has_fs_discriminators;
    bool has_guids;        /* some file gave a function by its GUID, though another may have given its name */
    bool has_unique_names; /* a compiler must keep .__uniq suffixes when it looks functions up */
    bool is_list;          /* its nodes are in the order of its lines */
    bool names_may_be_demangled;
    bool mixes_probes_and_lines; /* these two compare one file with another */
    bool mixes_contexts_and_inlinees;
    bool has_unknown_sections; /* a newer hotcold wrote a block profile, and they were skipped */
    bool saturated;            /* some sum reached 2^64 - 1 and stopped there */
};

struct profile {
    const char *label;  /* the file names, for messages */
    const char *format; /* in words; "merged" for several files */
    struct profile_flags flags;
    const struct profile_name *names;
    size_t name_count;
    struct map name_by_guid;
    const struct profile_node *nodes;
    size_t node_count;
    const struct body_span *bodies; /* by node */
    struct count_table counts[COUNT_KINDS];
    struct block_counts blocks;
    struct origins origins;
    const uint32_t *symbol_list; /* names of all the profiled program's functions, if the file has them */
    size_t symbol_list_len;
    const struct summary *stored_summary; /* NULL unless one binary file, unweighted, was read */
    uint32_t checksum_conflict;           /* the name with the lowest GUID whose checksums disagree, or NO_INDEX */
};

static inline struct count_span node_counts(const struct profile *profile, size_t node, enum count_kind kind)
{
    const struct count_table *table = &profile->counts[kind];
    if (!table->ranges)
        return (struct count_span){NULL, 0};
    return (struct count_span){table->items + table->ranges[node].first, table->ranges[node].len};
}

/* A saturating sum that sets `saturated` if it overflows. */
static inline void accumulate_noting(uint64_t *sum, uint64_t amount, bool *saturated)
{
    if (__builtin_add_overflow(*sum, amount, sum)) {
        *sum = UINT64_MAX;
        *saturated = true;
    }
}

static inline uint64_t location_key(struct location at)
{
    return pair_key(at.line, at.discriminator);
}

/* The name's text, or its GUID as 0x and hex digits. */
const char *profile_name_text(struct arena *arena, const struct profile *profile, uint32_t name);

/*
 * Two numbers for each node. `samples` is its share of the profile: the sum of its body counts or, in a profile with no
 * body counts at all, its total less its inlinees'. `entries` is its head count, or LLVM's estimate where it has none.
 */
uint64_t *profile_node_samples(struct arena *arena, const struct profile *profile);
uint64_t *profile_node_entries(struct arena *arena, const struct profile *profile);

/* For each node, whether it is an inlinee with ATTRIBUTE_DUPLICATED or lies within one. */
bool *profile_duplicated_nodes(struct arena *arena, const struct profile *profile);

bool profile_is_all_zero(const struct profile *profile);

#endif
