#include "rewrite/verify/frames.h"

#include "base/arith.h"

/* DW_EH_PE_*: the low bits give the field's form, the next three what it is relative to. */
enum { FORM_MASK = 0x0f, FORM_SIGNED = 0x08, BASE_MASK = 0x70 };

enum { STEPS_PER_BYTE = 64, FREE_STEPS = 1 << 20, WORD_SIZE = 4 };

size_t frames_pointer_size(uint8_t encoding)
{
    switch (encoding & FORM_MASK & ~FORM_SIGNED) {
    case DW_EH_PE_udata2:
        return 2;
    case DW_EH_PE_udata4:
        return 4;
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
        return 8;
    default:
        return 0;
    }
}

uint64_t frames_take_number(struct cursor *cursor, uint8_t encoding)
{
    if ((encoding & FORM_MASK) == DW_EH_PE_uleb128)
        return cursor_uleb(cursor);
    if ((encoding & FORM_MASK) == DW_EH_PE_sleb128)
        return cursor_sleb(cursor);
    const size_t size = frames_pointer_size(encoding);
    if (size == 0) {
        cursor->failed = true;
        return 0;
    }
    const uint64_t value = cursor_uint(cursor, size, LITTLE_ENDIAN_ORDER);
    const uint64_t sign = encoding & FORM_SIGNED ? UINT64_C(1) << (8 * size - 1) : 0;
    return (value ^ sign) - sign;
}

struct encoded_pointer frames_take_pointer(const struct frames *frames, uint32_t section, struct cursor *cursor,
                                           uint8_t encoding)
{
    const struct section_place field = {section, cursor->offset};
    const size_t size = frames_pointer_size(encoding);
    const struct relocation_span found = side_relocations_in(frames->side, field, size);
    const struct encoded_pointer pointer = {frames_take_number(cursor, encoding), found.items};
    const unsigned base = encoding & BASE_MASK;
    if (size == 0 || base > DW_EH_PE_pcrel || found.len > 1 ||
        (found.len && (found.items->offset != field.offset || found.items->size != size ||
                       found.items->kind != (base == DW_EH_PE_pcrel ? RELOCATION_RELATIVE : RELOCATION_ABSOLUTE))))
        cursor->failed = true;
    return pointer;
}

struct checked_frame_reader {
    struct frames *frames;
    uint32_t section;
    VEC(const struct checked_cie *) cies;
    struct map cie_by_offset;
    size_t relocations_used;
};

static struct encoded_pointer take_pointer(struct checked_frame_reader *reader, struct cursor *record, uint8_t encoding)
{
    const struct encoded_pointer pointer = frames_take_pointer(reader->frames, reader->section, record, encoding);
    reader->relocations_used += pointer.relocation != NULL;
    return pointer;
}

/* Takes a length and that many bytes. The result keeps the section's offsets. */
static struct cursor take_augmentation(struct cursor *record)
{
    const uint64_t len = cursor_uleb(record);
    struct cursor data = *record;
    cursor_take(record, len);
    data.bytes.len = record->offset;
    return data;
}

static bool read_augmentation(struct checked_frame_reader *reader, struct cursor *record, struct str letters,
                              struct checked_cie *cie)
{
    cie->has_augmentation = true;
    struct cursor data = take_augmentation(record);
    for (size_t i = 1; i < letters.len; i++)
        if (letters.text[i] == 'R')
            cie->address_encoding = take_byte(&data);
        else if (letters.text[i] == 'L')
            cie->table_encoding = take_byte(&data);
        else if (letters.text[i] == 'P')
            cie->personality = take_pointer(reader, &data, take_byte(&data)).relocation;
        else if (!strchr("SBG", letters.text[i]))
            return false;
    return letters.text[0] == 'z' && !data.failed;
}

static bool read_cie(struct checked_frame_reader *reader, struct cursor record, size_t record_offset)
{
    struct checked_cie *cie = ARENA_NEW(reader->frames->arena, struct checked_cie);
    cie->table_encoding = DW_EH_PE_omit;
    struct bytes contents = bytes_part(record.bytes, record.offset, cursor_left(&record));
    const uint8_t version = take_byte(&record);
    struct str letters = {(const char *)record.bytes.data + record.offset, 0};
    while (take_byte(&record))
        letters.len++;
    cie->code_factor = cursor_uleb(&record);
    cie->data_factor = cursor_sleb(&record);
    if (version == 1)
        take_byte(&record); /* the column of the return address */
    else
        cursor_uleb(&record);
    if ((version != 1 && version != 3) || (letters.len && !read_augmentation(reader, &record, letters, cie)))
        return false;
    cie->program = cursor_take(&record, cursor_left(&record));

    while (contents.len && contents.data[contents.len - 1] == 0)
        contents.len--;
    cie->contents = shared_number(reader->frames, contents.data, contents.len);
    map_set(&reader->cie_by_offset, record_offset, (uint32_t)reader->cies.len);
    VEC_PUSH(reader->frames->arena, reader->cies, cie);
    return !record.failed;
}

