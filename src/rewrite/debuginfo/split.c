#include "rewrite/debuginfo/split.h"

#include <inttypes.h>

#include "base/arith.h"
#include "base/file.h"
#include "base/guid.h"

struct string_reader {
    struct debug_edit *debug;
    struct map loaded; /* by section */
    VEC(struct debug_section *) sections;
};

/* NULL if it is damaged. */
static struct debug_section *loaded_section(struct string_reader *reader, uint32_t index)
{
    const uint32_t number = map_intern(&reader->loaded, index, (uint32_t)reader->sections.len);
    if (number == reader->sections.len) {
        struct debug_section *section = ARENA_NEW(reader->debug->arena, struct debug_section);
        const bool ok = index && index < reader->debug->edit->view.section_count &&
                        load_debug_section(reader->debug, section, index);
        VEC_PUSH(reader->debug->arena, reader->sections, ok ? section : NULL);
    }
    return reader->sections.items[number];
}

/* The section whose relocation says where a string lies, and in `*at` the offset of that; NULL if there is none. */
static struct debug_section *holder_of(struct string_reader *reader, const struct debug_unit *unit, struct field field,
                                       uint64_t *at)
{
    struct debug_section *info = &reader->debug->sections[DEBUG_INFO];
    *at = field.at;
    if (field.form == DW_FORM_strp || field.form == DW_FORM_line_strp)
        return info;
    if (field.form != DW_FORM_strx && (field.form < DW_FORM_strx1 || field.form > DW_FORM_strx4))
        return NULL;
    const uint64_t index = take_form(&(struct cursor){info->bytes, field.at, false}, &rewritten_format, field.form);
    *at = unit->strings.offset + min_u64(index, UINT32_MAX) * OFFSET_SIZE;
    return loaded_section(reader, unit->strings.section);
}

/* Empty if it cannot be read. */
static const char *string_of(struct string_reader *reader, const struct debug_unit *unit, struct field field)
{
    const struct debug_section *section = &reader->debug->sections[DEBUG_INFO];
    uint64_t at = field.at;
    if (field.form != DW_FORM_string) {
        section = holder_of(reader, unit, field, &at);
        if (!section || !bytes_contain(section->bytes, at, OFFSET_SIZE))
            return "";
        const struct place place =
            take_place(reader->debug, section, &(struct cursor){section->bytes, (size_t)at, false}, OFFSET_SIZE);
        section = loaded_section(reader, place.section);
        at = place.offset;
    }
    struct cursor cursor = cursor_over(section ? section->bytes : (struct bytes){0});
    cursor_take(&cursor, at);
    const struct str text = cursor_string(&cursor);
    return cursor.failed ? "" : text.text;
}

/* The string is written last, into a section of its own. */
static void rename_in_skeleton(struct string_reader *reader, const struct debug_unit *unit, uint32_t name_section)
{
    uint64_t at = 0;
    struct debug_edit *debug = reader->debug;
    const struct debug_section *holder = holder_of(reader, unit, unit->dwo_name, &at);
    const struct relocation_vec relocations = holder == &debug->sections[DEBUG_INFO]
                                                  ? holder->relocations
                                                  : debug->edit->sections.items[holder->index].relocations;
    for (size_t i = 0; i < relocations.len; i++)
        if (relocations.items[i].offset == at)
            aim_relocation(debug, &relocations.items[i], (struct place){name_section, 0});
}

static enum debug_result find_file(struct split_file *file, struct debug_edit *debug, struct debug_entries *entries,
                                   const struct split_dwarf *split, const char *folder, const struct debug_unit *unit)
{
    const char *name = file->name;
    struct dwo_candidate found;
    for (size_t attempt = 0; split && split->find(split->context, folder, name, attempt, &found); attempt++) {
        *file = (struct split_file){
            .name = name,
            .new_folder = found.new_folder,
            .debug = {debug->arena, debug->edit, debug->map, debug, .new_offsets = map_in(debug->arena)},
            .entries = {.skeletons = entries}};
        if (!found.contents.len)
            continue;
        const bool ok = load_dwo(file, found.contents) && read_entries(&file->entries, &file->debug);
        if (ok && unit->is_claimed)
            return DEBUG_REWRITTEN;
        if (file->entries.split_units.len)
            return DEBUG_UNREADABLE;
    }
    return DEBUG_LACKS_DWO;
}

