#include "rewrite/verify/snippets.h"

#include "elf/read/exposure.h"

/*
 * In a pattern, S is a field that names a slot, R one that names the runtime, and P a push of the operand of the
 * branch that follows. Two digits are a byte. Before a mark, the stack pointer moves: down or up by a word with 'v'
 * and '^', and by the red zone with '<' and '>'.
 */
struct probe_form {
    const char *pattern;
    unsigned destroys; /* flags */
    enum { ANYWHERE, ON_ENTRY, BEFORE_CALL, BEFORE_JUMP } place;
};

static const struct probe_form forms[] = {
    {"48ff05S", FLAG_OTHERS, ANYWHERE},
    {"833dS007505e8R", ALL_FLAGS, ON_ENTRY},
    {"Pve8R^0f1f05S", 0, BEFORE_CALL},
    {"488d642480<Pve8R^0f1f05S488da42480000000", 0, BEFORE_JUMP},
    {"488d642480<50v488b05S488d4001488905S58^488da42480000000", 0, ANYWHERE},
};

enum { FIELD_SIZE = 4, LONGEST_LEAD = 24, MAX_DEPTHS = 4 };

struct probe_match {
    const struct probe_form *form;
    size_t length;
    size_t relocation_count;
    const struct side_relocation *slots;
    uint64_t slot; /* in bytes from there */
    struct bytes push;
    size_t depth_count;
    struct {
        size_t at;
        uint64_t depth;
    } depths[MAX_DEPTHS];
};

static bool names(const struct side *side, const struct side_relocation *relocation, const char *prefix)
{
    const struct side_symbol *symbol = &side->symbols[relocation->symbol];
    return symbol->identity >= side->original_symbol_count && symbol->elf.is_undefined &&
           relocation->kind == RELOCATION_RELATIVE && relocation->size == FIELD_SIZE &&
           strncmp(symbol->elf.name, prefix, strlen(prefix)) == 0;
}

static bool match_field(struct probe_match *match, const struct side *side, uint64_t offset,
                        struct relocation_span relocations, char kind)
{
    const struct side_relocation *relocation = VEC_AT(relocations, match->relocation_count);
    if (match->relocation_count++ == relocations.len || relocation->offset != offset + match->length)
        return false;
    match->length += FIELD_SIZE;
    if (kind == 'S') {
        /* The field counts from the end of its instruction, which in this one form has a byte more. */
        const uint64_t slot = relocation->addend + FIELD_SIZE + (match->form->place == ON_ENTRY);
        const bool is_same = !match->slots || (match->slots->symbol == relocation->symbol && match->slot == slot);
        match->slots = relocation;
        match->slot = slot;
        return is_same && names(side, relocation, "__hotcold_slots_");
    }
    return relocation->addend + FIELD_SIZE == 0 &&
           names(side, relocation, match->form->place == ON_ENTRY ? "__hotcold_first_run" : "__hotcold_branch");
}

static bool match_push(struct probe_match *match, const struct side *side, struct bytes code, uint64_t offset,
                       struct relocation_span relocations)
{
    struct instruction push;
    const struct bytes rest = bytes_part(code, match->length, code.len - match->length);
    if (!side->machine->decode(rest, &push) || push.flow != FLOW_NEXT)
        return false;
    match->push = bytes_part(rest, 0, push.length);
    match->length += push.length;
    while (match->relocation_count < relocations.len &&
           relocations.items[match->relocation_count].offset < offset + match->length)
        match->relocation_count++;
    return true;
}

static unsigned hex_digit(char c)
{
    return (unsigned)(is_digit(c) ? c - '0' : c - 'a' + 10);
}

static bool match_form(struct probe_match *match, const struct side *side, struct bytes code, uint64_t offset,
                       struct relocation_span relocations)
{
    uint64_t depth = 0;
    for (const char *at = match->form->pattern; *at; at++) {
        if (match->length >= code.len)
            return false;
        if (*at == 'S' || *at == 'R') {
            if (!match_field(match, side, offset, relocations, *at))
                return false;
        } else if (*at == 'P') {
            if (!match_push(match, side, code, offset, relocations))
                return false;
        } else if (*at == '<' || *at == 'v' || *at == '^') {
            depth = *at == '<' ? depth + 128 : *at == 'v' ? depth + 8 : depth - 8;
            match->depths[match->depth_count].at = match->length;
            match->depths[match->depth_count++].depth = depth;
        } else if (code.data[match->length++] != hex_digit(at[0]) * 16 + hex_digit(at[1])) {
            return false;
        } else {
            at++;
        }
    }
    return match->length <= code.len && (match->relocation_count == relocations.len ||
                                         relocations.items[match->relocation_count].offset >= offset + match->length);
}

