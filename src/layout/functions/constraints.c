/*
 * Tied sections form a group, which moves as one if a list of names can be trusted to keep it together. Otherwise it is
 * held: taking other code out from among its sections only brings them closer.
 */
#include "layout/functions/constraints.h"

#include "base/arith.h"
#include "base/str_map.h"
#include "base/union_find.h"

/* A C library ties all its system calls to one routine. A group of more sections is mostly code that never runs. */
enum { MAX_NEAR_SECTIONS = 8 };

struct group {
    uint64_t size; /* with the most padding that it can need */
    uint64_t reach;
    uint32_t sections;
    enum hold hold;
    bool needs_own_names;
};

static uint64_t padded_size(const struct section *section)
{
    return add_saturating(section->size, UINT64_C(1) << section->alignment_log2);
}

/* Half the reach is left for the libraries and tables that are not seen here. */
static bool always_reaches(const struct tie *tie, uint64_t code_size, const struct constraint_request *request)
{
    return tie->kind == TIE_REACH && tie->to != NO_INDEX && !request->may_be_far && code_size < tie->reach / 2;
}

/* Linkers pad with traps, and the first section's new place must need no more padding after it than its old one. */
static bool needs_no_padding(const struct section *from, const struct section *to)
{
    return from->alignment_log2 >= to->alignment_log2 && from->size % (UINT64_C(1) << to->alignment_log2) == 0;
}

static void note_tie(struct group *group, const struct program *program, const struct tie *tie)
{
    group->needs_own_names |= tie->kind != TIE_LITERALS;
    if (tie->kind == TIE_REACH)
        group->reach = group->reach ? min_u64(group->reach, tie->reach) : tie->reach;
    if (tie->to == NO_INDEX)
        group->hold = HOLD_BY_REACH;
    else if (tie->kind == TIE_FALLS_THROUGH &&
             !needs_no_padding(&program->sections[tie->from], &program->sections[tie->to]))
        group->hold = HOLD_BY_TIE;
}

static void count_name(struct str_map *counts, struct str name)
{
    str_map_set(counts, name, str_map_has(counts, name) ? 2 : 1);
}

/* Section names and symbols together: they never look alike. */
static struct str_map count_names(struct arena *arena, const struct program *program)
{
    struct str_map counts = str_map_copying_in(arena);
    struct buffer scratch = buffer_in(arena);
    for (size_t i = 0; i < program->section_count; i++)
        count_name(&counts, str_of(section_name(&program->sections[i], &scratch)));
    for (size_t i = 0; i < program->function_count; i++)
        count_name(&counts, name_str(program->functions[i].name));
    return counts;
}

static bool has_own_names(struct str_map *counts, const struct program *program, const struct section *section)
{
    if (section->kind == SECTION_USER || !section->function_count || !section->stem[0])
        return false;
    if (!str_map_len(counts))
        *counts = count_names(counts->arena, program);
    struct buffer scratch = buffer_in(counts->arena);
    return str_map_get(counts, str_of(section_name(section, &scratch))) == 1 &&
           str_map_get(counts, name_str(program->functions[section->first_function].name)) == 1;
}

static void hold_groups(uint8_t *holds, const uint32_t *roots, struct group *groups, struct arena *scratch,
                        const struct program *program)
{
    for (size_t i = 0; i < program->section_count; i++) {
        struct group *group = &groups[roots[i]];
        accumulate(&group->size, padded_size(&program->sections[i]));
        group->sections++;
        if (!group->hold && group->reach && (group->size > group->reach || group->sections > MAX_NEAR_SECTIONS))
            group->hold = HOLD_BY_REACH;
    }
    struct str_map counts = str_map_in(scratch);
    for (size_t i = 0; i < program->section_count; i++) {
        struct group *group = &groups[roots[i]];
        const struct section *section = &program->sections[i];
        if (group->sections > 1 && !group->hold &&
            (holds[i] || section->kind == SECTION_USER ||
             (group->needs_own_names && section->kind != SECTION_LITERALS &&
              !has_own_names(&counts, program, section))))
            group->hold = group->reach ? HOLD_BY_REACH : HOLD_BY_TIE;
    }
    for (size_t i = 0; i < program->section_count; i++)
        holds[i] = holds[i] ? holds[i] : (uint8_t)groups[roots[i]].hold;
}

