#include "elf/read/symbols.h"

#include "base/arith.h"
#include "base/buckets.h"
#include "base/map.h"
#include "elf/read/relocations.h"
#include "elf/read/section_name.h"

struct code_symbol {
    struct elf_symbol symbol;
    size_t name_len;
    size_t index;
};

struct code_symbols {
    VEC_FIELDS(struct code_symbol);
};

struct name_requests {
    VEC_FIELDS(struct name_request);
};

struct code_place {
    uint32_t section;
    uint64_t value;
};

/* In the first 64-bit PowerPC ABI, a function's symbol names a descriptor in .opd, which points to the code. */
struct descriptors {
    uint32_t section; /* 0 if the file has none */
    struct map place_by_value;
    VEC(struct code_place) places;
};

enum { DESCRIPTOR_WORD_SIZE = 8 };

static void add_place(struct descriptors *descriptors, uint64_t value, struct code_place place)
{
    map_set(&descriptors->place_by_value, value, (uint32_t)descriptors->places.len);
    VEC_PUSH(descriptors->place_by_value.arena, descriptors->places, place);
}

static void read_object_descriptors(struct descriptors *descriptors, const struct elf_view *view, size_t table)
{
    struct relocation_reader reader = relocations_of(view, table);
    struct elf_symbol target;
    for (const struct relocation *relocation; (relocation = next_relocation(&reader));)
        if (elf_get_symbol(view, relocation->symbol, &target) && elf_is_code(view, target.section))
            add_place(descriptors, relocation->offset,
                      (struct code_place){target.section, target.value + relocation->addend});
}

static void read_linked_descriptors(struct descriptors *descriptors, const struct elf_view *view, uint32_t code)
{
    const struct bytes words = elf_section_bytes(view, descriptors->section);
    for (size_t offset = 0; bytes_contain(words, offset, DESCRIPTOR_WORD_SIZE); offset += DESCRIPTOR_WORD_SIZE) {
        const uint64_t address = load_uint(words.data + offset, DESCRIPTOR_WORD_SIZE, view->order);
        if (address - view->sections[code].sh_addr < view->sections[code].sh_size)
            add_place(descriptors, view->sections[descriptors->section].sh_addr + offset,
                      (struct code_place){code, address});
    }
}

static struct descriptors descriptors_read(struct arena *arena, const struct elf_view *view)
{
    struct descriptors descriptors = {.place_by_value = map_in(arena)};
    for (uint32_t i = 1; view->header.e_machine == EM_PPC64 && i < view->section_count; i++)
        if (strcmp(elf_section_name(view, i), ".opd") == 0)
            descriptors.section = i;
    for (uint32_t i = 1; descriptors.section && i < view->section_count; i++) {
        if (view->header.e_type != ET_REL && elf_is_code(view, i))
            read_linked_descriptors(&descriptors, view, i);
        else if (view->header.e_type == ET_REL && is_relocation_section(view, i) &&
                 view->sections[i].sh_info == descriptors.section)
            read_object_descriptors(&descriptors, view, i);
    }
    return descriptors;
}

/* Moves a symbol that names a descriptor to its code, and leaves any other alone. */
static void follow_descriptor(const struct descriptors *descriptors, struct elf_symbol *symbol)
{
    const uint32_t index =
        symbol->section == descriptors->section ? map_get(&descriptors->place_by_value, symbol->value) : NO_INDEX;
    if (index >= descriptors->places.len)
        return;
    symbol->section = descriptors->places.items[index].section;
    symbol->value = descriptors->places.items[index].value;
}

/* Hand-written assembly and clang's fragments have no type. Mapping symbols and local labels have no size either. */
static bool may_be_function(const struct elf_symbol *symbol)
{
    if (symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC)
        return true;
    return symbol->type == STT_NOTYPE && (symbol->size > 0 || symbol->binding != STB_LOCAL);
}

static int compare_places(const void *left, const void *right)
{
    const struct code_symbol *a = left;
    const struct code_symbol *b = right;
    if (a->symbol.value != b->symbol.value)
        return COMPARE(a->symbol.value, b->symbol.value);
    if (a->symbol.size != b->symbol.size)
        return COMPARE(b->symbol.size, a->symbol.size);
    return COMPARE(a->index, b->index);
}

/* By section first, since most hold one function and then nothing is left to compare. */
static void sort_by_place(struct code_symbols *found, struct arena *scratch, const struct elf_view *view)
{
    const struct buckets by_section =
        BUCKETS_BY(scratch, view->section_count, found->items, found->len, symbol.section);
    struct code_symbol *sorted =
        sorted_by_bucket(scratch, &by_section, view->section_count, found->items, sizeof *sorted, compare_places);
    *found = (struct code_symbols){sorted, found->len, found->len};
}

