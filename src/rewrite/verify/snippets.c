#include "rewrite/verify/snippets.h"

#include "rewrite/verify/flags.h"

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
    relocations->items = VEC_AT(*relocations, match.relocation_count);
    relocations->len -= match.relocation_count;
    return true;
}

static bool has_lowered_rows(struct comparison *c, struct section_place place, const struct snippet_match *match)
{
    const struct row_start *base = frame_at(&c->new_frames, place).parts;
    for (size_t i = 0; base && i <= match->depth_count; i++) {
        const uint64_t depth = i && base->cfa_follows_stack ? match->depths[i - 1].depth : 0;
        const size_t first = i ? match->depths[i - 1].at : 0;
        const size_t end = i < match->depth_count ? match->depths[i].at : match->length;
        if (first == end)
            break;
        const struct frame_state state = frames_look_up(&c->new_frames, place_plus(place, first));
        if (!state.parts || state.parts->rules != base->rules || state.parts->cfa_offset != base->cfa_offset + depth ||
            state.parts->spills_link !=
                (base->spills_link || (i && match->depths[i - 1].spills_link && !base->saves_link)) ||
            frame_at(&c->new_frames, place_plus(place, end - 1)).row != state.row)
            return false;
    }
    return true;
}

static bool reads_operand_of(const struct listing *listing, const struct snippet_match *match, uint32_t branch)
{
    const struct instruction *instruction = is_step(branch) ? &listing->steps.items[branch].instruction : NULL;
    return instruction && (instruction->flow == FLOW_CALL || instruction->flow == FLOW_JUMP) &&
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

/* It is known to be only on entry, right after a call, and right before one. */
static bool is_red_zone_free(const struct listing *listing, uint32_t index, const struct snippet_match *match)
{
    const struct step *steps = listing->steps.items;
    if (match->operand.len)
        return is_step(step_after(listing, index)) && steps[index + 1].instruction.flow == FLOW_CALL;
    for (; !steps[index].is_target && !steps[index].is_table_target && !steps[index].is_entered; index--) {
        if (index == 0 || steps[index - 1].instruction.flow == FLOW_CALL)
            return true;
        if (!steps[index - 1].instruction.is_landing_mark && !steps[index - 1].instruction.is_nop)
            break;
    }
    return index == 0 && !steps[0].is_target;
}

static bool is_harmless(struct comparison *c, struct listing *listing, uint32_t index,
                        const struct snippet_match *match)
{
    const uint32_t next = step_after(listing, index);
    const unsigned may_be_read = listing->flags_read | listing->flags_given | listing->flags_passed;
    return (!match->operand.len || reads_operand_of(listing, match, next)) &&
           (!match->uses_red_zone || is_red_zone_free(listing, index, match)) &&
           (!match->depth_count || has_lowered_rows(c, place_of_step(listing, index), match)) &&
           !flags_read_from(c, listing, next, match->destroys & may_be_read, true);
}

/* A function has one entry, which is its own, and each of its slots has one snippet. */
struct slot_use {
    uint64_t entry;
    bool *is_used;
};

static bool names(const struct comparison *c, const struct side_relocation *field, const char *name)
{
    return name && strcmp(c->new.symbols[field->symbol].elf.name, name) == 0;
}

static bool has_own_entry(struct comparison *c, const struct unit *unit, struct slot_use *use,
                          const struct snippet_match *match)
{
    const struct check_options *options = c->options;
    const uint64_t size = options->slots_symbol ? 1 : sizeof(uint64_t);
    size_t entry = match->directory ? (size_t)(match->entry / size) : 0;
    if (!match->directory)
        BISECT(entry, options->entry_count,
               options->first_slots[entry + 1] * sizeof(uint64_t) <=
                   (match->base ? match->base->addend : (uint64_t)match->slot));
    if (match->entry % size || entry >= options->entry_count ||
        (match->directory && !names(c, match->directory, options->directory_symbol)))
        return false;
    if (!use->is_used && map_intern(&c->used_entries, entry, unit->symbol) == unit->symbol)
        *use = (struct slot_use){
            entry, ARENA_ARRAY(c->arena, bool, options->first_slots[entry + 1] - options->first_slots[entry] + 1)};
    return use->is_used && use->entry == entry;
}

static bool has_own_slots(const struct comparison *c, const struct slot_use *use, const struct snippet_match *match)
{
    const uint32_t *range = c->options->first_slots + use->entry;
    const uint64_t first = (uint64_t)match->slot / sizeof(uint64_t) - (match->slots ? range[0] : 0);
    if (!use->is_used || (match->slots && !names(c, match->slots, c->options->slots_symbol)) ||
        match->slot % (int64_t)sizeof(uint64_t) || first >= range[1] - range[0] ||
        first + match->slot_count > range[1] - range[0] || memchr(use->is_used + first, true, match->slot_count))
        return false;
    memset(use->is_used + first, true, match->slot_count);
    return true;
}

/* Whether a jump in one of its fragments may lead to a label of the function. */
static bool shares_tables(struct comparison *c, const struct unit *unit)
{
    for (const struct unit *part = c->units.items; part < VEC_END(c->units) && !c->has_listed_fragments; part++) {
        struct instruction at;
        for (uint64_t offset = 0; offset < part->old_size && (offset || check_is_fragment(c, part));
             offset += at.length) {
            if (!c->old.machine->decode(bytes_at(&c->old, place_plus(part->old_start, offset), part->old_size - offset),
                                        &at) ||
                (at.flow == FLOW_JUMP && at.use == USE_NONE)) {
                VEC_PUSH(c->arena, c->dispatching_fragments, c->old.symbols[part->symbol].elf.name);
                break;
            }
        }
    }
    c->has_listed_fragments = true;
    for (size_t i = 0; i < c->dispatching_fragments.len; i++) {
        struct str name = str_of(c->dispatching_fragments.items[i]);
        if (take_text(&name, c->old.symbols[unit->symbol].elf.name) && str_starts_with(name, ".cold"))
            return true;
    }
    return check_is_fragment(c, unit);
}

/* Marks the steps from `index` on that the scratch register reaches without the slots. Returns whether a dispatch is
 * one. */
static bool spread_lack(struct comparison *c, struct listing *listing, uint32_t index,
                        const struct snippet_match *matches)
{
    struct index_vec pending = {0};
    bool reaches_dispatch = false;
    for (;; index = pending.items[--pending.len]) {
        while (is_step(index) && !listing->steps.items[index].lacks_slots) {
            struct step *step = &listing->steps.items[index];
            step->lacks_slots = true;
            if (step->is_snippet && (step->instruction.flags_set & FLAG_SCRATCH) && matches[step->partner].leaves_slots)
                break;
            if (step->target != NO_INDEX)
                VEC_PUSH(c->arena, pending, step->target);
            reaches_dispatch |= step->instruction.flow == FLOW_JUMP && step->instruction.use == USE_NONE;
            index =
                falls_through(&step->instruction) || (step->instruction.flow == FLOW_TRAP && step->partner != NO_INDEX)
                    ? step_after(listing, index)
                    : STEP_END;
        }
        if (!pending.len)
            return reaches_dispatch;
    }
}

static void find_lack_of_slots(struct comparison *c, const struct unit *unit, struct listing *listing,
                               const struct snippet_match *matches, bool has_tables)
{
    bool tables_lack = has_tables && shares_tables(c, unit);
    for (uint32_t i = 0; i < listing->steps.len; i++) {
        const struct step *step = &listing->steps.items[i];
        const bool is_lost =
            (step->instruction.flags_set & FLAG_SCRATCH) && !(step->is_snippet && matches[step->partner].leaves_slots);
        if (i == 0 || step->is_entered)
            tables_lack |= spread_lack(c, listing, i, matches);
        if (is_lost || step->instruction.flow == FLOW_CALL)
            tables_lack |= spread_lack(c, listing, step_after(listing, i), matches);
    }
    for (uint32_t i = 0; i < listing->steps.len && has_tables && tables_lack; i++)
        if (listing->steps.items[i].is_table_target)
            spread_lack(c, listing, i, matches);
}

const char *judge_snippets(struct comparison *c, const struct unit *unit, struct listing *listing)
{
    static const char *const stray = "a counter would count outside its own slot";
    find_flags_in_use(c, unit, listing);
    struct slot_use use = {0};
    c->matches.len = 0;
    for (uint32_t i = 0; i < listing->steps.len; i++) {
        if (!listing->steps.items[i].is_snippet)
            continue;
        listing->steps.items[i].partner = (uint32_t)c->matches.len;
        VEC_PUSH(c->arena, c->matches, match_step(listing, i));
        const struct snippet_match *match = VEC_END(c->matches) - 1;
        if (!is_harmless(c, listing, i, match))
            return "a counter would change the program's flags, its registers, its stack or the way it unwinds";
        if ((match->directory || ((match->slots || match->base) && !use.is_used)) &&
            !has_own_entry(c, unit, &use, match))
            return stray;
        if (match->base && (!names(c, match->base, c->options->slots_symbol) ||
                            match->base->addend != c->options->first_slots[use.entry] * sizeof(uint64_t)))
            return stray;
    }
    if (holds_slots(&c->new))
        find_lack_of_slots(c, unit, listing, c->matches.items, listing->table_targets.len > 0);
    for (const struct step *step = listing->steps.items; step < VEC_END(listing->steps); step++) {
        const struct snippet_match *match = step->is_snippet ? &c->matches.items[step->partner] : NULL;
        if (match &&
            ((match->needs_slots && step->lacks_slots) || (match->slot_count && !has_own_slots(c, &use, match))))
            return stray;
    }
    return NULL;
}
