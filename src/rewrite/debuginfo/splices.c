/*
 * Entries are referred to by relocations, by attributes, by some operations of expressions, and by indexes. All but a
 * few operations hold four bytes. Those few name base types, which compilers put first, before any splice.
 */
#include "rewrite/debuginfo/splices.h"

static struct dwarf_format format_of(const struct debug_unit *unit)
{
    return (struct dwarf_format){LITTLE_ENDIAN_ORDER, unit->version, ADDRESS_SIZE, OFFSET_SIZE};
}

struct walked_entry take_entry(struct cursor *cursor, const struct debug_unit *unit)
{
    const struct dwarf_format format = format_of(unit);
    struct walked_entry entry = {(uint32_t)cursor->offset};
    const uint32_t index = map_get(&unit->table->by_code, cursor_uleb(cursor));
    entry.attributes = (uint32_t)cursor->offset;
    entry.abbreviation = index == NO_INDEX ? NULL : &unit->table->abbreviations.items[index];
    for (size_t i = 0; entry.abbreviation && i < entry.abbreviation->specs.len; i++)
        take_form(cursor, &format, entry.abbreviation->specs.items[i].form);
    entry.end = (uint32_t)cursor->offset;
    return entry;
}

void close_splice(struct splicer *splicer)
{
    struct splice *last = VEC_END(splicer->splices) - 1;
    last->growth = (last > splicer->splices.items ? last[-1].growth : 0) + last->added.out.len - last->removed;
}

uint64_t spliced_offset(const struct splicer *splicer, uint64_t offset)
{
    size_t count = 0;
    BISECT(count, splicer->splices.len,
           splicer->splices.items[count].at + splicer->splices.items[count].removed <= offset);
    return offset + (count ? splicer->splices.items[count - 1].growth : 0);
}

static uint64_t new_reference(const struct splicer *splicer, const struct debug_unit *unit, uint64_t old)
{
    const uint64_t start = unit->start - OFFSET_SIZE;
    return spliced_offset(splicer, start + old) - spliced_offset(splicer, start);
}

/* A reference within the unit, of any form. */
static bool follow_reference(const struct splicer *splicer, const struct debug_unit *unit,
                             struct debug_section *section, struct cursor *cursor, uint32_t form)
{
    const size_t at = cursor->offset;
    const uint64_t old = take_form(cursor, &rewritten_format, form);
    const uint64_t new = new_reference(splicer, unit, old);
    if (form == DW_FORM_ref4 && !cursor->failed)
        store_uint((uint8_t *)section->out.data + at, OFFSET_SIZE, LITTLE_ENDIAN_ORDER, new);
    return !cursor->failed && (form == DW_FORM_ref4 || new == old);
}

/* A letter for each operand: its size in bytes; u or s for a LEB128; b for a block after its length; e for such an
 * expression; r for a reference of four bytes, and t for one in a LEB128. NULL if the operation is not known. */
static const char *operands_of(uint8_t operation, const struct debug_unit *unit)
{
    static const char *const operands[UINT8_MAX + 1] = {[DW_OP_addr] = "8",
                                                        [DW_OP_const1u] = "1",
                                                        [DW_OP_const1s] = "1",
                                                        [DW_OP_const2u] = "2",
                                                        [DW_OP_const2s] = "2",
                                                        [DW_OP_const4u] = "4",
                                                        [DW_OP_const4s] = "4",
                                                        [DW_OP_const8u] = "8",
                                                        [DW_OP_const8s] = "8",
                                                        [DW_OP_constu] = "u",
                                                        [DW_OP_consts] = "s",
                                                        [DW_OP_pick] = "1",
                                                        [DW_OP_plus_uconst] = "u",
                                                        [DW_OP_bra] = "2",
                                                        [DW_OP_skip] = "2",
                                                        [DW_OP_regx] = "u",
                                                        [DW_OP_fbreg] = "s",
                                                        [DW_OP_bregx] = "us",
                                                        [DW_OP_piece] = "u",
                                                        [DW_OP_deref_size] = "1",
                                                        [DW_OP_xderef_size] = "1",
                                                        [DW_OP_nop] = "",
                                                        [DW_OP_push_object_address] = "",
                                                        [DW_OP_call4] = "r",
                                                        [DW_OP_call_ref] = "4",
                                                        [DW_OP_form_tls_address] = "",
                                                        [DW_OP_call_frame_cfa] = "",
                                                        [DW_OP_bit_piece] = "uu",
                                                        [DW_OP_implicit_value] = "b",
                                                        [DW_OP_stack_value] = "",
                                                        [DW_OP_implicit_pointer] = "4s",
                                                        [DW_OP_addrx] = "u",
                                                        [DW_OP_constx] = "u",
                                                        [DW_OP_entry_value] = "e",
                                                        [DW_OP_const_type] = "tb",
                                                        [DW_OP_regval_type] = "ut",
                                                        [DW_OP_deref_type] = "1t",
                                                        [DW_OP_xderef_type] = "1t",
                                                        [DW_OP_convert] = "t",
                                                        [DW_OP_reinterpret] = "t",
                                                        [DW_OP_GNU_push_tls_address] = "",
                                                        [DW_OP_GNU_uninit] = "",
                                                        [DW_OP_GNU_implicit_pointer] = "4s",
                                                        [DW_OP_GNU_entry_value] = "e",
                                                        [DW_OP_GNU_const_type] = "tb",
                                                        [DW_OP_GNU_regval_type] = "ut",
                                                        [DW_OP_GNU_deref_type] = "1t",
                                                        [DW_OP_GNU_convert] = "t",
                                                        [DW_OP_GNU_reinterpret] = "t",
                                                        [DW_OP_GNU_parameter_ref] = "r",
                                                        [DW_OP_GNU_variable_value] = "4"};
    if (unit->version == 2 && operation == DW_OP_GNU_implicit_pointer)
        return "8s";
    if (operands[operation] || operation < DW_OP_deref || operation > DW_OP_breg31)
        return operands[operation];
    return operation >= DW_OP_breg0 ? "s" : "";
}

