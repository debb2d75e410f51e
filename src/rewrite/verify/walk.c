/* Walks the old and the new graph of a rewritten function together, and pairs the instructions that do some work. */
#include "rewrite/verify/walk.h"

#include "rewrite/verify/flags.h"
#include "rewrite/verify/lookups.h"
#include "rewrite/verify/sequences.h"
#include "rewrite/verify/snippets.h"
#include "rewrite/verify/trails.h"

/* Local functions may share a name. Then the cold part is the one that a branch, a pad or a table leads to. */
static const struct cold_part *find_cold_part(struct comparison *c, const struct unit *unit)
{
    const struct listing *new = &unit->walk->new;
    const struct cold_part *part = check_cold_part_named(c, unit);
    for (uint32_t i = 0; i < new->steps.len && !part; i++)
        if (new->steps.items[i].relocation_count)
            part = check_cold_part_at(c, unit, listing_branch_target(new, i));
    const struct checked_fde *fde = frame_at(&c->new_frames, unit->new_start).fde;
    for (size_t i = 0; fde && same_place(fde->start, unit->new_start) && i < fde->sites.len && !part; i++)
        part = check_cold_part_at(c, unit, fde->sites.items[i].pad);
    return part ? part : unit->claimed_part;
}

static bool falls_into_other_code(struct comparison *c, const struct unit *unit)
{
    const struct listing *old = &unit->walk->old;
    uint32_t len = (uint32_t)old->steps.len;
    while (len && old->steps.items[len - 1].instruction.is_nop)
        len--;
    const struct located last = len ? locate(old, len - 1) : (struct located){.instruction.flow = FLOW_NEXT};
    const struct unit *next = check_unit_at(c, place_plus(unit->old_start, unit->old_size));
    if (next && next->is_padding)
        next = check_unit_at(c, place_plus(next->old_start, next->old_size));
    return next && check_runs_on(c, unit, &last);
}

static bool start_walk(struct comparison *c, struct unit *unit)
{
    struct walk *walk = unit->walk = ARENA_NEW(c->arena, struct walk);
    walk->old.side = &c->old;
    walk->new.side = &c->new;
    walk->old.tracepoints = &c->tracepoints[0];
    walk->new.tracepoints = &c->tracepoints[1];
    walk->new.has_snippets = c->options->directory_symbol != NULL;
    walk->new.copies = c->options->callees ? find_copies(c) : NULL;
    walk->new.original = &walk->old;
    walk->old.joins_lookups = walk->new.joins_lookups = c->old.target->match_lookup && !unit->is_rigid;
    walk->edge_rows = map_in(c->arena);
    if (!listing_decode(&walk->old, c->arena, (struct listed_part){unit->old_start, unit->old_size}))
        return check_fail(c, unit, "it has changed, and its old code cannot be decoded");
    if (falls_into_other_code(c, unit))
        return check_fail(c, unit, "it runs on into other code, but one of the two has changed or moved");
    walk->new.steps.cap = walk->old.steps.len + walk->old.steps.len / 8;
    if (!is_code_range(&c->new, unit->new_start, unit->new_size) ||
        !listing_decode(&walk->new, c->arena, (struct listed_part){unit->new_start, unit->new_size}))
        return check_fail(c, unit, "its new code cannot be decoded");
    const struct cold_part *cold = unit->is_rigid ? NULL : find_cold_part(c, unit);
    if (cold && !listing_decode(&walk->new, c->arena, (struct listed_part){cold->start, cold->size}))
        return check_fail(c, unit, "its cold part cannot be decoded");

    const struct unit *next = check_unit_at(c, place_plus(unit->old_start, unit->old_size));
    const bool end_is_own = !next || next->is_padding;
    listing_link(&walk->old, end_is_own);
    listing_link(&walk->new, end_is_own);
    const uint64_t reach = c->old.target->thunk_reach;
    if (cold && reach && c->options->code_span >= reach &&
        (walk->old.flags_read || elf_find_section(&c->old.view, ".note.gnu.property")))
        return check_fail(c, unit, "a thunk between its parts would do harm");
    return !cold || check_home(c, unit, cold->start.section);
}

