#include "blocks/survey.h"

#include "base/arith.h"

void hinder(struct code_function *function, enum obstacle obstacle)
{
    if (!function->obstacle)
        function->obstacle = obstacle;
}

void pin(struct code_function *function, enum obstacle obstacle)
{
    hinder(function, obstacle);
    function->is_pinned = true;
}

void freeze(struct code_section *section, enum obstacle obstacle)
{
    if (!section->obstacle)
        section->obstacle = obstacle;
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

struct code_instruction *instruction_at(const struct code_function *function, uint64_t offset)
{
    for (uint32_t low = 0, high = function->instruction_count; low < high;) {
        const uint32_t middle = low + (high - low) / 2;
        if (function->instructions[middle].offset == offset)
            return &function->instructions[middle];
        if (function->instructions[middle].offset < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

bool read_function_cfi(struct cfi *cfi, const struct survey *survey, const struct code_function *function)
{
    if (function->fde == NO_INDEX)
        return false;
    const struct fde *fde = &survey->frame->fdes.items[function->fde];
    const struct cie *cie = &survey->frame->cies.items[fde->cie];
    return cfi_read(cfi, survey->arena,
                    &(struct cfi_programs){cie->program, fde->program, cie->code_alignment, cie->data_alignment});
}

void survey_object(struct survey *survey, const struct edit *edit, const struct eh_frame *frame,
                   const struct machine *machine, const bool *is_wanted)
{
    struct arena *arena = edit->arena;
    *survey = (struct survey){.arena = arena,
                              .machine = machine,
                              .edit = edit,
                              .frame = frame,
                              .section_by_index = new_index_array(arena, edit->sections.len),
                              .relocation_orders = ARENA_ARRAY(arena, const uint32_t *, edit->sections.len)};
    for (uint32_t i = 1; i < edit->sections.len; i++) {
        if (!is_wanted[i])
            continue;
        survey->section_by_index[i] = (uint32_t)survey->sections.len;
        VEC_PUSH(arena, survey->sections,
                 (struct code_section){.index = i,
                                       .obstacle = edit->sections.items[i].header.sh_flags & SHF_LINK_ORDER
                                                       ? OBSTACLE_METADATA
                                                       : OBSTACLE_NONE,
                                       .alignment = max_u64(edit->sections.items[i].header.sh_addralign, 1),
                                       .relocation_order = relocation_order_of(survey, i)});
    }
    find_functions(survey);
    follow_references(survey);
    judge_functions(survey);
}
