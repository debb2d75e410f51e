#include "rewrite/code/assemble.h"

#include <assert.h>

bool needs_filler(const struct cfg *cfg, uint32_t block)
{
    const struct basic_block *old = &cfg->blocks.items[block];
    return old->is_dead_end && (old->first == old->end || !cfg->function->instructions[old->end - 1].decoded.is_filler);
}

static void add_branch(struct placed_block *block, uint32_t target, uint16_t condition)
{
    block->branches[block->branch_count++] = (struct new_branch){target, condition, BRANCH_SHORT};
}

/* Where neither successor follows, the likelier gets the conditional branch, and so spares the jump. */
static void choose_branches(struct assembly *assembly, const struct machine *machine, uint32_t index,
                            uint32_t following)
{
    const struct basic_block *old = &assembly->cfg->blocks.items[index];
    struct placed_block *block = &assembly->blocks[index];
    uint32_t next = old->next;
    if (old->taken != NO_INDEX) {
        const uint16_t condition = condition_of_block(assembly->cfg, old);
        const bool prefers_next = assembly->order.prefers_taken && !assembly->order.prefers_taken[index];
        const bool inverts = next != NO_INDEX && next != following && (old->taken == following || prefers_next);
        add_branch(block, inverts ? next : old->taken, inverts ? machine->invert(condition) : condition);
        next = inverts ? old->taken : next;
    }
    const bool keeps_jump = assembly->cfg->tidying == TIDY_NOTHING && old->branch != NO_INDEX && old->taken == NO_INDEX;
    if (next != NO_INDEX && (next != following || keeps_jump))
        add_branch(block, next, CONDITION_ALWAYS);
}

/* From the block's first instruction on; empty if it has none, or starts with a branch. */
static struct bytes first_code(const struct cfg *cfg, const struct basic_block *block)
{
    return block->first < block->end ? code_of(cfg->function, &cfg->function->instructions[block->first])
           : block->call             ? block->call->code
                                     : (struct bytes){0};
}

/* Such a machine's instructions are all of one size. */
static struct bytes last_code(const struct cfg *cfg, const struct basic_block *block, struct bytes earlier)
{
    const size_t size = block->call && block->call->code.len ? cfg->machine->instruction_alignment : 0;
    if (block->call)
        return bytes_part(block->call->code, block->call->code.len - size, size);
    return block->first < block->end ? code_of(cfg->function, &cfg->function->instructions[block->end - 1]) : earlier;
}

/* Keeps a jump between the instructions that may not meet. */
static void part_blocks(struct assembly *assembly, const struct machine *machine)
{
    const struct cfg *cfg = assembly->cfg;
    struct bytes last = {0};
    for (size_t i = 0; i + 1 < cfg->blocks.len; i++) {
        const struct basic_block *old = &cfg->blocks.items[assembly->order.blocks[i]];
        const struct bytes next = first_code(cfg, &cfg->blocks.items[assembly->order.blocks[i + 1]]);
        struct placed_block *block = &assembly->blocks[assembly->order.blocks[i]];
        last = block->branch_count || old->next == NO_INDEX ? (struct bytes){0} : last_code(cfg, old, last);
        if (last.len && next.len && machine->must_part(last, next)) {
            add_branch(block, old->next, CONDITION_ALWAYS);
            last.len = 0;
        }
    }
}

static void assign_offsets(struct assembly *assembly, const struct machine *machine)
{
    memset(assembly->sizes, 0, sizeof assembly->sizes);
    for (size_t i = 0; i < assembly->cfg->blocks.len; i++) {
        const uint32_t index = assembly->order.blocks[i];
        struct placed_block *block = &assembly->blocks[index];
        uint32_t *size = &assembly->sizes[block->part];
        block->offset = *size;
        if (assembly->cfg->jump_boundary && !assembly->cfg->snippets.len)
            pad_jumps(assembly, index);
        *size += assembly->cfg->blocks.items[index].size + block->padding;
        for (size_t k = 0; k < block->branch_count; k++)
            *size += machine->branch_length(block->branches[k].condition, block->branches[k].form);
        if (needs_filler(assembly->cfg, index))
            *size += machine->filler_length;
    }
}

/* Returns whether any grew. */
static bool relax_branches(struct assembly *assembly, const struct machine *machine, bool relaxes_all)
{
    bool has_grown = false;
    for (size_t i = 0; i < assembly->cfg->blocks.len; i++) {
        struct placed_block *block = &assembly->blocks[i];
        int64_t start = block->offset + assembly->cfg->blocks.items[i].size + block->padding;
        for (size_t k = 0; k < block->branch_count; k++) {
            struct new_branch *branch = &block->branches[k];
            const struct placed_block *target = &assembly->blocks[branch->target];
            const uint8_t length = machine->branch_length(branch->condition, branch->form);
            if (branch->form == BRANCH_SHORT &&
                (relaxes_all || target->part != block->part ||
                 !machine->short_branch_reaches(branch->condition, target->offset - start))) {
                branch->form = BRANCH_LONG;
                has_grown = true;
            }
            start += length;
        }
    }
    return has_grown;
}

/* Relaxation: branches start short and only ever grow, which ends at the least sizes that fit. */
struct assembly assemble(struct arena *arena, const struct machine *machine, const struct cfg *cfg,
                         struct block_order order)
{
    /* Real code settles in a few rounds. Code built so that each branch pushes the next one over gets long ones. */
    enum { MAX_ROUNDS = 64 };
    assert(order.hot_count > 0 && order.blocks[0] == 0);
    struct assembly assembly = {cfg, order, ARENA_ARRAY(arena, struct placed_block, cfg->blocks.len), {0}};
    for (size_t i = 0; i < cfg->blocks.len; i++) {
        const bool ends_part = i + 1 == order.hot_count || i + 1 == cfg->blocks.len;
        assembly.blocks[order.blocks[i]].part = i < order.hot_count ? PART_HOT : PART_COLD;
        choose_branches(&assembly, machine, order.blocks[i], ends_part ? NO_INDEX : order.blocks[i + 1]);
    }
    if (machine->must_part)
        part_blocks(&assembly, machine);
    unsigned round = 0;
    do
        assign_offsets(&assembly, machine);
    while (relax_branches(&assembly, machine, ++round >= MAX_ROUNDS));
    return assembly;
}
