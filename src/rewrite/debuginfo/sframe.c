/*
 * SFrame, versions 1 to 3: the stack-trace format that GNU as derives from call frame information. After a header come
 * the descriptors of functions, and then all their rows. Each row stands alone, so new code gets those of the old.
 */
#include "base/arith.h"
#include "rewrite/debuginfo/debug.h"

enum {
    MAGIC = 0xdee2,
    FLAGS_AT = 3,
    COUNTS_AT = 8,
    IS_SORTED = 1,
    /* In a descriptor's first byte of information, and its second. */
    START_SIZE_MASK = 0xf,
    REPEATS = 0x10,
    KIND_MASK = 0x1f,
    KIND_FLEXIBLE = 1,
    /* In a row's. */
    FROM_STACK = 1,
    IS_SIGNED = 0x80,
    MAX_WORDS = 15,
};

struct sframe_row {
    uint32_t start;
    uint8_t flags; /* those two */
    uint8_t count;
    uint8_t size_log2;
    uint32_t words[MAX_WORDS]; /* two's complement, in that size */
};

struct sframe_function {
    struct edit_relocation relocation;
    uint32_t size;
    uint8_t info[3];
    VEC(struct sframe_row) rows;
};

struct sframe_writer {
    struct edit *edit;
    const struct machine *machine;
    uint64_t version;
    struct buffer functions;
    struct buffer rows;
    struct relocation_vec relocations; /* from the start of `functions` */
    uint32_t row_count;
};

static uint32_t take(struct cursor *cursor, size_t width)
{
    return (uint32_t)cursor_uint(cursor, width, LITTLE_ENDIAN_ORDER);
}

static void put(struct buffer *out, size_t width, uint64_t value)
{
    buffer_put_uint(out, width, LITTLE_ENDIAN_ORDER, value);
}

static size_t address_size(const struct sframe_writer *writer)
{
    return writer->version == 3 ? sizeof(int64_t) : sizeof(int32_t);
}

static void take_row(struct cursor *rows, size_t start_size, struct sframe_row *row)
{
    row->start = take(rows, start_size);
    const uint32_t info = take(rows, 1);
    row->flags = info & (FROM_STACK | IS_SIGNED);
    row->count = info >> 1 & MAX_WORDS;
    row->size_log2 = info >> 5 & 3;
    rows->failed |= row->size_log2 == 3;
    for (size_t i = 0; i < row->count && !rows->failed; i++)
        row->words[i] = take(rows, (size_t)1 << row->size_log2);
}

/* `*bytes_left` stops descriptors from sharing their rows without end. */
static bool take_function(const struct sframe_writer *writer, struct cursor *cursor, struct cursor rows,
                          size_t *bytes_left, struct sframe_function *function)
{
    cursor_take(cursor, address_size(writer));
    function->size = take(cursor, 4);
    cursor_take(&rows, take(cursor, 4));
    const size_t start = rows.offset;
    const uint32_t count = writer->version == 3 ? take(&rows, 2) : take(cursor, 4);
    for (size_t i = 0; i < COUNT_OF(function->info); i++)
        function->info[i] = (uint8_t)(writer->version == 3  ? take(&rows, 1)
                                      : i < writer->version ? take(cursor, 1)
                                                            : 0);
    cursor_take(cursor, writer->version == 2 ? 2 : 0);
    const unsigned start_size_log2 = function->info[0] & START_SIZE_MASK;
    function->rows.len = 0;
    for (uint32_t i = 0; i < count && !rows.failed && start_size_log2 < 3; i++) {
        struct sframe_row row = {0};
        take_row(&rows, (size_t)1 << start_size_log2, &row);
        VEC_PUSH(writer->edit->arena, function->rows, row);
    }
    const bool fits = rows.offset - start <= *bytes_left;
    *bytes_left -= fits ? rows.offset - start : 0;
    return !cursor->failed && !rows.failed && fits && start_size_log2 < 3;
}

