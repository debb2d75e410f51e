/*
 * mold. It reads neither an order file nor INSERT. It sorts output sections by name, though, and --unique makes one for
 * each name, so it is given copies of the inputs whose section names are their ranks.
 */
#include "base/arith.h"
#include "elf/read/section_name.h"
#include "link/emit/new_names.h"
#include "link/linkers/linker.h"

/* Older releases obey only one pattern, so this must match every region's rank_prefix. */
#define UNIQUE_RANKS "--unique=.text.[hs]o*.[0-9]*"

/*
 * Each rank becomes an output section, and mold's time grows with their number times that of the objects. Past the
 * first number, neighbours share ranks where that changes nothing. The second keeps within the 16 bits of a dynamic
 * symbol's section index, and the third is about a fifth of a second. Past either, a rank may hold one byte for so many
 * that come before it in its region.
 */
enum {
    FEW_RANKS = 1000,
    MAX_EXACT_RANKS = 20000,
    MAX_EXACT_WORK = 10000000,
    HOT_PRECISION = 500,
    OTHER_PRECISION = 25
};

static bool check(struct diag *diag, const struct link_facts *facts)
{
    const struct linker_version version = facts->version;
    const bool takes_several =
        version.major > 2 || (version.major == 2 && (version.minor > 40 || (version.minor == 40 && version.patch)));
    return !facts->unique_option || takes_several ||
           diag_error(diag,
                      "%s: mold obeys only one --unique before 2.40.1, and the layout needs it; use a later one, or "
                      "another linker",
                      facts->unique_option);
}

static bool is_tied_to_next(const struct plan *plan, struct index_span sections, size_t i)
{
    return plan->groups && i + 1 < sections.len &&
           plan->groups[sections.items[i]] == plan->groups[sections.items[i + 1]];
}

/*
 * Sections of one rank lie in their input order, so one that is later in the input joins those before it at no cost.
 * Any other joins until the rank has its share of the bytes, unless it could come between tied sections. The densest
 * code comes first, and keeps its exact order.
 */
static void rank_region(struct arena *arena, const struct plan *plan, enum region region, const char **by_leader)
{
    const struct section *all = plan->program->sections;
    const struct index_span sections = plan_region(plan, region);
    const bool shares = plan_ordered_count(plan) > FEW_RANKS;
    const uint64_t precision = region == REGION_HOT ? HOT_PRECISION : OTHER_PRECISION;
    const bool is_exact = plan_ordered_count(plan) < MAX_EXACT_RANKS &&
                          (uint64_t)plan_ordered_count(plan) * plan->program->object_count < MAX_EXACT_WORK;
    uint64_t before = 0;
    const char *name = NULL;
    uint32_t latest = 0;
    uint64_t bytes = 0;
    bool has_tie = false;
    for (size_t i = 0; i < sections.len; i++) {
        const uint32_t section = sections.items[i];
        const bool is_tied = is_tied_to_next(plan, sections, i);
        if (!name || !shares || (section < latest && (is_exact || is_tied || has_tie || bytes >= before / precision))) {
            name = arena_printf(arena, "%s%0*zu", region_table[region].rank_prefix, RANK_DIGITS,
                                plan->region_starts[region] + i);
            accumulate(&before, bytes);
            bytes = 0;
            latest = section;
            has_tie = false;
        }
        has_tie |= is_tied;
        accumulate(&bytes, all[section].size);
        latest = section > latest ? section : latest;
        by_leader[section] = name;
    }
}

/* These become the names of output sections, so they hold only the rank. */
static const char **short_ranked_names(struct arena *arena, const struct plan *plan)
{
    const struct program *program = plan->program;
    const char **by_leader = ARENA_ARRAY(arena, const char *, program->section_count);
    for (enum region region = 0; region < REGION_COUNT; region++)
        if (region_is_ordered(region))
            rank_region(arena, plan, region, by_leader);

    const char **names = choose_section_names(arena, plan, NAMING_RANKED);
    for (size_t i = 0; i < program->section_count; i++)
        if (names[i] && by_leader[program->sections[i].leader])
            names[i] = by_leader[program->sections[i].leader];
    return names;
}

static struct method choose_method(struct arena *arena, const struct plan *plan, const struct link_facts *facts)
{
    (void)facts;
    struct method method = {BY_NAMES_ALONE, .new_names = short_ranked_names(arena, plan)};
    VEC_PUSH(arena, method.flags, "-z");
    VEC_PUSH(arena, method.flags, KEEP_PREFIXES);
    VEC_PUSH(arena, method.flags, UNIQUE_RANKS);
    return method;
}

const struct linker mold_linker = {
    .name = "mold",
    .programs = "*ld.mold mold",
    .banner = "mold",
    .select_flag = "-fuse-ld=mold",
    .grouped_flags = "-Wl,-z," KEEP_PREFIXES,
    .ranked_flags = "-Wl,-z," KEEP_PREFIXES " '-Wl," UNIQUE_RANKS "'",
    .drops_empty_sections = true,
    .needs_lto_objects = true,
    .strips_symbols_too = true,
    .relro_name = GATHERED_RELRO_BY_END,
    .forgiving_flag = "--noinhibit-exec",
    .lto_objects_option = "-plugin-opt=obj-path=",
    .check = check,
    .choose_method = choose_method,
};
