#include "link/emit/new_names.h"

#include "elf/read/section_name.h"
#include "link/emit/namesakes.h"

/* The most that RANK_DIGITS can hold. */
enum { MAX_RANK = 9999999 };

static const char *stem_for(const struct program *program, const struct section *section)
{
    return section->stem[0] || !section->function_count ? section->stem
                                                        : program->functions[section->first_function].name->text;
}

static const char *join(struct arena *arena, const char *prefix, const char *stem)
{
    /* GNU ld's default script takes any name that ends this way for cold. */
    const bool looks_cold = str_ends_with(str_of(stem), "_unlikely") && strcmp(prefix, ".text.unlikely.") != 0;
    return arena_printf(arena, "%s%s%s", prefix, stem, looks_cold ? "." : "");
}

static const char *grouped_name(struct arena *arena, const struct program *program, const struct section *section,
                                enum region region)
{
    const char *stem = stem_for(program, section);
    const bool has_rank = section->kind == SECTION_HOT && strlen(section->prefix) > strlen(".text.hot.");
    if (region == REGION_HOT)
        return section->kind == SECTION_HOT && !has_rank && !str_ends_with(str_of(section->stem), "_unlikely")
                   ? NULL
                   : join(arena, ".text.hot.", stem);
    if (region == REGION_COLD)
        return section->kind == SECTION_UNLIKELY ? NULL : join(arena, ".text.unlikely.", stem);
    return section->kind == SECTION_HOT || section->kind == SECTION_UNLIKELY ? join(arena, ".text.", stem) : NULL;
}

const char **choose_section_names(struct arena *arena, const struct plan *plan, enum naming naming)
{
    const struct program *program = plan->program;
    uint32_t *ranks = new_index_array(arena, program->section_count);
    const size_t ranked_count = naming == NAMING_RANKED ? plan_ordered_count(plan) : 0;
    for (uint32_t rank = 0; rank < ranked_count; rank++)
        ranks[plan->order[rank]] = rank < MAX_RANK ? rank : MAX_RANK;

    const char **names = ARENA_ARRAY(arena, const char *, program->section_count);
    for (size_t i = 0; i < program->section_count; i++) {
        const struct section *section = &program->sections[i];
        const struct placement *placement = &plan->placements[i];
        if (placement->is_kept || placement->region == REGION_HELD || section->names_its_group ||
            section->kind == SECTION_USER)
            continue;
        const uint32_t rank = ranks[section->leader];
        if (rank == NO_INDEX) {
            names[i] = grouped_name(arena, program, section, placement->region);
        } else {
            const char *prefix = arena_printf(arena, "%s%0*u.", region_table[placement->region].rank_prefix,
                                              RANK_DIGITS, (unsigned)rank);
            names[i] = join(arena, prefix, stem_for(program, section));
        }
        /* Xtensa's linker knows constants by this ending too, and rules for code then take them with it. */
        if (names[i] && section->kind == SECTION_LITERALS)
            names[i] = arena_printf(arena, "%s.literal", names[i]);
    }
    return names;
}

const char **choose_distinct_names(struct arena *arena, const struct plan *plan)
{
    const bool *is_ambiguous = find_ambiguous(arena, plan, SECTION_NAMES);
    if (!is_ambiguous)
        return NULL;
    const char **names = choose_section_names(arena, plan, NAMING_RANKED);
    for (size_t i = 0; i < plan->program->section_count; i++)
        if (!is_ambiguous[plan->program->sections[i].leader])
            names[i] = plan->program->sections[i].renamed_to;
    return names;
}
