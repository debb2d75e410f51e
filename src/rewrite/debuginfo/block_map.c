/*
 * LLVM's map of basic blocks, versions 2 to 5, from -fbasic-block-address-map. A block keeps its number, and gets the
 * code that now runs on from its first instruction. A cold part is one more range, as when LLVM splits a function.
 */
#include "base/arith.h"
#include "rewrite/debuginfo/debug.h"

enum block_map_feature {
    HAS_ENTRY_COUNT = 1,
    HAS_FREQUENCIES = 2,
    HAS_PROBABILITIES = 4,
    HAS_RANGES = 8,
    OMITS_BLOCKS = 16,
    HAS_CALLS = 32,
    HAS_HASHES = 64,
    HAS_LATER_COUNTS = 128,
    KNOWN_FEATURES = 255,
};

enum { FALLS_THROUGH = 8 };

struct mapped_range {
    struct edit_relocation relocation;
    struct place start;
    uint64_t omitted_blocks;
};

struct mapped_block {
    uint64_t number;
    uint64_t flags;
    struct code_range code;
    uint32_t range; /* once it has moved: MOST_PARTS times that, plus its part */
    uint32_t position;
    VEC(uint64_t) call_ends; /* in its section */
    struct bytes hash;
    struct bytes counts;
};

struct mapped_function {
    uint64_t version;
    uint64_t features;
    VEC(struct mapped_range) ranges;
    VEC(struct mapped_block) blocks;
    struct bytes counts; /* the entry's; or all, if the blocks are omitted */
};

struct block_map_reader {
    struct edit *edit;
    const struct code_map *map;
    struct cursor cursor;
    struct relocation_vec relocations;
    size_t next_relocation;
    struct segment_vec scratch;
};

static void take_block(struct block_map_reader *reader, struct mapped_function *function, struct place *end)
{
    struct cursor *cursor = &reader->cursor;
    struct mapped_block block = {.number = cursor_uleb(cursor),
                                 .range = (uint32_t)function->ranges.len,
                                 .position = (uint32_t)function->blocks.len};
    end->offset += cursor_uleb(cursor);
    block.code = (struct code_range){end->section, end->offset};
    for (uint64_t calls = function->features & HAS_CALLS ? cursor_uleb(cursor) : 0; calls && !cursor->failed; calls--) {
        end->offset += cursor_uleb(cursor);
        VEC_PUSH(reader->edit->arena, block.call_ends, end->offset);
    }
    block.code.end = end->offset += cursor_uleb(cursor);
    block.flags = cursor_uleb(cursor);
    block.hash = cursor_take(cursor, function->features & HAS_HASHES ? sizeof(uint64_t) : 0);
    cursor->failed |= block.code.start > block.code.end ||
                      !bytes_contain(elf_section_bytes(&reader->edit->view, end->section), block.code.end, 0);
    VEC_PUSH(reader->edit->arena, function->blocks, block);
}

static void take_range(struct block_map_reader *reader, struct mapped_function *function)
{
    struct cursor *cursor = &reader->cursor;
    cursor->failed |= reader->next_relocation == reader->relocations.len ||
                      reader->relocations.items[reader->next_relocation].offset != cursor->offset;
    if (cursor->failed)
        return;
    struct mapped_range range = {reader->relocations.items[reader->next_relocation++]};
    const struct edit_symbol *symbol = &reader->edit->symbols.items[range.relocation.symbol];
    struct place end = range.start = (struct place){symbol->section, symbol->value + range.relocation.addend};
    cursor->failed |= end.section >= reader->edit->view.section_count;
    cursor_take(cursor, sizeof(uint64_t));
    const uint64_t count = cursor_uleb(cursor);
    range.omitted_blocks = function->features & OMITS_BLOCKS ? count : 0;
    for (uint64_t i = range.omitted_blocks; i < count && !cursor->failed; i++)
        take_block(reader, function, &end);
    VEC_PUSH(reader->edit->arena, function->ranges, range);
}

static struct bytes take_counts(struct cursor *cursor, uint64_t features)
{
    const size_t start = cursor->offset;
    const uint64_t later = (features & HAS_LATER_COUNTS) != 0;
    for (uint64_t i = 0; (features & HAS_FREQUENCIES) && i < 1 + later; i++)
        cursor_uleb(cursor);
    for (uint64_t left = features & HAS_PROBABILITIES ? multiply_saturating(cursor_uleb(cursor), 2 + later) : 0;
         left && !cursor->failed; left--)
        cursor_uleb(cursor);
    return bytes_part(cursor->bytes, start, cursor->offset - start);
}

