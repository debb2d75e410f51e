/* One side of the comparison: an object's symbols, groups and relocations, checked once so that they can be trusted. */
#ifndef HOTCOLD_REWRITE_VERIFY_SIDE_H
#define HOTCOLD_REWRITE_VERIFY_SIDE_H

#include "arch/machine.h"
#include "base/map.h"
#include "elf/read/elf_view.h"

struct section_place {
    uint32_t section; /* 0 for nowhere */
    uint64_t offset;  /* may lie outside the section, and wraps below its start */
};

struct side_symbol {
    struct elf_symbol elf;
    uint32_t identity; /* its index in the original; beyond that table if it is new */
    uint16_t raw_section;
    uint8_t other;
};

struct side_relocation {
    uint64_t offset;
    uint64_t addend;
    uint32_t symbol;
    uint32_t type;
    uint32_t position; /* in its table */
    uint8_t kind;      /* enum relocation_kind */
    uint8_t size;
};

struct relocation_span {
    const struct side_relocation *items;
    size_t len;
};

struct side_section {
    struct bytes bytes;
    struct relocation_span relocations; /* those that write something or mark an instruction, by offset */
    struct relocation_span ties;        /* those that only keep their target alive */
    uint32_t relocation_table;
    uint32_t group;
    bool relocations_ascend; /* in the file */
};

struct side {
    struct elf_view view;
    const struct machine *machine;
    const struct check_target *target;
    struct side_section *sections;
    struct side_symbol *symbols;
    uint32_t section_count;
    uint32_t symbol_count;
    uint32_t local_count;
    uint32_t original_symbol_count;
    uint32_t original_section_count;
    bool uses_segment; /* in its snippets */
};

/* Returns NULL, or what is wrong. `original` is NULL when that is the side being opened. */
const char *side_open(struct side *side, struct arena *arena, struct bytes bytes, const struct side *original);

/* The relocations that start within `size` bytes of `start`. */
struct relocation_span side_relocations_in(const struct side *side, struct section_place start, uint64_t size);

static inline struct section_place place_plus(struct section_place place, uint64_t distance)
{
    return (struct section_place){place.section, place.offset + distance};
}

static inline bool same_place(struct section_place a, struct section_place b)
{
    return a.section == b.section && a.offset == b.offset;
}

/* For a map. No code section is large enough for two of its places to share one. */
static inline uint64_t place_key(struct section_place place)
{
    return pair_key(place.section, (uint32_t)place.offset);
}

static inline int compare_places(struct section_place a, struct section_place b)
{
    return a.section != b.section ? COMPARE(a.section, b.section) : COMPARE(a.offset, b.offset);
}

static inline bool place_within(struct section_place place, struct section_place start, uint64_t size)
{
    return place.section == start.section && place.offset - start.offset < size;
}

static inline struct section_place place_of_symbol(const struct side *side, uint32_t symbol)
{
    return (struct section_place){side->symbols[symbol].elf.section, side->symbols[symbol].elf.value};
}

/* Symbol plus addend. */
static inline struct section_place place_named(const struct side *side, const struct side_relocation *relocation)
{
    return place_plus(place_of_symbol(side, relocation->symbol), relocation->addend);
}

/* Whether a reference through the symbol is sure to reach the place where it is defined. */
static inline bool binds_to_place(const struct side *side, uint32_t symbol)
{
    const struct elf_symbol *elf = &side->symbols[symbol].elf;
    return elf->binding == STB_LOCAL && elf->section && elf->type != STT_GNU_IFUNC && elf->type != STT_TLS;
}

static inline bool is_code_range(const struct side *side, struct section_place start, uint64_t size)
{
    return elf_is_code(&side->view, start.section) &&
           bytes_contain(side->sections[start.section].bytes, start.offset, size);
}

static inline struct bytes bytes_at(const struct side *side, struct section_place start, uint64_t size)
{
    return bytes_part(side->sections[start.section].bytes, start.offset, size);
}

static inline bool same_bytes(struct bytes a, struct bytes b)
{
    return str_equal(str_of_bytes(a), str_of_bytes(b));
}

static inline struct str name_of_section(const struct side *side, uint32_t section)
{
    /* Only the start of a name is ever tested, and a damaged file's names may all be huge. */
    const char *name = elf_section_name(&side->view, section);
    return (struct str){name, strnlen(name, 64)};
}

#endif