static bool put_function(struct sframe_writer *writer, struct sframe_function function, struct place place)
{
    const unsigned start_size_log2 = function.size <= UINT8_MAX ? 0 : function.size <= UINT16_MAX ? 1 : 2;
    function.info[0] = (uint8_t)((function.info[0] & ~(unsigned)START_SIZE_MASK) | start_size_log2);
    function.relocation.offset = writer->functions.len;
    if (place.section) {
        function.relocation.symbol = edit_section_symbol(writer->edit, place.section);
        function.relocation.addend = place.offset;
    }
    VEC_PUSH(writer->edit->arena, writer->relocations, function.relocation);
    put(&writer->functions, address_size(writer), 0);
    put(&writer->functions, 4, function.size);
    put(&writer->functions, 4, writer->rows.len);
    struct buffer *attributes = writer->version == 3 ? &writer->rows : &writer->functions;
    put(attributes, writer->version == 3 ? 2 : 4, function.rows.len);
    buffer_add(attributes, function.info, (size_t)writer->version);
    buffer_repeat(attributes, 0, writer->version == 2 ? 2 : 0);
    for (const struct sframe_row *row = function.rows.items; row < VEC_END(function.rows); row++) {
        put(&writer->rows, (size_t)1 << start_size_log2, row->start);
        put(&writer->rows, 1, row->flags | (unsigned)row->count << 1 | (unsigned)row->size_log2 << 5);
        for (size_t i = 0; i < row->count; i++)
            put(&writer->rows, (size_t)1 << row->size_log2, row->words[i]);
    }
    writer->row_count += (uint32_t)function.rows.len;
    return writer->version < 3 || function.rows.len <= UINT16_MAX;
}

/* A flexible row's words come in pairs: a register with how it is used, which has no sign, and an offset. */
static struct sframe_row lowered(const struct sframe_writer *writer, const struct sframe_function *function,
                                 struct sframe_row row, const struct piece *piece)
{
    const bool is_flexible = writer->version == 3 && (function->info[1] & KIND_MASK) == KIND_FLEXIBLE;
    if (!piece->depth || row.count <= is_flexible ||
        !(is_flexible ? row.words[0] == (writer->machine->stack_register << 3 | 1) : row.flags & FROM_STACK))
        return row;
    const uint32_t sign = 1U << ((8U << row.size_log2) - 1);
    for (size_t i = 0, is_offset = !is_flexible; i < row.count; i++) {
        row.words[i] = is_offset ? (row.words[i] ^ sign) - sign : row.words[i];
        /* A control word of 0 is padding, and has no offset. */
        is_offset = !is_flexible || (!is_offset && row.words[i]);
    }
    row.size_log2 = 2;
    row.words[is_flexible] += piece->depth;
    if (piece->spills_link && row.count == 1)
        row.words[row.count++] = (uint32_t)sizeof(uint64_t) - row.words[0];
    return row;
}

static void add_row(struct arena *arena, struct sframe_function *part, struct sframe_row row, uint32_t start)
{
    const struct sframe_row *last = part->rows.len ? VEC_END(part->rows) - 1 : NULL;
    row.start = start;
    if (!last || last->flags != row.flags || last->count != row.count || last->size_log2 != row.size_log2 ||
        memcmp(last->words, row.words, sizeof row.words) != 0)
        VEC_PUSH(arena, part->rows, row);
}

static bool put_part(struct sframe_writer *writer, const struct sframe_function *old, const struct piece_vec *pieces,
                     struct place place)
{
    struct sframe_function part = *old;
    memset(&part.rows, 0, sizeof part.rows);
    for (const struct piece *piece = pieces->items; piece < VEC_END(*pieces); piece++) {
        part.size = piece->offset + piece->size;
        if (!piece->size || !old->rows.len)
            continue;
        size_t next = 1;
        BISECT(next, old->rows.len, old->rows.items[next].start <= piece->like);
        add_row(writer->edit->arena, &part, lowered(writer, old, old->rows.items[next - 1], piece), piece->offset);
        for (; piece->size == piece->old_size && next < old->rows.len &&
               old->rows.items[next].start < piece->old + piece->size;
             next++)
            add_row(writer->edit->arena, &part, old->rows.items[next],
                    piece->offset + old->rows.items[next].start - piece->old);
    }
    return put_function(writer, part, place);
}

