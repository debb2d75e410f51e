/*
 * The rewriter asks what each register may hold. This asks the converse: where may one value go? Each copy of it is
 * followed by itself, breadth first, until it is overwritten. A load through an address, or a sum with an offset,
 * starts a trail of the next kind.
 */
#include "rewrite/verify/trails.h"

enum cargo { CARGO_ADDRESS, CARGO_OFFSET, CARGO_LABEL };

/* The places that hold a value are the registers, and after them the stack slots that this search has met. */
enum { MAX_HOLDERS = 64, IN_FIELD = MAX_HOLDERS };

struct trail {
    struct section_place place;
    uint32_t holder;
    enum cargo cargo;
};

struct trail_search {
    struct comparison *c;
    enum trail_origin origin;
    enum cargo first_cargo;
    bool is_far;
    size_t field_at;
    uint64_t size;
    struct operand slots[MAX_HOLDERS - MAX_REGISTERS];
    size_t slot_count;
    struct map seen;
    VEC(struct trail) queue;
    struct trail_ends ends;
};

static bool is_new(struct trail_search *search, struct trail trail, bool is_whole_function)
{
    const uint32_t what = trail.holder << 3 | trail.cargo << 1 | is_whole_function;
    const uint64_t key = pair_key(trail.place.section << 10 | what, (uint32_t)trail.place.offset);
    const uint32_t count = (uint32_t)search->seen.len;
    return map_intern(&search->seen, key, count) == count;
}

static void add_trail(struct trail_search *search, struct trail trail)
{
    if (trail.place.section && is_new(search, trail, false))
        VEC_PUSH(search->seen.arena, search->queue, trail);
}

/* NO_INDEX if it is neither a register nor a known slot. */
static uint32_t holder_of(struct trail_search *search, const struct operand *operand, bool may_add)
{
    if (operand->kind == OPERAND_REGISTER)
        return operand->base;
    if (operand->kind != OPERAND_MEMORY || operand->index != NO_REGISTER ||
        (operand->base != search->c->old.target->stack_column && operand->base != search->c->old.target->frame_column))
        return NO_INDEX;
    size_t i = 0;
    while (i < search->slot_count &&
           (search->slots[i].base != operand->base || search->slots[i].number != operand->number))
        i++;
    if (i == search->slot_count && may_add && i < COUNT_OF(search->slots))
        search->slots[search->slot_count++] = *operand;
    return i < search->slot_count ? (uint32_t)(MAX_REGISTERS + i) : NO_INDEX;
}

/* What the instruction makes of the cargo: the same, the next kind, or (as NO_INDEX) nothing that is followed. */
static uint32_t cargo_made(struct trail_search *search, struct trail trail, const struct operation *operation,
                           bool *is_used)
{
    bool is_value = false;
    bool is_address = false;
    for (const struct operand *input = operation->inputs; input < operation->inputs + 2; input++) {
        const bool has_field = trail.holder == IN_FIELD && input->field_size && input->field_at == search->field_at;
        is_value |= input->kind == OPERAND_CONSTANT ? has_field : holder_of(search, input, false) == trail.holder;
        const bool is_other = search->size && trail.cargo == CARGO_ADDRESS && (uint64_t)input->number >= search->size;
        is_address |= input->kind == OPERAND_MEMORY && !is_other &&
                      (has_field || input->base == trail.holder || (input->index == trail.holder && input->scale == 1));
    }
    *is_used = is_value || is_address;
    const enum operation_kind kind = operation->kind;
    if (!*is_used || (kind != OPERATION_MOVE && kind != OPERATION_SELECT && kind != OPERATION_BRANCH &&
                      kind != OPERATION_ADD && kind != OPERATION_ADDRESS))
        return NO_INDEX;
    const bool is_sum = kind == OPERATION_ADD || (kind == OPERATION_ADDRESS && trail.holder != IN_FIELD);
    enum cargo cargo = trail.cargo;
    if (is_address && kind != OPERATION_ADDRESS) {
        if (cargo != CARGO_ADDRESS)
            return NO_INDEX;
        cargo = search->origin == FROM_LABELS ? CARGO_LABEL : CARGO_OFFSET;
    }
    if (!is_sum || cargo == CARGO_ADDRESS)
        return cargo;
    const bool is_whole = operation->result.size == sizeof(uint64_t);
    return is_whole && (cargo == CARGO_OFFSET || search->origin == FROM_CODE) ? CARGO_LABEL : NO_INDEX;
}

static bool decode_at(struct comparison *c, struct section_place place, struct instruction *instruction)
{
    if (!c->trail_steps_left || !is_code_range(&c->old, place, 1))
        return false;
    c->trail_steps_left--;
    return c->old.machine->decode(bytes_at(&c->old, place, c->old.sections[place.section].bytes.len - place.offset),
                                  instruction);
}

