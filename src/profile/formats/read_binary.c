#include "profile/formats/read_binary.h"

#include <inttypes.h>

#include "base/arith.h"
#include "base/inflate.h"
#include "base/parallel.h"
#include "base/text.h"
#include "profile/formats/binary_format.h"
#include "profile/formats/binary_parts.h"

#define CONVERT_ADVICE "convert it with the llvm-profdata that wrote it: llvm-profdata merge --sample --text"

/* More than LLVM ever writes. */
enum { MAX_SECTIONS = 64 };
/* A damaged file may state any size, so no more than this many times the compressed size is reserved at first. */
enum { LIKELY_EXPANSION = 16 };

struct section_entry {
    uint64_t type;
    uint32_t common_flags;
    uint32_t flags;
    uint64_t offset;
    uint64_t size;
    const char *title;
    /* Once a compressed section has been inflated: */
    struct arena *arena;
    struct bytes plain;
    const char *problem;
};

struct binary_file {
    struct binary_reader reader;
    struct diag *diag;
    const struct profile_source *source;
    struct section_entry sections[MAX_SECTIONS];
    size_t section_count;
    size_t first_records;
};

struct binary_section_kind {
    const char *title;
    enum profile_section type;
    uint32_t known_flags;
};

static const struct binary_section_kind section_kinds[] = {
    {"summary", SECTION_SUMMARY,
     SUMMARY_PARTIAL | SUMMARY_FULL_CONTEXT | SUMMARY_FS_DISCRIMINATORS | SUMMARY_PREINLINED | SUMMARY_VTABLES},
    {"name table", SECTION_NAMES, NAMES_MD5 | NAMES_FIXED_LENGTH | NAMES_UNIQUE_SUFFIX | NAMES_INDEXED},
    {"symbol list", SECTION_SYMBOL_LIST, SYMBOL_LIST_MD5},
    {"metadata", SECTION_METADATA, METADATA_CHECKSUMS | METADATA_ATTRIBUTES},
    {"context table", SECTION_CONTEXTS, 0},
    {"origins", SECTION_ORIGINS, 0},
    {"records", SECTION_RECORDS, 0},
};

/* `start` is where the cursor's data lies in the file. */
static bool check_cursor(const struct binary_file *file, const char *part, uint64_t start)
{
    const struct binary_reader *reader = &file->reader;
    if (!reader->cursor.failed)
        return true;
    return diag_error(file->diag, "%s: offset %" PRIu64 " (%s): %s", file->source->path, start + reader->cursor.offset,
                      part,
                      reader->problem ? reader->problem : "the data ends too soon; the file is truncated or corrupt");
}

static void apply_summary_flags(struct binary_reader *reader, uint32_t bits)
{
    struct profile_flags *flags = builder_flags(reader->builder);
    reader->summary_flags = bits;
    flags->is_partial |= (bits & SUMMARY_PARTIAL) != 0;
    flags->has_contexts |= (bits & SUMMARY_FULL_CONTEXT) != 0;
    flags->has_fs_discriminators |= (bits & SUMMARY_FS_DISCRIMINATORS) != 0;
    flags->is_preinlined |= (bits & SUMMARY_PREINLINED) != 0;
}

static void read_origins(struct binary_reader *reader)
{
    struct line_reader lines =
        lines_of(NULL, "", str_of_bytes(cursor_take(&reader->cursor, cursor_left(&reader->cursor))));
    for (struct str line; next_line(&lines, &line);)
        builder_read_origin(reader->builder, line);
}

static void read_section_contents(struct binary_reader *reader, const struct section_entry *entry)
{
    reader->is_flat = (entry->common_flags & SECTION_IS_FLAT) != 0;
    switch ((enum profile_section)entry->type) {
    case SECTION_SUMMARY:
        apply_summary_flags(reader, entry->flags);
        read_summary(reader);
        break;
    case SECTION_NAMES:
        read_name_table(reader, entry->flags);
        break;
    case SECTION_SYMBOL_LIST:
        read_symbol_list(reader, entry->flags);
        break;
    case SECTION_METADATA:
        read_function_metadata(reader, entry->flags);
        break;
    case SECTION_CONTEXTS:
        read_context_table(reader);
        break;
    case SECTION_RECORDS:
        read_records(reader);
        break;
    case SECTION_ORIGINS:
        read_origins(reader);
        break;
    case SECTION_OFFSETS:
        break;
    }
    if (cursor_left(&reader->cursor))
        binary_fail(reader, "bytes are left over at the end of the section");
}

