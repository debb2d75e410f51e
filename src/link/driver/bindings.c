#include "link/driver/bindings.h"

#include "base/arith.h"
#include "elf/read/relocations.h"
#include "link/driver/outside_uses.h"
#include "link/driver/trial_link.h"

#define BOUND_OUTPUT "bound-link"

struct bound_names {
    const struct image *image;
    struct str_map exported;
    struct str_map interposable;
    struct str_map redirected;
};

static struct binding find_binding(const void *context, const char *name)
{
    const struct bound_names *names = context;
    const struct elf_view *view = &names->image->view;
    struct binding binding = {.is_exported = str_map_has(&names->exported, str_of(name)),
                              .is_interposable = str_map_has(&names->interposable, str_of(name)),
                              .is_redirected = str_map_has(&names->redirected, str_of(name))};
    struct elf_symbol symbol;
    if (image_symbol(names->image, name, &symbol) && symbol.type == STT_FUNC && elf_is_code(view, symbol.section)) {
        const struct bytes section = elf_section_bytes(view, symbol.section);
        const uint64_t offset = symbol.value - view->sections[symbol.section].sh_addr;
        if (bytes_contain(section, offset, symbol.size))
            binding.code = bytes_part(section, offset, symbol.size);
    }
    return binding;
}

/* A call that the linker did not bind has left a dynamic relocation with the callee's name. */
static void find_interposable(struct str_map *names, const struct elf_view *view)
{
    for (size_t i = 1; i < view->section_count; i++) {
        const GElf_Shdr *header = &view->sections[i];
        if (!(header->sh_flags & SHF_ALLOC) || !is_relocation_section(view, i) ||
            header->sh_link >= view->section_count)
            continue;
        Elf_Data *table = elf_getdata(elf_getscn(view->elf, header->sh_link), NULL);
        struct relocation_reader reader = relocations_of(view, i);
        GElf_Sym symbol;
        for (const struct relocation *relocation; (relocation = next_relocation(&reader));) {
            const char *name = relocation->symbol && gelf_getsym(table, (int)relocation->symbol, &symbol)
                                   ? elf_strptr(view->elf, view->sections[header->sh_link].sh_link, symbol.st_name)
                                   : NULL;
            if (name)
                str_map_set(names, str_of(name), 0);
        }
    }
}

/* Android packs them in a form of its own. */
static bool has_packed_relocations(const struct elf_view *view)
{
    enum { SHT_ANDROID_PACKED_REL = 0x60000001, SHT_ANDROID_PACKED_RELA = 0x60000002 };
    for (size_t i = 1; i < view->section_count; i++)
        if (view->sections[i].sh_type == SHT_ANDROID_PACKED_REL || view->sections[i].sh_type == SHT_ANDROID_PACKED_RELA)
            return true;
    return false;
}

static void find_exports(struct bound_names *names, struct arena *arena)
{
    const struct string_vec exports = image_exports(arena, names->image);
    for (size_t i = 0; i < exports.len; i++)
        str_map_set(&names->exported, str_of(exports.items[i]), 0);
    if (has_packed_relocations(&names->image->view))
        names->interposable = names->exported;
    else
        find_interposable(&names->interposable, &names->image->view);
}

/* An assigned name may reach another function that has the same instructions, and so would pass for its definition. */
static void find_redirected(struct str_map *names, struct arena *arena, const struct link_line *line)
{
    struct outside_uses uses = {0};
    find_uses_in_line(&uses, arena, line);
    for (size_t i = 0; i < uses.len; i++)
        if (uses.items[i].alias)
            str_map_set(names, str_of(uses.items[i].alias), 0);
    for (size_t i = 0; i < line->wrapped.len; i++)
        str_map_set(names, str_of(arena_printf(arena, "__wrap_%s", line->wrapped.items[i])), 0);
}

const char *ask_bindings(struct plain_bindings *bindings, struct arena *arena, const struct stand_ins *stand_ins,
                         const struct image *plain)
{
    /* Half of what 32 bits reach, which leaves room for the layout. */
    enum { REACH = 1 << 30 };
    const struct link_line *line = &stand_ins->setup->line;
    struct link_run run;
    if (!plain && link_aside(&run, stand_ins, BOUND_OUTPUT, false, (const char *const[]){NULL}) && run.status == 0)
        plain = image_open(arena, workspace_path(&stand_ins->setup->workspace, BOUND_OUTPUT));
    if (!plain)
        return "a plain link, to learn what each name means, failed";
    uint64_t low = UINT64_MAX;
    uint64_t high = 0;
    for (const GElf_Shdr *section = plain->view.sections; section < plain->view.sections + plain->view.section_count;
         section++) {
        if ((section->sh_flags & SHF_ALLOC) && section->sh_size) {
            low = min_u64(low, section->sh_addr);
            high = max_u64(high, add_saturating(section->sh_addr, section->sh_size));
        }
    }
    if (high - low > REACH)
        return "the program spans over 1 GiB of addresses, so a direct call might not reach";
    struct bound_names *names = ARENA_NEW(arena, struct bound_names);
    *names = (struct bound_names){plain, str_map_in(arena), str_map_in(arena), str_map_in(arena)};
    if (line->makes_library)
        find_exports(names, arena);
    find_redirected(&names->redirected, arena, line);
    *bindings = (struct plain_bindings){find_binding, names, plain->view.header.e_type == ET_EXEC && high <= REACH};
    return NULL;
}
