#include "link/driver/lto.h"

#include <assert.h>
#include <dirent.h>
#include <stdio.h>

#include "base/buckets.h"
#include "base/outfile.h"
#include "base/process.h"
#include "elf/read/section_name.h"
#include "link/command/search.h"
#include "link/driver/run.h"

static bool uses_plugin(const struct link_setup *setup, const char *name)
{
    return setup->line.plugin && !setup->linker->has_builtin_lto && strstr(path_basename(setup->line.plugin), name);
}

static bool uses_gcc_lto(const struct link_setup *setup)
{
    return uses_plugin(setup, "lto_plugin");
}

static bool is_compiled_at_link(const struct link_setup *setup, const struct object *object)
{
    static const char gcc_prefix[] = ".gnu.lto_";
    if (object->lto != LTO_FAT)
        return object->lto == LTO_ONLY;
    if (memmem(object->bytes.data, object->bytes.len, gcc_prefix, strlen(gcc_prefix)))
        return uses_gcc_lto(setup);
    return setup->line.uses_fat_lto || (uses_plugin(setup, "LLVMgold") && setup->linker->plugin_compiles_fat_lto);
}

struct lto_inputs find_lto_inputs(const struct stand_ins *stand_ins, const struct program *program)
{
    const struct link_setup *setup = stand_ins->setup;
    struct lto_inputs lto = {0};
    /* Some of the objects would be written beside the inputs, under names that only gcc knows. */
    if (uses_gcc_lto(setup) && command_has_option(&setup->command, "-save-temps* --save-temps*"))
        lto.obstacle = "under -save-temps; drop that option";
    for (size_t i = 0; i < program->input_count; i++) {
        const struct input *input = &program->inputs[i];
        bool has_lto = false;
        bool has_code = false;
        for (size_t k = 0; k < member_count(input); k++)
            if (input->members[k].object != NO_INDEX)
                *(is_compiled_at_link(setup, &program->objects[input->members[k].object]) ? &has_lto : &has_code) =
                    true;

        const uint32_t file = file_of_input(stand_ins, input);
        assert(file != NO_INDEX);
        const struct link_file *entry = &setup->line.files.items[file];
        lto.is_present |= has_lto;
        /* A mixed archive can stay, since LTO's objects define whatever its other members would be fetched for. */
        if (has_lto && has_code && entry->is_whole)
            lto.obstacle = "when a --whole-archive library mixes it with ordinary objects; split the library";
        if (has_lto && !has_code && entry->is_irreplaceable)
            lto.obstacle =
                arena_printf(setup->workspace.arena, "from %s; name that file only by its path", entry->path);
        if (has_lto && !has_code)
            VEC_PUSH(setup->workspace.arena, lto.replaced, file);
        else
            VEC_PUSH(setup->workspace.arena, lto.others, input->file->path);
    }
    return lto;
}

void add_lto_flags(const struct link_setup *setup, struct edits *edits)
{
    struct arena *arena = setup->workspace.arena;
    if (uses_gcc_lto(setup)) {
        VEC_PUSH(arena, edits->driver_flags, "-ffunction-sections");
    } else if (uses_plugin(setup, "LLVMgold")) {
        VEC_PUSH(arena, edits->linker_flags, "-plugin-opt=-function-sections=1");
        /* With a cache, ThinLTO has nothing to compile the second time. */
        if (!setup->line.has_lto_cache)
            VEC_PUSH(arena, edits->linker_flags,
                     arena_printf(arena, "-plugin-opt=cache-dir=%s", workspace_path(&setup->workspace, "cache")));
    }
}

static void add_flag(const struct link_setup *setup, struct edits *edits, const char *flag, const char *file)
{
    struct arena *arena = setup->workspace.arena;
    VEC_PUSH(arena, edits->linker_flags, arena_printf(arena, "%s%s", flag, workspace_path(&setup->workspace, file)));
}

