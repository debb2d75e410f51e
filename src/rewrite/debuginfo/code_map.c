#include "rewrite/debuginfo/code_map.h"

#include "base/arith.h"

static int compare_old(const void *left, const void *right)
{
    const struct segment *a = left;
    const struct segment *b = right;
    return a->old != b->old ? COMPARE(a->old, b->old) : COMPARE(a->place.offset, b->place.offset);
}

static int compare_new(const void *left, const void *right)
{
    const struct place *a = &((const struct segment *)left)->place;
    const struct place *b = &((const struct segment *)right)->place;
    return a->section != b->section ? COMPARE(a->section, b->section) : COMPARE(a->offset, b->offset);
}

static void add_pieces(const struct code_map *map, uint32_t function, size_t part)
{
    const struct moved_code *code = &map->functions[function];
    struct section_map *section = &map->sections[code->old.section];
    for (size_t i = 0; i < code->pieces[part].len; i++) {
        const struct piece *piece = &code->pieces[part].items[i];
        struct segment segment = {(uint32_t)code->old.offset + piece->old,
                                  piece->old_size,
                                  piece->size,
                                  function,
                                  {code->parts[part].section, code->parts[part].offset + piece->offset},
                                  (uint32_t)code->old.offset + piece->like};
        if (piece->old_size) {
            VEC_PUSH(map->arena, section->copies, segment);
            continue;
        }
        VEC_PUSH(map->arena, section->additions[BY_SOURCE], segment);
        segment.old = segment.like;
        if (!piece->depth)
            VEC_PUSH(map->arena, section->additions[BY_STATE], segment);
    }
}

struct code_map code_map_of(struct arena *arena, const struct moved_code *functions, size_t count, size_t section_count,
                            const struct machine *machine)
{
    const struct code_map map = {arena, functions, ARENA_ARRAY(arena, struct section_map, section_count), section_count,
                                 machine};
    for (uint32_t i = 0; i < count; i++) {
        const struct moved_code *code = &functions[i];
        if (!code->pieces)
            VEC_PUSH(arena, map.sections[code->old.section].copies,
                     (struct segment){(uint32_t)code->old.offset, code->size, code->size, i, code->parts[0]});
        for (size_t part = 0; code->pieces && part < MOST_PARTS; part++)
            add_pieces(&map, i, part);
    }
    for (size_t i = 0; i < section_count; i++) {
        VEC_SORT(map.sections[i].copies, compare_old);
        VEC_SORT(map.sections[i].additions[BY_SOURCE], compare_old);
        VEC_SORT(map.sections[i].additions[BY_STATE], compare_old);
    }
    return map;
}

static size_t count_before(const struct segment_vec *segments, uint64_t offset)
{
    size_t at = 0;
    BISECT(at, segments->len, segments->items[at].old < offset);
    return at;
}

const struct segment *copy_at(const struct code_map *map, struct place old)
{
    const struct segment_vec *copies = &map->sections[old.section].copies;
    return &copies->items[max_u64(count_before(copies, old.offset + 1), 1) - 1];
}

static struct place within(const struct segment *segment, uint64_t distance)
{
    return (struct place){segment->place.section, segment->place.offset + distance};
}

struct place new_start(const struct code_map *map, struct place old)
{
    if (!has_moved(map, old.section))
        return old;
    const struct segment_vec *copies = &map->sections[old.section].copies;
    const struct segment *copy = copy_at(map, old);
    const struct moved_code *code = &map->functions[copy->function];
    if (old.offset == code->old.offset)
        return code->parts[0];
    if (old.offset < (uint64_t)copy->old + copy->old_size)
        return within(copy, copy->size == copy->old_size && old.offset > copy->old ? old.offset - copy->old : 0);
    /* Padding leads on to the code after it. */
    if (copy + 1 < VEC_END(*copies) && copy[1].function == copy->function)
        return copy[1].place;
    return within(copy, copy->size);
}

struct place new_end(const struct code_map *map, struct place old)
{
    if (!has_moved(map, old.section) || old.offset == 0)
        return new_start(map, old);
    const struct segment *copy = copy_at(map, (struct place){old.section, old.offset - 1});
    return within(copy, copy->size == copy->old_size ? min_u64(old.offset - copy->old, copy->size) : copy->size);
}

void segments_of(struct segment_vec *segments, const struct code_map *map, struct code_range old,
                 enum likeness likeness)
{
    const struct section_map *section = &map->sections[old.section];
    segments->len = 0;
    for (const struct segment *copy = copy_at(map, (struct place){old.section, old.start});
         copy < VEC_END(section->copies) && copy->old < old.end; copy++) {
        const uint64_t start = max_u64(old.start, copy->old);
        const uint64_t end = min_u64(old.end, (uint64_t)copy->old + copy->old_size);
        if (start >= end || copy->size == 0)
            continue;
        if (copy->size == copy->old_size)
            VEC_PUSH(map->arena, *segments,
                     (struct segment){(uint32_t)start, (uint32_t)(end - start), (uint32_t)(end - start), copy->function,
                                      within(copy, start - copy->old)});
        else if (start == copy->old)
            VEC_PUSH(map->arena, *segments, *copy);
    }
    const struct segment_vec *additions = &section->additions[likeness];
    for (size_t i = count_before(additions, old.start); i < additions->len && additions->items[i].old < old.end; i++)
        VEC_PUSH(map->arena, *segments, additions->items[i]);
    VEC_SORT(*segments, compare_new);
}

void add_new_ranges(struct code_ranges *ranges, struct segment_vec *scratch, const struct code_map *map,
                    struct code_range old, enum likeness likeness)
{
    if (!has_moved(map, old.section)) {
        VEC_PUSH(map->arena, *ranges, old);
        return;
    }
    segments_of(scratch, map, old, likeness);
    const struct place entry = new_start(map, (struct place){old.section, old.start});
    const size_t first = ranges->len;
    size_t leading = first;
    for (const struct segment *segment = scratch->items; segment < VEC_END(*scratch); segment++) {
        struct code_range *last = ranges->len > first ? &ranges->items[ranges->len - 1] : NULL;
        const bool is_entry =
            likeness == BY_SOURCE && segment->place.section == entry.section && segment->place.offset == entry.offset;
        if (last && !is_entry && last->section == segment->place.section && last->end == segment->place.offset) {
            last->end += segment->size;
            continue;
        }
        leading = is_entry ? ranges->len : leading;
        VEC_PUSH(
            map->arena, *ranges,
            (struct code_range){segment->place.section, segment->place.offset, segment->place.offset + segment->size});
    }
    /* Debuggers take the start of a scope's first range for its entry. */
    if (leading != first) {
        const struct code_range range = ranges->items[leading];
        memmove(&ranges->items[first + 1], &ranges->items[first], (leading - first) * sizeof range);
        ranges->items[first] = range;
    }
}
