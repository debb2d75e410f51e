#include "elf/read/ties.h"

#include "arch/arch.h"
#include "base/arith.h"
#include "elf/read/elf_view.h"
#include "elf/read/references.h"
#include "elf/read/relocations.h"

struct tie_search {
    const struct program *program;
    struct ties *found; /* by object */
};

struct object_ties {
    const struct program *program;
    const struct object *object;
    struct elf_view view;
    struct arena *arena;
    struct ties *found;
};

static uint32_t target_section(const struct object_ties *search, const struct elf_symbol *symbol)
{
    if (!symbol->is_undefined)
        return section_by_index(search->program, search->object, symbol->section);
    const struct symbol_name *name = name_find(search->program->names, str_of(symbol->name));
    return name && name->definition != NO_INDEX ? search->program->functions[name->definition].section : NO_INDEX;
}

static void read_relocations(const struct object_ties *search, uint32_t from, size_t table)
{
    const struct arch *arch = arch_for(search->object->machine);
    struct relocation_reader reader = relocations_of(&search->view, table);
    for (const struct relocation *relocation; (relocation = next_relocation(&reader));) {
        const struct relocation_fact fact = relocation_fact(arch, relocation->type);
        struct tie tie = {.from = from, .kind = TIE_REACH, .reach = fact.reach};
        struct elf_symbol symbol;
        if (!(tie.reach || fact.is_call) || !elf_get_symbol(&search->view, relocation->symbol, &symbol))
            continue;
        if (!tie.reach && arch->near_callee && strcmp(symbol.name, arch->near_callee) == 0)
            tie.reach = arch->near_callee_reach;
        if (!tie.reach && symbol.is_undefined)
            continue;
        tie.to = target_section(search, &symbol);
        if (tie.to != NO_INDEX && search->program->sections[tie.to].kind == SECTION_LITERALS)
            tie.kind = TIE_LITERALS;
        if (tie.to != from && (tie.reach || tie.kind == TIE_LITERALS))
            VEC_PUSH(search->arena, *search->found, tie);
    }
}

/* Arm's mapping symbols say where code of each kind, and data, begin. */
struct last_mapping {
    uint64_t offset;
    char kind; /* 'a', 't', 'x', 'd' or 0 */
};

static const struct last_mapping *find_mappings(struct arena *arena, const struct elf_view *view)
{
    struct last_mapping *mappings = ARENA_ARRAY(arena, struct last_mapping, view->section_count);
    for (size_t i = 1; i < view->symbol_count; i++) {
        struct elf_symbol symbol;
        if (elf_get_symbol(view, i, &symbol) && symbol.name[0] == '$' && symbol.binding == STB_LOCAL &&
            symbol.type == STT_NOTYPE && symbol.value >= mappings[symbol.section].offset)
            mappings[symbol.section] = (struct last_mapping){symbol.value, symbol.name[1]};
    }
    return mappings;
}

static enum code_ending section_ending(const struct object_ties *search, const struct section *section,
                                       struct last_mapping mapping)
{
    const struct bytes code = elf_section_bytes(&search->view, section->elf_index);
    uint64_t start = mapping.offset;
    uint64_t end = code.len;
    if (section->function_count) {
        const struct function *last =
            &search->program->functions[section->first_function + section->function_count - 1];
        start = max_u64(start, last->offset);
        /* Without mapping symbols, what follows the last function may be a table. */
        if (!mapping.kind)
            end = min_u64(end, last->offset + last->size);
    }
    if (mapping.kind == 'd' || start >= end || search->view.order != LITTLE_ENDIAN_ORDER)
        return ENDING_CLOSED;
    return code_ending(arch_for(search->object->machine), bytes_part(code, start, end - start), mapping.kind);
}

/* Linkers put a section after the last one of its kind, which may be in another object. */
static uint32_t next_of_its_kind(const struct program *program, uint32_t index, bool may_leave_object)
{
    const struct section *section = &program->sections[index];
    const struct object *object = &program->objects[section->object];
    const size_t end =
        may_leave_object && !object->archive ? program->section_count : object->first_section + object->section_count;
    /* Few lie between, and the limit keeps the search linear. */
    enum { MAX_SKIPPED = 64 };
    for (uint32_t i = index + 1; i < end && i - index < MAX_SKIPPED; i++)
        if (program->sections[i].kind == section->kind || program->sections[i].kind == SECTION_USER)
            return i;
    return NO_INDEX;
}

static bool has_unwind_tables(const struct elf_view *view)
{
    for (size_t i = 1; i < view->section_count; i++)
        if (strcmp(elf_section_name(view, i), ".eh_frame") == 0 ||
            str_starts_with(str_of(elf_section_name(view, i)), ".ARM.exidx"))
            return true;
    return false;
}

/* Sections that each hold one byte over and over are filler, as in a mock-up, and lead nowhere. */
static bool is_all_filler(const struct object_ties *search)
{
    for (size_t i = 0; i < search->object->section_count; i++) {
        const struct bytes code =
            elf_section_bytes(&search->view, search->program->sections[search->object->first_section + i].elf_index);
        if (code.len && memcmp(code.data, code.data + 1, code.len - 1) != 0)
            return false;
    }
    return search->object->section_count > 1;
}

/* Distributions strip the marks of the compiler, but not its unwind tables. There a last call never returns. */
static void find_open_ends(const struct object_ties *search, struct arena *scratch)
{
    const struct last_mapping *mappings = find_mappings(scratch, &search->view);
    const bool trusts_calls = has_unwind_tables(&search->view);
    const uint32_t first = search->object->first_section;
    for (uint32_t i = first; i < first + search->object->section_count; i++) {
        const struct section *section = &search->program->sections[i];
        const enum code_ending ending = section_ending(search, section, mappings[section->elf_index]);
        if (ending == ENDING_CLOSED || (ending == ENDING_CALL && trusts_calls))
            continue;
        const uint32_t next = next_of_its_kind(search->program, i, ending == ENDING_OPEN);
        if (next != NO_INDEX)
            VEC_PUSH(search->arena, *search->found, (struct tie){i, next, TIE_FALLS_THROUGH, 0});
    }
}

static bool search_object(void *context, const struct task *task)
{
    const struct tie_search *all = context;
    const struct object *object = &all->program->objects[task->index];
    if (!object->section_count || object->is_linked ||
        (object->is_compiled && arch_for(object->machine)->compiles_no_short_branches))
        return true;
    struct arena *scratch = arena_new();
    struct object_ties search = {all->program, object, .arena = task->arena, .found = &all->found[task->index]};
    if (elf_view_open(&search.view, scratch, task->diag, object->label, object->bytes)) {
        for (size_t i = 1; i < search.view.section_count; i++) {
            const uint32_t from = is_relocation_section(&search.view, i)
                                      ? section_by_index(all->program, object, search.view.sections[i].sh_info)
                                      : NO_INDEX;
            if (from != NO_INDEX)
                read_relocations(&search, from, i);
        }
        if (!object->is_compiled && !is_all_filler(&search))
            find_open_ends(&search, scratch);
    }
    arena_free(scratch);
    return true;
}

struct ties ties_read(struct arena *arena, struct diag *diag, const struct program *program, size_t jobs)
{
    struct tie_search search = {program, ARENA_ARRAY(arena, struct ties, program->object_count)};
    for_each_object(arena, diag, jobs, program->objects, program->object_count, search_object, &search);
    struct ties all = {0};
    for (size_t i = 0; i < program->object_count; i++)
        for (size_t k = 0; k < search.found[i].len; k++)
            VEC_PUSH(arena, all, search.found[i].items[k]);
    return all;
}