bool first_link_command(struct link_setup *setup, struct string_vec *argv)
{
    struct arena *arena = setup->workspace.arena;
    struct edits edits = edits_in(arena);
    add_lto_flags(setup, &edits);
    if (uses_gcc_lto(setup)) {
        /* This keeps its temporary files. -save-temps would too, but it puts some of them beside the inputs. */
        VEC_PUSH(arena, edits.linker_flags, "-plugin-opt=-debug");
        /* With a cache of its own, it would keep them there instead. */
        edits.dropped_option = "-flto-incremental";
        /* It names one of them after the output. */
        VEC_PUSH(arena, edits.driver_flags, "-o");
        VEC_PUSH(arena, edits.driver_flags, workspace_path(&setup->workspace, "lto/code"));
    } else {
        add_flag(setup, &edits, setup->linker->lto_objects_option, "lto/code.");
        if (setup->linker->lto_no_cache_flag)
            VEC_PUSH(arena, edits.linker_flags, setup->linker->lto_no_cache_flag);
    }
    divert_link(setup, &edits, FIRST_OUTPUT, false);
    return edits_apply(&edits, &setup->command, &setup->workspace, argv);
}

struct made_object {
    const struct file *file;
    const char *suffix; /* what follows the random part of its name: ".ltrans3.ltrans.o", or LLVM's ".3" */
};

static int compare_made(const void *left, const void *right)
{
    const struct made_object *a = left;
    const struct made_object *b = right;
    const int by_name = strverscmp(a->suffix, b->suffix);
    if (by_name || a->file->bytes.len != b->file->bytes.len)
        return by_name ? by_name : COMPARE(a->file->bytes.len, b->file->bytes.len);
    return memcmp(a->file->bytes.data, b->file->bytes.data, a->file->bytes.len);
}

/* gcc's folder also has the partitions that it compiled from: ".ltrans3.o". */
static bool is_final_object(struct arena *arena, const char *path, struct str suffix)
{
    const bool is_partition = str_starts_with(suffix, ".ltrans") && !str_ends_with(suffix, ".ltrans.o");
    return !is_partition && inspect_file(arena, path).kind == FILE_CODE;
}

static bool list_objects(const struct workspace *workspace, const char *folder, struct string_vec *objects)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return false;
    VEC(struct made_object) made = {0};
    for (const struct dirent *entry = NULL; (entry = readdir(listing));) {
        const char *path = arena_printf(workspace->arena, "%s/%s", folder, entry->d_name);
        const char *suffix = strchr(path_basename(path), '.');
        const struct file *file = suffix && is_final_object(workspace->arena, path, str_of(suffix))
                                      ? file_open(workspace->arena, workspace->diag, path)
                                      : NULL;
        if (file)
            VEC_PUSH(workspace->arena, made, (struct made_object){file, suffix});
    }
    closedir(listing);
    VEC_SORT(made, compare_made);
    for (size_t i = 0; i < made.len; i++) {
        /* Their random names would show in messages and maps. */
        const char *path = arena_printf(workspace->arena, "%s/lto-%zu.o", workspace->folder, i);
        if (rename(made.items[i].file->path, path) != 0)
            return false;
        VEC_PUSH(workspace->arena, *objects, path);
    }
    return true;
}

bool run_first_link(struct link_setup *setup, const struct string_vec *argv, struct string_vec *objects)
{
    const struct workspace *workspace = &setup->workspace;
    const char *folder = workspace_path(workspace, "lto");
    return make_folder(workspace->diag, folder) && run_aside(setup, argv, "lto").status == 0 &&
           list_objects(workspace, folder, objects);
}

/* --exclude-libs hides symbols by the archive that they came from, which LTO's objects no longer show. */
static bool hide_as_in(const struct image *first, const struct workspace *workspace, const char *path)
{
    const struct file *file = file_open(workspace->arena, workspace->diag, path);
    struct elf_view view;
    if (!file || !elf_view_open(&view, workspace->arena, workspace->diag, path, file->bytes))
        return false;
    const GElf_Shdr *table = view.sections;
    while (view.symbol_count && table->sh_type != SHT_SYMTAB)
        table++;
    struct buffer copy = buffer_in(workspace->arena);
    for (size_t i = 1; i < view.symbol_count; i++) {
        struct elf_symbol symbol;
        struct elf_symbol linked;
        if (!elf_get_symbol(&view, i, &symbol) || symbol.is_undefined || symbol.binding == STB_LOCAL ||
            !image_symbol(first, symbol.name, &linked) || linked.binding != STB_LOCAL)
            continue;
        if (!copy.len)
            buffer_add(&copy, file->bytes.data, file->bytes.len);
        char *other = copy.data + table->sh_offset + i * (view.is_64 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym)) +
                      ELF_FIELD(Sym, st_other).offset[view.is_64];
        *other = (char)((*other & ~STV_PROTECTED) | STV_HIDDEN);
    }
    return !copy.len || write_build_product(workspace->diag, path, buffer_bytes(&copy));
}

