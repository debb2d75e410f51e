/*
 * Injects faults into the rewriter's output, to see that the checker finds them.
 *
 *   tamper OBJECT SEED                tries every fault of every kind, and prints "KIND TRIED MISSED" for each kind
 *   tamper OBJECT SEED COUNT FOLDER   flips COUNT random bits, one at a time, and writes each copy that passes
 *   tamper --snippets OBJECT COPY       prints what the checker finds in a copy that may have snippets
 */
#include <stdio.h>

#include "base/file.h"
#include "rewrite/verify/checker.h"
#include "rewrite/verify/frames.h"
#include "shuffle.h"

enum kind {
    INSTRUCTION,
    CONDITION,
    BRANCH_TARGET,
    RELOCATION_SYMBOL,
    RELOCATION_ADDEND,
    TABLE_ENTRY,
    SYMBOL_VALUE,
    CFI_ROW,
    FDE_RANGE,
    CALL_SITE,
    PAD,
    ACTION,
    TYPE,
    GROUP,
    ADDRSIG,
    TABLE_LENGTH,
    SIGNING,
    MAPPING,
    KINDS,
};

static const char *const kind_names[KINDS] = {"instruction",
                                              "condition",
                                              "branch-target",
                                              "relocation-symbol",
                                              "relocation-addend",
                                              "table-entry",
                                              "symbol-value",
                                              "cfi-row",
                                              "fde-range",
                                              "call-site",
                                              "pad",
                                              "action",
                                              "type",
                                              "group",
                                              "addrsig",
                                              "table-length",
                                              "signing",
                                              "mapping"};

enum { TYPE_LLVM_ADDRSIG = 0x6fff4c03 };

struct subject {
    struct arena *arena;
    struct bytes original;
    uint8_t *bytes; /* of the rewritten object, which each fault changes for a while */
    size_t len;
    struct side old;
    struct side new;
    struct frames frames;
    size_t tried[KINDS];
    size_t missed[KINDS];
    size_t misplaced; /* faults in a function's instructions that were not blamed on it */
};

static struct differences check(const struct subject *s, struct arena *arena)
{
    return check_rewrite(arena, s->original, (struct bytes){s->bytes, s->len},
                         &(struct check_options){.ignores_debug = true});
}

/* Adds `change` to the field for one check. If `culprit` is not 0, that symbol's function must be blamed. */
static void inject_in(struct subject *s, enum kind kind, const uint8_t *field, size_t width, uint64_t change,
                      uint32_t culprit)
{
    uint8_t *at = s->bytes + (field - s->bytes);
    const uint64_t value = load_uint(at, width, LITTLE_ENDIAN_ORDER);
    store_uint(at, width, LITTLE_ENDIAN_ORDER, value + change);
    struct arena *scratch = arena_new();
    const struct differences found = check(s, scratch);
    store_uint(at, width, LITTLE_ENDIAN_ORDER, value);

    s->tried[kind]++;
    if (found.len == 0) {
        s->missed[kind]++;
        fprintf(stderr, "missed: %s at 0x%zx\n", kind_names[kind], (size_t)(at - s->bytes));
    }
    bool is_blamed = !culprit;
    for (size_t i = 0; i < found.len; i++)
        is_blamed |= same_place(place_of_symbol(&s->old, found.items[i].symbol), place_of_symbol(&s->old, culprit));
    s->misplaced += !is_blamed;
    arena_free(scratch);
}

static void inject(struct subject *s, enum kind kind, const uint8_t *field, size_t width, uint64_t change)
{
    inject_in(s, kind, field, width, change, 0);
}

/* One byte further on from a nop or a filler may be as good a place. */
static bool is_work(const struct subject *s, struct section_place place)
{
    struct instruction instruction;
    return is_code_range(&s->new, place, 1) &&
           s->new.machine->decode(bytes_at(&s->new, place, s->new.sections[place.section].bytes.len - place.offset),
                                  &instruction) &&
           !instruction.is_nop && !instruction.is_filler;
}

