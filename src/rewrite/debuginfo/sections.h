/* An object's DWARF sections, as they were and as they will be. Only 32-bit DWARF with 64-bit addresses is read. */
#ifndef HOTCOLD_REWRITE_DEBUGINFO_SECTIONS_H
#define HOTCOLD_REWRITE_DEBUGINFO_SECTIONS_H

#include "base/buffer.h"
#include "base/map.h"
#include "elf/dwarf/forms.h"
#include "elf/write/edit.h"
#include "rewrite/debuginfo/code_map.h"

enum { OFFSET_SIZE = 4, ADDRESS_SIZE = 8, LIST_HEADER_SIZE = 12 };

/* Passes for an old offset, and means the new start of its section. */
#define START_OF_SECTION (NO_INDEX - 1)

/* All versions encode their forms alike, but for a reference to another unit in version 2. */
static const struct dwarf_format rewritten_format = {LITTLE_ENDIAN_ORDER, 5, ADDRESS_SIZE, OFFSET_SIZE};

enum debug_kind {
    DEBUG_INFO,
    DEBUG_ABBREV,
    DEBUG_ADDR,
    DEBUG_LINE,
    DEBUG_RANGES,
    DEBUG_RNGLISTS,
    DEBUG_LOC,
    DEBUG_LOCLISTS,
    DEBUG_ARANGES,
    DEBUG_FRAME,
    DEBUG_KINDS,
};

struct debug_section {
    uint32_t index;                    /* in the object; 0 if it has none */
    struct bytes bytes;                /* expanded */
    struct relocation_vec relocations; /* by offset */
    /* What replaces those, if `is_rebuilt`. Offsets into debug sections stay old ones until all are written. */
    struct buffer out;
    struct relocation_vec out_relocations;
    struct index_vec added_lists; /* in a .dwo file: those that join its table of offsets */
    bool is_rebuilt;
};

/*
 * Of an object, or of a .dwo file. That has no relocations, so its entries are given some of our own for their offsets:
 * the type is the kind of section, and the addend the old offset.
 */
struct debug_edit {
    struct arena *arena;
    struct edit *edit;
    const struct code_map *map;
    struct debug_edit *skeleton; /* of a .dwo file: its object's */
    struct debug_section sections[DEBUG_KINDS];
    struct map new_offsets; /* by section and old offset, for the sections whose contents move */
    struct segment_vec scratch;
    struct map slot_by_place;
    bool has_slot_headers;
    struct copy_lines *copy_lines; /* NULL unless there are copies of leaves */
};

/* Sections with relocations stay in the object. */
static inline struct debug_edit *holder_of_kind(struct debug_edit *debug, enum debug_kind kind)
{
    return debug->skeleton && (kind == DEBUG_ADDR || kind == DEBUG_RANGES) ? debug->skeleton : debug;
}

/* Each of the functions that return a bool fails if the DWARF is damaged, or in a form that we do not rewrite. */
bool open_debug_sections(struct debug_edit *debug);
bool close_debug_sections(struct debug_edit *debug);
bool load_debug_section(struct debug_edit *debug, struct debug_section *section, uint32_t index);
void store_debug_section(const struct debug_edit *debug, const struct debug_section *section);
bool expand_section(struct bytes *bytes, struct arena *arena, const struct elf_view *view, uint32_t index);

/* Makes one that the object lacks. */
struct debug_section *need_debug_section(struct debug_edit *debug, enum debug_kind kind);

static inline uint64_t take_uint(struct cursor *cursor, size_t width)
{
    return cursor_uint(cursor, width, LITTLE_ENDIAN_ORDER);
}

static inline bool is_at(struct place place, uint32_t section, uint64_t offset)
{
    return place.section == section && place.offset == offset;
}

/* A cursor over what the length at `cursor` covers, with the section's offsets. `cursor` moves past it. */
struct cursor take_unit(struct cursor *cursor);

/* The first relocation at or after `offset`, as an index. */
size_t relocation_from(const struct debug_section *section, uint64_t offset);

/* Reads an address or an offset into a section. */
struct place take_place(const struct debug_edit *debug, const struct debug_section *section, struct cursor *cursor,
                        size_t width);

void put_uint(struct debug_section *section, size_t width, uint64_t value);
void put_place(struct debug_edit *debug, struct debug_section *section, size_t width, struct place place);
void aim_relocation(struct debug_edit *debug, struct edit_relocation *relocation, struct place place);

