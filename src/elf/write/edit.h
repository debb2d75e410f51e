/*
 * A 64-bit little-endian object, opened to be changed. Sections and symbols keep their indices while it is open, and
 * new ones come after them. Writing it puts the new local symbols before the globals.
 */
#ifndef HOTCOLD_ELF_WRITE_EDIT_H
#define HOTCOLD_ELF_WRITE_EDIT_H

#include "base/vec.h"
#include "elf/read/elf_view.h"

struct edit_relocation {
    uint64_t offset;
    uint64_t addend; /* two's complement */
    uint32_t symbol;
    uint32_t type;
};

struct relocation_vec {
    VEC_FIELDS(struct edit_relocation);
};

struct edit_section {
    GElf_Shdr header; /* its name, offset and size are set on writing */
    const char *name;
    struct bytes contents;
    struct relocation_vec relocations; /* that apply to it; a relocation section's own are empty */
    uint32_t relocation_table;         /* these three are 0 for none */
    uint32_t group;
    uint32_t symbol;
};

struct edit_symbol {
    const char *name;
    uint64_t value;
    uint64_t size;
    uint32_t section; /* 0 unless it is defined in one */
    uint32_t name_offset;
    uint16_t special_index; /* SHN_ABS and the like, where `section` is 0 */
    uint8_t type;
    uint8_t binding;
    uint8_t other;
};

struct edit {
    struct arena *arena;
    struct elf_view view;
    VEC(struct edit_section) sections;
    VEC(struct edit_symbol) symbols;
    uint32_t symbol_table;
};

enum edit_result {
    EDIT_OPEN,
    EDIT_UNSUPPORTED, /* it holds symbol numbers in a form that we cannot renumber, or is no such object */
    EDIT_DAMAGED,     /* with a message */
};

/* With `drop_debug`, debug sections become empty, which spares copying what the linker will strip. */
enum edit_result edit_open(struct edit *edit, struct arena *arena, struct diag *diag, const char *label,
                           struct bytes bytes, bool drop_debug);

/* Whether it is one of those by which Arm's objects mark code ('x') and data ('d'). */
static inline bool is_mapping_symbol(const struct edit *edit, const struct edit_symbol *symbol, char letter)
{
    const char *name = symbol->name;
    return edit->view.header.e_machine == EM_AARCH64 && symbol->binding == STB_LOCAL && symbol->type == STT_NOTYPE &&
           name[0] == '$' && name[1] == letter && (!name[2] || name[2] == '.');
}

bool holds_debug_info(const struct edit_section *section);

/* The new section has the type and flags of `model`, and joins the group of `companion`. Pointers to sections lapse. */
uint32_t edit_add_section(struct edit *edit, const char *name, uint32_t model, uint32_t companion, uint64_t alignment);
uint32_t edit_add_symbol(struct edit *edit, struct edit_symbol symbol);
/* Made if there is none yet. */
uint32_t edit_section_symbol(struct edit *edit, uint32_t section);

/* The indices of the section's relocations, by offset. */
const uint32_t *relocations_by_offset(struct arena *arena, const struct relocation_vec *relocations);
/* The first position in such an order whose relocation lies at `offset` or later. */
size_t first_relocation_from(const struct relocation_vec *relocations, const uint32_t *order, uint64_t offset);

/* Ends the edit. */
struct bytes edit_write(struct edit *edit, struct arena *arena);

#endif
