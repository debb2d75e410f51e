#include "dwarf/relocate.h"

#include "base/vec.h"

enum operation { STORE, ADD, SUBTRACT };

/* A width of ULEB is a LEB128 number, which keeps its length. */
enum { ULEB = 0, MAX_ULEB_SIZE = 9, MACHINE_LOONGARCH = 258, TYPE_LIMIT = R_AARCH64_ABS32 + 1 };

struct rule {
    uint16_t machine;
    uint16_t type;
    uint8_t width;
    enum operation operation;
};

/* Numbers stand for names that older C libraries lack. Types that are not here locate variables, not code. */
static const struct rule rules[] = {
    {EM_X86_64, R_X86_64_32, 4, STORE},
    {EM_X86_64, R_X86_64_64, 8, STORE},
    {EM_386, R_386_32, 4, STORE},
    {EM_AARCH64, R_AARCH64_ABS32, 4, STORE},
    {EM_AARCH64, R_AARCH64_ABS64, 8, STORE},
    {EM_ARM, R_ARM_ABS32, 4, STORE},
    {EM_S390, R_390_32, 4, STORE},
    {EM_S390, R_390_64, 8, STORE},
    {EM_PPC, R_PPC_ADDR32, 4, STORE},
    {EM_PPC64, R_PPC64_ADDR32, 4, STORE},
    {EM_PPC64, R_PPC64_ADDR64, 8, STORE},
    {EM_MIPS, R_MIPS_32, 4, STORE},
    {EM_MIPS, R_MIPS_64, 8, STORE},
    {EM_SPARCV9, R_SPARC_32, 4, STORE},
    {EM_SPARCV9, R_SPARC_UA32, 4, STORE},
    {EM_SPARCV9, R_SPARC_64, 8, STORE},
    {EM_SPARCV9, R_SPARC_UA64, 8, STORE},
    {EM_RISCV, R_RISCV_32, 4, STORE},
    {EM_RISCV, R_RISCV_64, 8, STORE},
    {EM_RISCV, R_RISCV_ADD8, 1, ADD},
    {EM_RISCV, R_RISCV_ADD16, 2, ADD},
    {EM_RISCV, R_RISCV_ADD32, 4, ADD},
    {EM_RISCV, R_RISCV_ADD64, 8, ADD},
    {EM_RISCV, R_RISCV_SUB8, 1, SUBTRACT},
    {EM_RISCV, R_RISCV_SUB16, 2, SUBTRACT},
    {EM_RISCV, R_RISCV_SUB32, 4, SUBTRACT},
    {EM_RISCV, R_RISCV_SUB64, 8, SUBTRACT},
    {EM_RISCV, 60, ULEB, STORE},
    {EM_RISCV, 61, ULEB, SUBTRACT},
    {MACHINE_LOONGARCH, 1, 4, STORE},
    {MACHINE_LOONGARCH, 2, 8, STORE},
    {MACHINE_LOONGARCH, 48, 2, ADD},
    {MACHINE_LOONGARCH, 50, 4, ADD},
    {MACHINE_LOONGARCH, 51, 8, ADD},
    {MACHINE_LOONGARCH, 53, 2, SUBTRACT},
    {MACHINE_LOONGARCH, 55, 4, SUBTRACT},
    {MACHINE_LOONGARCH, 56, 8, SUBTRACT},
    {MACHINE_LOONGARCH, 107, ULEB, ADD},
    {MACHINE_LOONGARCH, 108, ULEB, SUBTRACT},
};

static uint64_t combine(enum operation operation, uint64_t old, uint64_t value)
{
    return operation == STORE ? value : operation == ADD ? old + value : old - value;
}

static bool patch_uleb(uint8_t *place, size_t room, enum operation operation, uint64_t value)
{
    struct cursor cursor = cursor_over((struct bytes){place, room < MAX_ULEB_SIZE ? room : MAX_ULEB_SIZE});
    const uint64_t result = combine(operation, cursor_uleb(&cursor), value);
    for (size_t i = 0; i < cursor.offset; i++)
        place[i] = (uint8_t)((place[i] & 0x80) | (result >> 7 * i & 0x7f));
    return !cursor.failed;
}

static bool patch(struct buffer *contents, enum byte_order order, const struct rule *rule,
                  const struct relocation *relocation, uint64_t symbol_address)
{
    if (!bytes_contain(buffer_bytes(contents), relocation->offset, rule->width))
        return false;
    uint8_t *place = (uint8_t *)contents->data + relocation->offset;
    const uint64_t value = symbol_address + relocation->addend;
    if (rule->width == ULEB)
        return patch_uleb(place, contents->len - (size_t)relocation->offset, rule->operation, value);
    const enum operation operation = relocation->has_addend ? rule->operation : ADD;
    const uint64_t old = operation == STORE ? 0 : load_uint(place, rule->width, order);
    store_uint(place, rule->width, order, combine(operation, old, value));
    return true;
}

const char *apply_relocations(struct buffer *contents, const struct elf_view *view, size_t table,
                              const uint64_t *addresses)
{
    const struct rule *rule_of[TYPE_LIMIT] = {0};
    bool is_known = false;
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (rules[i].machine == view->header.e_machine) {
            rule_of[rules[i].type] = &rules[i];
            is_known = true;
        }
    }
    if (!is_known)
        return "this machine's relocations are not supported";

    struct relocation_reader reader = relocations_of(view, table);
    struct elf_symbol symbol = {0};
    uint32_t symbol_index = 0;
    for (const struct relocation *relocation; (relocation = next_relocation(&reader));) {
        const struct rule *rule = relocation->type < TYPE_LIMIT ? rule_of[relocation->type] : NULL;
        if (!rule)
            continue;
        if (relocation->symbol != symbol_index && !elf_get_symbol(view, relocation->symbol, &symbol))
            return "a relocation names a symbol that does not exist";
        symbol_index = relocation->symbol;
        if (!patch(contents, view->order, rule, relocation, addresses[symbol.section] + symbol.value))
            return "a relocation lies outside the section";
    }
    return NULL;
}
