#include "tool/audit/extents.h"

/* By function: the samples recorded under its own name, which tell a hot function from a twin folded into it. */
static const uint64_t *samples_by_symbol(struct arena *arena, const struct credits *credits)
{
    const struct resolver_args *args = &credits->args;
    uint64_t *by_name = ARENA_ARRAY(arena, uint64_t, args->profile->name_count);
    for (size_t i = 0; i < args->profile->node_count; i++)
        accumulate(&by_name[args->profile->nodes[i].name], credits->node_samples[i]);
    uint64_t *by_symbol = ARENA_ARRAY(arena, uint64_t, args->program->function_count);
    for (size_t i = 0; i < args->matches->len; i++)
        accumulate(&by_symbol[args->matches->items[i].function], by_name[args->matches->items[i].name]);
    return by_symbol;
}

static unsigned warmth(enum heat heat)
{
    return heat == HEAT_HOT ? 2 : heat == HEAT_NEUTRAL;
}

static bool is_better_name(const struct findings *findings, const uint64_t *samples, uint32_t a, uint32_t b)
{
    const struct function *functions = findings->program->functions;
    if ((functions[a].size > 0) != (functions[b].size > 0))
        return functions[a].size > 0;
    if (findings->decisions[a].heat != findings->decisions[b].heat)
        return warmth(findings->decisions[a].heat) > warmth(findings->decisions[b].heat);
    if (samples[a] != samples[b])
        return samples[a] > samples[b];
    return functions[b].is_local && !functions[a].is_local;
}

static bool may_be_marked_hot(const struct findings *findings, uint32_t index)
{
    struct function marked = findings->program->functions[index];
    if (!marked.attribute_is_lost || findings->decisions[index].rule != NO_INDEX)
        return false;
    marked.attribute = ATTRIBUTE_HOT;
    return judge(&marked, evidence_of(findings->credits, index), false, &findings->policy).heat == HEAT_HOT;
}

static struct extent describe(const struct findings *findings, const uint64_t *samples, uint32_t index)
{
    const struct section *section = &findings->program->sections[index];
    struct extent extent = {.address = section->address,
                            .size = section->size,
                            .samples = section_samples(findings->credits, index),
                            .section = index,
                            .function = section->first_function};
    for (uint32_t i = section->first_function; i < section->first_function + section->function_count; i++) {
        if (is_better_name(findings, samples, i, extent.function))
            extent.function = i;
        extent.may_be_marked_hot |= may_be_marked_hot(findings, i);
    }
    extent.heat = findings->decisions[extent.function].heat;
    return extent;
}

static int compare_extents(const void *left, const void *right)
{
    const struct extent *a = left;
    const struct extent *b = right;
    return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(a->section, b->section);
}

struct extent *list_extents(struct arena *arena, const struct findings *findings, const struct output_total *outputs,
                            size_t output_count)
{
    const struct program *program = findings->program;
    struct arena *scratch = arena_new();
    const uint64_t *samples = samples_by_symbol(scratch, findings->credits);
    struct map output_by_index = map_in(scratch);
    for (uint32_t i = 0; i < output_count; i++)
        map_set(&output_by_index, outputs[i].section->elf_index, i);

    struct extent *extents = ARENA_ARRAY(arena, struct extent, program->section_count);
    for (uint32_t i = 0; i < program->section_count; i++) {
        extents[i] = describe(findings, samples, i);
        extents[i].output = map_get(&output_by_index, program->sections[i].elf_index);
        /* Assembly may give a function a second entry point. No byte is to be counted twice. */
        if (i && extents[i - 1].output == extents[i].output)
            extents[i - 1].size = min_u64(extents[i - 1].size, extents[i].address - extents[i - 1].address);
    }
    sort_items(extents, program->section_count, sizeof *extents, compare_extents);
    arena_free(scratch);
    return extents;
}
