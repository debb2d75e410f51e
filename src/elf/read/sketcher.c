#include "elf/read/sketcher.h"

#include "base/map.h"
#include "elf/read/references.h"
#include "elf/read/relocations.h"

/* Something that a linked file has at an address: a function, a global variable, or a slot that the loader fills. */
struct landmark {
    uint64_t address;
    uint64_t size;
    const char *name;
    uint32_t function; /* or NO_INDEX */
    uint32_t rank;     /* among those at one address */
};

struct sketcher {
    struct arena *arena;
    const struct machine *machine;
    const struct elf_view *view;
    const struct program *program; /* NULL for a file on its own */
    const struct object *object;
    const struct function *functions;
    struct map referent_by_key; /* a symbol or a landmark */
    VEC(struct referent) referents;
    /* For an object. */
    uint32_t *table_by_section;
    uint32_t section; /* the program's, to which the relocations apply */
    VEC(struct relocation) relocations;
    size_t next;
    /* For a linked file. */
    VEC(struct landmark) landmarks;
    uint64_t pages[MAX_REGISTERS]; /* in a linked file: those that registers hold, or 0 */
};

static const struct referent no_referent = {.function = NO_INDEX};

static struct referent named_referent(struct sketcher *sketcher, uint64_t key, const char *name, uint32_t function)
{
    const uint32_t index = map_intern(&sketcher->referent_by_key, key, (uint32_t)sketcher->referents.len);
    if (index == sketcher->referents.len) {
        struct referent referent = referent_of_symbol(str_of(name));
        const struct symbol_name *global =
            function == NO_INDEX && sketcher->program ? name_find(sketcher->program->names, str_of(name)) : NULL;
        referent.function = global ? global->definition : function;
        VEC_PUSH(sketcher->arena, sketcher->referents, referent);
    }
    return sketcher->referents.items[index];
}

static struct referent referent_in_section(const struct sketcher *sketcher, size_t section, uint64_t offset)
{
    const struct bytes data = elf_section_bytes(sketcher->view, section);
    const bool is_constant = !(sketcher->view->sections[section].sh_flags & (SHF_WRITE | SHF_EXECINSTR));
    return referent_of_data(is_constant && offset < data.len ? bytes_part(data, offset, data.len - offset)
                                                             : (struct bytes){0});
}

static struct referent referent_at_place(struct sketcher *sketcher, uint32_t elf_index, uint64_t offset)
{
    if (!elf_is_code(sketcher->view, elf_index))
        return referent_in_section(sketcher, elf_index, offset);
    const uint32_t section = section_by_index(sketcher->program, sketcher->object, elf_index);
    const uint32_t function = section == NO_INDEX ? NO_INDEX : function_at(sketcher->program, section, offset);
    if (function == NO_INDEX || sketcher->functions[function].offset != offset)
        return referent_of_data((struct bytes){0});
    return named_referent(sketcher, pair_key(1, function), sketcher->functions[function].name->text, function);
}

/* The first at `address` or later; or NULL. */
static const struct relocation *relocation_from(struct sketcher *sketcher, uint64_t address)
{
    const struct relocation *items = sketcher->relocations.items;
    while (sketcher->next && items[sketcher->next - 1].offset >= address)
        sketcher->next--;
    while (sketcher->next < sketcher->relocations.len && items[sketcher->next].offset < address)
        sketcher->next++;
    return sketcher->next < sketcher->relocations.len ? &items[sketcher->next] : NULL;
}

static bool is_relocated_in_object(void *context, uint64_t address)
{
    const struct relocation *relocation = relocation_from(context, address);
    return relocation && relocation->offset == address;
}

static struct referent referent_in_object(void *context, uint64_t address, const struct instruction *instruction,
                                          const struct operation *operation)
{
    (void)operation;
    struct sketcher *sketcher = context;
    const struct relocation *relocation = relocation_from(sketcher, address);
    struct elf_symbol symbol;
    if (!relocation || relocation->offset >= address + instruction->length)
        return is_direct(instruction)
                   ? referent_at_place(sketcher, sketcher->program->sections[sketcher->section].elf_index,
                                       address + (uint64_t)(int64_t)instruction->distance)
                   : no_referent;
    if (!elf_get_symbol(sketcher->view, relocation->symbol, &symbol))
        return no_referent;
    const uint8_t field_at = (uint8_t)(relocation->offset - address);
    const uint64_t bias = instruction->use && field_at == instruction->relative_at ? instruction->relative_bias : 0;
    struct referent referent =
        symbol.binding != STB_LOCAL
            ? named_referent(sketcher, relocation->symbol, symbol.name, NO_INDEX)
            : referent_at_place(sketcher, symbol.section, symbol.value + relocation->addend + bias);
    referent.field_at = field_at;
    return referent;
}

