/*
 * Each block has a line, and every place is given relative to its block, so an edit to a function changes only the
 * lines of the blocks that it touches and of the branches that cross them.
 */
#include "profile/formats/block_text.h"

#include <inttypes.h>

#include "arch/sketch.h"
#include "base/arith.h"
#include "base/guid.h"

static const char *const ending_words[ENDING_COUNT] = {"open", "call", NULL, "jump", "switch", "leave", "stop"};
static const char *const relation_words[RELATION_COUNT] = {"if-equal", "if-unequal", "if-less",
                                                           "if-more",  "if-other",   "unless-other"};

struct block_text_writer {
    struct buffer *out;
    struct arena *scratch;
    const struct profile *profile;
    const struct str *spellings;
    struct sketch sketch;
    /* What is left to write of the function at hand. */
    struct function_counts rest;
};

static void put_name(const struct block_text_writer *writer, uint64_t guid)
{
    const uint32_t name = map_get(&writer->profile->name_by_guid, guid);
    if (name != NO_INDEX && str_find(writer->spellings[name], ' ') == writer->spellings[name].len)
        buffer_put_str(writer->out, writer->spellings[name]);
    else
        buffer_printf(writer->out, "0x%" PRIx64, guid);
}

static void put_block_distance(struct buffer *out, uint32_t from, uint32_t to)
{
    buffer_put_char(out, to < from ? '-' : '+');
    buffer_put_decimal(out, to < from ? from - to : to - from);
}

/* `block` is NO_INDEX for what lies beyond the sketch, where each item has a line and offsets count from the entry. */
static void start_item(struct buffer *out, uint32_t block, const char *word, uint32_t offset)
{
    buffer_put(out, block == NO_INDEX ? "\n" COMMENT_LEAD "also " : " ");
    buffer_put(out, word);
    buffer_put_char(out, '@');
    buffer_put_decimal(out, offset);
}

static void put_count(struct buffer *out, uint64_t count)
{
    buffer_put_char(out, '=');
    buffer_put_decimal(out, count);
}

static void put_ranges(struct block_text_writer *writer, uint32_t block, uint32_t start, uint32_t end)
{
    struct function_counts *rest = &writer->rest;
    const uint32_t base = block == NO_INDEX ? 0 : start;
    for (; rest->range_count && rest->ranges->start < end; rest->ranges++, rest->range_count--) {
        const uint32_t from = (uint32_t)max_u64(rest->ranges->start, start);
        const uint32_t to = (uint32_t)min_u64(rest->ranges->end, end);
        if (block != NO_INDEX && from == start && to == end) {
            buffer_put(writer->out, " ran");
        } else {
            start_item(writer->out, block, "ran", from - base);
            buffer_put_char(writer->out, '-');
            buffer_put_decimal(writer->out, to - base);
        }
        put_count(writer->out, rest->ranges->count);
        if (rest->ranges->end > end)
            break;
    }
}

static void put_items(struct block_text_writer *writer, uint32_t block, uint32_t start, uint32_t end)
{
    struct function_counts *rest = &writer->rest;
    struct buffer *out = writer->out;
    const uint32_t base = block == NO_INDEX ? 0 : start;
    put_ranges(writer, block, start, end);
    for (; rest->jump_count && (block == NO_INDEX || rest->jumps->from < end); rest->jumps++, rest->jump_count--) {
        start_item(out, block, "jump", rest->jumps->from - base);
        put_count(out, rest->jumps->count);
        buffer_put_char(out, '>');
        const uint32_t target = block == NO_INDEX ? NO_INDEX : sketch_block_at(&writer->sketch, rest->jumps->to);
        if (rest->jumps->to == OFFSET_OUTSIDE)
            buffer_put(out, "out");
        else if (target != NO_INDEX && writer->sketch.blocks.items[target].start == rest->jumps->to)
            put_block_distance(out, block, target);
        else
            buffer_put_decimal(out, rest->jumps->to);
    }
    for (; rest->call_count && (block == NO_INDEX || rest->calls->from < end); rest->calls++, rest->call_count--) {
        start_item(out, block, "call", rest->calls->from - base);
        put_count(out, rest->calls->count);
        buffer_put_char(out, '>');
        put_name(writer, rest->calls->callee);
    }
}

