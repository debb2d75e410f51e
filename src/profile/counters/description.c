#include "profile/counters/description.h"

#include "arch/sketch.h"

static uint32_t start_node(uint32_t block)
{
    return 3 * block + 1;
}

void list_flow_links(struct flow_links *links, struct arena *arena, const struct described_function *function)
{
    links->len = 0;
    for (uint32_t i = 0; i < function->blocks.len; i++) {
        const struct described_block *block = &function->blocks.items[i];
        const uint32_t middle = start_node(i) + 1;
        const uint32_t end = block->flags & COUNTS_TAIL ? middle + 1 : middle;
        VEC_RESERVE(arena, *links, LINK_KINDS);
        links->items[links->len++] = (struct flow_link){start_node(i), middle, i, LINK_BODY};
        if (end != middle)
            links->items[links->len++] = (struct flow_link){middle, end, i, LINK_TAIL};
        if (block->next != NO_INDEX)
            links->items[links->len++] = (struct flow_link){end, start_node(block->next), i, LINK_NEXT};
        if (block->taken != NO_INDEX)
            links->items[links->len++] = (struct flow_link){end, start_node(block->taken), i, LINK_TAKEN};
        if (block->flags & BLOCK_IS_ENTERED)
            links->items[links->len++] = (struct flow_link){OUTSIDE_NODE, start_node(i), i, LINK_ENTRY};
        const bool exits = block->flags & (BLOCK_RETURNS | BLOCK_JUMPS_OUT);
        if ((block->flags & BLOCK_CALLS) && (end != middle || !exits))
            links->items[links->len++] = (struct flow_link){middle, OUTSIDE_NODE, i, LINK_LOSS};
        if (exits)
            links->items[links->len++] = (struct flow_link){end, OUTSIDE_NODE, i, LINK_EXIT};
    }
}

static void put_block(struct buffer *buffer, const struct described_function *function, uint32_t index)
{
    enum { NUMBERS = 10, LONGEST_NUMBER = 5 };
    const struct described_block *block = &function->blocks.items[index];
    uint8_t *start = (uint8_t *)buffer_reserve(buffer, (NUMBERS + 2 * (size_t)block->site_count) * LONGEST_NUMBER);
    uint8_t *out = start;
    out = store_uleb(out, block->flags);
    out = store_uleb(out, block->start - (index ? block[-1].end : 0));
    out = store_uleb(out, block->last - block->start);
    out = store_uleb(out, block->end - block->last);
    out = store_uleb(out, block->instructions);
    out = store_uleb(out, encode_successor(index, block->next));
    out = store_uleb(out, encode_successor(index, block->taken));
    if (block->flags & BLOCK_CALLS)
        out = store_uleb(out, block->after_calls - block->start);
    if (block->flags & BLOCK_IS_TABLE_TARGET)
        out = store_uleb(out, block->new_offset);
    if (block->flags & BLOCK_HAS_SITES)
        out = store_uleb(out, block->site_count);
    for (uint32_t i = 0; i < block->site_count; i++) {
        out = store_uleb(out, function->sites.items[block->first_site + i].offset - block->start);
        out = store_uleb(out, (uint32_t)(function->sites.items[block->first_site + i].callee + 1));
    }
    buffer->len += (size_t)(out - start);
}

void put_described_function(struct buffer *out, const struct described_function *function)
{
    buffer_put_uleb(out, function->number);
    buffer_put_str(out, function->name);
    buffer_put_char(out, '\0');
    buffer_put_uleb(out, function->found_at);
    buffer_put_uleb(out, function->size);
    buffer_put_uint(out, sizeof function->shape, LITTLE_ENDIAN_ORDER, function->shape);
    buffer_put_uleb(out, function->sketch.len);
    buffer_put_str(out, str_of_bytes(function->sketch));
    buffer_put_uleb(out, function->blocks.len);
    for (uint32_t i = 0; i < function->blocks.len; i++)
        put_block(out, function, i);
}

