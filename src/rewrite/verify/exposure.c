/* What a function must keep for the sake of code that does more than call it: its alignment, its room, its bytes. */
#include "elf/read/exposure.h"

#include "base/arith.h"
#include "rewrite/verify/comparison.h"

void check_note_exposures(struct comparison *c, const struct check_options *options)
{
    for (size_t i = 0; i < options->exposed_count; i++) {
        const struct section_place place = {options->exposed[i].section, options->exposed[i].offset};
        struct unit *unit = check_unit_at(c, place);
        if (unit && same_place(place, unit->old_start))
            unit->exposure |= options->exposed[i].exposure;
    }
    for (uint32_t i = c->old.local_count; i < c->old.symbol_count && options->exports_symbols; i++) {
        const unsigned visibility = GELF_ST_VISIBILITY(c->old.symbols[i].other);
        struct unit *unit = check_unit_at(c, place_of_symbol(&c->old, i));
        if (unit && same_place(place_of_symbol(&c->old, i), unit->old_start) &&
            (visibility == STV_DEFAULT || visibility == STV_PROTECTED))
            unit->exposure |= EXPOSURE_ADDRESS;
    }
}

static uint64_t alignment_at(const struct side *side, struct section_place place)
{
    const uint64_t bits = place.offset | max_u64(side->view.sections[place.section].sh_addralign, 1);
    return bits & -bits;
}

static bool keeps_alignment(const struct comparison *c, const struct unit *unit)
{
    const uint64_t old = alignment_at(&c->old, unit->old_start);
    const bool must_keep = (unit->exposure & EXPOSURE_TAKEN) || old > c->old.target->usual_alignment;
    return alignment_at(&c->new, unit->new_start) >= (must_keep ? old : min_u64(old, c->old.target->least_alignment));
}

/* A patch at its entry may cover as many bytes as were its own, or padding, before. */
static bool keeps_room(const struct comparison *c, const struct unit *unit)
{
    const struct unit *next = unit + 1;
    next += next < VEC_END(c->units) && !next->symbol && !next->is_prefix &&
            next->old_start.section == unit->old_start.section;
    const GElf_Shdr *section = &c->old.view.sections[unit->old_start.section];
    const uint64_t end =
        next < VEC_END(c->units) && next->old_start.section == unit->old_start.section
            ? next->old_start.offset
            : align_up(section->sh_size, min_u64(max_u64(section->sh_addralign, 1), c->old.target->usual_alignment));
    const uint64_t room = min_u64(end - unit->old_start.offset, c->old.target->usual_alignment);
    if (unit->new_size >= room)
        return true;
    const uint64_t new_end = unit->new_start.offset + room;
    return is_code_range(&c->new, unit->new_start, room) &&
           check_skip_padding(&c->new, place_plus(unit->new_start, unit->new_size),
                              c->new.sections[unit->new_start.section].bytes.len, true)
                   .offset >= new_end;
}

void check_exposed_units(struct comparison *c)
{
    for (struct unit *unit = c->units.items; unit < VEC_END(c->units); unit++) {
        if (!unit->symbol || unit->has_failed)
            continue;
        const bool has_changed = !c->keeps_layout[unit->old_start.section];
        const bool has_prefix = unit > c->units.items && unit[-1].is_prefix;
        if (!keeps_alignment(c, unit))
            check_fail(c, unit, "it has lost its alignment");
        else if ((unit->exposure & (EXPOSURE_POINTED_INTO | (has_prefix ? 0 : EXPOSURE_TYPE_READ))) && has_changed)
            check_fail(c, unit, "the link counts from its address, but its section has changed");
        else if ((unit->exposure & EXPOSURE_SEEN) && has_changed && !keeps_room(c, unit))
            check_fail(c, unit, "a patch at its entry could now overwrite other code");
    }
}
