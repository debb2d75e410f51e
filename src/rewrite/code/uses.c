#include "rewrite/code/uses.h"

#include "base/str_map.h"
#include "elf/read/producer.h"
#include "elf/read/relocations.h"
#include "rewrite/code/pointee.h"

struct alias {
    const char *target;
    uint32_t previous; /* of the same name, or NO_INDEX */
};

struct use_finder {
    const struct program *program;
    atomic_uchar *exposures;
    bool looks_at_flags;
    struct str_map last_alias;
    VEC(struct alias) aliases;
};

static void add_alias(struct use_finder *finder, struct str name, const char *target)
{
    VEC_PUSH(finder->last_alias.arena, finder->aliases, (struct alias){target, str_map_get(&finder->last_alias, name)});
    str_map_set(&finder->last_alias, name, (uint32_t)finder->aliases.len - 1);
}

/* `*steps_left` ends the search where aliases form a circle. */
static void credit_through(const struct use_finder *finder, struct str text, unsigned exposure, size_t *steps_left)
{
    const struct symbol_name *name = name_find(finder->program->names, text);
    if (name && name->definition != NO_INDEX && (exposure & ~(unsigned)finder->exposures[name->definition]))
        finder->exposures[name->definition] |= (uint8_t)exposure;
    for (uint32_t i = finder->aliases.len ? str_map_get(&finder->last_alias, text) : NO_INDEX;
         i != NO_INDEX && *steps_left; i = finder->aliases.items[i].previous) {
        --*steps_left;
        credit_through(finder, str_of(finder->aliases.items[i].target), exposure, steps_left);
    }
}

static void credit(const struct use_finder *finder, const char *name, unsigned exposure)
{
    enum { MAX_ALIAS_STEPS = 64 };
    credit_through(finder, str_of(name), exposure, &(size_t){MAX_ALIAS_STEPS});
}

/* Whether the code from `offset` on soon reads a flag that it has not set. A relocated jump leads no further. */
static bool reads_flags(const struct machine *machine, struct bytes code, uint64_t offset, unsigned unset)
{
    enum { WINDOW = 32 };
    struct instruction instruction;
    for (unsigned i = 0; i < WINDOW && unset && offset < code.len; i++) {
        if (!machine->decode(bytes_part(code, offset, code.len - offset), &instruction))
            return false;
        if (instruction.flags_read & unset)
            return true;
        const bool jumps = instruction.flow == FLOW_JUMP && instruction.use == USE_JUMP &&
                           (uint32_t)instruction.distance > instruction.length;
        if (instruction.flow != FLOW_NEXT && instruction.flow != FLOW_CONDITIONAL && !jumps)
            return false;
        unset &= ~(unsigned)instruction.flags_set;
        offset += jumps ? (uint64_t)(int64_t)instruction.distance : instruction.length;
    }
    return false;
}

static void note_relocations(const struct use_finder *finder, uint8_t *exposures, const struct machine *machine,
                             const struct elf_view *view, size_t table, unsigned flags)
{
    const size_t target = view->sections[table].sh_info;
    if (target >= view->section_count || !(view->sections[target].sh_flags & SHF_ALLOC))
        return;
    const struct relocation_site site = {elf_section_name(view, target), elf_section_bytes(view, target),
                                         elf_is_code(view, target)};
    const unsigned by_address = reveals_addresses(&site) ? EXPOSURE_ADDRESS : EXPOSURE_SEEN;
    struct relocation_reader reader = relocations_of(view, table);
    for (const struct relocation *relocation; (relocation = next_relocation(&reader));) {
        if (relocation->symbol >= view->symbol_count)
            continue;
        const struct pointee pointee =
            pointee_of(machine, &site, relocation->offset, relocation->type, relocation->addend);
        unsigned exposure = pointee.use == USE_ADDRESS ? by_address : 0;
        if (pointee.use != USE_NONE && (pointee.distance || pointee.use == USE_ACCESS))
            exposure |=
                site.is_code && may_be_in_type_prefix(pointee.distance) ? EXPOSURE_TYPE_READ : EXPOSURE_POINTED_INTO;
        if (finder->looks_at_flags && site.is_code && (pointee.use == USE_CALL || pointee.names_slot) &&
            reads_flags(machine, site.contents, relocation->offset + machine->relocation_type(relocation->type).size,
                        flags))
            exposure |= EXPOSURE_GIVES_FLAGS;
        exposures[relocation->symbol] |= (uint8_t)exposure;
    }
}

static void credit_definitions(const struct use_finder *finder, const struct machine *machine,
                               const struct elf_view *view, const uint8_t *exposures, unsigned flags)
{
    for (size_t i = 1; i < view->symbol_count; i++) {
        struct elf_symbol symbol;
        if (!(exposures[i] || finder->looks_at_flags) || !elf_get_symbol(view, i, &symbol) ||
            symbol.binding == STB_LOCAL)
            continue;
        const bool takes_flags = finder->looks_at_flags && elf_is_code(view, symbol.section) &&
                                 reads_flags(machine, elf_section_bytes(view, symbol.section), symbol.value, flags);
        if (exposures[i] || takes_flags)
            credit(finder, symbol.name, exposures[i] | (takes_flags ? EXPOSURE_TAKES_FLAGS : 0U));
    }
}

static bool read_uses(void *context, const struct task *task)
{
    const struct use_finder *finder = context;
    const struct object *object = &finder->program->objects[task->index];
    struct arena *scratch = arena_new();
    struct elf_view view;
    const struct machine *machine =
        is_elf(object->bytes) && elf_view_open(&view, scratch, task->diag, object->label, object->bytes)
            ? machine_for(view.header.e_machine, view.is_64)
            : NULL;
    if (machine) {
        /* What compiled code does with the scratch register shows when it is instrumented. */
        const unsigned flags = finder->looks_at_flags && producer_of(&view) ? CONDITION_FLAGS : ALL_FLAGS;
        uint8_t *exposures = ARENA_ARRAY(scratch, uint8_t, view.symbol_count);
        for (size_t i = 1; i < view.section_count; i++)
            if (is_relocation_section(&view, i))
                note_relocations(finder, exposures, machine, &view, i, flags);
        credit_definitions(finder, machine, &view, exposures, flags);
    }
    arena_free(scratch);
    return true;
}

atomic_uchar *find_uses(struct arena *arena, struct diag *diag, const struct program *program,
                        struct outside_uses outside, bool looks_at_flags, size_t jobs)
{
    struct use_finder finder = {.program = program,
                                .exposures = ARENA_ARRAY(arena, atomic_uchar, program->function_count),
                                .looks_at_flags = looks_at_flags,
                                .last_alias = str_map_in(arena)};
    for (const struct function *function = program->functions; function < program->functions + program->function_count;
         function++) {
        const size_t version = function->has_suffix ? find_text(name_str(function->name), "@@") : SIZE_MAX;
        if (function->has_suffix && version < function->name->len)
            add_alias(&finder, str_head(name_str(function->name), version), function->name->text);
    }
    for (size_t i = 0; i < outside.len; i++)
        if (outside.items[i].alias)
            add_alias(&finder, str_of(outside.items[i].alias), outside.items[i].name);
    for (size_t i = 0; i < outside.len; i++)
        credit(&finder, outside.items[i].name, outside.items[i].exposure);
    for_each_object(arena, diag, jobs, program->objects, program->object_count, read_uses, &finder);
    return finder.exposures;
}
