/*
 * Finds the units that moved whole, or not at all. No fault is reported here: a function that is not rigid may yet be
 * a faithful rewriting, even at the same size and with the same bytes, and the walk decides that.
 */
#include "base/arith.h"
#include "rewrite/verify/comparison.h"

static struct section_place skip_nops(const struct side *side, struct section_place place, uint64_t end,
                                      bool any_padding)
{
    while (place.offset < end) {
        const struct bytes rest = bytes_at(side, place, end - place.offset);
        struct instruction instruction = {.length = 1};
        if (!(any_padding && rest.data[0] == 0) && !(side->machine->decode(rest, &instruction) &&
                                                     (instruction.is_nop || (any_padding && instruction.is_filler))))
            break;
        place.offset += instruction.length;
    }
    return place;
}

struct section_place check_skip_padding(const struct side *side, struct section_place place, uint64_t end,
                                        bool any_padding)
{
    for (;;) {
        struct instruction jump;
        place = skip_nops(side, place, end, any_padding);
        if (place.offset >= end || !side->machine->decode(bytes_at(side, place, end - place.offset), &jump) ||
            !jump.is_plain_branch || jump.flow != FLOW_JUMP || jump.distance <= jump.length ||
            (uint64_t)jump.distance > end - place.offset || side_relocations_in(side, place, jump.length).len)
            return place;
        const struct section_place target = place_plus(place, (uint64_t)jump.distance);
        if (!same_place(skip_nops(side, place_plus(place, jump.length), target.offset, false), target))
            return place;
        place = target;
    }
}

static bool is_padding(const struct comparison *c, const struct unit *gap)
{
    const uint64_t end = gap->old_start.offset + gap->old_size;
    return check_skip_padding(&c->old, gap->old_start, end, true).offset == end &&
           !side_relocations_in(&c->old, gap->old_start, gap->old_size).len;
}

/* Code that runs off its end must arrive where it did before. */
static bool runs_into_the_same(struct comparison *c, struct unit *unit)
{
    const struct section_place end = place_plus(unit->old_start, unit->old_size);
    const struct unit *next = check_unit_at(c, end);
    struct section_place old = end;
    if (next && !next->symbol)
        old = check_skip_padding(&c->old, end, end.offset + next->old_size, false);
    const struct unit *reached = check_unit_at(c, old);
    if (!reached || (reached == next && !next->symbol && is_padding(c, next)))
        return true;
    const struct section_place new = translated(reached, old);
    const struct section_place new_end = translated(unit, end);
    if (new.section != new_end.section || new.offset < new_end.offset || !is_code_range(&c->new, new, 0) ||
        !take_steps(&c->new_frames, new.offset - new_end.offset))
        return false;
    return check_skip_padding(&c->new, new_end, new.offset, false).offset == new.offset;
}

/* Where a whole section has its old bytes, so has every distance in it, and only the relocations are left. */
static bool same_undecoded(struct comparison *c, struct unit *unit)
{
    const struct relocation_span old = side_relocations_in(&c->old, unit->old_start, unit->old_size);
    const struct relocation_span new = side_relocations_in(&c->new, unit->new_start, unit->new_size);
    if (old.len != new.len)
        return false;
    for (size_t i = 0; i < old.len; i++) {
        const struct section_place field = {unit->old_start.section, old.items[i].offset};
        if (translated(unit, field).offset != new.items[i].offset ||
            !check_same_code_relocation(c, unit, field.section, &old.items[i], &new.items[i]))
            return false;
    }
    return true;
}

/* Code with data in it may have an instruction at any offset. Each that would lead to another function still must. */
static bool same_opaque(struct comparison *c, struct unit *unit)
{
    const struct bytes code = bytes_at(&c->old, unit->old_start, unit->old_size);
    if (!same_bytes(code, bytes_at(&c->new, unit->new_start, unit->new_size)) || !same_undecoded(c, unit))
        return false;
    struct located last = {.instruction.flow = FLOW_NEXT};
    for (uint64_t offset = 0, in_step = 0; offset < code.len; offset += c->old.machine->instruction_alignment) {
        struct located at = {place_plus(unit->old_start, offset)};
        if (!c->old.machine->decode_afresh(bytes_part(code, offset, code.len - offset), &at.instruction,
                                           &(struct operation){0}))
            continue;
        at.relocations = side_relocations_in(&c->old, at.place, at.instruction.length);
        if (offset >= in_step) {
            in_step = offset + at.instruction.length;
            last = at.instruction.is_nop ? last : at;
        }
        const struct field_target field = check_relative_field(&c->old, &at);
        const struct unit *target = at.instruction.use && !field.relocation ? check_unit_at(c, field.place) : NULL;
        if (target && target->symbol && same_place(field.place, target->old_start))
            add_claim(c, unit, field.place, translated(unit, field.place), ACCESS_CALL);
    }
    return !check_runs_on(c, unit, &last) || runs_into_the_same(c, unit);
}

static bool same_decoded(struct comparison *c, struct unit *unit)
{
    struct section_place old_place = unit->old_start;
    struct section_place new_place = unit->new_start;
    const uint64_t old_end = old_place.offset + unit->old_size;
    const uint64_t new_end = new_place.offset + unit->new_size;
    struct relocation_span old_relocations = side_relocations_in(&c->old, old_place, unit->old_size);
    struct relocation_span new_relocations = side_relocations_in(&c->new, new_place, unit->new_size);
    struct located last = {.instruction.flow = FLOW_NEXT};
    while (old_place.offset < old_end) {
        struct located old;
        struct located new;
        if (!check_take_instruction(&c->old, &old_place, old_end, &old_relocations, &old) ||
            (old.instruction.takes_page && !old.relocations.len))
            return unit->symbol && same_opaque(c, unit);
        if (!check_take_instruction(&c->new, &new_place, new_end, &new_relocations, &new) ||
            old.instruction.length != new.instruction.length || check_instruction(c, unit, &old, &new))
            return false;
        if (!old.instruction.is_nop)
            last = old;
    }
    return !check_runs_on(c, unit, &last) || runs_into_the_same(c, unit);
}

