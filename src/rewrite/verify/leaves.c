/*
 * Proves that a leaf does what its function does, by running the two side by side along every path. Jumps, nops and a
 * frame pointer that is saved and restored are passed over. All else must be the same, and must not notice the call.
 */
#include "rewrite/verify/comparison.h"

struct leaf_path {
    uint32_t old;
    uint32_t new;
    enum calling_step frame; /* the last step that opened it; CALLING_NONE outside it */
};

struct leaf_proof {
    const struct side *side;
    const struct str_map *alias_by_name;
    const struct place_aliases *aliases;
    const struct claimed_leaf *claim;
    struct map seen;
    VEC(struct leaf_path) pending;
};

static bool uses_frame(const struct check_target *target, const struct operation *operation)
{
    const uint32_t registers = 1U << target->stack_column | 1U << target->frame_column;
    const struct operand operands[] = {operation->result, operation->inputs[0], operation->inputs[1]};
    for (const struct operand *operand = operands; operand < operands + COUNT_OF(operands); operand++)
        if (operand->kind == OPERAND_MEMORY && ((operand->base != NO_REGISTER && (registers >> operand->base & 1)) ||
                                                (operand->index != NO_REGISTER && (registers >> operand->index & 1))))
            return true;
    return (operation->reads | operation->writes) & registers;
}

/* In a section whose parts the linker merges, the symbol chooses the part, and the addend does not. */
static bool names_the_same(const struct leaf_proof *proof, const struct side_relocation *old,
                           const struct named_relocation *new)
{
    const struct elf_symbol *symbol = &proof->side->symbols[old->symbol].elf;
    if (symbol->binding != STB_LOCAL)
        return strcmp(symbol->name, new->symbol) == 0 && old->addend == new->addend;
    const uint32_t index = str_map_get(proof->alias_by_name, str_of(new->symbol));
    const struct place_alias *alias = index == NO_INDEX ? NULL : &proof->aliases->items[index];
    const bool counts_from_symbol = (old->kind != RELOCATION_ABSOLUTE && old->kind != RELOCATION_RELATIVE) ||
                                    (proof->side->view.sections[symbol->section].sh_flags & SHF_MERGE);
    return alias && alias->section == symbol->section && !elf_is_code(&proof->side->view, symbol->section) &&
           !proof->side->sections[symbol->section].group &&
           alias->offset + new->addend == symbol->value + old->addend &&
           (!counts_from_symbol || new->addend == (symbol->type == STT_SECTION ? 0 : old->addend));
}

static bool same_relocations(const struct leaf_proof *proof, const struct located *old, uint32_t new)
{
    const struct leaf *leaf = proof->claim->leaf;
    size_t count = 0;
    for (size_t i = 0; i < leaf->relocation_count; i++) {
        const struct named_relocation *named = &leaf->relocations[i];
        if (named->offset - new >= old->instruction.length)
            continue;
        const struct side_relocation *relocation = count < old->relocations.len ? &old->relocations.items[count] : NULL;
        if (!relocation || relocation->offset - old->place.offset != named->offset - new ||
            relocation->type != named->type || relocation->kind == RELOCATION_GOT ||
            !names_the_same(proof, relocation, named))
            return false;
        count++;
    }
    return count == old->relocations.len;
}

static bool take_old(const struct leaf_proof *proof, uint32_t offset, struct located *old)
{
    const struct claimed_leaf *claim = proof->claim;
    struct section_place place = {claim->section, claim->offset + offset};
    struct relocation_span relocations = side_relocations_in(proof->side, place, claim->size - offset);
    return offset < claim->size &&
           check_take_instruction(proof->side, &place, claim->offset + claim->size, &relocations, old);
}

static const char *follow(struct leaf_proof *proof, int64_t old, int64_t new, enum calling_step frame)
{
    if ((uint64_t)old >= proof->claim->size || (uint64_t)new > proof->claim->leaf->code.len)
        return "a path leads out of it";
    const uint32_t number = (uint32_t)proof->seen.len;
    if (map_intern(&proof->seen, pair_key((uint32_t)old << 8 | frame, (uint32_t)new), number) == number)
        VEC_PUSH(proof->seen.arena, proof->pending, (struct leaf_path){(uint32_t)old, (uint32_t)new, frame});
    return NULL;
}

static const char *compare_work(struct leaf_proof *proof, struct leaf_path path, const struct located *old,
                                const struct instruction *new)
{
    const struct instruction *a = &old->instruction;
    if (!same_relocations(proof, old, path.new))
        return "a relocation differs";
    if (a->is_plain_branch) {
        if (old->relocations.len || !new->is_plain_branch || a->condition != new->condition)
            return "a branch differs";
        const char *fault =
            follow(proof, (int64_t)path.old + a->distance, (int64_t)path.new + new->distance, path.frame);
        return fault ? fault : follow(proof, path.old + a->length, path.new + new->length, path.frame);
    }
    if (a->length != new->length || !same_bytes(bytes_at(proof->side, old->place, a->length),
                                                bytes_part(proof->claim->leaf->code, path.new, new->length)))
        return "an instruction differs";
    if (a->flow != FLOW_NEXT || ((a->use || a->takes_page) && !check_relative_field(proof->side, old).relocation))
        return "an instruction depends on where it lies";
    return follow(proof, path.old + a->length, path.new + new->length, path.frame);
}

