/* Cuts the original's code into functions and gaps, and follows their symbols into the new object. */
#include "rewrite/verify/comparison.h"

struct function_symbol {
    struct section_place start;
    uint64_t size;
    uint32_t symbol;
};

static uint32_t renumbered(const struct comparison *c, uint32_t symbol)
{
    return symbol < c->old.local_count ? symbol : symbol - c->old.local_count + c->new.local_count;
}

static bool is_function(const struct side *side, uint32_t symbol)
{
    const struct elf_symbol *elf = &side->symbols[symbol].elf;
    return (elf->type == STT_FUNC || elf->type == STT_GNU_IFUNC) && elf->size &&
           is_code_range(side, place_of_symbol(side, symbol), elf->size);
}

static int compare_functions(const void *left, const void *right)
{
    const struct function_symbol *a = left;
    const struct function_symbol *b = right;
    if (!same_place(a->start, b->start))
        return compare_places(a->start, b->start);
    return a->size != b->size ? COMPARE(b->size, a->size) : COMPARE(a->symbol, b->symbol);
}

static void add_gap(struct comparison *c, struct section_place start, uint64_t end, struct section_place new_end)
{
    const uint64_t size = end - start.offset;
    const struct unit gap = {
        .old_start = start, .old_size = size, .new_start = place_plus(new_end, 0 - size), .new_size = size};
    if (size)
        VEC_PUSH(c->arena, c->units, gap);
}

/* How much of the gap before a function belongs to it: clang's signature and type, and all from a patch site on. */
static uint64_t prefix_size(const struct comparison *c, struct section_place gap, uint64_t size)
{
    enum { TYPE_SIZE = 8 };
    for (uint64_t i = 0; i < size && c->patch_sites.len; i++)
        if (map_has(&c->patch_sites, place_key(place_plus(gap, i))))
            return size - i;
    return size >= TYPE_SIZE &&
                   bytes_start_with(bytes_at(&c->old, place_plus(gap, size - TYPE_SIZE), TYPE_SIZE), "\xfe\xca\x05\xc1")
               ? TYPE_SIZE
               : 0;
}

static void find_patch_sites(struct comparison *c)
{
    c->patch_sites = map_in(c->arena);
    for (uint32_t i = 1; i < c->old.section_count; i++) {
        const struct relocation_span all = c->old.sections[i].relocations;
        for (size_t k = 0; k < all.len && (k || check_is_patch_list(&c->old, i)); k++)
            map_set(&c->patch_sites, place_key(place_named(&c->old, &all.items[k])), 0);
    }
}

/* Functions that overlap are one unit. Returns how many of `functions` lie in the section. */
static size_t cut_section(struct comparison *c, uint32_t section, const struct function_symbol *functions, size_t len)
{
    const uint64_t size = c->old.sections[section].bytes.len;
    bool keeps_layout = same_bytes(c->old.sections[section].bytes, c->new.sections[section].bytes);
    struct section_place end = {section, 0};
    struct section_place new_end = end;
    size_t i = 0;
    for (; i < len && functions[i].start.section == section; i++) {
        const struct function_symbol *function = &functions[i];
        const struct section_place new_start = place_of_symbol(&c->new, renumbered(c, function->symbol));
        const uint64_t new_size = c->new.symbols[renumbered(c, function->symbol)].elf.size;
        keeps_layout &= same_place(function->start, new_start) && function->size == new_size;
        if (function->start.offset >= end.offset) {
            const uint64_t prefix = prefix_size(c, end, function->start.offset - end.offset);
            add_gap(c, end, function->start.offset - prefix, place_plus(new_start, 0 - prefix));
            add_gap(c, place_plus(function->start, 0 - prefix), function->start.offset, new_start);
            if (prefix && c->units.items)
                VEC_END(c->units)[-1].is_prefix = true;
            VEC_PUSH(c->arena, c->units,
                     (struct unit){function->start, function->size, new_start, new_size, .symbol = function->symbol});
        } else {
            c->next_alias[functions[i - 1].symbol] = function->symbol;
        }
        struct unit *unit = &c->units.items[c->units.len - 1];
        if (function->start.offset + function->size > unit->old_start.offset + unit->old_size)
            unit->old_size = unit->new_size = function->start.offset + function->size - unit->old_start.offset;
        end = place_plus(unit->old_start, unit->old_size);
        new_end = place_plus(unit->new_start, unit->new_size);
    }
    add_gap(c, end, size, place_plus(new_end, size - end.offset));
    c->keeps_layout[section] = keeps_layout;
    return i;
}

