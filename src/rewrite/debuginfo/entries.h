/* What the debugging information entries say of code, and the steps that rewrite it. */
#ifndef HOTCOLD_REWRITE_DEBUGINFO_ENTRIES_H
#define HOTCOLD_REWRITE_DEBUGINFO_ENTRIES_H

#include "rewrite/debuginfo/sections.h"

struct abbreviation {
    uint32_t tag;
    uint32_t at; /* just after its code */
    VEC(struct attribute_spec) specs;
    uint32_t plain_size; /* of each entry's attributes, if that is fixed and none leads to an address; else NO_INDEX */
};

struct abbreviation_table {
    uint32_t at;
    uint32_t end; /* where its terminator lies */
    uint64_t last_code;
    struct map by_code;
    VEC(struct abbreviation) abbreviations;
    struct buffer additions;
    struct map added_codes; /* by the abbreviation and the change */
};

struct debug_unit {
    struct abbreviation_table *table;
    uint16_t version;
    struct place base;     /* what its lists count from */
    struct place new_base; /* in section NO_INDEX if it will have none */
    uint32_t list_rank;    /* the highest among the range lists of this unit and those before it */
    uint64_t addresses;    /* these three are offsets into their sections */
    uint64_t range_lists;
    uint64_t location_lists;
};

/* An attribute's bytes in .debug_info. */
struct field {
    uint32_t at;
    uint32_t end;
    uint32_t form;
};

enum address_role {
    USE_START,  /* where some code starts */
    USE_RETURN, /* where a call ends */
    USE_SCOPE,  /* the start of a range */
};

/* An entry's attribute that gives an address of moved code. */
struct address_attribute {
    struct debug_unit *unit;
    const struct abbreviation *abbreviation;
    uint32_t entry; /* where it starts, where its attributes do, and where it ends */
    uint32_t attributes;
    uint32_t end;
    uint32_t name;
    enum address_role use;
    struct field field;
    struct field high; /* of a scope */
    uint32_t slot;     /* where .debug_addr holds it, or NO_INDEX */
    struct code_range old;
};

/* A list that an entry refers to, or will. */
struct list_use {
    const struct debug_unit *unit;
    uint32_t at;               /* past the section's end for a new one */
    uint32_t views;            /* where gcc's view numbers for it lie, or NO_INDEX */
    uint32_t rank;             /* lists are written in this order: `at` + 1, or for a new one its unit's */
    bool is_outermost;         /* it says where a unit or a function lies */
    struct code_ranges ranges; /* of a new one */
};

struct list_uses {
    VEC_FIELDS(struct list_use);
};

struct debug_entries {
    VEC(struct abbreviation_table *) tables;
    VEC(struct address_attribute) addresses; /* in the order of .debug_info */
    struct list_uses lists[DEBUG_KINDS];
    bool is_split;
};

static inline enum debug_kind range_list_kind(const struct debug_unit *unit)
{
    return unit->version == 5 ? DEBUG_RNGLISTS : DEBUG_RANGES;
}

static inline bool is_unit_entry(const struct abbreviation *abbreviation)
{
    return abbreviation->tag == DW_TAG_compile_unit || abbreviation->tag == DW_TAG_partial_unit;
}

static inline bool is_outermost_scope(const struct abbreviation *abbreviation)
{
    return is_unit_entry(abbreviation) || abbreviation->tag == DW_TAG_subprogram;
}

bool read_entries(struct debug_entries *entries, struct debug_edit *debug);

/* Entry `index` of the unit's part of .debug_addr. On failure, it marks `cursor`. */
struct place indexed_address(const struct debug_edit *debug, const struct debug_unit *unit, uint64_t index,
                             struct cursor *cursor);

/* Writes .debug_info, .debug_abbrev and .debug_addr, and adds the range lists that they now need. */
bool rewrite_entries(struct debug_entries *entries, struct debug_edit *debug);
bool rewrite_lists(struct debug_edit *debug, enum debug_kind kind, struct list_uses *uses);
bool rewrite_lines(struct debug_edit *debug);

#endif
