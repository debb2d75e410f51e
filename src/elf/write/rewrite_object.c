#include "elf/write/rewrite_object.h"

#include "base/arith.h"
#include "elf/read/elf_view.h"
#include "elf/read/undo_record.h"

/* Growth by a multiple of this keeps an archive's later members aligned and its padding valid. */
enum { ALIGNMENT = 8 };

/* Patchable copies of the ELF header and the section table. */
struct tables {
    const struct elf_view *view;
    uint8_t *header;
    size_t header_size;
    uint8_t *sections;
};

static void set_field(const struct tables *tables, uint8_t *record, struct elf_field field, uint64_t value)
{
    store_uint(record + field.offset[tables->view->is_64], field.width[tables->view->is_64], tables->view->order,
               value);
}

static void set_section_field(const struct tables *tables, size_t index, struct elf_field field, uint64_t value)
{
    set_field(tables, tables->sections + index * tables->view->header.e_shentsize, field, value);
}

/* With room for one more section. */
static struct tables copy_tables(struct arena *arena, const struct elf_view *view)
{
    const size_t entry_size = view->header.e_shentsize;
    struct tables tables = {.view = view, .header_size = elf_header_size(view)};
    tables.header = copy_bytes(arena, bytes_part(view->bytes, 0, tables.header_size));
    tables.sections = arena_alloc(arena, view->section_count + 1, entry_size);
    memcpy(tables.sections, view->bytes.data + view->header.e_shoff, view->section_count * entry_size);
    return tables;
}

static void set_section_count(const struct tables *tables, uint64_t count, bool is_in_header)
{
    set_field(tables, tables->header, ELF_FIELD(Ehdr, e_shnum), is_in_header ? count : 0);
    if (!is_in_header || tables->view->header.e_shnum == 0)
        set_section_field(tables, 0, ELF_FIELD(Shdr, sh_size), is_in_header ? 0 : count);
}

static void add_kept_part(struct pieces *out, struct arena *arena, const struct tables *tables, uint64_t kept_size)
{
    pieces_add(arena, out, (struct bytes){tables->header, tables->header_size});
    pieces_add(arena, out, bytes_part(tables->view->bytes, tables->header_size, kept_size - tables->header_size));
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

static void append_name(struct buffer *added, const struct tables *tables, size_t index, const char *name)
{
    set_section_field(tables, index, ELF_FIELD(Shdr, sh_name),
                      tables->view->sections[tables->view->names_index].sh_size + added->len);
    buffer_add(added, name, strlen(name) + 1);
}

enum record_action { ADD_RECORD, EMPTY_RECORDS };

/* `names` is by ELF index. */
static bool apply_names(struct pieces *out, struct arena *arena, struct diag *diag, const struct elf_view *view,
                        const char *const *names, enum record_action action)
{
    const struct original_layout layout = layout_of(view);
    const struct tables tables = copy_tables(arena, view);
    add_kept_part(out, arena, &tables, layout.kept_size);
    if (layout.kept_size == layout.file_size) {
        set_section_field(&tables, view->names_index, ELF_FIELD(Shdr, sh_offset), out->size);
        pieces_add(arena, out, elf_section_bytes(view, view->names_index));
    }

    struct buffer added = buffer_in(arena);
    size_t count = view->section_count;
    for (size_t i = 1; i < count; i++) {
        if (names[i])
            append_name(&added, &tables, i, names[i]);
        /* Removing a section would renumber the rest. */
        if (action == EMPTY_RECORDS && is_undo_section(view, i))
            set_section_field(&tables, i, ELF_FIELD(Shdr, sh_size), 0);
    }
    if (action == ADD_RECORD)
        append_name(&added, &tables, count, UNDO_SECTION_NAME);
    const size_t names_growth = added.len;
    set_section_field(&tables, view->names_index, ELF_FIELD(Shdr, sh_size), layout.names_size + names_growth);

    if (action == ADD_RECORD) {
        undo_record_put(&added, view, &layout, names);
        set_section_field(&tables, count, ELF_FIELD(Shdr, sh_type), SHT_PROGBITS);
        set_section_field(&tables, count, ELF_FIELD(Shdr, sh_flags), SHF_EXCLUDE);
        set_section_field(&tables, count, ELF_FIELD(Shdr, sh_offset), out->size + names_growth);
        set_section_field(&tables, count, ELF_FIELD(Shdr, sh_size), added.len - names_growth);
        set_section_field(&tables, count, ELF_FIELD(Shdr, sh_addralign), 1);
        count++;
        set_section_count(&tables, count, count < SHN_LORESERVE && view->header.e_shnum != 0);
    }
    pieces_add(arena, out, buffer_bytes(&added));
    add_zeros(out, arena, align_up(out->size, ALIGNMENT) - out->size);
    set_field(&tables, tables.header, ELF_FIELD(Ehdr, e_shoff), out->size);
    pieces_add(arena, out, (struct bytes){tables.sections, count * view->header.e_shentsize});
    add_zeros(out, arena, (layout.file_size - out->size) % ALIGNMENT);
    if (layout.names_size + names_growth > UINT32_MAX || (!view->is_64 && out->size > UINT32_MAX))
        return diag_error(diag, "%s: with the new names it would be too large for ELF's 32-bit offsets", view->label);
    return true;
}

static void restore_bytes(struct pieces *out, struct arena *arena, const struct elf_view *view,
                          const struct undo_record *record)
{
    const struct original_layout *layout = &record->layout;
    const struct tables tables = copy_tables(arena, view);
    set_field(&tables, tables.header, ELF_FIELD(Ehdr, e_shoff), layout->table_offset);
    set_section_count(&tables, layout->section_count, layout->header_section_count != 0);
    add_kept_part(out, arena, &tables, layout->kept_size);
    if (layout->kept_size == layout->file_size)
        return; /* the old tables were never removed */

    for (size_t i = 1; i < layout->section_count; i++)
        if (record->names[i])
            set_section_field(&tables, i, ELF_FIELD(Shdr, sh_name), record->name_offsets[i]);
    set_section_field(&tables, view->names_index, ELF_FIELD(Shdr, sh_size), layout->names_size);
    add_zeros(out, arena, layout->table_offset - layout->kept_size);
    pieces_add(arena, out, (struct bytes){tables.sections, (size_t)layout->section_count * view->header.e_shentsize});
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
