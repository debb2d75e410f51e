#include "elf/unwind/eh_frame.h"

#include "base/arith.h"
#include "base/map.h"

/* A record opens with its length, and then 0 in a CIE or the distance back to its CIE in an FDE. */
enum { LENGTH_SIZE = 4, HEADER_SIZE = 8, RECORD_ALIGNMENT = 4 };

struct frame_reader {
    struct eh_frame *frame;
    const struct edit *edit;
    const struct edit_section *section;
    struct cursor cursor; /* over the section up to the end of the present record */
    size_t next_relocation;
    struct map cie_by_offset;
};

/* Takes a pointer field, and returns its relocation or NO_INDEX. */
static uint32_t take_pointer(struct frame_reader *reader, size_t size)
{
    const struct relocation_vec *relocations = &reader->section->relocations;
    const size_t offset = reader->cursor.offset;
    const uint64_t stored = cursor_uint(&reader->cursor, size, LITTLE_ENDIAN_ORDER);
    if (reader->next_relocation < relocations->len) {
        const uint32_t index = reader->frame->relocation_order[reader->next_relocation];
        if (relocations->items[index].offset == offset) {
            reader->next_relocation++;
            return index;
        }
    }
    reader->cursor.failed |= stored != 0;
    return NO_INDEX;
}

static struct place place_named(const struct frame_reader *reader, uint32_t index)
{
    if (index == NO_INDEX)
        return (struct place){0, 0};
    const struct edit_relocation *relocation = &reader->section->relocations.items[index];
    const struct edit_symbol *symbol = &reader->edit->symbols.items[relocation->symbol];
    return (struct place){symbol->section, symbol->value + relocation->addend};
}

static uint8_t take_encoding_size(struct cursor *cursor)
{
    const size_t size = encoded_size((uint8_t)cursor_uint(cursor, 1, LITTLE_ENDIAN_ORDER));
    cursor->failed |= size == 0;
    return (uint8_t)size;
}

static bool read_cie(struct frame_reader *reader, size_t start)
{
    struct cursor *cursor = &reader->cursor;
    const uint64_t version = cursor_uint(cursor, 1, LITTLE_ENDIAN_ORDER);
    const struct str augmentation = cursor_string(cursor);
    struct cie cie = {.record = (uint32_t)reader->frame->records.len};
    cie.code_alignment = cursor_uleb(cursor);
    cie.data_alignment = cursor_sleb(cursor);
    cursor_uleb(cursor); /* the return address's column, which is one byte in either version on real machines */
    const size_t data_size = cursor_count(cursor, 1);
    const size_t data_end = cursor->offset + data_size;
    if ((version != 1 && version != 3) || !str_starts_with(augmentation, "z") || cie.code_alignment == 0)
        return false;
    for (size_t i = 1; i < augmentation.len; i++) {
        const char letter = augmentation.text[i];
        if (letter == 'R') {
            cie.pointer_size = take_encoding_size(cursor);
        } else if (letter == 'L') {
            cie.lsda_size = take_encoding_size(cursor);
        } else if (letter == 'P') {
            const uint32_t index = take_pointer(reader, take_encoding_size(cursor));
            cie.personality = index == NO_INDEX ? 0 : reader->section->relocations.items[index].symbol;
        } else if (letter != 'S' && letter != 'B' && letter != 'G') {
            return false;
        }
    }
    if (cursor->offset != data_end || cie.pointer_size == 0)
        return false;
    cie.program = cursor_take(cursor, cursor_left(cursor));
    map_set(&reader->cie_by_offset, start, (uint32_t)reader->frame->cies.len);
    VEC_PUSH(reader->edit->arena, reader->frame->cies, cie);
    return !cursor->failed;
}

static bool read_fde(struct frame_reader *reader, uint64_t cie_offset)
{
    struct cursor *cursor = &reader->cursor;
    struct fde fde = {.record = (uint32_t)reader->frame->records.len,
                      .cie = map_get(&reader->cie_by_offset, cie_offset),
                      .lsda_relocation = NO_INDEX};
    if (fde.cie == NO_INDEX)
        return false;
    const struct cie *cie = &reader->frame->cies.items[fde.cie];
    fde.code_relocation = take_pointer(reader, cie->pointer_size);
    fde.code = place_named(reader, fde.code_relocation);
    fde.size = cursor_uint(cursor, cie->pointer_size, LITTLE_ENDIAN_ORDER);
    if (cursor_uleb(cursor) != cie->lsda_size)
        return false;
    if (cie->lsda_size)
        fde.lsda_relocation = take_pointer(reader, cie->lsda_size);
    fde.lsda = place_named(reader, fde.lsda_relocation);
    fde.program = cursor_take(cursor, cursor_left(cursor));
    VEC_PUSH(reader->edit->arena, reader->frame->fdes, fde);
    return !cursor->failed && (fde.lsda_relocation == NO_INDEX || fde.lsda.section);
}

