/* .debug_aranges, the index from addresses to units. */
#include "rewrite/debuginfo/entries.h"

bool rewrite_address_ranges(struct debug_edit *debug)
{
    /* A header is padded to the size of a pair. */
    enum { PAIR_SIZE = 2 * ADDRESS_SIZE };
    struct debug_section *section = &debug->sections[DEBUG_ARANGES];
    section->is_rebuilt = true;
    for (struct cursor units = cursor_over(section->bytes); cursor_left(&units);) {
        const size_t start = section->out.len;
        const size_t old_start = units.offset;
        struct cursor pairs = take_unit(&units);
        cursor_take(&pairs, PAIR_SIZE - OFFSET_SIZE);
        struct code_ranges ranges = {0};
        while (cursor_left(&pairs)) {
            const struct place place = take_place(debug, section, &pairs, ADDRESS_SIZE);
            const uint64_t size = take_uint(&pairs, ADDRESS_SIZE);
            if (size)
                add_new_ranges(&ranges, &debug->scratch, debug->map,
                               (struct code_range){place.section, place.offset, place.offset + size}, BY_SOURCE);
        }
        if (pairs.failed)
            return false;
        copy_old(debug, section, old_start, old_start + PAIR_SIZE);
        for (const struct code_range *range = ranges.items; range < VEC_END(ranges); range++) {
            put_place(debug, section, ADDRESS_SIZE, (struct place){range->section, range->start});
            put_uint(section, ADDRESS_SIZE, range->end - range->start);
        }
        buffer_repeat(&section->out, 0, PAIR_SIZE);
        end_unit(section, start);
    }
    return true;
}
