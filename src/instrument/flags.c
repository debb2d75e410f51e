#include "instrument/flags.h"

/* A jump to a global function is a call. Any other may go on in a part of this function, as in gcc's f.cold. */
static bool leaves_for_good(const struct live_flags *live, const struct code_instruction *jump)
{
    const struct edit_relocation *relocation = relocation_in(live->survey, live->cfg->function, jump);
    return relocation && live->survey->edit->symbols.items[relocation->symbol].binding != STB_LOCAL;
}

static unsigned flags_read(const struct live_flags *live, const struct code_instruction *instruction)
{
    const struct instruction *decoded = &instruction->decoded;
    if (decoded->flow == FLOW_NEXT || decoded->flow == FLOW_TRAP || is_inner_branch(live->cfg->function, instruction))
        return decoded->flags_read;
    if (live->cross_calls || (decoded->use == USE_JUMP && !leaves_for_good(live, instruction)))
        return ALL_FLAGS;
    return decoded->flags_read | (is_indirect_jump(instruction) ? live->at_tables : 0);
}

static unsigned flags_set(const struct code_instruction *instruction)
{
    return instruction->decoded.flow == FLOW_CALL ? ALL_FLAGS : instruction->decoded.flags_set;
}

static unsigned live_at_end(const struct live_flags *live, const struct basic_block *block)
{
    return (block->next == NO_INDEX ? 0U : live->at_start[block->next]) |
           (block->taken == NO_INDEX ? 0U : live->at_start[block->taken]);
}

/* `*passed` gets the flags that the rest of the block does not set. */
static unsigned read_from(const struct live_flags *live, const struct basic_block *block, uint32_t first,
                          unsigned *passed)
{
    const uint32_t end = block->branch == NO_INDEX ? block->end : block->branch + 1;
    unsigned read = 0;
    *passed = ALL_FLAGS;
    for (uint32_t i = first; i < end && *passed; i++) {
        const struct code_instruction *instruction = &live->cfg->function->instructions[i];
        read |= *passed & flags_read(live, instruction);
        *passed &= ~flags_set(instruction);
    }
    return read;
}

struct live_flags find_live_flags(struct arena *arena, const struct survey *survey, const struct cfg *cfg,
                                  bool cross_calls)
{
    /* Flags seldom live through more than a few blocks. */
    enum { MAX_ROUNDS = 32 };
    struct live_flags live = {survey, cfg, cross_calls, ARENA_ARRAY(arena, uint8_t, cfg->blocks.len), 0};
    for (unsigned round = 0; round < MAX_ROUNDS; round++) {
        bool has_grown = false;
        for (size_t i = cfg->blocks.len; i-- > 0;) {
            unsigned passed = 0;
            unsigned flags = read_from(&live, &cfg->blocks.items[i], cfg->blocks.items[i].first, &passed);
            flags |= passed & live_at_end(&live, &cfg->blocks.items[i]);
            has_grown |= flags != live.at_start[i];
            live.at_start[i] = (uint8_t)flags;
            if (block_leader(cfg, i)->is_table_target)
                live.at_tables |= (uint8_t)flags;
        }
        if (!has_grown)
            return live;
    }
    memset(live.at_start, ALL_FLAGS, cfg->blocks.len);
    live.at_tables = ALL_FLAGS;
    return live;
}

uint32_t first_dead_point(const struct live_flags *live, uint32_t index, uint32_t from, uint32_t to)
{
    const struct basic_block *block = &live->cfg->blocks.items[index];
    if (from == block->first && !(live->at_start[index] & FLAG_OTHERS))
        return from;
    uint32_t point = NO_INDEX;
    unsigned flags = live_at_end(live, block);
    for (uint32_t i = block->branch == NO_INDEX ? block->end : block->branch + 1;; i--) {
        if (i <= to && !(flags & FLAG_OTHERS))
            point = i;
        if (i == from)
            return point;
        const struct code_instruction *instruction = &live->cfg->function->instructions[i - 1];
        flags = (flags & ~flags_set(instruction)) | flags_read(live, instruction);
    }
}