static bool collect(struct symbol_scan *scan, struct code_symbols *found, struct name_requests *undefined,
                    struct arena *scratch, struct diag *diag, const struct elf_view *view)
{
    const struct descriptors descriptors = descriptors_read(scratch, view);
    uint64_t name_bytes = 0;
    for (size_t i = 1; i < view->symbol_count; i++) {
        struct elf_symbol symbol;
        if (!elf_get_symbol(view, i, &symbol))
            return diag_error(diag, "%s: symbol %zu: its name or section lies outside its table", view->label, i);
        follow_descriptor(&descriptors, &symbol);
        const bool is_function = may_be_function(&symbol) && elf_is_code(view, symbol.section);
        if (!is_function && !symbol.is_undefined) {
            scan->is_slim_lto |= symbol.section == 0 && strcmp(symbol.name, "__gnu_lto_slim") == 0;
            continue;
        }
        size_t len = 0;
        const char *problem = elf_measure_name(view, symbol.name, &len, &name_bytes);
        if (problem)
            return diag_error(diag, "%s: symbol %zu: %s", view->label, i, problem);
        if (len && is_function)
            VEC_PUSH(scratch, *found, (struct code_symbol){symbol, len, i});
        else if (len)
            VEC_PUSH(scratch, *undefined, (struct name_request){.text = {symbol.name, len}});
    }
    return true;
}

/* Drops what only marks a place: an end of section, a linker's boundary symbol, a label within a function. */
static void drop_markers(struct code_symbols *found, const struct elf_view *view)
{
    const bool is_linked = view->header.e_type != ET_REL;
    struct elf_symbol last_sized = {0};
    size_t kept = 0;
    for (size_t i = 0; i < found->len; i++) {
        const struct elf_symbol *symbol = &found->items[i].symbol;
        const GElf_Shdr *section = &view->sections[symbol->section];
        const uint64_t offset = symbol->value - (is_linked ? section->sh_addr : 0);
        const bool is_within = last_sized.section == symbol->section &&
                               symbol->value - last_sized.value < last_sized.size &&
                               (is_linked || symbol->value != last_sized.value);
        const bool is_label = symbol->type == STT_NOTYPE && symbol->size == 0 &&
                              !(section->sh_size == 0 && str_starts_with(str_of(symbol->name), OCAML_MARKER_PREFIX));
        if (offset > section->sh_size || (is_label && (is_within || offset == section->sh_size)))
            continue;
        if (symbol->size)
            last_sized = *symbol;
        found->items[kept++] = found->items[i];
    }
    found->len = kept;
}

static void make_functions(struct symbol_scan *scan, const struct scan_memory *memory, const struct elf_view *view,
                           const struct code_symbols *found)
{
    struct name_request *names = ARENA_ARRAY(memory->scratch, struct name_request, found->len);
    for (size_t i = 0; i < found->len; i++)
        names[i].text = (struct str){found->items[i].symbol.name, found->items[i].name_len};
    names_intern(memory->pool, memory->names, names, found->len);

    scan->functions = ARENA_ARRAY(memory->result, struct function, found->len);
    scan->function_count = found->len;
    const bool is_linked = view->header.e_type != ET_REL;
    for (size_t i = 0, next = 0; i < found->len; i++) {
        const struct elf_symbol *symbol = &found->items[i].symbol;
        while (next < found->len && (next <= i || (found->items[next].symbol.section == symbol->section &&
                                                   found->items[next].symbol.value == symbol->value)))
            next++;
        const GElf_Shdr *section = &view->sections[symbol->section];
        const uint64_t rest_of_section = section->sh_size - (symbol->value - (is_linked ? section->sh_addr : 0));
        const bool has_next = next < found->len && found->items[next].symbol.section == symbol->section;
        const uint64_t gap = has_next ? found->items[next].symbol.value - symbol->value : rest_of_section;
        scan->functions[i] = (struct function){
            .name = names[i].name,
            .offset = symbol->value,
            .size = min_u64(symbol->size ? symbol->size : gap, rest_of_section),
            .section = symbol->section,
            .is_local = symbol->binding == STB_LOCAL,
            .is_weak = symbol->binding == STB_WEAK,
            .is_ifunc = symbol->type == STT_GNU_IFUNC,
            .has_suffix = names[i].name->has_suffix,
            .is_fragment = names[i].name->has_suffix && is_fragment_name(names[i].text),
        };
    }
}

static void note_references(struct symbol_scan *scan, const struct scan_memory *memory,
                            const struct name_requests *undefined)
{
    names_intern(memory->pool, memory->names, undefined->items, undefined->len);
    for (size_t i = 0; i < undefined->len; i++) {
        struct symbol_name *name = undefined->items[i].name;
        if (!name->is_referenced && !atomic_exchange(&name->is_referenced, true))
            VEC_PUSH(memory->result, scan->first_referenced, name);
    }
}

bool scan_symbols(struct symbol_scan *scan, const struct scan_memory *memory, struct diag *diag,
                  const struct elf_view *view)
{
    *scan = (struct symbol_scan){0};
    struct code_symbols found = {0};
    struct name_requests undefined = {0};
    VEC_RESERVE(memory->scratch, found, view->symbol_count);
    VEC_RESERVE(memory->scratch, undefined, view->symbol_count);
    if (!collect(scan, &found, &undefined, memory->scratch, diag, view))
        return false;
    sort_by_place(&found, memory->scratch, view);
    drop_markers(&found, view);
    make_functions(scan, memory, view, &found);
    note_references(scan, memory, &undefined);
    return true;
}