/* The two ways from a conditional branch may meet at once, and then its condition means nothing. */
static bool may_be_idle(const struct subject *s, struct section_place next, struct section_place target)
{
    struct instruction after;
    const struct bytes rest = bytes_at(&s->new, next, s->new.sections[next.section].bytes.len - next.offset);
    return same_place(next, target) ||
           (s->new.machine->decode(rest, &after) &&
            after.is_plain_branch &&same_place(place_plus(next, (uint64_t)after.distance), target));
}

/* On AArch64. */
static void tamper_with_word(struct subject *s, struct section_place place, const struct instruction *instruction,
                             uint32_t culprit)
{
    const uint8_t *word = bytes_at(&s->new, place, 4).data;
    const struct section_place target = place_plus(place, (uint64_t)instruction->distance);
    const bool is_relocated = side_relocations_in(&s->new, place, 4).len > 0;
    if (!instruction->is_plain_branch && is_work(s, place) && !instruction->use)
        inject_in(s, INSTRUCTION, word, 1, *word & 1 ? UINT64_MAX : 1, culprit);
    const uint8_t *sense = word[3] == 0x54 ? word : word + 3;
    if (instruction->flow == FLOW_CONDITIONAL && !may_be_idle(s, place_plus(place, 4), target))
        inject_in(s, CONDITION, sense, 1, *sense & 1 ? UINT64_MAX : 1, culprit);
    if (instruction->is_plain_branch && !is_relocated && is_work(s, target) && is_work(s, place_plus(target, 4)) &&
        (bytes_at(&s->new, target, 4).data[3] & 0x7c) != 0x14)
        inject(s, BRANCH_TARGET, word, 4, instruction->is_short ? 1 << 5 : 1);
}

static void tamper_with_function(struct subject *s, uint32_t symbol)
{
    const struct side_symbol *function = &s->new.symbols[symbol];
    const uint32_t culprit = function->identity < s->old.symbol_count ? function->identity : 0;
    struct instruction instruction;
    for (uint64_t offset = 0; offset < function->elf.size; offset += instruction.length) {
        const struct section_place place = place_plus(place_of_symbol(&s->new, symbol), offset);
        const struct bytes code = bytes_at(&s->new, place, function->elf.size - offset);
        if (!s->new.machine->decode(code, &instruction))
            return;
        const bool is_relocated = side_relocations_in(&s->new, place, instruction.length).len > 0;
        const struct section_place target = place_plus(place, (uint64_t)instruction.distance);
        const uint8_t *field = code.data + instruction.relative_at;
        if (s->new.machine->instruction_alignment > 1) {
            tamper_with_word(s, place, &instruction, culprit);
            continue;
        }
        if (!instruction.is_plain_branch) {
            if (is_work(s, place))
                inject_in(s, INSTRUCTION, code.data + (is_relocated ? 0 : instruction.length - 1), 1, 1, culprit);
            continue;
        }
        if (instruction.flow == FLOW_CONDITIONAL && !may_be_idle(s, place_plus(place, instruction.length), target))
            inject_in(s, CONDITION, field - 1, 1, field[-1] & 1 ? UINT64_MAX : 1, culprit);
        if (!is_relocated && is_work(s, target))
            inject(s, BRANCH_TARGET, field, instruction.relative_bias, 1);
    }
}

static const uint8_t *relocation_field(const struct subject *s, uint32_t section,
                                       const struct side_relocation *relocation, size_t field)
{
    return s->new.sections[s->new.sections[section].relocation_table].bytes.data +
           relocation->position * sizeof(Elf64_Rela) + field;
}