static void put_function(struct block_text_writer *writer, const struct function_counts *function)
{
    struct buffer *out = writer->out;
    struct sketch *sketch = &writer->sketch;
    if (!unpack_sketch(sketch, writer->scratch, function->sketch))
        sketch->blocks.len = sketch->size = sketch->end = 0;
    buffer_put(out, COMMENT_LEAD "function ");
    put_name(writer, function->guid);
    buffer_printf(out, " %s %s %016" PRIx64 " %" PRIu32 "+%" PRIu32, function->is_sampled ? "sampled" : "exact",
                  basis_name(function->basis), function->shape, sketch->size, sketch->end - sketch->size);
    writer->rest = *function;
    for (uint32_t i = 0; i < sketch->blocks.len; i++) {
        const struct sketch_block *block = &sketch->blocks.items[i];
        buffer_printf(out, "\n" COMMENT_LEAD "block %" PRIu32 " %" PRIx16 ".%" PRIx32 " %s",
                      sketch_block_size(sketch, i), block->anchor, block->features,
                      block->ending == ENDS_BRANCH ? relation_words[block->relation] : ending_words[block->ending]);
        if (has_taken(block)) {
            buffer_put_char(out, '>');
            if (block->taken == NO_INDEX)
                buffer_put(out, "out");
            else
                put_block_distance(out, i, block->taken);
        }
        put_items(writer, i, block->start, sketch_block_end(sketch, i));
    }
    put_items(writer, NO_INDEX, sketch->end, UINT32_MAX);
    buffer_put_char(out, '\n');
}

static int compare_ranks(const void *left, const void *right)
{
    const struct first_run *a = left;
    const struct first_run *b = right;
    return a->rank != b->rank ? COMPARE(a->rank, b->rank) : COMPARE(a->guid, b->guid);
}

void put_block_text(struct buffer *out, const struct profile *profile, const struct str *spellings)
{
    const struct block_counts *counts = &profile->blocks;
    struct block_text_writer writer = {out, arena_new(), profile, spellings};
    for (size_t i = 0; i < counts->len; i++)
        put_function(&writer, &counts->functions[i]);
    struct first_run *runs = ARENA_ARRAY(writer.scratch, struct first_run, counts->first_run_count);
    for (size_t i = 0; i < counts->first_run_count; i++)
        runs[i] = counts->first_runs[i];
    sort_items(runs, counts->first_run_count, sizeof *runs, compare_ranks);
    for (size_t i = 0; i < counts->first_run_count; i++) {
        buffer_printf(out, COMMENT_LEAD "first-run %s%" PRIu32 " ", i ? "+" : "",
                      runs[i].rank - (i ? runs[i - 1].rank : 0));
        put_name(&writer, runs[i].guid);
        buffer_put_char(out, '\n');
    }
    arena_free(writer.scratch);
}

struct block_text_reader {
    struct arena *arena;
    const struct line_reader *lines;
    VEC(struct function_counts) functions;
    VEC(struct first_run) first_runs;
    /* Of the last function, while it is open. */
    bool is_open;
    size_t first_line;
    struct sketch sketch;
    uint64_t covered;
    uint64_t farthest; /* of the blocks that it names */
    VEC(struct counted_range) ranges;
    VEC(struct counted_jump) jumps;
    struct index_vec by_block; /* the jumps whose target is a block so far, and not an offset */
    VEC(struct counted_call) calls;
};

struct block_text_reader *block_text_reader_new(struct arena *arena, const struct line_reader *lines)
{
    struct block_text_reader *reader = ARENA_NEW(arena, struct block_text_reader);
    *reader = (struct block_text_reader){arena, lines};
    return reader;
}

static bool take_number(struct str *text, uint64_t limit, uint64_t *value)
{
    size_t len = 0;
    while (len < text->len && is_digit(text->text[len]))
        len++;
    const bool ok = parse_decimal(str_head(*text, len), value) && *value <= limit;
    *text = str_from(*text, len);
    return ok;
}

static bool take_offset(struct str *text, uint32_t base, uint32_t *offset)
{
    uint64_t value = 0;
    const bool ok = take_number(text, UINT32_MAX - base, &value);
    *offset = base + (uint32_t)value;
    return ok;
}

static bool take_guid(struct str *text, uint64_t *guid)
{
    const struct str word = str_take_word(text);
    if (!parse_guid(word, guid))
        *guid = guid_of(word);
    return word.len > 0;
}

static bool take_choice(struct str *text, const char *const *words, uint8_t count, uint8_t *choice)
{
    for (*choice = 0; *choice < count; ++*choice)
        if (words[*choice] && take_text(text, words[*choice]))
            return true;
    return false;
}

