/* Reads the fuzzer's seeds, which are one source file compiled in many ways: see tests/fuzz/make-seeds. */
#include "elf/read/references.h"
#include "unit.h"

static int compare_texts(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* Such as "f>c f>s ", sorted and without repeats. An undefined target is followed by '?'. */
static const char *references_in(const char *seed)
{
    const char *root = getenv("srcdir");
    const char *path = arena_printf(unit_arena, "%s/tests/fuzz/corpus/elf/%s", root ? root : "..", seed);
    const struct program *program = program_read(unit_arena, unit_diag, &(struct string_vec){&path, 1, 1}, 1);
    if (!program)
        return unit_messages();
    bool *wanted = ARENA_ARRAY(unit_arena, bool, program->section_count);
    memset(wanted, true, program->section_count);
    const struct references references = references_read(unit_arena, unit_diag, program, wanted, 1);

    const char **pairs = ARENA_ARRAY(unit_arena, const char *, references.len);
    for (size_t i = 0; i < references.len; i++) {
        const struct reference *reference = &references.items[i];
        /* The static function has a mangled name. */
        const char *from = program->functions[reference->from].name->text;
        const char *to = reference->name->text;
        pairs[i] = arena_printf(unit_arena, "%s>%s%s ", strcmp(from, "_ZL1sv") == 0 ? "s" : from,
                                strcmp(to, "_ZL1sv") == 0 ? "s" : to, reference->to == NO_INDEX ? "?" : "");
    }
    sort_items(pairs, references.len, sizeof *pairs, compare_texts);
    struct buffer text = buffer_in(unit_arena);
    for (size_t i = 0; i < references.len; i++)
        if ((i == 0 || strcmp(pairs[i - 1], pairs[i]) != 0) && !strstr(pairs[i], "_GLOBAL_OFFSET_TABLE_"))
            buffer_put(&text, pairs[i]);
    return buffer_text(&text);
}

UNIT_TEST(every_encoding_of_relocations_gives_the_same_references)
{
    static const char *const seeds[] = {"x86_64.o",  "crel.o",    "gnu-as.o", "i386.o",
                                        "aarch64.o", "thumbv7.o", "powerpc.o"};
    for (size_t i = 0; i < COUNT_OF(seeds); i++)
        CU_ASSERT_STRING_EQUAL(references_in(seeds[i]), "c>g? f>c f>s s>g? ");
    /* There, a function finds its global offset table from its own address. */
    CU_ASSERT_STRING_EQUAL(references_in("mips64el.o"), "c>c c>g? f>c f>f f>s s>g? ");
}

UNIT_TEST(calls_are_found_in_linked_code)
{
    CU_ASSERT_STRING_EQUAL(references_in("x86_64.linked"), "f>c f>s ");
    CU_ASSERT_STRING_EQUAL(references_in("aarch64.linked"), "f>c f>s ");
}