void walk_pass_through(struct comparison *c, struct walk *walk, uint32_t index)
{
    for (;; index = walk->passing.items[--walk->passing.len]) {
        struct step *step = is_step(index) ? &walk->new.steps.items[index] : NULL;
        if (step && step->onward != index && !step->is_passed) {
            step->is_passed = true;
            if (step->target != NO_INDEX)
                VEC_PUSH(c->arena, walk->passing, step->target);
            if (step->instruction.flow != FLOW_JUMP)
                VEC_PUSH(c->arena, walk->passing, step_after(&walk->new, index));
        }
        if (walk->passing.len == 0)
            return;
    }
}

static bool is_filler(const struct listing *listing, uint32_t index)
{
    return is_step(index) && listing->steps.items[index].instruction.is_filler;
}

bool walk_pair(struct comparison *c, struct walk *walk, uint32_t old, uint32_t new)
{
    walk_pass_through(c, walk, new);
    old = listing_settle(&walk->old, old);
    new = listing_settle(&walk->new, new);
    if (old == STEP_END && is_filler(&walk->new, new))
        return true;
    if (!is_step(old) || !is_step(new))
        return old == new && old != STEP_LOST;
    struct step *step = &walk->new.steps.items[new];
    if (step->partner == NO_INDEX) {
        step->partner = old;
        walk->old.steps.items[old].partner = new;
        VEC_PUSH(c->arena, walk->pending, new);
    }
    return step->partner == old && !step->is_enclosed;
}

static bool same_state(const struct frame_state *a, const struct frame_state *b)
{
    return a->fde == b->fde && a->row == b->row && a->site == b->site;
}

static inline const char *compare_frames_at(struct comparison *c, struct unit *unit, struct section_place old,
                                            struct section_place new)
{
    struct frame_state *checked = unit->walk->checked;
    if (place_within(old, checked[0].start, checked[0].size) && place_within(new, checked[1].start, checked[1].size))
        return NULL;
    const struct frame_state a = frame_at(&c->old_frames, old);
    const struct frame_state b = frame_at(&c->new_frames, new);
    const bool is_known = same_state(&a, &checked[0]) && same_state(&b, &checked[1]);
    checked[0] = a;
    checked[1] = b;
    return is_known ? NULL : check_frame_state(c, unit, a, b);
}

/* A signal finds an instruction by its first byte, and a return address finds its call by the last. */
const char *walk_compare_frames(struct comparison *c, struct unit *unit, const struct located *old,
                                const struct located *new)
{
    /* An FDE may start only after the mark and the nops at an entry. */
    if (old->instruction.is_landing_mark && same_place(old->place, unit->old_start) &&
        !frame_at(&c->old_frames, old->place).fde)
        return NULL;
    const char *what = compare_frames_at(c, unit, old->place, new->place);
    if (!what)
        what = compare_frames_at(c, unit, place_plus(old->place, old->instruction.length - 1U),
                                 place_plus(new->place, new->instruction.length - 1U));
    const struct checked_fde *fde = unit->walk->checked[1].fde;
    if (!what && fde && new->instruction.flow == FLOW_CALL && !unit->is_rigid &&
        !place_within(place_plus(new->place, new->instruction.length), fde->start, fde->size))
        return "the FDE of the return address";
    return what;
}

