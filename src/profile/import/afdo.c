#include "profile/import/afdo.h"

#include "base/arith.h"
#include "base/bounds.h"
#include "profile/model/context.h"

#define AFDO_MAGIC UINT32_C(0x67636461)
#define TAG_SUMMARY UINT32_C(0xa8000000)
#define TAG_NAMES UINT32_C(0xaa000000)
#define TAG_FUNCTIONS UINT32_C(0xac000000)

enum { WORD = 4, HEADER_SIZE = 3 * WORD, SUMMARY_COUNTERS = 5, CUTOFF_WORDS = 5 };

struct afdo_reader {
    struct profile_builder *builder;
    struct arena *scratch;
    struct cursor cursor;
    enum byte_order order;
    bool is_version_3;
    const char *problem; /* why the cursor failed, unless the data simply ran out */
    VEC(struct str) names;
};

static struct afdo_reader reader_after_header(struct bytes bytes)
{
    struct afdo_reader reader = {.cursor = cursor_over(bytes)};
    reader.order = bytes_start_with(bytes, "gcda") ? BIG_ENDIAN_ORDER : LITTLE_ENDIAN_ORDER;
    reader.cursor.failed = cursor_uint(&reader.cursor, WORD, reader.order) != AFDO_MAGIC;
    cursor_take(&reader.cursor, HEADER_SIZE - WORD);
    return reader;
}

static uint32_t take_word(struct afdo_reader *reader)
{
    return (uint32_t)cursor_uint(&reader->cursor, WORD, reader->order);
}

static uint64_t take_counter(struct afdo_reader *reader)
{
    const uint64_t low = take_word(reader);
    return (uint64_t)take_word(reader) << 32 | low;
}

static void require(struct afdo_reader *reader, bool condition, const char *problem)
{
    if (!condition && !reader->cursor.failed) {
        reader->cursor.failed = true;
        reader->problem = problem;
    }
}

static struct str take_string(struct afdo_reader *reader, uint64_t unit)
{
    const struct str padded = str_of_bytes(cursor_take(&reader->cursor, take_word(reader) * unit));
    require(reader, padded.len == 0 || str_find(padded, '\0') < padded.len, "a name has no end");
    require(reader, padded.len <= MAX_NAME_LENGTH, long_name_problem);
    return str_head(padded, str_find(padded, '\0'));
}

/* Reads as far as the count of functions. A string's length is in units of `unit` bytes. */
static void read_names(struct afdo_reader *reader, uint64_t unit)
{
    take_word(reader); /* the section's length, which writers get wrong */
    for (uint32_t files = reader->is_version_3 ? take_word(reader) : 0; files && !reader->cursor.failed; files--)
        take_string(reader, unit);
    for (uint32_t left = take_word(reader); left && !reader->cursor.failed; left--) {
        VEC_PUSH(reader->scratch, reader->names, take_string(reader, unit));
        cursor_take(&reader->cursor, reader->is_version_3 ? WORD : 0);
    }
    require(reader, take_word(reader) == TAG_FUNCTIONS, "expected the functions after the names");
    take_word(reader);
}

static uint32_t name_at(struct afdo_reader *reader, uint64_t index)
{
    require(reader, index < reader->names.len, "a name's index lies outside the table");
    if (reader->cursor.failed)
        return NO_INDEX;
    /* The writer leaves a function that has no linkage name nameless. */
    const struct str name = reader->names.items[index];
    return builder_name(reader->builder, name.len ? name : str_of("<unnamed>"));
}

static struct location take_location(struct afdo_reader *reader)
{
    const uint32_t packed = take_word(reader);
    return (struct location){packed >> 16, packed & 0xffff};
}

static uint64_t read_position(struct afdo_reader *reader, uint32_t node)
{
    const struct location at = take_location(reader);
    uint32_t targets = take_word(reader);
    const uint64_t count = take_counter(reader);
    builder_add_body(reader->builder, node, at, count);
    for (; targets && !reader->cursor.failed; targets--) {
        take_word(reader); /* the kind of histogram; only one is in use */
        const uint32_t name = name_at(reader, take_counter(reader));
        const uint64_t calls = take_counter(reader);
        if (!reader->cursor.failed)
            builder_add_count(reader->builder, COUNT_CALL, (struct profile_count){node, name, at, calls});
    }
    return count;
}

/* Returns the total, which the file does not store. */
static uint64_t read_node(struct afdo_reader *reader, uint32_t node, uint64_t head)
{
    uint64_t total = 0;
    uint32_t positions = take_word(reader);
    uint32_t inlinees = take_word(reader);
    for (; positions && !reader->cursor.failed; positions--)
        accumulate(&total, read_position(reader, node));
    for (; inlinees && !reader->cursor.failed; inlinees--) {
        const struct location site = take_location(reader);
        const uint32_t name = name_at(reader, take_word(reader));
        const uint32_t child = name == NO_INDEX ? name : builder_child(reader->builder, node, NODE_INLINEE, site, name);
        require(reader, child != NO_INDEX, too_deep_problem);
        if (child != NO_INDEX)
            accumulate(&total, read_node(reader, child, 0));
    }
    builder_add_totals(reader->builder, node, total, head);
    return total;
}

static void read_functions(struct afdo_reader *reader)
{
    for (uint32_t left = take_word(reader); left && !reader->cursor.failed; left--) {
        const uint64_t head = take_counter(reader);
        if (reader->is_version_3)
            take_counter(reader); /* a timestamp */
        const uint32_t name = name_at(reader, take_word(reader));
        if (name != NO_INDEX)
            read_node(reader, builder_root(reader->builder, name), head);
    }
}

bool is_afdo(struct bytes bytes)
{
    struct afdo_reader reader = reader_after_header(bytes);
    const uint32_t tag = take_word(&reader);
    return (tag == TAG_NAMES || tag == TAG_SUMMARY) &&
           load_uint(bytes.data + HEADER_SIZE - WORD, WORD, reader.order) == 0;
}

bool read_afdo(struct profile_builder *builder, struct diag *diag, const char *path, struct bytes bytes)
{
    struct afdo_reader reader = reader_after_header(bytes);
    reader.builder = builder;
    reader.scratch = arena_new();
    builder_set_format(builder, "GCC AutoFDO");
    reader.is_version_3 = take_word(&reader) == TAG_SUMMARY;
    if (reader.is_version_3) {
        cursor_take(&reader.cursor, (uint64_t)SUMMARY_COUNTERS * 2 * WORD);
        cursor_take(&reader.cursor, multiply_saturating(take_counter(&reader), (uint64_t)CUTOFF_WORDS * WORD));
        require(&reader, take_word(&reader) == TAG_NAMES, "expected the names after the summary");
    }
    /* The version number does not tell whether lengths count bytes or words, so go with whichever gets further. */
    struct afdo_reader in_words = reader;
    read_names(&reader, 1);
    read_names(&in_words, WORD);
    if (reader.cursor.failed && (!in_words.cursor.failed || in_words.names.len > reader.names.len))
        reader = in_words;
    read_functions(&reader);
    arena_free(reader.scratch);
    return !reader.cursor.failed ||
           diag_error(diag, "%s: offset %zu: %s; make the profile again with create_gcov", path, reader.cursor.offset,
                      reader.problem ? reader.problem : "the file ends too soon");
}
