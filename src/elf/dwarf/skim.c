#include "elf/dwarf/skim.h"

enum { VARIABLE_SIZE = -1 };

/* Attributes of a fixed size are passed over together. Then, unless `form` is 0, comes one that must be looked at. */
struct skim_step {
    uint64_t skip;
    uint64_t form;
    bool is_origin;
};

struct skimmed_abbreviation {
    uint64_t tag;
    uint32_t first_step; /* they run up to one whose form is 0 */
    bool has_children;
    bool has_code;
};

struct skimmer {
    struct session *session;
    struct cursor cursor;
    enum byte_order order;
    size_t depth;
    struct map index_by_code; /* for codes that are not their index plus one */
    VEC(struct skimmed_abbreviation) abbreviations;
    VEC(struct skim_step) steps;
};

static int size_of_form(const struct unit_header *header, uint64_t form)
{
    switch (form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
        return 0;
    case DW_FORM_data1:
    case DW_FORM_flag:
    case DW_FORM_ref1:
    case DW_FORM_strx1:
    case DW_FORM_addrx1:
        return 1;
    case DW_FORM_data2:
    case DW_FORM_ref2:
    case DW_FORM_strx2:
    case DW_FORM_addrx2:
        return 2;
    case DW_FORM_strx3:
    case DW_FORM_addrx3:
        return 3;
    case DW_FORM_data4:
    case DW_FORM_ref4:
    case DW_FORM_strx4:
    case DW_FORM_addrx4:
    case DW_FORM_ref_sup4:
        return 4;
    case DW_FORM_data8:
    case DW_FORM_ref8:
    case DW_FORM_ref_sig8:
    case DW_FORM_ref_sup8:
        return 8;
    case DW_FORM_data16:
        return 16;
    case DW_FORM_addr:
        return header->address_size;
    case DW_FORM_ref_addr:
        return header->version <= 2 ? header->address_size : header->offset_size;
    case DW_FORM_strp:
    case DW_FORM_line_strp:
    case DW_FORM_sec_offset:
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt:
    case DW_FORM_GNU_ref_alt:
        return header->offset_size;
    default:
        return VARIABLE_SIZE;
    }
}

static void read_abbreviation(struct skimmer *skimmer, struct arena *scratch, struct cursor *table)
{
    struct skimmed_abbreviation abbreviation = {.tag = cursor_uleb(table), .first_step = (uint32_t)skimmer->steps.len};
    abbreviation.has_children = cursor_uint(table, 1, skimmer->order) != 0;
    for (uint64_t skip = 0;;) {
        const uint64_t name = cursor_uleb(table);
        const uint64_t form = cursor_uleb(table);
        if (form == DW_FORM_implicit_const)
            cursor_sleb(table);
        abbreviation.has_code |= name == DW_AT_low_pc || name == DW_AT_ranges;
        const int size = size_of_form(&skimmer->session->header, form);
        if (size != VARIABLE_SIZE && name != DW_AT_abstract_origin) {
            skip += (uint64_t)size;
            continue;
        }
        VEC_PUSH(scratch, skimmer->steps, (struct skim_step){skip, form, name == DW_AT_abstract_origin});
        skip = 0;
        if (form == 0)
            break;
    }
    VEC_PUSH(scratch, skimmer->abbreviations, abbreviation);
}

struct skimmer *skim_unit(struct arena *scratch, struct session *session)
{
    const struct unit_header *header = &session->header;
    const struct bytes info = session->sections->contents[DEBUG_INFO];
    struct skimmer *skimmer = ARENA_NEW(scratch, struct skimmer);
    *skimmer = (struct skimmer){session, cursor_over(bytes_part(info, 0, header->end <= info.len ? header->end : 0)),
                                session->sections->view.order, .index_by_code = map_in(scratch)};
    cursor_take(&skimmer->cursor, header->first_entry);
    struct cursor table = cursor_over(session->sections->contents[DEBUG_ABBREV]);
    cursor_take(&table, header->abbreviations);
    for (uint64_t code; (code = cursor_uleb(&table));) {
        if (code != skimmer->abbreviations.len + 1)
            map_intern(&skimmer->index_by_code, code, (uint32_t)skimmer->abbreviations.len);
        read_abbreviation(skimmer, scratch, &table);
    }
    return skimmer;
}

