/*
 * A call may have become a copy of its callee's leaf, or a guard. Where the guard fails, the same call must follow.
 * Where it holds, the target is known, so a direct call or a copy will do, but nothing else may lead there.
 */
#include "rewrite/verify/flags.h"
#include "rewrite/verify/walk.h"

static const struct leaf *leaf_of(const struct callee *callee)
{
    return callee ? callee->leaf : NULL;
}

static const struct leaf *leaf_of_symbol(const struct comparison *c, uint32_t index)
{
    const struct side_symbol *symbol = &c->new.symbols[index];
    const struct leaf *leaf =
        symbol->elf.binding == STB_LOCAL ? NULL : leaf_of(callee_named(c->options->callees, symbol->elf.name));
    if (leaf || symbol->identity >= c->old.symbol_count || symbol->elf.type != STT_FUNC)
        return leaf;
    const struct section_place place = place_of_symbol(&c->old, symbol->identity);
    return leaf_of(callee_at(c->options->callees, place.section, place.offset));
}

/* Each starts with a relocation that writes nothing, and names its function. That keeps alive what the call did. */
const struct map *find_copies(struct comparison *c)
{
    if (c->copy_lengths.arena)
        return &c->copy_lengths;
    c->copy_lengths = map_in(c->arena);
    c->copy_symbols = map_in(c->arena);
    for (uint32_t i = 1; i < c->new.section_count; i++) {
        const struct relocation_span ties = c->new.sections[i].ties;
        for (const struct side_relocation *tie = ties.items; tie < VEC_END(ties); tie++) {
            const struct section_place place = {i, tie->offset};
            const struct leaf *leaf = leaf_of_symbol(c, tie->symbol);
            if (leaf && is_code_range(&c->new, place, leaf->code.len) &&
                same_bytes(bytes_at(&c->new, place, leaf->code.len), leaf->code)) {
                map_set(&c->copy_lengths, place_key(place), (uint32_t)leaf->code.len);
                map_set(&c->copy_symbols, place_key(place), tie->symbol);
            }
        }
    }
    return &c->copy_lengths;
}

bool is_changed_call(const struct walk *walk, uint32_t old, uint32_t new)
{
    const struct instruction *call = &walk->old.steps.items[old].instruction;
    const struct step *step = &walk->new.steps.items[new];
    return step->is_copy || ((call->flow == FLOW_CALL || call->flow == FLOW_JUMP) && !is_direct(call) &&
                             step->instruction.flow == FLOW_NEXT);
}

/* Makes the step a part of the old call that can be reached in no other way. */
static bool enclose(struct walk *walk, uint32_t old, uint32_t new)
{
    struct step *step = is_step(new) ? &walk->new.steps.items[new] : NULL;
    if (!step || step->partner != NO_INDEX)
        return false;
    step->partner = old;
    step->is_enclosed = true;
    return true;
}

/* A fault or a signal at any of its bytes must unwind as from the call. */
static const char *compare_all_frames(struct comparison *c, struct unit *unit, const struct located *call, uint32_t new)
{
    const struct located whole = locate(&unit->walk->new, new);
    const char *what = walk_compare_frames(c, unit, call, &whole);
    for (size_t i = 1; !what && i + 1 < whole.instruction.length; i++)
        what = walk_compare_frames(c, unit, call, &(struct located){place_plus(whole.place, i), {.length = 1}});
    return what;
}

static const char *go_on_after(struct comparison *c, struct unit *unit, uint32_t old, uint32_t new)
{
    struct walk *walk = unit->walk;
    return walk_pair(c, walk, step_after(&walk->old, old), step_after(&walk->new, new)) ? NULL
                                                                                        : "the successor of the call";
}

