/* Where each byte of an object's code has gone. */
#ifndef HOTCOLD_REWRITE_DEBUGINFO_CODE_MAP_H
#define HOTCOLD_REWRITE_DEBUGINFO_CODE_MAP_H

#include "arch/machine.h"
#include "elf/read/callee.h"
#include "elf/unwind/eh_frame.h"
#include "elf/unwind/pieces.h"

enum { MOST_PARTS = 2 };

/* A function of a section that has changed, or the bytes before its first. */
struct moved_code {
    struct place old;
    uint32_t size;                  /* with its padding, if that is kept */
    struct place parts[MOST_PARTS]; /* the second may be in section 0 */
    const struct piece_vec *pieces; /* by part; NULL if it is copied whole */
};

/* A callee's code in the place of a call. */
struct leaf_copy {
    struct place call;
    struct place place;
    const struct leaf *leaf;
    const char *caller;    /* its symbol */
    uint64_t caller_start; /* of the part that holds the copy, which fills the rest of its section */
    bool is_first;         /* no guard comes before it */
};

struct leaf_copies {
    VEC_FIELDS(struct leaf_copy);
};

struct segment {
    uint32_t old;      /* in its old section */
    uint32_t old_size; /* as in a piece */
    uint32_t size;
    uint32_t function; /* its moved_code */
    struct place place;
    uint32_t like; /* as in a piece, for new code */
};

struct segment_vec {
    VEC_FIELDS(struct segment);
};

/* New code has the line and scope of what precedes it, but the variables of what follows it. */
enum likeness { BY_SOURCE, BY_STATE, LIKENESSES };

/* All are in the order of `old`. */
struct section_map {
    struct segment_vec copies;
    struct segment_vec additions[LIKENESSES];
};

struct code_map {
    struct arena *arena;
    const struct moved_code *functions;
    struct section_map *sections; /* by old section */
    size_t section_count;
    const struct machine *machine;
    struct leaf_copies leaf_copies;
};

/* Code between two places in one section. */
struct code_range {
    uint32_t section; /* 0 if no relocation says, and the offsets are then addresses */
    uint64_t start;
    uint64_t end;
};

struct code_ranges {
    VEC_FIELDS(struct code_range);
};

struct code_map code_map_of(struct arena *arena, const struct moved_code *functions, size_t count, size_t section_count,
                            const struct machine *machine);

static inline bool has_moved(const struct code_map *map, uint32_t section)
{
    return section < map->section_count && map->sections[section].copies.len;
}

/* The last copy that starts at or before a place in a section that has moved. */
const struct segment *copy_at(const struct code_map *map, struct place old);

/* Where the code that started there now starts, and where the code that ended there now ends. */
struct place new_start(const struct code_map *map, struct place old);
struct place new_end(const struct code_map *map, struct place old);

/* Replaces `segments` with those of the range, cut to fit it, in their new order. Vanished ones are left out. */
void segments_of(struct segment_vec *segments, const struct code_map *map, struct code_range old,
                 enum likeness likeness);

/* Appends as few ranges as cover the same code. The first starts where the old range's first instruction now does. */
void add_new_ranges(struct code_ranges *ranges, struct segment_vec *scratch, const struct code_map *map,
                    struct code_range old, enum likeness likeness);

#endif
