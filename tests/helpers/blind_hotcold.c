/*
 * Linked into a hotcold whose rewriter is blind in the way that BLIND_TO names, to see what the checker then does.
 * Each function here stands in for the one of its name, through the linker's --wrap.
 */
#include "rewrite/code/leaf.h"
#include "rewrite/code/liveness.h"
#include "rewrite/code/rewrite.h"
#include "rewrite/code/tables.h"

#define WRAPPED(name) __asm__("__wrap_" #name)
#define REAL(name) __asm__("__real_" #name)

void real_trace(struct survey *survey, struct label_tables *tables) REAL(trace_tables);
void blind_trace(struct survey *survey, struct label_tables *tables) WRAPPED(trace_tables);
void real_judge(struct survey *survey) REAL(judge_functions);
void blind_judge(struct survey *survey) WRAPPED(judge_functions);
struct live_flags real_flags(const struct survey *survey, const bool *takes_flags, unsigned followed)
    REAL(find_live_flags);
struct live_flags blind_flags(const struct survey *survey, const bool *takes_flags, unsigned followed)
    WRAPPED(find_live_flags);
bool real_rewrite(struct bytes *copy, struct function_result *results, struct arena *arena, struct diag *diag,
                  const struct rewrite_request *request) REAL(rewrite_blocks);
bool blind_rewrite(struct bytes *copy, struct function_result *results, struct arena *arena, struct diag *diag,
                   const struct rewrite_request *request) WRAPPED(rewrite_blocks);

struct leaf *real_leaf(struct leaf_reader *reader, const struct code_function *function) REAL(read_leaf);
struct leaf *blind_leaf(struct leaf_reader *reader, const struct code_function *function) WRAPPED(read_leaf);
struct changed_blocks real_guard(struct call_changer *changer, struct cfg *cfg, uint32_t block, uint32_t index,
                                 const struct guarded_callee *callees, size_t count) REAL(guard_call);
struct changed_blocks blind_guard(struct call_changer *changer, struct cfg *cfg, uint32_t block, uint32_t index,
                                  const struct guarded_callee *callees, size_t count) WRAPPED(guard_call);
uint32_t real_inline(struct call_changer *changer, struct cfg *cfg, uint32_t block, uint32_t index) REAL(inline_call);
uint32_t blind_inline(struct call_changer *changer, struct cfg *cfg, uint32_t block, uint32_t index)
    WRAPPED(inline_call);

static bool is_blind_to(const char *what)
{
    const char *blindness = getenv("BLIND_TO");
    return blindness && strcmp(blindness, what) == 0;
}

/* Any address among labels starts a jump table, and nothing escapes. */
void blind_trace(struct survey *survey, struct label_tables *tables)
{
    real_trace(survey, tables);
    for (uint32_t i = 0; i < tables->len && is_blind_to("tables"); i++) {
        tables->items[i].whole = i;
        tables->items[i].is_dispatched = true;
        tables->items[i].escapes = false;
    }
}

void blind_judge(struct survey *survey)
{
    for (size_t i = 0; i < survey->functions.len && is_blind_to("jumps"); i++)
        if (survey->functions.items[i].skip == SKIP_INNER_ADDRESS)
            survey->functions.items[i].skip = SKIP_NONE;
    if (!is_blind_to("jumps") && !is_blind_to("endings"))
        real_judge(survey);
}

/* No flag lives into or through the functions that the outliner of LLVM makes. */
struct live_flags blind_flags(const struct survey *survey, const bool *takes_flags, unsigned followed)
{
    const struct live_flags live = real_flags(survey, takes_flags, followed);
    for (size_t i = 0; i < survey->functions.len && is_blind_to("flags"); i++) {
        const struct code_function *function = &survey->functions.items[i];
        if (str_starts_with(str_of(survey->edit->symbols.items[function->symbol].name), "OUTLINED"))
            memset(live.before[i], 0, function->instruction_count);
    }
    for (size_t i = 0; i < survey->functions.len && is_blind_to("scratch"); i++)
        memset(live.before[i], 0, survey->functions.items[i].instruction_count);
    return live;
}