static bool follow_function(struct sframe_writer *writer, const struct code_map *map, struct sframe_function *function)
{
    const struct place old = {writer->edit->symbols.items[function->relocation.symbol].section,
                              function->relocation.addend};
    if (!has_moved(map, old.section))
        return put_function(writer, *function, (struct place){0});
    const struct moved_code *code = &map->functions[copy_at(map, old)->function];
    if (old.offset + function->size > code->old.offset + code->size)
        return false;
    if (!code->pieces || !function->size)
        return put_function(writer, *function, new_start(map, old));
    bool ok = old.offset >= code->old.offset && old.offset + function->size == code->old.offset + code->size &&
              !(function->info[0] & REPEATS);
    for (size_t i = 0; i < function->rows.len; i++)
        function->rows.items[i].start += (uint32_t)(old.offset - code->old.offset);
    for (size_t part = 0; ok && part < MOST_PARTS && code->pieces[part].len; part++)
        ok = put_part(writer, function, &code->pieces[part], code->parts[part]);
    return ok;
}

static void finish_sframe(struct sframe_writer *writer, struct edit_section *section, size_t header_size)
{
    struct buffer out = buffer_in(writer->edit->arena);
    buffer_add(&out, section->contents.data, COUNTS_AT);
    out.data[FLAGS_AT] = (char)(out.data[FLAGS_AT] & ~IS_SORTED);
    const uint64_t counts[] = {writer->relocations.len, writer->row_count, writer->rows.len, 0, writer->functions.len};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        put(&out, 4, counts[i]);
    buffer_add(&out, section->contents.data + out.len, header_size - out.len);
    buffer_put_str(&out, buffer_str(&writer->functions));
    buffer_put_str(&out, buffer_str(&writer->rows));
    for (size_t i = 0; i < writer->relocations.len; i++)
        writer->relocations.items[i].offset += header_size;
    section->contents = buffer_bytes(&out);
    section->relocations = writer->relocations;
}

bool rewrite_sframe(struct edit *edit, const struct code_map *map, uint32_t index)
{
    struct edit_section *section = &edit->sections.items[index];
    struct cursor cursor = cursor_over(section->contents);
    const bool has_magic = take(&cursor, 2) == MAGIC;
    struct sframe_writer writer = {edit, map->machine, take(&cursor, 1), buffer_in(edit->arena),
                                   buffer_in(edit->arena)};
    cursor_take(&cursor, 4);
    const uint32_t extra = take(&cursor, 1);
    const uint32_t count = take(&cursor, 4);
    cursor_take(&cursor, 4);
    size_t bytes_left = take(&cursor, 4);
    const uint32_t functions_at = take(&cursor, 4);
    const uint32_t rows_at = take(&cursor, 4);
    cursor_take(&cursor, extra);
    const size_t header_size = cursor.offset;
    struct cursor rows = cursor;
    cursor_take(&rows, rows_at);
    cursor_take(&cursor, functions_at);
    if (!has_magic || writer.version < 1 || writer.version > 3 || rows.failed || bytes_left > cursor_left(&rows) ||
        count != section->relocations.len)
        return false;
    struct sframe_function function = {0};
    for (uint32_t i = 0; i < count; i++) {
        function.relocation = section->relocations.items[i];
        if (function.relocation.offset != cursor.offset ||
            !take_function(&writer, &cursor, rows, &bytes_left, &function) || !follow_function(&writer, map, &function))
            return false;
    }
    finish_sframe(&writer, section, header_size);
    return true;
}
