#include "profile/formats/block_format.h"

#include <inttypes.h>
#include <zlib.h>

#include "arch/sketch.h"

/* As in PNG's, a transfer that takes the file for text changes these bytes. */
static const char magic[] = "\211HCBP\r\n\032";

enum { MAGIC_SIZE = sizeof magic - 1, MAGIC_NAME_SIZE = 5, SIZE_AT = 12, CHECKSUM_AT = 20, TAG_SIZE = 4 };
/* Version 1 has only the first. */
enum { FUNCTION_IS_SAMPLED = 1, FUNCTION_HAS_SKETCH = 2, BASIS_SHIFT = 2 };

/* The fewest bytes that each item takes. */
enum { MIN_FUNCTION_SIZE = 20, MIN_RANGE_SIZE = 3, MIN_JUMP_SIZE = 3, MIN_CALL_SIZE = 10, MIN_FIRST_RUN_SIZE = 9 };

/* A reader may skip a section that it does not know only if the tag starts with a small letter. */
enum block_section { PART_FUNCTIONS, PART_BLOCKS, PART_FIRST_RUNS, PART_COUNT };
static const char *const tags[PART_COUNT] = {"FUNC", "BLKS", "frst"};

static uint32_t checksum_of(struct bytes file)
{
    return (uint32_t)crc32_z(0, file.data + BLOCK_HEADER_SIZE, file.len - BLOCK_HEADER_SIZE);
}

void seal_block_file(uint8_t *data, size_t len)
{
    store_uint(data + SIZE_AT, 8, LITTLE_ENDIAN_ORDER, len);
    store_uint(data + CHECKSUM_AT, 4, LITTLE_ENDIAN_ORDER, checksum_of((struct bytes){data, len}));
}

static void put_function(struct buffer *out, const struct function_counts *function)
{
    buffer_put_uint(out, 8, LITTLE_ENDIAN_ORDER, function->guid);
    buffer_put_uint(out, 8, LITTLE_ENDIAN_ORDER, function->shape);
    buffer_put_uleb(out, (function->is_sampled ? FUNCTION_IS_SAMPLED : 0U) |
                             (function->sketch.len ? FUNCTION_HAS_SKETCH : 0U) |
                             (unsigned)function->basis << BASIS_SHIFT);
    if (function->sketch.len) {
        buffer_put_uleb(out, function->sketch.len);
        buffer_put_str(out, str_of_bytes(function->sketch));
    }
    buffer_put_uleb(out, function->range_count);
    for (size_t i = 0; i < function->range_count; i++) {
        const struct counted_range *range = &function->ranges[i];
        buffer_put_uleb(out, range->start - (i ? range[-1].end : 0));
        buffer_put_uleb(out, range->end - range->start);
        buffer_put_uleb(out, range->count);
    }
    buffer_put_uleb(out, function->jump_count);
    for (size_t i = 0; i < function->jump_count; i++) {
        const struct counted_jump *jump = &function->jumps[i];
        buffer_put_uleb(out, jump->from - (i ? jump[-1].from : 0));
        buffer_put_uleb(out, jump->to == OFFSET_OUTSIDE ? 0 : jump->to + 1);
        buffer_put_uleb(out, jump->count);
    }
    buffer_put_uleb(out, function->call_count);
    for (size_t i = 0; i < function->call_count; i++) {
        const struct counted_call *call = &function->calls[i];
        buffer_put_uleb(out, call->from - (i ? call[-1].from : 0));
        buffer_put_uint(out, 8, LITTLE_ENDIAN_ORDER, call->callee);
        buffer_put_uleb(out, call->count);
    }
}

/* Returns where its contents start. */
static size_t begin_section(struct buffer *out, enum block_section section)
{
    buffer_put(out, tags[section]);
    buffer_put_uint(out, 8, LITTLE_ENDIAN_ORDER, 0);
    return out->len;
}

static void end_section(struct buffer *out, size_t start)
{
    store_uint((uint8_t *)out->data + start - 8, 8, LITTLE_ENDIAN_ORDER, out->len - start);
}

