#include "rewrite/verify/snippets.h"

#include "elf/read/exposure.h"

bool take_snippet(const struct side *side, struct section_place *place, uint64_t end,
                  struct relocation_span *relocations, struct located *out)
{
    struct snippet_match match;
    if (!side->target->match_snippet(&match, side, *place, end, *relocations))
        return false;
    *out =
        (struct located){*place,
                         {.length = (uint8_t)match.length, .flow = FLOW_NEXT, .flags_set = match.destroys & ALL_FLAGS},
                         {relocations->items, match.relocation_count}};
    place->offset += match.length;
    relocations->items += match.relocation_count;
    relocations->len -= match.relocation_count;
    return true;
}

struct flag_path {
    uint32_t step;
    unsigned flags;
};

static unsigned flags_read_by_tables(struct comparison *c, struct listing *listing);

/* Which flags the original soon reads from here on, before it sets them. It takes no conditional branch. */
static unsigned flags_read_ahead(const struct comparison *c, struct section_place place)
{
    enum { WINDOW = 16 };
    unsigned read = 0;
    for (unsigned i = 0, unset = ALL_FLAGS; i < WINDOW && unset && is_code_range(&c->old, place, 1); i++) {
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
        if (callee && flags_read_ahead(c, place_of_step(listing, i + 1)))
            callee->exposure |= EXPOSURE_GIVES_FLAGS;
    }
}

static unsigned flags_read_by_step(const struct comparison *c, const struct listing *listing, const struct step *step)
{
    if (step->instruction.flow == FLOW_RETURN && listing->gives_flags)
        return ALL_FLAGS;
    const struct section_place callee = step->instruction.flow == FLOW_CALL
                                            ? callee_of(c, listing->original, step->partner)
                                            : (struct section_place){0};
    return step->instruction.flags_read | (callee.section ? flags_read_ahead(c, callee) : 0);
}

/* Which of the flags some path from `start` reads before it sets them. A callee may leave them as they were. */
static unsigned flags_read_from(struct comparison *c, struct listing *listing, uint32_t start, unsigned flags,
                                bool follows_tables)
{
    VEC(struct flag_path) pending = {0};
    const uint32_t search = ++listing->searches;
    unsigned read = 0;
    for (struct flag_path path = {start, flags};; path = pending.items[--pending.len]) {
        while (is_step(path.step) && path.flags) {
            struct step *step = &listing->steps.items[path.step];
            const unsigned seen = step->search == search ? step->flags_searched : 0;
            path.flags &= ~seen;
            step->search = search;
            step->flags_searched = (seen | path.flags) & ALL_FLAGS;
            read |= path.flags & flags_read_by_step(c, listing, step);
            path.flags &= ~(unsigned)step->instruction.flags_set;
            if (step->target != NO_INDEX && path.flags)
                VEC_PUSH(c->arena, pending, (struct flag_path){step->target, path.flags});
            if (step->instruction.flow == FLOW_JUMP && step->instruction.use == USE_NONE && follows_tables)
                read |= path.flags & flags_read_by_tables(c, listing);
            path.step = falls_through(&step->instruction) ? step_after(listing, path.step) : STEP_END;
        }
        if (!pending.len)
            return read;
    }
}

static unsigned flags_read_by_tables(struct comparison *c, struct listing *listing)
{
    for (; listing->table_targets.len; listing->table_targets.len--)
        listing->table_flags |=
            flags_read_from(c, listing, listing->table_targets.items[listing->table_targets.len - 1], ALL_FLAGS, false);
    return listing->table_flags;
}

static bool has_lowered_rows(struct comparison *c, struct section_place place, const struct snippet_match *match)
{
    const struct row_start *base = frame_at(&c->new_frames, place).parts;
    for (size_t i = 0; base && i <= match->depth_count; i++) {
        const uint64_t depth = i && base->cfa_follows_stack ? match->depths[i - 1].depth : 0;
        const size_t first = i ? match->depths[i - 1].at : 0;
        const size_t end = i < match->depth_count ? match->depths[i].at : match->length;
        const struct frame_state state = frames_look_up(&c->new_frames, place_plus(place, first));
        if (!state.parts || state.parts->rules != base->rules || state.parts->cfa_offset != base->cfa_offset + depth ||
            frame_at(&c->new_frames, place_plus(place, end - 1)).row != state.row)
            return false;
    }
    return true;
}

static bool reads_operand_of(const struct listing *listing, const struct snippet_match *match, uint32_t branch)
{
    const struct instruction *instruction = is_step(branch) ? &listing->steps.items[branch].instruction : NULL;
    return instruction && instruction->flow == (match->place == BEFORE_CALL ? FLOW_CALL : FLOW_JUMP) &&
           listing->side->target->reads_operand_of(
               match, bytes_at(listing->side, place_of_step(listing, branch), instruction->length));
}

static struct snippet_match match_step(const struct listing *listing, uint32_t index)
{
    const struct section_place place = place_of_step(listing, index);
    struct snippet_match match = {0};
    listing->side->target->match_snippet(&match, listing->side, place,
                                         place.offset + listing->steps.items[index].instruction.length,
                                         relocations_of_step(listing, index));
    return match;
}

/* One that reads a branch's target has two. */
bool snippet_has_own_slot(struct comparison *c, const struct listing *listing, uint32_t index)
{
    const struct snippet_match match = match_step(listing, index);
    const uint64_t first = match.slot / sizeof(uint64_t);
    const uint64_t end = first + (match.place >= BEFORE_CALL ? 2 : 1);
    if (!match.slots || strcmp(c->new.symbols[match.slots->symbol].elf.name, c->slots_symbol) != 0 ||
        match.slot % sizeof(uint64_t) || end > c->slot_count)
        return false;
    const size_t known = c->used_slots.len;
    for (uint64_t slot = first; slot < end; slot++)
        map_set(&c->used_slots, slot, 0);
    return c->used_slots.len == known + end - first;
}

bool snippet_is_harmless(struct comparison *c, struct listing *listing, uint32_t index)
{
    const struct section_place place = place_of_step(listing, index);
    const uint32_t next = step_after(listing, index);
    const struct snippet_match match = match_step(listing, index);
    /* Only at an entry and before a call is the red zone known to be free. */
    const bool is_at_entry = index == 0 || (index == 1 && listing->steps.items[0].instruction.is_landing_mark);
    const bool is_in_place =
        match.place == ANYWHERE || (match.place == ON_ENTRY ? is_at_entry : reads_operand_of(listing, &match, next));
    if (listing->table_targets.len)
        flags_read_by_tables(c, listing);
    return is_in_place && (!match.depth_count || has_lowered_rows(c, place, &match)) &&
           !flags_read_from(c, listing, next, match.destroys, true);
}