/* A conditional branch out of the function may become its opposite, which steps over a jump. */
static const char *compare_grown_branch(struct comparison *c, struct unit *unit, uint32_t old, uint32_t new)
{
    struct walk *walk = unit->walk;
    const uint32_t jump = step_after(&walk->new, new);
    struct step *step = is_step(jump) ? &walk->new.steps.items[jump] : NULL;
    if (!step || !step->instruction.is_plain_branch || step->instruction.flow != FLOW_JUMP || step->is_target ||
        step->target != NO_INDEX || step->partner != NO_INDEX ||
        !c->old.target->are_opposite(walk->old.steps.items[old].instruction.condition,
                                     walk->new.steps.items[new].instruction.condition))
        return "the branch";
    step->partner = old;
    const struct located a = locate(&walk->old, old);
    const struct located b = locate(&walk->new, jump);
    if (!a.instruction.is_plain_branch ||
        !check_same_reference(c, unit, check_relative_field(&c->old, &a), check_relative_field(&c->new, &b),
                              ACCESS_JUMP) ||
        !walk_pair(c, walk, step_after(&walk->old, old), walk->new.steps.items[new].target))
        return "a successor of the branch";
    return walk_compare_frames(c, unit, &a, &b);
}

static const char *compare_branches(struct comparison *c, struct unit *unit, uint32_t old, uint32_t new)
{
    struct walk *walk = unit->walk;
    const struct step *a = &walk->old.steps.items[old];
    const struct step *b = &walk->new.steps.items[new];
    if (a->target == NO_INDEX && a->instruction.flow == FLOW_CONDITIONAL && b->instruction.flow == FLOW_CONDITIONAL)
        return compare_grown_branch(c, unit, old, new);
    if (a->target == NO_INDEX || b->target == NO_INDEX)
        return "the branch";
    const bool is_inverted = c->old.target->are_opposite(a->instruction.condition, b->instruction.condition);
    if (!is_inverted && a->instruction.condition != b->instruction.condition)
        return "the condition of the branch";
    const uint32_t after = step_after(&walk->new, new);
    if (!walk_pair(c, walk, a->target, is_inverted ? after : b->target) ||
        !walk_pair(c, walk, step_after(&walk->old, old), is_inverted ? b->target : after))
        return "a successor of the branch";
    return NULL;
}

static const char *compare_steps(struct comparison *c, struct unit *unit, uint32_t old, uint32_t new)
{
    struct walk *walk = unit->walk;
    if (c->options->callees && is_changed_call(walk, old, new))
        return compare_changed_call(c, unit, old, new);
    const struct located a = locate(&walk->old, old);
    const struct located b = locate(&walk->new, new);
    const bool is_branch =
        walk->old.steps.items[old].target != NO_INDEX || walk->new.steps.items[new].target != NO_INDEX;
    const bool is_lookup = walk->old.steps.items[old].is_lookup || walk->new.steps.items[new].is_lookup;
    const char *what = is_branch   ? compare_branches(c, unit, old, new)
                       : is_lookup ? compare_lookups(c, unit, &walk->new, old, new)
                                   : check_instruction(c, unit, &a, &b);
    if (!what)
        what = walk_compare_frames(c, unit, &a, &b);
    if (what || is_branch || a.instruction.flow == FLOW_JUMP || a.instruction.flow == FLOW_RETURN)
        return what;
    what = compare_sequences(&walk->new, old, new);
    if (what)
        return what;

    /* A signal handler or a debugger may step over a trap, unless nothing follows it. */
    const uint32_t after = step_after(&walk->old, old);
    if (a.instruction.flow == FLOW_TRAP && listing_settle(&walk->old, after) == STEP_END &&
        (a.instruction.is_filler || !is_step(step_after(&walk->new, new))))
        return NULL;
    return walk_pair(c, walk, after, step_after(&walk->new, new)) ? NULL : "the successor of the instruction";
}

static bool is_marked(const struct listing *listing, uint32_t index)
{
    return is_step(index) && listing->steps.items[index].instruction.is_landing_mark;
}

