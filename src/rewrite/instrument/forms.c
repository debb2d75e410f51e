/*
 * Finding a thread's slots takes a call, so the answer stays in the scratch register for as long as it can: until the
 * program makes a call, or writes that register. This is partial redundancy elimination in small. The slots are found
 * again right after a call if some path will need them, so that a rare call in a loop costs the other turns nothing.
 * An analysis of what is then available on every path says which counters must still find them for themselves.
 */
#include "rewrite/instrument/forms.h"

struct block_state {
    uint32_t last_loss;  /* the instruction after the last that destroys the register, or 0 */
    bool is_call;        /* that one is */
    bool needs_slots;    /* at its start */
    bool finds_early;    /* after its last call */
    bool ends_with_them; /* whatever it started with */
    bool lacks_slots;    /* at its start, on some path */
    bool dispatches;
};

struct chooser {
    struct cfg *cfg;
    const struct survey *survey;
    const uint8_t *live;
    bool has_own_tables;
    bool loops_to_entry;
    bool uses_segment;
    bool uses_scratch;
    struct block_state *states;
};

/* An indirect branch, or a tracer, may need to find these first. */
uint32_t after_marks(const struct cfg *cfg, const struct basic_block *block, uint32_t at)
{
    const struct code_instruction *instruction = &cfg->function->instructions[at];
    at += at < block->end && (instruction->decoded.is_landing_mark ||
                              (at == block->first && at && instruction->is_named && instruction->decoded.is_nop));
    while (at < block->end && cfg->function->instructions[at].is_glued)
        at++;
    return at;
}

static bool loses_slots(const struct code_instruction *instruction)
{
    return instruction->decoded.flow == FLOW_CALL || (instruction->decoded.flags_set & FLAG_SCRATCH);
}

static const struct snippet *snippets_of(const struct cfg *cfg, const struct basic_block *block)
{
    return VEC_AT(cfg->snippets, block->first_snippet);
}

static void scan_block(struct chooser *chooser, uint32_t index)
{
    const struct cfg *cfg = chooser->cfg;
    const struct basic_block *block = &cfg->blocks.items[index];
    const struct snippet *snippets = snippets_of(cfg, block);
    struct block_state *state = &chooser->states[index];
    uint32_t first_loss = NO_INDEX;
    for (uint32_t i = block->first; i < block->end; i++) {
        if (loses_slots(&cfg->function->instructions[i])) {
            first_loss = first_loss == NO_INDEX ? i : first_loss;
            state->last_loss = i + 1;
            state->is_call = cfg->function->instructions[i].decoded.flow == FLOW_CALL;
        }
    }
    state->needs_slots = block->snippet_count && snippets[0].before <= first_loss;
    for (uint32_t i = 0; i < block->snippet_count; i++)
        state->ends_with_them |=
            snippets[i].before >= state->last_loss && !(chooser->live[snippets[i].before] & FLAG_SCRATCH);
    const struct code_instruction *leader = block_leader(cfg, index);
    const bool is_old = index < cfg->old_block_count;
    state->lacks_slots = is_old && (leader->is_entry || (leader->is_table_target && !chooser->has_own_tables));
    state->dispatches = is_old && last_instruction(cfg, index)->decoded.flow == FLOW_JUMP &&
                        !is_direct(&last_instruction(cfg, index)->decoded);
}

static bool needs_slots_after(const struct chooser *chooser, uint32_t index)
{
    const struct basic_block *block = &chooser->cfg->blocks.items[index];
    return (block->next != NO_INDEX && chooser->states[block->next].needs_slots) ||
           (block->taken != NO_INDEX && chooser->states[block->taken].needs_slots) ||
           (chooser->states[index].dispatches && chooser->cfg->function->has_table);
}

/* This only saves time, so two sweeps will do. */
static void find_early(struct chooser *chooser)
{
    const struct cfg *cfg = chooser->cfg;
    for (unsigned sweep = 0; sweep < 2; sweep++)
        for (uint32_t i = (uint32_t)cfg->blocks.len; i-- > 0;)
            chooser->states[i].needs_slots |= !chooser->states[i].last_loss && needs_slots_after(chooser, i);
    for (uint32_t i = 0; i < cfg->blocks.len; i++) {
        const struct basic_block *block = &cfg->blocks.items[i];
        struct block_state *state = &chooser->states[i];
        const uint32_t point = after_marks(cfg, block, state->last_loss);
        state->finds_early = state->is_call && !chooser->live[point] && !cfg->function->instructions[point].is_glued &&
                             (state->ends_with_them || needs_slots_after(chooser, i));
        state->ends_with_them |= state->finds_early;
    }
}

static void note_lack(struct chooser *chooser, struct index_vec *pending, uint32_t index)
{
    if (index != NO_INDEX && !chooser->states[index].lacks_slots) {
        chooser->states[index].lacks_slots = true;
        VEC_PUSH(chooser->survey->arena, *pending, index);
    }
}