/* From the block that was read last. */
static bool take_block(struct block_text_reader *reader, struct str *text, uint32_t *block)
{
    const uint64_t own = reader->sketch.blocks.len - 1;
    const bool is_back = take_text(text, "-");
    uint64_t distance = 0;
    const bool ok = reader->sketch.blocks.len && (is_back || take_text(text, "+")) &&
                    take_number(text, is_back ? own : INT32_MAX, &distance);
    *block = (uint32_t)(is_back ? own - distance : own + distance);
    reader->farthest = max_u64(reader->farthest, (uint64_t)*block + 1);
    return ok;
}

static bool read_range(struct block_text_reader *reader, struct str item, struct counted_range range)
{
    const uint32_t base = range.start;
    if (take_text(&item, "@") &&
        !(take_offset(&item, base, &range.start) && take_text(&item, "-") && take_offset(&item, base, &range.end)))
        return false;
    const bool ok = take_text(&item, "=") && parse_decimal(item, &range.count) && range.start < range.end &&
                    (!reader->ranges.len || reader->ranges.items[reader->ranges.len - 1].end <= range.start);
    VEC_PUSH(reader->arena, reader->ranges, range);
    return ok;
}

static bool read_item(struct block_text_reader *reader, struct str item, struct counted_range block)
{
    if (take_text(&item, "ran"))
        return read_range(reader, item, block);
    const bool is_call = take_text(&item, "call@");
    struct counted_jump jump = {.to = OFFSET_OUTSIDE};
    if (!(is_call || take_text(&item, "jump@")) || !take_offset(&item, block.start, &jump.from) ||
        !take_text(&item, "=") || !take_number(&item, UINT64_MAX, &jump.count) || !take_text(&item, ">") || !item.len)
        return false;
    if (is_call) {
        struct counted_call call = {jump.from, 0, jump.count};
        take_guid(&item, &call.callee);
        VEC_PUSH(reader->arena, reader->calls, call);
        return true;
    }
    const bool is_block = item.text[0] == '+' || item.text[0] == '-';
    if (is_block)
        VEC_PUSH(reader->arena, reader->by_block, (uint32_t)reader->jumps.len);
    const bool ok =
        is_block ? take_block(reader, &item, &jump.to) : take_text(&item, "out") || take_offset(&item, 0, &jump.to);
    VEC_PUSH(reader->arena, reader->jumps, jump);
    return ok && !item.len;
}

static bool read_items(struct block_text_reader *reader, struct str line, struct counted_range block)
{
    for (struct str item; (item = str_take_word(&line)).len;)
        if (!read_item(reader, item, block))
            return line_error(reader->lines, "'%.*s' is not a count of a block, or is out of order", STR_ARG(item));
    return true;
}

static bool read_block(struct block_text_reader *reader, struct str line)
{
    struct sketch_block block = {.start = (uint32_t)reader->covered, .taken = NO_INDEX};
    uint64_t size = 0;
    uint64_t anchor = 0;
    uint64_t features = 0;
    const bool has_size = parse_decimal(str_take_word(&line), &size);
    const struct str hashes = str_take_word(&line);
    const size_t dot = str_find(hashes, '.');
    struct str ending = str_take_word(&line);
    if (has_size && (!size || size > reader->sketch.end - reader->covered))
        return line_error(reader->lines, "the block is empty, or lies beyond the size that line %zu gives its function",
                          reader->first_line);
    if (take_choice(&ending, relation_words, RELATION_COUNT, &block.relation))
        block.ending = ENDS_BRANCH;
    else
        take_choice(&ending, ending_words, ENDING_COUNT, &block.ending);
    block.relation %= RELATION_COUNT;
    VEC_PUSH(reader->arena, reader->sketch.blocks, block);
    struct sketch_block *added = &reader->sketch.blocks.items[reader->sketch.blocks.len - 1];
    if (!has_size || dot == hashes.len || !parse_hex(str_head(hashes, dot), &anchor) || anchor > UINT16_MAX ||
        !parse_hex(str_from(hashes, dot + 1), &features) || features > UINT32_MAX || block.ending == ENDING_COUNT ||
        (has_taken(&block) &&
         !(take_text(&ending, ">") && (take_text(&ending, "out") || take_block(reader, &ending, &added->taken)))) ||
        ending.len)
        return line_error(reader->lines, "expected a block's size, hashes and ending, as in 'block 9 0.4a1 jump>+2'");
    added->anchor = (uint16_t)anchor;
    added->features = (uint32_t)features;
    reader->covered += size;
    return read_items(reader, line, (struct counted_range){block.start, (uint32_t)reader->covered});
}

