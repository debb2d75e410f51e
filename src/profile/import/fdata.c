/*
 * A line is two places, the mispredictions and the count; or, after the header "no_lbr", one place and its samples. A
 * place is a kind, a name and an offset in hex. The file says nothing of the code, so the link must check the offsets.
 */
#include "profile/import/fdata.h"

#include "base/arith.h"
#include "base/bounds.h"
#include "base/guid.h"
#include "base/str_map.h"
#include "base/text.h"
#include "elf/read/names.h"

/* The kinds after these are of accesses to memory. */
enum { KIND_NO_SYMBOL = 0, KIND_LAST_CODE = 2, KIND_LAST = 5 };
/* About this many instructions run for each branch. */
enum { BRANCH_WEIGHT = 5 };

struct fdata_place {
    uint64_t kind;
    struct str name; /* with its escapes */
    uint64_t offset;
};

struct fdata_line {
    struct fdata_place from;
    struct fdata_place to;
    uint64_t count;
};

struct fdata_function {
    uint32_t name;
    uint32_t node;
    struct function_counts counts;
    uint64_t entries;
    VEC(struct counted_range) samples;
    VEC(struct counted_jump) jumps;
    VEC(struct counted_call) calls;
};

struct fdata_reader {
    struct arena *arena;
    struct profile_builder *builder;
    struct str_map by_name;
    VEC(struct fdata_function *) functions;
};

static bool take_place(struct str *line, struct fdata_place *place)
{
    if (!parse_decimal(str_take_word(line), &place->kind) || place->kind > KIND_LAST)
        return false;
    place->name = str_take_word(line);
    while (str_ends_with(place->name, "\\") && line->len) {
        const struct str more = str_take_word(line);
        place->name.len = (size_t)(more.text + more.len - place->name.text);
    }
    return place->name.len && parse_hex(str_take_word(line), &place->offset);
}

static bool parse_line(struct str line, bool has_samples, struct fdata_line *parsed)
{
    uint64_t mispredictions = 0;
    *parsed = (struct fdata_line){0};
    if (!take_place(&line, &parsed->from))
        return false;
    const bool is_memory = parsed->from.kind > KIND_LAST_CODE;
    return ((has_samples && !is_memory) ||
            (take_place(&line, &parsed->to) && (is_memory || parse_decimal(str_take_word(&line), &mispredictions)))) &&
           parse_decimal(str_take_word(&line), &parsed->count) && !str_trim(line).len;
}

static bool is_header(struct str line, const char *word)
{
    return str_is(str_take_word(&line), word);
}

bool is_fdata(struct str text)
{
    struct line_reader lines = lines_of(NULL, "", text);
    struct str line;
    struct fdata_line parsed;
    bool has_samples = false;
    while (next_content_line(&lines, &line)) {
        if (!str_is(line, "boltedcollection") && (has_samples || !is_header(line, "no_lbr")))
            return parse_line(line, has_samples, &parsed);
        has_samples |= is_header(line, "no_lbr");
    }
    return false;
}

/* A static is "f/2" or "f/file.c/1". The suffix stands in for a shape, which keeps namesakes apart. */
static struct fdata_function *function_named(struct fdata_reader *reader, struct str spelling, bool has_samples)
{
    const uint32_t index = str_map_intern(&reader->by_name, spelling, (uint32_t)reader->functions.len);
    if (index < reader->functions.len)
        return reader->functions.items[index];
    const size_t slash = 1 + str_find(str_from(spelling, 1), '/');
    struct buffer text = buffer_in(reader->arena);
    for (size_t i = 0; i < slash; i++)
        buffer_put_char(&text, spelling.text[spelling.text[i] == '\\' && i + 1 < slash ? ++i : i]);
    const struct str name = lasting_name(buffer_str(&text));
    struct fdata_function *function = ARENA_NEW(reader->arena, struct fdata_function);
    function->name = builder_name(reader->builder, name);
    function->node = NO_INDEX;
    function->counts = (struct function_counts){.guid = guid_of(name),
                                                .shape = guid_of(str_from(spelling, slash)),
                                                .is_sampled = true,
                                                .basis = has_samples ? BASIS_TIME : BASIS_EDGES};
    VEC_PUSH(reader->arena, reader->functions, function);
    return function;
}

static void add_work(const struct fdata_reader *reader, struct fdata_function *function, uint64_t work,
                     uint64_t entries)
{
    if (function->node == NO_INDEX)
        function->node = builder_root(reader->builder, function->name);
    builder_add_totals(reader->builder, function->node, work, entries);
    builder_add_body(reader->builder, function->node, (struct location){0}, work);
    accumulate(&function->entries, entries);
}

