#include "input/descriptors.h"

#include "input/relocations.h"

enum { WORD_SIZE = 8 };

static void add_place(struct descriptors *descriptors, uint64_t value, struct code_place place)
{
    map_set(&descriptors->place_by_value, value, (uint32_t)descriptors->places.len);
    VEC_PUSH(descriptors->place_by_value.arena, descriptors->places, place);
}

static void read_relocated(struct descriptors *descriptors, const struct elf_view *view, size_t table)
{
    struct relocation_reader reader = relocations_of(view, table);
    struct elf_symbol target;
    for (const struct relocation *relocation; (relocation = next_relocation(&reader));)
        if (elf_get_symbol(view, relocation->symbol, &target) && elf_is_code(view, target.section))
            add_place(descriptors, relocation->offset,
                      (struct code_place){target.section, target.value + relocation->addend});
}

static void read_linked(struct descriptors *descriptors, const struct elf_view *view, uint32_t code)
{
    const struct bytes words = elf_section_bytes(view, descriptors->section);
    for (size_t offset = 0; bytes_contain(words, offset, WORD_SIZE); offset += WORD_SIZE) {
        const uint64_t address = load_uint(words.data + offset, WORD_SIZE, view->order);
        if (address - view->sections[code].sh_addr < view->sections[code].sh_size)
            add_place(descriptors, view->sections[descriptors->section].sh_addr + offset,
                      (struct code_place){code, address});
    }
}

struct descriptors descriptors_read(struct arena *arena, const struct elf_view *view)
{
    struct descriptors descriptors = {.place_by_value = map_in(arena)};
    for (uint32_t i = 1; view->header.e_machine == EM_PPC64 && i < view->section_count; i++)
        if (strcmp(elf_section_name(view, i), ".opd") == 0)
            descriptors.section = i;
    for (uint32_t i = 1; descriptors.section && i < view->section_count; i++) {
        if (view->header.e_type != ET_REL && elf_is_code(view, i))
            read_linked(&descriptors, view, i);
        else if (view->header.e_type == ET_REL && is_relocation_section(view, i) &&
                 view->sections[i].sh_info == descriptors.section)
            read_relocated(&descriptors, view, i);
    }
    return descriptors;
}

void follow_descriptor(const struct descriptors *descriptors, struct elf_symbol *symbol)
{
    const uint32_t index =
        symbol->section == descriptors->section ? map_get(&descriptors->place_by_value, symbol->value) : NO_INDEX;
    if (index == NO_INDEX)
        return;
    symbol->section = descriptors->places.items[index].section;
    symbol->value = descriptors->places.items[index].value;
}
