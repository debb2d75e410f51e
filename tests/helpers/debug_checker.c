/*
 * debug_checker OBJECT SEED [stale]: shuffles the object, and shows that each instruction has at its new address the
 * line, scopes, variable locations and frame that it had at its old one. The checker pairs the instructions, and
 * elfutils reads the DWARF, so nothing here is shared with the rewriter. With "stale", the new addresses are looked up
 * in the old DWARF, which must fail.
 *
 * Entries keep their offsets, so the two trees are walked in step. Each instruction has a random weight, and two lists
 * of ranges cover the same instructions if they have the same weight.
 */
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/map.h"
#include "rewrite/verify/checker.h"
#include "shuffle.h"

enum { OLD, NEW, SIDES };

struct located {
    uint64_t address;
    uint64_t weight_before;
    size_t pair;
};

struct side {
    Dwarf *dwarf;
    Elf *elf;
    struct located *by_address; /* and one more, at the end of memory */
    uint64_t *addresses;        /* by pair */
};

struct pairing {
    struct arena *arena;
    VEC(struct instruction_pair) pairs;
    struct side sides[SIDES];
    size_t faults;
    size_t entries;
};

static void note_pair(void *context, const struct instruction_pair *pair)
{
    struct pairing *pairing = context;
    VEC_PUSH(pairing->arena, pairing->pairs, *pair);
}

static int compare_located(const void *left, const void *right)
{
    return COMPARE(((const struct located *)left)->address, ((const struct located *)right)->address);
}

static int find_no_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base, const char *file,
                        const char *link, GElf_Word crc, char **path)
{
    (void)module, (void)data, (void)name, (void)base, (void)file, (void)link, (void)crc;
    *path = NULL;
    return -1;
}

static bool open_side(struct pairing *pairing, size_t which, struct bytes object)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_no_file,
                                             .section_address = dwfl_offline_section_address};
    static Dwfl *sessions[SIDES];
    struct side *side = &pairing->sides[which];
    sessions[which] = dwfl_begin(&callbacks);
    Dwfl_Module *module = dwfl_report_offline_memory(
        sessions[which], "object", "object",
        memcpy(ARENA_ARRAY(pairing->arena, char, object.len), object.data, object.len), object.len);
    Dwarf_Addr bias = 0;
    side->dwarf =
        module && dwfl_report_end(sessions[which], NULL, NULL) == 0 ? dwfl_module_getdwarf(module, &bias) : NULL;
    if (!side->dwarf)
        return false;
    side->elf = dwfl_module_getelf(module, &bias);
    const size_t count = pairing->pairs.len;
    side->by_address = ARENA_ARRAY(pairing->arena, struct located, count + 1);
    side->addresses = ARENA_ARRAY(pairing->arena, uint64_t, count);
    for (size_t i = 0; i < count; i++) {
        GElf_Shdr header = {0};
        gelf_getshdr(elf_getscn(side->elf, pairing->pairs.items[i].sections[which]), &header);
        side->addresses[i] = header.sh_addr + pairing->pairs.items[i].offsets[which];
        side->by_address[i] = (struct located){side->addresses[i], 0, i};
    }
    side->by_address[count] = (struct located){UINT64_MAX, 0, count};
    qsort(side->by_address, count, sizeof *side->by_address, compare_located);
    for (size_t i = 0; i < count; i++)
        side->by_address[i + 1].weight_before =
            side->by_address[i].weight_before + hash_combine(1, side->by_address[i].pair);
    return true;
}

