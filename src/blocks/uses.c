#include "blocks/uses.h"

#include "blocks/pointee.h"
#include "input/relocations.h"

struct use_finder {
    const struct program *program;
    struct function_uses *uses;
};

struct symbol_uses {
    bool is_address_taken;
    bool is_pointed_into;
};

static void note_relocations(struct symbol_uses *uses, const struct machine *machine, const struct elf_view *view,
                             size_t table)
{
    const size_t target = view->sections[table].sh_info;
    if (target >= view->section_count || !(view->sections[target].sh_flags & SHF_ALLOC))
        return;
    const struct relocation_site site = {elf_section_name(view, target), elf_section_bytes(view, target),
                                         elf_is_code(view, target)};
    const bool reveals = reveals_addresses(&site);
    struct relocation_reader reader = relocations_of(view, table);
    for (const struct relocation *relocation; (relocation = next_relocation(&reader));) {
        if (relocation->symbol >= view->symbol_count)
            continue;
        const struct pointee pointee =
            pointee_of(machine, &site, relocation->offset, relocation->type, relocation->addend);
        struct symbol_uses *use = &uses[relocation->symbol];
        use->is_address_taken |= reveals && pointee.use == USE_ADDRESS;
        use->is_pointed_into |= pointee.use != USE_NONE && (pointee.distance || pointee.use == USE_ACCESS);
    }
}

static void credit_definitions(const struct use_finder *finder, const struct elf_view *view,
                               const struct symbol_uses *uses)
{
    for (size_t i = 1; i < view->symbol_count; i++) {
        struct elf_symbol symbol;
        if (!(uses[i].is_address_taken || uses[i].is_pointed_into) || !elf_get_symbol(view, i, &symbol) ||
            symbol.binding == STB_LOCAL)
            continue;
        const struct symbol_name *name = name_find(finder->program->names, str_of(symbol.name));
        if (!name || name->definition == NO_INDEX)
            continue;
        if (uses[i].is_address_taken)
            finder->uses[name->definition].is_address_taken = true;
        if (uses[i].is_pointed_into)
            finder->uses[name->definition].is_pointed_into = true;
    }
}

static bool read_uses(void *context, const struct task *task)
{
    const struct use_finder *finder = context;
    const struct object *object = &finder->program->objects[task->index];
    struct arena *scratch = arena_new();
    struct elf_view view;
    if (is_elf(object->bytes) && elf_view_open(&view, scratch, task->diag, object->label, object->bytes)) {
        const struct machine *machine = machine_for(view.header.e_machine, view.is_64);
        struct symbol_uses *uses = ARENA_ARRAY(scratch, struct symbol_uses, view.symbol_count);
        for (size_t i = 1; machine && i < view.section_count; i++)
            if (is_relocation_section(&view, i))
                note_relocations(uses, machine, &view, i);
        credit_definitions(finder, &view, uses);
    }
    arena_free(scratch);
    return true;
}

const struct function_uses *find_uses(struct arena *arena, struct diag *diag, const struct program *program,
                                      size_t jobs)
{
    struct use_finder finder = {program, ARENA_ARRAY(arena, struct function_uses, program->function_count)};
    for_each_object(arena, diag, jobs, program->objects, program->object_count, read_uses, &finder);
    return finder.uses;
}
