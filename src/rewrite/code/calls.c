/*
 *     a; call *p; b    becomes    a; cmp $f, p; jne 1f;  call f;  2: b    ...    1: call *p; jmp 2b
 *
 * A guard is right whatever the profile says, since the direct call is made only when it is the same call.
 */
#include "rewrite/code/calls.h"

#include "rewrite/code/liveness.h"

static bool is_tail_call(const struct code_instruction *call)
{
    return call->decoded.flow == FLOW_JUMP;
}

static bool can_split_at(const struct cfg *cfg, const struct basic_block *block, const struct code_instruction *call)
{
    const struct code_instruction *instructions = cfg->function->instructions;
    const struct code_instruction *end = &instructions[block->end];
    if (!cfg->function->is_compiled || call->is_glued || call[1].is_glued || call[1].decoded.is_landing_mark ||
        call[1].first_relocation - call->first_relocation > 1)
        return false;
    if (is_tail_call(call))
        return call + 1 == end && !call->is_dispatch;
    /* What follows a glued block must stay right after it. */
    return call->decoded.flow == FLOW_CALL && !(call + 1 == end && block->is_dead_end) && !end->is_glued &&
           !(block->branch != NO_INDEX && end[1].is_glued);
}

/* `*symbol` names it. One through the GOT reaches the same function as one by name. */
static const struct callee *direct_callee(const struct call_changer *changer, const struct cfg *cfg,
                                          const struct code_instruction *call, uint32_t *symbol)
{
    const struct survey *survey = changer->survey;
    const struct edit_relocation *relocation = relocation_in(survey, cfg->function, call);
    const struct edit_symbol *named = relocation ? &survey->edit->symbols.items[relocation->symbol] : NULL;
    if (relocation && named->binding != STB_LOCAL) {
        const enum relocation_kind kind = survey->machine->relocation_type(relocation->type).kind;
        *symbol = relocation->symbol;
        return call->is_relocated && kind == (is_direct(&call->decoded) ? RELOCATION_RELATIVE : RELOCATION_INDIRECT) &&
                       relocation->addend + call->decoded.relative_bias == 0
                   ? callee_named(changer->known, named->name)
                   : NULL;
    }
    if (!is_direct(&call->decoded) || (relocation && named->type == STT_GNU_IFUNC))
        return NULL;
    const struct place target = direct_target(survey, cfg->function, call);
    const struct function_place place = decoded_place_at(survey, target);
    *symbol = place.function == NO_INDEX ? 0 : survey->functions.items[place.function].symbol;
    return *symbol && survey->edit->symbols.items[*symbol].binding != STB_WEAK
               ? callee_at(changer->known, target.section, target.offset)
               : NULL;
}

/* Without a record of the copy, a breakpoint on a described callee would be missed. */
static bool can_copy(const struct call_changer *changer, const struct cfg *cfg, const struct code_instruction *call,
                     const struct callee *callee)
{
    const struct leaf *leaf = callee ? callee->leaf : NULL;
    return leaf && !changer->refuses_copies && (changer->is_described || !leaf->sources) &&
           !(cfg->jump_boundary && leaf->has_branches) && !(is_tail_call(call) && leaf->is_hardened);
}

static bool make_guard(const struct call_changer *changer, const struct cfg *cfg, const struct code_instruction *call,
                       struct guard_code *guard)
{
    const struct edit_relocation *relocation = relocation_in(changer->survey, cfg->function, call);
    const enum relocation_kind kind =
        relocation ? cfg->machine->relocation_type(relocation->type).kind : RELOCATION_NONE;
    if (is_direct(&call->decoded) || is_resolved(call) ||
        (relocation && kind != RELOCATION_ABSOLUTE && kind != RELOCATION_RELATIVE))
        return false;
    return cfg->machine->make_guard(guard, code_of(cfg->function, call),
                                    changer->known->have_small_addresses && !relocation);
}

struct call_site_facts judge_call(struct call_changer *changer, const struct cfg *cfg, uint32_t block, uint32_t index)
{
    const struct survey *survey = changer->survey;
    const struct code_instruction *call = &cfg->function->instructions[index];
    struct guard_code guard;
    if (call->decoded.flow == FLOW_NEXT || !can_split_at(cfg, &cfg->blocks.items[block], call))
        return (struct call_site_facts){0};
    if (make_guard(changer, cfg, call, &guard)) {
        if (!changer->live)
            changer->live =
                find_live_flags(survey, ARENA_ARRAY(survey->arena, bool, survey->edit->symbols.len), ALL_FLAGS).before;
        return (struct call_site_facts){
            .can_be_guarded = !(changer->live[cfg->function - survey->functions.items][index] & guard.destroys)};
    }
    const struct callee *callee = direct_callee(changer, cfg, call, &(uint32_t){0});
    const bool would_meet = callee && callee->leaf && cfg->machine->must_part && index &&
                            cfg->machine->must_part(code_of(cfg->function, call - 1), callee->leaf->code);
    return (struct call_site_facts){can_copy(changer, cfg, call, callee) && !would_meet ? callee : NULL};
}