static const struct located *first_from(const struct pairing *pairing, size_t which, uint64_t address)
{
    const struct located *low = pairing->sides[which].by_address;
    for (const struct located *high = low + pairing->pairs.len; low < high;) {
        const struct located *middle = low + (high - low) / 2;
        if (middle->address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static uint64_t weight_of(const struct pairing *pairing, size_t which, uint64_t start, uint64_t end)
{
    return start < end
               ? first_from(pairing, which, end)->weight_before - first_from(pairing, which, start)->weight_before
               : 0;
}

static void expect_equal(struct pairing *pairing, const uint64_t values[SIDES], const char *what, uint64_t where)
{
    enum { SHOWN = 10 };
    if (values[OLD] != values[NEW] && pairing->faults++ < SHOWN)
        fprintf(stderr, "%s at %#" PRIx64 " differs\n", what, where);
}

/* Operands that are addresses or pointers to elfutils' memory are left out. */
static uint64_t hash_expression(const Dwarf_Op *operations, size_t count)
{
    uint64_t hash = count;
    for (size_t i = 0; i < count; i++)
        hash = hash_combine(hash_combine(hash, operations[i].atom),
                            operations[i].atom == DW_OP_addr ? 0 : operations[i].number);
    return hash | 1;
}

static uint64_t weigh_scope(const struct pairing *pairing, size_t which, Dwarf_Die *entry)
{
    uint64_t weight = 0;
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    ptrdiff_t next = 0;
    while ((next = dwarf_ranges(entry, next, &base, &start, &end)) > 0)
        weight += weight_of(pairing, which, start, end);
    return weight + (uint64_t)next;
}

static uint64_t weigh_location(const struct pairing *pairing, size_t which, Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    if (!dwarf_attr(entry, name, &attribute))
        return 0;
    uint64_t weight = 0;
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    Dwarf_Op *operations = NULL;
    size_t count = 0;
    ptrdiff_t next = 0;
    while ((next = dwarf_getlocations(&attribute, next, &base, &start, &end, &operations, &count)) > 0)
        weight += hash_expression(operations, count) * weight_of(pairing, which, start, end);
    /* elfutils stops at an operation that it does not know. */
    return next < 0 ? 1 : weight;
}

static bool address_in(Dwarf_Die *entry, unsigned name, Dwarf_Addr *address)
{
    Dwarf_Attribute attribute;
    return dwarf_attr(entry, name, &attribute) && dwarf_formaddr(&attribute, address) == 0;
}

/* The instruction that ends there. */
static uint64_t call_of(const struct pairing *pairing, size_t which, Dwarf_Die *entry)
{
    Dwarf_Addr address = 0;
    if (!address_in(entry, dwarf_tag(entry) == DW_TAG_GNU_call_site ? DW_AT_low_pc : DW_AT_call_return_pc, &address))
        return 0;
    const struct located *after = first_from(pairing, which, address);
    return after > pairing->sides[which].by_address ? after[-1].pair + 1 : 0;
}

static void compare_start(struct pairing *pairing, Dwarf_Die entries[SIDES], unsigned name)
{
    Dwarf_Addr addresses[SIDES];
    if (!address_in(&entries[OLD], name, &addresses[OLD]) || !address_in(&entries[NEW], name, &addresses[NEW]))
        return;
    const struct located *old = first_from(pairing, OLD, addresses[OLD]);
    if (old->address == addresses[OLD])
        expect_equal(pairing, (uint64_t[]){pairing->sides[NEW].addresses[old->pair], addresses[NEW]},
                     "an address in the entry", dwarf_dieoffset(&entries[OLD]));
}

static void compare_entries(struct pairing *pairing, Dwarf_Die entries[SIDES])
{
    Dwarf_Die *old = &entries[OLD];
    Dwarf_Die *new = &entries[NEW];
    const uint64_t at = dwarf_dieoffset(old);
    pairing->entries++;
    expect_equal(pairing, (uint64_t[]){at + (uint64_t)dwarf_tag(old), dwarf_dieoffset(new) + (uint64_t)dwarf_tag(new)},
                 "the entry", at);
    expect_equal(pairing, (uint64_t[]){weigh_scope(pairing, OLD, old), weigh_scope(pairing, NEW, new)}, "the scope",
                 at);
    static const unsigned locations[] = {DW_AT_location, DW_AT_frame_base};
    for (size_t i = 0; i < COUNT_OF(locations); i++) {
        const uint64_t weights[] = {weigh_location(pairing, OLD, old, locations[i]),
                                    weigh_location(pairing, NEW, new, locations[i])};
        if (weights[OLD] != 1)
            expect_equal(pairing, weights, "the location", at);
    }
    expect_equal(pairing, (uint64_t[]){call_of(pairing, OLD, old), call_of(pairing, NEW, new)}, "the call site", at);
    compare_start(pairing, entries, DW_AT_entry_pc);
    compare_start(pairing, entries, DW_AT_call_pc);
    if (dwarf_tag(old) == DW_TAG_label)
        compare_start(pairing, entries, DW_AT_low_pc);

    Dwarf_Die children[SIDES];
    for (int more = dwarf_child(old, &children[OLD]) | dwarf_child(new, &children[NEW]); more == 0;
         more = dwarf_siblingof(&children[OLD], &children[OLD]) | dwarf_siblingof(&children[NEW], &children[NEW]))
        compare_entries(pairing, children);
}

static uint64_t hash_line(Dwarf_Die *unit, uint64_t address)
{
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    int line = 0;
    int column = 0;
    unsigned discriminator = 0;
    if (!row || dwarf_lineno(row, &line) || dwarf_linecol(row, &column) || dwarf_linediscriminator(row, &discriminator))
        return 0;
    const char *file = dwarf_linesrc(row, NULL, NULL);
    return hash_combine(hash_combine(hash_str(str_of(file ? file : "")), pair_key((uint32_t)line, (uint32_t)column)),
                        discriminator);
}

static uint64_t hash_frame(Dwarf *dwarf, uint64_t address)
{
    Dwarf_Frame *frame = NULL;
    Dwarf_Op *operations = NULL;
    size_t count = 0;
    if (dwarf_cfi_addrframe(dwarf_getcfi(dwarf), address, &frame) != 0)
        return 0;
    const uint64_t hash = dwarf_frame_cfa(frame, &operations, &count) == 0 && count
                              ? hash_combine(hash_expression(operations, count), operations->number2)
                              : 1;
    free(frame);
    return hash;
}

static void compare_units(struct pairing *pairing)
{
    const struct side *sides = pairing->sides;
    Dwarf_CU *cursors[SIDES] = {0};
    Dwarf_Die units[SIDES];
    while (dwarf_get_units(sides[OLD].dwarf, cursors[OLD], &cursors[OLD], NULL, NULL, &units[OLD], NULL) == 0 &&
           dwarf_get_units(sides[NEW].dwarf, cursors[NEW], &cursors[NEW], NULL, NULL, &units[NEW], NULL) == 0) {
        compare_entries(pairing, units);
        for (size_t i = 0; i < pairing->pairs.len; i++)
            if (dwarf_haspc(&units[OLD], sides[OLD].addresses[i]) == 1)
                expect_equal(pairing,
                             (uint64_t[]){hash_line(&units[OLD], sides[OLD].addresses[i]),
                                          hash_line(&units[NEW], sides[NEW].addresses[i])},
                             "the line", sides[OLD].addresses[i]);
    }
    for (size_t i = 0; i < pairing->pairs.len; i++) {
        const uint64_t old = sides[OLD].addresses[i];
        const uint64_t new = sides[NEW].addresses[i];
        expect_equal(pairing, (uint64_t[]){hash_frame(sides[OLD].dwarf, old), hash_frame(sides[NEW].dwarf, new)},
                     "the frame", old);
        expect_equal(pairing,
                     (uint64_t[]){dwarf_addrdie(sides[OLD].dwarf, old, &units[OLD]) != NULL,
                                  dwarf_addrdie(sides[NEW].dwarf, new, &units[NEW]) != NULL},
                     "the index of addresses", old);
    }
}

static int run(struct arena *arena, int argc, char **argv)
{
    struct diag diag = {0};
    const struct file *file = argc > 2 ? file_open(arena, &diag, argv[1]) : NULL;
    if (!file)
        return 2;
    const struct bytes copy =
        shuffle_object(arena, &diag, file->bytes, strtoull(argv[2], NULL, 10), (struct rewrite_options){0});
    struct pairing pairing = {.arena = arena};
    const struct check_options options = {.ignores_debug = true, .visit_pair = note_pair, .context = &pairing};
    if (!copy.len || check_rewrite(arena, file->bytes, copy, &options).len || !open_side(&pairing, OLD, file->bytes) ||
        !open_side(&pairing, NEW, copy)) {
        fprintf(stderr, "%s: there is no copy to compare\n", argv[1]);
        return 2;
    }
    if (argc > 3)
        pairing.sides[NEW].dwarf = pairing.sides[OLD].dwarf;
    compare_units(&pairing);
    printf("%s: %zu instructions, %zu entries, %zu faults\n", argv[1], pairing.pairs.len, pairing.entries,
           pairing.faults);
    return pairing.faults || !pairing.entries;
}

int main(int argc, char **argv)
{
    /* The sessions last as long as the program, and read from the arena. */
    static struct arena *arena;
    arena = arena_new();
    return run(arena, argc, argv);
}
