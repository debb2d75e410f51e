/* Decides, from how a place is reached, what would prove a claim about it. */
#include "elf/read/exposure.h"
#include "rewrite/verify/comparison.h"

/* A label or a table entry may mean the end of a function, even where the next one starts. */
static bool is_end_of_function(const struct comparison *c, const struct claim *claim, const struct unit *unit)
{
    const struct unit *before = check_function_before(c, claim->old);
    if (!before || !same_place(claim->new, place_plus(before->new_start, before->new_size)))
        return false;
    if (claim->access == ACCESS_TABLE || claim->access == ACCESS_LABEL)
        return true;
    const bool is_alone = !unit || unit->is_padding;
    return is_alone && (before->is_rigid || claim->access == ACCESS_JUMP || claim->access == ACCESS_POINTER);
}

/* A list of another kind may point at nops, which the walk would pass over. */
static bool starts_with_nop(const struct comparison *c, const struct unit *unit)
{
    struct instruction first;
    return c->old.machine->decode(bytes_at(&c->old, unit->old_start, unit->old_size), &first) && first.is_nop;
}

/* Whether all from the entry to the site is where it was, and the nops that follow too. */
static bool keeps_entry(const struct comparison *c, const struct unit *unit, uint64_t site)
{
    struct instruction old;
    struct instruction new;
    for (uint64_t offset = 0; offset < unit->old_size && !unit->is_rigid; offset += old.length) {
        if (!c->old.machine->decode(bytes_at(&c->old, place_plus(unit->old_start, offset), unit->old_size - offset),
                                    &old))
            return false;
        if ((int64_t)offset > (int64_t)site && !old.is_nop && (offset || !old.is_landing_mark))
            return true;
        const struct section_place place = place_plus(unit->new_start, offset);
        if (!is_code_range(&c->new, place, old.length) ||
            !c->new.machine->decode(bytes_at(&c->new, place, old.length), &new) || new.length != old.length ||
            new.is_nop != old.is_nop || new.flow != old.flow)
            return false;
    }
    return true;
}

static void prove_patch(struct comparison *c, const struct claim *claim, struct unit *unit)
{
    struct unit *function = unit + unit->is_prefix;
    if (!same_place(claim->new, translated(unit, claim->old)) ||
        !keeps_entry(c, function, claim->old.offset - function->old_start.offset))
        check_fail(c, function, "what a patch at its entry would replace differs");
}

static bool can_be_walked(const struct claim *claim, bool is_start)
{
    switch (claim->access) {
    case ACCESS_JUMP:
    case ACCESS_PAD:
    case ACCESS_TABLE:
    case ACCESS_LABEL:
    case ACCESS_TRACEPOINT:
        return true;
    case ACCESS_POINTER:
        return !is_start; /* pointers to a function must stay equal */
    default:
        return false;
    }
}

static void prove(struct comparison *c, const struct claim *claim)
{
    struct unit *unit = check_unit_at(c, claim->old);
    const bool is_translated = unit && same_place(claim->new, translated(unit, claim->old));
    if (claim->access == ACCESS_ADDRESS && unit && same_place(claim->old, unit->old_start))
        unit->exposure |= EXPOSURE_ADDRESS;
    if (claim->access == ACCESS_PATCH && unit && (unit->symbol || unit->is_prefix)) {
        prove_patch(c, claim, unit);
        return;
    }
    if (is_translated && unit->is_rigid)
        return;
    if (!unit && c->keeps_layout[claim->old.section] && same_place(claim->old, claim->new))
        return;
    const bool is_start = unit && unit->symbol && same_place(claim->old, unit->old_start);
    if (is_start && is_translated && !can_be_walked(claim, true)) {
        if (claim->access == ACCESS_BYTES || (claim->access == ACCESS_NOTE && starts_with_nop(c, unit)))
            check_fail(c, unit, "its first bytes have a meaning of their own, but it was rewritten");
        return;
    }
    if (!(is_start && is_translated) && is_end_of_function(c, claim, unit))
        return;

    if (unit && unit->symbol && can_be_walked(claim, is_start)) {
        check_walk_from(c, unit, claim);
    } else if (unit && unit->symbol && !unit->is_rigid && !is_start) {
        check_fail_at(c, unit, "the address", claim->old, "is taken, but the function was rewritten");
    } else {
        struct unit *target = unit && unit->symbol ? unit : check_function_before(c, claim->old);
        check_fail_at(c, claim->source && (!target || stays_put(target)) ? claim->source : target,
                      "a reference to the place", claim->old, "leads elsewhere");
    }
}

void check_prove_claims(struct comparison *c)
{
    for (size_t i = 0; i < c->claims.len && c->cold_parts.len; i++) {
        const struct claim *claim = &c->claims.items[i];
        struct unit *unit = claim->new.section >= c->old.section_count ? check_unit_at(c, claim->old) : NULL;
        if (unit && !unit->claimed_part)
            unit->claimed_part = check_cold_part_at(c, unit, claim->new);
    }
    while (c->claims.len) {
        const struct claim claim = c->claims.items[--c->claims.len];
        prove(c, &claim);
    }
}
