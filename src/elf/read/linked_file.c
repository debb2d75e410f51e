#include "elf/read/linked_file.h"

#include <stdio.h>

#include "elf/read/debug_file.h"
#include "elf/read/symbols.h"

static void read_segments(struct linked_file *binary, struct arena *arena)
{
    binary->is_library = is_position_independent(binary);
    GElf_Phdr header;
    for (int i = 0; i < binary->view.header.e_phnum && gelf_getphdr(binary->view.elf, i, &header); i++) {
        binary->is_library &= header.p_type != PT_INTERP;
        if (header.p_type == PT_LOAD && (header.p_flags & PF_X))
            VEC_PUSH(arena, binary->code, (struct load_segment){header.p_vaddr, header.p_offset, header.p_filesz});
    }
}

/* Lower for the alias that people know a function by: global before weak before local. */
static unsigned alias_rank(const struct function *function)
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
    return alias_rank(a) != alias_rank(b) ? COMPARE(alias_rank(a), alias_rank(b))
                                          : strcmp(a->name->text, b->name->text);
}

static void read_functions(struct linked_file *binary, struct arena *arena, struct diag *diag)
{
    struct elf_view view = binary->view;
    const struct file *symbols = linked_symbols_file(binary);
    if (!symbols || (symbols != binary->file && !elf_view_open(&view, arena, diag, symbols->path, symbols->bytes)))
        return;
    struct symbol_scan scan;
    const struct scan_memory memory = {name_pool_new(arena, view.symbol_count), arena, arena, arena_new()};
    if (scan_symbols(&scan, &memory, diag, &view)) {
        sort_items(scan.functions, scan.function_count, sizeof *scan.functions, compare_functions);
        binary->functions = scan.functions;
        binary->function_count = scan.function_count;
    }
    arena_free(memory.scratch);
}

static bool has_linked_header(struct bytes start)
{
    return elf_file_type(start) == ET_EXEC || elf_file_type(start) == ET_DYN;
}

bool is_linked_file(const char *path)
{
    uint8_t header[EI_NIDENT + 2] = {0};
    FILE *stream = is_regular_file(path) ? fopen(path, "rb") : NULL;
    if (!stream)
        return false;
    const struct bytes start = {header, fread(header, 1, sizeof header, stream)};
    fclose(stream);
    return has_linked_header(start);
}

static struct linked_file *open_file(struct arena *arena, struct diag *diag, const char *path, const char *debug_path)
{
    struct linked_file *binary = ARENA_NEW(arena, struct linked_file);
    binary->file = file_open(arena, diag, path);
    if (!binary->file)
        return NULL;
    if (!has_linked_header(binary->file->bytes)) {
        diag_error(diag, "%s: not an executable or shared library", path);
        return NULL;
    }
    if (!elf_view_open(&binary->view, arena, diag, path, binary->file->bytes))
        return NULL;
    binary->build_id = build_id_of(arena, &binary->view);
    read_segments(binary, arena);
    if (debug_path)
        binary->debug_file = debug_file_open(arena, diag, &binary->view, debug_path);
    else if (!binary->view.symbol_count)
        binary->debug_file = debug_file_find(arena, diag, &binary->view);
    return debug_path && !binary->debug_file ? NULL : binary;
}

const struct linked_file *linked_file_open(struct arena *arena, struct diag *diag, const char *path,
                                           const char *debug_path)
{
    return open_file(arena, diag, path, debug_path);
}

const struct linked_file *linked_file_try(struct arena *arena, const char *path)
{
    /* Opening a pipe would take its contents from whoever reads it next. */
    if (!is_regular_file(path))
        return NULL;
    struct diag muted = diag_silent(arena);
    struct linked_file *binary = open_file(arena, &muted, path, NULL);
    if (binary)
        read_functions(binary, arena, &muted);
    return binary;
}

/* How many functions start below `address`. */
static size_t count_below(const struct linked_file *binary, uint64_t address)
{
    size_t at = 0;
    BISECT(at, binary->function_count, binary->functions[at].offset < address);
    return at;
}

const struct function *linked_function_at(const struct linked_file *binary, uint64_t address)
{
    const size_t count = count_below(binary, address + 1);
    if (count == 0)
        return NULL;
    const struct function *function = &binary->functions[count - 1];
    if (count > 1 && function[-1].offset == function->offset)
        function = &binary->functions[count_below(binary, function->offset)];
    return address - function->offset < function->size ? function : NULL;
}

const struct function *linked_alias(const struct linked_file *binary, const struct function *function, const char *name)
{
    const struct function *end = binary->functions + binary->function_count;
    for (const struct function *alias = function; alias < end && alias->offset == function->offset; alias++)
        if (strcmp(alias->name->text, name) == 0)
            return alias;
    return NULL;
}

uint64_t linked_address_of(const struct linked_file *binary, uint64_t offset)
{
    for (size_t i = 0; i < binary->code.len; i++)
        if (offset - binary->code.items[i].offset < binary->code.items[i].size)
            return offset - binary->code.items[i].offset + binary->code.items[i].address;
    return UINT64_MAX;
}

struct bytes linked_code(const struct linked_file *binary, uint64_t address, uint64_t size)
{
    const struct bytes file = binary->file->bytes;
    for (size_t i = 0; i < binary->code.len; i++) {
        const struct load_segment *segment = &binary->code.items[i];
        if (!bytes_contain(file, segment->offset, segment->size))
            continue;
        const struct bytes code = bytes_part(file, segment->offset, segment->size);
        if (bytes_contain(code, address - segment->address, size))
            return bytes_part(code, address - segment->address, size);
    }
    return bytes_part(file, 0, 0);
}
