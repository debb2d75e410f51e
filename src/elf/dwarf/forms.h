/* Abbreviations and attribute values, in DWARF 2 to 5. The functions are inline, since they run for every entry. */
#ifndef HOTCOLD_ELF_DWARF_FORMS_H
#define HOTCOLD_ELF_DWARF_FORMS_H

#include "base/cursor.h"
#include "elf/dwarf/constants.h"

enum { VARIABLE_SIZE = -1, FORM_LLVM_ADDRX_OFFSET = 0x2001 };

struct dwarf_format {
    enum byte_order order;
    uint16_t version;
    uint16_t address_size;
    uint16_t offset_size;
};

struct attribute_spec {
    uint32_t name; /* this and the form are 0 after an abbreviation's last */
    uint32_t form;
    uint32_t at; /* where it lies in .debug_abbrev */
    uint32_t end;
    int size; /* of its value, or VARIABLE_SIZE */
};

static inline uint8_t take_byte(struct cursor *cursor)
{
    return (uint8_t)cursor_uint(cursor, 1, LITTLE_ENDIAN_ORDER);
}

/* A cursor over the next `length` bytes, which keeps the offsets of `cursor`. */
static inline struct cursor take_part(struct cursor *cursor, uint64_t length)
{
    const size_t start = cursor->offset;
    cursor_take(cursor, length);
    return (struct cursor){bytes_part(cursor->bytes, 0, cursor->offset), start, cursor->failed};
}

static inline int size_of_form(const struct dwarf_format *format, uint64_t form)
{
    static const uint8_t constant_sizes[] = {
        [DW_FORM_data1] = 1,   [DW_FORM_flag] = 1,  [DW_FORM_ref1] = 1,     [DW_FORM_strx1] = 1,
        [DW_FORM_addrx1] = 1,  [DW_FORM_data2] = 2, [DW_FORM_ref2] = 2,     [DW_FORM_strx2] = 2,
        [DW_FORM_addrx2] = 2,  [DW_FORM_strx3] = 3, [DW_FORM_addrx3] = 3,   [DW_FORM_data4] = 4,
        [DW_FORM_ref4] = 4,    [DW_FORM_strx4] = 4, [DW_FORM_addrx4] = 4,   [DW_FORM_ref_sup4] = 4,
        [DW_FORM_data8] = 8,   [DW_FORM_ref8] = 8,  [DW_FORM_ref_sig8] = 8, [DW_FORM_ref_sup8] = 8,
        [DW_FORM_data16] = 16,
    };
    if (form < sizeof constant_sizes && constant_sizes[form])
        return constant_sizes[form];
    switch (form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
        return 0;
    case DW_FORM_addr:
        return format->address_size;
    case DW_FORM_ref_addr:
        return format->version <= 2 ? format->address_size : format->offset_size;
    case DW_FORM_strp:
    case DW_FORM_line_strp:
    case DW_FORM_sec_offset:
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt:
    case DW_FORM_GNU_ref_alt:
        return format->offset_size;
    default:
        return VARIABLE_SIZE;
    }
}

/* An abbreviation is a code, a tag, a byte that says whether it has children, and then these. */
static inline struct attribute_spec take_attribute_spec(struct cursor *table, const struct dwarf_format *format)
{
    struct attribute_spec spec = {.at = (uint32_t)table->offset};
    spec.name = (uint32_t)cursor_uleb(table);
    spec.form = (uint32_t)cursor_uleb(table);
    if (spec.form == DW_FORM_implicit_const)
        cursor_sleb(table);
    spec.end = (uint32_t)table->offset;
    spec.size = size_of_form(format, spec.form);
    return spec;
}

/*
 * Passes over one value. Returns the constant, index, offset or address that it holds, or the length of a string or a
 * block. The cursor fails at an unknown form, and at DW_FORM_indirect, which is for the caller to resolve.
 */
static inline uint64_t take_form(struct cursor *cursor, const struct dwarf_format *format, uint64_t form)
{
    switch (form) {
    case DW_FORM_udata:
    case DW_FORM_ref_udata:
    case DW_FORM_strx:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
    case DW_FORM_GNU_addr_index:
    case DW_FORM_GNU_str_index:
        return cursor_uleb(cursor);
    case DW_FORM_sdata:
        return cursor_sleb(cursor);
    case DW_FORM_string:
        return cursor_string(cursor).len;
    case DW_FORM_block:
    case DW_FORM_exprloc:
        return cursor_take(cursor, cursor_uleb(cursor)).len;
    case DW_FORM_block1:
        return cursor_take(cursor, cursor_uint(cursor, 1, format->order)).len;
    case DW_FORM_block2:
    case DW_FORM_block4:
        return cursor_take(cursor, cursor_uint(cursor, form == DW_FORM_block2 ? 2 : 4, format->order)).len;
    case FORM_LLVM_ADDRX_OFFSET: /* an index and an offset, which one number cannot give */
        cursor_uleb(cursor);
        cursor_take(cursor, 4);
        return 0;
    default: {
        const size_t size = (size_t)size_of_form(format, form); /* too much to take, if the form is unknown */
        return size <= sizeof(uint64_t) ? cursor_uint(cursor, size, format->order) : cursor_take(cursor, size).len;
    }
    }
}

#endif