static void spread_over_function(struct trail_search *search, struct trail trail, const struct unit *unit)
{
    trail.place = unit->old_start;
    if (!is_new(search, trail, true))
        return;
    struct instruction instruction;
    while (place_within(trail.place, unit->old_start, unit->old_size) &&
           decode_at(search->c, trail.place, &instruction)) {
        trail.place.offset += instruction.length;
        if (instruction.flow != FLOW_NEXT && place_within(trail.place, unit->old_start, unit->old_size))
            add_trail(search, trail);
    }
}

/* Returns whether the trail goes on to the next instruction. */
static bool pass_branch(struct trail_search *search, struct trail trail, const struct instruction *instruction,
                        const struct unit *unit)
{
    struct comparison *c = search->c;
    const uint32_t bit = trail.holder < MAX_REGISTERS ? 1U << trail.holder : 0;
    if (instruction->use == USE_JUMP) {
        const struct located at = {trail.place, *instruction,
                                   side_relocations_in(&c->old, trail.place, instruction->length)};
        struct trail taken = trail;
        taken.place = check_relative_field(&c->old, &at).place;
        const struct unit *target = check_unit_at(c, taken.place);
        if (target && (!same_place(taken.place, target->old_start) || check_is_fragment(c, target)))
            add_trail(search, taken);
    } else if (instruction->flow == FLOW_RETURN) {
        search->ends.elsewhere |= (bit & c->old.target->result_registers) != 0;
    } else if (instruction->flow == FLOW_CALL) {
        search->ends.elsewhere |= (bit & c->old.target->argument_registers) != 0;
        /* gcc may keep a table's address in any register that it sees the callee leave alone. */
        const bool may_be_spared = search->origin != FROM_CODE && instruction->use == USE_CALL;
        if (!search->is_far || ((bit & ~c->old.target->saved_registers) && !may_be_spared))
            return false;
        const struct frame_state frame = frame_at(&c->old_frames, trail.place);
        if (frame.site && frame.site->actions)
            add_trail(search, (struct trail){frame.site->pad, trail.holder, trail.cargo});
        return true;
    } else if (instruction->flow == FLOW_JUMP && search->is_far && trail.cargo == search->first_cargo) {
        spread_over_function(search, trail, unit);
    }
    return instruction->flow == FLOW_CONDITIONAL;
}

/* Starts a trail for what the operation makes of the cargo. Returns whether it overwrites the holder. */
static bool carry(struct trail_search *search, struct trail trail, const struct operation *operation,
                  const struct instruction *instruction)
{
    bool is_used = false;
    const uint32_t made = cargo_made(search, trail, operation, &is_used);
    const uint32_t result = holder_of(search, &operation->result, made != NO_INDEX);
    if (made == CARGO_LABEL && instruction->flow == FLOW_JUMP)
        search->ends.at_jump = true;
    else if (made != NO_INDEX && result != NO_INDEX)
        add_trail(search, (struct trail){place_plus(trail.place, instruction->length), result, (enum cargo)made});
    else
        search->ends.elsewhere |= is_used && operation->kind != OPERATION_PUSH;
    return result == trail.holder;
}

static void follow(struct trail_search *search, struct trail trail)
{
    struct comparison *c = search->c;
    const struct unit *unit = check_unit_at(c, trail.place);
    struct instruction instruction;
    while (unit && place_within(trail.place, unit->old_start, unit->old_size) &&
           decode_at(c, trail.place, &instruction)) {
        struct operation operation;
        c->old.machine->describe(bytes_at(&c->old, trail.place, instruction.length), &operation);
        const struct section_place next = place_plus(trail.place, instruction.length);
        bool is_lost = carry(search, trail, &operation, &instruction);
        if (operation.is_pair) {
            const struct operation second = second_of_pair(&operation);
            is_lost |= carry(search, trail, &second, &instruction);
        }
        if (is_lost || trail.holder == IN_FIELD ||
            (trail.holder < MAX_REGISTERS && (operation.writes >> trail.holder & 1)))
            return;
        if (instruction.flow != FLOW_NEXT) {
            if (pass_branch(search, trail, &instruction, unit))
                add_trail(search, (struct trail){next, trail.holder, trail.cargo});
            return;
        }
        trail.place = next;
    }
}

struct trail_ends follow_trail(struct comparison *c, struct trail_start start, bool is_far)
{
    map_clear(&c->trail_places);
    struct trail_search search = {.c = c,
                                  .origin = start.origin,
                                  .first_cargo = start.origin == FROM_CODE ? CARGO_OFFSET : CARGO_ADDRESS,
                                  .is_far = is_far,
                                  .field_at = start.field_at,
                                  .size = is_far ? 0 : start.size,
                                  .seen = c->trail_places};
    follow(&search, (struct trail){start.instruction, IN_FIELD, search.first_cargo});
    for (size_t i = 0; i < search.queue.len && !(is_far && search.ends.at_jump); i++)
        follow(&search, search.queue.items[i]);
    VEC_DROP(search.queue);
    c->trail_places = search.seen;
    search.ends.elsewhere &= !is_far;
    return search.ends;
}
