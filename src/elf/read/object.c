#include "elf/read/object.h"

#include "base/arith.h"
#include "elf/read/producer.h"
#include "elf/read/section_name.h"
#include "elf/read/symbols.h"
#include "elf/read/undo_record.h"

enum {
    LINKED_ALIGNMENT_LOG2 = 4, /* compilers' usual 16 bytes; in a linked file, more is taken for chance */
    MAX_ALIGNMENT_LOG2 = 32,   /* keeps sums of padding from overflowing */
    TELLING_NAME_LENGTH = 32,  /* longer than any section name that read_traits looks for */
};

enum group_role { IN_COMDAT = 1, NAMES_GROUP = 2 };

struct object_reader {
    struct object *object;
    struct object_code *code;
    struct arena *arena;
    struct arena *scratch;
    struct elf_view view;
    struct symbol_scan scan;
};

bool is_bitcode(struct bytes bytes)
{
    return bytes_start_with(bytes, "BC\xc0\xde") || bytes_start_with(bytes, "\xde\xc0\x17\x0b");
}

static uint8_t *find_group_roles(const struct object_reader *reader)
{
    const struct elf_view *view = &reader->view;
    uint8_t *roles = ARENA_ARRAY(reader->scratch, uint8_t, view->section_count);
    for (size_t i = 1; i < view->section_count; i++) {
        if (view->sections[i].sh_type != SHT_GROUP)
            continue;
        struct cursor words = cursor_over(elf_section_bytes(view, i));
        if (!(cursor_uint(&words, 4, view->order) & GRP_COMDAT))
            continue;
        while (cursor_left(&words)) {
            const uint64_t member = cursor_uint(&words, 4, view->order);
            if (member < view->section_count)
                roles[member] |= IN_COMDAT;
        }
        struct elf_symbol signature;
        if (elf_get_symbol(view, view->sections[i].sh_info, &signature) && signature.type == STT_SECTION)
            roles[signature.section] |= NAMES_GROUP;
    }
    return roles;
}

/* gcc records its flags among the debug strings, or with -frecord-gcc-switches in a section of their own. */
static bool lists_profile_flag(const struct object_reader *reader, size_t index)
{
    static const char *const flags[] = {"-fprofile-use", "-fauto-profile", "-fprofile-sample-use",
                                        "-fprofile-instr-use", "-fbranch-probabilities"};
    struct bytes text = elf_section_bytes(&reader->view, index);
    struct buffer plain = buffer_in(reader->scratch);
    if (elf_is_compressed(&reader->view, index) && !elf_decompress(&plain, &reader->view, index))
        text = buffer_bytes(&plain);
    /* One pass, since the strings can be most of the file, and few hold a dash. */
    for (struct str rest = str_of_bytes(text); rest.len;) {
        const size_t dash = str_find(rest, '-');
        const bool starts_word = dash > 0 && (rest.text[dash - 1] == ' ' || !rest.text[dash - 1]);
        rest = str_from(rest, dash);
        for (size_t i = 0; starts_word && i < COUNT_OF(flags); i++)
            if (str_starts_with(rest, flags[i]))
                return true;
        rest = str_from(rest, rest.len > 0);
    }
    return false;
}

static void read_traits(const struct object_reader *reader, bool has_prefixes)
{
    const struct elf_view *view = &reader->view;
    struct object *object = reader->object;
    object->is_compiled = is_signed_by_compiler(view);
    for (size_t i = 1; i < view->section_count; i++) {
        const GElf_Shdr *section = &view->sections[i];
        if ((section->sh_flags & SHF_ALLOC) || section->sh_type == SHT_RELA || section->sh_type == SHT_REL ||
            section->sh_type == SHT_GROUP)
            continue;
        const char *text = elf_section_name(view, i);
        const struct str name = {text, strnlen(text, TELLING_NAME_LENGTH)};
        if (!object->is_linked && (str_starts_with(name, ".gnu.lto_") || str_is(name, ".llvm.lto")))
            object->lto = reader->scan.is_slim_lto ? LTO_ONLY : LTO_FAT;
        object->has_debug_info |= str_is(name, ".debug_info") || str_is(name, ".zdebug_info");
        if (has_prefixes && !object->shows_pgo)
            object->shows_pgo =
                section->sh_type == SHT_LLVM_CALL_GRAPH_PROFILE ||
                ((str_is(name, ".debug_str") || str_is(name, ".GCC.command.line")) && lists_profile_flag(reader, i));
    }
}

static void apply_prefix(const struct section *section, struct function *functions)
{
    for (size_t i = 0; i < section->function_count; i++) {
        functions[i].is_fragment |= section->kind == SECTION_SPLIT;
        if (!functions[i].is_fragment && (section->kind == SECTION_HOT || section->kind == SECTION_UNLIKELY))
            functions[i].attribute = section->kind == SECTION_HOT ? ATTRIBUTE_HOT : ATTRIBUTE_COLD;
    }
}