/* Cuts the block before the call, and returns a new one for what came after that. */
static uint32_t split_at(const struct call_changer *changer, struct cfg *cfg, uint32_t block, uint32_t index)
{
    const struct code_instruction *instructions = cfg->function->instructions;
    struct basic_block rest = cfg->blocks.items[block];
    uint32_t size = instructions[index].offset - instructions[rest.first].offset;
    for (uint32_t i = rest.first; i < index; i++)
        size += growth_of_lookup(changer->survey, cfg->function, &instructions[i]);
    cfg->blocks.items[block] = (struct basic_block){rest.first, index, NO_INDEX, NO_INDEX, NO_INDEX, size};
    if (is_tail_call(&instructions[index]))
        return NO_INDEX;
    rest.first = index + 1;
    rest.size -= size + instructions[index].decoded.length;
    VEC_PUSH(changer->survey->arena, cfg->blocks, rest);
    return (uint32_t)cfg->blocks.len - 1;
}

static uint32_t add_block(const struct call_changer *changer, struct cfg *cfg, uint32_t index)
{
    VEC_PUSH(changer->survey->arena, cfg->blocks, (struct basic_block){index, index, NO_INDEX, NO_INDEX, NO_INDEX});
    return (uint32_t)cfg->blocks.len - 1;
}

static void end_with(const struct call_changer *changer, struct basic_block *block, struct call_part part,
                     uint32_t next)
{
    struct arena *arena = changer->survey->arena;
    const struct machine *machine = changer->survey->machine;
    struct buffer rest = buffer_in(arena);
    if (part.kind == CALL_DIRECT && next == NO_INDEX)
        machine->put_relocated_branch(&rest, CONDITION_ALWAYS);
    else if (part.kind == CALL_DIRECT)
        machine->put_call(&rest);
    else if (part.kind == CALL_COPY && next == NO_INDEX)
        machine->put_return(&rest);
    part.size += (uint32_t)(part.code.len + rest.len);
    block->call = copy_items(arena, &part, 1, sizeof part);
    block->size += part.size;
    block->next = next;
}

uint32_t inline_call(struct call_changer *changer, struct cfg *cfg, uint32_t block, uint32_t index)
{
    struct call_part part = {CALL_COPY, .is_first = true, .is_last = true};
    part.callee = direct_callee(changer, cfg, &cfg->function->instructions[index], &part.symbol);
    part.code = part.callee->leaf->code;
    const uint32_t rest = split_at(changer, cfg, block, index);
    end_with(changer, &cfg->blocks.items[block], part, rest);
    return rest;
}

struct changed_blocks guard_call(struct call_changer *changer, struct cfg *cfg, uint32_t block, uint32_t index,
                                 const struct guarded_callee *callees, size_t count)
{
    const struct code_instruction *call = &cfg->function->instructions[index];
    struct guard_code *guard = ARENA_NEW(changer->survey->arena, struct guard_code);
    make_guard(changer, cfg, call, guard);
    struct changed_blocks changed = {.rest = split_at(changer, cfg, block, index)};
    bool has_call = false;
    for (size_t i = 0; i < count; i++) {
        const struct callee *callee = callees[i].callee;
        const bool copies = callees[i].may_inline && can_copy(changer, cfg, call, callee);
        changed.guards[i] = block;
        changed.bodies[i] = add_block(changer, cfg, index);
        changed.as_is = add_block(changer, cfg, index);
        end_with(changer, &cfg->blocks.items[block],
                 (struct call_part){CALL_GUARD, callee, {guard->bytes, guard->length}, guard, .is_first = i == 0},
                 changed.bodies[i]);
        end_with(changer, &cfg->blocks.items[changed.bodies[i]],
                 copies ? (struct call_part){CALL_COPY, callee, callee->leaf->code}
                        : (struct call_part){CALL_DIRECT, callee, .is_last = !has_call},
                 changed.rest);
        has_call |= !copies;
        cfg->blocks.items[block].taken = changed.as_is;
        block = changed.as_is;
    }
    end_with(changer, &cfg->blocks.items[block],
             (struct call_part){CALL_AS_IS, .size = call->decoded.length, .is_last = !has_call}, changed.rest);
    return changed;
}
