/* A first pass lists the global names that the code uses, and a second looks for them in every object. */
#include "elf/read/constants.h"

#include "base/parallel.h"
#include "base/str_map.h"
#include "elf/read/elf_view.h"
#include "elf/read/relocations.h"

struct object_uses {
    struct string_vec names;
    struct index_vec sections;
    struct string_vec variables; /* the global ones that it defines */
};

struct constant_search {
    const struct program *program;
    const bool *is_wanted;
    struct object_uses *uses;
    struct str_map names;
    struct str_map variables;
    struct constant_sections *found;
};

bool is_gathered_constant(const char *name)
{
    return strcmp(name, GATHERED_CONSTANTS) == 0 || strcmp(name, GATHERED_RELRO_BY_START) == 0 ||
           strcmp(name, GATHERED_RELRO_BY_END) == 0;
}

static bool holds_own_relro(const struct elf_view *view, size_t index)
{
    const GElf_Shdr *header = &view->sections[index];
    const struct str name = str_of(elf_section_name(view, index));
    return header->sh_type == SHT_PROGBITS && (header->sh_flags & ~(uint64_t)SHF_GROUP) == (SHF_ALLOC | SHF_WRITE) &&
           str_starts_with(name, ".data.rel.ro.") && !str_is(name, ".data.rel.ro.local");
}

static bool holds_own_constant(const struct elf_view *view, size_t index)
{
    const GElf_Shdr *header = &view->sections[index];
    const struct str name = str_of(elf_section_name(view, index));
    return header->sh_type == SHT_PROGBITS && (header->sh_flags & ~(uint64_t)SHF_GROUP) == SHF_ALLOC &&
           (str_starts_with(name, ".rodata.") || str_is(name, GATHERED_CONSTANTS));
}

static void list_uses(struct object_uses *uses, struct arena *arena, const struct elf_view *view, size_t table,
                      bool *is_seen)
{
    struct relocation_reader reader = relocations_of(view, table);
    for (const struct relocation *relocation; (relocation = next_relocation(&reader));) {
        struct elf_symbol symbol;
        if (!elf_get_symbol(view, relocation->symbol, &symbol) || is_seen[relocation->symbol] ||
            elf_is_code(view, symbol.section))
            continue;
        is_seen[relocation->symbol] = true;
        if (symbol.binding == STB_LOCAL)
            VEC_PUSH(arena, uses->sections, symbol.section);
        else
            VEC_PUSH(arena, uses->names, arena_strdup(arena, symbol.name));
    }
}

static void list_variables(struct object_uses *uses, struct arena *arena, const struct elf_view *view)
{
    struct elf_symbol symbol;
    for (size_t i = 1; i < view->symbol_count; i++)
        if (elf_get_symbol(view, i, &symbol) && symbol.binding != STB_LOCAL && symbol.type == STT_OBJECT &&
            !symbol.is_undefined)
            VEC_PUSH(arena, uses->variables, arena_strdup(arena, symbol.name));
}

static bool read_uses(void *context, const struct task *task)
{
    const struct constant_search *search = context;
    const struct object *object = &search->program->objects[task->index];
    struct arena *scratch = arena_new();
    struct elf_view view;
    if (!object->is_linked && object->lto != LTO_ONLY &&
        elf_view_open(&view, scratch, task->diag, object->label, object->bytes)) {
        list_variables(&search->uses[task->index], task->arena, &view);
        bool *is_read = ARENA_ARRAY(scratch, bool, view.section_count);
        bool *is_seen = ARENA_ARRAY(scratch, bool, view.symbol_count);
        for (size_t i = object->first_section; i < object->first_section + object->section_count; i++)
            is_read[search->program->sections[i].elf_index] = search->is_wanted[i];
        for (size_t i = 1; i < view.section_count; i++)
            if (is_relocation_section(&view, i) && view.sections[i].sh_info < view.section_count &&
                is_read[view.sections[i].sh_info])
                list_uses(&search->uses[task->index], task->arena, &view, i, is_seen);
    }
    arena_free(scratch);
    return true;
}