static bool is_jump(const struct instruction *instruction)
{
    return instruction->is_plain_branch && instruction->flow == FLOW_JUMP;
}

/* Only the function's jumps may form a loop that does no work, since the leaf's are followed first. */
static const char *take_step(struct leaf_proof *proof, struct leaf_path path)
{
    const struct side *side = proof->side;
    const struct bytes code = proof->claim->leaf->code;
    struct located old;
    struct instruction new = {0};
    for (size_t steps = 0; path.new < code.len; path.new += is_jump(&new) ? (uint32_t)new.distance : new.length) {
        if (steps++ > code.len || !side->machine->decode(bytes_part(code, path.new, code.len - path.new), &new))
            return "it cannot be decoded, or spins";
        if (!new.is_nop && !is_jump(&new))
            break;
    }
    if (path.new > code.len || !take_old(proof, path.old, &old))
        return "it cannot be decoded";
    const struct instruction *a = &old.instruction;
    const struct bytes bytes = bytes_at(side, old.place, a->length);
    struct operation operation;
    side->machine->describe(bytes, &operation);
    const enum calling_step step = side->target->calling_step(bytes, &operation);
    const bool is_idle = a->is_nop || (a->is_landing_mark && step == CALLING_NONE);
    if (!old.relocations.len && (is_idle || is_jump(a)))
        return follow(proof, (int64_t)path.old + (is_idle ? a->length : a->distance), path.new, path.frame);
    if (step == CALLING_RETURN)
        return path.frame == CALLING_NONE && path.new == code.len ? NULL : "it does not end where the function returns";
    if ((step == CALLING_PUSH_FRAME && path.frame == CALLING_NONE) ||
        ((step == CALLING_SET_FRAME || step == CALLING_POP_FRAME) && path.frame != CALLING_NONE))
        return follow(proof, path.old + a->length, path.new, step == CALLING_POP_FRAME ? CALLING_NONE : step);
    if (step != CALLING_NONE || uses_frame(side->target, &operation))
        return "it uses the stack or the return address";
    return path.new == code.len ? "it ends too soon" : compare_work(proof, path, &old, &new);
}

/* A table of the kernel's, a tracer's or a signal handler's would know only the function's own instructions. */
static void find_listed_leaves(const char **faults, struct arena *arena, const struct side *side,
                               const struct claimed_leaf *claims, size_t count)
{
    struct map claim_by_byte = map_in(arena);
    for (uint32_t i = 0; i < count; i++)
        for (uint64_t at = 1; at < claims[i].size; at++)
            map_set(&claim_by_byte, place_key((struct section_place){claims[i].section, claims[i].offset + at}), i);
    for (uint32_t i = 1; i < side->section_count; i++) {
        const struct relocation_span all = side->sections[i].relocations;
        if (elf_is_code(&side->view, i) || is_frame_section(side, i) || check_is_debug_section(side, i))
            continue;
        for (const struct side_relocation *relocation = all.items; relocation < VEC_END(all); relocation++) {
            const uint32_t claim = map_get(&claim_by_byte, place_key(place_named(side, relocation)));
            if (claim != NO_INDEX && (relocation->kind == RELOCATION_ABSOLUTE || !check_is_ordinary_data(side, i)))
                faults[claim] = "a table names one of its instructions";
        }
    }
}

const char *const *check_leaves(struct arena *arena, struct bytes object, const struct place_aliases *aliases,
                                const struct claimed_leaf *claims, size_t count)
{
    const char **faults = ARENA_ARRAY(arena, const char *, count);
    struct side side;
    const char *problem = side_open(&side, arena, object, NULL);
    struct str_map alias_by_name = str_map_in(arena);
    for (uint32_t i = 0; i < aliases->len; i++)
        str_map_intern(&alias_by_name, str_of(aliases->items[i].name), i);
    if (!problem)
        find_listed_leaves(faults, arena, &side, claims, count);
    for (size_t i = 0; i < count; i++) {
        struct leaf_proof proof = {&side, &alias_by_name, aliases, &claims[i], map_in(arena)};
        if (problem ||
            !is_code_range(&side, (struct section_place){claims[i].section, claims[i].offset}, claims[i].size))
            faults[i] = "its object cannot be read";
        faults[i] = faults[i] ? faults[i] : follow(&proof, 0, 0, CALLING_NONE);
        while (!faults[i] && proof.pending.len)
            faults[i] = take_step(&proof, proof.pending.items[--proof.pending.len]);
    }
    return faults;
}