static int compare_relocations(const void *left, const void *right)
{
    const struct relocation *a = left;
    const struct relocation *b = right;
    return a->offset != b->offset ? COMPARE(a->offset, b->offset) : COMPARE(a->type, b->type);
}

static void read_relocations(struct sketcher *sketcher, uint32_t section)
{
    const uint32_t table = sketcher->table_by_section[sketcher->program->sections[section].elf_index];
    sketcher->section = section;
    sketcher->relocations.len = sketcher->next = 0;
    if (!table)
        return;
    struct relocation_reader reader = relocations_of(sketcher->view, table);
    bool is_sorted = true;
    uint64_t last = 0;
    for (const struct relocation *relocation; (relocation = next_relocation(&reader)); last = relocation->offset) {
        is_sorted &= relocation->offset >= last;
        if (relocation->type != sketcher->machine->no_relocation)
            VEC_PUSH(sketcher->arena, sketcher->relocations, *relocation);
    }
    if (!is_sorted)
        VEC_SORT(sketcher->relocations, compare_relocations);
}

static struct bytes code_in_section(const struct elf_view *view, size_t section, uint64_t offset, uint64_t size)
{
    const struct bytes code = elf_section_bytes(view, section);
    return bytes_contain(code, offset, size) ? bytes_part(code, offset, size) : (struct bytes){0};
}

static struct sketch_source source_in_object(struct sketcher *sketcher, const struct function *function)
{
    if (sketcher->section != function->section)
        read_relocations(sketcher, function->section);
    sketcher->next = 0;
    BISECT(sketcher->next, sketcher->relocations.len,
           sketcher->relocations.items[sketcher->next].offset < function->offset);
    const struct bytes code = code_in_section(sketcher->view, sketcher->program->sections[function->section].elf_index,
                                              function->offset, function->size);
    return (struct sketch_source){sketcher->machine,      {{function->offset, code}}, 1,
                                  is_relocated_in_object, referent_in_object,         sketcher};
}

/* 0 if none that is loaded holds the address. */
static size_t section_holding(const struct elf_view *view, uint64_t address)
{
    for (size_t i = 1; i < view->section_count; i++)
        if ((view->sections[i].sh_flags & (SHF_ALLOC | SHF_TLS)) == SHF_ALLOC &&
            address - view->sections[i].sh_addr < view->sections[i].sh_size)
            return i;
    return 0;
}

static struct bytes code_at(const struct elf_view *view, uint64_t address, uint64_t size)
{
    const size_t section = section_holding(view, address);
    return code_in_section(view, section, address - view->sections[section].sh_addr, size);
}

static const struct landmark *landmark_holding(const struct sketcher *sketcher, uint64_t address)
{
    size_t after = 0;
    BISECT(after, sketcher->landmarks.len, sketcher->landmarks.items[after].address <= address);
    const struct landmark *found = after ? &sketcher->landmarks.items[after - 1] : NULL;
    return found && (address == found->address || address - found->address < found->size) ? found : NULL;
}

static struct referent referent_at_address(struct sketcher *sketcher, uint64_t address, bool may_be_stub)
{
    enum { STUB_SIZE = 16 };
    const struct landmark *landmark = landmark_holding(sketcher, address);
    uint64_t slot = 0;
    if (!landmark && may_be_stub &&
        sketcher->machine->slot_of_stub(code_at(sketcher->view, address, STUB_SIZE), address, &slot))
        landmark = landmark_holding(sketcher, slot);
    if (landmark && (landmark->function == NO_INDEX || landmark->address == address))
        return named_referent(sketcher, (uintptr_t)landmark, landmark->name, landmark->function);
    const size_t section = section_holding(sketcher->view, address);
    return referent_in_section(sketcher, section, address - sketcher->view->sections[section].sh_addr);
}

static bool is_never_relocated(void *context, uint64_t address)
{
    (void)context;
    (void)address;
    return false;
}