static void tamper_with_relocations(struct subject *s, uint32_t section)
{
    const struct relocation_span all = s->new.sections[section].relocations;
    const bool is_code = elf_is_code(&s->new.view, section);
    for (size_t i = 0; i < all.len && !is_frame_section(&s->new, section); i++) {
        const struct side_relocation *relocation = &all.items[i];
        const uint8_t *addend = relocation_field(s, section, relocation, offsetof(Elf64_Rela, r_addend));
        const uint8_t *symbol = relocation_field(s, section, relocation, offsetof(Elf64_Rela, r_info) + 4);
        const struct section_place named = place_named(&s->new, relocation);
        if (is_code) {
            const uint32_t other = relocation->symbol + 1 < s->new.symbol_count ? relocation->symbol + 1 : 1;
            /* A section's symbol and that of the function at its start mean the same. */
            if (!named.section ||
                !same_place(place_of_symbol(&s->new, other), place_of_symbol(&s->new, relocation->symbol)))
                inject(s, RELOCATION_SYMBOL, symbol, 4, (uint64_t)other - relocation->symbol);
            if (!elf_is_code(&s->new.view, named.section) || is_work(s, place_plus(named, relocation->size)))
                inject(s, RELOCATION_ADDEND, addend, 8, 1);
        } else if (str_starts_with(name_of_section(&s->new, section), ".gcc_except_table")) {
            continue;
        } else if (elf_is_code(&s->new.view, named.section)) {
            inject(s, TABLE_ENTRY, addend, 8, s->new.machine->instruction_alignment > 1 ? 2 : 16);
        }
    }
}

/* As far as the instructions are the commonest ones, with operands of one byte. */
static void tamper_with_rows(struct subject *s, const struct checked_fde *fde)
{
    const uint8_t *program = fde->program.data;
    for (size_t i = 0; i + 2 < fde->program.len; i++) {
        if ((program[i] & 0xc0) == DW_CFA_advance_loc)
            continue;
        if (program[i] == DW_CFA_AARCH64_negate_ra_state) {
            inject(s, SIGNING, &program[i], 1, 0 - (uint64_t)program[i]);
            continue;
        }
        if ((program[i] != DW_CFA_def_cfa_offset && (program[i] & 0xc0) != DW_CFA_offset) || program[i + 1] >= INT8_MAX)
            return;
        i++;
        inject(s, CFI_ROW, &program[i], 1, 1);
    }
}

static const uint8_t *skip_number(struct cursor *cursor, uint8_t encoding, uint64_t *value)
{
    const uint8_t *start = cursor->bytes.data + cursor->offset;
    *value = frames_take_number(cursor, encoding);
    return start;
}

static uint64_t low_bit_flip(const uint8_t *field)
{
    return *field & 1 ? UINT64_MAX : 1;
}

static void tamper_with_table(struct subject *s, const struct checked_fde *fde)
{
    enum { ULEB = 1 };
    struct cursor cursor = cursor_over(s->new.sections[fde->table.section].bytes);
    cursor_take(&cursor, fde->table.offset);
    const uint8_t base_encoding = take_byte(&cursor);
    if (base_encoding != DW_EH_PE_omit)
        frames_take_number(&cursor, base_encoding);
    const uint8_t type_encoding = take_byte(&cursor);
    uint64_t types = type_encoding == DW_EH_PE_omit ? 0 : cursor_uleb(&cursor);
    types += cursor.offset;
    const uint8_t encoding = take_byte(&cursor);
    uint64_t actions = cursor_uleb(&cursor);
    actions += cursor.offset;
    while (cursor_left(&cursor) && cursor.offset < actions) {
        uint64_t offset = 0;
        uint64_t size = 0;
        uint64_t pad = 0;
        uint64_t action = 0;
        const uint8_t *offset_field = skip_number(&cursor, encoding, &offset);
        skip_number(&cursor, encoding, &size);
        const uint8_t *pad_field = skip_number(&cursor, encoding, &pad);
        const uint8_t *action_field = skip_number(&cursor, ULEB, &action);
        struct instruction first;
        const struct section_place start = place_plus(fde->start, offset);
        if (!is_work(s, start) || !s->new.machine->decode(bytes_at(&s->new, start, size), &first) ||
            first.is_plain_branch)
            continue;
        if ((*offset_field & INT8_MAX) != INT8_MAX)
            inject(s, CALL_SITE, offset_field, 1, 1);
        inject(s, PAD, pad_field, 1, *pad_field & 8 ? 0 - UINT64_C(8) : 8);
        if (pad)
            inject(s, ACTION, action_field, 1, action ? 0 - (uint64_t)*action_field : 1);
        if (!pad || !action)
            continue;
        const uint8_t *filter = cursor.bytes.data + actions + action - 1;
        inject(s, ACTION, filter, 1, low_bit_flip(filter));
        const struct section_place entry = {fde->table.section, types - *filter * frames_pointer_size(type_encoding)};
        const struct relocation_span type = side_relocations_in(&s->new, entry, 1);
        if (*filter > 0 && *filter < 64 && type.len)
            inject(s, TYPE, relocation_field(s, entry.section, type.items, offsetof(Elf64_Rela, r_addend)), 8, 8);
    }
}

