/* Compares one instruction, relocation or unwind state with another. What they name is left as a claim. */
#include "rewrite/verify/comparison.h"

bool check_take_instruction(const struct side *side, struct section_place *place, uint64_t end,
                            struct relocation_span *relocations, struct located *out)
{
    if (!side->machine->decode(bytes_at(side, *place, end - place->offset), &out->instruction))
        return false;
    out->place = *place;
    place->offset += out->instruction.length;
    out->relocations = (struct relocation_span){relocations->items, 0};
    for (; relocations->len && relocations->items->offset < place->offset; relocations->items++, relocations->len--) {
        if (relocations->items->offset + relocations->items->size > place->offset)
            return false;
        out->relocations.len++;
    }
    return true;
}

struct field_target check_relative_field(const struct side *side, const struct located *at)
{
    const struct instruction *instruction = &at->instruction;
    for (size_t i = 0; i < at->relocations.len; i++) {
        const struct side_relocation *relocation = &at->relocations.items[i];
        if (relocation->offset != at->place.offset + instruction->relative_at)
            continue;
        const bool is_relative =
            relocation->kind == RELOCATION_RELATIVE && side->target->fills_field(instruction, relocation);
        return (struct field_target){relocation,
                                     is_relative ? place_plus(place_named(side, relocation), instruction->relative_bias)
                                                 : (struct section_place){0}};
    }
    return (struct field_target){NULL, place_plus(at->place, (uint64_t)instruction->distance)};
}

static bool names_a_place(const struct side *side, struct field_target reference)
{
    return reference.place.section && (!reference.relocation || binds_to_place(side, reference.relocation->symbol));
}

/* A reference whose place is 0 uses only its symbol, as one through the GOT does. */
bool check_same_reference(struct comparison *c, struct unit *source, struct field_target old, struct field_target new,
                          enum access access)
{
    if (old.relocation && new.relocation && old.relocation->type != new.relocation->type)
        return false;
    if (names_a_place(&c->old, old) && elf_is_code(&c->old.view, old.place.section)) {
        add_claim(c, source, old.place, new.place, access);
        return names_a_place(&c->new, new);
    }
    if (!old.relocation || !new.relocation || old.relocation->addend != new.relocation->addend ||
        old.relocation->symbol != c->new.symbols[new.relocation->symbol].identity)
        return false;
    const struct section_place symbol = place_of_symbol(&c->old, old.relocation->symbol);
    if (!elf_is_code(&c->old.view, symbol.section))
        return true;
    if (old.place.section)
        add_claim(c, source, old.place, new.place, access);
    else
        add_claim(c, source, symbol, place_of_symbol(&c->new, new.relocation->symbol), ACCESS_ADDRESS);
    return true;
}

static enum access access_of(enum address_use use)
{
    return use == USE_JUMP     ? ACCESS_JUMP
           : use == USE_CALL   ? ACCESS_CALL
           : use == USE_ACCESS ? ACCESS_BYTES
                               : ACCESS_ADDRESS;
}

static struct field_target reference_in_code(const struct side *side, const struct side_relocation *relocation,
                                             uint8_t bias)
{
    const bool names_place = relocation->kind == RELOCATION_ABSOLUTE || relocation->kind == RELOCATION_RELATIVE;
    return (struct field_target){relocation, names_place ? place_plus(place_named(side, relocation), bias)
                                                         : (struct section_place){0}};
}

static bool is_followed_in_table(const struct side *side, uint32_t section, const struct side_relocation *relocation)
{
    const struct relocation_span all = side->sections[section].relocations;
    return relocation + 1 < VEC_END(all) && relocation[1].position == relocation->position + 1;
}

bool check_same_code_relocation(struct comparison *c, struct unit *source, uint32_t section,
                                const struct side_relocation *old, const struct side_relocation *new)
{
    const struct relocation_use field = c->old.target->use_of_relocation(c->old.sections[section].bytes, old);
    return check_same_reference(c, source, reference_in_code(&c->old, old, field.bias),
                                reference_in_code(&c->new, new, field.bias), access_of(field.use));
}