static const char *compare_copy(struct comparison *c, struct unit *unit, uint32_t old, uint32_t new,
                                const struct leaf *leaf)
{
    struct walk *walk = unit->walk;
    const struct located call = locate(&walk->old, old);
    const struct located copy = locate(&walk->new, new);
    if (!leaf || !same_bytes(bytes_at(&c->new, copy.place, copy.instruction.length), leaf->code) ||
        copy.relocations.len != leaf->relocation_count)
        return "the copy of the callee";
    for (size_t i = 0; i < leaf->relocation_count; i++) {
        const struct side_relocation *relocation = &copy.relocations.items[i];
        const struct elf_symbol *symbol = &c->new.symbols[relocation->symbol].elf;
        const struct named_relocation *named = &leaf->relocations[i];
        if (relocation->offset - copy.place.offset != named->offset || relocation->type != named->type ||
            relocation->addend != named->addend || symbol->binding == STB_LOCAL ||
            strcmp(symbol->name, named->symbol) != 0)
            return "a relocation in the copy of the callee";
    }
    const char *what = compare_all_frames(c, unit, &call, new);
    if (what || call.instruction.flow == FLOW_CALL)
        return what ? what : go_on_after(c, unit, old, new);
    const uint32_t last = step_after(&walk->new, new);
    if (!enclose(walk, old, last) ||
        c->new.target->calling_step(
            bytes_at(&c->new, place_of_step(&walk->new, last), walk->new.steps.items[last].instruction.length),
            &(struct operation){0}) != CALLING_RETURN)
        return "the return after the copy of the callee";
    return compare_all_frames(c, unit, &call, last);
}

/* The leaf that the original's call is sure to reach, if it is that of the symbol which the copy names. */
static const struct leaf *leaf_called_by(const struct comparison *c, const struct located *call, uint32_t symbol)
{
    const struct instruction *instruction = &call->instruction;
    const uint32_t identity = c->new.symbols[symbol].identity;
    const struct field_target field = check_relative_field(&c->old, call);
    if ((instruction->flow != FLOW_CALL && instruction->flow != FLOW_JUMP) || !instruction->use ||
        identity >= c->old.symbol_count || call->relocations.len != (field.relocation != NULL))
        return NULL;
    if (!field.relocation || binds_to_place(&c->old, field.relocation->symbol))
        return is_direct(instruction) && same_place(field.place, place_of_symbol(&c->old, identity))
                   ? leaf_of(callee_at(c->options->callees, field.place.section, field.place.offset))
                   : NULL;
    const bool reaches_entry =
        field.relocation->kind == (is_direct(instruction) ? RELOCATION_RELATIVE : RELOCATION_INDIRECT) &&
        field.relocation->addend + instruction->relative_bias == 0;
    return reaches_entry && field.relocation->symbol == identity && identity >= c->old.local_count
               ? leaf_of(callee_named(c->options->callees, c->old.symbols[identity].elf.name))
               : NULL;
}

/* What follows a guard that has found the target to be `symbol`. */
static const char *compare_guarded(struct comparison *c, struct unit *unit, uint32_t old, uint32_t new, uint32_t symbol)
{
    struct walk *walk = unit->walk;
    walk_pass_through(c, walk, new);
    new = listing_settle(&walk->new, new);
    if (!enclose(walk, old, new))
        return "what a guard leads to";
    if (walk->new.steps.items[new].is_copy)
        return compare_copy(c, unit, old, new,
                            leaf_of(callee_named(c->options->callees, c->new.symbols[symbol].elf.name)));
    const struct located call = locate(&walk->old, old);
    const struct located direct = locate(&walk->new, new);
    const struct side_relocation *field = check_relative_field(&c->new, &direct).relocation;
    if (direct.instruction.flow != call.instruction.flow || !is_direct(&direct.instruction) || !field ||
        direct.relocations.len != 1 || field->kind != RELOCATION_RELATIVE || field->symbol != symbol ||
        field->addend + direct.instruction.relative_bias || !c->new.target->fills_field(&direct.instruction, field))
        return "the call after a guard";
    const char *what = compare_all_frames(c, unit, &call, new);
    return what || call.instruction.flow == FLOW_JUMP ? what : go_on_after(c, unit, old, new);
}

