/*
 * The bytes around a function's entry that other code counts to from its address: the type that clang's
 * -fsanitize=function puts before it, and the nops and calls that a tracer may replace.
 *
 *     nop; nop; .long signature, type;   f: endbr64; nop; nop; nop;   push %rbp ...
 *     |----------- prefix -----------|   |------ fixed size ------|
 */
#include "base/arith.h"
#include "rewrite/code/survey.h"

void find_type_prefix(struct survey *survey, struct code_function *function, struct bytes gap)
{
    static const uint32_t signature = 0xc105cafe;
    if (survey->producer && gap.len >= TYPE_PREFIX_SIZE &&
        load_uint(gap.data + gap.len - TYPE_PREFIX_SIZE, sizeof signature, LITTLE_ENDIAN_ORDER) == signature) {
        function->prefix = TYPE_PREFIX_SIZE;
        function->has_type_prefix = survey->has_type_prefixes = true;
    }
}

struct function_place place_or_prefix_at(const struct survey *survey, const struct code_section *section,
                                         uint64_t offset)
{
    const struct function_place place = place_at(survey, section, offset);
    if (place.function != NO_INDEX && place.offset < survey->functions.items[place.function].size)
        return place;
    const uint32_t next = place.function == NO_INDEX ? section->first_function : place.function + 1;
    if (next == section->first_function + section->function_count || offset > survey->functions.items[next].start)
        return (struct function_place){NO_INDEX, 0};
    return (struct function_place){next, (uint32_t)offset - survey->functions.items[next].start};
}

bool is_in_type_prefix(const struct survey *survey, struct function_place place)
{
    return place.function != NO_INDEX && survey->functions.items[place.function].has_type_prefix &&
           distance_of(place) < 0 && distance_of(place) >= -TYPE_PREFIX_SIZE;
}

static void fix_entry(struct code_function *function, struct code_instruction *end)
{
    function->fixed_size = (uint32_t)max_u64(function->fixed_size, end->offset);
    for (struct code_instruction *at = function->instructions; at < end; at++)
        at->is_glued = true;
}

bool fix_entry_nops(struct code_function *function, uint32_t end)
{
    struct code_instruction *at = function->instructions;
    while (at->offset < end && (at->decoded.is_nop || (!at->offset && at->decoded.is_landing_mark)))
        at++;
    if (at->offset == end)
        fix_entry(function, at);
    return at->offset == end;
}

/* Nothing says how many of the nops are the tracer's, so all are kept. */
bool note_patch_site(struct survey *survey, struct function_place site)
{
    struct code_function *function = &survey->functions.items[site.function];
    struct code_instruction *at = function->instructions;
    if (!function->is_compiled || (distance_of(site) >= 0 && !instruction_at(function, site.offset)))
        return false;
    for (; at->offset < distance_of(site); at++)
        if (at->decoded.flow != FLOW_NEXT)
            return false;
    at += distance_of(site) >= 0 || at->decoded.is_landing_mark;
    while (at->offset < function->size && at->decoded.is_nop)
        at++;
    function->prefix = (uint32_t)max_u64(function->prefix, distance_of(site) < 0 ? 0 - site.offset : 0);
    fix_entry(function, at);
    return true;
}
