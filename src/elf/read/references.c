#include "elf/read/references.h"

#include "arch/arch.h"
#include "arch/machine.h"
#include "base/map.h"
#include "elf/read/relocations.h"

struct reference_vec {
    VEC_FIELDS(struct reference);
};

struct reference_search {
    const struct program *program;
    const bool *wanted;
    struct reference_vec *found; /* by object */
};

struct object_scan {
    const struct program *program;
    const struct object *object;
    struct elf_view view;
    struct arena *arena;
    struct reference_vec *found;
    const struct symbol_name **names; /* by symbol, once looked up */
    const uint32_t *sections;         /* the program's, by ELF index */
    bool finds_calls;
};

uint32_t function_at(const struct program *program, uint32_t section, uint64_t offset)
{
    const uint32_t first = program->sections[section].first_function;
    size_t after = first;
    BISECT(after, after + program->sections[section].function_count, program->functions[after].offset <= offset);
    if (after == first)
        return NO_INDEX;
    uint32_t found = (uint32_t)after - 1;
    while (found > first && program->functions[found - 1].offset == program->functions[found].offset)
        found--;
    return found;
}

static int compare_to_elf_index(const void *index, const void *section)
{
    return COMPARE(*(const uint32_t *)index, ((const struct section *)section)->elf_index);
}

uint32_t section_by_index(const struct program *program, const struct object *object, uint32_t elf_index)
{
    const struct section *found = bsearch(&elf_index, program->sections + object->first_section, object->section_count,
                                          sizeof *found, compare_to_elf_index);
    return found ? (uint32_t)(found - program->sections) : NO_INDEX;
}

/* Assemblers refer to a static function as its section plus an offset. */
static uint32_t local_target(const struct object_scan *search, const struct section *from,
                             const struct relocation *relocation, const struct elf_symbol *symbol)
{
    const uint32_t section = search->sections[symbol->section];
    if (section == NO_INDEX)
        return NO_INDEX;
    uint64_t offset = symbol->value;
    if (symbol->type == STT_SECTION) {
        const struct bytes code = elf_section_bytes(&search->view, from->elf_index);
        const struct arch *arch = arch_for(search->object->machine);
        uint64_t addend = relocation->addend;
        if (arch->keeps_addends_in_code && bytes_contain(code, relocation->offset, 4))
            addend = (uint64_t)(int32_t)load_uint(code.data + relocation->offset, 4, LITTLE_ENDIAN_ORDER);
        offset += addend + arch->relative_bias;
    }
    return function_at(search->program, section, offset < search->program->sections[section].size ? offset : 0);
}

/* A machine may call a static function by the relocation that it also uses for data. */
static bool is_call(const struct object_scan *search, uint32_t section, const struct relocation *relocation)
{
    const struct machine *machine = machine_for(search->object->machine, true);
    if (!search->finds_calls || !machine || relocation->type != machine->relative_relocation)
        return search->finds_calls && relocation_fact(arch_for(search->object->machine), relocation->type).is_call;
    const struct bytes code = elf_section_bytes(&search->view, search->program->sections[section].elf_index);
    const enum address_use use = machine->use_of_relocation(code, relocation->offset, relocation->type).use;
    return use == USE_CALL || use == USE_JUMP;
}

static void read_relocations(const struct object_scan *search, uint32_t section, size_t table)
{
    const struct program *program = search->program;
    struct relocation_reader reader = relocations_of(&search->view, table);
    for (const struct relocation *relocation; (relocation = next_relocation(&reader));) {
        struct elf_symbol symbol;
        if (!elf_get_symbol(&search->view, relocation->symbol, &symbol) ||
            !(symbol.is_undefined || elf_is_code(&search->view, symbol.section)))
            continue;
        struct reference reference = {.from = function_at(program, section, relocation->offset),
                                      .offset = relocation->offset,
                                      .is_call = is_call(search, section, relocation)};
        if (symbol.binding == STB_LOCAL) {
            reference.to = local_target(search, &program->sections[section], relocation, &symbol);
            reference.name = reference.to == NO_INDEX ? NULL : program->functions[reference.to].name;
        } else {
            if (!search->names[relocation->symbol])
                search->names[relocation->symbol] = name_find(program->names, str_of(symbol.name));
            reference.name = search->names[relocation->symbol];
            reference.to = reference.name ? reference.name->definition : NO_INDEX;
        }
        /* A function's own labels, which RISC-V relocates too, are not references to it. */
        const bool is_own_label = reference.to == reference.from && symbol.type != STT_FUNC;
        if (reference.name && reference.from != NO_INDEX && !is_own_label)
            VEC_PUSH(search->arena, *search->found, reference);
    }
}

