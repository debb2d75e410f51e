/*
 * The old table is left as it is, so to take too many entries does no harm: the extra ones only make more labels. To
 * take too few would. So a table ends only where it must: at the bound on its index, at a variable, a relocation or
 * another table, or at an entry that leads out of its function, as no compiler's does. An address that code merely
 * takes proves nothing, since it may be that of some array less a bias.
 */
#include "rewrite/code/packed_tables.h"

enum table_edge { EDGE_NAMED, EDGE_CERTAIN };

bool may_hold_packed_table(const struct survey *survey, uint32_t section)
{
    const GElf_Shdr *header = &survey->edit->sections.items[section].header;
    return header->sh_type == SHT_PROGBITS && header->sh_size < NO_INDEX &&
           (header->sh_flags & (SHF_ALLOC | SHF_WRITE | SHF_EXECINSTR | SHF_MERGE | SHF_LINK_ORDER)) == SHF_ALLOC;
}

static uint64_t key_of(struct place place)
{
    return pair_key(place.section, (uint32_t)place.offset);
}

static void find_edges(struct table_reader *reader)
{
    const struct survey *survey = reader->survey;
    const struct edit *edit = survey->edit;
    reader->edges = map_in(survey->arena);
    for (const struct edit_symbol *symbol = edit->symbols.items; symbol < VEC_END(edit->symbols); symbol++)
        if (symbol->size && may_hold_packed_table(survey, symbol->section))
            map_set(&reader->edges, key_of((struct place){symbol->section, symbol->value}), EDGE_CERTAIN);
    for (uint32_t i = 1; i < edit->sections.len; i++) {
        const struct relocation_vec *relocations = &edit->sections.items[i].relocations;
        for (const struct edit_relocation *relocation = relocations->items;
             (edit->sections.items[i].header.sh_flags & SHF_ALLOC) && relocation < VEC_END(*relocations);
             relocation++) {
            const struct edit_symbol *symbol = &edit->symbols.items[relocation->symbol];
            if (may_hold_packed_table(survey, i))
                map_set(&reader->edges, key_of((struct place){i, relocation->offset}), EDGE_CERTAIN);
            if (may_hold_packed_table(survey, symbol->section))
                map_intern(&reader->edges, key_of((struct place){symbol->section, symbol->value + relocation->addend}),
                           EDGE_NAMED);
        }
    }
}

/* NO_INDEX if no compiler would have written this entry. */
static uint32_t target_of(const struct code_function *function, const struct packed_switch *found, const uint8_t *entry)
{
    const struct packed_lookup *lookup = &found->lookup;
    const uint64_t sign = lookup->is_signed ? UINT64_C(1) << (8 * lookup->entry_size - 1) : 0;
    const uint64_t distance = (load_uint(entry, lookup->entry_size, LITTLE_ENDIAN_ORDER) ^ sign) - sign;
    const uint64_t offset = function->instructions[found->instruction].offset + (uint64_t)(int64_t)lookup->label +
                            (distance << lookup->shift);
    const struct code_instruction *target = offset < function->size ? instruction_at(function, offset) : NULL;
    return offset == function->size || (target && !target->is_glued) ? (uint32_t)offset : NO_INDEX;
}

bool read_packed_table(struct table_reader *reader, const struct code_function *function, struct packed_switch *found,
                       uint32_t bound)
{
    if (!may_hold_packed_table(reader->survey, found->table.section) ||
        !is_plain_data(&reader->survey->edit->sections.items[found->table.section], ".rodata"))
        return false;
    if (!reader->edges.arena)
        find_edges(reader);
    const struct bytes data = reader->survey->edit->sections.items[found->table.section].contents;
    const size_t size = found->lookup.entry_size;
    for (size_t i = found->targets.len; !bound || i < bound; i++) {
        const struct place entry = {found->table.section, found->table.offset + i * size};
        const uint32_t edge = i ? map_get(&reader->edges, key_of(entry)) : NO_INDEX;
        if (!bytes_contain(data, entry.offset, size) || edge == EDGE_CERTAIN)
            break;
        const uint32_t target = target_of(function, found, data.data + entry.offset);
        /* Then the code is not what it seems, unless it is the bound that is loose. */
        found->has_met_edge |= edge != NO_INDEX;
        if (target == NO_INDEX && bound && !found->has_met_edge)
            return false;
        found->is_cut = target != NO_INDEX && edge == EDGE_NAMED && !bound;
        if (target == NO_INDEX || found->is_cut)
            break;
        VEC_PUSH(reader->survey->arena, found->targets, target);
    }
    return found->targets.len > 0;
}

static void settle_switch(struct code_function *function, const struct packed_switch *found, const struct map *starts)
{
    const struct place end = {found->table.section,
                              found->table.offset + found->targets.len * found->lookup.entry_size};
    if (!found->targets.len)
        forbid_reordering(function, SKIP_PACKED_TABLE);
    else if (found->is_cut && !map_has(starts, key_of(end)))
        forbid_reordering(function, SKIP_TABLE_END);
    for (const struct code_instruction *at = &function->instructions[found->instruction + 1];
         at->is_in_lookup && !at->starts_lookup; at++)
        if (at->is_leader)
            forbid_reordering(function, SKIP_PACKED_TABLE);
    function->has_table = true;
    for (size_t i = 0; i < found->targets.len; i++) {
        struct code_instruction *target = instruction_at(function, found->targets.items[i]);
        if (target)
            target->is_leader = target->is_named = target->is_table_target = true;
    }
}

void settle_packed_tables(struct survey *survey)
{
    struct map starts = map_in(survey->arena);
    for (const struct packed_switch *found = survey->switches.items; found < VEC_END(survey->switches); found++)
        if (found->targets.len)
            map_set(&starts, key_of(found->table), 0);
    for (struct code_function *function = survey->functions.items; function < VEC_END(survey->functions); function++)
        for (uint32_t i = 0; i < function->switch_count; i++)
            settle_switch(function, &survey->switches.items[function->first_switch + i], &starts);
}
