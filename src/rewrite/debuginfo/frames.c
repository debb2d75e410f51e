/* .debug_frame, which debuggers unwind by where a program has no .eh_frame. */
#include "rewrite/debuginfo/entries.h"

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
    /* S marks a signal's frame, and adds no field. */
    return is_cie && !cie.failed && (!augmentation.len || str_is(augmentation, "S")) && programs->code_alignment == 1;
}

static bool write_parts(struct debug_edit *debug, const struct moved_code *code, struct place cie, struct cursor *fde)
{
    struct debug_section *section = &debug->sections[DEBUG_FRAME];
    struct cfi_programs programs = {.fde = cursor_take(fde, cursor_left(fde))};
    struct cfi cfi;
    if (cie.section != section->index || !read_cie(section, cie.offset, &programs) ||
        !cfi_read(&cfi, debug->arena, &programs))
        return false;
    for (size_t part = 0; part < MOST_PARTS && code->pieces[part].len; part++) {
        const struct piece *last = &code->pieces[part].items[code->pieces[part].len - 1];
        const struct bytes program =
            rows_for_pieces(debug->arena, debug->map->machine->stack_register, &cfi, &code->pieces[part]);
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

bool rewrite_frames(struct debug_edit *debug)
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
        else if (old.offset != code->old.offset || size != code->size || !write_parts(debug, code, cie, &record))
            return false;
    }
    return true;
}
