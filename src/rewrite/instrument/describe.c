#include "rewrite/instrument/describe.h"

#include "elf/read/references.h"

#define NOT_LOOKED_UP (NO_INDEX - 1)

struct describer describer_for(const struct program *program, const struct object *object, const struct survey *survey)
{
    uint32_t *functions = ARENA_ARRAY(survey->arena, uint32_t, survey->edit->symbols.len);
    for (size_t i = 0; i < survey->edit->symbols.len; i++)
        functions[i] = NOT_LOOKED_UP;
    return (struct describer){program,
                              object,
                              survey,
                              functions,
                              sketcher_for_object(survey->arena, program, object, &survey->edit->view),
                              .packed = buffer_in(survey->arena)};
}

struct bytes describe_sketch(struct describer *describer, uint32_t function)
{
    const struct sketch_source source = source_of_function(describer->sketcher, function);
    describer->packed.len = 0;
    if (sketch_code(&describer->sketch, describer->survey->arena, &source))
        pack_sketch(&describer->packed, &describer->sketch);
    return buffer_bytes(&describer->packed);
}

static uint32_t function_starting_at(const struct describer *describer, uint32_t elf_index, uint64_t offset)
{
    const struct program *program = describer->program;
    const uint32_t section = section_by_index(program, describer->object, elf_index);
    const uint32_t function = section == NO_INDEX ? NO_INDEX : function_at(program, section, offset);
    return function != NO_INDEX && program->functions[function].offset == offset &&
                   !program->functions[function].is_fragment
               ? function
               : NO_INDEX;
}

uint32_t global_function(const struct describer *describer, uint32_t symbol)
{
    uint32_t *known = &describer->function_by_symbol[symbol];
    if (*known == NOT_LOOKED_UP) {
        const struct symbol_name *name =
            name_find(describer->program->names, str_of(describer->survey->edit->symbols.items[symbol].name));
        *known = name && name->definition != NO_INDEX && !describer->program->functions[name->definition].is_ifunc
                     ? name->definition
                     : NO_INDEX;
    }
    return *known;
}

/* NO_INDEX unless it is a function of the program. */
static uint32_t direct_callee(const struct describer *describer, const struct code_function *function,
                              const struct code_instruction *call)
{
    const struct survey *survey = describer->survey;
    const struct edit_relocation *relocation = relocation_in(survey, function, call);
    if (relocation && survey->edit->symbols.items[relocation->symbol].binding != STB_LOCAL)
        return global_function(describer, relocation->symbol);
    const struct place target = direct_target(survey, function, call);
    return function_starting_at(describer, target.section, target.offset);
}

static bool goes_through_got(const struct survey *survey, const struct edit_relocation *relocation)
{
    return relocation && survey->machine->relocation_type(relocation->type).kind == RELOCATION_INDIRECT;
}

/* A call that a linker relaxes, as for thread-local data, must not be parted from the code before it. */
static bool can_read_target(const struct survey *survey, const struct code_function *function,
                            const struct code_instruction *branch)
{
    const struct edit_relocation *relocation = relocation_in(survey, function, branch);
    const enum relocation_kind kind =
        relocation ? survey->machine->relocation_type(relocation->type).kind : RELOCATION_ABSOLUTE;
    for (const struct code_instruction *before = branch; before > function->instructions && branch - before < 3;) {
        const struct edit_relocation *earlier = relocation_in(survey, function, --before);
        if (earlier && survey->machine->starts_sequence(earlier->type))
            return false;
    }
    const bool is_call = branch->decoded.flow == FLOW_CALL;
    struct snippet_code code;
    return (kind == RELOCATION_ABSOLUTE || kind == RELOCATION_RELATIVE) && !is_resolved(branch) &&
           survey->machine->make_snippet(&code,
                                         (struct snippet_form){.kind = is_call ? SNIPPET_CALL : SNIPPET_JUMP,
                                                               .skips_red_zone = !is_call || !function->is_compiled},
                                         code_of(function, branch));
}

