#include "elf/write/rewrite_archive.h"

#include <inttypes.h>
#include <stdio.h>

#define MAX_MEMBER_SIZE UINT64_C(9999999999)

struct archive_writer {
    struct pieces *out;
    struct arena *arena;
    const struct input *input;
    bool expands_thin;
    uint64_t *new_offsets; /* of each member's header */
    uint8_t **indexes;     /* patchable copies of the members that are symbol indexes */
    struct buffer long_names;
    size_t *name_offsets;
};

/* A copy that can be patched. */
static uint8_t *copy_bytes(struct arena *arena, struct bytes bytes)
{
    uint8_t *copy = arena_alloc(arena, 1, bytes.len);
    return bytes.len ? memcpy(copy, bytes.data, bytes.len) : copy;
}

static void set_header_field(uint8_t *field, size_t width, const char *prefix, uint64_t value)
{
    char text[32];
    snprintf(text, sizeof text, "%s%-16" PRIu64, prefix, value);
    memcpy(field, text, width);
}

/* Any other spelling, as with zeros in front, would not come back with --undo. */
static bool has_usual_size_field(const struct input *input, const struct archive_member *member)
{
    uint8_t usual[AR_SIZE_WIDTH];
    set_header_field(usual, sizeof usual, "",
                     member->data_offset - member->header_offset - AR_HEADER_SIZE + member->size);
    return memcmp(usual, input->file->bytes.data + member->header_offset + AR_SIZE_OFFSET, sizeof usual) == 0;
}

/* An ordinary archive's members have no folders, which also keeps `ar x` from writing outside its own. */
static void list_long_names(struct archive_writer *writer)
{
    const struct archive *archive = writer->input->archive;
    writer->name_offsets = ARENA_ARRAY(writer->arena, size_t, archive->member_count);
    for (size_t i = 0; i < archive->member_count; i++) {
        writer->name_offsets[i] = writer->long_names.len;
        if (archive->members[i].kind == MEMBER_FILE)
            buffer_printf(&writer->long_names, "%s/\n", path_basename(writer->input->members[i].name));
    }
    if (writer->long_names.len % 2)
        buffer_put_char(&writer->long_names, '\n');
}

static void add_header(const struct archive_writer *writer, size_t index, uint64_t size)
{
    const struct archive_member *member = &writer->input->archive->members[index];
    struct bytes header =
        bytes_part(writer->input->file->bytes, member->header_offset, member->data_offset - member->header_offset);
    const bool is_renamed = writer->name_offsets && member->kind == MEMBER_FILE;
    if (size != member->size || is_renamed) {
        uint8_t *copy = copy_bytes(writer->arena, header);
        set_header_field(copy + AR_SIZE_OFFSET, AR_SIZE_WIDTH, "", header.len - AR_HEADER_SIZE + size);
        if (is_renamed)
            set_header_field(copy, AR_NAME_SIZE, "/", writer->name_offsets[index]);
        header.data = copy;
    }
    writer->new_offsets[index] = writer->out->size;
    pieces_add(writer->arena, writer->out, header);
}

static void add_member(const struct archive_writer *writer, size_t index, const struct pieces *contents)
{
    const struct archive *archive = writer->input->archive;
    const struct archive_member *member = &archive->members[index];
    struct pieces replaced = {0};
    if (member->kind == MEMBER_LONG_NAMES && writer->name_offsets) {
        pieces_add(writer->arena, &replaced, buffer_bytes(&writer->long_names));
        contents = &replaced;
    } else if (member->kind != MEMBER_LONG_NAMES && member->kind != MEMBER_FILE) {
        writer->indexes[index] = copy_bytes(writer->arena, writer->input->members[index].bytes);
        pieces_add(writer->arena, &replaced, (struct bytes){writer->indexes[index], (size_t)member->size});
        contents = &replaced;
    }
    const bool is_stored = !archive->is_thin || member->kind != MEMBER_FILE;
    /* A thin archive's idea of a member's size may be out of date already; it moves by as much as the member does. */
    add_header(writer, index,
               is_stored || writer->expands_thin
                   ? contents->size
                   : member->size + contents->size - writer->input->members[index].bytes.len);
    if (is_stored || writer->expands_thin)
        pieces_append(writer->arena, writer->out, contents);

    if (writer->expands_thin) {
        pieces_add(writer->arena, writer->out, bytes_of_str(str_of(writer->out->size % 2 ? "\n" : "")));
    } else {
        const struct bytes file = writer->input->file->bytes;
        const uint64_t end = member->data_offset + (is_stored ? member->size : 0);
        const uint64_t next = index + 1 < archive->member_count ? member[1].header_offset : file.len;
        pieces_add(writer->arena, writer->out, bytes_part(file, end, next - end));
    }
}

