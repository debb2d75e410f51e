/*
 * Linked into a hotcold whose rewriter is blind in the way that BLIND_TO names, to see what the checker then does.
 * Each function here stands in for the one of its name, through the linker's --wrap.
 */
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