static const uint32_t *tie_sections(uint8_t *holds, struct arena *arena, const struct program *program,
                                    const struct ties *ties, const struct constraint_request *request)
{
    uint64_t code_size = 0;
    for (size_t i = 0; i < program->section_count; i++)
        accumulate(&code_size, padded_size(&program->sections[i]));
    struct arena *scratch = arena_new();
    VEC(const struct tie *) binding = {0};
    for (const struct tie *tie = ties->items; tie < VEC_END(*ties); tie++)
        if (holds[program->sections[tie->from].leader] != HOLD_UNLINKED && !always_reaches(tie, code_size, request))
            VEC_PUSH(scratch, binding, tie);

    uint32_t *roots = new_sets(arena, program->section_count);
    for (size_t i = 0; i < binding.len; i++)
        if (binding.items[i]->to != NO_INDEX)
            join_sets(roots, program->sections[binding.items[i]->from].leader,
                      program->sections[binding.items[i]->to].leader);
    for (uint32_t i = 0; i < program->section_count; i++)
        roots[i] = set_root(roots, i);
    struct group *groups = ARENA_ARRAY(scratch, struct group, program->section_count);
    for (size_t i = 0; i < binding.len; i++)
        note_tie(&groups[roots[program->sections[binding.items[i]->from].leader]], program, binding.items[i]);
    hold_groups(holds, roots, groups, scratch, program);
    arena_free(scratch);
    return roots;
}

/* A library that clang built for cross-DSO CFI accepts only the call targets that lie above its __cfi_check. */
bool is_held_for_cfi(const struct program *program, const struct section *section)
{
    const struct symbol_name *check = name_find(program->names, str_of("__cfi_check"));
    return check && check->definition != NO_INDEX &&
           (section == &program->sections[program->functions[check->definition].section] ||
            strstr(section->stem, ".L.cfi.jumptable"));
}

struct constraints constraints_from_ties(struct arena *arena, const struct program *program, const struct ties *ties,
                                         const struct constraint_request *request)
{
    uint8_t *holds = ARENA_ARRAY(arena, uint8_t, program->section_count);
    size_t markers = 0;
    for (size_t i = 0; i < program->section_count; i++) {
        holds[i] = request->holds ? request->holds[i] : HOLD_NONE;
        if (!holds[i] && is_held_for_cfi(program, &program->sections[i]))
            holds[i] = HOLD_FOR_CFI;
        markers += !holds[i] && ocaml_marker(&program->sections[i]) != 0;
    }
    struct constraints constraints = {.holds = holds, .has_ocaml_markers = markers == 2 && !request->cannot_mark};
    for (size_t i = 0; i < program->section_count && !constraints.has_ocaml_markers; i++)
        if (program->sections[i].kind == SECTION_OCAML && !holds[i])
            holds[i] = HOLD_BY_MARKERS;
    if (ties->len)
        constraints.groups = tie_sections(holds, arena, program, ties, request);
    return constraints;
}

const char *hold_text(enum hold hold)
{
    static const char *const texts[HOLD_COUNT] = {
        [HOLD_NONE] = "nothing holds it",
        [HOLD_UNLINKED] = "the link leaves it out",
        [HOLD_BY_SCRIPT] = "the linker script gives it a place of its own",
        [HOLD_FIRST] = "the image starts with it",
        [HOLD_BY_TIE] = "it falls through into a neighbour or uses its constants, and they cannot move together",
        [HOLD_BY_REACH] = "a short branch joins it to code that cannot move with it",
        [HOLD_BY_MARKERS] = "OCaml's runtime must find it between two markers, which cannot be placed here",
        [HOLD_FOR_CFI] = "control-flow integrity needs __cfi_check below the targets of indirect calls",
    };
    return texts[hold];
}
