#include "link/driver/image.h"

#include "base/file.h"
#include "elf/read/relocations.h"
#include "profile/counters/interface.h"

static void index_symbol(struct image *image, uint32_t index)
{
    struct elf_symbol symbol;
    struct elf_symbol other;
    if (!elf_get_symbol(&image->view, index, &symbol) || symbol.is_undefined || !symbol.name[0] ||
        symbol.type == STT_FILE)
        return;
    if (str_map_intern(&image->symbol_by_name, str_of(symbol.name), index) != index)
        str_map_set(&image->symbol_by_name, str_of(symbol.name), SHARED_NAME);
    if (symbol.type == STT_FUNC &&
        elf_get_symbol(&image->view, map_intern(&image->function_by_address, symbol.value, index), &other) &&
        strcmp(symbol.name, other.name) < 0)
        map_set(&image->function_by_address, symbol.value, index);
}

const struct image *image_open(struct arena *arena, const char *path)
{
    struct diag quiet = diag_silent(arena);
    const struct file *file = is_regular_file(path) ? file_open(arena, &quiet, path) : NULL;
    struct image *image = ARENA_NEW(arena, struct image);
    *image = (struct image){.symbol_by_name = str_map_in(arena), .function_by_address = map_in(arena)};
    if (!file || !is_elf(file->bytes) || !elf_view_open(&image->view, arena, &quiet, path, file->bytes) ||
        !image->view.symbol_count)
        return NULL;
    for (uint32_t i = 1; i < image->view.symbol_count; i++)
        index_symbol(image, i);
    return image;
}

bool image_symbol(const struct image *image, const char *name, struct elf_symbol *symbol)
{
    const uint32_t index = str_map_get(&image->symbol_by_name, str_of(name));
    return index < SHARED_NAME && elf_get_symbol(&image->view, index, symbol);
}

static uint64_t code_address(const struct image *image, uint64_t pointer)
{
    return image->view.header.e_machine == EM_ARM ? pointer & ~UINT64_C(1) : pointer;
}

uint64_t image_entry(const struct image *image)
{
    return code_address(image, image->view.header.e_entry);
}

size_t image_entry_section(const struct image *image)
{
    size_t found = 0;
    for (size_t i = 1; i < image->view.section_count; i++) {
        const GElf_Shdr *section = &image->view.sections[i];
        if (section->sh_type == SHT_DYNAMIC)
            return 0;
        if (elf_is_code(&image->view, i) && section->sh_size && section->sh_addr == image_entry(image))
            found = i;
    }
    return found;
}

static bool lists_initialisers(const struct elf_view *view, size_t index)
{
    const uint32_t type = view->sections[index].sh_type;
    const struct str name = str_of(elf_section_name(view, index));
    return type == SHT_PREINIT_ARRAY || type == SHT_INIT_ARRAY || type == SHT_FINI_ARRAY || str_is(name, ".ctors") ||
           str_is(name, ".dtors");
}

/* In a position-independent file, a pointer may be only in the addend of its dynamic relocation. */
static void relocate_pointers(uint64_t *pointers, const struct elf_view *view, const GElf_Shdr *array, size_t width)
{
    for (size_t i = 1; i < view->section_count; i++) {
        if (view->sections[i].sh_type != SHT_RELA || !(view->sections[i].sh_flags & SHF_ALLOC))
            continue;
        struct relocation_reader reader = relocations_of(view, i);
        for (const struct relocation *relocation; (relocation = next_relocation(&reader));)
            if (relocation->offset - array->sh_addr < array->sh_size)
                pointers[(relocation->offset - array->sh_addr) / width] = relocation->symbol ? 0 : relocation->addend;
    }
}

struct string_vec image_initialisers(struct arena *arena, const struct image *image)
{
    const struct elf_view *view = &image->view;
    const size_t width = view->is_64 ? 8 : 4;
    struct string_vec names = {0};
    for (size_t i = 1; i < view->section_count; i++) {
        const struct bytes array = elf_section_bytes(view, i);
        if (!array.len || !lists_initialisers(view, i))
            continue;
        uint64_t *pointers = ARENA_ARRAY(arena, uint64_t, array.len / width + 1);
        for (size_t k = 0; k < array.len / width; k++)
            pointers[k] = load_uint(array.data + k * width, width, view->order);
        relocate_pointers(pointers, view, &view->sections[i], width);
        for (size_t k = 0; k < array.len / width; k++) {
            struct elf_symbol symbol = {.name = "an unnamed function"};
            elf_get_symbol(view, map_get(&image->function_by_address, code_address(image, pointers[k])), &symbol);
            if (!str_starts_with(str_of(symbol.name), RUNTIME_PREFIX))
                VEC_PUSH(arena, names, symbol.name);
        }
    }
    return names;
}

struct string_vec image_exports(struct arena *arena, const struct image *image)
{
    struct string_vec names = {0};
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->view.elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM)
            continue;
        Elf_Data *table = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int i = 1; gelf_getsym(table, i, &symbol); i++) {
            const char *name = elf_strptr(image->view.elf, header.sh_link, symbol.st_name);
            if (name && symbol.st_shndx != SHN_UNDEF && GELF_ST_BIND(symbol.st_info) != STB_LOCAL)
                VEC_PUSH(arena, names, name);
        }
    }
    return names;
}
