#include "audit/binary.h"

bool find_symbols(struct audited_file *found, struct arena *arena, struct diag *diag, const char *path,
                  const char *debug_path)
{
    *found = (struct audited_file){.symbols_path = path};
    if (debug_path && !is_regular_file(path))
        return diag_error(diag, "%s: --debug-file needs the binary to be an ordinary file", path);
    if (!is_linked_file(path))
        return true; /* reading it will say what it is */
    const struct linked_file *binary = linked_file_open(arena, diag, path, debug_path);
    if (!binary)
        return false;
    const struct file *symbols = linked_symbols_file(binary);
    if (!symbols)
        return diag_error(diag,
                          "%s: has no symbol table; audit the file from before it was stripped, link without -s, or "
                          "give its debug file with --debug-file=FILE",
                          path);
    found->debug_file = binary->debug_file;
    if (symbols != binary->file) {
        found->stripped = binary->file;
        found->symbols_path = symbols->path;
    }
    return true;
}

static bool numbers_code_alike(struct arena *arena, const struct object *symbols, const struct file *stripped)
{
    struct diag ignored = diag_holding(&(struct diag){0}, arena);
    struct elf_view view;
    bool is_alike = elf_view_open(&view, arena, &ignored, stripped->path, stripped->bytes);
    for (size_t i = 0; is_alike && i < symbols->output_count; i++) {
        const struct output_section *output = &symbols->outputs[i];
        is_alike = elf_is_code(&view, output->elf_index) && view.sections[output->elf_index].sh_addr == output->address;
    }
    return is_alike;
}

const struct program *with_stripped_code(struct arena *arena, const struct program *program,
                                         const struct audited_file *file)
{
    if (!file->stripped)
        return program;
    struct object *objects = ARENA_ARRAY(arena, struct object, program->object_count);
    memcpy(objects, program->objects, program->object_count * sizeof *objects);
    objects[0].label = objects[0].name = file->stripped->path;
    if (numbers_code_alike(arena, &objects[0], file->stripped)) {
        objects[0].file = file->stripped;
        objects[0].bytes = file->stripped->bytes;
    }
    struct program *restored = ARENA_NEW(arena, struct program);
    *restored = *program;
    restored->objects = restored->first_linked = objects;
    return restored;
}
