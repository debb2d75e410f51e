#include "elf/read/producer.h"

#include "base/vec.h"

/* nasm and others sign their objects too. */
static bool names_compiler(struct bytes comment)
{
    static const char *const names[] = {"GCC: ", "clang", "rustc", "flang", "LLVM", "ldc version", "zig "};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (has_text(str_of_bytes(comment), names[i]))
            return true;
    return false;
}

static bool is_compilers_section(const char *name)
{
    static const char *const prefixes[] = {".rodata.str1.",      ".text.unlikely",    ".text.startup",
                                           ".text.hot",          ".gcc_except_table", ".gnu.lto_",
                                           ".data.rel.ro.local", ".data.rel.local"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

/* The stack protector; or a function with a mangled name, a clone's suffix, or a section of its own name. */
static bool is_compilers_symbol(const struct elf_view *view, const struct elf_symbol *symbol)
{
    if (symbol->type != STT_FUNC || !elf_is_code(view, symbol->section))
        return symbol->is_undefined && strcmp(symbol->name, "__stack_chk_fail") == 0;
    const char *section = elf_section_name(view, symbol->section);
    return strncmp(symbol->name, "_Z", strlen("_Z")) == 0 || strstr(symbol->name, ".part.") ||
           strstr(symbol->name, ".isra.") || strstr(symbol->name, ".constprop.") ||
           (strncmp(section, ".text.", strlen(".text.")) == 0 && strcmp(section + strlen(".text."), symbol->name) == 0);
}

bool is_signed_by_compiler(const struct elf_view *view)
{
    for (size_t i = view->section_count; i-- > 1;) {
        const GElf_Shdr *section = &view->sections[i];
        if (section->sh_type == SHT_LLVM_ADDRESS_SIGNIFICANCE ||
            (section->sh_type == SHT_PROGBITS && !(section->sh_flags & SHF_ALLOC) &&
             strcmp(elf_section_name(view, i), ".comment") == 0 && names_compiler(elf_section_bytes(view, i))))
            return true;
    }
    return false;
}

enum producer producer_of(const struct elf_view *view)
{
    if (is_signed_by_compiler(view))
        return PRODUCER_COMPILER;
    bool is_likely = false;
    for (size_t i = 1; i < view->section_count && !is_likely; i++)
        is_likely = is_compilers_section(elf_section_name(view, i));
    struct elf_symbol symbol;
    for (size_t i = 1; i < view->symbol_count && !is_likely; i++)
        is_likely = elf_get_symbol(view, i, &symbol) && is_compilers_symbol(view, &symbol);
    return is_likely ? PRODUCER_LIKELY_COMPILER : PRODUCER_UNKNOWN;
}