static void tamper_with_frames(struct subject *s, uint32_t section)
{
    const struct relocation_span all = s->new.sections[section].relocations;
    for (size_t i = 0; i < all.len; i++) {
        const struct section_place start = place_named(&s->new, &all.items[i]);
        const struct checked_fde *fde = frames_look_up(&s->frames, start).fde;
        if (!fde || !same_place(fde->start, start))
            continue;
        const uint8_t *size = s->new.sections[section].bytes.data + all.items[i].offset + all.items[i].size;
        inject(s, FDE_RANGE, size, 4, UINT64_MAX);
        inject(s, FDE_RANGE, size, 4, 1);
        tamper_with_rows(s, fde);
        if (fde->table.section)
            tamper_with_table(s, fde);
    }
}

static const uint8_t *header_field(const struct subject *s, uint32_t section, size_t field)
{
    return s->bytes + s->new.view.header.e_shoff + section * sizeof(Elf64_Shdr) + field;
}

/* Drops the last two entries of a new table. */
static void shorten_table(struct subject *s, uint32_t section)
{
    uint8_t *size = s->bytes + (header_field(s, section, offsetof(Elf64_Shdr, sh_size)) - s->bytes);
    const uint64_t whole = s->new.sections[section].bytes.len;
    store_uint(size, 8, LITTLE_ENDIAN_ORDER, whole - 2 * (uint64_t)NEW_ENTRY_SIZE);
    inject(s, TABLE_LENGTH, header_field(s, s->new.sections[section].relocation_table, offsetof(Elf64_Shdr, sh_size)),
           8, 0 - 2 * sizeof(Elf64_Rela));
    store_uint(size, 8, LITTLE_ENDIAN_ORDER, whole);
}

static void tamper_with_section(struct subject *s, uint32_t section)
{
    const struct bytes bytes = s->new.sections[section].bytes;
    const uint32_t type = s->new.view.sections[section].sh_type;
    tamper_with_relocations(s, section);
    if (is_frame_section(&s->new, section))
        tamper_with_frames(s, section);
    if (section >= s->old.section_count && str_starts_with(name_of_section(&s->new, section), ".rodata"))
        shorten_table(s, section);
    if (type == SHT_GROUP) {
        inject(s, GROUP, header_field(s, section, offsetof(Elf64_Shdr, sh_size)), 8, 0 - sizeof(Elf64_Word));
        inject(s, GROUP, header_field(s, section, offsetof(Elf64_Shdr, sh_info)), 4, UINT64_MAX);
    }
    for (size_t i = 0; type == TYPE_LLVM_ADDRSIG && i < bytes.len; i++)
        inject(s, ADDRSIG, &bytes.data[i], 1, low_bit_flip(&bytes.data[i]));
    for (uint32_t i = 0; type == SHT_SYMTAB && i < s->new.symbol_count; i++) {
        if (i >= s->old.local_count && strcmp(s->new.symbols[i].elf.name, "$x") == 0)
            inject(s, MAPPING, bytes.data + i * sizeof(Elf64_Sym) + offsetof(Elf64_Sym, st_value), 8, 4);
        if (s->new.symbols[i].elf.type != STT_FUNC || !s->new.symbols[i].elf.size)
            continue;
        inject(s, SYMBOL_VALUE, bytes.data + i * sizeof(Elf64_Sym) + offsetof(Elf64_Sym, st_value), 8, 2);
        tamper_with_function(s, i);
    }
}

