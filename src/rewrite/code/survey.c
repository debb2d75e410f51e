#include "rewrite/code/survey.h"

#include "arch/sketch.h"
#include "base/arith.h"
#include "base/str_map.h"
#include "base/union_find.h"

void forbid_reordering(struct code_function *function, enum skip skip)
{
    if (!function->skip)
        function->skip = skip;
}

void forbid_moving(struct code_function *function, enum skip skip)
{
    forbid_reordering(function, skip);
    function->must_stay = true;
}

void skip_section(struct code_section *section, enum skip skip)
{
    if (!section->skip)
        section->skip = skip;
}

const uint32_t *relocation_order_of(struct survey *survey, uint32_t index)
{
    if (!survey->relocation_orders[index])
        survey->relocation_orders[index] =
            relocations_by_offset(survey->arena, &survey->edit->sections.items[index].relocations);
    return survey->relocation_orders[index];
}

struct function_place place_at(const struct survey *survey, const struct code_section *section, uint64_t offset)
{
    size_t after = section->first_function;
    BISECT(after, after + section->function_count, survey->functions.items[after].start <= offset);
    if (after == section->first_function || offset > survey->edit->view.sections[section->index].sh_size)
        return (struct function_place){NO_INDEX, 0};
    return (struct function_place){(uint32_t)after - 1, (uint32_t)offset - survey->functions.items[after - 1].start};
}

struct function_place decoded_place_at(const struct survey *survey, struct place place)
{
    const uint32_t section = survey->section_by_index[place.section];
    return section != NO_INDEX && survey->sections.items[section].is_decoded
               ? place_at(survey, &survey->sections.items[section], place.offset)
               : (struct function_place){NO_INDEX, 0};
}

struct code_instruction *instruction_holding(const struct code_function *function, uint64_t offset)
{
    size_t after = 1;
    BISECT(after, function->instruction_count, function->instructions[after].offset <= offset);
    return &function->instructions[after - 1];
}

struct code_instruction *instruction_at(const struct code_function *function, uint64_t offset)
{
    struct code_instruction *instruction = function->instructions ? instruction_holding(function, offset) : NULL;
    return instruction && instruction->offset == offset ? instruction : NULL;
}

const struct edit_relocation *relocation_at(const struct survey *survey, const struct code_function *function,
                                            const struct code_instruction *instruction, size_t at)
{
    const struct code_section *section = &survey->sections.items[function->section];
    const struct edit_relocation *all = survey->edit->sections.items[section->index].relocations.items;
    for (uint32_t i = instruction->first_relocation; i < instruction[1].first_relocation; i++)
        if (all[section->relocation_order[i]].offset == function->start + instruction->offset + at)
            return &all[section->relocation_order[i]];
    return NULL;
}

struct place place_named_in(const struct survey *survey, const struct code_instruction *instruction,
                            const struct edit_relocation *relocation)
{
    const struct edit_symbol *symbol = &survey->edit->symbols.items[relocation->symbol];
    const bool is_relative = survey->machine->relocation_type(relocation->type).kind == RELOCATION_RELATIVE;
    return (struct place){symbol->section,
                          symbol->value + relocation->addend + (is_relative ? instruction->decoded.relative_bias : 0U)};
}

struct place direct_target(const struct survey *survey, const struct code_function *function,
                           const struct code_instruction *branch)
{
    if (branch->is_relocated)
        return place_named_in(survey, branch, relocation_at(survey, function, branch, branch->decoded.relative_at));
    return (struct place){survey->sections.items[function->section].index,
                          function->start + (uint64_t)resolved_target(branch)};
}

struct packed_switch *switch_at(const struct survey *survey, const struct code_function *function,
                                const struct code_instruction *instruction)
{
    size_t at = function->first_switch;
    BISECT(at, at + function->switch_count,
           function->instructions + survey->switches.items[at].instruction < instruction);
    return &survey->switches.items[at];
}

uint64_t got_base_of(const struct survey *survey, const struct code_function *function,
                     const struct code_instruction *instruction)
{
    if (!instruction->holds_distance)
        return UINT64_MAX;
    const struct edit_relocation *relocation = relocation_in(survey, function, instruction);
    return survey->machine->relocation_type(relocation->type).kind == RELOCATION_GOT
               ? relocation->offset - relocation->addend - function->start
               : UINT64_MAX;
}

