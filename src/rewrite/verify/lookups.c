/* The new table says how many cases there are. Each must be the old table's, and the next must be impossible. */
#include "rewrite/verify/lookups.h"

static struct lookup_match match_of(const struct listing *listing, uint32_t index)
{
    const struct section_place place = place_of_step(listing, index);
    struct lookup_match match = {0};
    if (listing->steps.items[index].is_lookup)
        listing->side->target->match_lookup(&match, listing->side, place,
                                            place.offset + listing->steps.items[index].instruction.length);
    return match;
}

struct section_place packed_target(const struct comparison *c, const struct unit *unit, struct section_place lookup,
                                   const struct lookup_match *match, struct section_place entry)
{
    const struct bytes data = c->old.sections[entry.section].bytes;
    if (!bytes_contain(data, entry.offset, match->entry_size))
        return (struct section_place){0};
    uint64_t distance = load_uint(data.data + entry.offset, match->entry_size, LITTLE_ENDIAN_ORDER);
    if (match->is_signed && distance >> (8 * match->entry_size - 1))
        distance -= UINT64_C(1) << 8 * match->entry_size;
    const struct section_place target = place_plus(lookup, (uint64_t)match->label + (distance << match->shift));
    return place_within(target, unit->old_start, unit->old_size + 1) ? target : (struct section_place){0};
}

/* Up to the next of the function's new tables. */
static uint64_t new_table_size(const struct listing *listing, struct section_place table)
{
    uint64_t size = listing->side->sections[table.section].bytes.len - table.offset;
    for (uint32_t i = 0; i < listing->steps.len; i++) {
        if (!listing->steps.items[i].is_lookup)
            continue;
        const struct section_place other = match_of(listing, i).new_table;
        if (other.offset > table.offset && place_within(other, table, size))
            size = other.offset - table.offset;
    }
    return size;
}

/* No compiler's entry leads into the middle of a sequence either. */
static bool is_inside_sequence(const struct listing *old, struct section_place target)
{
    enum { WINDOW = 16 };
    const uint32_t index = listing_find(old, target);
    if (!is_step(index))
        return index == STEP_LOST;
    for (uint32_t back = 1; back <= index && back <= WINDOW; back++) {
        const struct instruction *before = &old->steps.items[index - back].instruction;
        const struct relocation_span relocations = relocations_of_step(old, index - back);
        if (before->reserves || (back == 1 && before->binds_next) ||
            (relocations.len && old->side->target->starts_tls_sequence(relocations.items->type)))
            return true;
    }
    return false;
}

const char *compare_lookups(struct comparison *c, struct unit *unit, const struct listing *listing, uint32_t old,
                            uint32_t new)
{
    const struct lookup_match a = match_of(listing->original, old);
    const struct lookup_match b = match_of(listing, new);
    const struct section_place place = place_of_step(listing->original, old);
    if (!a.length || !b.length || a.written != b.written || a.result != b.result || a.index != b.index ||
        a.extension != b.extension)
        return "the lookup";
    const struct seen_lookups *all = find_lookups(c);
    const uint32_t number = map_get(&all->by_place, place_key(place));
    const struct seen_lookup seen = number == NO_INDEX ? (struct seen_lookup){0} : all->items[number];
    if (!seen.table.section || seen.is_overheard || (c->old.view.sections[seen.table.section].sh_flags & SHF_WRITE))
        return "the table, whose place or use is in doubt,";
    const struct side_section *section = &c->new.sections[b.new_table.section];
    if (b.new_table.offset >= section->bytes.len || section->group != c->new.sections[unit->new_start.section].group)
        return "the place of the table";
    const uint64_t size = new_table_size(listing, b.new_table);
    const struct relocation_span entries = side_relocations_in(&c->new, b.new_table, size);
    if (entries.len * NEW_ENTRY_SIZE != size)
        return "the table";
    for (size_t i = 0; i < entries.len; i++) {
        const struct side_relocation *entry = &entries.items[i];
        const struct section_place target = packed_target(c, unit, place, &a, place_plus(seen.table, i * a.entry_size));
        if (!target.section || entry->offset != b.new_table.offset + i * NEW_ENTRY_SIZE ||
            entry->type != c->new.machine->relative_relocation || !binds_to_place(&c->new, entry->symbol))
            return "an entry of the table";
        add_claim(c, unit, target, place_plus(place_named(&c->new, entry), 0 - i * NEW_ENTRY_SIZE), ACCESS_TABLE);
    }
    const struct section_place end = place_plus(seen.table, entries.len * a.entry_size);
    const struct section_place beyond = packed_target(c, unit, place, &a, end);
    const bool ends = (seen.bound && seen.bound <= entries.len) || !beyond.section ||
                      is_inside_sequence(listing->original, beyond) || map_get(&all->edges, place_key(end)) == 1 ||
                      map_has(&all->starts, place_key(end));
    return ends ? NULL : "the length of the table";
}
