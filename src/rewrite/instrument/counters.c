/*
 * What enters a node leaves it, so the counts of a spanning tree's edges follow from those of the rest (Knuth; Ball and
 * Larus, "Optimally profiling and tracing programs", 1994). The tree takes first the edges that cannot be counted, and
 * then those that would cost most: the busy ones by a static guess, those that need a jump of their own, and those on
 * which the flags are live.
 *
 *     a -> b -> d     b and c are counted. a and d follow, as their sum.
 *     a -> c -> d
 */
#include "rewrite/instrument/counters.h"

#include <assert.h>
#include <math.h>

#include "base/buckets.h"
#include "base/union_find.h"
#include "rewrite/instrument/describe.h"
#include "rewrite/instrument/liveness.h"

struct planner {
    struct arena *arena;
    const struct survey *survey;
    struct object_counters *result;
    struct describer describer;
    uint8_t *const *live_by_function;
    /* These are of the function at hand, and are reused. */
    struct cfg *cfg;
    struct described_function function;
    const uint8_t *live; /* the flags before each instruction */
    struct flow_links links;
    VEC(float) frequencies;
    struct index_vec ranks;
    struct buffer scratch;
    uint32_t next_slot;
};

/* Compilers let the likelier way fall through, and branch backwards for loops. */
static float share_taken(const struct described_function *function, uint32_t index)
{
    const struct described_block *block = &function->blocks.items[index];
    return block->taken == NO_INDEX ? 0.0F : block->taken <= index ? 0.7F : 0.3F;
}

static void guess_frequencies(struct planner *planner)
{
    static const float loop_turns = 3.0F;
    static const float most = 1e6F;
    const struct described_function *function = &planner->function;
    VEC_RESERVE(planner->arena, planner->frequencies, function->blocks.len);
    assert(planner->frequencies.items);
    float *frequencies = memset(planner->frequencies.items, 0, function->blocks.len * sizeof *frequencies);
    bool *starts_loop = ARENA_ARRAY(planner->arena, bool, function->blocks.len);
    for (uint32_t i = 0; i < function->blocks.len; i++) {
        const struct described_block *block = &function->blocks.items[i];
        if (block->taken <= i)
            starts_loop[block->taken] = true;
    }
    for (uint32_t i = 0; i < function->blocks.len; i++) {
        const struct described_block *block = &function->blocks.items[i];
        const float entered = frequencies[i] + (i == 0 ? 1.0F : 0.01F);
        frequencies[i] = fminf(entered * (starts_loop[i] ? loop_turns : 1.0F), most);
        const float taken = share_taken(function, i);
        if (block->taken != NO_INDEX && block->taken > i)
            frequencies[block->taken] += frequencies[i] * taken;
        if (block->next != NO_INDEX && block->next > i)
            frequencies[block->next] += frequencies[i] * (1 - taken);
    }
}

/* An indirect branch, or a tracer, may need to find these first. */
static uint32_t after_marks(const struct cfg *cfg, const struct basic_block *block, uint32_t at)
{
    const struct code_instruction *instruction = &cfg->function->instructions[at];
    return at +
           (at < block->end && (instruction->decoded.is_landing_mark ||
                                (at == block->first && at && instruction->is_named && instruction->decoded.is_nop)));
}

static bool must_spare_flags(const struct planner *planner, uint32_t block)
{
    return (planner->live[planner->cfg->blocks.items[block].first] & FLAG_OTHERS) != 0;
}

/* Where a counter can go between `from` and the block's next call or its end, without saving the flags; or NO_INDEX. */
static uint32_t free_point(const struct planner *planner, uint32_t index, uint32_t from)
{
    const struct basic_block *block = &planner->cfg->blocks.items[index];
    for (; planner->live[from] & FLAG_OTHERS; from++)
        if (from == block->end || planner->cfg->function->instructions[from].decoded.flow != FLOW_NEXT)
            return NO_INDEX;
    return from;
}

static uint32_t body_point(const struct planner *planner, uint32_t index)
{
    const struct basic_block *block = &planner->cfg->blocks.items[index];
    return free_point(planner, index, after_marks(planner->cfg, block, block->first));
}