static void spread_lack(struct chooser *chooser)
{
    const struct cfg *cfg = chooser->cfg;
    struct index_vec pending = {0};
    bool tables_lack = false;
    for (uint32_t first = 0; first < cfg->blocks.len; first++) {
        for (uint32_t index = first;; index = pending.items[--pending.len]) {
            const struct block_state *state = &chooser->states[index];
            if (!state->ends_with_them && (state->last_loss || state->lacks_slots)) {
                note_lack(chooser, &pending, cfg->blocks.items[index].next);
                note_lack(chooser, &pending, cfg->blocks.items[index].taken);
                for (uint32_t i = 0; state->dispatches && !tables_lack && i < cfg->old_block_count; i++)
                    note_lack(chooser, &pending, block_leader(cfg, i)->is_table_target ? i : NO_INDEX);
                tables_lack |= state->dispatches;
            }
            if (!pending.len)
                break;
        }
    }
}

/* Compilers keep nothing below the stack pointer at an entry, or around a call. */
static bool is_red_zone_free(const struct chooser *chooser, const struct snippet *snippet)
{
    const struct code_function *function = chooser->cfg->function;
    bool has_begun = false;
    for (uint32_t i = 0; snippet->form.kind == SNIPPET_ENTER && i < snippet->before; i++)
        has_begun |= !function->instructions[i].decoded.is_nop && !function->instructions[i].decoded.is_landing_mark;
    return function->is_compiled && (snippet->form.kind == SNIPPET_ENTER
                                         ? !chooser->loops_to_entry && !has_begun
                                         : snippet->form.kind == SNIPPET_FIND || snippet->form.kind == SNIPPET_CALL);
}

/* Returns whether the register holds the slots afterwards. A branch whose operand cannot be read loses its snippet. */
static bool add_snippet(const struct chooser *chooser, struct basic_block *block, struct snippet snippet,
                        bool has_slots)
{
    struct cfg *cfg = chooser->cfg;
    const unsigned live = chooser->live[snippet.before];
    snippet.form.saves_scratch = (live & FLAG_SCRATCH) != 0;
    snippet.form.finds =
        chooser->uses_scratch && (snippet.form.saves_scratch || !has_slots || snippet.form.kind <= SNIPPET_FIND);
    snippet.form.spares_flags = (live & cfg->machine->flags_destroyed_by(snippet.form)) != 0;
    snippet.form.skips_red_zone = !is_red_zone_free(chooser, &snippet);
    const struct code_instruction *next = &cfg->function->instructions[snippet.before];
    struct snippet_code code;
    if (!cfg->machine->make_snippet(&code, snippet.form, code_of(cfg->function, next)))
        return has_slots;
    block->size += code.length;
    block->snippet_count++;
    VEC_PUSH(chooser->survey->arena, cfg->snippets, snippet);
    return !snippet.form.saves_scratch;
}

static void form_block(const struct chooser *chooser, uint32_t index, const struct snippet *wanted)
{
    struct cfg *cfg = chooser->cfg;
    struct basic_block *block = &cfg->blocks.items[index];
    const struct block_state *state = &chooser->states[index];
    const struct snippet *end = wanted + block->snippet_count;
    block->first_snippet = (uint32_t)cfg->snippets.len;
    block->snippet_count = 0;
    uint32_t early = state->finds_early ? after_marks(cfg, block, state->last_loss) : NO_INDEX;
    bool has_slots = !state->lacks_slots && wanted < end && chooser->uses_scratch;
    for (uint32_t at = block->first; wanted < end || early != NO_INDEX;) {
        const bool is_early = wanted == end || early <= wanted->before;
        const struct snippet next =
            is_early ? (struct snippet){early, {.kind = SNIPPET_FIND, chooser->uses_segment}} : *wanted++;
        early = is_early ? NO_INDEX : early;
        for (; has_slots && at < next.before; at++)
            has_slots &= !loses_slots(&cfg->function->instructions[at]);
        has_slots = add_snippet(chooser, block, next, has_slots) && chooser->uses_scratch;
        at = next.before;
    }
}

void choose_forms(struct cfg *cfg, const struct survey *survey, const uint8_t *live, bool has_own_tables)
{
    struct chooser chooser = {cfg, survey, live, has_own_tables,
                              .states = ARENA_ARRAY(survey->arena, struct block_state, cfg->blocks.len)};
    for (uint32_t i = 0; i < cfg->blocks.len; i++)
        chooser.loops_to_entry |= cfg->blocks.items[i].next == 0 || cfg->blocks.items[i].taken == 0;
    chooser.uses_segment = cfg->snippets.len && cfg->snippets.items->form.uses_segment;
    chooser.uses_scratch = uses_scratch(cfg->machine, chooser.uses_segment);
    if (cfg->snippets.len && chooser.uses_scratch) {
        for (uint32_t i = 0; i < cfg->blocks.len; i++)
            scan_block(&chooser, i);
        find_early(&chooser);
        spread_lack(&chooser);
    }
    const struct snippet *wanted = cfg->snippets.items;
    const size_t count = cfg->snippets.len;
    memset(&cfg->snippets, 0, sizeof cfg->snippets);
    VEC_RESERVE(survey->arena, cfg->snippets, 2 * count);
    for (uint32_t i = 0; i < cfg->blocks.len && count; i++)
        form_block(&chooser, i, wanted + cfg->blocks.items[i].first_snippet);
}
