/*
 * Intel's Skylake family caches no jump that crosses a 32-byte boundary or ends on one, nor the comparison that is
 * fused with it. With -mbranches-within-32B-boundaries the assembler pads code so that none does, and new code then
 * must too.
 */
#include "rewrite/code/assemble.h"

static bool is_direct_jump(const struct code_instruction *instruction)
{
    return instruction->decoded.use == USE_JUMP;
}

static bool touches_boundary(uint64_t start, uint64_t length, uint32_t boundary)
{
    return length && start / boundary != (start + length) / boundary;
}

/* The option leaves no mark but its effect. By chance, one jump in ten would touch a boundary. */
uint32_t find_jump_boundary(const struct survey *survey)
{
    enum { JUMPS_PER_LAPSE = 64 };
    const uint32_t boundary = survey->machine->jump_boundary;
    size_t jumps = 0;
    size_t lapses = 0;
    for (const struct code_function *function = survey->functions.items;
         boundary && function < VEC_END(survey->functions); function++) {
        const struct code_section *section = &survey->sections.items[function->section];
        for (size_t i = 0; section->is_decoded && function->is_compiled && i < function->instruction_count; i++) {
            const struct code_instruction *at = &function->instructions[i];
            /* LLVM does not pad a jump that the linker may change. */
            if (!is_direct_jump(at) || at->is_relocated)
                continue;
            if (section->alignment < boundary)
                return 0;
            jumps++;
            lapses += touches_boundary(function->start + at->offset, at->decoded.length, boundary);
        }
    }
    return jumps && lapses <= jumps / JUMPS_PER_LAPSE ? boundary : 0;
}

void pad_jumps(struct assembly *assembly, uint32_t index)
{
    const struct cfg *cfg = assembly->cfg;
    const struct basic_block *old = &cfg->blocks.items[index];
    const struct code_instruction *instructions = cfg->function->instructions;
    struct placed_block *block = &assembly->blocks[index];
    uint32_t lengths[1 + COUNT_OF(block->branches)] = {0};
    size_t count = 0;
    uint32_t at = old->end;
    bool may_fuse = block->branch_count && block->branches[0].condition != CONDITION_ALWAYS;
    if (!old->call && at > old->first && is_direct_jump(&instructions[at - 1]) && !instructions[at - 1].is_glued) {
        const struct code_instruction *jump = &instructions[--at];
        may_fuse = jump->decoded.flow == FLOW_CONDITIONAL;
        lengths[count++] = is_resolved(jump) && jump->decoded.is_plain_branch
                               ? cfg->machine->branch_length(jump->decoded.condition, BRANCH_LONG)
                               : jump->decoded.length;
    }
    uint32_t before = old->size - lengths[0];
    for (size_t i = 0; i < block->branch_count; i++)
        lengths[count++] = cfg->machine->branch_length(block->branches[i].condition, block->branches[i].form);
    if (old->call && old->call->kind != CALL_COPY) {
        lengths[0] += old->call->size;
        before -= old->call->size;
        count += !count;
    } else if (may_fuse && at > old->first && (instructions[at - 1].decoded.flags_set & CONDITION_FLAGS) &&
               !instructions[at - 1].is_glued) {
        lengths[0] += instructions[--at].decoded.length;
        before -= instructions[at].decoded.length;
    }
    const uint64_t start = (block->part == PART_HOT ? assembly->order.start : 0) + block->offset + before;
    block->padded = at;
    for (block->padding = 0; block->padding < (uint8_t)cfg->jump_boundary; block->padding++) {
        size_t fitting = 0;
        for (uint64_t offset = start + block->padding;
             fitting < count && !touches_boundary(offset, lengths[fitting], cfg->jump_boundary);)
            offset += lengths[fitting++];
        if (fitting == count)
            return;
    }
}
