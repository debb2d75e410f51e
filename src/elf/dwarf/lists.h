/* The range lists and location lists of DWARF 5, as they are stored. The caller works out the addresses. */
#ifndef HOTCOLD_ELF_DWARF_LISTS_H
#define HOTCOLD_ELF_DWARF_LISTS_H

#include "base/arith.h"
#include "elf/dwarf/forms.h"

/* How an entry gives one end of its range. An index is into .debug_addr. */
enum bound_kind { BOUND_NONE, BOUND_ADDRESS, BOUND_INDEX, BOUND_FROM_BASE, BOUND_FROM_START };

struct list_bound {
    enum bound_kind kind;
    uint64_t value;
    size_t at; /* where an address is stored, to find its relocation by */
};

/* A cursor at list `index` in the table of offsets that starts at `base`. */
static inline struct cursor indexed_list(struct bytes section, const struct dwarf_format *format, uint64_t base,
                                         uint64_t index)
{
    struct cursor list = cursor_over(section);
    cursor_take(&list, base);
    struct cursor offsets = list;
    cursor_take(&offsets, multiply_saturating(index, format->offset_size));
    cursor_take(&list, take_form(&offsets, format, DW_FORM_sec_offset));
    list.failed |= offsets.failed;
    return list;
}

static inline struct list_bound take_bound(struct cursor *list, const struct dwarf_format *format, enum bound_kind kind)
{
    const size_t width = (size_t)min_u64(format->address_size, sizeof(uint64_t));
    const uint64_t value = kind == BOUND_ADDRESS ? cursor_uint(list, width, format->order)
                           : kind                ? cursor_uleb(list)
                                                 : 0;
    return (struct list_bound){kind, value, list->offset - width};
}

/* Reads an entry up to any expression. One with no end sets the base. False at the end of the list, or at damage. */
static inline bool take_list_entry(struct cursor *list, const struct dwarf_format *format, bool has_locations,
                                   struct list_bound bounds[2])
{
    static const enum bound_kind kinds[][2] = {
        [DW_RLE_base_addressx] = {BOUND_INDEX, BOUND_NONE},
        [DW_RLE_startx_endx] = {BOUND_INDEX, BOUND_INDEX},
        [DW_RLE_startx_length] = {BOUND_INDEX, BOUND_FROM_START},
        [DW_RLE_offset_pair] = {BOUND_FROM_BASE, BOUND_FROM_BASE},
        [DW_RLE_base_address] = {BOUND_ADDRESS, BOUND_NONE},
        [DW_RLE_start_end] = {BOUND_ADDRESS, BOUND_ADDRESS},
        [DW_RLE_start_length] = {BOUND_ADDRESS, BOUND_FROM_START},
    };
    uint64_t code = take_byte(list);
    /* Location lists number theirs alike, but for a default location that no compiler writes. */
    if (has_locations && code >= DW_LLE_default_location)
        code = code == DW_LLE_default_location ? UINT8_MAX : code - 1;
    if (code > DW_RLE_start_length)
        list->failed = true;
    if (code == DW_RLE_end_of_list || list->failed)
        return false;
    bounds[0] = take_bound(list, format, kinds[code][0]);
    bounds[1] = take_bound(list, format, kinds[code][1]);
    return !list->failed;
}

#endif