/* "f" for "f.cold" and "f.cold.2"; empty for any other name. */
static struct str owner_name_of(struct str name)
{
    const size_t dot = str_find_last(name, '.');
    if (dot < name.len && str_all_digits(str_from(name, dot + 1)))
        name.len = dot;
    return str_head(name, str_ends_with(name, ".cold") ? name.len - strlen(".cold") : 0);
}

/* Without its version. */
static struct str plain_name_of(const struct comparison *c, uint32_t symbol)
{
    const struct str name = str_of(c->old.symbols[symbol].elf.name);
    return str_head(name, str_find(name, '@'));
}

static int compare_cold_parts(const void *left, const void *right)
{
    return compare_places(((const struct cold_part *)left)->start, ((const struct cold_part *)right)->start);
}

/* So that no byte is decoded more than a few times, however the symbols overlap. */
static bool parts_fit(const struct comparison *c)
{
    uint64_t total = 0;
    for (size_t i = 0; i < c->units.len; i++)
        if (c->units.items[i].symbol && is_code_range(&c->new, c->units.items[i].new_start, c->units.items[i].new_size))
            total += c->units.items[i].new_size;
    for (size_t i = 0; i < c->cold_parts.len; i++)
        total += c->cold_parts.items[i].size;
    return total <= c->new.view.bytes.len;
}

bool check_find_units(struct comparison *c)
{
    VEC(struct function_symbol) functions = {0};
    for (uint32_t i = 1; i < c->old.symbol_count; i++)
        if (is_function(&c->old, i))
            VEC_PUSH(c->arena, functions,
                     (struct function_symbol){place_of_symbol(&c->old, i), c->old.symbols[i].elf.size, i});
    VEC_SORT(functions, compare_functions);
    VEC_RESERVE(c->arena, functions, 1);
    c->next_alias = ARENA_ARRAY(c->arena, uint32_t, c->old.symbol_count);
    c->keeps_layout = ARENA_ARRAY(c->arena, bool, c->old.section_count);
    find_patch_sites(c);
    size_t done = 0;
    for (uint32_t i = 1; i < c->old.section_count; i++)
        if (elf_is_code(&c->old.view, i))
            done += cut_section(c, i, functions.items + done, functions.len - done);

    for (uint32_t i = c->old.local_count; i < c->new.local_count; i++) {
        const struct elf_symbol *symbol = &c->new.symbols[i].elf;
        if (is_function(&c->new, i))
            VEC_PUSH(
                c->arena, c->cold_parts,
                (struct cold_part){place_of_symbol(&c->new, i), symbol->size, owner_name_of(str_of(symbol->name))});
    }
    VEC_SORT(c->cold_parts, compare_cold_parts);
    return parts_fit(c) || check_fail(c, NULL, "the new functions overlap");
}

