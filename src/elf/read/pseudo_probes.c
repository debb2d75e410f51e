#include "elf/read/pseudo_probes.h"

/* In a probe's byte of type and attributes. A sentinel is no probe, but names the symbol if that is not the function's.
 */
enum { IS_SENTINEL = 0x20, HAS_DISCRIMINATOR = 0x40, IS_RELATIVE = 0x80 };

bool next_probe_description(struct cursor *cursor, enum byte_order order, struct probe_description *description)
{
    if (!cursor_left(cursor))
        return false;
    description->guid = cursor_uint(cursor, sizeof description->guid, order);
    description->checksum = cursor_uint(cursor, sizeof description->checksum, order);
    description->name = str_of_bytes(cursor_take(cursor, cursor_uleb(cursor)));
    return !cursor->failed;
}

static uint32_t take_word(struct cursor *cursor)
{
    const uint64_t value = cursor_uleb(cursor);
    cursor->failed |= value > UINT32_MAX;
    return (uint32_t)value;
}

/* Returns how many calls were inlined into it. Each offset counts from the one before. */
static uint32_t read_frame(struct cursor *cursor, struct arena *arena, struct probe_tree *tree, uint32_t parent)
{
    enum { LEAST_PROBE_SIZE = 3 };
    struct probe_frame frame = {.parent = parent, .site = parent == NO_INDEX ? 0 : take_word(cursor)};
    frame.guid = cursor_uint(cursor, sizeof frame.guid, LITTLE_ENDIAN_ORDER);
    tree->symbol = parent == NO_INDEX ? frame.guid : tree->symbol;
    const size_t count = cursor_count(cursor, LEAST_PROBE_SIZE);
    const uint32_t calls = take_word(cursor);
    for (size_t i = 0; i < count && !cursor->failed; i++) {
        struct pseudo_probe probe = {.frame = (uint32_t)tree->frames.len, .id = take_word(cursor)};
        probe.kind = (uint8_t)cursor_uint(cursor, 1, LITTLE_ENDIAN_ORDER);
        if (!(probe.kind & IS_RELATIVE)) {
            cursor->failed |= !(probe.kind & IS_SENTINEL) || i || parent != NO_INDEX;
            tree->symbol = cursor_uint(cursor, sizeof tree->symbol, LITTLE_ENDIAN_ORDER);
            continue;
        }
        probe.offset = (tree->probes.len ? tree->probes.items[tree->probes.len - 1].offset : 0) + cursor_sleb(cursor);
        probe.discriminator = probe.kind & HAS_DISCRIMINATOR ? take_word(cursor) : 0;
        VEC_PUSH(arena, tree->probes, probe);
    }
    VEC_PUSH(arena, tree->frames, frame);
    return calls;
}

bool next_probe_tree(struct cursor *cursor, struct arena *arena, struct probe_tree *tree)
{
    if (!cursor_left(cursor))
        return false;
    tree->frames.len = tree->probes.len = 0;
    struct index_vec calls_left = {0}; /* by frame */
    uint32_t frame = NO_INDEX;
    do {
        if (frame != NO_INDEX && !calls_left.items[frame]--) {
            frame = tree->frames.items[frame].parent;
            continue;
        }
        const uint32_t calls = read_frame(cursor, arena, tree, frame);
        frame = (uint32_t)calls_left.len;
        VEC_PUSH(arena, calls_left, calls);
    } while (frame != NO_INDEX && !cursor->failed);
    VEC_DROP(calls_left);
    return !cursor->failed;
}

void put_probe_tree(struct buffer *out, const struct probe_tree *tree)
{
    struct arena *scratch = arena_new();
    uint32_t *probe_counts = ARENA_ARRAY(scratch, uint32_t, tree->frames.len);
    uint32_t *call_counts = ARENA_ARRAY(scratch, uint32_t, tree->frames.len);
    for (size_t i = 0; i < tree->probes.len; i++)
        probe_counts[tree->probes.items[i].frame]++;
    for (size_t i = tree->frames.len; i-- > 1;)
        call_counts[tree->frames.items[i].parent] += probe_counts[i] || call_counts[i];
    const struct pseudo_probe *probe = tree->probes.items;
    for (size_t i = 0; i < tree->frames.len; i++) {
        const bool has_sentinel = i == 0 && tree->symbol != tree->frames.items[0].guid;
        if (!probe_counts[i] && !call_counts[i])
            continue;
        if (i)
            buffer_put_uleb(out, tree->frames.items[i].site);
        buffer_put_uint(out, sizeof tree->symbol, LITTLE_ENDIAN_ORDER, tree->frames.items[i].guid);
        buffer_put_uleb(out, probe_counts[i] + has_sentinel);
        buffer_put_uleb(out, call_counts[i]);
        if (has_sentinel) {
            buffer_put_uleb(out, 0);
            buffer_put_char(out, IS_SENTINEL);
            buffer_put_uint(out, sizeof tree->symbol, LITTLE_ENDIAN_ORDER, tree->symbol);
        }
        for (; probe < VEC_END(tree->probes) && probe->frame == i; probe++) {
            buffer_put_uleb(out, probe->id);
            buffer_add(out, &probe->kind, 1);
            buffer_put_sleb(out, (int64_t)(probe->offset - (probe > tree->probes.items ? probe[-1].offset : 0)));
            if (probe->kind & HAS_DISCRIMINATOR)
                buffer_put_uleb(out, probe->discriminator);
        }
    }
    arena_free(scratch);
}