void put_block_file(struct buffer *out, const struct block_file *file)
{
    const struct block_counts *counts = &file->counts;
    const size_t origin = out->len;
    buffer_put(out, magic);
    buffer_put_uint(out, 4, LITTLE_ENDIAN_ORDER, BLOCK_FORMAT_VERSION);
    buffer_repeat(out, 0, BLOCK_HEADER_SIZE - SIZE_AT);

    size_t start = begin_section(out, PART_FUNCTIONS);
    buffer_put_str(out, str_of_bytes(file->functions));
    end_section(out, start);

    start = begin_section(out, PART_BLOCKS);
    buffer_put_uleb(out, counts->len);
    for (size_t i = 0; i < counts->len; i++)
        put_function(out, &counts->functions[i]);
    end_section(out, start);

    if (counts->first_run_count) {
        start = begin_section(out, PART_FIRST_RUNS);
        buffer_put_uleb(out, counts->first_run_count);
        for (size_t i = 0; i < counts->first_run_count; i++) {
            buffer_put_uint(out, 8, LITTLE_ENDIAN_ORDER, counts->first_runs[i].guid);
            buffer_put_uleb(out, counts->first_runs[i].rank);
        }
        end_section(out, start);
    }
    seal_block_file((uint8_t *)out->data + origin, out->len - origin);
}

/* On failure the cursor fails, and `problem` says why unless the data simply ran out. */
struct block_reader {
    struct arena *arena;
    struct cursor cursor;
    const char *problem;
};

static void require(struct block_reader *reader, bool condition, const char *problem)
{
    if (!condition && !reader->cursor.failed) {
        reader->problem = problem;
        reader->cursor.failed = true;
    }
}

static uint32_t read_offset(struct block_reader *reader, uint32_t base)
{
    const uint64_t distance = cursor_uleb(&reader->cursor);
    require(reader, distance <= UINT32_MAX - base, "an offset or a rank does not fit in 32 bits");
    return base + (uint32_t)distance;
}

static uint64_t read_guid(struct block_reader *reader)
{
    return cursor_uint(&reader->cursor, 8, LITTLE_ENDIAN_ORDER);
}

static void read_ranges(struct block_reader *reader, struct function_counts *function)
{
    function->range_count = cursor_count(&reader->cursor, MIN_RANGE_SIZE);
    struct counted_range *ranges = ARENA_ARRAY(reader->arena, struct counted_range, function->range_count);
    for (size_t i = 0; i < function->range_count; i++) {
        ranges[i].start = read_offset(reader, i ? ranges[i - 1].end : 0);
        ranges[i].end = read_offset(reader, ranges[i].start);
        ranges[i].count = cursor_uleb(&reader->cursor);
    }
    function->ranges = ranges;
}

static void read_jumps(struct block_reader *reader, struct function_counts *function)
{
    function->jump_count = cursor_count(&reader->cursor, MIN_JUMP_SIZE);
    struct counted_jump *jumps = ARENA_ARRAY(reader->arena, struct counted_jump, function->jump_count);
    for (size_t i = 0; i < function->jump_count; i++) {
        jumps[i].from = read_offset(reader, i ? jumps[i - 1].from : 0);
        const uint32_t target = read_offset(reader, 0);
        jumps[i].to = target ? target - 1 : OFFSET_OUTSIDE;
        jumps[i].count = cursor_uleb(&reader->cursor);
    }
    function->jumps = jumps;
}

static void read_calls(struct block_reader *reader, struct function_counts *function)
{
    function->call_count = cursor_count(&reader->cursor, MIN_CALL_SIZE);
    struct counted_call *calls = ARENA_ARRAY(reader->arena, struct counted_call, function->call_count);
    for (size_t i = 0; i < function->call_count; i++) {
        calls[i].from = read_offset(reader, i ? calls[i - 1].from : 0);
        calls[i].callee = read_guid(reader);
        calls[i].count = cursor_uleb(&reader->cursor);
    }
    function->calls = calls;
}

static void read_blocks(struct block_reader *reader, struct block_counts *counts)
{
    counts->len = cursor_count(&reader->cursor, MIN_FUNCTION_SIZE);
    struct function_counts *functions = ARENA_ARRAY(reader->arena, struct function_counts, counts->len);
    struct sketch sketch = {0};
    for (size_t i = 0; i < counts->len && !reader->cursor.failed; i++) {
        struct function_counts *function = &functions[i];
        function->guid = read_guid(reader);
        function->shape = read_guid(reader);
        const uint64_t flags = cursor_uleb(&reader->cursor);
        require(reader, flags >> BASIS_SHIFT < BASIS_COUNT, "a function has unknown flags");
        function->is_sampled = flags & FUNCTION_IS_SAMPLED;
        function->basis = (uint8_t)(flags >> BASIS_SHIFT);
        if (flags & FUNCTION_HAS_SKETCH) {
            function->sketch = cursor_take(&reader->cursor, cursor_uleb(&reader->cursor));
            require(reader, unpack_sketch(&sketch, reader->arena, function->sketch),
                    "the sketch of a function is damaged");
        }
        require(reader, i == 0 || compare_function_counts(&function[-1], function) < 0,
                "the functions are out of order");
        read_ranges(reader, function);
        read_jumps(reader, function);
        read_calls(reader, function);
    }
    counts->functions = functions;
}