/* The place from which a constant gives the distance to the GOT. */
static struct section_place anchor_of(uint32_t section, const struct side_relocation *relocation)
{
    return (struct section_place){section, relocation->offset - relocation->addend};
}

bool check_is_anchor(const struct comparison *c, struct section_place place)
{
    enum { REACH = 512 };
    const struct relocation_span near = side_relocations_in(&c->old, place, REACH);
    for (size_t i = 0; i < near.len; i++)
        if (near.items[i].kind == RELOCATION_GOT && near.items[i].size == sizeof(uint64_t) &&
            same_place(anchor_of(place.section, &near.items[i]), place))
            return true;
    return false;
}

/* An anchor may go anywhere, so long as the constant and the code that takes its address agree on where. */
static bool same_anchor(struct comparison *c, struct section_place old, struct section_place new)
{
    return new.offset < NO_INDEX &&map_intern(&c->anchors[0], place_key(old), new.section) ==
           new.section &&map_intern(&c->anchors[1], place_key(old), (uint32_t)new.offset) == new.offset;
}

/* `old_field` and `new_field` are the relocations of the PC-relative field, if any. */
static bool same_other_relocations(struct comparison *c, struct unit *unit, const struct located *old,
                                   const struct located *new, const struct side_relocation *old_field,
                                   const struct side_relocation *new_field)
{
    if (old->relocations.len - (old_field != NULL) != new->relocations.len - (new_field != NULL))
        return false;
    for (size_t i = 0, j = 0; i < old->relocations.len; i++) {
        const struct side_relocation *a = &old->relocations.items[i];
        if (a == old_field)
            continue;
        j += new_field && &new->relocations.items[j] == new_field;
        const struct side_relocation *b = &new->relocations.items[j++];
        if (old->instruction.is_plain_branch || a->offset - old->place.offset != b->offset - new->place.offset)
            return false;
        if (a->kind == RELOCATION_GOT && a->type == b->type && a->symbol == c->new.symbols[b->symbol].identity) {
            if (!same_anchor(c, anchor_of(old->place.section, a), anchor_of(new->place.section, b)))
                return false;
            continue;
        }
        /* Any other that counts from its own place is a distance from somewhere that nothing names. */
        if (c->old.machine->relocation_type(a->type).from_field)
            add_claim(c, unit, old->place, new->place, ACCESS_BYTES);
        if (!check_same_code_relocation(c, unit, old->place.section, a, b))
            return false;
    }
    return true;
}

static bool same_operation(const struct comparison *c, const struct located *old, const struct located *new)
{
    const struct instruction *a = &old->instruction;
    const struct instruction *b = &new->instruction;
    if (a->is_plain_branch || b->is_plain_branch)
        return a->is_plain_branch == b->is_plain_branch && a->condition == b->condition;
    return a->length == b->length &&
           c->old.target->differ_only_in_field(a, bytes_at(&c->old, old->place, a->length).data,
                                               bytes_at(&c->new, new->place, b->length).data);
}

const char *check_instruction(struct comparison *c, struct unit *unit, const struct located *old,
                              const struct located *new)
{
    if (!same_operation(c, old, new) ||
        (old->instruction.takes_page && !old->relocations.len && !c->keeps_layout[old->place.section]))
        return "the instruction";
    struct field_target a = {0};
    struct field_target b = {0};
    if (old->instruction.use) {
        a = check_relative_field(&c->old, old);
        b = check_relative_field(&c->new, new);
        if (old->instruction.use == USE_ADDRESS && !old->relocations.len && !new->relocations.len &&
            place_within(a.place, unit->old_start, unit->old_size) && check_is_anchor(c, a.place))
            return same_anchor(c, a.place, b.place) ? NULL : "the base of the GOT";
        if (!check_same_reference(c, unit, a, b, access_of(old->instruction.use)) ||
            (b.relocation && (!a.relocation || (new->instruction.is_short &&a.place.section)) &&
             !c->new.target->fills_field(&new->instruction, b.relocation)))
            return "the target of the instruction";
        if (a.relocation && b.relocation && c->old.target->starts_tls_sequence(a.relocation->type) &&
            is_followed_in_table(&c->old, old->place.section, a.relocation) &&
            !is_followed_in_table(&c->new, new->place.section, b.relocation))
            return "the order of the relocations";
    }
    return same_other_relocations(c, unit, old, new, a.relocation, b.relocation) ? NULL : "the relocation";
}

