/* Shuffles every function of one object, with no check, for the tests of the rewriter and of the checker. */
#ifndef HOTCOLD_TESTS_SHUFFLE_H
#define HOTCOLD_TESTS_SHUFFLE_H

#include "elf/read/elf_view.h"
#include "rewrite/code/shuffle.h"

static inline int compare_requests(const void *left, const void *right)
{
    const struct function_request *a = left;
    const struct function_request *b = right;
    return a->section != b->section ? COMPARE(a->section, b->section) : COMPARE(a->offset, b->offset);
}

/* With -gsplit-dwarf=single, an object is its own .dwo file. */
static inline bool find_own_dwo(void *object, const char *folder, const char *name, size_t attempt,
                                struct dwo_candidate *found)
{
    (void)folder, (void)name;
    *found = (struct dwo_candidate){*(const struct bytes *)object, "."};
    return attempt == 0;
}

/* Empty if the object is damaged, or if nothing in it can change. As in a link, users' own sections are left alone. */
static inline struct bytes shuffle_object(struct arena *arena, struct diag *diag, struct bytes object, uint64_t seed,
                                          struct rewrite_options options)
{
    struct elf_view view;
    if (!is_elf(object) || !elf_view_open(&view, arena, diag, "input", object))
        return (struct bytes){0};
    VEC(struct function_request) functions = {0};
    for (size_t i = 1; i < view.symbol_count; i++) {
        struct elf_symbol symbol;
        if (elf_get_symbol(&view, i, &symbol) && symbol.type == STT_FUNC && elf_is_code(&view, symbol.section) &&
            str_starts_with(str_of(elf_section_name(&view, symbol.section)), ".text"))
            VEC_PUSH(arena, functions,
                     (struct function_request){.section = symbol.section, .offset = symbol.value, .is_wanted = true});
    }
    VEC_SORT(functions, compare_requests);
    const struct rewrite_request request = {.label = "input",
                                            .object = object,
                                            .functions = functions.items,
                                            .function_count = functions.len,
                                            .options = options,
                                            .split = &(struct split_dwarf){find_own_dwo, &object, arena},
                                            .arrange = arrange_at_random,
                                            .context = &seed};
    struct bytes copy = {0};
    rewrite_blocks(&copy, ARENA_ARRAY(arena, struct function_result, functions.len), arena, diag, &request);
    return copy;
}

#endif