struct code_instruction *got_distance_for(const struct survey *survey, const struct code_function *function,
                                          const struct code_instruction *base)
{
    enum { WINDOW = 64 };
    const uint64_t label = (uint64_t)resolved_target(base);
    struct code_instruction *at = instruction_at(function, label);
    for (size_t i = 0; at && i < WINDOW && at->offset < function->size; i++, at++)
        if (got_base_of(survey, function, at) == label)
            return at;
    return NULL;
}

bool calls_known_dead_end(const struct survey *survey, const struct code_function *function,
                          const struct code_instruction *call)
{
    return call->is_relocated &&
           never_returns(str_of(survey->edit->symbols.items[relocation_in(survey, function, call)->symbol].name));
}

bool read_function_cfi(struct cfi *cfi, const struct survey *survey, const struct code_function *function)
{
    if (function->fde == NO_INDEX)
        return false;
    const struct fde *fde = &survey->frame->fdes.items[function->fde];
    const struct cie *cie = &survey->frame->cies.items[fde->cie];
    return cfi_read(cfi, survey->arena,
                    &(struct cfi_programs){cie->program, fde->program, cie->code_alignment, cie->data_alignment,
                                           fde->code.offset - function->start});
}

/* The function that f.cold or f.cold.2 is a part of. */
static struct str parent_name(const char *fragment)
{
    return str_head(str_of(fragment), find_text(str_of(fragment), ".cold"));
}

/* Values flow between a function and its fragments, so their sections are surveyed together. */
static uint32_t *group_sections(const struct edit *edit)
{
    uint32_t *groups = new_sets(edit->arena, edit->sections.len);
    struct str_map section_by_parent = str_map_in(edit->arena);
    for (const struct edit_symbol *symbol = edit->symbols.items; symbol < VEC_END(edit->symbols); symbol++)
        if (symbol->binding == STB_LOCAL && elf_is_code(&edit->view, symbol->section) && strstr(symbol->name, ".cold"))
            join_sets(groups, symbol->section,
                      str_map_intern(&section_by_parent, parent_name(symbol->name), symbol->section));
    for (size_t i = 1; i < edit->symbols.len && str_map_len(&section_by_parent); i++) {
        const struct edit_symbol *symbol = &edit->symbols.items[i];
        const uint32_t section = elf_is_code(&edit->view, symbol->section)
                                     ? str_map_get(&section_by_parent, str_of(symbol->name))
                                     : NO_INDEX;
        if (section != NO_INDEX)
            join_sets(groups, symbol->section, section);
    }
    return groups;
}

struct survey survey_of(const struct edit *edit, const struct eh_frame *frame, const struct machine *machine,
                        const bool *is_wanted)
{
    struct arena *arena = edit->arena;
    struct survey survey = {.arena = arena,
                            .machine = machine,
                            .edit = edit,
                            .frame = frame,
                            .producer = producer_of(&edit->view),
                            .section_by_index = new_index_array(arena, edit->sections.len),
                            .relocation_orders = ARENA_ARRAY(arena, const uint32_t *, edit->sections.len)};
    uint32_t *groups = group_sections(edit);
    bool *is_group_wanted = ARENA_ARRAY(arena, bool, edit->sections.len);
    for (uint32_t i = 1; i < edit->sections.len; i++)
        is_group_wanted[set_root(groups, i)] |= is_wanted[i];
    for (uint32_t i = 1; i < edit->sections.len; i++) {
        if (!is_group_wanted[set_root(groups, i)])
            continue;
        survey.section_by_index[i] = (uint32_t)survey.sections.len;
        VEC_PUSH(arena, survey.sections,
                 (struct code_section){.index = i,
                                       .skip = edit->sections.items[i].header.sh_flags & SHF_LINK_ORDER ? SKIP_METADATA
                                                                                                        : SKIP_NONE,
                                       .alignment = max_u64(edit->sections.items[i].header.sh_addralign, 1),
                                       .relocation_order = relocation_order_of(&survey, i)});
    }
    return survey;
}
