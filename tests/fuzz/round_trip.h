/* Reads an input as the commands do, renames it, and checks that undoing that gives its bytes back. */
#ifndef HOTCOLD_TESTS_FUZZ_ROUND_TRIP_H
#define HOTCOLD_TESTS_FUZZ_ROUND_TRIP_H

#include "elf/read/references.h"
#include "fuzz.h"
#include "link/emit/rename.h"

static inline const struct program *read_program(struct arena *arena, struct diag *diag, struct bytes bytes)
{
    const char *path = fuzz_file(arena, bytes);
    return program_read(arena, diag, &(struct string_vec){&path, 1, 1}, 1);
}

static inline void check_tables(struct arena *arena, struct diag *diag, const struct program *program)
{
    for (size_t i = 0; i < program->function_count; i++) {
        const struct function *function = &program->functions[i];
        const struct section *section = &program->sections[function->section];
        REQUIRE(function->body <= i && section->leader <= function->section);
        REQUIRE(i >= section->first_function && i - section->first_function < section->function_count);
        REQUIRE(function->offset <= section->size && function->size <= section->size - function->offset);
    }
    bool *wanted = ARENA_ARRAY(arena, bool, program->section_count);
    memset(wanted, true, program->section_count);
    const struct references references = references_read(arena, diag, program, wanted, 1);
    for (size_t i = 0; i < references.len; i++) {
        const struct reference *reference = &references.items[i];
        REQUIRE(reference->name && reference->from < program->function_count);
        REQUIRE(reference->to == NO_INDEX || reference->to < program->function_count);
    }
}

static inline bool rewrite(struct arena *arena, struct diag *diag, const struct program *program,
                           const char *const *names, struct bytes *result)
{
    struct rewritten_input rewritten;
    if (!rewrite_input(&rewritten, arena, diag, program, program->inputs, (struct new_names){.code = names},
                       THIN_STAYS_THIN))
        return false;
    *result = pieces_join(arena, &rewritten.whole);
    return true;
}

/* A mixture of changed, shared and unchanged names. As in `rename`, a user's section keeps its name. */
static inline const char *const *invent_names(struct arena *arena, const struct program *program)
{
    const char **names = ARENA_ARRAY(arena, const char *, program->section_count);
    for (size_t i = 0; i < program->section_count; i++)
        if (i % 4 != 3 && program->sections[i].kind != SECTION_USER)
            names[i] = i % 4 ? ".text.unlikely." : arena_printf(arena, ".text.hot.%s", program->sections[i].stem);
    return names;
}

static inline void check_round_trip(struct arena *arena, struct diag *diag, struct bytes input)
{
    const struct program *program = read_program(arena, diag, input);
    REQUIRE(program || diag->held->len);
    if (!program)
        return;
    check_tables(arena, diag, program);
    struct bytes original;
    struct bytes renamed;
    if (program->first_linked || !rewrite(arena, diag, program, NULL, &original) ||
        !rewrite(arena, diag, program, invent_names(arena, program), &renamed))
        return;

    const struct program *again = read_program(arena, diag, renamed);
    REQUIRE(again && again->section_count == program->section_count);
    REQUIRE(again->function_count == program->function_count);
    struct bytes restored;
    REQUIRE(rewrite(arena, diag, again, NULL, &restored));
    REQUIRE(str_equal(str_of_bytes(restored), str_of_bytes(original)));
}

#endif
