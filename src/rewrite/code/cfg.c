#include "rewrite/code/cfg.h"

#include "arch/shape.h"
#include "base/arith.h"

/* Compilers align labels to 8 bytes or more. Other nops are there for some reason of their own. */
enum { LEAST_LABEL_ALIGNMENT = 8 };

struct cfg_builder {
    const struct survey *survey;
    const struct code_function *function;
    struct cfg *cfg;
    uint32_t *block_by_leader;
};

/* The first of the nops that only align the instruction at `end`, or `end`. */
static uint32_t start_of_alignment(const struct cfg_builder *builder, uint32_t first, uint32_t end)
{
    const struct code_function *function = builder->function;
    const struct code_instruction *instructions = function->instructions;
    uint32_t label = end;
    /* Several labels may share the padding. Few do, so the search is short. */
    for (unsigned steps = 0;
         steps < LEAST_LABEL_ALIGNMENT && label < function->instruction_count && instructions[label].decoded.is_nop;
         steps++)
        label++;
    if (builder->survey->sections.items[function->section].alignment < LEAST_LABEL_ALIGNMENT ||
        !instructions[label].is_leader || (function->start + instructions[label].offset) % LEAST_LABEL_ALIGNMENT)
        return end;
    while (end > first && instructions[end - 1].decoded.is_nop && is_padding(&instructions[end - 1]) &&
           !instructions[end - 1].is_named)
        end--;
    return end;
}

static bool ends_block(const struct code_instruction *instruction)
{
    return instruction->decoded.flow != FLOW_NEXT && instruction->decoded.flow != FLOW_CALL;
}

/* Reads the block that starts at `first`. Its successors are instructions for now. Returns where it ends. */
static uint32_t read_block(const struct cfg_builder *builder, uint32_t first, struct basic_block *block)
{
    const struct code_function *function = builder->function;
    const struct code_instruction *instructions = function->instructions;
    uint32_t end = first + 1;
    while (end < function->instruction_count && !instructions[end].is_leader && !ends_block(&instructions[end - 1]))
        end++;
    const struct code_instruction *last = &instructions[end - 1];
    const bool goes_on = falls_through(&last->decoded) || last->decoded.flow == FLOW_TRAP;
    *block = (struct basic_block){.first = first, .end = end, .branch = NO_INDEX, .next = NO_INDEX, .taken = NO_INDEX};
    if (goes_on && end < function->instruction_count)
        block->next = end;
    block->is_dead_end = goes_on && block->next == NO_INDEX;

    if (is_inner_branch(function, last)) {
        block->branch = --block->end;
        *(goes_on ? &block->taken : &block->next) =
            (uint32_t)(instruction_at(function, (uint64_t)resolved_target(last)) - instructions);
    } else if (!ends_block(last)) {
        block->end = builder->cfg->tidying == TIDY_NOTHING ? end : start_of_alignment(builder, first, end);
    } else if (!goes_on && !is_direct(&last->decoded) && end < function->instruction_count &&
               instructions[end].decoded.is_filler && !instructions[end].is_leader) {
        block->end = ++end; /* it stops speculation */
    }
    block->size = instructions[block->end].offset - instructions[first].offset;
    for (uint32_t i = first; function->switch_count && i < block->end; i++)
        block->size += growth_of_lookup(builder->survey, function, &instructions[i]);
    if (block->branch == NO_INDEX && is_resolved(last) && last->decoded.is_plain_branch)
        block->size += (uint32_t)(builder->survey->machine->branch_length(last->decoded.condition, BRANCH_LONG) -
                                  last->decoded.length);
    while (!goes_on && end < function->instruction_count && !instructions[end].is_leader)
        end++;
    return end;
}

static void read_blocks(struct cfg_builder *builder)
{
    struct cfg *cfg = builder->cfg;
    for (uint32_t first = 0; first < builder->function->instruction_count;) {
        struct basic_block block;
        builder->block_by_leader[first] = (uint32_t)cfg->blocks.len;
        first = read_block(builder, first, &block);
        VEC_PUSH(builder->survey->arena, cfg->blocks, block);
    }
}

static void renumber_successors(struct cfg *cfg, const uint32_t *numbers)
{
    for (size_t i = 0; i < cfg->blocks.len; i++) {
        struct basic_block *block = &cfg->blocks.items[i];
        block->next = block->next == NO_INDEX ? NO_INDEX : numbers[block->next];
        block->taken = block->taken == NO_INDEX ? NO_INDEX : numbers[block->taken];
    }
}

