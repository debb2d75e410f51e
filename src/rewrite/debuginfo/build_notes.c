/*
 * The notes of annobin, and of the assembler in its place, say how a range of code was compiled. One range cannot
 * follow functions that go their own ways, and a copy of the notes for each would outweigh the code. So it keeps to
 * what stays.
 */
#include "base/arith.h"
#include "rewrite/debuginfo/debug.h"

static struct code_range what_remains(const struct code_map *map, struct code_range old)
{
    struct code_ranges ranges = {0};
    add_new_ranges(&ranges, &(struct segment_vec){0}, map, old, BY_SOURCE);
    const struct moved_code *first = &map->functions[copy_at(map, (struct place){old.section, old.start})->function];
    if (ranges.len && old.end <= first->old.offset + first->size)
        return ranges.items[0];
    struct code_range hull = {old.section};
    for (const struct code_range *range = ranges.items; range < VEC_END(ranges); range++)
        if (range->section == old.section)
            hull = (struct code_range){old.section, hull.end ? min_u64(hull.start, range->start) : range->start,
                                       max_u64(hull.end, range->end)};
    return hull;
}

void rewrite_build_notes(struct edit *edit, const struct code_map *map, uint32_t index)
{
    const struct relocation_vec relocations = edit->sections.items[index].relocations;
    for (size_t i = 0; i + 1 < relocations.len; i++) {
        struct edit_relocation *start = &relocations.items[i];
        struct edit_relocation *end = start + 1;
        const uint32_t section = edit->symbols.items[start->symbol].section;
        if (end->offset != start->offset + sizeof(uint64_t) || end->symbol != start->symbol || !has_moved(map, section))
            continue;
        const struct code_range range = what_remains(map, (struct code_range){section, start->addend, end->addend});
        start->symbol = end->symbol = edit_section_symbol(edit, range.section);
        start->addend = range.start;
        end->addend = range.end;
        i++;
    }
}
