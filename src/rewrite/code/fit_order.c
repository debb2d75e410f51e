/* Makes of any order one that the machine can run well. */
#include "rewrite/code/assemble.h"

static bool is_glued(const struct cfg *cfg, size_t block)
{
    return block && block < cfg->old_block_count && block_leader(cfg, block)->is_glued;
}

/* A glued block goes wherever the one before it does. */
static struct block_order keep_glued(struct arena *arena, const struct cfg *cfg, struct block_order order)
{
    uint32_t *blocks = ARENA_ARRAY(arena, uint32_t, cfg->blocks.len);
    struct block_order kept = {blocks, 0, order.prefers_taken, order.alignment};
    size_t len = 0;
    for (size_t i = 0; i < cfg->blocks.len; i++) {
        uint32_t block = order.blocks[i];
        if (is_glued(cfg, block))
            continue;
        do
            blocks[len++] = block++;
        while (is_glued(cfg, block));
        kept.hot_count = i < order.hot_count ? len : kept.hot_count;
    }
    return kept;
}

/*
 * A conditional branch that cannot reach the cold part would have to be inverted, and so be taken each time, over a
 * jump. It goes instead to a trampoline after the hot blocks, which all such branches to one block share.
 */
static struct block_order add_trampolines(struct arena *arena, struct cfg *cfg, struct block_order order)
{
    const uint32_t count = (uint32_t)cfg->blocks.len;
    uint32_t *trampolines = new_index_array(arena, count);
    bool *is_cold = ARENA_ARRAY(arena, bool, count);
    for (size_t i = order.hot_count; i < count; i++)
        is_cold[order.blocks[i]] = true;
    for (size_t i = 0; i < order.hot_count; i++) {
        const struct basic_block block = cfg->blocks.items[order.blocks[i]];
        if (block.taken == NO_INDEX || block.next == NO_INDEX)
            continue;
        const bool is_taken_cold = is_cold[block.taken];
        const uint32_t target = is_taken_cold ? block.taken : block.next;
        const uint32_t other = is_taken_cold ? block.next : block.taken;
        /* Otherwise the condition leads to the hot block, and a jump to the cold one. */
        if (!is_cold[target] || (!is_cold[other] && (i + 1 == order.hot_count || order.blocks[i + 1] != other)))
            continue;
        if (trampolines[target] == NO_INDEX) {
            const uint32_t first = cfg->blocks.items[target].first;
            trampolines[target] = (uint32_t)cfg->blocks.len;
            VEC_PUSH(arena, cfg->blocks, (struct basic_block){first, first, NO_INDEX, target, NO_INDEX});
        }
        struct basic_block *changed = &cfg->blocks.items[order.blocks[i]];
        *(is_taken_cold ? &changed->taken : &changed->next) = trampolines[target];
    }
    uint32_t *blocks = ARENA_ARRAY(arena, uint32_t, cfg->blocks.len);
    bool *prefers_taken = ARENA_ARRAY(arena, bool, cfg->blocks.len);
    const size_t added = cfg->blocks.len - count;
    for (uint32_t i = 0; i < count; i++) {
        const struct basic_block *block = &cfg->blocks.items[i];
        const bool crosses = !is_cold[i] && block->taken != NO_INDEX && block->next != NO_INDEX;
        blocks[i < order.hot_count ? i : i + added] = order.blocks[i];
        prefers_taken[i] = crosses && block->next < count && is_cold[block->next] ? true
                           : crosses && block->taken < count && is_cold[block->taken]
                               ? false
                               : !order.prefers_taken || order.prefers_taken[i];
    }
    for (uint32_t i = 0; i < added; i++)
        blocks[order.hot_count + i] = count + i;
    return (struct block_order){blocks, order.hot_count + added, prefers_taken, order.alignment};
}

struct block_order fit_order(struct arena *arena, struct cfg *cfg, struct block_order order)
{
    if (cfg->machine->has_long_conditions)
        return cfg->function->fixed_size ? keep_glued(arena, cfg, order) : order;
    order = keep_glued(arena, cfg, order);
    return order.hot_count < cfg->blocks.len ? add_trampolines(arena, cfg, order) : order;
}