void check_walk_from(struct comparison *c, struct unit *unit, const struct claim *claim)
{
    if (unit->has_failed || (!unit->walk && !start_walk(c, unit)))
        return;
    struct walk *walk = unit->walk;
    const uint32_t old = listing_find(&walk->old, claim->old);
    const uint32_t new = listing_find(&walk->new, claim->new);
    if (is_step(old))
        walk->old.steps.items[old].is_target = true;
    const bool is_by_table = claim->access == ACCESS_TABLE || claim->access == ACCESS_POINTER;
    if (follows_flags(c->options) && is_by_table)
        VEC_PUSH(c->arena, walk->new.table_targets, new);
    if (is_step(new)) {
        walk->new.steps.items[new].is_table_target |= is_by_table;
        walk->new.steps.items[new].is_entered |= claim->access == ACCESS_JUMP || claim->access == ACCESS_PAD;
    }
    if (new == NO_INDEX || !walk_pair(c, walk, old, new) ||
        (claim->access != ACCESS_JUMP && is_marked(&walk->old, old) && !is_marked(&walk->new, new))) {
        check_fail_at(c, unit, claim->access == ACCESS_PAD ? "the landing pad" : "a reference to the place", claim->old,
                      "leads elsewhere");
        return;
    }
    while (walk->pending.len) {
        const uint32_t next = walk->pending.items[--walk->pending.len];
        const uint32_t partner = walk->new.steps.items[next].partner;
        const char *what = compare_steps(c, unit, partner, next);
        if (what) {
            check_fail_at(c, unit, what, place_of_step(&walk->old, partner), "differs");
            return;
        }
    }
}

static void note_edge_rows(struct comparison *c, struct walk *walk)
{
    struct listing *old = &walk->old;
    map_set(&walk->edge_rows, pair_key(NO_INDEX, 0), 0);
    for (uint32_t i = 0; i < old->steps.len; i++) {
        const struct step *step = &old->steps.items[i];
        if (step->onward == i && !step->instruction.is_plain_branch)
            continue;
        const uint32_t row = frame_at(&c->old_frames, place_of_step(old, i)).row;
        if (step->target != NO_INDEX)
            map_set(&walk->edge_rows, pair_key(listing_settle(old, step->target), row), 0);
        if (step->instruction.flow != FLOW_JUMP)
            map_set(&walk->edge_rows, pair_key(listing_settle(old, step_after(old, i)), row), 0);
    }
}

/* A jump or a nop changes no register, so it may have the row of where it leads, or of an old branch that led there. */
static bool has_true_row(struct comparison *c, struct walk *walk, uint32_t index)
{
    const struct frame_state state = frame_at(&c->new_frames, place_of_step(&walk->new, index));
    const uint32_t goal = listing_settle(&walk->new, index);
    const uint32_t partner = is_step(goal) ? walk->new.steps.items[goal].partner : goal;
    if (partner == NO_INDEX || partner == STEP_END)
        return true; /* it leads nowhere, so it never runs */
    if (is_step(goal) && state.row == frame_at(&c->new_frames, place_of_step(&walk->new, goal)).row)
        return true;
    if (walk->edge_rows.len == 0)
        note_edge_rows(c, walk);
    return map_has(&walk->edge_rows, pair_key(partner, state.row));
}

static bool fde_fits(struct comparison *c, struct listed_part part)
{
    const struct checked_fde *first = frame_at(&c->new_frames, part.start).fde;
    const struct checked_fde *last = frame_at(&c->new_frames, place_plus(part.start, part.size - 1)).fde;
    return !first == !last && (!first || same_place(first->start, part.start)) &&
           (!last || last->start.offset + last->size == part.start.offset + part.size);
}

static bool jumps_from_own_address(struct comparison *c, const struct unit *unit, uint32_t index)
{
    const struct located at = locate(&unit->walk->old, index);
    const struct field_target field = check_relative_field(&c->old, &at);
    return same_place(field.place, unit->old_start) && !check_is_anchor(c, field.place) &&
           follow_trail(c, (struct trail_start){at.place, at.instruction.relative_at, FROM_CODE}, true).at_jump;
}

