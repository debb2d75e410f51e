#include "rewrite/debuginfo/debug.h"

#include "rewrite/debuginfo/copies.h"
#include "rewrite/debuginfo/split.h"

/* .debug_aranges, the index from addresses to units. */
static bool rewrite_address_ranges(struct debug_edit *debug)
{
    /* A header is padded to the size of a pair. */
    enum { PAIR_SIZE = 2 * ADDRESS_SIZE };
    struct debug_section *section = &debug->sections[DEBUG_ARANGES];
    section->is_rebuilt = true;
    for (struct cursor units = cursor_over(section->bytes); cursor_left(&units);) {
        const size_t start = section->out.len;
        const size_t old_start = units.offset;
        struct cursor pairs = take_unit(&units);
        cursor_take(&pairs, PAIR_SIZE - OFFSET_SIZE);
        struct code_ranges ranges = {0};
        while (cursor_left(&pairs)) {
            const struct place place = take_place(debug, section, &pairs, ADDRESS_SIZE);
            const uint64_t size = take_uint(&pairs, ADDRESS_SIZE);
            if (size)
                add_new_ranges(&ranges, &debug->scratch, debug->map,
                               (struct code_range){place.section, place.offset, place.offset + size}, BY_SOURCE);
        }
        if (pairs.failed)
            return false;
        copy_old(debug, section, old_start, old_start + PAIR_SIZE);
        for (const struct code_range *range = ranges.items; range < VEC_END(ranges); range++) {
            put_place(debug, section, ADDRESS_SIZE, (struct place){range->section, range->start});
            put_uint(section, ADDRESS_SIZE, range->end - range->start);
        }
        buffer_repeat(&section->out, 0, PAIR_SIZE);
        end_unit(section, start);
    }
    return true;
}

static bool read_cie(const struct debug_section *section, uint64_t offset, struct cfi_programs *programs)
{
    struct cursor records = cursor_over(section->bytes);
    cursor_take(&records, offset);
    struct cursor cie = take_unit(&records);
    const bool is_cie = take_uint(&cie, OFFSET_SIZE) == UINT32_MAX;
    const uint64_t version = take_uint(&cie, 1);
    const struct str augmentation = cursor_string(&cie);
    if (version >= 4)
        take_uint(&cie, 2);
    programs->code_alignment = cursor_uleb(&cie);
    programs->data_alignment = cursor_sleb(&cie);
    cursor_uleb(&cie);
    programs->cie = cursor_take(&cie, cursor_left(&cie));
    /* These mark a signal's frame, the second signing key and a tagged stack. None adds a field. */
    return is_cie && !cie.failed && strspn(augmentation.text, "SBG") == augmentation.len && programs->code_alignment;
}

static bool write_parts(struct debug_edit *debug, const struct moved_code *code, struct place cie, struct cursor *fde,
                        uint64_t lead)
{
    struct debug_section *section = &debug->sections[DEBUG_FRAME];
    struct cfi_programs programs = {.fde = cursor_take(fde, cursor_left(fde)), .start = lead};
    struct cfi cfi;
    if (cie.section != section->index || !read_cie(section, cie.offset, &programs) ||
        debug->map->machine->instruction_alignment % programs.code_alignment ||
        !cfi_read(&cfi, debug->arena, &programs))
        return false;
    for (size_t part = 0; part < MOST_PARTS && code->pieces[part].len; part++) {
        const struct piece *last = &code->pieces[part].items[code->pieces[part].len - 1];
        const struct bytes program = rows_for_pieces(debug->arena, debug->map->machine, &cfi, &code->pieces[part]);
        const size_t start = section->out.len;
        put_uint(section, OFFSET_SIZE, 0);
        put_place(debug, section, OFFSET_SIZE, cie);
        put_place(debug, section, ADDRESS_SIZE, code->parts[part]);
        put_uint(section, ADDRESS_SIZE, last->offset + last->size);
        buffer_add(&section->out, program.data, program.len);
        buffer_repeat(&section->out, DW_CFA_nop, -program.len % ADDRESS_SIZE);
        end_unit(section, start);
    }
    return true;
}