/* Passes over one value, and returns the entry that it refers to, or 0. */
static Dwarf_Off read_value(struct skimmer *skimmer, uint64_t form)
{
    enum { FORM_LLVM_ADDRX_OFFSET = 0x2001 };
    const struct unit_header *header = &skimmer->session->header;
    struct cursor *cursor = &skimmer->cursor;
    switch (form) {
    case DW_FORM_ref1:
    case DW_FORM_ref2:
    case DW_FORM_ref4:
    case DW_FORM_ref8:
        return header->start + cursor_uint(cursor, (size_t)size_of_form(header, form), skimmer->order);
    case DW_FORM_ref_udata:
        return header->start + cursor_uleb(cursor);
    case DW_FORM_ref_addr:
        return cursor_uint(cursor, size_of_form(header, form) == 8 ? 8 : 4, skimmer->order);
    case DW_FORM_udata:
    case DW_FORM_strx:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
    case DW_FORM_GNU_addr_index:
    case DW_FORM_GNU_str_index:
        cursor_uleb(cursor);
        return 0;
    case DW_FORM_sdata:
        cursor_sleb(cursor);
        return 0;
    case DW_FORM_string:
        cursor_string(cursor);
        return 0;
    case DW_FORM_exprloc:
    case DW_FORM_block:
        cursor_take(cursor, cursor_uleb(cursor));
        return 0;
    case DW_FORM_block1:
    case DW_FORM_block2:
    case DW_FORM_block4:
        cursor_take(cursor, cursor_uint(cursor,
                                        form == DW_FORM_block1   ? 1
                                        : form == DW_FORM_block2 ? 2
                                                                 : 4,
                                        skimmer->order));
        return 0;
    case FORM_LLVM_ADDRX_OFFSET:
        cursor_uleb(cursor);
        cursor_take(cursor, 4);
        return 0;
    default:
        cursor_take(cursor, (uint64_t)size_of_form(header, form)); /* which fails if the form is unknown */
        return 0;
    }
}

static Dwarf_Off pass_attributes(struct skimmer *skimmer, const struct skimmed_abbreviation *abbreviation)
{
    Dwarf_Off origin = 0;
    const struct skim_step *step = &skimmer->steps.items[abbreviation->first_step];
    for (cursor_take(&skimmer->cursor, step->skip); step->form; cursor_take(&skimmer->cursor, (++step)->skip)) {
        const Dwarf_Off target =
            read_value(skimmer, step->form == DW_FORM_indirect ? cursor_uleb(&skimmer->cursor) : step->form);
        if (step->is_origin)
            origin = target;
    }
    return origin;
}

bool next_entry(struct skimmer *skimmer, struct skimmed_entry *entry)
{
    while (cursor_left(&skimmer->cursor)) {
        const Dwarf_Off offset = skimmer->cursor.offset;
        const uint64_t code = cursor_uleb(&skimmer->cursor);
        if (code == 0) {
            skimmer->depth -= skimmer->depth > 0;
            continue;
        }
        const uint32_t moved = skimmer->index_by_code.len ? map_get(&skimmer->index_by_code, code) : NO_INDEX;
        const uint64_t index = moved != NO_INDEX ? moved : code - 1;
        skimmer->cursor.failed = index >= skimmer->abbreviations.len || skimmer->depth == MAX_ENTRY_DEPTH;
        if (skimmer->cursor.failed)
            break;
        const struct skimmed_abbreviation *abbreviation = &skimmer->abbreviations.items[index];
        *entry = (struct skimmed_entry){offset, pass_attributes(skimmer, abbreviation), abbreviation->tag,
                                        skimmer->depth, abbreviation->has_code};
        skimmer->depth += abbreviation->has_children;
        if (!skimmer->cursor.failed)
            return true;
    }
    if (skimmer->cursor.failed)
        session_fail(skimmer->session, arena_printf(skimmer->session->arena, ".debug_info is damaged at offset %#zx",
                                                    skimmer->cursor.offset));
    return false;
}