static bool has_return(struct comparison *c, const struct unit *unit)
{
    struct instruction instruction;
    for (uint64_t offset = 0; offset < unit->old_size && c->trail_steps_left; offset += instruction.length) {
        c->trail_steps_left--;
        if (!c->old.machine->decode(bytes_at(&c->old, place_plus(unit->old_start, offset), unit->old_size - offset),
                                    &instruction))
            return false;
        if (instruction.flow == FLOW_RETURN)
            return true;
    }
    return false;
}

/* A last call is believed never to return, unless its callee is seen to, and no compiler vouches for it. */
bool check_runs_on(struct comparison *c, const struct unit *unit, const struct located *last)
{
    if (last->instruction.use != USE_CALL)
        return last->instruction.flow == FLOW_NEXT || last->instruction.flow == FLOW_CONDITIONAL;
    const struct unit *callee = check_unit_at(c, check_relative_field(&c->old, last).place);
    return callee && !check_is_fragment(c, unit) && !frame_at(&c->old_frames, last->place).fde && has_return(c, callee);
}

bool check_same_personality(struct comparison *c, struct unit *unit, const struct checked_fde *old,
                            const struct checked_fde *new)
{
    const struct side_relocation *a = old->cie->personality;
    const struct side_relocation *b = new->cie->personality;
    if (!a || !b)
        return !a && !b;
    return check_same_reference(c, unit, (struct field_target){a, place_named(&c->old, a)},
                                (struct field_target){b, place_named(&c->new, b)}, ACCESS_CALL);
}

/* A table must be kept for as long as its code is, and must not outlive the code that it names. */
static bool table_goes_with_code(const struct comparison *c, const struct unit *unit, const struct checked_fde *fde)
{
    const GElf_Shdr *header = &c->new.view.sections[fde->table.section];
    if (fde->table.section < c->old.section_count && fde->start.section < c->old.section_count)
        return true;
    if ((header->sh_flags & SHF_LINK_ORDER) && header->sh_link != fde->start.section &&
        header->sh_link != unit->new_start.section)
        return false;
    return fde->table.section < c->old.section_count ||
           c->new.sections[fde->table.section].group == c->new.sections[fde->start.section].group;
}

const char *check_frame_state(struct comparison *c, struct unit *unit, struct frame_state old, struct frame_state new)
{
    if (!old.fde || !new.fde)
        return !old.fde && !new.fde ? NULL : "the range of the FDE";
    if (!old.fde->is_readable || !new.fde->is_readable)
        return "the FDE or its exception table, which cannot be read,";
    if (old.row != new.row)
        return "the unwind row";
    if ((old.fde->binds_to_place && !new.fde->binds_to_place) || !check_same_personality(c, unit, old.fde, new.fde))
        return "the FDE's symbol or personality routine";
    if (!old.fde->table.section != !new.fde->table.section || !table_goes_with_code(c, unit, new.fde))
        return "the exception table";
    if (!old.site || !new.site)
        return !old.site && !new.site ? NULL : "the call site";
    if (old.site->actions != new.site->actions)
        return "the chain of actions";
    if (old.site->actions)
        add_claim(c, unit, old.site->pad, new.site->pad, ACCESS_PAD);
    return NULL;
}