enum { RANKS = 64 };

/* 0 for the edges that must be in the tree, and higher as they cost less to count. */
static uint32_t rank_of(const struct planner *planner, const struct flow_link *link)
{
    static const float flags_cost = 6.0F;
    static const float jump_cost = 2.5F;
    if (link->kind >= LINK_ENTRY)
        return 0;
    if (link->kind == LINK_TAIL)
        return NO_INDEX;
    const struct described_block *block = &planner->function.blocks.items[link->block];
    const float taken = share_taken(&planner->function, link->block);
    float cost = planner->frequencies.items[link->block];
    if (link->kind == LINK_BODY) {
        cost *= body_point(planner, link->block) == NO_INDEX ? flags_cost : 0.8F;
    } else {
        cost *= link->kind == LINK_TAKEN ? taken * jump_cost : 1 - taken;
        cost *= must_spare_flags(planner, link->kind == LINK_TAKEN ? block->taken : block->next) ? flags_cost : 1.0F;
    }
    /* Two ranks for each doubling. */
    int exponent = 0;
    const float fraction = frexpf(cost, &exponent);
    const int rank = RANKS * 2 / 3 - 2 * exponent - (fraction > 0.71F);
    return rank < 1 ? 1 : rank >= RANKS ? RANKS - 1 : (uint32_t)rank;
}

static void choose_counted_edges(struct planner *planner)
{
    guess_frequencies(planner);
    list_flow_links(&planner->links, planner->arena, &planner->function);
    const size_t count = planner->links.len;
    VEC_RESERVE(planner->arena, planner->ranks, count);
    for (size_t i = 0; i < count; i++)
        planner->ranks.items[i] = rank_of(planner, &planner->links.items[i]);
    const struct buckets by_rank = buckets_make(planner->arena, RANKS, planner->ranks.items, sizeof(uint32_t), count);
    uint32_t *trees = new_sets(planner->arena, flow_node_count(&planner->function));
    for (size_t i = 0; i < by_rank.starts[RANKS]; i++) {
        const struct flow_link *link = &planner->links.items[by_rank.items[i]];
        if (join_sets(trees, link->from, link->to))
            continue;
        assert(link->kind < LINK_ENTRY);
        planner->function.blocks.items[link->block].flags |= 1U << link->kind;
    }
}

/* A block's snippets are added together, and are kept in the order of their places. */
static void add_snippet(struct planner *planner, uint32_t index, uint32_t before, enum snippet_kind kind, uint32_t slot)
{
    struct cfg *cfg = planner->cfg;
    struct basic_block *block = &cfg->blocks.items[index];
    const struct code_instruction *next = &cfg->function->instructions[before];
    struct snippet_code code;
    planner->survey->machine->make_snippet(&code, kind,
                                           bytes_part(cfg->function->code, next->offset, next->decoded.length));
    block->size += code.length;
    if (block->snippet_count++ == 0)
        block->first_snippet = (uint32_t)cfg->snippets.len;
    VEC_PUSH(planner->arena, cfg->snippets, (struct snippet){before, slot, kind});
    /* One that reads a branch's target lies right before the branch. */
    for (struct snippet *at = &cfg->snippets.items[cfg->snippets.len - 1];
         at > VEC_AT(cfg->snippets, block->first_snippet) &&
         (at[-1].before > at->before || (at[-1].before == at->before && at[-1].kind >= SNIPPET_CALL));
         at--) {
        const struct snippet earlier = at[-1];
        at[-1] = *at;
        *at = earlier;
    }
}

static void count_within(struct planner *planner, uint32_t index, uint32_t from)
{
    from = after_marks(planner->cfg, &planner->cfg->blocks.items[index], from);
    const uint32_t point = free_point(planner, index, from);
    add_snippet(planner, index, point == NO_INDEX ? from : point,
                point == NO_INDEX ? SNIPPET_COUNT_SPARING_FLAGS : SNIPPET_COUNT, planner->next_slot++);
}

static enum snippet_kind counter_before(const struct planner *planner, uint32_t target)
{
    return must_spare_flags(planner, target) ? SNIPPET_COUNT_SPARING_FLAGS : SNIPPET_COUNT;
}

