#include "elf/dwarf/scopes.h"

#include "elf/dwarf/ranges.h"
#include "elf/dwarf/skim.h"

struct scope_walk {
    struct session *session;
    struct declarations *known;
    enum scope_detail detail;
    const uint64_t *addresses;
    size_t count;
    const struct inline_scope **innermost;
    size_t unfound;
    bool has_plain_names; /* the language does not mangle them */
    struct range_vec ranges;
};

/* Makes a scope if walk->ranges hold any of the addresses that so far belong to `parent`, and moves them to it. */
static struct inline_scope *claim_addresses(struct scope_walk *walk, const struct inline_scope *parent)
{
    struct inline_scope *scope = NULL;
    for (size_t r = 0; r < walk->ranges.len; r++) {
        const struct range range = walk->ranges.items[r];
        if (!parent && range.start == 0 && range.end != walk->session->sections->size_at_zero)
            continue;
        for (size_t i = count_below(walk->addresses, walk->count, range.start);
             i < walk->count && walk->addresses[i] < range.end; i++) {
            if (walk->innermost[i] != parent)
                continue;
            if (!scope)
                scope = ARENA_NEW(walk->session->arena, struct inline_scope);
            walk->innermost[i] = scope;
            walk->unfound -= !parent;
        }
    }
    return scope;
}

/* For a function, or for a copy that is inlined into `parent`. NULL if it holds none of the addresses. */
static struct inline_scope *enter_scope(struct scope_walk *walk, const struct skimmed_entry *entry,
                                        const struct inline_scope *parent)
{
    struct session *session = walk->session;
    Dwarf_Die die = entry->has_code ? die_at(session, entry->offset) : NULL;
    if (!die)
        return NULL;
    read_ranges(session, die, &walk->ranges);
    struct inline_scope *scope = claim_addresses(walk, parent);
    if (scope)
        *scope = (struct inline_scope){
            .parent = parent,
            .declaration = entry->tag == DW_TAG_lexical_block
                               ? parent->declaration
                               : declaration_at(walk->known, parent ? entry->origin : entry->offset),
            .entry = entry->offset,
            .is_block = entry->tag == DW_TAG_lexical_block,
            .call_file = parent ? die_number(session, die, DW_AT_call_file) : 0,
            .call_line = parent ? die_number(session, die, DW_AT_call_line) : 0,
            .call_discriminator = parent ? die_number(session, die, DW_AT_GNU_discriminator) : 0};
    dwarf_dealloc_die(die);
    return scope;
}

static void note_inlined_name(const struct scope_walk *walk, const struct skimmed_entry *entry,
                              struct inline_scope *function)
{
    const struct declaration declaration = declaration_at(walk->known, entry->origin);
    if (declaration.name)
        VEC_PUSH(walk->session->arena, function->inlined, declaration.name);
    function->lacks_linkage_names |= !declaration.name || !(declaration.has_linkage_name || walk->has_plain_names);
}

/* The scope that the entry's children lie in, or NULL if that is of no interest. */
static struct inline_scope *visit(struct scope_walk *walk, const struct skimmed_entry *entry,
                                  struct inline_scope *parent)
{
    if (entry->tag == DW_TAG_subprogram) {
        struct inline_scope *function = enter_scope(walk, entry, NULL);
        return walk->detail == FUNCTIONS_ONLY ? NULL : function;
    }
    if (parent && walk->detail == WITH_BLOCKS && entry->tag == DW_TAG_lexical_block && entry->has_code)
        return enter_scope(walk, entry, parent);
    if (entry->tag != DW_TAG_inlined_subroutine || !parent)
        return parent;
    if (walk->detail >= WITH_INLINED_SCOPES)
        return enter_scope(walk, entry, parent);
    note_inlined_name(walk, entry, parent);
    return parent;
}

static bool is_c(uint32_t language)
{
    enum { LANGUAGE_C17 = 0x2c, LANGUAGE_C23 = 0x3e };
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 || language == DW_LANG_C11 ||
           language == LANGUAGE_C17 || language == LANGUAGE_C23;
}

void find_scopes(struct declarations *known, enum scope_detail detail, const uint64_t *addresses, size_t count,
                 const struct inline_scope **innermost)
{
    struct session *session = known->session;
    struct scope_walk walk = {session, known, detail, addresses, count, innermost, .unfound = count};
    walk.has_plain_names = is_c(die_number(session, session->unit, DW_AT_language));
    struct arena *scratch = arena_new();
    struct skimmer *skimmer = skim_unit(scratch, session);
    struct inline_scope **parents = ARENA_ARRAY(scratch, struct inline_scope *, MAX_ENTRY_DEPTH + 1); /* by depth */
    for (struct skimmed_entry entry; next_entry(skimmer, &entry) && (walk.unfound || entry.depth > 1);)
        parents[entry.depth + 1] = visit(&walk, &entry, parents[entry.depth]);
    arena_free(scratch);
}
