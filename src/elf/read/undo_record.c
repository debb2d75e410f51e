#include "elf/read/undo_record.h"

#include <assert.h>
#include <inttypes.h>

#include "base/str_map.h"
#include "elf/read/constants.h"

#define UNDO_MAGIC "HCUNDO"

/* The smallest entry is five one-byte numbers and two empty names. docs/formats.md gives the layout. */
enum { UNDO_VERSION = 1, LENGTH_WIDTH = 4, MIN_ENTRY_SIZE = 7 };

struct undo_entry {
    uint64_t index;
    uint64_t name_offset;
    uint64_t ordinal;    /* among the code sections that share the new name */
    uint64_t group_size; /* how many those are */
    struct str new_name;
    const char *old_name;
};

/* The sections that share each name, as chains in index order. */
struct name_groups {
    struct str_map first_by_name;
    uint32_t *next;
    uint32_t *ordinal;
    uint32_t *count; /* kept at the first of a chain */
};

static const char *name_after(const struct elf_view *view, const char *const *new_names, size_t index)
{
    return new_names && new_names[index] ? new_names[index] : elf_section_name(view, index);
}

static struct name_groups group_by_name(struct arena *arena, const struct elf_view *view, const char *const *new_names)
{
    const size_t count = view->section_count;
    struct name_groups found = {str_map_in(arena), new_index_array(arena, count), ARENA_ARRAY(arena, uint32_t, count),
                                ARENA_ARRAY(arena, uint32_t, count)};
    uint32_t *last = ARENA_ARRAY(arena, uint32_t, count);
    for (uint32_t i = 1; i < count; i++) {
        if (!elf_is_code(view, i) && !is_gathered_constant(name_after(view, new_names, i)))
            continue;
        const uint32_t first = str_map_intern(&found.first_by_name, str_of(name_after(view, new_names, i)), i);
        if (first != i)
            found.next[last[first]] = i;
        last[first] = i;
        found.ordinal[i] = found.count[first]++;
    }
    return found;
}

static void put_entry(struct buffer *out, const struct undo_entry *entry)
{
    /* The old name is stored as its own start plus the length of the ending that both share. */
    const struct str old_name = str_of(entry->old_name);
    size_t shared = 0;
    while (shared < old_name.len && shared < entry->new_name.len &&
           old_name.text[old_name.len - 1 - shared] == entry->new_name.text[entry->new_name.len - 1 - shared])
        shared++;
    const uint64_t numbers[] = {entry->index, entry->name_offset, entry->ordinal, entry->group_size, shared};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        buffer_put_uleb(out, numbers[i]);
    buffer_add(out, entry->new_name.text, entry->new_name.len + 1);
    buffer_put_str(out, str_head(old_name, old_name.len - shared));
    buffer_put_char(out, '\0');
}

void undo_record_put(struct buffer *out, const struct elf_view *view, const struct original_layout *layout,
                     const char *const *new_names)
{
    buffer_put(out, UNDO_MAGIC);
    buffer_put_char(out, UNDO_VERSION);
    const size_t length_at = out->len;
    buffer_put_uint(out, LENGTH_WIDTH, LITTLE_ENDIAN_ORDER, 0);
    const uint64_t numbers[] = {layout->file_size,
                                layout->kept_size,
                                layout->table_offset,
                                layout->section_count,
                                layout->header_section_count,
                                layout->names_offset,
                                layout->names_size};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        buffer_put_uleb(out, numbers[i]);

    const struct name_groups groups = group_by_name(out->arena, view, new_names);
    for (size_t i = 1; i < view->section_count; i++) {
        if (!new_names[i])
            continue;
        const struct str name = str_of(new_names[i]);
        const uint32_t first = str_map_get(&groups.first_by_name, name);
        assert(first != NO_INDEX); /* only code and constants are renamed */
        put_entry(out, &(struct undo_entry){i, view->sections[i].sh_name, groups.ordinal[i], groups.count[first], name,
                                            elf_section_name(view, i)});
    }
    store_uint((uint8_t *)out->data + length_at, LENGTH_WIDTH, LITTLE_ENDIAN_ORDER,
               out->len - length_at - LENGTH_WIDTH);
}

