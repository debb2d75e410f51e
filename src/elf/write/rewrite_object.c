#include "elf/write/rewrite_object.h"

#include "base/arith.h"
#include "elf/read/undo_record.h"
#include "elf/write/encode.h"

/* Growth by a multiple of this keeps an archive's later members aligned and its padding valid. */
enum { ALIGNMENT = 8 };

/* Copies of the ELF header and the section table, to change and then encode. */
struct tables {
    const struct elf_view *view;
    GElf_Ehdr *header;
    GElf_Shdr *sections; /* with room for one more */
};

/* Starts `out` with the file's first `kept_size` bytes. Their header is the copy, which must still be encoded. */
static struct tables start_file(struct pieces *out, struct arena *arena, const struct elf_view *view,
                                uint64_t kept_size)
{
    const struct tables tables = {view, ARENA_NEW(arena, GElf_Ehdr), copy_section_headers(arena, view)};
    const size_t header_size = elf_header_size(view);
    *tables.header = view->header;
    pieces_add(arena, out, (struct bytes){(const uint8_t *)tables.header, header_size});
    pieces_add(arena, out, bytes_part(view->bytes, header_size, kept_size - header_size));
    return tables;
}

static void set_section_count(const struct tables *tables, uint64_t count, bool is_in_header)
{
    tables->header->e_shnum = is_in_header ? (uint16_t)count : 0;
    if (!is_in_header || tables->view->header.e_shnum == 0)
        tables->sections[0].sh_size = is_in_header ? 0 : count;
}

static void add_zeros(struct pieces *out, struct arena *arena, uint64_t count)
{
    pieces_add(arena, out, (struct bytes){arena_alloc(arena, 1, (size_t)count), (size_t)count});
}

/* Assemblers end a file with the name table and then the section table. Then the names can grow where they are. */
static bool ends_with_tables(const struct elf_view *view)
{
    const GElf_Shdr *names = &view->sections[view->names_index];
    const uint64_t names_end = names->sh_offset + names->sh_size;
    const uint64_t table = view->header.e_shoff;
    if (names->sh_offset < view->header.e_ehsize || names_end < sizeof(Elf64_Ehdr) || names_end > table ||
        table - names_end >= ALIGNMENT || view->header.e_phnum ||
        table + view->section_count * view->header.e_shentsize != view->bytes.len)
        return false;
    for (uint64_t offset = names_end; offset < table; offset++)
        if (view->bytes.data[offset])
            return false;
    for (size_t i = 1; i < view->section_count; i++)
        if (elf_section_bytes(view, i).len && view->sections[i].sh_offset + view->sections[i].sh_size > names_end)
            return false;
    return true;
}

static struct original_layout layout_of(const struct elf_view *view)
{
    const GElf_Shdr *names = &view->sections[view->names_index];
    return (struct original_layout){
        .file_size = view->bytes.len,
        .kept_size = ends_with_tables(view) ? names->sh_offset + names->sh_size : view->bytes.len,
        .table_offset = view->header.e_shoff,
        .section_count = view->section_count,
        .header_section_count = view->header.e_shnum,
        .names_offset = names->sh_offset,
        .names_size = names->sh_size,
    };
}

enum record_action { ADD_RECORD, EMPTY_RECORDS };

/* `names` is by ELF index. */
static bool apply_names(struct pieces *out, struct arena *arena, struct diag *diag, const struct elf_view *view,
                        const char *const *names, enum record_action action)
{
    const struct original_layout layout = layout_of(view);
    const struct tables tables = start_file(out, arena, view, layout.kept_size);
    if (layout.kept_size == layout.file_size) {
        tables.sections[view->names_index].sh_offset = out->size;
        pieces_add(arena, out, elf_section_bytes(view, view->names_index));
    }

    struct buffer added = buffer_in(arena);
    size_t count = view->section_count;
    for (size_t i = 1; i < count; i++) {
        if (names[i])
            tables.sections[i].sh_name = (uint32_t)layout.names_size + append_string(&added, names[i]);
        /* Removing a section would renumber the rest. */
        if (action == EMPTY_RECORDS && is_undo_section(view, i))
            tables.sections[i].sh_size = 0;
    }
    if (action == ADD_RECORD)
        tables.sections[count].sh_name = (uint32_t)layout.names_size + append_string(&added, UNDO_SECTION_NAME);
    const size_t names_growth = added.len;
    tables.sections[view->names_index].sh_size = layout.names_size + names_growth;

    if (action == ADD_RECORD) {
        undo_record_put(&added, view, &layout, names);
        tables.sections[count] = (GElf_Shdr){
            tables.sections[count].sh_name,      SHT_PROGBITS,     SHF_EXCLUDE, .sh_offset = out->size + names_growth,
            .sh_size = added.len - names_growth, .sh_addralign = 1};
        count++;
        set_section_count(&tables, count, count < SHN_LORESERVE && view->header.e_shnum != 0);
    }
    pieces_add(arena, out, buffer_bytes(&added));
    add_zeros(out, arena, align_up(out->size, ALIGNMENT) - out->size);
    tables.header->e_shoff = out->size;
    encode_file_header(view, tables.header);
    pieces_add(arena, out, encode_section_headers(view, tables.sections, count));
    add_zeros(out, arena, (layout.file_size - out->size) % ALIGNMENT);
    if (layout.names_size + names_growth > UINT32_MAX || (!view->is_64 && out->size > UINT32_MAX))
        return diag_error(diag, "%s: with the new names it would be too large for ELF's 32-bit offsets", view->label);
    return true;
}

