/* .debug_addr, the table of addresses that entries and lists name by number. */
#include "base/arith.h"
#include "rewrite/debuginfo/sections.h"

struct place indexed_address(struct debug_edit *debug, const struct debug_unit *unit, uint64_t index,
                             struct cursor *cursor)
{
    const struct debug_section *addresses = &holder_of_kind(debug, DEBUG_ADDR)->sections[DEBUG_ADDR];
    struct cursor slot = cursor_over(addresses->bytes);
    cursor_take(&slot, unit->addresses);
    cursor_take(&slot, min_u64(index, UINT32_MAX) * ADDRESS_SIZE);
    const struct place place = take_place(debug, addresses, &slot, ADDRESS_SIZE);
    cursor->failed |= slot.failed;
    return place;
}

void copy_slots(struct debug_edit *debug)
{
    struct debug_section *slots = &debug->sections[DEBUG_ADDR];
    copy_old(debug, slots, 0, slots->bytes.len);
    slots->is_rebuilt = true;
}

static struct edit_relocation *relocation_of_slot(struct debug_edit *debug, uint32_t slot)
{
    const struct debug_section *slots = &holder_of_kind(debug, DEBUG_ADDR)->sections[DEBUG_ADDR];
    return &slots->out_relocations.items[relocation_from(slots, slot)];
}

void keep_slots_for_calls(struct debug_edit *debug, const struct debug_entries *entries)
{
    for (const struct address_attribute *call = entries->addresses.items; call < VEC_END(entries->addresses); call++)
        if (call->use == USE_RETURN && call->slot != NO_INDEX)
            aim_relocation(debug, relocation_of_slot(debug, call->slot),
                           new_end(debug->map, (struct place){call->old.section, call->old.start}));
}

bool slot_holds(struct debug_edit *debug, uint32_t slot, struct place place)
{
    const struct edit_relocation *relocation = relocation_of_slot(debug, slot);
    return is_at(place, debug->edit->symbols.items[relocation->symbol].section, relocation->addend);
}

static uint64_t slot_key(const struct debug_unit *unit, struct place place)
{
    return hash_combine(hash_combine(unit->addresses, place.section), place.offset);
}

/* New slots go to the end of the section. In an object of several tables, the earlier ones reach over the later. */
uint64_t slot_for(struct debug_edit *split, const struct debug_unit *unit, struct place place)
{
    struct debug_edit *debug = split->skeleton;
    struct debug_section *slots = &debug->sections[DEBUG_ADDR];
    if (!debug->slot_by_place.arena) {
        debug->slot_by_place = map_in(debug->arena);
        for (size_t i = relocation_from(slots, unit->addresses); i < slots->out_relocations.len; i++) {
            const struct edit_relocation *old = &slots->out_relocations.items[i];
            const struct edit_symbol *symbol = &debug->edit->symbols.items[old->symbol];
            if (symbol->type == STT_SECTION && old->type == debug->map->machine->address_relocation)
                map_set(&debug->slot_by_place, slot_key(unit, (struct place){symbol->section, old->addend}),
                        (uint32_t)old->offset);
        }
    }
    const uint32_t at = map_intern(&debug->slot_by_place, slot_key(unit, place), (uint32_t)slots->out.len);
    if (at == slots->out.len)
        put_place(debug, slots, ADDRESS_SIZE, place);
    debug->has_slot_headers = unit->version == 5;
    return (at - unit->addresses) / ADDRESS_SIZE;
}

void close_slots(struct debug_edit *debug)
{
    struct debug_section *slots = &debug->sections[DEBUG_ADDR];
    for (struct cursor tables = cursor_over(slots->bytes); debug->has_slot_headers && cursor_left(&tables);) {
        const size_t start = tables.offset;
        take_unit(&tables);
        if (!tables.failed && !cursor_left(&tables))
            end_unit(slots, start);
    }
}
