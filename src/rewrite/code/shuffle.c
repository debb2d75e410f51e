#include "rewrite/code/shuffle.h"

#include "base/map.h"

struct dice {
    uint64_t seed;
    uint64_t throws;
};

static size_t throw_below(struct dice *dice, size_t limit)
{
    return (size_t)(hash_combine(dice->seed, ++dice->throws) % limit);
}

static void shuffle_indices(struct dice *dice, uint32_t *indices, size_t count)
{
    for (size_t i = count; i > 1; i--) {
        uint32_t *other = &indices[throw_below(dice, i)];
        const uint32_t last = indices[i - 1];
        indices[i - 1] = *other;
        *other = last;
    }
}

static struct block_order random_order(struct arena *arena, struct dice *dice, const struct arrangement *arrangement)
{
    const struct cfg *cfg = arrangement->cfg;
    /* One function in this many stays whole, so that both kinds are tried. */
    enum { WHOLE_ONE_IN = 4 };
    const bool splits = arrangement->may_split && throw_below(dice, WHOLE_ONE_IN) != 0;
    const bool has_cold_pads = throw_below(dice, 2);
    uint32_t *blocks = ARENA_ARRAY(arena, uint32_t, cfg->blocks.len);
    bool *prefers_taken = ARENA_ARRAY(arena, bool, cfg->blocks.len);
    size_t hot_count = 1;
    size_t cold_start = cfg->blocks.len;
    for (uint32_t i = 1; i < cfg->blocks.len; i++) {
        const bool is_cold = splits && (block_leader(cfg, i)->is_landing_pad ? has_cold_pads : throw_below(dice, 2));
        blocks[is_cold ? --cold_start : hot_count++] = i;
        prefers_taken[i] = throw_below(dice, 2);
    }
    shuffle_indices(dice, blocks + 1, hot_count - 1);
    shuffle_indices(dice, blocks + hot_count, cfg->blocks.len - hot_count);
    return (struct block_order){blocks, hot_count, prefers_taken};
}

/* Returns the block that holds the rest of this one. A few guards in a small program will often be right. */
static uint32_t guard_at_random(struct dice *dice, const struct arrangement *arrangement, uint32_t block,
                                uint32_t index)
{
    const struct known_callees *known = arrangement->changer->known;
    struct guarded_callee callees[MAX_GUARDS];
    const size_t count = 1 + throw_below(dice, MAX_GUARDS);
    for (size_t i = 0; i < count; i++)
        callees[i] = (struct guarded_callee){&known->items[known->targets.items[throw_below(dice, known->targets.len)]],
                                             throw_below(dice, 4) != 0};
    return guard_call(arrangement->changer, arrangement->cfg, block, index, callees, count).rest;
}

static void change_calls(struct dice *dice, const struct arrangement *arrangement)
{
    enum { SPARED_ONE_IN = 8 };
    struct cfg *cfg = arrangement->cfg;
    for (uint32_t old = 0; old < cfg->old_block_count; old++) {
        const uint32_t end = cfg->blocks.items[old].end;
        for (uint32_t i = cfg->blocks.items[old].first, block = old; i < end && block != NO_INDEX; i++) {
            const struct call_site_facts site = judge_call(arrangement->changer, cfg, block, i);
            if (site.callee && throw_below(dice, SPARED_ONE_IN))
                block = inline_call(arrangement->changer, cfg, block, i);
            else if (site.can_be_guarded && arrangement->changer->known->targets.len &&
                     throw_below(dice, SPARED_ONE_IN))
                block = guard_at_random(dice, arrangement, block, i);
        }
    }
}

void arrange_at_random(void *context, const struct survey *survey, struct arrangement *arrangements, size_t count)
{
    const uint64_t *seed = context;
    for (size_t i = 0; i < count; i++) {
        struct dice dice = {hash_combine(arrangements[i].cfg->shape, *seed), 0};
        if (arrangements[i].changer)
            change_calls(&dice, &arrangements[i]);
        arrangements[i].order = random_order(survey->arena, &dice, &arrangements[i]);
    }
}