static void inflate_section(const struct binary_file *file, struct section_entry *entry)
{
    if (entry->arena || !(entry->common_flags & SECTION_IS_COMPRESSED))
        return;
    entry->arena = arena_new();
    const struct bytes stored = bytes_part(file->source->bytes, entry->offset, entry->size);
    struct cursor cursor = cursor_over(stored);
    const uint64_t plain_size = cursor_uleb(&cursor);
    const struct bytes compressed = cursor_take(&cursor, cursor_uleb(&cursor));
    struct buffer plain = buffer_in(entry->arena);
    /* Reserving the stated size spares growing in steps. */
    buffer_reserve(&plain, (size_t)min_u64(plain_size, (uint64_t)compressed.len * LIKELY_EXPANSION));
    entry->problem = cursor.failed ? "the compressed data is truncated" : inflate_into(&plain, compressed);
    if (!entry->problem && plain.len != plain_size)
        entry->problem = "the compressed data is not of its stated size";
    entry->plain = buffer_bytes(&plain);
    source_evict(file->source, stored);
}

static bool read_section(struct binary_file *file, struct section_entry *entry)
{
    struct binary_reader *reader = &file->reader;
    const struct bytes stored = bytes_part(file->source->bytes, entry->offset, entry->size);
    inflate_section(file, entry);
    if (entry->problem)
        return diag_error(file->diag, "%s: offset %" PRIu64 " (%s): %s", file->source->path, entry->offset,
                          entry->title, entry->problem);
    reader->cursor = cursor_over(entry->arena ? entry->plain : stored);
    read_section_contents(reader, entry);
    const bool ok =
        entry->arena
            ? check_cursor(file, arena_printf(reader->scratch, "of the %s, once decompressed", entry->title), 0)
            : check_cursor(file, entry->title, entry->offset);
    if (entry->type != SECTION_NAMES) { /* names are hashed when they are first used */
        arena_free(entry->arena);
        entry->arena = NULL;
        source_evict(file->source, stored);
    }
    return ok;
}

/* Adds the section to file->sections, unless it is one that a full read can skip. */
static bool list_section(struct binary_file *file, struct section_entry entry)
{
    if (!bytes_contain(file->source->bytes, entry.offset, entry.size))
        return diag_error(file->diag,
                          "%s: the section at offset %" PRIu64 " runs past the end of the file; it is truncated",
                          file->source->path, entry.offset);
    const struct binary_section_kind *kind = NULL;
    for (size_t i = 0; i < COUNT_OF(section_kinds); i++)
        if (section_kinds[i].type == entry.type)
            kind = &section_kinds[i];
    /* Types from 32 up hold records: skipping one would make its functions look absent. */
    if (!kind && entry.type < SECTION_RECORDS)
        return true;
    if (!kind)
        return diag_error(file->diag, "%s: offset %" PRIu64 ": unknown section type %" PRIu64 "; " CONVERT_ADVICE,
                          file->source->path, entry.offset, entry.type);
    if ((entry.flags & ~kind->known_flags) ||
        (entry.common_flags & ~(uint32_t)(SECTION_IS_COMPRESSED | SECTION_IS_FLAT)))
        return diag_error(file->diag, "%s: offset %" PRIu64 " (%s): unknown flags in 0x%" PRIx64 "; " CONVERT_ADVICE,
                          file->source->path, entry.offset, kind->title, pair_key(entry.flags, entry.common_flags));
    /* Were bytes read twice, a small file could cost many times the limits. */
    for (size_t i = 0; i < file->section_count; i++)
        if (entry.offset < file->sections[i].offset + file->sections[i].size &&
            file->sections[i].offset < entry.offset + entry.size)
            return diag_error(file->diag, "%s: offset %" PRIu64 " (%s): two sections overlap; the file is corrupt",
                              file->source->path, entry.offset, kind->title);
    entry.title = kind->title;
    file->sections[file->section_count++] = entry;
    return true;
}

