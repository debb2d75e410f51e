/*
 * A program that has one function's address can reach its neighbours by their distances, which the assembler works out
 * and no relocation shows. No compiler does that. So it is suspected of hand-written functions that lie side by side,
 * and of any function that there is no other way to reach. But compilers do leave dead functions, so one of theirs must
 * follow closely enough to be in the same piece of assembly, or have its distance written down.
 */
#include "base/map.h"
#include "rewrite/code/roles.h"
#include "rewrite/code/survey.h"

enum { MOST_BETWEEN = 8 };

/* An unreachable function, and the nearest on one side of it whose address is taken. */
struct reach {
    struct code_function *base;
    struct code_function *target;
};

struct reaches {
    VEC_FIELDS(struct reach);
};

static bool is_unreachable(const struct code_function *function)
{
    return !function->is_address_taken && !function->is_referenced && !function->is_fragment;
}

static uint64_t magnitude(int64_t number)
{
    return number < 0 ? -(uint64_t)number : (uint64_t)number;
}

static uint64_t length_of(const struct reach *reach)
{
    return magnitude((int64_t)reach->target->start - reach->base->start);
}

/* Those from one base come together, the shortest first. */
static struct reaches find_reaches(struct survey *survey)
{
    struct reaches reaches = {0};
    const size_t count = survey->functions.len;
    struct code_function *base = NULL;
    for (size_t i = 0; i < 2 * count; i++) {
        struct code_function *at = &survey->functions.items[i < count ? i : 2 * count - 1 - i];
        base = at->is_address_taken ? at : i == count ? NULL : base;
        if (base && base->section == at->section && is_unreachable(at) && !survey->sections.items[at->section].skip)
            VEC_PUSH(survey->arena, reaches, (struct reach){base, at});
    }
    return reaches;
}

/* A distance may be written with either sign, and added or subtracted. */
static void note_number(struct map *distances, int64_t number)
{
    if (map_has(distances, magnitude(number)))
        map_set(distances, magnitude(number), true);
}

static void note_immediates(struct map *distances, const struct survey *survey, const struct code_function *function)
{
    for (const struct code_instruction *at = function->instructions; at && at->offset < function->size; at++) {
        struct operation operation = {0};
        if (at->decoded.use == USE_NONE && at->decoded.flow == FLOW_NEXT)
            describe_instruction(survey, function, at, &operation);
        for (size_t i = 0; operation.kind != OPERATION_COMPARE && i < COUNT_OF(operation.inputs); i++) {
            const struct operand *input = &operation.inputs[i];
            if (input->kind == OPERAND_CONSTANT ||
                (operation.kind == OPERATION_ADDRESS && input->base != survey->machine->stack_register))
                note_number(distances, input->size == sizeof(int32_t) ? (int32_t)input->number : input->number);
        }
    }
}

static void note_words(struct map *distances, const struct edit_section *section)
{
    const enum role role = role_of(section);
    if (role != ROLE_DATA && (role != ROLE_POINTERS || strcmp(section->name, ".eh_frame") == 0))
        return;
    for (size_t at = 0; bytes_contain(section->contents, at, sizeof(int32_t)); at += sizeof(int32_t))
        note_number(distances, (int32_t)load_uint(section->contents.data + at, sizeof(int32_t), LITTLE_ENDIAN_ORDER));
}

/* The keys are the reaches' lengths. Each one's value is whether data or an immediate holds it. */
static struct map find_written_distances(const struct survey *survey, const struct reaches *reaches)
{
    struct map distances = map_in(survey->arena);
    for (const struct reach *reach = reaches->items; reach < VEC_END(*reaches); reach++)
        map_set(&distances, length_of(reach), false);
    for (size_t i = 0; distances.len && i < survey->edit->sections.len; i++)
        note_words(&distances, &survey->edit->sections.items[i]);
    for (size_t i = 0; distances.len && i < survey->functions.len; i++)
        note_immediates(&distances, survey, &survey->functions.items[i]);
    return distances;
}

static void keep_reaches(struct survey *survey)
{
    const struct reaches reaches = find_reaches(survey);
    const struct map written = find_written_distances(survey, &reaches);
    struct code_function *next = NULL; /* the nearest to the base that is not kept yet */
    for (const struct reach *reach = reaches.items; reach < VEC_END(reaches); reach++) {
        const bool follows = reach->target > reach->base;
        if (reach == reaches.items || reach[-1].base != reach->base || (reach[-1].target > reach->base) != follows)
            next = reach->base;
        const bool is_near = follows && reach->target - next <= MOST_BETWEEN;
        if (reach->target->is_compiled && !is_near && map_get(&written, length_of(reach)) != true)
            continue;
        for (; next != reach->target; next += follows ? 1 : -1)
            forbid_moving(next, SKIP_UNNAMED_NEIGHBOUR);
        forbid_moving(next, SKIP_UNNAMED_NEIGHBOUR);
    }
}

static void keep_hand_written_runs(struct survey *survey, const struct code_section *section)
{
    struct code_function *functions = VEC_AT(survey->functions, section->first_function);
    for (uint32_t first = 0, end = 0; first < section->function_count; first = end + 1) {
        bool is_seen = false;
        for (end = first; end < section->function_count && !functions[end].is_compiled; end++)
            is_seen |= functions[end].is_address_seen;
        for (uint32_t i = first; i < end && is_seen; i++)
            forbid_moving(&functions[i], SKIP_HAND_WRITTEN);
    }
}

void keep_unnamed_neighbours(struct survey *survey)
{
    for (const struct code_section *section = survey->sections.items; section < VEC_END(survey->sections); section++)
        if (!section->skip)
            keep_hand_written_runs(survey, section);
    keep_reaches(survey);
}
