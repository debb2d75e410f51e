/*
 * A function that never looks at the stack or the return address cannot tell whether it was called. So its instructions
 * are kept in their order, with each return as a jump to the end. A frame pointer that nothing uses is left out.
 */
#include "rewrite/code/leaf.h"

#include <inttypes.h>

enum frame_state_of_leaf { UNREACHED, BARE, FRAME_SAVED, FRAME_SET };

struct leaf_step {
    enum leaf_role role;
    enum frame_state_of_leaf state;
    uint32_t target; /* of a branch or a return: an instruction, or their number for the end; else NO_INDEX */
    uint32_t offset; /* in the leaf */
    bool is_kept;
};

struct leaf_builder {
    struct leaf_reader *reader;
    const struct machine *machine;
    const struct code_function *function;
    struct leaf_step steps[MAX_LEAF_SIZE + 1];
    VEC(struct named_relocation) relocations;
    bool returns;
};

static uint32_t registers_used(const struct operation *operation)
{
    return operation->reads | operation->writes | registers_in_address(&operation->result) |
           registers_in_address(&operation->inputs[0]) | registers_in_address(&operation->inputs[1]);
}

static enum leaf_role role_in_function(const struct leaf_builder *builder, const struct code_instruction *at)
{
    const struct machine *machine = builder->machine;
    const enum leaf_role role = machine->role_in_leaf(code_of(builder->function, at), &at->decoded);
    if (role != LEAF_COPIED)
        return at->first_relocation == at[1].first_relocation ? role : LEAF_REFUSED;
    struct operation operation;
    describe_instruction(builder->reader->survey, builder->function, at, &operation);
    const bool is_plain = at->decoded.flow == FLOW_NEXT
                              ? !is_resolved(at) && !at->holds_distance && !at->decoded.is_short
                              : at->decoded.is_plain_branch && is_inner_branch(builder->function, at);
    return is_plain && !(registers_used(&operation) & (1U << machine->stack_register | 1U << machine->frame_register))
               ? LEAF_COPIED
               : LEAF_REFUSED;
}

static enum frame_state_of_leaf state_after(const struct leaf_step *step)
{
    switch (step->role) {
    case LEAF_REFUSED:
        return UNREACHED;
    case LEAF_SAVES_FRAME:
        return step->state == BARE ? FRAME_SAVED : UNREACHED;
    case LEAF_SETS_FRAME:
        return step->state == FRAME_SAVED ? FRAME_SET : UNREACHED;
    case LEAF_RESTORES_FRAME:
        return step->state == BARE ? UNREACHED : BARE;
    case LEAF_RETURNS:
        return step->state == BARE ? BARE : UNREACHED;
    default:
        return step->state;
    }
}

static bool trace_from(struct leaf_builder *builder, uint32_t index, enum frame_state_of_leaf state)
{
    const struct code_function *function = builder->function;
    const struct code_instruction *at = &function->instructions[index];
    struct leaf_step *step = &builder->steps[index];
    if (index == function->instruction_count || (index && at->is_named))
        return false;
    if (step->state != UNREACHED)
        return step->state == state;
    *step = (struct leaf_step){role_in_function(builder, at), state, NO_INDEX};
    state = state_after(step);
    if (state == UNREACHED)
        return false;
    if (step->role == LEAF_RETURNS) {
        step->target = function->instruction_count;
        return builder->returns = true;
    }
    if (at->decoded.is_plain_branch)
        step->target =
            (uint32_t)(instruction_holding(function, (uint64_t)resolved_target(at)) - function->instructions);
    return (step->target == NO_INDEX || trace_from(builder, step->target, state)) &&
           (!falls_through(&at->decoded) || trace_from(builder, index + 1, state));
}

/* Where control goes on from an instruction, past those that are left out. */
static uint32_t settle(const struct leaf_builder *builder, uint32_t index)
{
    while (index < builder->function->instruction_count && builder->steps[index].role != LEAF_COPIED)
        index = builder->steps[index].role == LEAF_RETURNS ? builder->steps[index].target : index + 1;
    return index;
}