static bool read_records(struct frame_reader *reader)
{
    struct eh_frame *frame = reader->frame;
    const struct bytes contents = reader->section->contents;
    for (size_t start = 0; start < contents.len;) {
        if (!bytes_contain(contents, start, LENGTH_SIZE))
            return false;
        const uint64_t size = LENGTH_SIZE + load_uint(contents.data + start, LENGTH_SIZE, LITTLE_ENDIAN_ORDER);
        if (!bytes_contain(contents, start, size))
            return false;
        struct frame_record record = {bytes_part(contents, start, size), NO_INDEX};
        reader->cursor = (struct cursor){bytes_part(contents, 0, start + size), start + LENGTH_SIZE, false};
        if (size > LENGTH_SIZE) {
            const uint64_t back = cursor_uint(&reader->cursor, 4, LITTLE_ENDIAN_ORDER);
            record.fde = back ? (uint32_t)frame->fdes.len : NO_INDEX;
            if (back ? !read_fde(reader, start + LENGTH_SIZE - back) : !read_cie(reader, start))
                return false;
        }
        VEC_PUSH(reader->edit->arena, frame->records, record);
        start += (size_t)size;
    }
    return reader->next_relocation == reader->section->relocations.len;
}

bool eh_frame_read(struct eh_frame *frame, const struct edit *edit)
{
    *frame = (struct eh_frame){0};
    for (uint32_t i = 1; i < edit->sections.len; i++) {
        if (strcmp(edit->sections.items[i].name, ".eh_frame") != 0)
            continue;
        if (frame->section)
            return false;
        frame->section = i;
    }
    if (!frame->section)
        return true;
    /* Its records will move, so nothing may name a place among them. */
    for (size_t i = 1; i < edit->symbols.len; i++)
        if (edit->symbols.items[i].section == frame->section && edit->symbols.items[i].type != STT_SECTION &&
            !is_mapping_symbol(edit, &edit->symbols.items[i], 'd'))
            return false;
    const struct edit_section *section = &edit->sections.items[frame->section];
    frame->relocation_order = relocations_by_offset(edit->arena, &section->relocations);
    return section->contents.len <= INT32_MAX &&
           read_records(&(struct frame_reader){frame, edit, section, .cie_by_offset = map_in(edit->arena)});
}

struct frame_writer {
    const struct eh_frame *frame;
    struct edit *edit;
    struct relocation_vec old_relocations;
    struct buffer out;
    struct relocation_vec relocations;
    uint64_t *new_offsets; /* by record */
};

static void put_pointer(struct frame_writer *writer, uint32_t model, struct place place, size_t size)
{
    if (place.section)
        VEC_PUSH(writer->edit->arena, writer->relocations,
                 (struct edit_relocation){writer->out.len, place.offset,
                                          edit_section_symbol(writer->edit, place.section),
                                          writer->old_relocations.items[model].type});
    buffer_put_uint(&writer->out, size, LITTLE_ENDIAN_ORDER, 0);
}

static void point_to_cie(struct frame_writer *writer, size_t start, const struct fde *fde)
{
    const uint64_t cie_offset = writer->new_offsets[writer->frame->cies.items[fde->cie].record];
    store_uint((uint8_t *)writer->out.data + start + LENGTH_SIZE, 4, LITTLE_ENDIAN_ORDER,
               start + LENGTH_SIZE - cie_offset);
}

static void put_fde(struct frame_writer *writer, const struct fde *old, const struct new_fde *fde)
{
    const struct cie *cie = &writer->frame->cies.items[old->cie];
    struct buffer *out = &writer->out;
    const size_t start = out->len;
    buffer_repeat(out, 0, HEADER_SIZE);
    put_pointer(writer, old->code_relocation, fde->code, cie->pointer_size);
    buffer_put_uint(out, cie->pointer_size, LITTLE_ENDIAN_ORDER, fde->size);
    buffer_put_uleb(out, cie->lsda_size);
    if (cie->lsda_size)
        put_pointer(writer, old->lsda_relocation, fde->lsda, cie->lsda_size);
    buffer_add(out, fde->program.data, fde->program.len);
    buffer_repeat(out, 0, (size_t)align_up(out->len - start, RECORD_ALIGNMENT) - (out->len - start));
    store_uint((uint8_t *)out->data + start, LENGTH_SIZE, LITTLE_ENDIAN_ORDER, out->len - start - LENGTH_SIZE);
    point_to_cie(writer, start, old);
}

void eh_frame_write(const struct eh_frame *frame, struct edit *edit)
{
    if (!frame->section)
        return;
    const struct edit_section old = edit->sections.items[frame->section];
    struct frame_writer writer = {frame, edit, old.relocations, buffer_in(edit->arena),
                                  .new_offsets = ARENA_ARRAY(edit->arena, uint64_t, frame->records.len)};
    for (size_t i = 0, next = 0; i < frame->records.len; i++) {
        const struct frame_record *record = &frame->records.items[i];
        const struct fde *fde = record->fde == NO_INDEX ? NULL : &frame->fdes.items[record->fde];
        const bool is_replaced = fde && fde->replacements.len;
        const size_t old_start = (size_t)(record->bytes.data - old.contents.data);
        const size_t start = writer.out.len;
        writer.new_offsets[i] = start;
        for (; next < old.relocations.len; next++) {
            struct edit_relocation relocation = old.relocations.items[frame->relocation_order[next]];
            if (relocation.offset >= old_start + record->bytes.len)
                break;
            relocation.offset += start - old_start;
            if (!is_replaced)
                VEC_PUSH(edit->arena, writer.relocations, relocation);
        }
        for (size_t k = 0; is_replaced && k < fde->replacements.len; k++)
            put_fde(&writer, fde, &fde->replacements.items[k]);
        if (!is_replaced)
            buffer_add(&writer.out, record->bytes.data, record->bytes.len);
        if (fde && !is_replaced)
            point_to_cie(&writer, start, fde);
    }
    edit->sections.items[frame->section].contents = buffer_bytes(&writer.out);
    edit->sections.items[frame->section].relocations = writer.relocations;
}
