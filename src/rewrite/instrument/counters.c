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
#include "rewrite/code/liveness.h"
#include "rewrite/instrument/describe.h"
#include "rewrite/instrument/forms.h"

struct planner {
    struct arena *arena;
    const struct survey *survey;
    struct object_counters *result;
    struct describer describer;
    struct live_flags flags;
    bool have_fragments_tables;
    uint32_t *plan_by_function;
    /* These are of the function at hand, and are reused. */
    struct cfg *cfg;
    struct described_function function;
    const uint8_t *live; /* the flags before each instruction */
    struct flow_links links;
    VEC(float) frequencies;
    struct index_vec ranks;
    uint32_t next_slot;
    uint32_t next_branch;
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

/* A counter is cheap only where these are dead. */
enum { COSTLY_FLAGS = FLAG_OTHERS | FLAG_SCRATCH };

static bool must_spare_flags(const struct planner *planner, uint32_t block)
{
    return (planner->live[planner->cfg->blocks.items[block].first] & COSTLY_FLAGS) != 0;
}

/* Where such a place lies between `from` and the block's next call or its end; or NO_INDEX. */
static uint32_t free_point(const struct planner *planner, uint32_t index, uint32_t from, unsigned flags)
{
    const struct basic_block *block = &planner->cfg->blocks.items[index];
    for (; (planner->live[from] & flags) || planner->cfg->function->instructions[from].is_glued; from++)
        if (from == block->end || planner->cfg->function->instructions[from].decoded.flow != FLOW_NEXT)
            return NO_INDEX;
    return from;
}

static uint32_t body_point(const struct planner *planner, uint32_t index)
{
    const struct basic_block *block = &planner->cfg->blocks.items[index];
    return free_point(planner, index, after_marks(planner->cfg, block, block->first), COSTLY_FLAGS);
}

enum { RANKS = 64 };

/* 0 for the edges that must be in the tree, 1 for those within glued code, and higher as they cost less to count. */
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
    if (link->kind != LINK_BODY &&
        block_leader(planner->cfg, link->kind == LINK_TAKEN ? block->taken : block->next)->is_glued)
        return 1;
    if (link->kind == LINK_BODY &&
        free_point(planner, link->block, planner->cfg->blocks.items[link->block].first, 0) == NO_INDEX)
        return 1;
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
    return rank < 2 ? 2 : rank >= RANKS ? RANKS - 1 : (uint32_t)rank;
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
    if (block->snippet_count++ == 0)
        block->first_snippet = (uint32_t)cfg->snippets.len;
    VEC_PUSH(planner->arena, cfg->snippets,
             (struct snippet){before, {slot, (uint8_t)kind, planner->result->shared->uses_segment}});
    /* One that reads a branch's target lies right before the branch. */
    for (struct snippet *at = &cfg->snippets.items[cfg->snippets.len - 1];
         at > VEC_AT(cfg->snippets, block->first_snippet) &&
         (at[-1].before > at->before || (at[-1].before == at->before && at[-1].form.kind >= SNIPPET_CALL));
         at--) {
        const struct snippet earlier = at[-1];
        at[-1] = *at;
        *at = earlier;
    }
}

static void count_within(struct planner *planner, uint32_t index, uint32_t from)
{
    from = after_marks(planner->cfg, &planner->cfg->blocks.items[index], from);
    uint32_t point = free_point(planner, index, from, COSTLY_FLAGS);
    point = point == NO_INDEX ? free_point(planner, index, from, FLAG_OTHERS) : point;
    add_snippet(planner, index, point == NO_INDEX ? from : point, SNIPPET_COUNT, planner->next_slot++);
}