/* Where the member offsets lie in a symbol index. */
struct index_format {
    size_t width;
    enum byte_order order;
    uint64_t first;
    uint64_t stride;
    uint64_t count;
};

static bool find_index_format(struct index_format *format, enum member_kind kind, struct bytes index)
{
    const size_t width = kind == MEMBER_GNU_INDEX_64 || kind == MEMBER_BSD_INDEX_64 ? 8 : 4;
    if (index.len < width) {
        *format = (struct index_format){0};
        return index.len == 0;
    }
    if (kind == MEMBER_GNU_INDEX || kind == MEMBER_GNU_INDEX_64) {
        *format = (struct index_format){width, BIG_ENDIAN_ORDER, width, width,
                                        load_uint(index.data, width, BIG_ENDIAN_ORDER)};
    } else {
        /* BSD: a byte count and then pairs of name and member, in the byte order of whichever machine wrote them. */
        const enum byte_order order =
            load_uint(index.data, width, LITTLE_ENDIAN_ORDER) < index.len ? LITTLE_ENDIAN_ORDER : BIG_ENDIAN_ORDER;
        *format = (struct index_format){width, order, 2 * width, 2 * width,
                                        load_uint(index.data, width, order) / (2 * width)};
    }
    return format->count <= (index.len - width) / format->stride;
}

static const char *patch_index(const struct archive_writer *writer, size_t index)
{
    const struct archive *archive = writer->input->archive;
    struct index_format format;
    if (!find_index_format(&format, archive->members[index].kind, writer->input->members[index].bytes))
        return "its symbol index is corrupt; run ranlib on it";
    for (uint64_t i = 0; i < format.count; i++) {
        uint8_t *field = writer->indexes[index] + format.first + i * format.stride;
        const struct archive_member *member = archive_member_at(archive, load_uint(field, format.width, format.order));
        if (!member)
            return "its symbol index points between members; run ranlib on it";
        const uint64_t offset = writer->new_offsets[member - archive->members];
        if (format.width == 4 && offset > UINT32_MAX)
            return "it would outgrow its 32-bit symbol index; split it in two";
        store_uint(field, format.width, format.order, offset);
    }
    return NULL;
}

bool rewrite_archive(struct pieces *out, struct arena *arena, struct diag *diag, const struct input *input,
                     const struct pieces *contents, enum thin_handling thin)
{
    const struct archive *archive = input->archive;
    struct archive_writer writer = {out,
                                    arena,
                                    input,
                                    archive->is_thin && thin == THIN_BECOMES_ORDINARY,
                                    ARENA_ARRAY(arena, uint64_t, archive->member_count),
                                    ARENA_ARRAY(arena, uint8_t *, archive->member_count),
                                    buffer_in(arena),
                                    NULL};
    for (size_t i = 0; i < archive->member_count && writer.expands_thin && !writer.name_offsets; i++)
        if (archive->members[i].kind == MEMBER_LONG_NAMES)
            list_long_names(&writer);

    *out = (struct pieces){0};
    pieces_add(arena, out,
               writer.expands_thin ? bytes_of_str(str_of("!<arch>\n"))
                                   : bytes_part(input->file->bytes, 0, AR_MAGIC_SIZE));
    for (size_t i = 0; i < archive->member_count; i++) {
        if (contents[i].size > MAX_MEMBER_SIZE)
            return diag_error(diag, "%s: its member %s is too large for an archive", input->file->path,
                              archive->members[i].name);
        if (contents[i].size != input->members[i].bytes.len && !has_usual_size_field(input, &archive->members[i]))
            return diag_error(diag,
                              "%s: the size of its member %s is spelled in a way that --undo could not restore; "
                              "rebuild the archive with ar",
                              input->file->path, archive->members[i].name);
        add_member(&writer, i, &contents[i]);
    }
    bool has_moved = false;
    for (size_t i = 0; i < archive->member_count; i++)
        has_moved |= writer.new_offsets[i] != archive->members[i].header_offset;
    for (size_t i = 0; has_moved && i < archive->member_count; i++) {
        const char *problem = writer.indexes[i] ? patch_index(&writer, i) : NULL;
        if (problem)
            return diag_error(diag, "%s: %s", input->file->path, problem);
    }
    return true;
}