/* Returns a new block that counts, and goes on to `target`. */
static uint32_t count_on_edge(struct planner *planner, uint32_t target)
{
    struct cfg *cfg = planner->cfg;
    const uint32_t first = cfg->blocks.items[target].first;
    VEC_PUSH(planner->arena, cfg->blocks,
             (struct basic_block){.first = first, .end = first, .branch = NO_INDEX, .next = target, .taken = NO_INDEX});
    add_snippet(planner, (uint32_t)cfg->blocks.len - 1, first, counter_before(planner, target), planner->next_slot++);
    return (uint32_t)cfg->blocks.len - 1;
}

static uint32_t index_at(const struct cfg *cfg, uint32_t offset)
{
    return (uint32_t)(instruction_at(cfg->function, offset) - cfg->function->instructions);
}

static void add_block_snippets(struct planner *planner, uint32_t index)
{
    struct cfg *cfg = planner->cfg;
    const struct described_block *block = &planner->function.blocks.items[index];
    for (uint32_t i = 0; i < block->site_count; i++) {
        const struct described_site *site = &planner->function.sites.items[block->first_site + i];
        if (site->callee != NO_INDEX)
            continue;
        const uint32_t branch = index_at(cfg, site->offset);
        add_snippet(planner, index, branch,
                    cfg->function->instructions[branch].decoded.flow == FLOW_CALL ? SNIPPET_CALL : SNIPPET_JUMP,
                    planner->next_slot);
        planner->next_slot += 2;
        planner->result->indirect_count++;
    }
    if (block->flags & COUNTS_BODY)
        count_within(planner, index, cfg->blocks.items[index].first);
    if (block->flags & COUNTS_TAIL)
        count_within(planner, index, index_at(cfg, block->after_calls));
    const bool has_one_way = block->taken == NO_INDEX && !(block->flags & (BLOCK_JUMPS_OUT | BLOCK_RETURNS));
    if ((block->flags & COUNTS_NEXT) && has_one_way) {
        add_snippet(planner, index, cfg->blocks.items[index].end, counter_before(planner, block->next),
                    planner->next_slot++);
    } else if (block->flags & COUNTS_NEXT) {
        const uint32_t counter = count_on_edge(planner, block->next);
        cfg->blocks.items[index].next = counter;
    }
    if (block->flags & COUNTS_TAKEN) {
        const uint32_t counter = count_on_edge(planner, block->taken);
        cfg->blocks.items[index].taken = counter;
    }
}

/* The counter of a branch that is not taken lies in its way. That of a taken one lies after the function. */
static struct block_order order_with_counters(struct arena *arena, const struct cfg *cfg)
{
    uint32_t *blocks = ARENA_ARRAY(arena, uint32_t, cfg->blocks.len);
    size_t len = 0;
    for (uint32_t i = 0; i < cfg->old_block_count; i++) {
        blocks[len++] = i;
        if (cfg->blocks.items[i].next >= cfg->old_block_count && cfg->blocks.items[i].next != NO_INDEX)
            blocks[len++] = cfg->blocks.items[i].next;
    }
    for (uint32_t i = 0; i < cfg->old_block_count; i++)
        if (cfg->blocks.items[i].taken >= cfg->old_block_count && cfg->blocks.items[i].taken != NO_INDEX)
            blocks[len++] = cfg->blocks.items[i].taken;
    assert(len == cfg->blocks.len);
    return (struct block_order){blocks, len, NULL};
}

/* The runtime sees a jump's target as an address, which it can relate only to the first-run snippet. */
static void note_new_offsets(struct planner *planner, struct block_order order)
{
    const struct cfg *cfg = planner->cfg;
    const struct assembly assembly = assemble(planner->arena, planner->survey->machine, cfg, order);
    struct snippet_code code;
    planner->survey->machine->make_snippet(&code, SNIPPET_FIRST_RUN, (struct bytes){0});
    const uint32_t base = cfg->function->instructions[cfg->snippets.items[0].before].offset + code.length;
    for (uint32_t i = 1; i < cfg->old_block_count; i++)
        planner->function.blocks.items[i].new_offset = assembly.blocks[i].offset - base + 1;
}