/* Returns a new block that counts, and goes on to `target`. */
static uint32_t count_on_edge(struct planner *planner, uint32_t target)
{
    struct cfg *cfg = planner->cfg;
    const uint32_t first = cfg->blocks.items[target].first;
    VEC_PUSH(planner->arena, cfg->blocks,
             (struct basic_block){.first = first, .end = first, .branch = NO_INDEX, .next = target, .taken = NO_INDEX});
    add_snippet(planner, (uint32_t)cfg->blocks.len - 1, first, SNIPPET_COUNT, planner->next_slot++);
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
                    BRANCH_SLOTS * planner->next_branch++);
    }
    if (block->flags & COUNTS_BODY)
        count_within(planner, index, cfg->blocks.items[index].first);
    if (block->flags & COUNTS_TAIL)
        count_within(planner, index, index_at(cfg, block->after_calls));
    const bool has_one_way = block->taken == NO_INDEX && !(block->flags & (BLOCK_JUMPS_OUT | BLOCK_RETURNS));
    if ((block->flags & COUNTS_NEXT) && has_one_way) {
        add_snippet(planner, index, cfg->blocks.items[index].end, SNIPPET_COUNT, planner->next_slot++);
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

/* The runtime sees a jump's target as an address, which can be related only to the snippet at the entry. */
static void note_new_offsets(struct planner *planner, struct block_order order)
{
    const struct cfg *cfg = planner->cfg;
    const struct snippet *first = VEC_AT(cfg->snippets, cfg->blocks.items[0].first_snippet);
    struct snippet_code code;
    cfg->machine->make_snippet(&code, first->form, (struct bytes){0});
    planner->function.found_at = cfg->function->instructions[first->before].offset + code.found_at;
    if (!cfg->function->has_table)
        return;
    const struct assembly assembly = assemble(planner->arena, cfg->machine, cfg, order);
    for (uint32_t i = 1; i < cfg->old_block_count; i++)
        planner->function.blocks.items[i].new_offset = assembly.blocks[i].offset;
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

/* Room for the other targets of its indirect branches. An interpreter's jumps have many. */
static uint32_t nodes_for(const struct cfg *cfg, uint32_t branches)
{
    enum { USUAL = 2, WITH_TABLE = 32 };
    return 1 + branches * (cfg->function->has_table ? WITH_TABLE : USUAL);
}

static bool parts_glued_code(const struct cfg *cfg)
{
    for (const struct snippet *snippet = cfg->snippets.items; snippet < VEC_END(cfg->snippets); snippet++)
        if (cfg->function->instructions[snippet->before].is_glued)
            return true;
    return false;
}

static void instrument_function(struct planner *planner, struct arrangement *arrangement)
{
    struct object_counters *result = planner->result;
    const struct program_counters *shared = result->shared;
    struct described_function *function = &planner->function;
    struct cfg *cfg = planner->cfg = arrangement->cfg;
    const size_t index = (size_t)(cfg->function - planner->survey->functions.items);
    describe_function(function, &planner->describer, cfg);
    planner->live = planner->flags.before[index];
    choose_counted_edges(planner);

    uint32_t branches = 0;
    for (const struct described_site *site = function->sites.items; site < VEC_END(function->sites); site++) {
        branches += site->callee == NO_INDEX;
        if (site->callee != NO_INDEX && !shared->is_called[site->callee])
            shared->is_called[site->callee] = true;
    }
    planner->next_branch = 0;
    planner->next_slot = BRANCH_SLOTS * branches;
    const bool enters =
        !cfg->function->is_fragment && (cfg->machine->spares_at_entry || !(planner->live[0] & CONDITION_FLAGS));
    if (enters)
        add_snippet(planner, 0, after_marks(cfg, &cfg->blocks.items[0], 0), SNIPPET_ENTER, 0);
    for (uint32_t i = 0; i < cfg->old_block_count; i++)
        add_block_snippets(planner, i);
    if (parts_glued_code(cfg)) {
        arrangement->skip = SKIP_EXCLUSIVE;
        return;
    }
    choose_forms(cfg, planner->survey, planner->live, !cfg->function->is_fragment && !planner->have_fragments_tables);
    arrangement->order = order_with_counters(planner->arena, cfg);
    function->found_at = 0;
    if (enters)
        note_new_offsets(planner, arrangement->order);

    const size_t number = result->object->first_function + arrangement->request;
    function->number = shared->program->functions[number].body;
    function->name = lasting_name(name_str(shared->program->functions[function->number].name));
    cfg->entry_offset = (uint32_t)(result->functions.len *
                                   entry_size(&(struct description_header){.uses_segment = shared->uses_segment}));
    cfg->slots_offset = result->slot_count * (uint32_t)sizeof(uint64_t);
    planner->plan_by_function[index] = (uint32_t)result->functions.len;
    VEC_PUSH(result->description.arena, result->functions,
             (struct planned_function){{result->slot_count, branches, (uint32_t)result->description.len},
                                       function->number,
                                       !enters && shared->uses_segment});
    function->sketch = describe_sketch(&planner->describer, (uint32_t)number);
    put_described_function(&result->description, function);
    result->slot_count += planner->next_slot;
    result->node_count += nodes_for(cfg, branches);
    shared->would_keep_scratch[number] = planner->flags.would_keep_scratch[index];
}

/* A fragment's slots are readied with those of its function. */
static void join_companions(const struct planner *planner)
{
    struct planned_function *planned = planner->result->functions.items;
    for (size_t i = 0; i < planner->survey->functions.len; i++) {
        const struct code_function *function = &planner->survey->functions.items[i];
        const uint32_t own = planner->plan_by_function[i];
        const uint32_t parent = function->parent == NO_INDEX ? NO_INDEX : planner->plan_by_function[function->parent];
        if (own == NO_INDEX || parent == NO_INDEX || !planned[own].is_unannounced || planned[parent].is_unannounced ||
            !function->is_fragment || planner->survey->functions.items[function->parent].is_fragment)
            continue;
        planned[own].is_unannounced = false;
        planned[own].plan.companion = planned[parent].plan.companion;
        planned[parent].plan.companion = own + 1;
    }
}

static bool have_fragments_tables(const struct survey *survey)
{
    for (const struct code_function *function = survey->functions.items; function < VEC_END(survey->functions);
         function++) {
        if (function->is_fragment &&
            (!survey->sections.items[function->section].is_decoded || function->jumps_indirectly))
            return true;
    }
    return false;
}

static const bool *find_flag_readers(struct planner *planner)
{
    const struct edit *edit = planner->survey->edit;
    bool *takes_flags = ARENA_ARRAY(planner->arena, bool, edit->symbols.len);
    for (uint32_t i = 1; i < edit->symbols.len; i++) {
        const uint32_t callee =
            edit->symbols.items[i].binding == STB_LOCAL ? NO_INDEX : global_function(&planner->describer, i);
        takes_flags[i] = callee != NO_INDEX && (planner->result->shared->exposures[callee] & EXPOSURE_TAKES_FLAGS);
    }
    return takes_flags;
}

void arrange_with_counters(void *context, const struct survey *survey, struct arrangement *arrangements, size_t count)
{
    struct object_counters *result = context;
    result->description.len = result->functions.len = result->slot_count = result->node_count = 0;
    struct planner planner = {.arena = survey->arena,
                              .survey = survey,
                              .result = result,
                              .describer = describer_for(result->shared->program, result->object, survey),
                              .plan_by_function = new_index_array(survey->arena, survey->functions.len)};
    planner.flags =
        find_live_flags(survey, find_flag_readers(&planner),
                        uses_scratch(survey->machine, result->shared->uses_segment) ? ALL_FLAGS : CONDITION_FLAGS);
    planner.have_fragments_tables = have_fragments_tables(survey);
    for (uint32_t i = 1; i < survey->edit->symbols.len; i++) {
        const uint32_t callee = planner.flags.is_relied_on[i] ? global_function(&planner.describer, i) : NO_INDEX;
        if (callee != NO_INDEX)
            result->shared->is_relied_on[callee] = true;
    }
    for (size_t i = 0; i < count; i++) {
        if (finds_frame_by_stack_expression(arrangements[i].cfg, survey->machine))
            arrangements[i].skip = SKIP_UNWIND;
        else
            instrument_function(&planner, &arrangements[i]);
    }
    join_companions(&planner);
}