static void restore_bytes(struct pieces *out, struct arena *arena, const struct elf_view *view,
                          const struct undo_record *record)
{
    const struct original_layout *layout = &record->layout;
    const struct tables tables = start_file(out, arena, view, layout->kept_size);
    tables.header->e_shoff = layout->table_offset;
    set_section_count(&tables, layout->section_count, layout->header_section_count != 0);
    encode_file_header(view, tables.header);
    if (layout->kept_size == layout->file_size)
        return; /* the old tables were never removed */

    for (size_t i = 1; i < layout->section_count; i++)
        if (record->names[i])
            tables.sections[i].sh_name = record->name_offsets[i];
    tables.sections[view->names_index].sh_size = layout->names_size;
    add_zeros(out, arena, layout->table_offset - layout->kept_size);
    pieces_add(arena, out, encode_section_headers(view, tables.sections, (size_t)layout->section_count));
}

static bool undo(struct pieces *out, struct arena *arena, struct diag *diag, const struct object *object)
{
    struct elf_view view;
    struct undo_record record;
    if (!elf_view_open(&view, arena, diag, object->label, object->bytes) ||
        !undo_record_read(&record, arena, diag, &view))
        return false;
    if (!record.is_exact)
        return apply_names(out, arena, diag, &view, record.names, EMPTY_RECORDS);
    restore_bytes(out, arena, &view, &record);
    return true;
}

static bool rename_sections(struct pieces *out, struct arena *arena, struct diag *diag, const struct program *program,
                            const struct object *object, struct bytes original, struct new_names names)
{
    struct arena *scratch = arena_new();
    struct elf_view view;
    bool ok = elf_view_open(&view, scratch, diag, object->label, original);
    const char **by_index = ARENA_ARRAY(scratch, const char *, view.section_count);
    for (size_t i = object->first_section; ok && i < object->first_section + object->section_count; i++) {
        const uint32_t index = program->sections[i].elf_index;
        if (elf_is_code(&view, index))
            by_index[index] = names.code ? names.code[i] : NULL;
        else
            ok = diag_error(diag, "%s: the undo record is corrupt; rebuild this object", object->label);
    }
    const struct constant_sections *constants = names.constants ? &names.constants[object - program->objects] : NULL;
    for (size_t i = 0; ok && constants && i < constants->len; i++)
        if (constants->items[i].elf_index < view.section_count)
            by_index[constants->items[i].elf_index] = constants->items[i].is_relro ? names.relro : GATHERED_CONSTANTS;
    ok = ok && apply_names(out, arena, diag, &view, by_index, ADD_RECORD);
    arena_free(scratch);
    return ok;
}

bool rewrite_object(struct pieces *out, struct arena *arena, struct diag *diag, const struct program *program,
                    const struct object *object, struct new_names names)
{
    *out = (struct pieces){0};
    if (!object->has_undo_record)
        pieces_add(arena, out, object->bytes);
    else if (!undo(out, arena, diag, object))
        return false;

    bool has_new_names = names.constants && names.constants[object - program->objects].len;
    for (size_t i = 0; names.code && i < object->section_count; i++)
        has_new_names |= names.code[object->first_section + i] != NULL;
    if (!has_new_names)
        return true;
    const struct bytes original = pieces_join(arena, out);
    *out = (struct pieces){0};
    return rename_sections(out, arena, diag, program, object, original, names);
}
