#include "elf/read/inputs.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/arith.h"
#include "base/inflate.h"
#include "base/str_map.h"
#include "elf/read/elf_view.h"
#include "elf/read/object.h"

/* Enough to get past the comment at the top of a linker script. */
enum { SNIFF_SIZE = 4096 };

struct opener {
    struct input_list *list;
    struct arena *arena;
    struct diag *diag;
    struct str_map object_by_place;
    /* The archive within a thin archive that was last looked into. */
    const struct file *inner_file;
    const struct archive *inner_archive;
};

static uint32_t add_object(struct opener *opener, struct object object)
{
    if (!is_elf(object.bytes) && !is_bitcode(object.bytes))
        return NO_INDEX;
    const struct file *file = object.file;
    const uint64_t place[] = {file->device, file->inode, (uint64_t)(object.bytes.data - file->bytes.data)};
    const uint32_t index =
        str_map_intern(&opener->object_by_place, WORDS_KEY(place), (uint32_t)opener->list->objects.len);
    if (index == opener->list->objects.len) {
        VEC_PUSH(opener->arena, opener->list->objects, object);
        opener->list->symbol_count += elf_guess_symbol_count(object.bytes);
    }
    return index;
}

static const struct file *open_member_file(struct opener *opener, const char *archive_path, const char *name)
{
    const char *path = path_beside(opener->arena, archive_path, name);
    /* A pipe or a device might never end. */
    struct stat status;
    const char *problem = stat(path, &status) != 0  ? strerror(errno)
                          : S_ISREG(status.st_mode) ? NULL
                                                    : "not a regular file";
    if (!problem)
        return file_open(opener->arena, opener->diag, strcmp(path, "-") == 0 ? "./-" : path);
    diag_error(opener->diag, "%s: this thin archive needs its member %s: %s; rebuild the archive", archive_path, path,
               problem);
    return NULL;
}

/* GNU ar refers to the members of an ordinary archive that was added to a thin one. */
static bool open_nested_member(struct opener *opener, const struct archive_member *member, struct object *object)
{
    const char *path = path_beside(opener->arena, object->archive, member->name);
    if (!opener->inner_archive || strcmp(opener->inner_file->path, path) != 0) {
        opener->inner_archive = NULL;
        opener->inner_file = open_member_file(opener, object->archive, member->name);
        if (!opener->inner_file)
            return false;
        if (!bytes_start_with(opener->inner_file->bytes, "!<arch>\n"))
            return diag_error(opener->diag,
                              "%s: its member %s is not an ordinary archive; thin archives nest to a limit of one "
                              "level, so rebuild it from the objects",
                              object->archive, member->name);
        opener->inner_archive = archive_read(opener->arena, opener->diag, opener->inner_file);
        if (!opener->inner_archive)
            return false;
    }
    const struct archive_member *inner = archive_member_at(opener->inner_archive, member->nested_offset);
    if (!inner)
        return diag_error(opener->diag, "%s: %s has no member at offset %" PRIu64 " any more; rebuild the thin archive",
                          object->archive, member->name, member->nested_offset);
    object->file = opener->inner_file;
    object->name = inner->name;
    object->bytes = bytes_part(object->file->bytes, inner->data_offset, inner->size);
    return true;
}

static bool open_thin_member(struct opener *opener, const struct archive_member *member, struct object *object)
{
    if (member->nested_offset)
        return open_nested_member(opener, member, object);
    object->file = open_member_file(opener, object->archive, member->name);
    if (!object->file)
        return false;
    object->bytes = object->file->bytes;
    if (is_archive(object->bytes))
        return diag_error(opener->diag,
                          "%s: its member %s is a whole archive, which nests past the limit; rebuild the thin archive "
                          "from the objects",
                          object->archive, member->name);
    return true;
}

