/*
 * Compares the relocations of all sections but code and .eh_frame, and claims the places in code that they name.
 *
 * An entry of a position-independent jump table holds its target's distance from the table's start. Its relocation
 * measures from the entry, so the addend is too large by the entry's own distance from that start. Nothing marks the
 * start but the code that takes its address.
 */
#include "checker/comparison.h"
#include "checker/x86_64.h"

enum { TYPE_LLVM_BB_ADDR_MAP = 0x6fff4c0a };

struct data_reader {
    struct comparison *c;
    struct map table_starts; /* by section and offset */
    bool *is_described;      /* by code section */
    uint32_t tables;
};

static void find_table_starts(struct data_reader *reader)
{
    const struct side *old = &reader->c->old;
    for (uint32_t section = 1; section < old->section_count; section++) {
        const struct relocation_span all = old->sections[section].relocations;
        for (size_t i = 0; i < all.len && elf_is_code(&old->view, section); i++) {
            const struct side_relocation *relocation = &all.items[i];
            struct section_place start = place_named(old, relocation);
            if (!start.section || !old->sections[start.section].relocations.len)
                continue;
            if (relocation->kind == RELOCATION_RELATIVE &&
                use_by_opcode(old->sections[section].bytes, relocation->offset) == USE_ADDRESS)
                start.offset += relocation->size;
            else if (relocation->kind != RELOCATION_ABSOLUTE || relocation->size != sizeof(uint64_t))
                continue;
            if (start.offset < NO_INDEX)
                map_set(&reader->table_starts, pair_key(start.section, (uint32_t)start.offset), 0);
        }
    }
}

static bool is_ordinary_data(const struct side *side, uint32_t section)
{
    const struct str name = name_of_section(side, section);
    return (side->view.sections[section].sh_flags & SHF_ALLOC) &&
           (str_starts_with(name, ".rodata") || str_starts_with(name, ".data") || str_starts_with(name, ".lrodata") ||
            str_starts_with(name, ".ldata") || str_starts_with(name, ".tdata"));
}

/* Such a section names a function's start, and goes on by offsets that have no relocations. */
static bool describes_code(const struct side *side, uint32_t section)
{
    return check_is_debug_section(side, section) || str_is(name_of_section(side, section), ".sframe") ||
           side->view.sections[section].sh_type == TYPE_LLVM_BB_ADDR_MAP;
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
            (next->kind == RELOCATION_RELATIVE &&
             map_has(&reader->table_starts, pair_key(section, (uint32_t)next->offset))))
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

static enum access pointer_access(const struct data_reader *reader, struct section_place place)
{
    if (!elf_is_code(&reader->c->old.view, place.section))
        return ACCESS_POINTER;
    const struct unit *before = check_function_before(reader->c, place);
    return before && before->last_table == reader->tables ? ACCESS_TABLE : ACCESS_POINTER;
}

static struct reference entry_reference(const struct side *side, const struct side_relocation *entry, uint64_t distance)
{
    const struct elf_symbol *symbol = &side->symbols[entry->symbol].elf;
    /* A relative vtable names a function, and adds a distance from a base that only the program knows. */
    const bool names_function = entry->kind == RELOCATION_RELATIVE && symbol->binding != STB_LOCAL;
    if ((entry->kind != RELOCATION_ABSOLUTE && entry->kind != RELOCATION_RELATIVE) || names_function)
        return (struct reference){entry};
    return (struct reference){entry, place_plus(place_named(side, entry), 0 - distance)};
}

static void compare_run(struct data_reader *reader, uint32_t section, size_t first, size_t len)
{
    struct comparison *c = reader->c;
    const struct side_relocation *old = VEC_AT(c->old.sections[section].relocations, first);
    const struct side_relocation *new = VEC_AT(c->new.sections[section].relocations, first);
    const bool names_code = elf_is_code(&c->old.view, place_named(&c->old, old).section);
    const bool is_ordinary = names_code && is_ordinary_data(&c->old, section);
    const bool is_description = names_code && describes_code(&c->old, section);
    const bool is_relative_table = is_ordinary && old->kind == RELOCATION_RELATIVE &&
                                   map_has(&reader->table_starts, pair_key(section, (uint32_t)old->offset));
    const bool is_absolute = is_ordinary && old->kind == RELOCATION_ABSOLUTE;
    const bool is_probe = names_code && str_is(name_of_section(&c->old, section), ".note.stapsdt");
    if (is_absolute)
        mark_table(reader, old, len);
    for (size_t i = 0; i < len; i++) {
        const uint64_t distance = is_relative_table ? old[i].offset - old->offset : 0;
        const struct reference a = entry_reference(&c->old, &old[i], distance);
        const struct reference b = entry_reference(&c->new, &new[i], distance);
        const enum access access = is_relative_table ? ACCESS_TABLE
                                   : is_absolute     ? pointer_access(reader, a.place)
                                   : is_probe        ? ACCESS_PROBE
                                                     : ACCESS_NOTE;
        if (is_probe) {
            map_set(&c->probes[0], place_key(a.place), 0);
            map_set(&c->probes[1], place_key(b.place), 0);
        }
        if (is_description)
            reader->is_described[place_named(&c->old, &old[i]).section] = true;
        if (old[i].offset != new[i].offset || old[i].position != new[i].position ||
            !check_same_reference(c, NULL, a, b, access))
            check_fail_at(c, check_unit_at(c, a.place), "the relocation",
                          (struct section_place){section, old[i].offset}, "differs");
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
    struct data_reader reader = {c, map_in(c->arena), ARENA_ARRAY(c->arena, bool, c->old.section_count)};
    find_table_starts(&reader);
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