struct record_reader {
    struct arena *arena;
    struct diag *diag;
    const struct elf_view *view;
    struct original_layout layout;
    size_t records;
    VEC(struct undo_entry) entries;
};

static bool read_payload(struct record_reader *reader, struct bytes payload)
{
    struct cursor cursor = cursor_over(payload);
    struct original_layout *layout = &reader->layout;
    uint64_t *const numbers[] = {&layout->file_size,
                                 &layout->kept_size,
                                 &layout->table_offset,
                                 &layout->section_count,
                                 &layout->header_section_count,
                                 &layout->names_offset,
                                 &layout->names_size};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *numbers[i] = cursor_uleb(&cursor);
    while (cursor_left(&cursor) >= MIN_ENTRY_SIZE) {
        struct undo_entry entry;
        entry.index = cursor_uleb(&cursor);
        entry.name_offset = cursor_uleb(&cursor);
        entry.ordinal = cursor_uleb(&cursor);
        entry.group_size = cursor_uleb(&cursor);
        const uint64_t shared = cursor_uleb(&cursor);
        entry.new_name = cursor_string(&cursor);
        const struct str start = cursor_string(&cursor);
        if (cursor.failed || shared > entry.new_name.len)
            return false;
        entry.old_name =
            arena_printf(reader->arena, "%s%s", start.text, entry.new_name.text + entry.new_name.len - shared);
        VEC_PUSH(reader->arena, reader->entries, entry);
    }
    return !cursor.failed && !cursor_left(&cursor);
}

/* `ld -r` lays the records of its inputs end to end. */
static bool read_section(struct record_reader *reader, size_t index)
{
    struct cursor cursor = cursor_over(elf_section_bytes(reader->view, index));
    while (cursor_left(&cursor)) {
        const bool has_magic = bytes_start_with(cursor_take(&cursor, strlen(UNDO_MAGIC)), UNDO_MAGIC);
        const uint64_t version = cursor_uint(&cursor, 1, LITTLE_ENDIAN_ORDER);
        if (has_magic && version > UNDO_VERSION)
            return diag_error(reader->diag,
                              "%s: its undo record has version %" PRIu64 "; use the newer hotcold that renamed it",
                              reader->view->label, version);
        const struct bytes payload = cursor_take(&cursor, cursor_uint(&cursor, LENGTH_WIDTH, LITTLE_ENDIAN_ORDER));
        if (!has_magic || version != UNDO_VERSION || cursor.failed || !read_payload(reader, payload))
            return diag_error(reader->diag, "%s: section %zu: the undo record is corrupt; rebuild this object",
                              reader->view->label, index);
        reader->records++;
    }
    return true;
}

/* Whether the tables still lie just as renaming left them. */
static bool layout_is_intact(const struct record_reader *reader)
{
    const struct elf_view *view = reader->view;
    const struct original_layout *old = &reader->layout;
    const GElf_Shdr *names = &view->sections[view->names_index];
    const GElf_Shdr *last = &view->sections[view->section_count - 1];
    if (reader->records != 1 || old->section_count != view->section_count - 1 ||
        view->names_index >= old->section_count || !is_undo_section(view, view->section_count - 1) ||
        last->sh_offset != names->sh_offset + names->sh_size || old->names_size > names->sh_size ||
        old->file_size > view->bytes.len || old->kept_size < sizeof(Elf64_Ehdr))
        return false;
    if (old->kept_size == old->file_size)
        return names->sh_offset == old->kept_size;
    return names->sh_offset == old->names_offset && old->kept_size == old->names_offset + old->names_size &&
           old->table_offset >= old->kept_size && old->table_offset < old->file_size &&
           old->file_size - old->table_offset == old->section_count * view->header.e_shentsize;
}

static bool entries_are_intact(const struct record_reader *reader)
{
    const struct elf_view *view = reader->view;
    const char *names = (const char *)elf_section_bytes(view, view->names_index).data;
    for (size_t i = 0; i < reader->entries.len; i++) {
        const struct undo_entry *entry = &reader->entries.items[i];
        if (entry->index >= reader->layout.section_count || entry->name_offset >= reader->layout.names_size ||
            !str_is(entry->new_name, elf_section_name(view, (size_t)entry->index)) ||
            strcmp(names + entry->name_offset, entry->old_name) != 0)
            return false;
    }
    return true;
}

