/* An object's DWARF sections, as they were and as they will be. Only 32-bit DWARF with 64-bit addresses is read. */
#ifndef HOTCOLD_REWRITE_DEBUGINFO_SECTIONS_H
#define HOTCOLD_REWRITE_DEBUGINFO_SECTIONS_H

#include "base/buffer.h"
#include "base/map.h"
#include "elf/dwarf/forms.h"
#include "elf/write/edit.h"
#include "rewrite/debuginfo/code_map.h"

enum { OFFSET_SIZE = 4, ADDRESS_SIZE = 8 };

/* Versions 4 and 5 encode their forms alike. */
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
    bool is_rebuilt;
};

struct debug_edit {
    struct arena *arena;
    struct edit *edit;
    const struct code_map *map;
    struct debug_section sections[DEBUG_KINDS];
    struct map new_offsets; /* by section and old offset, for the sections whose contents move */
    struct segment_vec scratch;
};

/* Each of the functions that return a bool fails if the DWARF is damaged, or in a form that we do not rewrite. */
bool open_debug_sections(struct debug_edit *debug);
bool close_debug_sections(struct debug_edit *debug);

/* Makes one that the object lacks. */
struct debug_section *need_debug_section(struct debug_edit *debug, enum debug_kind kind);

static inline uint64_t take_uint(struct cursor *cursor, size_t width)
{
    return cursor_uint(cursor, width, LITTLE_ENDIAN_ORDER);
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

/* Copies old bytes to the output. Any address of code among them becomes its new one. */
void copy_old(struct debug_edit *debug, struct debug_section *section, size_t from, size_t to);

/* What was at `old` in this section starts at the end of its output. */
void note_new_offset(struct debug_edit *debug, const struct debug_section *section, uint64_t old);

/* Fills in the length of the unit that starts at this offset of the output, and ends with it. */
void end_unit(struct debug_section *section, size_t start);

#endif