/* An address is made in two steps. The page is taken to be the last that the register got, in the order of the code. */
static struct referent referent_by_page(struct sketcher *sketcher, uint64_t address,
                                        const struct instruction *instruction, const struct operation *operation)
{
    enum { PAGE_BITS = 12 };
    const struct operand *memory = operation->result.kind == OPERAND_MEMORY ? &operation->result : operation->inputs;
    const uint64_t page =
        memory->kind == OPERAND_MEMORY && memory->base != NO_REGISTER ? sketcher->pages[memory->base] : 0;
    for (uint32_t rest = operation->writes; rest; rest &= rest - 1)
        sketcher->pages[__builtin_ctz(rest)] =
            instruction->takes_page ? ((address >> PAGE_BITS) + (uint64_t)(int64_t)instruction->distance) << PAGE_BITS
                                    : 0;
    return page ? referent_at_address(sketcher, page + (uint64_t)memory->number, false) : no_referent;
}

static struct referent referent_in_linked(void *context, uint64_t address, const struct instruction *instruction,
                                          const struct operation *operation)
{
    /* Below this, a number is taken for a number. */
    enum { LEAST_ADDRESS = 1 << 16 };
    struct sketcher *sketcher = context;
    struct referent referent = no_referent;
    if (instruction->use) {
        referent =
            referent_at_address(sketcher, address + (uint64_t)(int64_t)instruction->distance, is_direct(instruction));
        referent.field_at = instruction->relative_at;
        return referent;
    }
    if (sketcher->machine->instruction_alignment > 1)
        return referent_by_page(sketcher, address, instruction, operation);
    const struct operand *const operands[] = {&operation->inputs[0], &operation->inputs[1], &operation->result};
    for (size_t i = 0; sketcher->view->header.e_type == ET_EXEC && i < COUNT_OF(operands) && !referent.kind; i++) {
        if (operands[i]->number >= LEAST_ADDRESS && section_holding(sketcher->view, (uint64_t)operands[i]->number)) {
            referent = referent_at_address(sketcher, (uint64_t)operands[i]->number, false);
            referent.field_at = operands[i]->field_at;
        }
    }
    return referent;
}

static uint64_t address_of_function(const struct sketcher *sketcher, const struct function *function)
{
    return sketcher->program ? sketcher->program->sections[function->section].address : function->offset;
}

static void add_cold_parts(const struct sketcher *sketcher, struct sketch_source *source)
{
    const struct code_part *whole = &source->parts[0];
    struct instruction instruction;
    for (size_t at = 0; source->part_count < MAX_CODE_PARTS && at < whole->code.len &&
                        sketcher->machine->decode(bytes_part(whole->code, at, whole->code.len - at), &instruction);
         at += instruction.length) {
        const uint64_t offset = at + (uint64_t)(int64_t)instruction.distance;
        const struct landmark *target = instruction.use == USE_JUMP && offset >= whole->code.len
                                            ? landmark_holding(sketcher, whole->address + offset)
                                            : NULL;
        bool is_new = target && target->function != NO_INDEX && sketcher->functions[target->function].is_fragment;
        for (size_t i = 1; is_new && i < source->part_count; i++)
            is_new = source->parts[i].address != target->address;
        if (is_new)
            source->parts[source->part_count++] =
                (struct code_part){target->address, code_at(sketcher->view, target->address, target->size)};
    }
}

struct sketch_source source_of_function(struct sketcher *sketcher, uint32_t index)
{
    const struct function *function = &sketcher->functions[index];
    if (sketcher->table_by_section)
        return source_in_object(sketcher, function);
    memset(sketcher->pages, 0, sizeof sketcher->pages);
    const uint64_t address = address_of_function(sketcher, function);
    struct sketch_source source = {sketcher->machine,
                                   {{address, code_at(sketcher->view, address, function->size)}},
                                   1,
                                   is_never_relocated,
                                   referent_in_linked,
                                   sketcher};
    if (!function->is_fragment)
        add_cold_parts(sketcher, &source);
    return source;
}