/* .debug_frame, which debuggers unwind by where a program has no .eh_frame. */
static bool rewrite_frames(struct debug_edit *debug)
{
    struct debug_section *section = &debug->sections[DEBUG_FRAME];
    section->is_rebuilt = true;
    for (struct cursor records = cursor_over(section->bytes); cursor_left(&records);) {
        const size_t start = records.offset;
        note_new_offset(debug, section, start);
        struct cursor record = take_unit(&records);
        const struct place cie = take_place(debug, section, &record, OFFSET_SIZE);
        const bool is_fde = cie.section || cie.offset != UINT32_MAX;
        const struct place old = is_fde ? take_place(debug, section, &record, ADDRESS_SIZE) : (struct place){0};
        const uint64_t size = is_fde ? take_uint(&record, ADDRESS_SIZE) : 0;
        const struct moved_code *code =
            has_moved(debug->map, old.section) ? &debug->map->functions[copy_at(debug->map, old)->function] : NULL;
        if (record.failed || (is_fde && !cie.section) || (code && old.offset + size > code->old.offset + code->size))
            return false;
        if (!code || !code->pieces)
            copy_old(debug, section, start, records.offset);
        else if (old.offset < code->old.offset || old.offset + size != code->old.offset + code->size ||
                 !write_parts(debug, code, cie, &record, old.offset - code->old.offset))
            return false;
    }
    return true;
}

static bool rewrite_units(struct debug_edit *debug, struct debug_entries *entries, const struct split_files *files,
                          struct split_dwarf *split)
{
    copy_slots(debug);
    keep_slots_for_calls(debug, entries);
    for (size_t i = 0; i < files->len; i++)
        keep_slots_for_calls(debug, &files->items[i]->entries);
    bool ok = rewrite_entries(entries, debug);
    for (size_t i = 0; i < files->len; i++)
        ok = ok && rewrite_split_file(files->items[i]);
    for (enum debug_kind kind = DEBUG_RANGES; kind <= DEBUG_LOCLISTS; kind++)
        ok = ok && rewrite_lists(debug, kind, &entries->lists[kind]);
    for (size_t i = 0; i < files->len; i++)
        ok = ok && close_split_file(files->items[i], split);
    close_slots(debug);
    return ok;
}

static struct copy_lines *new_copy_lines(struct arena *arena, const struct leaf_copies *copies)
{
    struct copy_lines *lines = ARENA_NEW(arena, struct copy_lines);
    *lines = (struct copy_lines){map_in(arena), ARENA_ARRAY(arena, struct call_row, copies->len)};
    for (uint32_t i = 0; i < copies->len; i++)
        map_set(&lines->copy_by_place,
                pair_key(copies->items[i].place.section, (uint32_t)copies->items[i].place.offset), i);
    return lines;
}

enum debug_result rewrite_debug_info(struct edit *edit, const struct code_map *map, struct split_dwarf *split)
{
    struct debug_edit debug = {.arena = edit->arena, .edit = edit, .map = map, .new_offsets = map_in(edit->arena)};
    struct debug_entries entries = {0};
    struct split_files files = {0};
    if (!open_debug_sections(&debug) || !read_entries(&entries, &debug) ||
        (map->leaf_copies.len && entries.split_units.len))
        return DEBUG_UNREADABLE;
    if (map->leaf_copies.len && entries.units.len)
        debug.copy_lines = new_copy_lines(edit->arena, &map->leaf_copies);
    const enum debug_result result = open_split_files(&files, &debug, &entries, split);
    if (result != DEBUG_REWRITTEN)
        return result;
    return rewrite_units(&debug, &entries, &files, split) && rewrite_lines(&debug) && rewrite_address_ranges(&debug) &&
                   rewrite_frames(&debug) && close_debug_sections(&debug) &&
                   (!debug.copy_lines || add_inlined_entries(&debug))
               ? DEBUG_REWRITTEN
               : DEBUG_UNREADABLE;
}