/* LLVM keeps the names of symbols in the same table as those of sections. */
static bool symbols_fit(const struct elf_view *view, const struct original_layout *old)
{
    const char *names = (const char *)elf_section_bytes(view, view->names_index).data;
    const bool shares_table = (const char *)view->symbol_names.data == names;
    struct elf_symbol symbol;
    for (size_t i = 1; i < view->symbol_count; i++)
        if (elf_get_symbol(view, i, &symbol) &&
            (symbol.section >= old->section_count || (shares_table && symbol.name >= names + old->names_size)))
            return false;
    return true;
}

/* Whether cutting the file and its names back to their old sizes would leave every section and symbol whole. */
static bool fits_old_sizes(const struct record_reader *reader)
{
    const struct elf_view *view = reader->view;
    const struct original_layout *old = &reader->layout;
    if (old->names_size == 0 || elf_section_bytes(view, view->names_index).data[old->names_size - 1] != '\0')
        return false;
    bool *is_renamed = ARENA_ARRAY(reader->arena, bool, view->section_count);
    for (size_t i = 0; i < reader->entries.len; i++)
        is_renamed[reader->entries.items[i].index] = true;
    for (size_t i = 0; i < old->section_count; i++) {
        const GElf_Shdr *section = &view->sections[i];
        const bool is_stored = i != view->names_index && section->sh_type != SHT_NULL && section->sh_type != SHT_NOBITS;
        if ((!is_renamed[i] && section->sh_name >= old->names_size) ||
            (is_stored && section->sh_offset + section->sh_size > (section->sh_size ? old->kept_size : old->file_size)))
            return false;
    }
    return symbols_fit(view, old);
}

/* strip keeps sections of one name apart and in order; `ld -r` merges them, and leaves only the name to go by. */
static void match_by_name(struct undo_record *record, const struct record_reader *reader)
{
    const struct name_groups groups = group_by_name(reader->arena, reader->view, NULL);
    for (size_t i = 0; i < reader->entries.len; i++) {
        const struct undo_entry *entry = &reader->entries.items[i];
        const uint32_t first = str_map_get(&groups.first_by_name, entry->new_name);
        for (uint32_t index = first; index != NO_INDEX; index = groups.next[index])
            if (!record->names[index] &&
                (groups.count[first] != entry->group_size || groups.ordinal[index] == entry->ordinal))
                record->names[index] = entry->old_name;
    }
}

bool is_undo_section(const struct elf_view *view, size_t index)
{
    const GElf_Shdr *section = &view->sections[index];
    return section->sh_type == SHT_PROGBITS && !(section->sh_flags & SHF_ALLOC) &&
           strcmp(elf_section_name(view, index), UNDO_SECTION_NAME) == 0;
}

bool undo_record_read(struct undo_record *record, struct arena *arena, struct diag *diag, const struct elf_view *view)
{
    struct record_reader reader = {.arena = arena, .diag = diag, .view = view};
    for (size_t i = 1; i < view->section_count; i++)
        if (is_undo_section(view, i) && !read_section(&reader, i))
            return false;
    *record = (struct undo_record){.is_present = reader.records > 0, .layout = reader.layout};
    if (!record->is_present)
        return true;

    record->is_exact = layout_is_intact(&reader) && entries_are_intact(&reader) && fits_old_sizes(&reader);
    record->names = ARENA_ARRAY(arena, const char *, view->section_count);
    if (!record->is_exact) {
        match_by_name(record, &reader);
        return true;
    }
    record->name_offsets = ARENA_ARRAY(arena, uint32_t, view->section_count);
    for (size_t i = 0; i < reader.entries.len; i++) {
        const struct undo_entry *entry = &reader.entries.items[i];
        record->names[entry->index] = entry->old_name;
        record->name_offsets[entry->index] = (uint32_t)entry->name_offset;
    }
    return true;
}