static void keep_from(struct leaf_builder *builder, uint32_t index)
{
    for (; index < builder->function->instruction_count && !builder->steps[index].is_kept; index++) {
        struct leaf_step *step = &builder->steps[index];
        step->is_kept = step->role == LEAF_COPIED || step->role == LEAF_RETURNS;
        if (step->target != NO_INDEX) {
            step->target = settle(builder, step->target);
            keep_from(builder, step->target);
        }
        if (!falls_through(&builder->function->instructions[index].decoded))
            return;
    }
}

static uint16_t condition_of(const struct leaf_builder *builder, uint32_t index)
{
    return builder->steps[index].role == LEAF_RETURNS ? CONDITION_ALWAYS
                                                      : builder->function->instructions[index].decoded.condition;
}

/* Returns the size. */
static uint32_t place_steps(struct leaf_builder *builder)
{
    const uint32_t count = builder->function->instruction_count;
    for (uint32_t i = count, next = count; i-- > 0;) {
        struct leaf_step *step = &builder->steps[i];
        step->is_kept &= step->target != next || condition_of(builder, i) != CONDITION_ALWAYS;
        next = step->is_kept ? i : next;
    }
    uint32_t size = 0;
    for (uint32_t i = 0; i < count; i++) {
        struct leaf_step *step = &builder->steps[i];
        step->offset = size;
        if (step->is_kept)
            size += step->target == NO_INDEX ? builder->function->instructions[i].decoded.length
                                             : builder->machine->branch_length(condition_of(builder, i), BRANCH_SHORT);
    }
    return builder->steps[count].offset = size;
}

/* A local symbol gets an alias. That of a section is put at the very place, so that it exposes nothing else there. */
static bool name_relocation(struct leaf_builder *builder, const struct code_instruction *at,
                            const struct edit_relocation *relocation, struct named_relocation *named)
{
    struct leaf_reader *reader = builder->reader;
    const struct edit *edit = reader->survey->edit;
    const struct edit_symbol *symbol = &edit->symbols.items[relocation->symbol];
    const struct edit_section *section = &edit->sections.items[symbol->section];
    const struct relocation_type type = builder->machine->relocation_type(relocation->type);
    named->is_thread_local = symbol->type == STT_TLS;
    if (type.kind == RELOCATION_NONE || type.kind == RELOCATION_GOT || builder->machine->starts_sequence(named->type))
        return false;
    if (symbol->binding != STB_LOCAL) {
        named->symbol = arena_strdup(reader->arena, symbol->name);
        return !strchr(symbol->name, '@');
    }
    uint64_t offset = symbol->value;
    if (symbol->type == STT_SECTION) {
        const uint64_t bias = type.kind == RELOCATION_RELATIVE ? at->decoded.relative_bias : 0;
        if ((type.kind != RELOCATION_ABSOLUTE && type.kind != RELOCATION_RELATIVE) ||
            (bias && (section->header.sh_flags & SHF_MERGE)))
            return false;
        offset += named->addend + bias;
        named->addend = 0 - bias;
    }
    if (!symbol->section || section->group || offset >= section->header.sh_size ||
        (section->header.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) != SHF_ALLOC)
        return false;
    named->symbol =
        arena_printf(reader->arena, ALIAS_PREFIX "%zu_%" PRIu32 "_%" PRIx64, reader->object, symbol->section, offset);
    VEC_PUSH(reader->arena, reader->aliases, (struct place_alias){named->symbol, symbol->section, offset});
    return true;
}

static bool take_relocations(struct leaf_builder *builder, const struct code_instruction *at, uint32_t offset)
{
    const struct survey *survey = builder->reader->survey;
    const struct code_section *section = &survey->sections.items[builder->function->section];
    for (uint32_t i = at->first_relocation; i < at[1].first_relocation; i++) {
        const struct edit_relocation *old =
            &survey->edit->sections.items[section->index].relocations.items[section->relocation_order[i]];
        struct named_relocation named = {
            NULL, old->addend, offset + (uint32_t)old->offset - builder->function->start - at->offset, old->type};
        if (!name_relocation(builder, at, old, &named))
            return false;
        VEC_PUSH(builder->reader->arena, builder->relocations, named);
    }
    return true;
}