static bool match_probe(struct probe_match *match, const struct side *side, struct section_place place, uint64_t end,
                        struct relocation_span relocations)
{
    const struct bytes code = bytes_at(side, place, end - place.offset);
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        match->form = &forms[i];
        match->slots = NULL;
        match->length = match->relocation_count = match->depth_count = 0;
        if (match_form(match, side, code, place.offset, relocations))
            return true;
    }
    return false;
}

/* Most instructions are told from a probe by their first bytes, or by the relocations ahead. */
static bool may_be_probe(const struct side *side, struct section_place place, uint64_t end,
                         struct relocation_span relocations)
{
    const uint8_t *code = side->sections[place.section].bytes.data + place.offset;
    if (end - place.offset < 3 ||
        (code[0] != 0xff && code[1] != 0xff && code[2] != 0xff && code[1] != 0x3d && code[2] != 0x64))
        return false;
    for (size_t i = 0; i < 2 && i < relocations.len && relocations.items[i].offset < place.offset + LONGEST_LEAD; i++)
        if (side->symbols[relocations.items[i].symbol].identity >= side->original_symbol_count)
            return true;
    return false;
}

bool take_probe(const struct side *side, struct section_place *place, uint64_t end, struct relocation_span *relocations,
                struct located *out)
{
    struct probe_match match;
    if (!may_be_probe(side, *place, end, *relocations) || !match_probe(&match, side, *place, end, *relocations))
        return false;
    *out = (struct located){
        *place,
        {.length = (uint8_t)match.length, .flow = FLOW_NEXT, .flags_set = match.form->destroys & ALL_FLAGS},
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

void find_flag_givers(struct comparison *c, const struct listing *listing)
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

static bool has_lowered_rows(struct comparison *c, struct section_place place, const struct probe_match *match)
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

/* So it can fault only where the branch would. The two differ in the operation of their ModR/M byte. */
static bool pushes_operand_of(const struct listing *listing, struct bytes push, uint32_t branch, enum flow flow)
{
    if (!is_step(branch) || listing->steps.items[branch].instruction.flow != flow ||
        listing->steps.items[branch].instruction.length != push.len)
        return false;
    const uint8_t *code = bytes_at(listing->side, place_of_step(listing, branch), push.len).data;
    const size_t modrm = str_find(str_of_bytes(push), '\xff') + 1;
    return modrm < push.len && memcmp(code, push.data, modrm) == 0 &&
           push.data[modrm] == ((code[modrm] & 0xc7) | 0x30) &&
           memcmp(code + modrm + 1, push.data + modrm + 1, push.len - modrm - 1) == 0;
}

static struct probe_match match_step(const struct listing *listing, uint32_t index)
{
    const struct section_place place = place_of_step(listing, index);
    struct probe_match match = {0};
    match_probe(&match, listing->side, place, place.offset + listing->steps.items[index].instruction.length,
                relocations_of_step(listing, index));
    return match;
}

/* One that reads a branch's target has two. */
bool probe_has_own_slot(struct comparison *c, const struct listing *listing, uint32_t index)
{
    const struct probe_match match = match_step(listing, index);
    const uint64_t first = match.slot / sizeof(uint64_t);
    const uint64_t end = first + (match.form->place >= BEFORE_CALL ? 2 : 1);
    if (!match.slots || strcmp(c->new.symbols[match.slots->symbol].elf.name, c->slots_symbol) != 0 ||
        match.slot % sizeof(uint64_t) || end > c->slot_count)
        return false;
    const size_t known = c->used_slots.len;
    for (uint64_t slot = first; slot < end; slot++)
        map_set(&c->used_slots, slot, 0);
    return c->used_slots.len == known + end - first;
}

bool probe_is_harmless(struct comparison *c, struct listing *listing, uint32_t index)
{
    const struct section_place place = place_of_step(listing, index);
    const uint32_t next = step_after(listing, index);
    const struct probe_match match = match_step(listing, index);
    /* Only at an entry and before a call is the red zone known to be free. */
    const bool is_at_entry = index == 0 || (index == 1 && listing->steps.items[0].instruction.is_landing_mark);
    const bool is_in_place =
        match.form->place == ANYWHERE ||
        (match.form->place == ON_ENTRY
             ? is_at_entry
             : pushes_operand_of(listing, match.push, next, match.form->place == BEFORE_CALL ? FLOW_CALL : FLOW_JUMP));
    if (listing->table_targets.len)
        flags_read_by_tables(c, listing);
    return is_in_place && (!match.depth_count || has_lowered_rows(c, place, &match)) &&
           !flags_read_from(c, listing, next, match.form->destroys, true);
}
