/*
 * Compares the relocations of all sections but code and .eh_frame, and claims the places in code that they name.
 *
 * An entry of a position-independent jump table holds its target's distance from the table's start. Its relocation
 * measures from the entry, so the addend is too large by the entry's own distance from that start.
 */
#include "elf/read/exposure.h"
#include "rewrite/verify/comparison.h"

struct data_reader {
    struct comparison *c;
    const struct data_table *variable; /* the last that was met */
    bool *is_described;                /* by code section */
    uint32_t tables;
};

/* NULL unless code jumps through a table that starts here. */
static const struct data_table *dispatched_table(const struct comparison *c, struct section_place start)
{
    const uint32_t index = map_get(&c->table_by_start, place_key(start));
    return index != NO_INDEX && c->tables.items[index].is_dispatched ? &c->tables.items[index] : NULL;
}

/* Whether an absolute entry, of a run that starts at `run`, is in a table that is only ever jumped through. */
static bool is_jump_target(struct data_reader *reader, struct section_place run, struct section_place entry)
{
    const struct comparison *c = reader->c;
    while (reader->variable < VEC_END(c->tables) && reader->variable->size &&
           compare_places(place_plus(reader->variable->start, reader->variable->size), entry) <= 0)
        reader->variable++;
    const bool is_in_variable =
        reader->variable < VEC_END(c->tables) && place_within(entry, reader->variable->start, reader->variable->size);
    const struct data_table *table = is_in_variable ? reader->variable : dispatched_table(c, run);
    return table && table->is_dispatched && !table->is_leaked && (is_in_variable || !table->size);
}

/* How many entries of one kind, all naming code, lie side by side from `first`. */
static size_t run_length(const struct data_reader *reader, uint32_t section, size_t first)
{
    const struct side *old = &reader->c->old;
    const struct relocation_span all = old->sections[section].relocations;
    size_t end = first + 1;
    for (; end < all.len; end++) {
        const struct side_relocation *last = &all.items[end - 1];
        const struct side_relocation *next = &all.items[end];
        if (next->kind != last->kind || next->offset != last->offset + last->size ||
            !elf_is_code(&old->view, place_named(old, last).section) ||
            !elf_is_code(&old->view, place_named(old, next).section) ||
            dispatched_table(reader->c, (struct section_place){section, next->offset}))
            break;
    }
    return end - first;
}

/* An absolute entry at the boundary of two functions may mean the end of the first only among others into it. */
static void mark_table(struct data_reader *reader, const struct side_relocation *entries, size_t len)
{
    reader->tables++;
    for (size_t i = 0; i < len && len > 1; i++) {
        const struct section_place place = place_named(&reader->c->old, &entries[i]);
        struct unit *unit = check_unit_at(reader->c, place);
        if (unit && !same_place(place, unit->old_start))
            unit->last_table = reader->tables;
    }
}

static enum access pointer_access(const struct data_reader *reader, uint32_t section, struct section_place place,
                                  bool is_jumped_to)
{
    if (!elf_is_code(&reader->c->old.view, place.section))
        return ACCESS_POINTER;
    const struct unit *before = check_function_before(reader->c, place);
    if (is_jumped_to && before && before->last_table == reader->tables)
        return ACCESS_TABLE;
    struct unit *unit = check_unit_at(reader->c, place);
    if (!unit || !unit->symbol || !same_place(place, unit->old_start) || check_is_fragment(reader->c, unit))
        return is_jumped_to ? ACCESS_POINTER : ACCESS_NOTE;
    const char *name = elf_section_name(&reader->c->old.view, section);
    unit->exposure |= strstr(name, "._ZTV") || strstr(name, "._ZTC") ? EXPOSURE_SEEN : EXPOSURE_ADDRESS;
    return ACCESS_POINTER;
}

static struct field_target entry_reference(const struct side *side, const struct side_relocation *entry,
                                           uint64_t distance)
{
    const struct elf_symbol *symbol = &side->symbols[entry->symbol].elf;
    /* A relative vtable names a function, and adds a distance from a base that only the program knows. */
    const bool names_function = entry->kind == RELOCATION_RELATIVE && symbol->binding != STB_LOCAL;
    if ((entry->kind != RELOCATION_ABSOLUTE && entry->kind != RELOCATION_RELATIVE) || names_function)
        return (struct field_target){entry};
    return (struct field_target){entry, place_plus(place_named(side, entry), 0 - distance)};
}

