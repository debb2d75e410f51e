#include "sampling/image.h"

#include "dwarf/debug_file.h"
#include "input/symbols.h"

static void read_segments(struct image *image, struct arena *arena)
{
    image->is_library = is_movable(image);
    GElf_Phdr header;
    for (int i = 0; i < image->view.header.e_phnum && gelf_getphdr(image->view.elf, i, &header); i++) {
        image->is_library &= header.p_type != PT_INTERP;
        if (header.p_type == PT_LOAD && (header.p_flags & PF_X))
            VEC_PUSH(arena, image->code, (struct segment){header.p_vaddr, header.p_offset, header.p_filesz});
    }
}

static unsigned obscurity(const struct function *function)
{
    return 4U * function->is_ifunc + 2U * function->is_local + function->is_weak;
}

static int compare_functions(const void *left, const void *right)
{
    const struct function *a = left;
    const struct function *b = right;
    if (a->offset != b->offset)
        return COMPARE(a->offset, b->offset);
    if (a->size != b->size)
        return COMPARE(b->size, a->size);
    return obscurity(a) != obscurity(b) ? COMPARE(obscurity(a), obscurity(b)) : strcmp(a->name->text, b->name->text);
}

static void read_functions(struct image *image, struct arena *arena, struct diag *diag)
{
    struct elf_view view = image->view;
    const struct file *debug_file = view.symbol_count ? NULL : debug_file_find(arena, diag, &view);
    if (debug_file && !elf_view_open(&view, arena, diag, debug_file->path, debug_file->bytes))
        return;
    struct symbol_scan scan;
    const struct scan_memory memory = {name_pool_new(arena, view.symbol_count), arena, arena, arena_new()};
    if (scan_symbols(&scan, &memory, diag, &view)) {
        sort_items(scan.functions, scan.function_count, sizeof *scan.functions, compare_functions);
        image->functions = scan.functions;
        image->function_count = scan.function_count;
    }
    arena_free(memory.scratch);
}

const struct image *image_open(struct arena *arena, const char *path)
{
    /* Opening a pipe would take its contents from whoever reads it next. */
    if (!is_regular_file(path))
        return NULL;
    struct diag muted = diag_holding(&(struct diag){0}, arena);
    struct image *image = ARENA_NEW(arena, struct image);
    image->file = file_open(arena, &muted, path);
    if (!image->file || !is_elf(image->file->bytes) ||
        !elf_view_open(&image->view, arena, &muted, path, image->file->bytes))
        return NULL;
    if (image->view.header.e_type != ET_EXEC && image->view.header.e_type != ET_DYN)
        return NULL;
    image->build_id = build_id_of(arena, &image->view);
    read_functions(image, arena, &muted);
    read_segments(image, arena);
    return image;
}

/* How many functions start below `address`. */
static size_t count_below(const struct image *image, uint64_t address)
{
    size_t low = 0;
    for (size_t high = image->function_count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (image->functions[middle].offset < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct function *image_function_at(const struct image *image, uint64_t address)
{
    const size_t count = count_below(image, address + 1);
    if (count == 0)
        return NULL;
    const struct function *function = &image->functions[count - 1];
    if (count > 1 && function[-1].offset == function->offset)
        function = &image->functions[count_below(image, function->offset)];
    return address - function->offset < function->size ? function : NULL;
}

const struct function *image_alias(const struct image *image, const struct function *function, const char *name)
{
    const struct function *end = image->functions + image->function_count;
    for (const struct function *alias = function; alias < end && alias->offset == function->offset; alias++)
        if (strcmp(alias->name->text, name) == 0)
            return alias;
    return NULL;
}

uint64_t image_address_of(const struct image *image, uint64_t offset)
{
    for (size_t i = 0; i < image->code.len; i++)
        if (offset - image->code.items[i].offset < image->code.items[i].size)
            return offset - image->code.items[i].offset + image->code.items[i].address;
    return UINT64_MAX;
}

struct bytes image_code(const struct image *image, uint64_t address, uint64_t size)
{
    const struct bytes file = image->file->bytes;
    for (size_t i = 0; i < image->code.len; i++) {
        const struct segment *segment = &image->code.items[i];
        if (!bytes_contain(file, segment->offset, segment->size))
            continue;
        const struct bytes code = bytes_part(file, segment->offset, segment->size);
        if (bytes_contain(code, address - segment->address, size))
            return bytes_part(code, address - segment->address, size);
    }
    return bytes_part(file, 0, 0);
}
