#include "dwarf/scopes.h"

#include "dwarf/ranges.h"

enum { MAX_DEPTH = 1024 };

struct walk {
    struct session *session;
    struct declarations *known;
    enum scope_detail detail;
    const uint64_t *addresses;
    size_t count;
    const struct scope **innermost;
    size_t unfound;
    bool is_thorough;
    bool has_plain_names; /* the language does not mangle them */
    struct range_vec ranges;
};

static Dwarf_Die descend(struct session *session, Dwarf_Die die, unsigned depth)
{
    if (depth < MAX_DEPTH)
        return first_child(session, die);
    session_fail(session, "its entries are nested too deeply");
    return NULL;
}

/* Makes a scope for `die` if it holds any of the addresses that so far belong to `parent`, and moves them to it. */
static struct scope *claim(struct walk *walk, Dwarf_Die die, const struct scope *parent)
{
    struct session *session = walk->session;
    struct scope *scope = NULL;
    read_ranges(session, die, &walk->ranges);
    for (size_t r = 0; r < walk->ranges.len; r++) {
        const struct range range = walk->ranges.items[r];
        if (!parent && range.start == 0 && range.end != session->sections->size_at_zero)
            continue;
        for (size_t i = count_below(walk->addresses, walk->count, range.start);
             i < walk->count && walk->addresses[i] < range.end; i++) {
            if (walk->innermost[i] != parent)
                continue;
            if (!scope)
                scope = ARENA_NEW(session->arena, struct scope);
            walk->innermost[i] = scope;
            walk->unfound -= !parent;
        }
    }
    if (scope)
        *scope = (struct scope){.parent = parent, .declaration = declaration_of(walk->known, die)};
    return scope;
}

/* The scope to search the copy's children for, or NULL to skip them. */
static struct scope *enter_copy(struct walk *walk, Dwarf_Die die, struct scope *parent)
{
    if (walk->detail == WITH_INLINED_NAMES) {
        const struct declaration declaration = declaration_of(walk->known, die);
        if (declaration.name)
            VEC_PUSH(walk->session->arena, parent->inlined, declaration.name);
        parent->lacks_linkage_names |= !declaration.name || !(declaration.has_linkage_name || walk->has_plain_names);
        return parent;
    }
    struct scope *scope = claim(walk, die, parent);
    if (scope) {
        scope->call_line = die_number(walk->session, die, DW_AT_call_line);
        scope->call_discriminator = die_number(walk->session, die, DW_AT_GNU_discriminator);
    }
    return scope;
}

static bool is_block(Dwarf_Half tag)
{
    return tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

static void find_copies(struct walk *walk, Dwarf_Die parent, struct scope *scope, unsigned depth)
{
    struct session *session = walk->session;
    for (Dwarf_Die die = descend(session, parent, depth); die; die = next_sibling(session, die)) {
        const Dwarf_Half tag = die_tag(session, die);
        struct scope *inner = is_block(tag) ? scope : NULL;
        if (tag == DW_TAG_inlined_subroutine)
            inner = enter_copy(walk, die, scope);
        if (inner)
            find_copies(walk, die, inner, depth + 1);
    }
}

static void find_functions(struct walk *walk, Dwarf_Die parent, unsigned depth)
{
    struct session *session = walk->session;
    for (Dwarf_Die die = descend(session, parent, depth); die; die = next_sibling(session, die)) {
        const Dwarf_Half tag = die_tag(session, die);
        struct scope *scope = tag == DW_TAG_subprogram ? claim(walk, die, NULL) : NULL;
        if (scope && walk->detail != FUNCTIONS_ONLY)
            find_copies(walk, die, scope, depth + 1);
        if (walk->unfound && (walk->is_thorough || tag == DW_TAG_namespace || tag == DW_TAG_module))
            find_functions(walk, die, depth + 1);
        if (!walk->unfound) {
            dwarf_dealloc_die(die);
            return;
        }
    }
}

static bool is_c(uint32_t language)
{
    enum { LANGUAGE_C17 = 0x2c, LANGUAGE_C23 = 0x3e };
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 || language == DW_LANG_C11 ||
           language == LANGUAGE_C17 || language == LANGUAGE_C23;
}

void find_scopes(struct declarations *known, enum scope_detail detail, const uint64_t *addresses, size_t count,
                 const struct scope **innermost)
{
    struct session *session = known->session;
    struct walk walk = {session, known, detail, addresses, count, innermost, .unfound = count};
    walk.has_plain_names = is_c(die_number(session, session->unit, DW_AT_language));
    find_functions(&walk, session->unit, 0);
    /* Few functions lie inside types or other functions, and most entries do, so those are searched only at need. */
    walk.is_thorough = true;
    if (walk.unfound)
        find_functions(&walk, session->unit, 0);
}

static void list_names_under(struct session *session, Dwarf_Die parent, struct string_vec *names, unsigned depth)
{
    static const Dwarf_Half attributes[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    for (Dwarf_Die die = descend(session, parent, depth); die; die = next_sibling(session, die)) {
        const Dwarf_Half tag = die_tag(session, die);
        const char *name = NULL;
        for (size_t i = 0; tag == DW_TAG_subprogram && !name && i < COUNT_OF(attributes); i++)
            name = die_text(session, die, attributes[i]);
        if (name)
            VEC_PUSH(session->arena, *names, name);
        if (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_enumeration_type)
            list_names_under(session, die, names, depth + 1);
    }
}

void list_function_names(struct session *session, struct string_vec *names)
{
    list_names_under(session, session->unit, names, 0);
}