static void add_slots(struct sketcher *sketcher, size_t table)
{
    const struct elf_view *view = sketcher->view;
    const size_t symbols = view->sections[table].sh_link;
    if (symbols >= view->section_count || view->sections[symbols].sh_link >= view->section_count)
        return;
    struct relocation_reader reader = relocations_of(view, table);
    for (const struct relocation *relocation; (relocation = next_relocation(&reader));) {
        struct cursor symbol = cursor_over(elf_section_bytes(view, symbols));
        struct cursor names = cursor_over(elf_section_bytes(view, view->sections[symbols].sh_link));
        cursor_take(&symbol, relocation->symbol * sizeof(Elf64_Sym));
        cursor_take(&names, cursor_uint(&symbol, sizeof(Elf64_Word), view->order));
        const struct str name = cursor_string(&names);
        if (name.len &&
            str_starts_with(str_of(elf_section_name(view, section_holding(view, relocation->offset))), ".got"))
            VEC_PUSH(sketcher->arena, sketcher->landmarks,
                     (struct landmark){relocation->offset, 0, name.text, NO_INDEX, NO_INDEX});
    }
}

static int compare_landmarks(const void *left, const void *right)
{
    const struct landmark *a = left;
    const struct landmark *b = right;
    if (a->address != b->address)
        return COMPARE(a->address, b->address);
    return a->rank != b->rank ? COMPARE(a->rank, b->rank) : strcmp(a->name, b->name);
}

static void find_landmarks(struct sketcher *sketcher, size_t first, size_t count)
{
    const struct elf_view *view = sketcher->view;
    for (uint32_t i = (uint32_t)first; i < first + count; i++) {
        const struct function *function = &sketcher->functions[i];
        VEC_PUSH(sketcher->arena, sketcher->landmarks,
                 (struct landmark){address_of_function(sketcher, function), function->size, function->name->text, i,
                                   function->is_local});
    }
    struct elf_symbol symbol;
    for (size_t i = 1; i < view->symbol_count; i++)
        if (elf_get_symbol(view, i, &symbol) && symbol.type == STT_OBJECT && symbol.binding != STB_LOCAL &&
            symbol.section)
            VEC_PUSH(sketcher->arena, sketcher->landmarks,
                     (struct landmark){symbol.value, symbol.size, symbol.name, NO_INDEX, NO_INDEX});
    for (size_t i = 1; i < view->section_count; i++)
        if (is_relocation_section(view, i) && (view->sections[i].sh_flags & SHF_ALLOC))
            add_slots(sketcher, i);
    VEC_SORT(sketcher->landmarks, compare_landmarks);
    size_t kept = 0;
    for (size_t i = 0; i < sketcher->landmarks.len; i++)
        if (!kept || sketcher->landmarks.items[kept - 1].address != sketcher->landmarks.items[i].address)
            sketcher->landmarks.items[kept++] = sketcher->landmarks.items[i];
    sketcher->landmarks.len = kept;
}

static struct sketcher *new_sketcher(struct arena *arena, const struct elf_view *view, const struct function *functions)
{
    const struct machine *machine = machine_for(view->header.e_machine, view->is_64);
    if (!machine || view->order != LITTLE_ENDIAN_ORDER || !view->section_count)
        return NULL;
    struct sketcher *sketcher = ARENA_NEW(arena, struct sketcher);
    *sketcher = (struct sketcher){
        arena, machine, view, .functions = functions, .referent_by_key = map_in(arena), .section = NO_INDEX};
    return sketcher;
}

struct sketcher *sketcher_for_object(struct arena *arena, const struct program *program, const struct object *object,
                                     const struct elf_view *view)
{
    struct sketcher *sketcher = new_sketcher(arena, view, program->functions);
    if (!sketcher)
        return NULL;
    sketcher->program = program;
    sketcher->object = object;
    if (object->is_linked) {
        find_landmarks(sketcher, object->first_function, object->function_count);
        return sketcher;
    }
    sketcher->table_by_section = ARENA_ARRAY(arena, uint32_t, view->section_count);
    for (uint32_t i = 1; i < view->section_count; i++)
        if (is_relocation_section(view, i) && view->sections[i].sh_info < view->section_count)
            sketcher->table_by_section[view->sections[i].sh_info] = i;
    return sketcher;
}

struct sketcher *sketcher_for_file(struct arena *arena, const struct linked_file *binary)
{
    struct sketcher *sketcher = new_sketcher(arena, &binary->view, binary->functions);
    if (sketcher)
        find_landmarks(sketcher, 0, binary->function_count);
    return sketcher;
}