static void add_site(struct described_function *described, const struct describer *describer,
                     const struct code_function *function, const struct code_instruction *branch)
{
    const struct survey *survey = describer->survey;
    const bool is_known =
        is_direct(&branch->decoded) || goes_through_got(survey, relocation_in(survey, function, branch));
    const uint32_t callee = is_known ? direct_callee(describer, function, branch) : NO_INDEX;
    if (is_known ? callee != NO_INDEX : can_read_target(survey, function, branch))
        VEC_PUSH(survey->arena, described->sites,
                 (struct described_site){branch->offset,
                                         callee == NO_INDEX ? callee : describer->program->functions[callee].body});
}

static uint32_t ending_flags(const struct basic_block *block, const struct code_instruction *last, bool has_one_switch)
{
    if (block->branch != NO_INDEX)
        return (last->decoded.flow == FLOW_JUMP ? BLOCK_ENDS_IN_JUMP : 0U) | (block->is_dead_end ? BLOCK_RETURNS : 0U);
    if (last->decoded.flow == FLOW_JUMP || last->decoded.flow == FLOW_CONDITIONAL)
        return BLOCK_JUMPS_OUT | (has_one_switch && is_indirect_jump(last) ? BLOCK_SWITCHES : 0U);
    return block->next == NO_INDEX || last->decoded.flow == FLOW_TRAP ? BLOCK_RETURNS : 0U;
}

static void describe_block(struct described_function *described, const struct describer *describer,
                           const struct cfg *cfg, uint32_t index, bool has_one_switch)
{
    const struct basic_block *block = &cfg->blocks.items[index];
    const struct code_instruction *first = block_leader(cfg, index);
    const struct code_instruction *last = last_instruction(cfg, index);
    struct described_block result = {.start = first->offset,
                                     .last = last->offset,
                                     .next = block->next,
                                     .taken = block->taken,
                                     .first_site = (uint32_t)described->sites.len,
                                     .flags = ending_flags(block, last, has_one_switch)};
    /* The nops that align its successor run as a part of it. */
    const bool runs_on =
        (last->decoded.flow == FLOW_NEXT || last->decoded.flow == FLOW_CALL) && block->next != NO_INDEX;
    const struct code_instruction *end = runs_on ? block_leader(cfg, block->next) : last + 1;
    result.end = end->offset;
    result.instructions = (uint32_t)(end - first);
    for (const struct code_instruction *instruction = first; instruction <= last; instruction++) {
        if (instruction->decoded.flow == FLOW_CALL) {
            result.flags |= BLOCK_CALLS;
            result.after_calls = instruction[1].offset;
        }
        if (instruction->decoded.flow == FLOW_CALL ||
            (instruction == last && (result.flags & (BLOCK_JUMPS_OUT | BLOCK_SWITCHES)) == BLOCK_JUMPS_OUT))
            add_site(described, describer, cfg->function, instruction);
    }
    result.site_count = (uint32_t)described->sites.len - result.first_site;
    result.flags |= (result.site_count ? BLOCK_HAS_SITES : 0U) |
                    (first->is_entry || first->is_table_target ? BLOCK_IS_ENTERED : 0U) |
                    (first->is_table_target ? BLOCK_IS_TABLE_TARGET : 0U);
    /* Otherwise a jump out could not be told from a call that never returned. */
    if ((result.flags & BLOCK_CALLS) && (result.flags & BLOCK_JUMPS_OUT))
        result.flags |= COUNTS_TAIL;
    VEC_PUSH(describer->survey->arena, described->blocks, result);
}

/* Whether all that enters the table's targets comes from one jump. */
static bool has_one_switch(const struct cfg *cfg)
{
    size_t jumps = 0;
    for (uint32_t i = 0; cfg->function->has_table && i < cfg->blocks.len; i++) {
        jumps += is_indirect_jump(last_instruction(cfg, i));
        if (block_leader(cfg, i)->is_table_target && block_leader(cfg, i)->is_entry)
            return false;
    }
    return jumps == 1;
}

void describe_function(struct described_function *function, const struct describer *describer, const struct cfg *cfg)
{
    function->size = cfg->function->size;
    function->shape = cfg->shape;
    function->blocks.len = function->sites.len = 0;
    const bool switches = has_one_switch(cfg);
    for (uint32_t i = 0; i < cfg->blocks.len; i++)
        describe_block(function, describer, cfg, i, switches);
}