static void search_relocatable(struct object_scan *search, struct arena *scratch, const bool *wanted)
{
    search->names = ARENA_ARRAY(scratch, const struct symbol_name *, search->view.symbol_count);
    uint32_t *sections = new_index_array(scratch, search->view.section_count);
    for (uint32_t i = 0; i < search->object->section_count; i++)
        sections[search->program->sections[search->object->first_section + i].elf_index] =
            search->object->first_section + i;
    search->sections = sections;
    for (size_t i = 1; i < search->view.section_count; i++) {
        if (!is_relocation_section(&search->view, i) || search->view.sections[i].sh_info >= search->view.section_count)
            continue;
        const uint32_t section = sections[search->view.sections[i].sh_info];
        if (section != NO_INDEX && (!wanted || wanted[section]))
            read_relocations(search, section, i);
    }
}

/* No disassembly is needed: other bytes almost never happen to spell a branch to a function's exact start. */
static void search_linked(const struct object_scan *search, struct arena *scratch, const bool *wanted)
{
    const struct object *object = search->object;
    if (!arch_for(object->machine)->branches)
        return;
    const struct section *sections = search->program->sections;
    const uint32_t end = object->first_section + object->section_count;
    struct map function_by_address = map_in(scratch);
    map_reserve(&function_by_address, object->section_count);
    for (uint32_t i = object->first_section; i < end; i++)
        map_intern(&function_by_address, sections[i].address, sections[i].first_function);

    for (uint32_t i = object->first_section; i < end; i++) {
        const struct bytes output = elf_section_bytes(&search->view, sections[i].elf_index);
        const uint64_t start = sections[i].address - search->view.sections[sections[i].elf_index].sh_addr;
        if ((wanted && !wanted[i]) || !bytes_contain(output, start, sections[i].size))
            continue;
        const struct bytes code = bytes_part(output, start, sections[i].size);
        struct direct_branch branch;
        for (size_t from = 0; find_direct_branch(arch_for(object->machine), code, from, &branch);
             from = branch.offset + 1) {
            const uint32_t to = map_get(&function_by_address, sections[i].address + branch.offset + branch.distance);
            if (to != NO_INDEX)
                VEC_PUSH(search->arena, *search->found,
                         (struct reference){sections[i].first_function, to, branch.offset,
                                            search->program->functions[to].name});
        }
    }
}

static bool search_object(void *context, const struct task *task)
{
    const struct reference_search *all = context;
    const struct object *object = &all->program->objects[task->index];
    if (!object->section_count ||
        (all->wanted && !memchr(all->wanted + object->first_section, true, object->section_count)))
        return true;
    struct object_scan search = {.program = all->program,
                                 .object = object,
                                 .arena = task->arena,
                                 .found = &all->found[task->index],
                                 .finds_calls = !all->wanted};
    struct arena *scratch = arena_new();
    const bool opened = elf_view_open(&search.view, scratch, task->diag, object->label, object->bytes);
    if (opened && object->is_linked)
        search_linked(&search, scratch, all->wanted);
    else if (opened)
        search_relocatable(&search, scratch, all->wanted);
    arena_free(scratch);
    return opened;
}

struct references references_read(struct arena *arena, struct diag *diag, const struct program *program,
                                  const bool *wanted, size_t jobs)
{
    struct arena *scratch = arena_new();
    struct reference_search search = {program, wanted,
                                      ARENA_ARRAY(scratch, struct reference_vec, program->object_count)};
    for_each_object(scratch, diag, jobs, program->objects, program->object_count, search_object, &search);

    size_t len = 0;
    for (size_t i = 0; i < program->object_count; i++)
        len += search.found[i].len;
    struct reference *items = ARENA_ARRAY(arena, struct reference, len);
    len = 0;
    for (size_t i = 0; i < program->object_count; i++)
        for (size_t k = 0; k < search.found[i].len; k++)
            items[len++] = search.found[i].items[k];
    arena_free(scratch);
    return (struct references){items, len};
}