static struct leaf *write_leaf(struct leaf_builder *builder, uint32_t size)
{
    struct arena *arena = builder->reader->arena;
    const struct code_function *function = builder->function;
    struct buffer code = buffer_in(builder->reader->survey->arena);
    uint8_t *origins = ARENA_ARRAY(arena, uint8_t, size + builder->machine->instruction_alignment);
    bool has_branches = false;
    bool is_hardened = false;
    for (uint32_t i = 0; i < function->instruction_count; i++) {
        const struct leaf_step *step = &builder->steps[i];
        const struct code_instruction *at = &function->instructions[i];
        is_hardened |= i && step[-1].role == LEAF_RETURNS && step->state == UNREACHED && !at->decoded.is_nop;
        if (!step->is_kept)
            continue;
        if (step->target != NO_INDEX)
            builder->machine->put_branch(&code, condition_of(builder, i), BRANCH_SHORT,
                                         (int64_t)builder->steps[step->target].offset - step->offset);
        else if (take_relocations(builder, at, step->offset))
            buffer_add(&code, function->code.data + at->offset, at->decoded.length);
        else
            return NULL;
        has_branches |= step->target != NO_INDEX;
        memset(origins + step->offset, (int)at->offset, code.len - step->offset);
    }
    /* A breakpoint needs an instruction. */
    if (!size)
        builder->machine->put_nops(&code, builder->machine->instruction_alignment);
    struct leaf *leaf = ARENA_NEW(arena, struct leaf);
    *leaf = (struct leaf){{copy_items(arena, code.data, code.len, 1), code.len},
                          builder->relocations.items,
                          builder->relocations.len,
                          origins,
                          has_branches,
                          is_hardened,
                          arena_strdup(arena, builder->reader->survey->edit->symbols.items[function->symbol].name)};
    return leaf;
}

struct leaf *read_leaf(struct leaf_reader *reader, const struct code_function *function)
{
    const struct survey *survey = reader->survey;
    if (function->size > MAX_LEAF_SIZE || function->skip || survey->sections.items[function->section].skip ||
        !function->is_compiled || function->is_fragment || function->lsda || function->fixed_size ||
        (function->prefix && !function->has_type_prefix) || function->has_tracepoint)
        return NULL;
    struct leaf_builder builder = {reader, survey->machine, function};
    if (!trace_from(&builder, 0, BARE) || !builder.returns)
        return NULL;
    keep_from(&builder, 0);
    const uint32_t size = place_steps(&builder);
    const size_t alias_count = reader->aliases.len;
    struct leaf *leaf = size <= MAX_LEAF_SIZE ? write_leaf(&builder, size) : NULL;
    reader->aliases.len = leaf ? reader->aliases.len : alias_count;
    return leaf;
}

/* Weak, since each copy of a function may have one, and so that it brings no member of an archive into the link. */
struct bytes add_aliases(struct arena *arena, struct diag *diag, const char *label, struct bytes object,
                         const struct place_aliases *aliases)
{
    struct edit edit;
    if (edit_open(&edit, arena, diag, label, object, false) != EDIT_OPEN)
        return (struct bytes){0};
    struct str_map added = str_map_in(arena);
    for (uint32_t i = 0; i < aliases->len; i++) {
        const struct place_alias *alias = &aliases->items[i];
        const bool is_thread_local = edit.sections.items[alias->section].header.sh_flags & SHF_TLS;
        if (str_map_intern(&added, str_of(alias->name), i) == i)
            edit_add_symbol(&edit, (struct edit_symbol){.name = alias->name,
                                                        .value = alias->offset,
                                                        .section = alias->section,
                                                        .type = is_thread_local ? STT_TLS : STT_NOTYPE,
                                                        .binding = STB_WEAK,
                                                        .other = STV_HIDDEN});
    }
    return edit_write(&edit, arena);
}
