#include "elf/dwarf/declarations.h"

/* Real chains have up to four links: a copy, a clone, the abstract instance and the declaration in a class. */
enum { MAX_CHAIN = 16 };

struct declarations declarations_in(struct session *session)
{
    return (struct declarations){
        .session = session, .index_by_offset = map_in(session->arena), .files_by_unit = map_in(session->arena)};
}

static Dwarf_Off unit_offset(struct session *session, Dwarf_Die die)
{
    Dwarf_Off offset = 0;
    return succeeded(session, dwarf_CU_dieoffset_given_die(die, &offset, &session->error)) ? offset : 0;
}

static void override(struct declaration *declaration, struct session *session, Dwarf_Die die)
{
    const char *name = die_text(session, die, DW_AT_linkage_name);
    if (!name)
        name = die_text(session, die, DW_AT_MIPS_linkage_name);
    declaration->has_linkage_name |= name != NULL;
    if (!declaration->has_linkage_name)
        name = die_text(session, die, DW_AT_name);
    if (name)
        declaration->name = name;
    const uint32_t line = die_number(session, die, DW_AT_decl_line);
    if (line)
        declaration->line = line;
    if (die_has(session, die, DW_AT_decl_file)) {
        declaration->file = die_number(session, die, DW_AT_decl_file);
        declaration->file_unit = unit_offset(session, die);
    }
}

static struct declaration follow_chain(struct declarations *known, Dwarf_Off offset, unsigned depth)
{
    struct session *session = known->session;
    const uint32_t index = map_get(&known->index_by_offset, offset);
    if (index != NO_INDEX)
        return known->items.items[index];
    const size_t failures = session->failures;
    Dwarf_Die die = depth < MAX_CHAIN ? die_at(session, offset) : NULL;
    if (!die)
        return (struct declaration){0};
    const Dwarf_Off origin = die_reference(session, die, DW_AT_abstract_origin);
    struct declaration declaration =
        follow_chain(known, origin ? origin : die_reference(session, die, DW_AT_specification), depth + 1);
    override(&declaration, session, die);
    dwarf_dealloc_die(die);
    /* Each unit must meet a failure for itself, whichever thread reads it. */
    if (session->failures == failures) {
        map_set(&known->index_by_offset, offset, (uint32_t)known->items.len);
        VEC_PUSH(session->arena, known->items, declaration);
    }
    return declaration;
}

struct declaration declaration_at(struct declarations *known, Dwarf_Off offset)
{
    return follow_chain(known, offset, 0);
}

const char *file_name(struct declarations *known, Dwarf_Off unit, uint32_t file)
{
    const uint32_t index = map_intern(&known->files_by_unit, unit, (uint32_t)known->files.len);
    if (index == known->files.len) {
        Dwarf_Die die = die_at(known->session, unit);
        VEC_PUSH(known->session->arena, known->files,
                 die ? read_file_list(known->session, die) : (struct file_list){0});
        if (die)
            dwarf_dealloc_die(die);
    }
    return path_of_file(&known->files.items[index], known->session->arena, file);
}