static void read_first_runs(struct block_reader *reader, struct block_counts *counts)
{
    counts->first_run_count = cursor_count(&reader->cursor, MIN_FIRST_RUN_SIZE);
    struct first_run *runs = ARENA_ARRAY(reader->arena, struct first_run, counts->first_run_count);
    for (size_t i = 0; i < counts->first_run_count; i++) {
        runs[i].guid = read_guid(reader);
        runs[i].rank = read_offset(reader, 0);
    }
    counts->first_runs = runs;
}

static void read_section(struct block_reader *reader, struct block_file *file, bool *seen)
{
    const struct str tag = str_of_bytes(cursor_take(&reader->cursor, TAG_SIZE));
    const uint64_t size = cursor_uint(&reader->cursor, 8, LITTLE_ENDIAN_ORDER);
    require(reader, size <= cursor_left(&reader->cursor), "a section runs past the end of the file");
    if (reader->cursor.failed)
        return;
    enum block_section section = 0;
    while (section < PART_COUNT && !str_is(tag, tags[section]))
        section++;
    if (section == PART_COUNT) {
        require(reader, tag.text[0] >= 'a' && tag.text[0] <= 'z', "it has a section that needs a newer hotcold");
        file->has_unknown_sections = true;
        cursor_take(&reader->cursor, size);
        return;
    }
    require(reader, !seen[section], "a section comes twice");
    seen[section] = true;

    const size_t file_len = reader->cursor.bytes.len;
    reader->cursor.bytes.len = reader->cursor.offset + (size_t)size;
    if (section == PART_FUNCTIONS)
        file->functions = cursor_take(&reader->cursor, size);
    else if (section == PART_BLOCKS)
        read_blocks(reader, &file->counts);
    else
        read_first_runs(reader, &file->counts);
    require(reader, cursor_left(&reader->cursor) == 0, "bytes are left over at the end of a section");
    reader->cursor.bytes.len = file_len;
}

bool is_block_file(struct bytes bytes)
{
    return bytes.len && memcmp(bytes.data, magic, bytes.len < MAGIC_NAME_SIZE ? bytes.len : MAGIC_NAME_SIZE) == 0;
}

static bool check_header(struct diag *diag, const char *path, struct bytes bytes)
{
    if (bytes.len < BLOCK_HEADER_SIZE)
        return diag_error(diag, "%s: the block profile is truncated within its header; copy or record it again", path);
    if (memcmp(bytes.data, magic, MAGIC_SIZE) != 0)
        return diag_error(diag, "%s: the block profile is damaged, as if it was copied as text; copy it as binary data",
                          path);
    const uint64_t version = load_uint(bytes.data + MAGIC_SIZE, 4, LITTLE_ENDIAN_ORDER);
    if (version < 1 || version > BLOCK_FORMAT_VERSION)
        return diag_error(diag,
                          "%s: the block profile is of version %" PRIu64 ", and this hotcold reads versions up to %d; "
                          "use a newer hotcold, or record it again",
                          path, version, BLOCK_FORMAT_VERSION);
    const uint64_t size = load_uint(bytes.data + SIZE_AT, 8, LITTLE_ENDIAN_ORDER);
    if (size > bytes.len)
        return diag_error(diag,
                          "%s: the block profile is truncated, to %zu of %" PRIu64 " bytes; copy or record it again",
                          path, bytes.len, size);
    if (size < bytes.len)
        return diag_error(diag,
                          "%s: offset %" PRIu64 ": more data follows the end of the block profile; to merge profiles, "
                          "use 'hotcold convert'",
                          path, size);
    return load_uint(bytes.data + CHECKSUM_AT, 4, LITTLE_ENDIAN_ORDER) == checksum_of(bytes) ||
           diag_error(diag, "%s: the block profile is damaged, for its checksum is wrong; copy or record it again",
                      path);
}

bool parse_block_file(struct arena *arena, struct diag *diag, const char *path, struct bytes bytes,
                      struct block_file *file)
{
    *file = (struct block_file){0};
    if (!check_header(diag, path, bytes))
        return false;
    struct block_reader reader = {.arena = arena, .cursor = {bytes, BLOCK_HEADER_SIZE}};
    bool seen[PART_COUNT] = {0};
    while (cursor_left(&reader.cursor))
        read_section(&reader, file, seen);
    require(&reader, seen[PART_FUNCTIONS] && seen[PART_BLOCKS], "a section is missing");
    return !reader.cursor.failed ||
           diag_error(diag, "%s: offset %zu: cannot read the block profile: %s", path, reader.cursor.offset,
                      reader.problem ? reader.problem : "a section ends too soon");
}
