#include "rewrite/verify/listing.h"

#include "base/arith.h"
#include "rewrite/verify/comparison.h"
#include "rewrite/verify/snippets.h"

/* Each round finds the conditional branches whose two ways meet once those of the last round are gone. */
enum { MAX_MERGING_ROUNDS = 8, USUAL_INSTRUCTION_LENGTH = 4 };

/* Like check_take_instruction. A packed lookup is one only in the original. */
static bool take_lookup(const struct listing *listing, struct section_place *place, uint64_t end,
                        struct relocation_span *relocations, struct located *out)
{
    struct lookup_match match;
    if (!listing->side->target->match_lookup(&match, listing->side, *place, end) ||
        !match.new_table.section != !listing->original)
        return false;
    *out = (struct located){*place, {.length = (uint8_t)match.length}, {relocations->items, 0}};
    for (struct located part; place->offset < out->place.offset + match.length &&
                              check_take_instruction(listing->side, place, end, relocations, &part);) {
        const unsigned read = part.instruction.flags_read & ~(unsigned)out->instruction.flags_set;
        out->instruction.flags_read = (out->instruction.flags_read | read) & ALL_FLAGS;
        out->instruction.flags_set = (out->instruction.flags_set | part.instruction.flags_set) & ALL_FLAGS;
        out->relocations.len += part.relocations.len;
    }
    return true;
}

static bool take_copy(const struct listing *listing, struct section_place *place, uint64_t end,
                      struct relocation_span *relocations, struct located *out)
{
    const uint32_t length = map_get(listing->copies, place_key(*place));
    if (length > end - place->offset)
        return false;
    *out = (struct located){*place, {.length = (uint8_t)length}, side_relocations_in(listing->side, *place, length)};
    place->offset += length;
    *relocations =
        (struct relocation_span){VEC_AT(*relocations, out->relocations.len), relocations->len - out->relocations.len};
    return true;
}

bool listing_decode(struct listing *listing, struct arena *arena, struct listed_part part)
{
    const bool is_hot = listing->hot_len == 0;
    listing->parts[!is_hot] = part;
    const struct side_relocation *all = listing->side->sections[part.start.section].relocations.items;
    struct relocation_span relocations = side_relocations_in(listing->side, part.start, part.size);
    const uint64_t end = part.start.offset + part.size;
    if (is_hot) {
        listing->steps.cap = (size_t)max_u64(part.size / USUAL_INSTRUCTION_LENGTH + 1, listing->steps.cap);
        listing->steps.items = arena_alloc_raw(arena, listing->steps.cap, sizeof(struct step));
    }
    for (struct section_place place = part.start; place.offset < end;) {
        struct located at;
        const bool is_snippet = listing->has_snippets && take_snippet(listing->side, &place, end, &relocations, &at);
        const bool is_copy = listing->copies && take_copy(listing, &place, end, &relocations, &at);
        const bool is_lookup =
            !is_snippet && !is_copy && listing->joins_lookups && take_lookup(listing, &place, end, &relocations, &at);
        if (!is_snippet && !is_copy && !is_lookup &&
            !check_take_instruction(listing->side, &place, end, &relocations, &at))
            return false;
        if (at.relocations.len > UINT8_MAX)
            return false;
        VEC_RESERVE(arena, listing->steps, 1);
        struct step *step = &listing->steps.items[listing->steps.len];
        /* Field by field, since compilers build a literal on the stack, and the copy then waits for it. */
        memset(step, 0, sizeof *step);
        step->offset = (uint32_t)at.place.offset;
        step->first_relocation = at.relocations.len ? (uint32_t)(at.relocations.items - all) : 0;
        step->target = step->partner = NO_INDEX;
        step->onward = (uint32_t)listing->steps.len++;
        step->relocation_count = (uint8_t)at.relocations.len;
        step->is_snippet = is_snippet;
        step->is_lookup = is_lookup;
        step->is_copy = is_copy;
        step->instruction = at.instruction;
        listing->flags_read |= at.instruction.flags_read;
    }
    if (is_hot)
        listing->hot_len = (uint32_t)listing->steps.len;
    return part.size > 0;
}

struct section_place listing_branch_target(const struct listing *listing, uint32_t index)
{
    const struct step *step = &listing->steps.items[index];
    if (!step->instruction.is_plain_branch)
        return (struct section_place){0};
    const struct located at = {place_of_step(listing, index), step->instruction, relocations_of_step(listing, index)};
    const struct field_target field = check_relative_field(listing->side, &at);
    const bool is_fixed = field.relocation
                              ? at.relocations.len == 1 && binds_to_place(listing->side, field.relocation->symbol)
                              : at.relocations.len == 0;
    return is_fixed ? field.place : (struct section_place){0};
}

uint32_t listing_find(const struct listing *listing, struct section_place place)
{
    const struct listed_part *hot = &listing->parts[0];
    const bool is_cold = place_within(place, listing->parts[1].start, listing->parts[1].size);
    if (!is_cold && !place_within(place, hot->start, hot->size))
        return same_place(place, place_plus(hot->start, hot->size)) ? STEP_END : NO_INDEX;
    const size_t end = is_cold ? listing->steps.len : listing->hot_len;
    size_t found = is_cold ? listing->hot_len : 0;
    BISECT(found, end, listing->steps.items[found].offset < place.offset);
    return found < end && listing->steps.items[found].offset == place.offset ? (uint32_t)found : STEP_LOST;
}

uint32_t listing_settle(struct listing *listing, uint32_t index)
{
    struct step *steps = listing->steps.items;
    uint32_t last = index;
    for (; is_step(last) && steps[last].onward != last && !steps[last].is_on_path; last = steps[last].onward)
        steps[last].is_on_path = true;
    if (is_step(last) && steps[last].is_on_path)
        last = STEP_SPIN;
    while (is_step(index) && steps[index].is_on_path) {
        const uint32_t next = steps[index].onward;
        steps[index].is_on_path = false;
        steps[index].onward = last;
        index = next;
    }
    return last;
}

static bool merge_idle_branches(struct listing *listing)
{
    bool has_merged = false;
    for (uint32_t i = (uint32_t)listing->steps.len; i-- > 0;) {
        struct step *step = &listing->steps.items[i];
        if (step->target == NO_INDEX || step->onward != i)
            continue;
        const uint32_t taken = listing_settle(listing, step->target);
        if (taken == listing_settle(listing, step_after(listing, i))) {
            step->onward = taken == i ? STEP_SPIN : taken;
            has_merged = true;
        }
    }
    return has_merged;
}

void listing_link(struct listing *listing, bool end_is_own)
{
    for (uint32_t i = 0; i < listing->steps.len; i++) {
        struct step *step = &listing->steps.items[i];
        if (step->is_snippet || (step->instruction.is_nop && !step->relocation_count &&
                                 !map_has(listing->tracepoints, place_key(place_of_step(listing, i)))))
            step->onward = step_after(listing, i);
        if (!step->instruction.is_plain_branch)
            continue;
        const uint32_t target = listing_find(listing, listing_branch_target(listing, i));
        if (target == NO_INDEX || (target == STEP_END && !end_is_own))
            continue;
        step->target = target;
        if (is_step(target))
            listing->steps.items[target].is_target = true;
        if (step->instruction.flow == FLOW_JUMP)
            step->onward = target == i ? STEP_SPIN : target;
    }
    for (int round = 0; round < MAX_MERGING_ROUNDS && merge_idle_branches(listing); round++)
        continue;
}