static void compare_run(struct data_reader *reader, uint32_t section, size_t first, size_t len)
{
    struct comparison *c = reader->c;
    const struct side_relocation *old = VEC_AT(c->old.sections[section].relocations, first);
    const struct side_relocation *new = VEC_AT(c->new.sections[section].relocations, first);
    const bool names_code = elf_is_code(&c->old.view, place_named(&c->old, old).section);
    const bool is_ordinary = names_code && check_is_ordinary_data(&c->old, section);
    const bool is_description = names_code && check_is_debug_section(&c->old, section);
    const struct section_place start = {section, old->offset};
    const bool is_relative_table = is_ordinary && old->kind == RELOCATION_RELATIVE && dispatched_table(c, start);
    const bool is_absolute = is_ordinary && old->kind == RELOCATION_ABSOLUTE;
    const bool is_tracepoint = names_code && str_is(name_of_section(&c->old, section), ".note.stapsdt");
    const bool is_patch_list = names_code && check_is_patch_list(&c->old, section);
    if (is_absolute)
        mark_table(reader, old, len);
    for (size_t i = 0; i < len; i++) {
        const uint64_t distance = is_relative_table ? old[i].offset - old->offset : 0;
        const struct field_target a = entry_reference(&c->old, &old[i], distance);
        const struct field_target b = entry_reference(&c->new, &new[i], distance);
        const struct section_place entry = {section, old[i].offset};
        const bool is_jumped_to = is_absolute && is_jump_target(reader, start, entry);
        const enum access access = is_relative_table ? ACCESS_TABLE
                                   : is_absolute     ? pointer_access(reader, section, a.place, is_jumped_to)
                                   : is_tracepoint   ? ACCESS_TRACEPOINT
                                   : is_patch_list   ? ACCESS_PATCH
                                                     : ACCESS_NOTE;
        if (is_tracepoint) {
            map_set(&c->tracepoints[0], place_key(a.place), 0);
            map_set(&c->tracepoints[1], place_key(b.place), 0);
        }
        if (is_description)
            reader->is_described[place_named(&c->old, &old[i]).section] = true;
        if (old[i].offset != new[i].offset || old[i].position != new[i].position ||
            !check_same_reference(c, NULL, a, b, access))
            check_fail_at(c, check_unit_at(c, a.place), "the relocation", entry, "differs");
    }
}

static bool same_ties(const struct comparison *c, uint32_t section)
{
    const struct relocation_span old = c->old.sections[section].ties;
    const struct relocation_span new = c->new.sections[section].ties;
    for (size_t i = 0; i < old.len && old.len == new.len; i++) {
        const bool may_follow_code = binds_to_place(&c->old, old.items[i].symbol) &&
                                     elf_is_code(&c->old.view, place_named(&c->old, &old.items[i]).section);
        if (old.items[i].offset != new.items[i].offset ||
            (!may_follow_code && old.items[i].symbol != c->new.symbols[new.items[i].symbol].identity))
            return false;
    }
    return old.len == new.len;
}

static void compare_section(struct data_reader *reader, uint32_t section)
{
    struct comparison *c = reader->c;
    const size_t len = c->old.sections[section].relocations.len;
    if (len != c->new.sections[section].relocations.len || !same_ties(c, section)) {
        check_fail(c, NULL, "section %" PRIu32 " has other relocations", section);
        return;
    }
    for (size_t first = 0; first < len;) {
        const size_t run = run_length(reader, section, first);
        compare_run(reader, section, first, run);
        first += run;
    }
}

static bool relocates_past_end(const struct side *side, uint32_t section)
{
    const struct relocation_span all = side->sections[section].relocations;
    const struct relocation_span ties = side->sections[section].ties;
    for (size_t i = 0; i < ties.len; i++)
        if (ties.items[i].offset > side->sections[section].bytes.len)
            return true;
    return all.len && all.items[all.len - 1].offset >= side->sections[section].bytes.len;
}

void check_data(struct comparison *c)
{
    struct data_reader reader = {c, c->tables.items, ARENA_ARRAY(c->arena, bool, c->old.section_count)};
    for (uint32_t i = 1; i < c->old.section_count; i++)
        if (!elf_is_code(&c->old.view, i) && !is_frame_section(&c->old, i) && !check_is_stripped(c, i))
            compare_section(&reader, i);
    for (uint32_t i = 1; i < c->new.section_count; i++)
        if ((i >= c->old.section_count || (elf_is_code(&c->old.view, i) && !relocates_past_end(&c->old, i))) &&
            relocates_past_end(&c->new, i))
            check_fail(c, NULL, "section %" PRIu32 " has a relocation beyond its end", i);

    for (size_t i = 0; i < c->units.len; i++) {
        struct unit *unit = &c->units.items[i];
        if (unit->symbol && reader.is_described[unit->old_start.section] && !stays_put(unit))
            check_fail(c, unit, "its debug information or other address tables are no longer true");
    }
}
