/* Brings up to date the tables that only describe the code. */
#include "elf/read/pseudo_probes.h"
#include "rewrite/code/moves.h"
#include "rewrite/code/roles.h"
#include "rewrite/debuginfo/debug.h"

const bool *anchor_descriptions(struct edit *edit, const bool *will_move)
{
    bool *names_any = ARENA_ARRAY(edit->arena, bool, edit->view.section_count);
    for (size_t i = 1; i < edit->view.section_count; i++) {
        const struct relocation_vec *relocations = &edit->sections.items[i].relocations;
        if (!relocations->len || role_of(&edit->sections.items[i]) != ROLE_DESCRIPTION)
            continue;
        for (struct edit_relocation *relocation = relocations->items; relocation < VEC_END(*relocations);
             relocation++) {
            const struct edit_symbol symbol = edit->symbols.items[relocation->symbol];
            if (!will_move[symbol.section])
                continue;
            relocation->addend += symbol.value;
            relocation->symbol = edit_section_symbol(edit, symbol.section);
            names_any[i] = true;
        }
    }
    return names_any;
}

static struct code_map map_of_moves(const struct moves *moves, const bool *has_changed)
{
    const struct survey *survey = moves->survey;
    VEC(struct moved_code) moved = {0};
    for (size_t i = 0; i < survey->functions.len; i++) {
        const struct code_function *function = &survey->functions.items[i];
        const struct code_section *section = &survey->sections.items[function->section];
        const struct move *move = &moves->by_function[i];
        if (!has_changed[function->section])
            continue;
        if (i == section->first_function && prefix_start(function))
            VEC_PUSH(survey->arena, moved,
                     (struct moved_code){{section->index, 0}, prefix_start(function), {{section->index, 0}}, NULL});
        const bool is_last = i + 1 == section->first_function + section->function_count;
        const uint32_t next =
            is_last ? (uint32_t)moves->edit->view.sections[section->index].sh_size : prefix_start(function + 1);
        VEC_PUSH(survey->arena, moved,
                 (struct moved_code){{section->index, function->start},
                                     move->treatment == TREATMENT_STAYS ? next - function->start : function->size,
                                     {move->parts[PART_HOT], move->parts[PART_COLD]},
                                     move->treatment == TREATMENT_REWRITTEN ? move->pieces : NULL});
    }
    return code_map_of(survey->arena, moved.items, moved.len, moves->edit->view.section_count, survey->machine);
}

enum skip rewrite_descriptions(const struct moves *moves, const bool *has_changed, const bool *names_moved_code,
                               struct split_dwarf *split)
{
    struct edit *edit = moves->edit;
    const bool has_probes = elf_find_section(&edit->view, PROBE_SECTION);
    if (!has_probes && !memchr(names_moved_code, true, edit->view.section_count))
        return SKIP_NONE;
    struct code_map map = map_of_moves(moves, has_changed);
    map.leaf_copies = moves->calls->copies;
    if (has_probes)
        emit_probes(moves, &map);
    bool has_debug_info = false;
    for (uint32_t i = 1; i < edit->view.section_count; i++) {
        const struct edit_section *section = &edit->sections.items[i];
        if (!names_moved_code[i])
            continue;
        if (holds_debug_info(section))
            has_debug_info = true;
        else if (section->header.sh_type == SHT_NOTE)
            rewrite_build_notes(edit, &map, i);
        else if (section->header.sh_type != SHT_LLVM_BLOCK_MAP && !rewrite_sframe(edit, &map, i))
            return SKIP_SFRAME;
        else if (section->header.sh_type == SHT_LLVM_BLOCK_MAP && !rewrite_block_map(edit, &map, i))
            return SKIP_BLOCK_MAP;
    }
    const enum debug_result result = has_debug_info ? rewrite_debug_info(edit, &map, split) : DEBUG_REWRITTEN;
    return result == DEBUG_REWRITTEN ? SKIP_NONE : result == DEBUG_LACKS_DWO ? SKIP_SPLIT_DWARF : SKIP_DEBUG_INFO;
}