static bool refers_outside(const struct constant_search *search, const struct elf_view *view, size_t table)
{
    struct relocation_reader reader = relocations_of(view, table);
    for (const struct relocation *relocation; (relocation = next_relocation(&reader));) {
        struct elf_symbol symbol;
        if (!elf_get_symbol(view, relocation->symbol, &symbol) || !symbol.is_undefined)
            continue;
        const struct symbol_name *name = name_find(search->program->names, str_of(symbol.name));
        if (name && name->definition == NO_INDEX && !str_map_has(&search->variables, name_str(name)))
            return true;
    }
    return false;
}

static void list_sections(const struct constant_search *search, const struct task *task, struct arena *scratch,
                          const struct elf_view *view)
{
    const struct index_vec *own = &search->uses[task->index].sections;
    bool *is_used = ARENA_ARRAY(scratch, bool, view->section_count);
    const char **symbols = ARENA_ARRAY(scratch, const char *, view->section_count);
    for (size_t i = 0; i < own->len; i++)
        is_used[own->items[i]] = true;
    struct elf_symbol symbol;
    for (size_t i = 1; i < view->symbol_count; i++) {
        if (!elf_get_symbol(view, i, &symbol) || symbol.type != STT_OBJECT)
            continue;
        symbols[symbol.section] = symbol.name;
        is_used[symbol.section] |= symbol.binding != STB_LOCAL && str_map_has(&search->names, str_of(symbol.name));
    }
    for (size_t i = 1; i < view->section_count; i++) {
        const size_t target = view->sections[i].sh_info;
        if (is_relocation_section(view, i) && target < view->section_count && holds_own_relro(view, target))
            is_used[target] = is_used[target] || refers_outside(search, view, i);
    }
    /* A section whose name is its group's signature must keep that name. */
    for (size_t i = 1; i < view->section_count; i++)
        if (view->sections[i].sh_type == SHT_GROUP && elf_get_symbol(view, view->sections[i].sh_info, &symbol) &&
            symbol.type == STT_SECTION)
            is_used[symbol.section] = false;
    for (uint32_t i = 1; i < view->section_count; i++)
        if (is_used[i] && (holds_own_constant(view, i) || holds_own_relro(view, i)))
            VEC_PUSH(task->arena, search->found[task->index],
                     (struct constant_section){i, arena_strdup(task->arena, elf_section_name(view, i)),
                                               symbols[i] ? arena_strdup(task->arena, symbols[i]) : NULL,
                                               holds_own_relro(view, i)});
}

static bool read_sections(void *context, const struct task *task)
{
    const struct constant_search *search = context;
    const struct object *object = &search->program->objects[task->index];
    struct arena *scratch = arena_new();
    struct elf_view view;
    if (!object->is_linked && object->lto != LTO_ONLY &&
        elf_view_open(&view, scratch, task->diag, object->label, object->bytes))
        list_sections(search, task, scratch, &view);
    arena_free(scratch);
    return true;
}

static void add_names(struct str_map *set, const struct string_vec *names)
{
    for (size_t i = 0; i < names->len; i++)
        str_map_set(set, str_of(names->items[i]), 0);
}

const struct constant_sections *find_constants(struct arena *arena, struct diag *diag, const struct program *program,
                                               const bool *is_wanted, size_t jobs)
{
    struct arena *scratch = arena_new();
    struct constant_search search = {program,
                                     is_wanted,
                                     ARENA_ARRAY(scratch, struct object_uses, program->object_count),
                                     str_map_in(scratch),
                                     str_map_in(scratch),
                                     ARENA_ARRAY(arena, struct constant_sections, program->object_count)};
    for_each_object(scratch, diag, jobs, program->objects, program->object_count, read_uses, &search);
    for (size_t i = 0; i < program->object_count; i++) {
        add_names(&search.names, &search.uses[i].names);
        add_names(&search.variables, &search.uses[i].variables);
    }
    for_each_object(arena, diag, jobs, program->objects, program->object_count, read_sections, &search);
    arena_free(scratch);
    return search.found;
}