static bool read_relocatable(struct object_reader *reader, struct diag *diag)
{
    const struct elf_view *view = &reader->view;
    struct undo_record undo;
    if (!undo_record_read(&undo, reader->scratch, diag, view))
        return false;
    struct object *object = reader->object;
    object->has_undo_record = undo.is_present;
    const uint8_t *roles = find_group_roles(reader);
    size_t code_sections = 0;
    for (size_t i = 1; i < view->section_count; i++)
        code_sections += elf_is_code(view, i);
    reader->code->sections = ARENA_ARRAY(reader->code->arena, struct section, code_sections);

    struct function *functions = reader->code->functions;
    bool has_prefixes = false;
    for (uint32_t i = 1, next_function = 0; i < view->section_count; i++) {
        if (!elf_is_code(view, i))
            continue;
        const uint64_t alignment = view->sections[i].sh_addralign;
        struct section section = {
            .size = view->sections[i].sh_size,
            .elf_index = i,
            .first_function = next_function,
            .alignment_log2 =
                (uint8_t)(alignment ? min_u64((uint64_t)__builtin_ctzll(alignment), MAX_ALIGNMENT_LOG2) : 0),
            .is_comdat = (roles[i] & IN_COMDAT) != 0,
            .names_its_group = (roles[i] & NAMES_GROUP) != 0,
        };
        for (; next_function < object->function_count && functions[next_function].section == i;
             section.function_count++)
            functions[next_function++].section = object->section_count;
        if (section.size == 0 && section.function_count == 0)
            continue;
        const char *name = elf_section_name(view, i);
        if (undo.is_present && undo.names[i]) {
            section.renamed_to = arena_strdup(reader->arena, name);
            name = undo.names[i];
        }
        parse_section_name(reader->arena, &section, name, functions + section.first_function);
        apply_prefix(&section, functions + section.first_function);
        has_prefixes |= section.kind == SECTION_HOT || section.kind == SECTION_UNLIKELY;
        reader->code->sections[object->section_count++] = section;
    }
    read_traits(reader, has_prefixes);
    return true;
}

static void read_linked(const struct object_reader *reader)
{
    const struct elf_view *view = &reader->view;
    struct object *object = reader->object;
    const char **output_names = ARENA_ARRAY(reader->scratch, const char *, view->section_count);
    VEC(struct output_section) outputs = {0};
    for (uint32_t i = 1; i < view->section_count; i++) {
        if (!elf_is_code(view, i))
            continue;
        output_names[i] = arena_strdup(reader->arena, elf_section_name(view, i));
        VEC_PUSH(reader->arena, outputs,
                 (struct output_section){output_names[i], view->sections[i].sh_addr, view->sections[i].sh_size, i});
    }
    object->outputs = outputs.items;
    object->output_count = outputs.len;

    reader->code->sections = ARENA_ARRAY(reader->code->arena, struct section, object->function_count);
    struct section *section = NULL;
    for (uint32_t i = 0; i < object->function_count; i++) {
        struct function *function = &reader->code->functions[i];
        if (!section || section->elf_index != function->section || section->address != function->offset) {
            section = &reader->code->sections[object->section_count++];
            *section = (struct section){
                .prefix = "",
                .stem = output_names[function->section],
                .address = function->offset,
                .size = function->size,
                .elf_index = function->section,
                .first_function = i,
                .kind =
                    str_starts_with(str_of(output_names[function->section]), ".text") ? SECTION_PLAIN : SECTION_USER,
                .alignment_log2 = (uint8_t)__builtin_ctzll(function->offset | 1U << LINKED_ALIGNMENT_LOG2),
            };
        }
        section->function_count++;
        function->size = min_u64(function->size, section->size);
        function->section = object->section_count - 1;
        function->offset = 0;
        function->attribute_is_lost = true;
    }
    read_traits(reader, false);
}

static bool check_section_names(const struct elf_view *view, struct diag *diag)
{
    uint64_t total = 0;
    for (size_t i = 1, len = 0; i < view->section_count; i++) {
        const char *problem =
            elf_is_code(view, i) ? elf_measure_name(view, elf_section_name(view, i), &len, &total) : NULL;
        if (problem)
            return diag_error(diag, "%s: section %zu: %s", view->label, i, problem);
    }
    return true;
}

static bool read_elf(struct object_reader *reader, struct diag *diag, struct name_pool *names)
{
    struct object *object = reader->object;
    if (!elf_view_open(&reader->view, reader->scratch, diag, object->label, object->bytes))
        return false;
    const GElf_Ehdr *header = &reader->view.header;
    object->machine = header->e_machine;
    if (header->e_type != ET_REL && object->archive)
        return true; /* linkers pass over such a member too */
    object->is_linked = header->e_type == ET_EXEC || header->e_type == ET_DYN;
    if (!object->is_linked && header->e_type != ET_REL)
        return diag_error(diag, "%s: this ELF file is not an object, executable or shared library", object->label);
    if (object->is_linked && reader->view.symbol_count == 0)
        return diag_error(diag, "%s: has no symbol table; use the file from before it was stripped, or link without -s",
                          object->label);
    struct object_code *code = reader->code;
    const struct symbol_scan *scan = &reader->scan;
    const struct scan_memory memory = {names, reader->arena, code->arena, reader->scratch};
    if (!check_section_names(&reader->view, diag) || !scan_symbols(&reader->scan, &memory, diag, &reader->view))
        return false;
    object->function_count = (uint32_t)scan->function_count;
    code->functions = scan->functions;
    code->first_referenced = scan->first_referenced.items;
    code->first_referenced_count = scan->first_referenced.len;
    if (!object->is_linked)
        return read_relocatable(reader, diag);
    read_linked(reader);
    return true;
}

bool object_read(struct object *object, struct object_code *code, struct arena *arena, struct diag *diag,
                 struct name_pool *names)
{
    if (is_bitcode(object->bytes)) {
        object->lto = LTO_ONLY;
        return true;
    }
    struct object_reader reader = {.object = object, .code = code, .arena = arena, .scratch = arena_new()};
    const bool ok = read_elf(&reader, diag, names);
    arena_free(reader.scratch);
    if (!ok)
        object->section_count = object->function_count = 0;
    return ok;
}
