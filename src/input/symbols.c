#include "input/symbols.h"

#include "base/arith.h"
#include "base/bounds.h"

struct candidate {
    struct elf_symbol symbol;
    size_t index;
};

struct candidates {
    VEC_FIELDS(struct candidate);
};

/* Hand-written assembly and clang's fragments have no type. Mapping symbols and local labels have no size either. */
static bool may_be_function(const struct elf_symbol *symbol)
{
    if (symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC)
        return true;
    return symbol->type == STT_NOTYPE && (symbol->size > 0 || symbol->binding != STB_LOCAL);
}

static int compare_places(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    if (a->symbol.section != b->symbol.section)
        return COMPARE(a->symbol.section, b->symbol.section);
    if (a->symbol.value != b->symbol.value)
        return COMPARE(a->symbol.value, b->symbol.value);
    if (a->symbol.size != b->symbol.size)
        return COMPARE(b->symbol.size, a->symbol.size);
    return COMPARE(a->index, b->index);
}

static bool collect(struct symbol_scan *scan, struct candidates *found, struct arena *scratch, struct diag *diag,
                    const struct elf_view *view, struct name_pool *names)
{
    for (size_t i = 1; i < view->symbol_count; i++) {
        struct elf_symbol symbol;
        if (!elf_get_symbol(view, i, &symbol))
            return diag_error(diag, "%s: symbol %zu: its name or section lies outside its table", view->label, i);
        const bool is_function = may_be_function(&symbol) && elf_is_code(view, symbol.section);
        if (!is_function && !symbol.is_undefined) {
            scan->is_slim_lto |= symbol.section == 0 && strcmp(symbol.name, "__gnu_lto_slim") == 0;
            continue;
        }
        const struct str name = {symbol.name, strnlen(symbol.name, MAX_NAME_LENGTH + 1)};
        if (name.len > MAX_NAME_LENGTH)
            return diag_error(diag, "%s: symbol %zu: its name is longer than the limit of 1 MiB", view->label, i);
        if (name.len && is_function) {
            VEC_PUSH(scratch, *found, (struct candidate){symbol, i});
        } else if (name.len) {
            bool is_first = false;
            const struct symbol_name *interned = name_intern(names, name, &is_first);
            if (is_first)
                VEC_PUSH(scratch, scan->first_referenced, interned);
        }
    }
    return true;
}

/* Drops what only marks a place: an end of section, a linker's boundary symbol, a label within a function. */
static void drop_markers(struct candidates *found, const struct elf_view *view)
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
        const bool is_label = symbol->type == STT_NOTYPE && symbol->size == 0;
        if (offset > section->sh_size || (is_label && (is_within || offset == section->sh_size)))
            continue;
        if (symbol->size)
            last_sized = *symbol;
        found->items[kept++] = found->items[i];
    }
    found->len = kept;
}

bool scan_symbols(struct symbol_scan *scan, struct arena *scratch, struct diag *diag, const struct elf_view *view,
                  struct name_pool *names)
{
    *scan = (struct symbol_scan){0};
    struct candidates found = {0};
    if (!collect(scan, &found, scratch, diag, view, names))
        return false;
    VEC_SORT(found, compare_places);
    drop_markers(&found, view);

    const bool is_linked = view->header.e_type != ET_REL;
    for (size_t i = 0, next = 0; i < found.len; i++) {
        const struct elf_symbol *symbol = &found.items[i].symbol;
        while (next < found.len && (next <= i || (found.items[next].symbol.section == symbol->section &&
                                                  found.items[next].symbol.value == symbol->value)))
            next++;
        const GElf_Shdr *section = &view->sections[symbol->section];
        const uint64_t room = section->sh_size - (symbol->value - (is_linked ? section->sh_addr : 0));
        const bool has_next = next < found.len && found.items[next].symbol.section == symbol->section;
        const uint64_t gap = has_next ? found.items[next].symbol.value - symbol->value : room;
        const struct str name = str_of(symbol->name);
        VEC_PUSH(scratch, scan->functions,
                 (struct function){
                     .name = name_intern(names, name, NULL),
                     .offset = symbol->value,
                     .size = min_u64(symbol->size ? symbol->size : gap, room),
                     .section = symbol->section,
                     .is_local = symbol->binding == STB_LOCAL,
                     .is_weak = symbol->binding == STB_WEAK,
                     .is_ifunc = symbol->type == STT_GNU_IFUNC,
                     .is_fragment = is_fragment_name(name),
                 });
    }
    return true;
}