static bool same_fde(struct comparison *c, struct unit *unit, const struct checked_fde *old,
                     const struct checked_fde *new)
{
    if (!same_place(translated(unit, old->start), new->start) || old->size != new->size)
        return false;
    if (c->equal_fdes[0] == old && c->equal_fdes[1] == new)
        return true;
    if (old->cie->contents == new->cie->contents &&
        old->binds_to_place == new->binds_to_place &&same_place(old->table, new->table) &&
        (!old->table.section || old->start.section == new->start.section) && same_bytes(old->program, new->program))
        return check_same_personality(c, unit, old, new);
    for (uint64_t offset = 0; offset < old->size;) {
        const struct section_place old_place = place_plus(old->start, offset);
        const struct section_place new_place = place_plus(new->start, offset);
        const struct frame_state a = frames_look_up(&c->old_frames, old_place);
        const struct frame_state b = frames_look_up(&c->new_frames, new_place);
        if (!take_steps(&c->new_frames, 1) || check_frame_state(c, unit, a, b))
            return false;
        offset += min_u64(a.size, b.size);
    }
    return true;
}

/* The FDE at `index`, if it starts before `end`. */
static const struct checked_fde *fde_before(const struct frames *frames, size_t index, struct section_place end)
{
    const bool is_before = index < frames->fdes.len && compare_places(frames->fdes.items[index].start, end) < 0;
    return is_before ? &frames->fdes.items[index] : NULL;
}

static bool same_frames(struct comparison *c, struct unit *unit, const struct checked_fde *last[2])
{
    size_t i = frames_first_after(&c->old_frames, unit->old_start);
    size_t j = frames_first_after(&c->new_frames, unit->new_start);
    for (;; i++, j++) {
        const struct checked_fde *old = fde_before(&c->old_frames, i, place_plus(unit->old_start, unit->old_size));
        const struct checked_fde *new = fde_before(&c->new_frames, j, place_plus(unit->new_start, unit->new_size));
        if (!old || !new)
            return !old && !new;
        if (!same_fde(c, unit, old, new))
            return false;
        last[0] = old;
        last[1] = new;
    }
}

/*
 * Drops the claims about the unit's own places, which its being rigid makes true. Fails if one of those, or a claim
 * about the start of a function, is plainly false: then blocks that look alike may have changed places. Likewise if it
 * leads into a cold part of its own: a block that only jumps may have been split off, and a jump to it left behind.
 */
static bool sift_claims(struct comparison *c, struct unit *unit, size_t first)
{
    size_t kept = first;
    size_t into_others = 0;
    for (size_t i = first; i < c->claims.len; i++) {
        const struct claim claim = c->claims.items[i];
        const bool is_own = place_within(claim.old, unit->old_start, unit->old_size);
        const struct unit *target = is_own ? unit : check_unit_at(c, claim.old);
        const bool is_own_end = same_place(claim.old, place_plus(unit->old_start, unit->old_size));
        const bool is_start = target && target->symbol && same_place(claim.old, target->old_start) && !is_own_end;
        if (((is_own || is_start) && !same_place(claim.new, translated(target, claim.old))) ||
            check_cold_part_at(c, unit, claim.new))
            return false;
        if (!is_own)
            c->claims.items[kept++] = claim;
        if (target && target->symbol && !is_own && !is_start && into_others++)
            unit->led_into = target;
    }
    c->claims.len = kept;
    return true;
}

static bool is_rigid(struct comparison *c, struct unit *unit)
{
    if (map_has(c->doubted, unit->symbol) || unit->old_size != unit->new_size ||
        !is_code_range(&c->new, unit->new_start, unit->new_size))
        return false;
    const bool needs_no_decoding =
        c->keeps_layout[unit->old_start.section] ||
        ((unit->is_padding || unit->is_prefix) && same_bytes(bytes_at(&c->old, unit->old_start, unit->old_size),
                                                             bytes_at(&c->new, unit->new_start, unit->new_size)));
    if ((unit->is_padding || unit->is_prefix) && !needs_no_decoding)
        return false;
    const size_t first = c->claims.len;
    const struct checked_fde *last[2] = {0};
    if ((needs_no_decoding ? same_undecoded(c, unit) : same_decoded(c, unit)) && same_frames(c, unit, last) &&
        sift_claims(c, unit, first)) {
        memcpy(c->equal_fdes, last, sizeof last);
        return true;
    }
    c->claims.len = first;
    return false;
}

void check_find_rigid_units(struct comparison *c)
{
    for (size_t i = 0; i < c->units.len; i++) {
        struct unit *unit = &c->units.items[i];
        unit->is_padding =
            !unit->symbol && !unit->is_prefix && !c->keeps_layout[unit->old_start.section] && is_padding(c, unit);
        unit->is_rigid = is_rigid(c, unit);
        if (!unit->symbol && !unit->is_rigid && !unit->is_padding)
            check_fail_at(c, unit, "what lies outside any function", unit->old_start, "differs");
    }
}
