#include "elf/dwarf/skim.h"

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
    size_t depth;
    struct map index_by_code; /* for codes that are not their index plus one */
    VEC(struct skimmed_abbreviation) abbreviations;
    VEC(struct skim_step) steps;
};

static void read_abbreviation(struct skimmer *skimmer, struct arena *scratch, struct cursor *table)
{
    struct skimmed_abbreviation abbreviation = {.tag = cursor_uleb(table), .first_step = (uint32_t)skimmer->steps.len};
    abbreviation.has_children = take_byte(table) != 0;
    for (uint64_t skip = 0;;) {
        const struct attribute_spec spec = take_attribute_spec(table, &skimmer->session->header.format);
        abbreviation.has_code |= spec.name == DW_AT_low_pc || spec.name == DW_AT_ranges;
        if (spec.size != VARIABLE_SIZE && spec.name != DW_AT_abstract_origin) {
            skip += (uint64_t)spec.size;
            continue;
        }
        VEC_PUSH(scratch, skimmer->steps, (struct skim_step){skip, spec.form, spec.name == DW_AT_abstract_origin});
        skip = 0;
        if (spec.form == 0)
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
                                .index_by_code = map_in(scratch)};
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

static Dwarf_Off pass_attributes(struct skimmer *skimmer, const struct skimmed_abbreviation *abbreviation)
{
    const struct unit_header *header = &skimmer->session->header;
    Dwarf_Off origin = 0;
    const struct skim_step *step = &skimmer->steps.items[abbreviation->first_step];
    for (cursor_take(&skimmer->cursor, step->skip); step->form; cursor_take(&skimmer->cursor, (++step)->skip)) {
        const uint64_t form = step->form == DW_FORM_indirect ? cursor_uleb(&skimmer->cursor) : step->form;
        const uint64_t value = take_form(&skimmer->cursor, &header->format, form);
        const bool is_in_unit = form >= DW_FORM_ref1 && form <= DW_FORM_ref_udata;
        if (step->is_origin)
            origin = is_in_unit ? header->start + value : form == DW_FORM_ref_addr ? value : 0;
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