static int try_every_kind(struct subject *s)
{
    for (uint32_t i = 1; i < s->new.section_count; i++)
        tamper_with_section(s, i);
    for (size_t kind = 0; kind < KINDS; kind++)
        printf("%s %zu %zu\n", kind_names[kind], s->tried[kind], s->missed[kind]);
    printf("blame %zu %zu\n", s->tried[INSTRUCTION] + s->tried[CONDITION], s->misplaced);
    return 0;
}

static int flip_bits(struct subject *s, uint64_t seed, uint64_t count, const char *folder)
{
    VEC(size_t) offsets = {0};
    for (uint32_t i = 1; i < s->new.section_count; i++) {
        const struct bytes bytes = s->new.sections[i].bytes;
        if (i >= s->old.section_count || !same_bytes(bytes, s->old.sections[i].bytes))
            for (size_t j = 0; j < bytes.len; j++)
                VEC_PUSH(s->arena, offsets, (size_t)(bytes.data - s->bytes) + j);
    }
    for (uint64_t i = 0; i < count && offsets.len; i++) {
        const uint64_t random = hash_combine(hash_combine(1, seed), i);
        const size_t offset = offsets.items[random / 8 % offsets.len];
        const unsigned bit = (unsigned)(random % 8);
        s->bytes[offset] ^= (uint8_t)(1U << bit);
        if (check(s, s->arena).len == 0) {
            FILE *copy = fopen(arena_printf(s->arena, "%s/%zx-%u.o", folder, offset, bit), "wb");
            if (!copy)
                return 2;
            const bool is_written = fwrite(s->bytes, s->len, 1, copy) == 1;
            if (fclose(copy) != 0 || !is_written)
                return 2;
        }
        s->bytes[offset] ^= (uint8_t)(1U << bit);
    }
    return offsets.len ? 0 : 2;
}

static int check_snippets(struct arena *arena, const char *object, const char *copy)
{
    struct diag diag = {0};
    const struct file *old = file_open(arena, &diag, object);
    const struct file *new = file_open(arena, &diag, copy);
    if (!old || !new)
        return 2;
    const struct differences found = check_rewrite(arena, old->bytes, new->bytes,
                                                   &(struct check_options){.directory_symbol = "__hotcold_directory_0",
                                                                           .slots_symbol = getenv("SLOTS_SYMBOL"),
                                                                           .first_slots = (const uint32_t[]){0, 8, 16},
                                                                           .entry_count = 2});
    for (size_t i = 0; i < found.len; i++)
        puts(found.items[i].what);
    return 0;
}

static int run(struct arena *arena, int argc, char **argv)
{
    struct diag diag = {0};
    uint64_t seed = 0;
    uint64_t count = 0;
    if (argc == 4 && strcmp(argv[1], "--snippets") == 0)
        return check_snippets(arena, argv[2], argv[3]);
    if ((argc != 3 && argc != 5) || !parse_decimal(str_of(argv[2]), &seed) ||
        (argc == 5 && !parse_decimal(str_of(argv[3]), &count))) {
        diag_error(&diag, "usage: tamper OBJECT SEED [COUNT FOLDER]");
        return 2;
    }
    const struct file *file = file_open(arena, &diag, argv[1]);
    if (!file)
        return 2;
    const struct bytes rewritten =
        shuffle_object(arena, &diag, file->bytes, seed, (struct rewrite_options){.strips_debug = true});
    struct subject s = {arena, file->bytes, arena_alloc(arena, 1, rewritten.len + 1), rewritten.len};
    struct str_map numbers = str_map_copying_in(arena);
    if (rewritten.len)
        memcpy(s.bytes, rewritten.data, rewritten.len);
    if (check(&s, arena).len || side_open(&s.old, arena, s.original, NULL) ||
        side_open(&s.new, arena, (struct bytes){s.bytes, s.len}, &s.old) ||
        frames_read(&s.frames, arena, &s.new, &numbers)) {
        diag_error(&diag, "%s: it was not rewritten, or fails the check as it is", argv[1]);
        return 2;
    }
    return argc == 3 ? try_every_kind(&s) : flip_bits(&s, seed, count, argv[4]);
}

int main(int argc, char **argv)
{
    struct arena *arena = arena_new();
    const int status = run(arena, argc, argv);
    arena_free(arena);
    return status;
}
