/*
 * Finds the original's jump tables from the code that uses them. A table starts at an address whose trail leads through
 * a load to an indirect jump. Any other address that code takes among its entries is no start, so the table runs on
 * there: this needs no bounds check, where the rewriter goes by one.
 */
#include "rewrite/verify/comparison.h"
#include "rewrite/verify/trails.h"

/* An array may be indexed from an address this far below it. */
enum { LARGEST_BIAS = 2048 };

struct table_use {
    struct section_place instruction;
    size_t field_at;
    uint32_t table;
    bool is_biased;
    uint64_t size; /* as in struct trail_start */
};

struct table_search {
    struct comparison *c;
    bool *has_labels; /* by section */
    size_t variable_count;
    VEC(struct table_use) uses;
};

static bool is_label(const struct comparison *c, const struct side_relocation *entry)
{
    const struct section_place place = place_named(&c->old, entry);
    if (!elf_is_code(&c->old.view, place.section) || !binds_to_place(&c->old, entry->symbol))
        return false;
    if (entry->kind != RELOCATION_ABSOLUTE)
        return entry->kind == RELOCATION_RELATIVE;
    const struct unit *unit = check_unit_at(c, place);
    return !unit || !same_place(place, unit->old_start) || check_is_fragment(c, unit);
}

static bool has_label(const struct comparison *c, struct relocation_span entries)
{
    for (size_t i = 0; i < entries.len; i++)
        if (is_label(c, &entries.items[i]))
            return true;
    return false;
}

static int compare_tables(const void *left, const void *right)
{
    return compare_places(((const struct data_table *)left)->start, ((const struct data_table *)right)->start);
}

static void add_table(struct comparison *c, struct data_table table)
{
    if (map_intern(&c->table_by_start, place_key(table.start), (uint32_t)c->tables.len) == c->tables.len)
        VEC_PUSH(c->arena, c->tables, table);
}

/* The arrays of labels that have symbols come first, in order. Any other symbol ends the table before it. */
static void find_variables(struct table_search *search)
{
    struct comparison *c = search->c;
    VEC(struct data_table) variables = {0};
    for (uint32_t i = 1; i < c->old.symbol_count; i++) {
        const struct elf_symbol *symbol = &c->old.symbols[i].elf;
        const struct section_place start = place_of_symbol(&c->old, i);
        if (!search->has_labels[symbol->section] || symbol->type == STT_SECTION)
            continue;
        const struct relocation_span entries = side_relocations_in(&c->old, start, symbol->size);
        if (entries.len > c->trail_steps_left)
            continue;
        c->trail_steps_left -= entries.len;
        if (has_label(c, entries) && entries.items->kind == RELOCATION_ABSOLUTE)
            VEC_PUSH(c->arena, variables,
                     (struct data_table){start, symbol->size, .is_leaked = symbol->binding != STB_LOCAL});
    }
    VEC_SORT(variables, compare_tables);
    for (size_t i = 0; i < variables.len; i++)
        add_table(c, variables.items[i]);
    search->variable_count = c->tables.len;
}

static void note_use(struct table_search *search, struct table_use use, struct section_place place)
{
    struct comparison *c = search->c;
    const uint64_t reach = c->old.target->anchor_reach;
    const struct section_place lowest = {place.section, (int64_t)(place.offset - reach) < 0 ? 0 : place.offset - reach};
    size_t at = 0;
    BISECT(at, search->variable_count,
           compare_places(place_plus(c->tables.items[at].start, c->tables.items[at].size), lowest) <= 0);
    bool is_in_variable = false;
    for (; at < search->variable_count && c->tables.items[at].start.section == place.section; at++) {
        const struct data_table *variable = &c->tables.items[at];
        use.table = (uint32_t)at;
        use.is_biased = !place_within(place, variable->start, variable->size);
        if ((int64_t)(variable->start.offset - place.offset) > (int64_t)(LARGEST_BIAS + reach))
            break;
        use.size = reach && !use.is_biased ? variable->start.offset + variable->size - place.offset : 0;
        is_in_variable |= !use.is_biased;
        VEC_PUSH(c->arena, search->uses, use);
    }
    const struct relocation_span entry = side_relocations_in(&c->old, place, 1);
    if (is_in_variable || !entry.len || !elf_is_code(&c->old.view, place_named(&c->old, entry.items).section))
        return;
    add_table(c, (struct data_table){place, .is_relative = entry.items->kind == RELOCATION_RELATIVE});
    use.table = map_get(&c->table_by_start, place_key(place));
    use.is_biased = false;
    use.size = 0;
    VEC_PUSH(c->arena, search->uses, use);
}

static bool may_name_table(const struct table_search *search, const struct side_relocation *relocation)
{
    return search->has_labels[place_of_symbol(&search->c->old, relocation->symbol).section] &&
           (relocation->kind == RELOCATION_ABSOLUTE || relocation->kind == RELOCATION_RELATIVE);
}

static void find_uses_in(struct table_search *search, const struct unit *unit)
{
    const struct side *old = &search->c->old;
    struct relocation_span relocations = side_relocations_in(old, unit->old_start, unit->old_size);
    size_t wanted = 0;
    for (size_t i = 0; i < relocations.len; i++)
        wanted += may_name_table(search, &relocations.items[i]);
    const uint64_t end = unit->old_start.offset + unit->old_size;
    struct section_place place = unit->old_start;
    struct located at;
    while (wanted && place.offset < end && check_take_instruction(old, &place, end, &relocations, &at)) {
        for (const struct side_relocation *field = at.relocations.items; field < VEC_END(at.relocations); field++) {
            if (!may_name_table(search, field))
                continue;
            wanted--;
            note_use(search, (struct table_use){at.place, field->offset - at.place.offset},
                     place_plus(place_named(old, field),
                                field->kind == RELOCATION_RELATIVE ? at.instruction.relative_bias : 0));
        }
    }
}

void check_find_tables(struct comparison *c)
{
    /* Each instruction is seldom passed more than a few times. */
    enum { STEPS_PER_BYTE = 16 };
    c->trail_steps_left = STEPS_PER_BYTE * (uint64_t)c->old.view.bytes.len;
    struct table_search search = {.c = c, .has_labels = ARENA_ARRAY(c->arena, bool, c->old.section_count)};
    for (uint32_t i = 1; i < c->old.section_count; i++)
        search.has_labels[i] = c->old.sections[i].relocations.len && check_is_ordinary_data(&c->old, i) &&
                               has_label(c, c->old.sections[i].relocations);
    if (!memchr(search.has_labels, true, c->old.section_count))
        return;
    find_variables(&search);
    for (size_t i = 0; i < c->units.len; i++)
        find_uses_in(&search, &c->units.items[i]);
    for (unsigned is_far = 0; is_far < 2; is_far++) {
        for (const struct table_use *use = search.uses.items; use < VEC_END(search.uses); use++) {
            struct data_table *table = &c->tables.items[use->table];
            if (is_far && table->is_dispatched)
                continue;
            const struct trail_ends ends =
                follow_trail(c,
                             (struct trail_start){use->instruction, use->field_at,
                                                  table->is_relative ? FROM_OFFSETS : FROM_LABELS, use->size},
                             is_far);
            table->is_dispatched |= ends.at_jump;
            table->is_leaked |= ends.elsewhere && !use->is_biased && !table->is_relative;
        }
    }
}