/* Returns the symbol that it compares with, or 0. */
static uint32_t match_whole_guard(struct comparison *c, struct unit *unit, struct guard_match *match,
                                  const struct located *call, struct section_place place)
{
    enum { LONGEST_GUARD = 32 };
    const struct bytes section = c->new.sections[place.section].bytes;
    if (!c->new.target->match_guard(match, bytes_at(&c->new, place, section.len - place.offset), place.offset,
                                    side_relocations_in(&c->new, place, LONGEST_GUARD),
                                    bytes_at(&c->old, call->place, call->instruction.length)))
        return 0;
    const struct relocation_span fields = side_relocations_in(&c->new, place, match->length);
    const uint32_t symbol = fields.items[0].symbol;
    if (fields.len != match->field_count + call->relocations.len || call->relocations.len > !match->is_absolute ||
        fields.items[match->field_count - 1].symbol != symbol || symbol < c->new.local_count ||
        !callee_named(c->options->callees, c->new.symbols[symbol].elf.name) ||
        (match->is_absolute && !c->options->callees->have_small_addresses))
        return 0;
    if (!call->relocations.len)
        return call->instruction.use ? 0 : symbol;
    const struct side_relocation *old = call->relocations.items;
    const struct side_relocation *new = &fields.items[match->field_count];
    return (old->kind == RELOCATION_ABSOLUTE || old->kind == RELOCATION_RELATIVE) &&
                   call->place.offset + call->instruction.length - old->offset ==
                       place.offset + match->length -
                           new->offset &&check_same_code_relocation(c, unit, call->place.section, old, new)
               ? symbol
               : 0;
}

const char *compare_changed_call(struct comparison *c, struct unit *unit, uint32_t old, uint32_t new)
{
    struct walk *walk = unit->walk;
    const struct located call = locate(&walk->old, old);
    const struct section_place start = place_of_step(&walk->new, new);
    if (walk->new.steps.items[new].is_copy)
        return compare_copy(c, unit, old, new, leaf_called_by(c, &call, map_get(&c->copy_symbols, place_key(start))));
    struct guard_match match;
    const uint32_t symbol = match_whole_guard(c, unit, &match, &call, start);
    const char *what = symbol ? compare_all_frames(c, unit, &call, new) : "the guard of the call";
    while (!what && place_within(place_of_step(&walk->new, new), start, match.length)) {
        new = step_after(&walk->new, new);
        what = enclose(walk, old, new) ? compare_all_frames(c, unit, &call, new) : "the guard of the call";
    }
    if (what)
        return what;
    const struct step *branch = &walk->new.steps.items[new];
    const bool is_inverted = c->new.target->are_opposite(branch->instruction.condition, match.if_unequal);
    const uint32_t after = step_after(&walk->new, new);
    if (branch->target == NO_INDEX || branch->onward != new ||
        (!is_inverted && branch->instruction.condition != match.if_unequal) ||
        !walk_pair(c, walk, old, is_inverted ? after : branch->target))
        return "the branch of a guard";
    VEC_PUSH(c->arena, walk->guards, (struct walked_guard){new, match.destroys});
    return compare_guarded(c, unit, old, is_inverted ? branch->target : after, symbol);
}

const char *judge_guards(struct comparison *c, const struct unit *unit)
{
    struct walk *walk = unit->walk;
    if (walk->guards.len)
        find_flags_in_use(c, unit, &walk->new);
    for (const struct walked_guard *guard = walk->guards.items; guard < VEC_END(walk->guards); guard++)
        if (flags_read_from(c, &walk->new, walk->new.steps.items[guard->branch].target, guard->destroys, true) ||
            flags_read_from(c, &walk->new, step_after(&walk->new, guard->branch), guard->destroys, true))
            return "a guard would change the program's flags or its registers";
    return NULL;
}