static bool open_archive(struct opener *opener, struct input *input)
{
    const struct file *file = input->file;
    const struct archive *archive = archive_read(opener->arena, opener->diag, file);
    if (!archive)
        return false;
    struct member_contents *members = ARENA_ARRAY(opener->arena, struct member_contents, archive->member_count);
    *input = (struct input){file, archive, members};

    for (size_t i = 0, evicted = 0; i < archive->member_count; i++) {
        const struct archive_member *member = &archive->members[i];
        file_evict_behind(file, &evicted, (size_t)member->header_offset);
        struct object object = {.archive = file->path, .name = member->name, .file = file};
        if (!archive->is_thin || member->kind != MEMBER_FILE)
            object.bytes = bytes_part(file->bytes, member->data_offset, member->size);
        else if (!open_thin_member(opener, member, &object))
            return false;
        object.label = arena_printf(opener->arena, "%s(%s)", file->path, object.name);
        members[i] = (struct member_contents){object.name, object.file, object.bytes,
                                              member->kind == MEMBER_FILE ? add_object(opener, object) : NO_INDEX};
        if (object.file != file)
            file_evict(object.file, object.bytes);
    }
    file_evict(file, file->bytes);
    return true;
}

static bool contains(struct bytes bytes, const char *text)
{
    return memmem(bytes.data, (size_t)min_u64(bytes.len, SNIFF_SIZE), text, strlen(text)) != NULL;
}

static const char *explain_unusable(struct bytes bytes)
{
    const struct str start = str_head(str_of_bytes(bytes), (size_t)min_u64(bytes.len, SNIFF_SIZE));
    if (bytes.len == 0)
        return "the file is empty";
    if (str_find(start, '\0') == start.len && (contains(bytes, "GROUP") || contains(bytes, "INPUT") ||
                                               contains(bytes, "SECTIONS") || contains(bytes, "OUTPUT_FORMAT")))
        return "this is a linker script, not an object or archive; give the files that it names";
    if (bytes_start_with(bytes, "\xcf\xfa\xed\xfe") || bytes_start_with(bytes, "MZ") ||
        bytes_start_with(bytes, "\x64\x86"))
        return "not an ELF file; hotcold does not read Mach-O or COFF";
    if (is_gzip(bytes))
        return "this file is compressed; if it is a profile, give it with -p, and otherwise decompress it first";
    return "not an ELF file or archive; if it is a profile, give it with -p, and if it lists inputs, as @FILE";
}

static bool open_input(struct opener *opener, const char *path)
{
    struct input input = {.file = file_open(opener->arena, opener->diag, path)};
    if (!input.file)
        return false;
    const struct file *file = input.file;
    if (is_archive(file->bytes)) {
        if (!open_archive(opener, &input))
            return false;
    } else {
        const uint32_t object = add_object(
            opener, (struct object){.label = file->path, .name = file->path, .file = file, .bytes = file->bytes});
        if (object == NO_INDEX)
            return diag_error(opener->diag, "%s: %s", file->path, explain_unusable(file->bytes));
        struct member_contents *whole = ARENA_NEW(opener->arena, struct member_contents);
        *whole = (struct member_contents){file->path, file, file->bytes, object};
        input.members = whole;
        file_evict(file, file->bytes);
    }
    VEC_PUSH(opener->arena, opener->list->inputs, input);
    return true;
}

bool inputs_open(struct input_list *list, struct arena *arena, struct diag *diag, const struct string_vec *paths)
{
    *list = (struct input_list){0};
    struct opener opener = {.list = list, .arena = arena, .diag = diag, .object_by_place = str_map_copying_in(arena)};
    bool ok = true;
    for (size_t i = 0; i < paths->len; i++)
        ok &= open_input(&opener, paths->items[i]);
    return ok;
}

void inputs_reorder(struct input_list *list, struct arena *arena, const uint32_t *order)
{
    struct object *objects = ARENA_ARRAY(arena, struct object, list->objects.len);
    uint32_t *new_indices = ARENA_ARRAY(arena, uint32_t, list->objects.len);
    for (uint32_t i = 0; i < list->objects.len; i++) {
        objects[i] = list->objects.items[order[i]];
        new_indices[order[i]] = i;
    }
    list->objects.items = objects;
    list->objects.cap = list->objects.len;
    for (struct input *input = list->inputs.items; input < VEC_END(list->inputs); input++) {
        struct member_contents *members = ARENA_ARRAY(arena, struct member_contents, member_count(input));
        for (size_t i = 0; i < member_count(input); i++) {
            members[i] = input->members[i];
            members[i].object = members[i].object == NO_INDEX ? NO_INDEX : new_indices[members[i].object];
        }
        input->members = members;
    }
}