bool use_lto_objects(struct stand_ins *stand_ins, const struct lto_inputs *lto, const struct string_vec *objects,
                     const struct image *first)
{
    for (size_t i = 0; first && stand_ins->setup->line.excludes_libraries && i < objects->len; i++)
        if (!hide_as_in(first, &stand_ins->setup->workspace, objects->items[i]))
            return false;
    for (size_t i = 0; i < lto->replaced.len; i++)
        if (!leave_out(stand_ins, lto->replaced.items[i]))
            return false;
    /* They must lie where the linker would have put them, since that decides the order of initialisers. */
    const bool is_in_place = stand_ins->setup->linker->puts_lto_in_place && lto->replaced.len;
    add_objects(stand_ins, objects, is_in_place ? lto->replaced.items[0] : NO_INDEX);
    return true;
}

struct inlining transfer_inlining(struct arena *arena, const struct program *from, struct inlining inlining,
                                  const struct program *to)
{
    const uint32_t shared = NO_INDEX - 1;
    struct str_map by_name = str_map_in(arena);
    for (uint32_t i = 0; i < from->function_count; i++)
        if (str_map_intern(&by_name, name_str(from->functions[i].name), i) != i)
            str_map_set(&by_name, name_str(from->functions[i].name), shared);
    const struct buckets by_function = BUCKETS_BY(arena, from->function_count, inlining.copies, inlining.len, function);
    VEC(struct inlined_copy) copies = {0};
    bool *is_described = ARENA_ARRAY(arena, bool, to->function_count);
    for (uint32_t i = 0; i < to->function_count; i++) {
        const uint32_t twin = str_map_get(&by_name, name_str(to->functions[i].name));
        if (twin >= shared)
            continue;
        is_described[i] = inlining.is_described && inlining.is_described[twin];
        const struct index_span found = bucket(&by_function, twin);
        for (size_t k = 0; k < found.len; k++)
            VEC_PUSH(arena, copies, (struct inlined_copy){i, inlining.copies[found.items[k]].guid});
    }
    return (struct inlining){copies.items, copies.len, is_described};
}

/* What the first link's output says was inlined where. */
static struct inlining read_lto_inlining(const struct link_setup *setup, const struct program *program, size_t jobs)
{
    struct arena *arena = setup->workspace.arena;
    struct diag quiet = diag_holding(setup->workspace.diag, arena);
    struct string_vec paths = {0};
    VEC_PUSH(arena, paths, workspace_path(&setup->workspace, FIRST_OUTPUT));
    const struct program *linked = program_read(arena, &quiet, &paths, jobs);
    if (!linked)
        return (struct inlining){0};
    return transfer_inlining(arena, linked, read_inlining(program_debug_new(arena, linked, NULL, jobs), &quiet, NULL),
                             program);
}

struct analysis_target read_lto_code(const struct link_setup *setup, const struct lto_inputs *lto,
                                     const struct string_vec *objects, size_t jobs)
{
    struct arena *arena = setup->workspace.arena;
    struct string_vec paths = {0};
    for (size_t i = 0; i < objects->len + lto->others.len; i++)
        VEC_PUSH(arena, paths, i < objects->len ? objects->items[i] : lto->others.items[i - objects->len]);
    struct analysis_target target = {.program = program_read(arena, setup->workspace.diag, &paths, jobs)};
    /* gcc describes a function in one object and its code in another, so neither's DWARF can be read alone. */
    if (target.program && uses_gcc_lto(setup)) {
        target.opaque_objects = objects->len;
        target.inlining = read_lto_inlining(setup, target.program, jobs);
    }
    return target;
}

bool have_namesakes(const struct string_vec *objects, size_t jobs)
{
    struct arena *arena = arena_new();
    struct diag unheard = diag_silent(arena);
    const struct program *program = program_read(arena, &unheard, objects, jobs);
    struct str_map first_by_name = str_map_copying_in(arena);
    struct buffer name = buffer_in(arena);
    bool is_found = false;
    for (size_t i = 0; program && i < program->section_count && !is_found; i++) {
        const struct section *section = &program->sections[i];
        is_found = section->leader == i && str_map_intern(&first_by_name, str_of(section_name(section, &name)),
                                                          section->object) != section->object;
    }
    arena_free(arena);
    return is_found;
}