static uint32_t read_below(struct cursor *cursor, uint64_t limit)
{
    const uint64_t value = cursor_uleb(cursor);
    cursor->failed |= value >= limit;
    return cursor->failed ? 0 : (uint32_t)value;
}

struct bytes read_function_head(struct bytes description, struct described_function *function)
{
    struct cursor cursor = cursor_over(description);
    function->number = read_below(&cursor, NO_INDEX);
    function->name = cursor_string(&cursor);
    function->found_at = read_below(&cursor, NO_INDEX);
    return cursor_take(&cursor, function->name.len ? cursor_left(&cursor) : 0);
}

static uint32_t read_successor(struct cursor *cursor, uint32_t from, size_t count)
{
    const uint64_t code = read_below(cursor, NO_INDEX);
    const uint64_t to = decode_successor(from, code);
    cursor->failed |= code && to >= count;
    return code && !cursor->failed ? (uint32_t)to : NO_INDEX;
}

/* Returns how many are indirect. */
static uint64_t read_sites(struct cursor *cursor, struct arena *arena, struct described_function *function,
                           struct described_block *block)
{
    uint64_t indirect = 0;
    block->first_site = (uint32_t)function->sites.len;
    block->site_count = block->flags & BLOCK_HAS_SITES ? (uint32_t)cursor_count(cursor, 2) : 0;
    for (uint32_t i = 0; i < block->site_count; i++) {
        struct described_site site = {.offset = block->start + read_below(cursor, block->end - block->start)};
        site.callee = read_below(cursor, NO_INDEX) - 1;
        indirect += site.callee == NO_INDEX;
        VEC_PUSH(arena, function->sites, site);
    }
    return indirect;
}

bool read_function_body(struct arena *arena, struct bytes body, struct described_function *function,
                        uint32_t slot_count, uint32_t branch_count)
{
    enum { LEAST_BLOCK_SIZE = 7 };
    struct cursor cursor = cursor_over(body);
    function->size = read_below(&cursor, NO_INDEX);
    function->shape = cursor_uint(&cursor, sizeof function->shape, LITTLE_ENDIAN_ORDER);
    function->sketch = cursor_take(&cursor, cursor_uleb(&cursor));
    const size_t count = cursor_count(&cursor, LEAST_BLOCK_SIZE);
    function->blocks.len = function->sites.len = 0;
    uint64_t counters = 0;
    uint64_t branches = 0;
    for (uint32_t i = 0, end = 0; i < count && !cursor.failed; i++) {
        struct described_block block = {.flags = read_below(&cursor, ALL_BLOCK_FLAGS + 1)};
        block.start = end + read_below(&cursor, function->size - end);
        block.last = block.start + read_below(&cursor, function->size - block.start);
        block.end = end = block.last + read_below(&cursor, (uint64_t)function->size - block.last + 1);
        block.instructions = read_below(&cursor, NO_INDEX);
        block.next = read_successor(&cursor, i, count);
        block.taken = read_successor(&cursor, i, count);
        block.after_calls =
            block.start + (block.flags & BLOCK_CALLS ? read_below(&cursor, (uint64_t)block.end - block.start + 1) : 0);
        block.new_offset = block.flags & BLOCK_IS_TABLE_TARGET ? read_below(&cursor, NO_INDEX) : 0;
        cursor.failed |= block.end == block.last || ((block.flags & COUNTS_NEXT) && block.next == NO_INDEX) ||
                         ((block.flags & COUNTS_TAKEN) && block.taken == NO_INDEX);
        branches += read_sites(&cursor, arena, function, &block);
        counters += (uint64_t)__builtin_popcount(block.flags & (BLOCK_CALLS - 1));
        VEC_PUSH(arena, function->blocks, block);
    }
    return !cursor.failed && count && !cursor_left(&cursor) && branches == branch_count &&
           branches * BRANCH_SLOTS + counters == slot_count;
}
