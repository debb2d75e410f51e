#include "rewrite/debuginfo/debug.h"

#include "rewrite/debuginfo/entries.h"

bool anchor_debug_info(struct edit *edit, const bool *will_move)
{
    bool names_any = false;
    for (size_t i = 1; i < edit->view.section_count; i++) {
        const struct relocation_vec *relocations = &edit->sections.items[i].relocations;
        if (!holds_debug_info(&edit->sections.items[i]))
            continue;
        for (struct edit_relocation *relocation = relocations->items; relocation < VEC_END(*relocations);
             relocation++) {
            const struct edit_symbol symbol = edit->symbols.items[relocation->symbol];
            if (!will_move[symbol.section])
                continue;
            relocation->addend += symbol.value;
            relocation->symbol = edit_section_symbol(edit, symbol.section);
            names_any = true;
        }
    }
    return names_any;
}

enum debug_result rewrite_debug_info(struct edit *edit, const struct code_map *map)
{
    struct debug_edit debug = {.arena = edit->arena, .edit = edit, .map = map, .new_offsets = map_in(edit->arena)};
    struct debug_entries entries = {0};
    bool ok = open_debug_sections(&debug) && read_entries(&entries, &debug) && rewrite_entries(&entries, &debug);
    for (enum debug_kind kind = DEBUG_RANGES; kind <= DEBUG_LOCLISTS; kind++)
        ok = ok && rewrite_lists(&debug, kind, &entries.lists[kind]);
    ok = ok && rewrite_lines(&debug) && rewrite_address_ranges(&debug) && rewrite_frames(&debug) &&
         close_debug_sections(&debug);
    return ok ? DEBUG_REWRITTEN : entries.is_split ? DEBUG_IS_SPLIT : DEBUG_UNREADABLE;
}