static bool list_sections(struct binary_file *file)
{
    struct binary_reader *reader = &file->reader;
    const uint64_t count = cursor_uint(&reader->cursor, 8, LITTLE_ENDIAN_ORDER);
    if (count > MAX_SECTIONS)
        binary_fail(reader, "there are too many sections; the file is corrupt");
    struct cursor table = cursor_over(cursor_take(&reader->cursor, count * SECTION_ENTRY_SIZE));
    if (!check_cursor(file, "section table", 0))
        return false;
    while (cursor_left(&table)) {
        struct section_entry entry = {0};
        entry.type = cursor_uint(&table, 8, LITTLE_ENDIAN_ORDER);
        entry.common_flags = (uint32_t)cursor_uint(&table, 4, LITTLE_ENDIAN_ORDER);
        entry.flags = (uint32_t)cursor_uint(&table, 4, LITTLE_ENDIAN_ORDER);
        entry.offset = cursor_uint(&table, 8, LITTLE_ENDIAN_ORDER);
        entry.size = cursor_uint(&table, 8, LITTLE_ENDIAN_ORDER);
        if (entry.size && !list_section(file, entry))
            return false;
    }
    return true;
}

static bool read_sections(struct binary_file *file, size_t start, size_t end)
{
    for (size_t i = start; i < end; i++)
        if (!read_section(file, &file->sections[i]))
            return false;
    return true;
}

/* Inflating the records takes about as long as reading all the tables that they refer to. */
static bool read_tables_or_inflate_records(void *context, const struct task *task)
{
    struct binary_file *file = context;
    if (task->index == 0)
        return read_sections(file, 0, file->first_records);
    if (file->first_records < file->section_count)
        inflate_section(file, &file->sections[file->first_records]);
    return true;
}

static bool read_extensible(struct binary_file *file)
{
    if (!list_sections(file))
        return false;
    while (file->first_records < file->section_count && file->sections[file->first_records].type != SECTION_RECORDS)
        file->first_records++;
    struct arena *scratch = arena_new();
    const bool ok = parallel_for(scratch, file->diag, file->source->jobs, 2, read_tables_or_inflate_records, file) &&
                    read_sections(file, file->first_records, file->section_count);
    arena_free(scratch);
    for (size_t i = 0; i < file->section_count; i++)
        arena_free(file->sections[i].arena);
    return ok;
}

static bool read_sequential(struct binary_file *file, enum binary_form form)
{
    struct binary_reader *reader = &file->reader;
    read_summary(reader);
    read_name_table(reader, form == FORM_COMPACT ? NAMES_MD5 : 0);
    if (form == FORM_COMPACT) {
        /* An index follows the records, which a full read does not need. */
        const uint64_t records_end = cursor_uint(&reader->cursor, 8, LITTLE_ENDIAN_ORDER);
        if (records_end < reader->cursor.offset || records_end > file->source->bytes.len)
            binary_fail(reader, "the function index lies outside the file");
        else
            reader->cursor.bytes.len = (size_t)records_end;
    }
    if (!check_cursor(file, "summary and names", 0))
        return false;
    read_records(reader);
    return check_cursor(file, "records", 0);
}

bool is_binary_profile(struct bytes bytes)
{
    struct cursor cursor = cursor_over(bytes);
    return cursor_uleb(&cursor) >> 8 == BINARY_MAGIC >> 8;
}

static bool read_any_form(struct binary_file *file)
{
    const uint64_t form = cursor_uleb(&file->reader.cursor) - BINARY_MAGIC;
    const uint64_t version = cursor_uleb(&file->reader.cursor);
    if (!check_cursor(file, "header", 0))
        return false;
    if (version < BINARY_VERSION || version > LATEST_BINARY_VERSION)
        return diag_error(file->diag,
                          "%s: profile format version %" PRIu64 " is not supported, only %d and %d; " CONVERT_ADVICE,
                          file->source->path, version, BINARY_VERSION, LATEST_BINARY_VERSION);
    if (form == FORM_EXTENSIBLE) {
        builder_set_format(file->reader.builder, "extbinary");
        return read_extensible(file);
    }
    if (form != FORM_RAW && form != FORM_COMPACT)
        return diag_error(file->diag, "%s: unknown kind %" PRIu64 " of binary profile; " CONVERT_ADVICE,
                          file->source->path, form);
    builder_set_format(file->reader.builder, form == FORM_RAW ? "raw binary" : "compact binary");
    return read_sequential(file, (enum binary_form)form);
}

bool read_binary_profile(struct profile_builder *builder, struct diag *diag, const struct profile_source *source)
{
    struct binary_file file = {.diag = diag, .source = source};
    file.reader =
        (struct binary_reader){.builder = builder, .scratch = arena_new(), .cursor = cursor_over(source->bytes)};
    const bool ok = read_any_form(&file);
    arena_free(file.reader.scratch);
    return ok;
}