enum debug_result open_split_files(struct split_files *files, struct debug_edit *debug, struct debug_entries *entries,
                                   const struct split_dwarf *split)
{
    struct string_reader reader = {debug, map_in(debug->arena)};
    for (size_t i = 0; i < entries->split_units.len; i++) {
        const struct debug_unit *unit = entries->split_units.items[i];
        if (unit->is_claimed)
            continue;
        struct split_file *file = ARENA_NEW(debug->arena, struct split_file);
        file->name = string_of(&reader, unit, unit->dwo_name);
        if (!*file->name)
            return DEBUG_UNREADABLE;
        const enum debug_result result =
            find_file(file, debug, entries, split, string_of(&reader, unit, unit->folder), unit);
        if (result != DEBUG_REWRITTEN)
            return result;
        /* Readers take an offset in a .dwo file to mean its only table. */
        if (file->entries.tables.len != 1)
            return DEBUG_UNREADABLE;
        file->name_section = add_string_section(debug, DEBUG_INFO, unit->dwo_name.form);
        for (size_t k = 0; k < file->entries.split_units.len; k++) {
            const struct debug_unit *skeleton = file->entries.split_units.items[k]->skeleton;
            if (skeleton->dwo_name.form != unit->dwo_name.form || !*string_of(&reader, skeleton, skeleton->dwo_name) ||
                unit->dwo_name.form == DW_FORM_string)
                return DEBUG_UNREADABLE;
        }
        for (size_t k = 0; k < file->entries.split_units.len; k++)
            rename_in_skeleton(&reader, file->entries.split_units.items[k]->skeleton, file->name_section);
        VEC_PUSH(debug->arena, *files, file);
    }
    return DEBUG_REWRITTEN;
}

bool rewrite_split_file(struct split_file *file)
{
    for (size_t i = 0; i < file->entries.split_units.len; i++)
        file->entries.split_units.items[i]->new_base = file->entries.split_units.items[i]->skeleton->new_base;
    bool ok = rewrite_entries(&file->entries, &file->debug);
    for (enum debug_kind kind = DEBUG_RNGLISTS; kind <= DEBUG_LOCLISTS; kind++)
        ok = ok && rewrite_lists(&file->debug, kind, &file->entries.lists[kind]);
    return ok;
}

static bool fill_in_offsets(struct debug_edit *debug)
{
    struct debug_section *info = &debug->sections[DEBUG_INFO];
    for (const struct edit_relocation *pending = info->out_relocations.items; pending < VEC_END(info->out_relocations);
         pending++) {
        const enum debug_kind kind = (enum debug_kind)pending->type;
        const struct debug_edit *holder = holder_of_kind(debug, kind);
        const uint32_t offset =
            map_get(&holder->new_offsets, pair_key(holder->sections[kind].index, (uint32_t)pending->addend));
        if (offset == NO_INDEX)
            return false;
        store_uint((uint8_t *)info->out.data + pending->offset, OFFSET_SIZE, LITTLE_ENDIAN_ORDER, offset);
    }
    return true;
}

/* It is in the header or in the first entry, whose attributes may have changed places. */
static bool change_id(const struct debug_edit *debug, const struct debug_unit *unit, uint64_t id)
{
    uint8_t old[sizeof id];
    store_uint(old, sizeof old, LITTLE_ENDIAN_ORDER, unit->id);
    uint8_t *found =
        memmem(debug->sections[DEBUG_INFO].out.data + unit->start, unit->root_end - unit->start, old, sizeof old);
    if (found)
        store_uint(found, sizeof id, LITTLE_ENDIAN_ORDER, id);
    return found != NULL;
}

bool close_split_file(struct split_file *file, struct split_dwarf *split)
{
    struct debug_edit *debug = &file->debug;
    if (!fill_in_offsets(debug))
        return false;
    uint64_t digest = 0;
    for (size_t kind = 0; kind < DEBUG_KINDS; kind++)
        digest = hash_combine(digest, guid_of(buffer_str(&debug->sections[kind].out)));
    for (size_t i = 0; i < file->entries.split_units.len; i++) {
        const struct debug_unit *unit = file->entries.split_units.items[i];
        const uint64_t id = hash_combine(digest, unit->id);
        if (!change_id(debug, unit, id) || !change_id(debug->skeleton, unit->skeleton, id))
            return false;
    }
    /* The stem is only to be recognised by, so it must leave room in a file's name. */
    enum { LONGEST_STEM = 100 };
    const char *old = path_basename(file->name);
    const char *name = arena_printf(split->arena, "%.*s-%016" PRIx64 ".dwo",
                                    (int)min_u64(strcspn(old, "."), LONGEST_STEM), old, digest);
    const char *path = arena_printf(debug->arena, "%s/%s", file->new_folder, name);
    debug->edit->sections.items[file->name_section].contents = (struct bytes){(const uint8_t *)path, strlen(path) + 1};
    VEC_PUSH(split->arena, split->files, (struct dwo_file){name, write_dwo(file, split->arena)});
    return true;
}