static void add_branch(struct fdata_reader *reader, const struct fdata_line *line)
{
    struct fdata_function *from =
        line->from.kind == KIND_NO_SYMBOL ? NULL : function_named(reader, line->from.name, false);
    struct fdata_function *to = line->to.kind == KIND_NO_SYMBOL ? NULL : function_named(reader, line->to.name, false);
    const bool is_call = to && line->to.offset == 0 && !is_fragment_name(line->to.name);
    const uint64_t work = multiply_saturating(line->count, BRANCH_WEIGHT);
    if (is_call)
        add_work(reader, to, work, line->count);
    if (!from)
        return;
    add_work(reader, from, work, 0);
    VEC_PUSH(reader->arena, from->jumps,
             (struct counted_jump){(uint32_t)line->from.offset, from == to ? (uint32_t)line->to.offset : OFFSET_OUTSIDE,
                                   line->count});
    if (!is_call)
        return;
    VEC_PUSH(reader->arena, from->calls,
             (struct counted_call){(uint32_t)line->from.offset, to->counts.guid, line->count});
    builder_add_count(reader->builder, COUNT_CALL, (struct profile_count){from->node, to->name, {0, 0}, line->count});
}

static void add_sample(struct fdata_reader *reader, const struct fdata_line *line)
{
    struct fdata_function *function = function_named(reader, line->from.name, true);
    add_work(reader, function, line->count, 0);
    VEC_PUSH(reader->arena, function->samples,
             (struct counted_range){(uint32_t)line->from.offset, (uint32_t)line->from.offset + 1, line->count});
}

static int compare_samples(const void *left, const void *right)
{
    return COMPARE(((const struct counted_range *)left)->start, ((const struct counted_range *)right)->start);
}

static struct function_counts finish_function(struct fdata_reader *reader, struct fdata_function *function)
{
    if (function->entries)
        VEC_PUSH(reader->arena, function->samples, (struct counted_range){0, 1, function->entries});
    VEC_SORT(function->samples, compare_samples);
    struct counted_range *ranges = function->samples.items;
    struct function_counts counts = function->counts;
    for (size_t i = 0; i < function->samples.len; i++) {
        if (counts.range_count && ranges[counts.range_count - 1].start == ranges[i].start)
            accumulate(&ranges[counts.range_count - 1].count, ranges[i].count);
        else
            ranges[counts.range_count++] = ranges[i];
    }
    counts.ranges = ranges;
    counts.jumps = function->jumps.items;
    counts.jump_count = function->jumps.len;
    counts.calls = function->calls.items;
    counts.call_count = function->calls.len;
    return counts;
}

static bool fits(const struct fdata_place *place)
{
    return place->kind == KIND_NO_SYMBOL || (place->offset < OFFSET_OUTSIDE - 1 && place->name.len <= MAX_NAME_LENGTH);
}

static bool read_lines(struct fdata_reader *reader, struct line_reader *lines)
{
    bool has_samples = false;
    for (struct str line; next_content_line(lines, &line);) {
        struct fdata_line parsed;
        line = str_trim(without_byte_order_mark(line));
        if (is_header(line, "no_lbr") && !has_samples && reader->functions.len)
            return line_error(lines, "samples follow counts of branches; give the two BOLT profiles apart");
        has_samples |= is_header(line, "no_lbr");
        if (is_header(line, "no_lbr") || str_is(line, "boltedcollection"))
            continue;
        if (!parse_line(line, has_samples, &parsed))
            return line_error(lines, "expected a line of BOLT's .fdata, such as '%s', found '%.*s'",
                              has_samples ? "1 main 1a 250" : "1 main 1a 1 work 0 0 250", STR_ARG(line));
        if (parsed.from.kind > KIND_LAST_CODE || !parsed.count)
            continue;
        if (!fits(&parsed.from) || !fits(&parsed.to))
            return line_error(lines, "an offset does not fit in 32 bits, or a name is longer than 1 MiB");
        if (!has_samples)
            add_branch(reader, &parsed);
        else if (parsed.from.kind != KIND_NO_SYMBOL)
            add_sample(reader, &parsed);
    }
    return true;
}

bool read_fdata(struct profile_builder *builder, struct diag *diag, const char *path, struct str text)
{
    struct fdata_reader reader = {arena_new(), builder};
    reader.by_name = str_map_in(reader.arena);
    struct line_reader lines = lines_of(diag, path, text);
    builder_set_format(builder, "BOLT .fdata");
    const bool ok = read_lines(&reader, &lines);
    VEC(struct function_counts) functions = {0};
    for (size_t i = 0; ok && i < reader.functions.len; i++)
        if (reader.functions.items[i]->node != NO_INDEX)
            VEC_PUSH(reader.arena, functions, finish_function(&reader, reader.functions.items[i]));
    builder_add_blocks(builder, &(struct block_counts){functions.items, functions.len});
    arena_free(reader.arena);
    return ok;
}