/* An empty one for strings of that form, which the linker merges with the others of its name. `user` will refer to it.
 */
uint32_t add_string_section(struct debug_edit *debug, enum debug_kind user, uint64_t form);

/* Copies old bytes to the output. Any address of code among them becomes its new one. */
void copy_old(struct debug_edit *debug, struct debug_section *section, size_t from, size_t to);

/* What was at `old` in this section starts at the end of its output. */
void note_new_offset(struct debug_edit *debug, const struct debug_section *section, uint64_t old);

/* Fills in the length of the unit that starts at this offset of the output, and ends with it. */
void end_unit(struct debug_section *section, size_t start);

/* From here on: what the debugging information entries say of code, and the steps that rewrite it. */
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

/* An attribute's bytes in .debug_info. */
struct field {
    uint32_t at;
    uint32_t end;
    uint32_t form;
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

    uint32_t start; /* after its length */
    uint32_t root;
    uint32_t end;

    /* The rest is for the two halves of a split unit. */
    uint64_t id;
    uint32_t root_end; /* of its first entry */
    const struct debug_unit *skeleton;
    struct field dwo_name;
    struct field folder;
    struct place strings;
    bool has_addresses;
    bool has_ranges_base; /* in DWARF 4, what the other half's offsets into .debug_ranges count from */
    bool is_claimed;      /* by its other half */
};

static inline bool needs_ranges_base(const struct debug_unit *unit)
{
    return unit->version < 5 && unit->dwo_name.form && unit->has_addresses && !unit->has_ranges_base;
}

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
    VEC(const struct debug_unit *) units;
    VEC(struct address_attribute) addresses; /* in the order of .debug_info */
    struct list_uses lists[DEBUG_KINDS];
    VEC(struct debug_unit *) split_units; /* an object's skeletons, or a .dwo file's halves of those */
    struct debug_entries *skeletons;      /* of a .dwo file: its object's */
};

static inline struct list_uses *lists_of_kind(struct debug_entries *entries, enum debug_kind kind)
{
    return &(entries->skeletons && kind == DEBUG_RANGES ? entries->skeletons : entries)->lists[kind];
}

static inline enum debug_kind range_list_kind(const struct debug_unit *unit)
{
    return unit->version == 5 ? DEBUG_RNGLISTS : DEBUG_RANGES;
}

static inline bool is_unit_entry(const struct abbreviation *abbreviation)
{
    return abbreviation->tag == DW_TAG_compile_unit || abbreviation->tag == DW_TAG_partial_unit ||
           abbreviation->tag == DW_TAG_skeleton_unit;
}

static inline bool is_outermost_scope(const struct abbreviation *abbreviation)
{
    return is_unit_entry(abbreviation) || abbreviation->tag == DW_TAG_subprogram;
}

bool read_entries(struct debug_entries *entries, struct debug_edit *debug);

/* Entry `index` of the unit's part of .debug_addr. On failure, it marks `cursor`. */
struct place indexed_address(struct debug_edit *debug, const struct debug_unit *unit, uint64_t index,
                             struct cursor *cursor);
/* Its steps come in this order. One slot may serve a call's end and the start of what followed it. */
void copy_slots(struct debug_edit *debug);
void keep_slots_for_calls(struct debug_edit *debug, const struct debug_entries *entries);
bool slot_holds(struct debug_edit *debug, uint32_t slot, struct place place);
/* The index by which a .dwo file can name the place. */
uint64_t slot_for(struct debug_edit *split, const struct debug_unit *unit, struct place place);
void close_slots(struct debug_edit *debug);

/* Writes .debug_info and .debug_abbrev, and adds the range lists that they now need. */
bool rewrite_entries(struct debug_entries *entries, struct debug_edit *debug);
bool rewrite_lists(struct debug_edit *debug, enum debug_kind kind, struct list_uses *uses);
/* Part of the first: it adds the new abbreviations to each table. */
void write_abbreviations(struct debug_edit *debug, const struct debug_entries *entries);
/* Shows `visit` each expression of the lists once, until it fails. */
typedef bool expression_visitor(void *context, const struct debug_unit *unit, struct debug_section *section,
                                struct cursor expression);
bool visit_locations(struct debug_edit *debug, enum debug_kind kind, struct list_uses *uses, expression_visitor *visit,
                     void *context);
bool rewrite_lines(struct debug_edit *debug);

#endif