static bool follow_expression(void *context, const struct debug_unit *unit, struct debug_section *section,
                              struct cursor expression)
{
    bool ok = true;
    while (ok && cursor_left(&expression)) {
        const char *operand = operands_of(take_byte(&expression), unit);
        for (ok = operand; ok && *operand; operand++) {
            if (*operand == 'r' || *operand == 't')
                ok = follow_reference(context, unit, section, &expression,
                                      *operand == 'r' ? DW_FORM_ref4 : DW_FORM_ref_udata);
            else if (*operand == 'e')
                ok = expression.bytes.len - expression.offset < UINT16_MAX &&
                     follow_expression(context, unit, section, take_part(&expression, cursor_uleb(&expression)));
            else if (is_digit(*operand))
                cursor_take(&expression, (uint64_t)(*operand - '0'));
            else
                take_form(&expression, &rewritten_format,
                          *operand == 'u'   ? DW_FORM_udata
                          : *operand == 's' ? DW_FORM_sdata
                                            : DW_FORM_block);
        }
    }
    return ok && !expression.failed;
}

/* Before DWARF 4, an expression had the form of a block. */
static bool is_expression(const struct debug_unit *unit, const struct attribute_spec *spec)
{
    const bool is_block = spec->form == DW_FORM_block || spec->form == DW_FORM_block1 || spec->form == DW_FORM_block2 ||
                          spec->form == DW_FORM_block4;
    return spec->form == DW_FORM_exprloc ||
           (is_block && unit->version < 4 && spec->name != DW_AT_const_value && spec->name != DW_AT_discr_list);
}

static bool follow_attributes(struct splicer *splicer, const struct debug_unit *unit)
{
    struct debug_section *info = &splicer->debug->sections[DEBUG_INFO];
    const struct dwarf_format format = format_of(unit);
    struct cursor cursor = {bytes_part(info->bytes, 0, unit->end), unit->root, false};
    bool ok = true;
    while (ok && cursor_left(&cursor)) {
        const uint32_t index = map_get(&unit->table->by_code, cursor_uleb(&cursor));
        const struct abbreviation *abbreviation = index == NO_INDEX ? NULL : &unit->table->abbreviations.items[index];
        for (size_t i = 0; ok && abbreviation && i < abbreviation->specs.len; i++) {
            const struct attribute_spec *spec = &abbreviation->specs.items[i];
            if (spec->form >= DW_FORM_ref1 && spec->form <= DW_FORM_ref_udata) {
                ok = follow_reference(splicer, unit, info, &cursor, spec->form);
                continue;
            }
            const size_t at = cursor.offset;
            const size_t size = (size_t)take_form(&cursor, &format, spec->form);
            if (is_expression(unit, spec) && !cursor.failed)
                ok = follow_expression(
                    splicer, unit, info,
                    (struct cursor){bytes_part(info->bytes, 0, cursor.offset), cursor.offset - size, false});
            else if (spec->form == DW_FORM_ref_addr) /* only a relocation could say that it is one of this section */
                ok = relocation_from(info, at) != relocation_from(info, cursor.offset);
        }
    }
    return ok && !cursor.failed;
}

static const struct debug_unit *unit_at(const struct splicer *splicer, uint64_t start)
{
    size_t at = 0;
    BISECT(at, splicer->entries->units.len, splicer->entries->units.items[at]->start < start + OFFSET_SIZE);
    return at < splicer->entries->units.len && splicer->entries->units.items[at]->start == start + OFFSET_SIZE
               ? splicer->entries->units.items[at]
               : NULL;
}