/* Changes the constant 0x5eed5eed, until a function is left alone for failing the check. */
static void spoil(struct bytes copy, const struct rewrite_request *request)
{
    for (size_t i = 0; i < request->function_count; i++)
        if (request->functions[i].skip == SKIP_CHECK)
            return;
    uint8_t *constant = copy.len ? memmem(copy.data, copy.len, "\xed\x5e\xed\x5e", 4) : NULL;
    if (constant)
        ++*constant;
}

bool blind_rewrite(struct bytes *copy, struct function_result *results, struct arena *arena, struct diag *diag,
                   const struct rewrite_request *request)
{
    struct rewrite_request seen = *request;
    struct function_request *functions = ARENA_ARRAY(arena, struct function_request, request->function_count);
    for (size_t i = 0; i < request->function_count; i++) {
        functions[i] = request->functions[i];
        if (is_blind_to("link") && functions[i].is_wanted && !functions[i].skip)
            functions[i].exposure = 0;
    }
    seen.functions = functions;
    const bool ok = real_rewrite(copy, results, arena, diag, &seen);
    if (is_blind_to("constants"))
        spoil(*copy, request);
    return ok;
}

static void *writable(const void *data)
{
    return (union {
               const void *in;
               void *out;
           }){data}
        .out;
}

/* A leaf gets a wrong byte or addend, or is any function without its last instruction. */
struct leaf *blind_leaf(struct leaf_reader *reader, const struct code_function *function)
{
    struct leaf *leaf = real_leaf(reader, function);
    if (leaf && is_blind_to("leaf-bytes"))
        ((uint8_t *)writable(leaf->code.data))[leaf->code.len > 1] ^= 1;
    if (leaf && leaf->relocation_count && is_blind_to("leaf-addends"))
        ((struct named_relocation *)writable(leaf->relocations))->addend += 4;
    if (!leaf && function->size < MAX_LEAF_SIZE && is_blind_to("leaf-stack")) {
        const size_t size = function->instructions[function->instruction_count - 1].offset;
        leaf = size ? ARENA_NEW(reader->arena, struct leaf) : NULL;
        if (leaf)
            *leaf = (struct leaf){{copy_items(reader->arena, function->code.data, size, 1), size},
                                  .origins = arena_alloc(reader->arena, size, 1)};
    }
    return leaf;
}

/* Makes the block call, or hold a copy of, another function. */
static void swap_callee(const struct call_changer *changer, struct basic_block *block)
{
    struct call_part *part = writable(block->call);
    part->callee = callee_named(changer->known, "next_ticket");
    part->symbol = 0;
    if (part->kind == CALL_COPY) {
        block->size += (uint32_t)(part->callee->leaf->code.len - part->code.len);
        part->code = part->callee->leaf->code;
    }
}

struct changed_blocks blind_guard(struct call_changer *changer, struct cfg *cfg, uint32_t block, uint32_t index,
                                  const struct guarded_callee *callees, size_t count)
{
    const struct changed_blocks changed = real_guard(changer, cfg, block, index, callees, count);
    struct guard_code *guard = writable(cfg->blocks.items[block].call->guard);
    if (is_blind_to("guard-callee"))
        swap_callee(changer, &cfg->blocks.items[changed.bodies[0]]);
    if (is_blind_to("guard-condition"))
        guard->if_unequal ^= 1;
    if (is_blind_to("guard-operand"))
        guard->bytes[guard->length - 2] ^= 1;
    if (is_blind_to("guard-addend"))
        guard->fixups[0].addend += 16;
    if (is_blind_to("guard-exit") && count > 1)
        cfg->blocks.items[changed.guards[1]].taken = changed.bodies[0];
    return changed;
}

uint32_t blind_inline(struct call_changer *changer, struct cfg *cfg, uint32_t block, uint32_t index)
{
    const uint32_t rest = real_inline(changer, cfg, block, index);
    if (is_blind_to("copy-callee"))
        swap_callee(changer, &cfg->blocks.items[block]);
    return rest;
}