static bool finish_old_side(struct comparison *c, struct unit *unit)
{
    const struct walk *walk = unit->walk;
    for (uint32_t i = 0; i < walk->old.steps.len; i++) {
        const struct step *step = &walk->old.steps.items[i];
        if (step->onward == i && step->partner == NO_INDEX && !step->instruction.is_filler)
            return check_fail_at(c, unit, "the instruction", place_of_step(&walk->old, i),
                                 "is reached in no known way, but the function was rewritten");
        /* longjmp comes back to the instruction after a call by an indirect jump. */
        const uint32_t after = step_after(&walk->old, i);
        if (step->instruction.flow == FLOW_CALL && is_marked(&walk->old, after) &&
            !walk->old.steps.items[after].is_target && !is_marked(&walk->new, step_after(&walk->new, step->partner)))
            return check_fail_at(c, unit, "the call", place_of_step(&walk->old, i), "is parted from its landing mark");
        if (step->instruction.use == USE_ADDRESS && jumps_from_own_address(c, unit, i))
            return check_fail_at(c, unit, "the address", place_of_step(&walk->old, i),
                                 "is the base of a computed jump, but the function was rewritten");
    }
    return true;
}

void check_walk_calls(struct comparison *c, const struct unit *unit)
{
    if (unit->walk && !unit->has_failed)
        mark_flag_results(c, &unit->walk->old);
}

void check_walk_finish(struct comparison *c, struct unit *unit)
{
    struct walk *walk = unit->walk;
    if (!walk || unit->has_failed || unit->is_rigid || !finish_old_side(c, unit))
        return;
    const char *harm = c->options->directory_symbol ? judge_snippets(c, unit, &walk->new) : judge_guards(c, unit);
    if (harm)
        check_fail(c, unit, "%s", harm);
    for (uint32_t i = 0; i < walk->new.steps.len && !unit->has_failed; i++) {
        const struct step *step = &walk->new.steps.items[i];
        if (step->onward == i && step->partner == NO_INDEX && !step->instruction.is_filler)
            check_fail(c, unit, "it has gained an instruction that nothing leads to");
        else if (step->is_passed && !has_true_row(c, walk, i))
            check_fail(c, unit, "a jump or a nop has the wrong unwind row");
        else if (c->new.target->is_second_of_pair && (step->is_target || step->is_table_target) &&
                 c->new.target->is_second_of_pair(&c->new, place_of_step(&walk->new, i)))
            check_fail(c, unit, "a label lies within a pair that the linker may relax");
    }
    for (size_t i = 0; i < COUNT_OF(walk->new.parts); i++)
        if (walk->new.parts[i].size && !fde_fits(c, walk->new.parts[i]))
            check_fail(c, unit, "its FDE reaches beyond it");
}

static void visit_pair(const struct comparison *c, struct section_place old, struct section_place new)
{
    c->visit_pair(c->context, &(struct instruction_pair){{old.section, new.section}, {old.offset, new.offset}});
}

void check_visit_pairs(struct comparison *c, const struct unit *unit)
{
    const struct walk *walk = unit->is_rigid ? NULL : unit->walk;
    for (uint32_t i = 0; walk && i < walk->old.steps.len; i++)
        if (walk->old.steps.items[i].partner != NO_INDEX)
            visit_pair(c, place_of_step(&walk->old, i), place_of_step(&walk->new, walk->old.steps.items[i].partner));
    struct instruction instruction;
    for (uint64_t offset = 0; unit->is_rigid && unit->symbol && offset < unit->old_size; offset += instruction.length) {
        const struct section_place place = place_plus(unit->old_start, offset);
        if (!c->old.machine->decode(bytes_at(&c->old, place, unit->old_size - offset), &instruction))
            return;
        visit_pair(c, place, translated(unit, place));
    }
}