struct unit *check_unit_at(const struct comparison *c, struct section_place old)
{
    for (size_t low = 0, high = c->units.len; low < high;) {
        const size_t middle = low + (high - low) / 2;
        struct unit *unit = &c->units.items[middle];
        if (place_within(old, unit->old_start, unit->old_size))
            return unit;
        if (compare_places(unit->old_start, old) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

struct unit *check_function_before(const struct comparison *c, struct section_place old)
{
    struct unit *unit = check_unit_at(c, place_plus(old, UINT64_MAX));
    return unit && unit->symbol && unit->old_start.offset + unit->old_size == old.offset ? unit : NULL;
}

bool check_is_fragment(const struct comparison *c, const struct unit *unit)
{
    return unit->symbol && strstr(c->old.symbols[unit->symbol].elf.name, ".cold");
}

const struct cold_part *check_cold_part_at(struct comparison *c, const struct unit *unit, struct section_place new)
{
    for (size_t low = 0, high = c->cold_parts.len; low < high;) {
        const size_t middle = low + (high - low) / 2;
        struct cold_part *part = &c->cold_parts.items[middle];
        if (place_within(new, part->start, part->size)) {
            /* Several local functions may share a name, so the first of them to lead here takes the part. */
            for (uint32_t alias = unit->symbol; alias && !part->owner; alias = c->next_alias[alias])
                if (str_equal(part->owner_name, plain_name_of(c, alias)))
                    part->owner = unit;
            return part->owner == unit ? part : NULL;
        }
        if (compare_places(part->start, new) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

static void index_cold_parts(struct comparison *c)
{
    c->cold_part_by_owner = str_map_in(c->arena);
    for (uint32_t i = 0; i < c->cold_parts.len; i++)
        str_map_set(&c->cold_part_by_owner, c->cold_parts.items[i].owner_name, i);
    struct str_map seen = str_map_in(c->arena);
    for (uint32_t i = 0; i < c->units.len && c->cold_parts.len; i++) {
        const struct unit *unit = &c->units.items[i];
        for (uint32_t alias = unit->symbol; alias && !unit->is_rigid; alias = c->next_alias[alias]) {
            const struct str name = plain_name_of(c, alias);
            if (str_map_intern(&seen, name, i) != i)
                str_map_set(&c->cold_part_by_owner, name, (uint32_t)c->cold_parts.len);
        }
    }
}

const struct cold_part *check_cold_part_named(struct comparison *c, const struct unit *unit)
{
    if (!c->cold_part_by_owner.arena)
        index_cold_parts(c);
    for (uint32_t alias = unit->symbol; alias; alias = c->next_alias[alias]) {
        const uint32_t index = str_map_get(&c->cold_part_by_owner, plain_name_of(c, alias));
        if (index < c->cold_parts.len)
            return check_cold_part_at(c, unit, c->cold_parts.items[index].start);
    }
    return NULL;
}

/* 'x' if it marks where code starts, 'd' where data does; else 0. */
static char mapping_of(const struct side *side, uint32_t symbol)
{
    const struct elf_symbol *elf = &side->symbols[symbol].elf;
    const bool is_mapping = side->target->has_mapping_symbols && symbol < side->local_count &&
                            elf->type == STT_NOTYPE && elf->name[0] == '$' && elf->name[1] &&
                            (!elf->name[2] || elf->name[2] == '.');
    return (char)(is_mapping ? elf->name[1] : '\0');
}

/* Linkers mend errata only in what is marked as code. */
static void check_mapping(struct comparison *c)
{
    bool *is_marked = ARENA_ARRAY(c->arena, bool, c->new.section_count);
    for (uint32_t i = 1; i < c->new.local_count; i++)
        is_marked[c->new.symbols[i].elf.section] |= mapping_of(&c->new, i) && !c->new.symbols[i].elf.value;
    for (uint32_t i = c->old.section_count; i < c->new.section_count; i++)
        if (elf_is_code(&c->new.view, i) && !is_marked[i])
            check_fail(c, NULL, "section %" PRIu32 " is not marked as code", i);
}

static void check_symbol(struct comparison *c, uint32_t symbol)
{
    const struct section_place old = place_of_symbol(&c->old, symbol);
    const struct section_place new = place_of_symbol(&c->new, renumbered(c, symbol));
    const uint64_t old_size = c->old.symbols[symbol].elf.size;
    const uint64_t new_size = c->new.symbols[renumbered(c, symbol)].elf.size;
    struct unit *unit = check_unit_at(c, old);
    const char mapping = mapping_of(&c->old, symbol);
    if (mapping == 'x' && same_place(new, (struct section_place){old.section, 0}) &&
        (!old.offset || !c->keeps_layout[old.section]))
        return;
    if (old_size == 0 && new_size == 0) {
        add_claim(c, NULL, old, new, mapping == 'd' ? ACCESS_BYTES : ACCESS_LABEL);
    } else if (!unit) {
        if (!same_place(old, new) || old_size != new_size)
            check_fail_at(c, NULL, "the symbol", old, "differs");
    } else {
        const bool is_whole =
            is_function(&c->old, symbol) && same_place(old, unit->old_start) && old_size == unit->old_size;
        if (!same_place(new, translated(unit, old)) ||
            !(is_whole ? new_size == unit->new_size : unit->is_rigid && new_size == old_size))
            check_fail_at(c, unit, "the symbol", old, "differs");
    }
}

void check_symbols_in_code(struct comparison *c)
{
    if (c->new.target->has_mapping_symbols)
        check_mapping(c);
    for (size_t i = 0; i < c->units.len; i++) {
        struct unit *unit = &c->units.items[i];
        if (!unit->symbol || !check_home(c, unit, unit->new_start.section))
            continue;
        if (!unit->is_rigid)
            add_claim(c, NULL, unit->old_start, unit->new_start, ACCESS_LABEL);
    }
    for (uint32_t i = 1; i < c->old.symbol_count; i++)
        if (elf_is_code(&c->old.view, c->old.symbols[i].elf.section) && c->old.symbols[i].elf.type != STT_SECTION)
            check_symbol(c, i);
}

/* The linker keeps a section that is linked to another only for as long as it keeps that. */
static void check_dependents(struct comparison *c, const struct map *kept)
{
    bool *has_dependents = ARENA_ARRAY(c->arena, bool, c->old.section_count);
    for (uint32_t i = 1; i < c->old.section_count; i++) {
        const GElf_Shdr *header = &c->old.view.sections[i];
        if ((header->sh_flags & SHF_LINK_ORDER) && header->sh_link < c->old.section_count &&
            check_is_patch_list(&c->old, i))
            has_dependents[header->sh_link] = true;
    }
    for (struct unit *unit = c->units.items; unit < VEC_END(c->units); unit++)
        if (unit->symbol && has_dependents[unit->old_start.section] &&
            unit->new_start.section != unit->old_start.section &&
            !map_has(kept, pair_key(unit->new_start.section, unit->old_start.section)))
            check_fail(c, unit, "the list of its patches could be discarded without it");
}

/* A relocation that writes nothing keeps its target alive. Code may gain one, but must not lose one. */
void check_ties(struct comparison *c)
{
    struct map kept = map_in(c->arena);
    struct map kept_sections = map_in(c->arena);
    for (uint32_t section = 1; section < c->new.section_count; section++) {
        const struct relocation_span ties = c->new.sections[section].ties;
        for (size_t i = 0; i < ties.len && elf_is_code(&c->new.view, section); i++) {
            map_set(&kept, pair_key(section, c->new.symbols[ties.items[i].symbol].identity), 0);
            map_set(&kept_sections, pair_key(section, c->new.symbols[ties.items[i].symbol].elf.section), 0);
        }
    }
    check_dependents(c, &kept_sections);
    for (uint32_t section = 1; section < c->old.section_count; section++) {
        const struct relocation_span ties = c->old.sections[section].ties;
        for (size_t i = 0; i < ties.len && elf_is_code(&c->old.view, section); i++) {
            const struct section_place old = {section, ties.items[i].offset};
            struct unit *unit = check_unit_at(c, old);
            const uint32_t home = unit ? unit->new_start.section : section;
            if (ties.items[i].symbol && !map_has(&kept, pair_key(home, ties.items[i].symbol)))
                check_fail_at(c, unit, "the relocation", old, "is gone");
        }
    }
}