/* A snippet that moves the stack pointer could not keep such a rule true. */
static bool finds_frame_by_stack_expression(const struct cfg *cfg, const struct machine *machine)
{
    enum { OPERATION_AT = 2, OP_BREG0 = 0x70 };
    for (size_t i = 0; i < cfg->cfi.rows.len; i++) {
        const uint32_t rule = cfg->cfi.rows.items[i].cfa_expression;
        if (rule && cfg->cfi.rules.items[rule].len > OPERATION_AT &&
            cfg->cfi.rules.items[rule].data[OPERATION_AT] == OP_BREG0 + machine->stack_register)
            return true;
    }
    return false;
}

/* Hand-written code may keep data below the stack pointer while it jumps from function to function. */
static bool may_inherit_red_zone(const struct planner *planner)
{
    const struct code_function *function = planner->cfg->function;
    for (const struct code_instruction *at = function->instructions;
         !function->is_compiled && at->offset < function->size; at++) {
        struct operation operation;
        describe_instruction(planner->survey, function, at, &operation);
        const struct operand *input = &operation.inputs[operation.inputs[1].kind == OPERAND_MEMORY];
        if (((at->decoded.flow == FLOW_JUMP || at->decoded.use == USE_JUMP) && !is_inner_branch(function, at)) ||
            (input->kind == OPERAND_MEMORY && input->base == planner->survey->machine->stack_register &&
             input->number < 0))
            return true;
    }
    return false;
}

static void instrument_function(struct planner *planner, struct arrangement *arrangement)
{
    struct object_counters *result = planner->result;
    struct described_function *function = &planner->function;
    struct cfg *cfg = planner->cfg = arrangement->cfg;
    describe_function(function, &planner->describer, cfg);
    planner->live = planner->live_by_function[cfg->function - planner->survey->functions.items];
    choose_counted_edges(planner);

    planner->next_slot = result->slot_count;
    function->has_first_run = !cfg->function->is_fragment && !planner->live[0] && !may_inherit_red_zone(planner);
    if (function->has_first_run)
        add_snippet(planner, 0, after_marks(cfg, &cfg->blocks.items[0], 0), SNIPPET_FIRST_RUN, planner->next_slot++);
    for (uint32_t i = 0; i < cfg->old_block_count; i++)
        add_block_snippets(planner, i);
    arrangement->order = order_with_counters(planner->arena, cfg);
    if (function->has_first_run && cfg->function->has_table)
        note_new_offsets(planner, arrangement->order);

    function->name = result->program->functions[result->object->first_function + arrangement->request].body;
    function->slot_count = planner->next_slot - result->slot_count;
    put_described_function(&result->description, &planner->scratch, function);
    result->slot_count = planner->next_slot;
    result->function_count++;
}

static const bool *find_flag_readers(struct planner *planner)
{
    const struct edit *edit = planner->survey->edit;
    bool *takes_flags = ARENA_ARRAY(planner->arena, bool, edit->symbols.len);
    for (uint32_t i = 1; i < edit->symbols.len; i++) {
        const uint32_t callee =
            edit->symbols.items[i].binding == STB_LOCAL ? NO_INDEX : global_function(&planner->describer, i);
        takes_flags[i] = callee != NO_INDEX && (planner->result->exposures[callee] & EXPOSURE_TAKES_FLAGS);
    }
    return takes_flags;
}

void arrange_with_counters(void *context, const struct survey *survey, struct arrangement *arrangements, size_t count)
{
    struct object_counters *result = context;
    result->description.len = result->function_count = result->slot_count = result->indirect_count = 0;
    struct planner planner = {.arena = survey->arena,
                              .survey = survey,
                              .result = result,
                              .describer = describer_for(result->program, result->object, survey),
                              .scratch = buffer_in(survey->arena)};
    planner.live_by_function = find_live_flags(survey, find_flag_readers(&planner));
    for (size_t i = 0; i < count; i++) {
        if (finds_frame_by_stack_expression(arrangements[i].cfg, survey->machine))
            arrangements[i].skip = SKIP_UNWIND;
        else
            instrument_function(&planner, &arrangements[i]);
    }
}