static bool take_function(struct block_map_reader *reader, struct mapped_function *function)
{
    struct cursor *cursor = &reader->cursor;
    *function = (struct mapped_function){cursor_uint(cursor, 1, LITTLE_ENDIAN_ORDER)};
    function->features = cursor_uint(cursor, function->version < 5 ? 1 : 2, LITTLE_ENDIAN_ORDER);
    /* Before version 2, a block's number is its place in the list. */
    if (function->version < 2 || function->version > 5 || function->features > KNOWN_FEATURES)
        return false;
    for (uint64_t left = function->features & HAS_RANGES ? cursor_uleb(cursor) : 1; left && !cursor->failed; left--)
        take_range(reader, function);
    const size_t start = cursor->offset;
    if (function->features & HAS_ENTRY_COUNT)
        cursor_uleb(cursor);
    const bool has_counts = function->features & (HAS_FREQUENCIES | HAS_PROBABILITIES);
    for (size_t i = 0; i < function->ranges.len && has_counts; i++)
        for (uint64_t k = 0; k < function->ranges.items[i].omitted_blocks && !cursor->failed; k++)
            take_counts(cursor, function->features);
    function->counts = bytes_part(cursor->bytes, start, cursor->offset - start);
    for (size_t i = 0; i < function->blocks.len; i++)
        function->blocks.items[i].counts = take_counts(cursor, function->features);
    return !cursor->failed && function->ranges.len;
}

/* FLOW_NEXT if the range is empty. */
static enum flow last_flow(const struct machine *machine, struct bytes code, struct code_range range)
{
    struct instruction instruction = {.flow = FLOW_NEXT};
    while (range.start < range.end && bytes_contain(code, range.start, range.end - range.start) &&
           machine->decode(bytes_part(code, range.start, range.end - range.start), &instruction))
        range.start += instruction.length;
    return (enum flow)instruction.flow;
}

static void move_block(struct block_map_reader *reader, struct mapped_block *block)
{
    const struct code_map *map = reader->map;
    const struct code_range old = block->code;
    block->range *= MOST_PARTS;
    if (!has_moved(map, old.section))
        return;
    /* An empty block may end its function, just where the next one starts. */
    const struct place start = old.start == old.end && block->position
                                   ? new_end(map, (struct place){old.section, old.start})
                                   : new_start(map, (struct place){old.section, old.start});
    struct code_ranges ranges = {0};
    add_new_ranges(&ranges, &reader->scratch, map, old, BY_SOURCE);
    block->code = ranges.len ? ranges.items[0] : (struct code_range){start.section, start.offset, start.offset};
    const struct place inside = {old.section, old.start - (old.start == old.end && block->position)};
    block->range += block->code.section == map->functions[copy_at(map, inside)->function].parts[1].section;
    size_t kept = 0;
    for (size_t i = 0; i < block->call_ends.len; i++) {
        const struct place end = new_end(map, (struct place){old.section, block->call_ends.items[i]});
        if (end.section == block->code.section && end.offset > block->code.start && end.offset <= block->code.end)
            block->call_ends.items[kept++] = end.offset;
    }
    block->call_ends.len = kept;
    const bool goes_on = (block->flags & FALLS_THROUGH) ||
                         last_flow(map->machine, elf_section_bytes(&reader->edit->view, old.section), old) == FLOW_JUMP;
    const enum flow flow =
        last_flow(map->machine, reader->edit->sections.items[block->code.section].contents, block->code);
    block->flags = (block->flags & ~(uint64_t)FALLS_THROUGH) | (goes_on && flow != FLOW_JUMP ? FALLS_THROUGH : 0);
}

static int compare_blocks(const void *left, const void *right)
{
    const struct mapped_block *a = left;
    const struct mapped_block *b = right;
    if (a->range != b->range)
        return COMPARE(a->range, b->range);
    /* The entry stays first, and other empty blocks come before the code that has their address. */
    if (a->code.start != b->code.start || !a->position || !b->position)
        return a->code.start != b->code.start ? COMPARE(a->code.start, b->code.start)
                                              : COMPARE(a->position, b->position);
    return a->code.end != b->code.end ? COMPARE(a->code.end, b->code.end) : COMPARE(a->position, b->position);
}