/* The blocks that control can reach from a place that something names. */
static const bool *find_reachable(struct arena *arena, const struct cfg *cfg)
{
    bool *is_reached = ARENA_ARRAY(arena, bool, cfg->blocks.len);
    uint32_t *stack = ARENA_ARRAY(arena, uint32_t, cfg->blocks.len);
    size_t depth = 0;
    for (uint32_t i = 0; i < cfg->blocks.len; i++) {
        is_reached[i] = block_leader(cfg, i)->is_named;
        if (is_reached[i])
            stack[depth++] = i;
    }
    while (depth) {
        const struct basic_block *block = &cfg->blocks.items[stack[--depth]];
        const uint32_t successors[] = {block->next, block->taken};
        for (size_t i = 0; i < COUNT_OF(successors); i++) {
            if (successors[i] != NO_INDEX && !is_reached[successors[i]]) {
                is_reached[successors[i]] = true;
                stack[depth++] = successors[i];
            }
        }
    }
    return is_reached;
}

static bool only_passes_on(const struct cfg *cfg, uint32_t index)
{
    const struct basic_block *block = &cfg->blocks.items[index];
    return index > 0 && block->first == block->end && block->taken == NO_INDEX && block->next != NO_INDEX;
}

/* Sends each edge straight to the block that does something, and drops those that nothing then leads to. */
static void thread_jumps(struct arena *arena, struct cfg *cfg)
{
    /* Longer chains are loops, or too rare to matter. */
    enum { MAX_HOPS = 8 };
    uint32_t *numbers = ARENA_ARRAY(arena, uint32_t, cfg->blocks.len);
    for (uint32_t i = 0; i < cfg->blocks.len; i++) {
        numbers[i] = i;
        for (unsigned hops = 0; hops < MAX_HOPS && only_passes_on(cfg, numbers[i]); hops++)
            numbers[i] = cfg->blocks.items[numbers[i]].next;
    }
    renumber_successors(cfg, numbers);

    const bool *is_reached = find_reachable(arena, cfg);
    uint32_t kept = 0;
    for (size_t i = 0; i < cfg->blocks.len; i++) {
        numbers[i] = kept;
        if (is_reached[i])
            cfg->blocks.items[kept++] = cfg->blocks.items[i];
    }
    cfg->blocks.len = kept;
    renumber_successors(cfg, numbers);
}

static bool read_rows(struct cfg *cfg, const struct survey *survey)
{
    if (!read_function_cfi(&cfg->cfi, survey, cfg->function) ||
        survey->machine->instruction_alignment % cfg->cfi.code_alignment)
        return false;
    for (size_t i = 0; i < cfg->cfi.rows.len; i++) {
        const uint64_t start = cfg->cfi.rows.items[i].start;
        if (start < cfg->function->size && !instruction_at(cfg->function, start))
            return false;
    }
    return true;
}

enum skip cfg_build(struct cfg *cfg, const struct survey *survey, const struct code_function *function,
                    enum tidying tidying)
{
    *cfg = (struct cfg){.tidying = tidying,
                        .machine = survey->machine,
                        .function = function,
                        .jump_boundary = survey->jump_boundary,
                        .shape = shape_start(function->size)};
    for (size_t i = 0; i < function->instruction_count; i++) {
        const struct code_instruction *instruction = &function->instructions[i];
        cfg->shape = shape_add(cfg->shape, function->size, instruction->offset, &instruction->decoded,
                               instruction->is_relocated);
    }
    if (function->fde != NO_INDEX && !read_rows(cfg, survey))
        return SKIP_UNWIND;

    struct cfg_builder builder = {survey, function, cfg,
                                  arena_alloc_raw(survey->arena, function->instruction_count, sizeof(uint32_t))};
    read_blocks(&builder);
    renumber_successors(cfg, builder.block_by_leader);
    if (memchr(find_reachable(survey->arena, cfg), false, cfg->blocks.len))
        return SKIP_UNREACHABLE;
    if (tidying == TIDY_ALL)
        thread_jumps(survey->arena, cfg);
    cfg->old_block_count = (uint32_t)cfg->blocks.len;
    return SKIP_NONE;
}

uint32_t block_at(const struct cfg *cfg, uint64_t offset)
{
    size_t after = 1;
    BISECT(after, cfg->old_block_count, block_leader(cfg, (uint32_t)after)->offset <= offset);
    return (uint32_t)after - 1;
}

const struct code_instruction *last_instruction(const struct cfg *cfg, size_t index)
{
    const struct basic_block *block = &cfg->blocks.items[index];
    if (block->branch != NO_INDEX)
        return &cfg->function->instructions[block->branch];
    const struct code_instruction *last = &cfg->function->instructions[max_u64(block->end, block->first + 1) - 1];
    /* The trap that stops speculation after a jump never runs. */
    return last->decoded.is_filler && block->end > block->first + 1 && !falls_through(&last[-1].decoded) ? last - 1
                                                                                                         : last;
}