/* .debug_pubnames and its kin. gdb's index is made from GNU's form, which has a byte for each name's kind. */
static bool rewrite_index(const struct splicer *splicer, uint32_t index)
{
    enum { STATIC_FUNCTION = 0xb0 };
    struct debug_edit *debug = splicer->debug;
    const struct str name = str_of(debug->edit->sections.items[index].name);
    const bool has_kinds = has_text(name, "_gnu_");
    struct debug_section section = {.out = buffer_in(debug->arena)};
    if (!load_debug_section(debug, &section, index))
        return false;
    for (struct cursor sets = cursor_over(section.bytes); cursor_left(&sets);) {
        const size_t start = section.out.len;
        const size_t old_start = sets.offset;
        struct cursor set = take_unit(&sets);
        take_uint(&set, 2);
        const struct debug_unit *unit = unit_at(splicer, take_place(debug, &section, &set, OFFSET_SIZE).offset);
        if (!unit || set.failed)
            return false;
        copy_old(debug, &section, old_start, set.offset);
        for (uint64_t offset, count = 0; (offset = take_uint(&set, OFFSET_SIZE));
             count++) { /* first, the unit's size */
            const size_t rest = set.offset;
            if (count && cursor_take(&set, has_kinds).len == has_kinds)
                cursor_string(&set);
            put_uint(&section, OFFSET_SIZE, new_reference(splicer, unit, offset));
            copy_old(debug, &section, rest, set.offset);
        }
        for (const struct indexed_name *added = splicer->names.items; added < VEC_END(splicer->names); added++) {
            if (added->unit != unit || !str_ends_with(name, "names"))
                continue;
            put_uint(&section, OFFSET_SIZE, added->offset);
            put_uint(&section, has_kinds, STATIC_FUNCTION);
            buffer_add(&section.out, added->name, strlen(added->name) + 1);
        }
        put_uint(&section, OFFSET_SIZE, 0);
        end_unit(&section, start);
    }
    store_debug_section(debug, &section);
    return true;
}

static bool follow_other_sections(const struct splicer *splicer)
{
    const struct edit *edit = splicer->debug->edit;
    for (uint32_t i = 1; i < edit->view.section_count; i++) {
        const struct str name = str_of(edit->sections.items[i].name);
        if (holds_debug_info(&edit->sections.items[i]) &&
            (str_starts_with(name, ".z") || str_is(name, ".debug_names") ||
             (has_text(name, "_pub") && !rewrite_index(splicer, i))))
            return false;
    }
    /* Other objects may count from such a symbol. */
    for (const struct edit_symbol *symbol = edit->symbols.items; symbol < VEC_END(edit->symbols); symbol++)
        if (symbol->section == splicer->debug->sections[DEBUG_INFO].index && symbol->binding != STB_LOCAL)
            return false;
    return true;
}

static void write_spliced(const struct splicer *splicer)
{
    struct debug_edit *debug = splicer->debug;
    struct debug_section *info = &debug->sections[DEBUG_INFO];
    size_t done = 0;
    info->out = buffer_in(debug->arena);
    info->is_rebuilt = true;
    for (const struct splice *splice = splicer->splices.items; splice < VEC_END(splicer->splices); splice++) {
        copy_old(debug, info, done, splice->at);
        for (size_t i = 0; i < splice->added.out_relocations.len; i++) {
            VEC_PUSH(debug->arena, info->out_relocations, splice->added.out_relocations.items[i]);
            VEC_END(info->out_relocations)[-1].offset += info->out.len;
        }
        buffer_add(&info->out, splice->added.out.data, splice->added.out.len);
        done = splice->at + splice->removed;
    }
    copy_old(debug, info, done, info->bytes.len);
    for (size_t i = 0; i < splicer->entries->units.len; i++) {
        const struct debug_unit *unit = splicer->entries->units.items[i];
        const uint64_t start = spliced_offset(splicer, unit->start - OFFSET_SIZE);
        store_uint((uint8_t *)info->out.data + start, OFFSET_SIZE, LITTLE_ENDIAN_ORDER,
                   spliced_offset(splicer, unit->end) - start - OFFSET_SIZE);
    }
}

static void follow_relocations(const struct splicer *splicer)
{
    struct debug_edit *debug = splicer->debug;
    const uint32_t info = debug->sections[DEBUG_INFO].index;
    for (size_t i = 1; i < debug->edit->sections.len; i++) {
        const struct relocation_vec relocations = debug->edit->sections.items[i].relocations;
        for (struct edit_relocation *relocation = relocations.items; relocation < VEC_END(relocations); relocation++) {
            const struct edit_symbol symbol = debug->edit->symbols.items[relocation->symbol];
            if (symbol.section == info)
                aim_relocation(debug, relocation,
                               (struct place){info, spliced_offset(splicer, symbol.value + relocation->addend)});
        }
    }
}

bool apply_splices(struct splicer *splicer)
{
    struct debug_edit *debug = splicer->debug;
    bool ok = follow_other_sections(splicer);
    for (size_t i = 0; i < splicer->entries->units.len; i++)
        ok = ok && follow_attributes(splicer, splicer->entries->units.items[i]);
    for (enum debug_kind kind = DEBUG_LOC; kind <= DEBUG_LOCLISTS; kind++)
        ok = ok && visit_locations(debug, kind, &splicer->entries->lists[kind], follow_expression, splicer);
    if (!ok)
        return false;
    write_spliced(splicer);
    write_abbreviations(debug, splicer->entries);
    ok = close_debug_sections(debug);
    follow_relocations(splicer);
    return ok;
}