static bool read_fde(struct checked_frame_reader *reader, struct cursor record, uint64_t cie_offset)
{
    const struct side *side = reader->frames->side;
    const uint32_t cie_index = map_get(&reader->cie_by_offset, cie_offset);
    if (cie_index >= reader->cies.len)
        return false;
    const struct checked_cie *cie = reader->cies.items[cie_index];
    const struct side_relocation *start = take_pointer(reader, &record, cie->address_encoding).relocation;
    struct checked_fde fde = {.cie = cie, .size = frames_take_number(&record, cie->address_encoding)};
    if (cie->has_augmentation) {
        struct cursor data = take_augmentation(&record);
        if (cie->table_encoding != DW_EH_PE_omit) {
            const struct encoded_pointer table = take_pointer(reader, &data, cie->table_encoding);
            if (table.relocation)
                fde.table = place_named(side, table.relocation);
            if (data.failed || (cie->table_encoding & DW_EH_PE_indirect) ||
                (table.relocation ? !fde.table.section : table.value != 0))
                return false;
        }
    }
    fde.program = cursor_take(&record, cursor_left(&record));
    if (record.failed || (cie->address_encoding & DW_EH_PE_indirect))
        return false;
    /* A partial link leaves the FDEs of the sections that it discards without a relocation. */
    if (!start || fde.size == 0)
        return true;
    fde.start = place_named(side, start);
    fde.binds_to_place = binds_to_place(side, start->symbol);
    if (!elf_is_code(&side->view, fde.start.section))
        return true;
    VEC_PUSH(reader->frames->arena, reader->frames->fdes, fde);
    return is_code_range(side, fde.start, fde.size);
}

static bool read_section(struct frames *frames, uint32_t section)
{
    struct checked_frame_reader reader = {.frames = frames, .section = section, .cie_by_offset = map_in(frames->arena)};
    struct cursor cursor = cursor_over(frames->side->sections[section].bytes);
    while (cursor_left(&cursor)) {
        const size_t record_offset = cursor.offset;
        const uint64_t len = cursor_uint(&cursor, WORD_SIZE, LITTLE_ENDIAN_ORDER);
        if (len == 0) {
            frames->terminators++;
            break;
        }
        struct cursor record = cursor;
        cursor_take(&cursor, len);
        record.bytes.len = cursor.offset;
        const uint64_t back = cursor_uint(&record, WORD_SIZE, LITTLE_ENDIAN_ORDER);
        if (record.failed || !(back ? read_fde(&reader, record, record_offset + WORD_SIZE - back)
                                    : read_cie(&reader, record, record_offset)))
            return false;
    }
    return !cursor.failed && reader.relocations_used == frames->side->sections[section].relocations.len;
}

static int compare_fdes(const void *left, const void *right)
{
    return compare_places(((const struct checked_fde *)left)->start, ((const struct checked_fde *)right)->start);
}

const char *frames_read(struct frames *frames, struct arena *arena, const struct side *side, struct str_map *numbers)
{
    *frames = (struct frames){.arena = arena,
                              .side = side,
                              .numbers = numbers,
                              .steps_left = FREE_STEPS + (uint64_t)STEPS_PER_BYTE * side->view.bytes.len};
    for (uint32_t i = 1; i < side->section_count; i++)
        if (is_frame_section(side, i) && !read_section(frames, i))
            return "its .eh_frame is damaged, or of an unknown form";
    VEC_SORT(frames->fdes, compare_fdes);
    for (size_t i = 1; i < frames->fdes.len; i++)
        if (place_within(frames->fdes.items[i].start, frames->fdes.items[i - 1].start, frames->fdes.items[i - 1].size))
            return "two of its FDEs overlap";
    return NULL;
}

size_t frames_first_after(const struct frames *frames, struct section_place place)
{
    const struct checked_fde *fdes = frames->fdes.items;
    size_t at = 0;
    BISECT(at, frames->fdes.len, compare_places(place_plus(fdes[at].start, fdes[at].size), place) <= 0);
    return at;
}

static bool evaluate(struct frames *frames, struct checked_fde *fde)
{
    if (!fde->is_evaluated) {
        fde->is_evaluated = true;
        fde->is_readable =
            frames_read_rows(frames, fde) && (!fde->table.section || frames_read_call_sites(frames, fde));
    }
    return fde->is_readable;
}

struct frame_state frames_look_up(struct frames *frames, struct section_place place)
{
    const struct checked_fde *last = frames->last.fde;
    const size_t index = last && place_within(place, last->start, last->size) ? (size_t)(last - frames->fdes.items)
                                                                              : frames_first_after(frames, place);
    if (index == frames->fdes.len || frames->fdes.items[index].start.section != place.section)
        return (struct frame_state){.start = place, .size = NO_INDEX};
    struct checked_fde *fde = &frames->fdes.items[index];
    if (fde->start.offset > place.offset)
        return (struct frame_state){.start = place, .size = fde->start.offset - place.offset};

    const uint64_t offset = place.offset - fde->start.offset;
    struct frame_state state = {.start = place, .fde = fde};
    uint64_t start = offset;
    uint64_t end = fde->size;
    if (evaluate(frames, fde)) {
        size_t rows = 0;
        BISECT(rows, fde->rows.len, fde->rows.items[rows].offset <= offset);
        state.parts = &fde->rows.items[rows - 1];
        state.row = state.parts->row;
        start = fde->sites.len ? offset : state.parts->offset;
        if (rows < fde->rows.len)
            end = min_u64(end, fde->rows.items[rows].offset);
        size_t sites = 0;
        BISECT(sites, fde->sites.len, fde->sites.items[sites].offset <= offset);
        if (sites < fde->sites.len)
            end = min_u64(end, fde->sites.items[sites].offset);
        if (sites && offset - fde->sites.items[sites - 1].offset < fde->sites.items[sites - 1].size) {
            state.site = &fde->sites.items[sites - 1];
            end = min_u64(end, state.site->offset + state.site->size);
        }
    }
    state.start = place_plus(fde->start, start);
    state.size = end - start;
    return state;
}