static void put_block(struct buffer *out, uint64_t features, const struct mapped_block *block, uint64_t *end)
{
    const uint64_t start = max_u64(block->code.start, *end);
    buffer_put_uleb(out, block->number);
    buffer_put_uleb(out, start - *end);
    *end = start;
    if (features & HAS_CALLS)
        buffer_put_uleb(out, block->call_ends.len);
    for (size_t i = 0; i < block->call_ends.len; i++) {
        buffer_put_uleb(out, block->call_ends.items[i] - *end);
        *end = block->call_ends.items[i];
    }
    buffer_put_uleb(out, max_u64(block->code.end, *end) - *end);
    *end = max_u64(block->code.end, *end);
    buffer_put_uleb(out, block->flags);
    buffer_put_str(out, str_of_bytes(block->hash));
}

static void put_function(struct block_map_reader *reader, const struct mapped_function *function, struct buffer *out,
                         struct relocation_vec *relocations)
{
    const size_t most = MOST_PARTS * function->ranges.len;
    size_t *counts = ARENA_ARRAY(reader->edit->arena, size_t, most);
    size_t range_count = function->ranges.len;
    for (const struct mapped_block *block = function->blocks.items; block < VEC_END(function->blocks); block++)
        range_count += !counts[block->range]++ && block->range % MOST_PARTS;
    const uint64_t features = function->features | (range_count > 1 ? HAS_RANGES : 0);
    buffer_put_uint(out, 1, LITTLE_ENDIAN_ORDER, function->version);
    buffer_put_uint(out, function->version < 5 ? 1 : 2, LITTLE_ENDIAN_ORDER, features);
    if (features & HAS_RANGES)
        buffer_put_uleb(out, range_count);
    for (size_t i = 0, next = 0; i < most; i++) {
        struct mapped_range range = function->ranges.items[i / MOST_PARTS];
        if (i % MOST_PARTS && !counts[i])
            continue;
        if (has_moved(reader->map, range.start.section)) {
            range.start = i % MOST_PARTS ? (struct place){function->blocks.items[next].code.section, 0}
                                         : new_start(reader->map, range.start);
            range.relocation.symbol = edit_section_symbol(reader->edit, range.start.section);
            range.relocation.addend = range.start.offset;
        }
        range.relocation.offset = out->len;
        VEC_PUSH(reader->edit->arena, *relocations, range.relocation);
        buffer_repeat(out, 0, sizeof(uint64_t));
        buffer_put_uleb(out, counts[i] + range.omitted_blocks);
        for (const size_t end = next + counts[i]; next < end; next++)
            put_block(out, features, &function->blocks.items[next], &range.start.offset);
    }
    buffer_put_str(out, str_of_bytes(function->counts));
    for (const struct mapped_block *block = function->blocks.items; block < VEC_END(function->blocks); block++)
        buffer_put_str(out, str_of_bytes(block->counts));
}

bool rewrite_block_map(struct edit *edit, const struct code_map *map, uint32_t index)
{
    const struct edit_section old = edit->sections.items[index];
    struct block_map_reader reader = {edit, map, cursor_over(old.contents), old.relocations};
    struct buffer staying = buffer_in(edit->arena);
    struct relocation_vec relocations = {0};
    while (cursor_left(&reader.cursor)) {
        struct mapped_function function;
        if ((old.header.sh_flags & SHF_COMPRESSED) || !take_function(&reader, &function))
            return false;
        for (size_t i = 0; i < function.blocks.len; i++)
            move_block(&reader, &function.blocks.items[i]);
        VEC_SORT(function.blocks, compare_blocks);
        const uint32_t home = new_start(map, function.ranges.items[0].start).section;
        if (home == function.ranges.items[0].start.section) {
            put_function(&reader, &function, &staying, &relocations);
            continue;
        }
        /* It must be kept or discarded with its code. */
        struct buffer leaving = buffer_in(edit->arena);
        const uint32_t added = edit_add_section(edit, old.name, index, home, 1);
        struct edit_section *section = &edit->sections.items[added];
        section->header.sh_flags |= SHF_LINK_ORDER;
        section->header.sh_link = home;
        put_function(&reader, &function, &leaving, &section->relocations);
        section->contents = buffer_bytes(&leaving);
    }
    edit->sections.items[index].contents = buffer_bytes(&staying);
    edit->sections.items[index].relocations = relocations;
    return reader.next_relocation == old.relocations.len;
}
