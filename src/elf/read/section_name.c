#include "elf/read/section_name.h"

struct known_prefix {
    const char *bare;
    const char *dotted;
    enum section_kind kind;
};

static const struct known_prefix known_prefixes[] = {
    {".text.hot", ".text.hot.", SECTION_HOT},
    {".text.unlikely", ".text.unlikely.", SECTION_UNLIKELY},
    {".text.startup", ".text.startup.", SECTION_STARTUP_OR_EXIT},
    {".text.exit", ".text.exit.", SECTION_STARTUP_OR_EXIT},
    {".text.split", ".text.split.", SECTION_SPLIT},
    {".text.unknown", ".text.unknown.", SECTION_PLAIN},
    {".text.caml", ".text.caml.", SECTION_OCAML},
    {".literal", ".literal.", SECTION_LITERALS},
    /* x86-64's large code model */
    {".ltext.hot", ".ltext.hot.", SECTION_HOT},
    {".ltext.unlikely", ".ltext.unlikely.", SECTION_UNLIKELY},
    {".ltext.startup", ".ltext.startup.", SECTION_STARTUP_OR_EXIT},
    {".ltext", ".ltext.", SECTION_PLAIN},
};

bool is_instruction_set_stem(struct str stem)
{
    static const char *const sets[] = {"avx", "avx2", "avx512", "evex",  "evex512",
                                       "fma", "fma4", "sse2",   "ssse3", "sse4"};
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        if (str_is(str_head(stem, str_find(stem, '.')), sets[i]))
            return true;
    return false;
}

int ocaml_marker(const struct section *section)
{
    if (section->kind != SECTION_OCAML || !str_starts_with(str_of(section->stem), OCAML_MARKER_PREFIX))
        return 0;
    return str_ends_with(str_of(section->stem), "code_begin") ? -1 : str_ends_with(str_of(section->stem), "code_end");
}

/* The function's own copy of `stem`, which spares the memory of a second one; or NULL. */
static const char *function_named(const struct section *section, const struct function *functions, struct str stem)
{
    for (size_t i = 0; i < section->function_count; i++)
        if (str_equal(name_str(functions[i].name), stem))
            return functions[i].name->text;
    return NULL;
}

/* LTO and symbol versioning add suffixes to a symbol, or to its section, and not to the other. */
static bool resembles_a_function(const struct section *section, const struct function *functions, struct str stem)
{
    const struct str base = str_head(stem, str_find(stem, '.'));
    for (size_t i = 0; i < section->function_count; i++) {
        const char *name = functions[i].name->text;
        if (str_equal(base, (struct str){name, strcspn(name, ".@")}))
            return true;
    }
    return str_starts_with(stem, "_Z") || str_starts_with(stem, "_R") || is_instruction_set_stem(stem);
}

static bool starts_with_rank(struct str stem)
{
    return stem.len > RANK_DIGITS + 1 && str_all_digits(str_head(stem, RANK_DIGITS)) && stem.text[RANK_DIGITS] == '.';
}

static size_t find_prefix(struct section *section, struct str name, const struct function *functions)
{
    for (size_t i = 0; i < COUNT_OF(known_prefixes); i++) {
        const struct known_prefix *known = &known_prefixes[i];
        const bool is_bare = str_is(name, known->bare);
        if (is_bare || str_starts_with(name, known->dotted)) {
            section->prefix = is_bare ? known->bare : known->dotted;
            section->kind = known->kind;
            return strlen(section->prefix);
        }
    }
    const bool is_bare = str_is(name, ".text");
    const bool is_plain = is_bare || (str_starts_with(name, ".text.") &&
                                      resembles_a_function(section, functions, str_from(name, strlen(".text."))));
    section->prefix = is_bare ? ".text" : is_plain ? ".text." : "";
    section->kind = is_plain ? SECTION_PLAIN : SECTION_USER;
    return strlen(section->prefix);
}

void parse_section_name(struct arena *arena, struct section *section, const char *name,
                        const struct function *functions)
{
    const struct str whole = str_of(name);
    section->prefix = ".text.";
    section->kind = SECTION_PLAIN;
    section->stem =
        str_starts_with(whole, ".text.") ? function_named(section, functions, str_from(whole, strlen(".text."))) : NULL;
    if (section->stem)
        return;

    size_t prefix_len = find_prefix(section, whole, functions);
    if (section->kind == SECTION_HOT && starts_with_rank(str_from(whole, prefix_len))) {
        prefix_len += RANK_DIGITS + 1;
        section->prefix = arena_strndup(arena, name, prefix_len);
    }
    const struct str stem = str_from(whole, prefix_len);
    section->stem = function_named(section, functions, stem);
    if (!section->stem)
        section->stem = arena_strdup(arena, stem.text);
}

const char *section_name(const struct section *section, struct buffer *scratch)
{
    if (section->renamed_to)
        return section->renamed_to;
    scratch->len = 0;
    buffer_put(scratch, section->prefix);
    buffer_put(scratch, section->stem);
    return buffer_text(scratch);
}
