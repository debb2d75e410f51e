/* Debug sections: their loading and relocation, the skimmer, and what libdwarf is asked. */
#include "fuzz.h"

#include "elf/dwarf/debug_info.h"
#include "elf/read/elf_view.h"

static void fuzz(struct arena *arena, struct diag *diag, struct bytes input)
{
    enum { MAX_ADDRESSES = 64 };
    struct elf_view view;
    struct debug_info *info = debug_info_open(arena, diag, "", input);
    if (!info || !elf_view_open(&view, arena, diag, "", input))
        return;
    uint64_t addresses[MAX_ADDRESSES] = {0};
    size_t count = 1;
    struct elf_symbol symbol;
    for (size_t i = 1; count + 1 < MAX_ADDRESSES && elf_get_symbol(&view, i, &symbol); i++) {
        if (symbol.type != STT_FUNC)
            continue;
        const uint64_t start =
            view.header.e_type == ET_REL ? debug_address(info, symbol.section, symbol.value) : symbol.value;
        addresses[count++] = start;
        addresses[count++] = start + symbol.size / 2;
    }

    const struct string_vec names = debug_function_names(info, diag, 1);
    const struct source_place *places = debug_places_of(info, diag, &names, 1);
    for (size_t i = 0; i < names.len; i++)
        REQUIRE(!places[i].file || places[i].line > 0);
    const struct inlined_names *inlined = debug_inlined_names(info, diag, addresses, count, 1);
    const struct inline_stack *stacks = debug_inline_stacks(info, diag, addresses, count);
    const struct definition *definitions = debug_definitions_at(info, diag, addresses, count, 1);
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < inlined[i].names.len; k++)
            REQUIRE(strlen(inlined[i].names.items[k]) > 0);
        for (size_t k = 0; k < stacks[i].depth; k++)
            REQUIRE(!stacks[i].frames[k].name || strlen(stacks[i].frames[k].name) > 0);
        REQUIRE(!definitions[i].place.file || definitions[i].place.line > 0);
    }
}