static bool close_function(struct block_text_reader *reader)
{
    if (!reader->is_open)
        return true;
    reader->is_open = false;
    if (reader->covered != reader->sketch.end || reader->farthest > reader->sketch.blocks.len) {
        struct line_reader start = *reader->lines;
        start.number = reader->first_line;
        return line_error(&start,
                          "some of this function's blocks are missing; the file is cut short, or was badly merged");
    }
    for (size_t i = 0; i < reader->by_block.len; i++) {
        struct counted_jump *jump = &reader->jumps.items[reader->by_block.items[i]];
        jump->to = reader->sketch.blocks.items[jump->to].start;
    }
    struct buffer packed = buffer_in(reader->arena);
    if (reader->sketch.blocks.len)
        pack_sketch(&packed, &reader->sketch);
    struct function_counts *function = &reader->functions.items[reader->functions.len - 1];
    function->sketch = buffer_bytes(&packed);
    function->ranges = VEC_COPY(reader->arena, reader->ranges);
    function->range_count = reader->ranges.len;
    function->jumps = VEC_COPY(reader->arena, reader->jumps);
    function->jump_count = reader->jumps.len;
    function->calls = VEC_COPY(reader->arena, reader->calls);
    function->call_count = reader->calls.len;
    return true;
}

static bool read_function(struct block_text_reader *reader, struct str line)
{
    struct function_counts function = {0};
    if (!close_function(reader))
        return false;
    const bool is_named = take_guid(&line, &function.guid);
    const struct str exactness = str_take_word(&line);
    const struct str basis = str_take_word(&line);
    const struct str shape = str_take_word(&line);
    struct str sizes = str_trim(line);
    struct sketch *sketch = &reader->sketch;
    function.is_sampled = str_is(exactness, "sampled");
    while (function.basis < BASIS_COUNT && !str_is(basis, basis_name(function.basis)))
        function.basis++;
    if (!is_named || !(function.is_sampled || str_is(exactness, "exact")) || function.basis == BASIS_COUNT ||
        !parse_hex(shape, &function.shape) || !take_offset(&sizes, 0, &sketch->size) || !take_text(&sizes, "+") ||
        !take_offset(&sizes, sketch->size, &sketch->end) || sizes.len || (sketch->end && !sketch->size) ||
        sketch->end == UINT32_MAX)
        return line_error(reader->lines, "expected a function's name, the kind of its counts, its shape and its size, "
                                         "as in 'function main exact runs 5f0c93a1d2e47b68 120+0'");
    VEC_PUSH(reader->arena, reader->functions, function);
    reader->is_open = true;
    reader->first_line = reader->lines->number;
    sketch->blocks.len = reader->ranges.len = reader->jumps.len = reader->by_block.len = reader->calls.len = 0;
    reader->covered = reader->farthest = 0;
    return true;
}

static bool read_first_run(struct block_text_reader *reader, struct str line)
{
    struct str rank = str_take_word(&line);
    const bool follows = take_text(&rank, "+") && reader->first_runs.len;
    struct first_run run;
    if (!take_offset(&rank, follows ? reader->first_runs.items[reader->first_runs.len - 1].rank : 0, &run.rank) ||
        rank.len || !take_guid(&line, &run.guid) || str_trim(line).len)
        return line_error(reader->lines, "expected a rank and a name, as in 'first-run +1 main'");
    VEC_PUSH(reader->arena, reader->first_runs, run);
    return true;
}

bool read_block_comment(struct block_text_reader *reader, struct str line)
{
    if (!str_is(str_take_word(&line), "#") || !str_is(str_take_word(&line), "hotcold:"))
        return true;
    const struct str word = str_take_word(&line);
    if (str_is(word, "function"))
        return read_function(reader, line);
    if (str_is(word, "first-run"))
        return close_function(reader) && read_first_run(reader, line);
    if (!str_is(word, "block") && !str_is(word, "also"))
        return true;
    if (!reader->is_open)
        return line_error(reader->lines, "these counts follow no '" COMMENT_LEAD "function' line");
    return str_is(word, "block") ? read_block(reader, line) : read_items(reader, line, (struct counted_range){0});
}

bool finish_block_text(struct block_text_reader *reader, struct profile_builder *builder)
{
    if (!close_function(reader))
        return false;
    if (reader->functions.len || reader->first_runs.len)
        builder_add_blocks(builder, &(struct block_counts){reader->functions.items, reader->functions.len,
                                                           reader->first_runs.items, reader->first_runs.len});
    return true;
}
