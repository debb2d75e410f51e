#include "elf/read/archive.h"

#include <inttypes.h>

#include "base/arith.h"
#include "base/vec.h"

/* PATH_MAX on Linux, since a thin archive names its members by path. */
enum { MAX_MEMBER_NAME = 4096 };

struct archive_reader {
    struct arena *arena;
    struct bytes bytes;
    bool is_thin;
    struct str long_names;
};

bool is_archive(struct bytes bytes)
{
    return bytes_start_with(bytes, "!<arch>\n") || bytes_start_with(bytes, "!<thin>\n");
}

/* "/123", or in a thin archive "/123:456". */
static const char *read_long_name(const struct archive_reader *reader, struct str field, struct archive_member *member,
                                  struct str *name)
{
    /* GNU ar can leave a short name's closing slash at the end of the field. */
    field = str_take_word(&field);
    const size_t colon = str_find(field, ':');
    uint64_t offset = 0;
    if (!parse_decimal(str_from(str_head(field, colon), 1), &offset) || offset >= reader->long_names.len ||
        (colon < field.len && !parse_decimal(str_from(field, colon + 1), &member->nested_offset)))
        return "its name lies outside the table of long names";
    *name = str_from(reader->long_names, (size_t)offset);
    name->len = (size_t)min_u64(name->len, MAX_MEMBER_NAME + 1);
    name->len = str_find(*name, '\n');
    return NULL;
}

/* "#1/20": the name is the first 20 bytes of the data. */
static const char *read_bsd_name(const struct archive_reader *reader, struct str field, struct archive_member *member,
                                 struct str *name)
{
    uint64_t len = 0;
    if (!parse_decimal(str_from(field, 3), &len) || len > member->size ||
        !bytes_contain(reader->bytes, member->data_offset, len))
        return "its name runs past its end";
    *name = str_of_bytes(bytes_part(reader->bytes, member->data_offset, len));
    member->data_offset += len;
    member->size -= len;
    return NULL;
}

static const char *read_name(const struct archive_reader *reader, struct str field, struct archive_member *member)
{
    struct str name = field;
    const char *problem = NULL;
    if (str_is(field, "/"))
        member->kind = MEMBER_GNU_INDEX;
    else if (str_is(field, "/SYM64/"))
        member->kind = MEMBER_GNU_INDEX_64;
    else if (str_is(field, "//"))
        member->kind = MEMBER_LONG_NAMES;
    else if (field.len > 1 && field.text[0] == '/' && is_digit(field.text[1]))
        problem = read_long_name(reader, field, member, &name);
    else if (field.len > 3 && str_starts_with(field, "#1/"))
        problem = read_bsd_name(reader, field, member, &name);

    name.len = str_find(name, '\0');
    if (str_ends_with(name, "/"))
        name.len--;
    if (str_starts_with(name, "__.SYMDEF"))
        member->kind = str_starts_with(name, "__.SYMDEF_64") ? MEMBER_BSD_INDEX_64 : MEMBER_BSD_INDEX;
    if (name.len > MAX_MEMBER_NAME)
        return "its name is longer than the limit of 4096 bytes";
    member->name = arena_strndup(reader->arena, name.text, name.len);
    return problem;
}

/* Reads the member at `*offset` and moves that to the next one. Returns NULL, or what is wrong. */
static const char *read_member(struct archive_reader *reader, uint64_t *offset, struct archive_member *member)
{
    if (!bytes_contain(reader->bytes, *offset, AR_HEADER_SIZE))
        return "its header is cut short; the archive is truncated";
    const struct str header = str_of_bytes(bytes_part(reader->bytes, *offset, AR_HEADER_SIZE));
    *member = (struct archive_member){.header_offset = *offset, .data_offset = *offset + AR_HEADER_SIZE};
    if (!str_ends_with(header, "`\n") ||
        !parse_decimal(str_trim(str_head(str_from(header, AR_SIZE_OFFSET), AR_SIZE_WIDTH)), &member->size))
        return "its header is corrupt";
    const char *problem = read_name(reader, str_trim(str_head(header, AR_NAME_SIZE)), member);
    if (problem)
        return problem;

    const uint64_t stored_size = reader->is_thin && member->kind == MEMBER_FILE ? 0 : member->size;
    if (!bytes_contain(reader->bytes, member->data_offset, stored_size))
        return "it runs past the end of the file; the archive is truncated";
    if (member->kind == MEMBER_LONG_NAMES)
        reader->long_names = str_of_bytes(bytes_part(reader->bytes, member->data_offset, member->size));
    *offset = align_up(member->data_offset + stored_size, 2);
    return NULL;
}

const struct archive *archive_read(struct arena *arena, struct diag *diag, const struct file *file)
{
    const struct bytes bytes = file->bytes;
    size_t evicted = 0;
    struct archive_reader reader = {arena, bytes, bytes_start_with(bytes, "!<thin>\n"), str_of("")};
    VEC(struct archive_member) members = {0};
    for (uint64_t offset = AR_MAGIC_SIZE; offset < bytes.len;) {
        file_evict_behind(file, &evicted, (size_t)offset);
        struct archive_member member;
        const char *problem = read_member(&reader, &offset, &member);
        if (problem) {
            diag_error(diag, "%s: member at offset %" PRIu64 ": %s", file->path, offset, problem);
            return NULL;
        }
        VEC_PUSH(arena, members, member);
    }
    struct archive *archive = ARENA_NEW(arena, struct archive);
    *archive = (struct archive){reader.is_thin, members.items, members.len};
    return archive;
}

static int compare_to_header_offset(const void *offset, const void *member)
{
    return COMPARE(*(const uint64_t *)offset, ((const struct archive_member *)member)->header_offset);
}

const struct archive_member *archive_member_at(const struct archive *archive, uint64_t offset)
{
    if (archive->member_count == 0)
        return NULL;
    return bsearch(&offset, archive->members, archive->member_count, sizeof *archive->members,
                   compare_to_header_offset);
}
