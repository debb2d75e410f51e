#include "rewrite/verify/flags.h"

#include "elf/read/exposure.h"

struct flag_path {
    uint32_t step;
    unsigned flags;
};

/* Which flags the original soon reads from here on, before it sets them. It takes no conditional branch. */
static unsigned flags_read_ahead(const struct comparison *c, struct section_place place, unsigned unset)
{
    enum { WINDOW = 16 };
    unsigned read = 0;
    for (unsigned i = 0; i < WINDOW && unset && is_code_range(&c->old, place, 1); i++) {
        struct located at = {place};
        const struct bytes rest = bytes_at(&c->old, place, c->old.sections[place.section].bytes.len - place.offset);
        if (!c->old.machine->decode(rest, &at.instruction))
            break;
        read |= unset & at.instruction.flags_read;
        unset &= ~(unsigned)at.instruction.flags_set;
        place.offset += at.instruction.length;
        if (at.instruction.flow == FLOW_JUMP && at.instruction.use == USE_JUMP) {
            at.relocations = side_relocations_in(&c->old, at.place, at.instruction.length);
            place = check_relative_field(&c->old, &at).place;
        } else if (!falls_through(&at.instruction) ||
                   (at.instruction.flow == FLOW_CALL && check_function_before(c, place))) {
            break;
        }
    }
    return read;
}

static struct section_place callee_of(const struct comparison *c, const struct listing *old, uint32_t index)
{
    if (!is_step(index) || old->steps.items[index].instruction.use != USE_CALL)
        return (struct section_place){0};
    const struct located call = locate(old, index);
    return check_relative_field(&c->old, &call).place;
}

void mark_flag_results(struct comparison *c, const struct listing *listing)
{
    for (uint32_t i = 0; i + 1 < listing->steps.len; i++) {
        const struct section_place place = callee_of(c, listing, i);
        struct unit *callee = place.section ? check_unit_at(c, place) : NULL;
        if (callee)
            callee->flags_given |= (uint8_t)flags_read_ahead(
                c, place_of_step(listing, i + 1), (holds_slots(&c->new) ? listing->flags_read : 0) | CONDITION_FLAGS);
    }
}

/* Compilers seldom pass anything in the scratch register, so a callee is searched for that only if its caller sets it.
 */
static unsigned flags_read_by_step(const struct comparison *c, const struct listing *listing, const struct step *step,
                                   unsigned flags)
{
    if (step->instruction.flow == FLOW_RETURN)
        return flags & listing->flags_given;
    const struct section_place callee =
        (step->instruction.flow == FLOW_CALL || step->is_copy) && (flags & listing->flags_passed)
            ? callee_of(c, listing->original, step->partner)
            : (struct section_place){0};
    return (flags & step->instruction.flags_read) |
           (callee.section ? flags_read_ahead(c, callee, flags & listing->flags_passed) : 0);
}

unsigned flags_read_from(struct comparison *c, struct listing *listing, uint32_t start, unsigned flags,
                         bool follows_tables)
{
    VEC(struct flag_path) pending = {0};
    /* The tables' searches add up, and any other that finds something is the last. So each kind can keep its marks. */
    const uint32_t search = 1U + follows_tables;
    unsigned read = 0;
    for (struct flag_path path = {start, flags};; path = pending.items[--pending.len]) {
        while (is_step(path.step) && path.flags) {
            struct step *step = &listing->steps.items[path.step];
            const unsigned seen = step->search == search ? step->flags_searched : 0;
            path.flags &= ~seen;
            step->search = search;
            step->flags_searched = (seen | path.flags) & ALL_FLAGS;
            read |= flags_read_by_step(c, listing, step, path.flags);
            path.flags &= ~(unsigned)step->instruction.flags_set;
            if (step->target != NO_INDEX && path.flags)
                VEC_PUSH(c->arena, pending, (struct flag_path){step->target, path.flags});
            if (step->instruction.flow == FLOW_JUMP && step->instruction.use == USE_NONE && follows_tables)
                read |= path.flags & listing->table_flags;
            path.step = falls_through(&step->instruction) ? step_after(listing, path.step) : STEP_END;
        }
        if (!pending.len)
            return read;
    }
}

/* No caller can count on the scratch register after a function that calls unknown code, and never reads it to save it.
 */
void find_flags_in_use(struct comparison *c, const struct unit *unit, struct listing *listing)
{
    const struct listing *old = listing->original;
    listing->flags_given = unit->exposure & EXPOSURE_GIVES_FLAGS ? ALL_FLAGS : unit->flags_given;
    listing->flags_passed = CONDITION_FLAGS;
    for (uint32_t i = 0; i < old->steps.len && holds_slots(&c->new); i++) {
        const struct instruction *instruction = &old->steps.items[i].instruction;
        listing->flags_passed |= instruction->flags_set;
        if (instruction->flow == FLOW_CALL && (listing->flags_given & ~old->flags_read & FLAG_SCRATCH) &&
            !callee_of(c, old, i).section)
            listing->flags_given &= CONDITION_FLAGS;
    }
    for (size_t i = 0; i < listing->table_targets.len; i++)
        listing->table_flags |=
            flags_read_from(c, listing, listing->table_targets.items[i],
                            (holds_slots(&c->new) ? ALL_FLAGS : CONDITION_FLAGS) & ~listing->table_flags &
                                (listing->flags_read | listing->flags_given | listing->flags_passed),
                            false);
}
