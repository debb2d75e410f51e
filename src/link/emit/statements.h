/* Input-section statements, as linker scripts and GNU ld's ordering file spell them. */
#ifndef HOTCOLD_LINK_EMIT_STATEMENTS_H
#define HOTCOLD_LINK_EMIT_STATEMENTS_H

#include "base/map.h"
#include "layout/functions/layout_text.h"
#include "link/emit/namesakes.h"

/* The sections of one name in one object, which not even a file pattern can tell apart. */
struct object_group {
    uint32_t group; /* of the name, as in struct namesakes */
    uint32_t object;
    uint8_t regions; /* bit r is set if one of them belongs in region r */
    bool is_written;
};

/* Chains the object groups that have one name, and whose paths end alike. */
struct tail_index {
    struct map last_by_tail;
    uint32_t *previous;
};

struct statement_writer {
    const struct plan *plan;
    struct namesakes namesakes;
    struct layout_text *out;
    struct buffer name;
    const uint32_t *next_copy; /* by section: its next COMDAT copy, or NO_INDEX */
    bool *is_written;          /* by group */
    bool *has_cold;            /* by group; held counts as cold */
    bool *has_held;            /* by group */
    struct object_group *object_groups;
    uint32_t *object_group_of; /* by section */
    struct buckets object_groups_by_name;
    size_t object_group_count;
    VEC(struct tail_index) by_tail; /* by depth, from 1; each is made when it is first needed */
};

struct statement_writer statement_writer_new(const struct plan *plan, struct layout_text *out);

/* One statement a line, since within one statement the input order wins. */
void put_region_statements(struct statement_writer *writer, enum region region, const char *indent);

/*
 * Sweeps up what has the region's prefix in inputs that hotcold never saw, such as libraries and LTO's output.
 * Writes nothing if it has no prefix, or if that would take a known section that belongs elsewhere, or could overrun a
 * budget.
 */
void put_prefix_statement(struct statement_writer *writer, enum region region, const char *indent);

enum constant_kinds { PLAIN_CONSTANTS = 1, RELRO_CONSTANTS = 2, ALL_CONSTANTS = 3 };

/* The names of the constants that the plan gathers, each once. */
struct string_vec list_constants(struct arena *arena, const struct plan *plan, enum name_kind kind,
                                 enum constant_kinds wanted);
void put_constant_statements(struct buffer *out, struct string_vec names, const char *indent);

/* lld takes a quoted file pattern literally, so whatever in the path would need quotes becomes a wildcard. */
const char *file_glob(struct arena *arena, const char *path);

/* For an archive's member, which is a glob already. `uses_labels` is as in struct plan. */
const char *member_glob(struct arena *arena, const char *archive, const char *member, bool uses_labels);

/* A glob that matches just `name`, or nearly: `unspellable` characters and line ends become '?'. */
void put_literal_glob(struct buffer *out, const char *name, const char *unspellable);

#endif
