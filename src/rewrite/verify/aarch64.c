#include <elf.h>

#include "rewrite/verify/target.h"

enum { STEP = 4, WORD = 8, SLOTS_OF_BRANCH = 3, FIRST_SCRATCH = 16, LAST_REGISTER = 31 };

static uint32_t word_in(struct bytes code, size_t index)
{
    return (index + 1) * STEP <= code.len ? (uint32_t)load_uint(code.data + index * STEP, STEP, LITTLE_ENDIAN_ORDER)
                                          : 0;
}

static uint32_t register_at(uint32_t word, unsigned shift)
{
    return word >> shift & LAST_REGISTER;
}

static bool are_opposite(uint16_t condition, uint16_t other)
{
    return (condition ^ other) == 1;
}

/* A short field never leads to another section, and any other is that of b or bl. */
static bool differ_only_in_field(const struct instruction *instruction, const uint8_t *a, const uint8_t *b)
{
    const uint32_t first = word_in((struct bytes){a, STEP}, 0);
    const uint32_t field = !instruction->use                 ? 0
                           : !instruction->is_short          ? 0x03ffffff
                           : instruction->use == USE_ADDRESS ? 0x60ffffe0
                           : (first >> 25 & 0x3f) == 0x3a    ? 0x00003fe0
                                                             : 0x00ffffe0;
    return ((first ^ word_in((struct bytes){b, STEP}, 0)) & ~field) == 0;
}

static bool fills_field(const struct instruction *instruction, const struct side_relocation *relocation)
{
    if (!instruction->is_short)
        return relocation->type == R_AARCH64_CALL26 || relocation->type == R_AARCH64_JUMP26;
    if (instruction->use != USE_JUMP)
        return relocation->type == (instruction->use == USE_ADDRESS ? R_AARCH64_ADR_PREL_LO21 : R_AARCH64_LD_PREL_LO19);
    return relocation->type == (instruction->condition & 0x2000 ? R_AARCH64_TSTBR14 : R_AARCH64_CONDBR19);
}

static struct relocation_use use_of_relocation(struct bytes code, const struct side_relocation *relocation)
{
    const uint32_t type = relocation->type;
    const uint32_t word = relocation->offset < code.len
                              ? word_in(bytes_part(code, relocation->offset, code.len - relocation->offset), 0)
                              : 0;
    if (type == R_AARCH64_CALL26)
        return (struct relocation_use){USE_CALL};
    if (type == R_AARCH64_JUMP26 || type == R_AARCH64_CONDBR19 || type == R_AARCH64_TSTBR14)
        return (struct relocation_use){USE_JUMP};
    const bool accesses = (word >> 25 & 5) == 4 && relocation->kind <= RELOCATION_RELATIVE;
    return (struct relocation_use){accesses ? USE_ACCESS : USE_ADDRESS};
}

static bool starts_tls_sequence(uint32_t type)
{
    return type == R_AARCH64_TLSGD_ADD_LO12_NC || type == R_AARCH64_TLSLD_ADD_LO12_NC ||
           type == R_AARCH64_TLSGD_ADR_PREL21 || type == R_AARCH64_TLSLD_ADR_PREL21;
}

static bool is_second_of_pair(const struct side *side, struct section_place place)
{
    const struct relocation_span pair =
        side_relocations_in(side, place_plus(place, 0 - (uint64_t)STEP), 2 * (uint64_t)STEP);
    if (place.offset < STEP || pair.len != 2 || pair.items[0].type != R_AARCH64_ADR_GOT_PAGE ||
        pair.items[1].type != R_AARCH64_LD64_GOT_LO12_NC)
        return false;
    const struct bytes code = bytes_at(side, place_plus(place, 0 - (uint64_t)STEP), 2 * (uint64_t)STEP);
    return register_at(word_in(code, 0), 0) == register_at(word_in(code, 1), 5);
}

/* adrp a, table;  add a, a, :lo12:table;  ldrsw b, [a, index, extension #2];  add result, a, b */
static bool match_new_lookup(struct lookup_match *match, const struct side *side, struct section_place place,
                             struct bytes code)
{
    const uint32_t table = register_at(word_in(code, 0), 0);
    const uint32_t load = word_in(code, 2);
    const uint32_t entry = register_at(load, 0);
    if (word_in(code, 1) != (0x91000000 | table << 5 | table) || (load & 0xffe01fe0) != (0xb8a01800 | table << 5) ||
        (word_in(code, 3) & ~(uint32_t)LAST_REGISTER) != (0x8b000000 | entry << 16 | table << 5))
        return false;
    *match = (struct lookup_match){4 * (size_t)STEP, 1U << table | 1U << entry, register_at(word_in(code, 3), 0),
                                   register_at(load, 16), .extension = load >> 13 & 7};
    const struct relocation_span fields = side_relocations_in(side, place, match->length);
    if (fields.len != 2 || fields.items[0].type != R_AARCH64_ADR_PREL_PG_HI21 ||
        fields.items[0].offset != place.offset || fields.items[1].type != R_AARCH64_ADD_ABS_LO12_NC ||
        fields.items[1].offset != place.offset + STEP)
        return false;
    match->new_table = place_named(side, &fields.items[0]);
    return match->new_table.section >= side->original_section_count &&
           same_place(match->new_table, place_named(side, &fields.items[1])) && table != entry &&
           table != match->index && (match->written >> match->result & 1);
}

/* Each load, and the sum that goes with it, without their registers. */
static const struct {
    uint32_t load;
    uint32_t sum;
    uint8_t entry_size;
    bool is_signed;
} packed_forms[] = {
    {0x38600800, 0x8b208800, 1, true},                                     /* gcc: ldrb, and sxtb #2 */
    {0x78601800, 0x8b20a800, 2, true},                                     /* ldrh, and sxth #2 */
    {0xb8601800, 0x8b20c800, 4, true},                                     /* ldr, and sxtw #2 */
    {0x38600800, 0x8b000800, 1, false},                                    /* clang: ldrb, and lsl #2 */
    {0x78601800, 0x8b000800, 2, false}, {0xb8a01800, 0x8b000000, 4, true}, /* ldrsw, and no shift */
};

static bool match_lookup(struct lookup_match *match, const struct side *side, struct section_place place, uint64_t end)
{
    const struct bytes code = bytes_at(side, place, end - place.offset);
    const size_t first = (word_in(code, 0) & 0x9f000000) == 0x10000000 ? 0 : 1;
    const uint32_t take = word_in(code, first);
    if ((take & 0x9f000000) != 0x10000000)
        return (word_in(code, 0) & 0x9f000000) == 0x90000000 && match_new_lookup(match, side, place, code);
    const uint32_t load = word_in(code, 1 - first);
    const uint32_t sum = word_in(code, 2);
    const uint32_t label = register_at(take, 0);
    const int64_t distance = (int64_t)(((take >> 5 & 0x7ffff) << 2 | (take >> 29 & 3)) ^ 0x100000) - 0x100000;
    for (size_t i = 0; i < COUNT_OF(packed_forms); i++) {
        if ((load & (packed_forms[i].entry_size == 1 ? 0xffe00c00 : 0xffe01c00)) != packed_forms[i].load ||
            (sum & ~(uint32_t)LAST_REGISTER) != (packed_forms[i].sum | register_at(load, 0) << 16 | label << 5))
            continue;
        *match = (struct lookup_match){3 * (size_t)STEP,           1U << label | 1U << register_at(load, 0),
                                       register_at(sum, 0),        register_at(load, 16),
                                       register_at(load, 5),       (int64_t)(first * STEP) + distance,
                                       packed_forms[i].entry_size, sum >> 10 & 7,
                                       packed_forms[i].is_signed,  load >> 13 & 7};
        return label != register_at(load, 0) && (first || (label != match->index && label != match->table)) &&
               !side_relocations_in(side, place, match->length).len;
    }
    return false;
}

struct word_reader {
    struct snippet_match *match;
    const struct side *side;
    struct bytes code;
    uint64_t offset; /* of that, in its section */
    struct relocation_span relocations;
};

static uint32_t next_word(const struct word_reader *reader)
{
    return word_in(reader->code, reader->match->length / STEP);
}

static const struct side_relocation *next_relocation_of(const struct word_reader *reader)
{
    const struct snippet_match *match = reader->match;
    const struct side_relocation *next = VEC_AT(reader->relocations, match->relocation_count);
    return match->relocation_count < reader->relocations.len && next->offset < reader->offset + match->length + STEP
               ? next
               : NULL;
}

static bool take(struct word_reader *reader, uint32_t word)
{
    const bool is_there = next_word(reader) == word && !next_relocation_of(reader);
    reader->match->length += is_there ? STEP : 0;
    return is_there;
}

/* With any 12-bit number. */
static bool take_number(struct word_reader *reader, uint32_t word, int64_t *number)
{
    *number = next_word(reader) >> 10 & 0xfff;
    const bool is_there = take(reader, word | (uint32_t)*number << 10);
    *number = is_there ? *number : 0;
    return is_there;
}

/* NULL unless the word is there, and names a new, undefined symbol. */
static const struct side_relocation *take_field(struct word_reader *reader, uint32_t word, uint32_t type)
{
    const struct side_relocation *field = next_relocation_of(reader);
    if (next_word(reader) != word || !field || field->type != type ||
        field->offset != reader->offset + reader->match->length ||
        reader->side->symbols[field->symbol].identity < reader->side->original_symbol_count ||
        !reader->side->symbols[field->symbol].elf.is_undefined)
        return NULL;
    reader->match->relocation_count++;
    reader->match->length += STEP;
    return field;
}

static bool names(const struct word_reader *reader, const struct side_relocation *field, const char *name)
{
    return field && !field->addend && strcmp(reader->side->symbols[field->symbol].elf.name, name) == 0;
}

static bool are_same(const struct side_relocation *a, const struct side_relocation *b)
{
    return a && b && a->symbol == b->symbol && a->addend == b->addend;
}

/* Into x16. */
static const struct side_relocation *take_address(struct word_reader *reader)
{
    const struct side_relocation *page = take_field(reader, 0x90000010, R_AARCH64_ADR_PREL_PG_HI21);
    return page && are_same(page, take_field(reader, 0x91000210, R_AARCH64_ADD_ABS_LO12_NC)) ? page : NULL;
}

static bool take_push(struct word_reader *reader, uint32_t word, int64_t bytes, bool spills_link)
{
    struct snippet_match *match = reader->match;
    if (!take(reader, word))
        return false;
    const uint64_t depth = match->depth_count ? match->depths[match->depth_count - 1].depth : 0;
    match->depths[match->depth_count].at = match->length;
    match->depths[match->depth_count].spills_link = spills_link;
    match->depths[match->depth_count++].depth = depth + (uint64_t)bytes;
    return true;
}

/* `pop` takes the argument off the stack, into the register that does not have the answer. */
static bool take_request(struct word_reader *reader, const char *callee, const char *other, uint32_t pop)
{
    struct snippet_match *match = reader->match;
    match->directory = take_address(reader);
    if (!match->directory || !take_push(reader, 0xa9bf7bf0, 16, true))
        return false;
    match->entry = match->directory->addend;
    const struct side_relocation *call = take_field(reader, 0x94000000, R_AARCH64_CALL26);
    return (names(reader, call, callee) || names(reader, call, other)) && take_push(reader, pop, -16, false);
}

static bool take_segment_find(struct word_reader *reader)
{
    static const char distance[] = "__hotcold_own_distance";
    static const char enter[] = "__hotcold_segment_enter";
    struct snippet_match *match = reader->match;
    if (!names(reader, take_field(reader, 0x91400231, R_AARCH64_TLSLE_ADD_TPREL_HI12), distance) ||
        !names(reader, take_field(reader, 0x91000231, R_AARCH64_TLSLE_ADD_TPREL_LO12_NC), distance) ||
        !take(reader, 0xf9400231))
        return false;
    if (word_in(reader->code, match->length / STEP + 1) == 0x8b110210) {
        const struct side_relocation *page = take_field(reader, 0x90000010, R_AARCH64_ADR_PREL_PG_HI21);
        if (!take(reader, 0x8b110210) || !are_same(page, take_field(reader, 0x39400210, R_AARCH64_LDST8_ABS_LO12_NC)) ||
            !take(reader, 0x350000d0) || !take_request(reader, enter, enter, 0xa8c17bf0) ||
            !are_same(page, match->directory))
            return false;
    }
    match->base = take_address(reader);
    return match->base && take(reader, 0x8b110210);
}

static bool take_count(struct word_reader *reader)
{
    int64_t far = 0;
    int64_t near = 0;
    const bool is_far = take_number(reader, 0x91400210, &far);
    if (!take_number(reader, 0xf9400211, &near) || !take(reader, 0x91000631) ||
        !take(reader, 0xf9000211 | (uint32_t)near << 10))
        return false;
    reader->match->slot = far * 4096 + near * WORD;
    reader->match->slot_count = 1;
    return !is_far || take(reader, 0xd1400210 | (uint32_t)far << 10);
}

/* `saved` is a mask of the registers whose own values lie above on the stack. */
static bool take_branch_count(struct word_reader *reader, uint32_t saved)
{
    struct snippet_match *match = reader->match;
    int64_t far = 0;
    if (!take_number(reader, 0x91000211, &match->slot))
        return false;
    take_number(reader, 0x91400231, &far);
    match->slot += far * 4096;
    match->slot_count = SLOTS_OF_BRANCH;
    match->operand = reader->code;
    const uint32_t reloaded = take(reader, 0xf94013f0)   ? FIRST_SCRATCH
                              : take(reader, 0xf94017f0) ? FIRST_SCRATCH + 1
                                                         : 0;
    const uint32_t stored = register_at(next_word(reader), 10);
    match->operand_register = reloaded ? reloaded : stored;
    if (reloaded ? stored != FIRST_SCRATCH || !(saved >> reloaded & 1) : stored / 2 == FIRST_SCRATCH / 2)
        return false;
    const char *callee = reader->side->uses_segment ? "__hotcold_segment_branch" : "__hotcold_branch";
    return take(reader, 0xa90103f1 | stored << 10) &&
           names(reader, take_field(reader, 0x94000000, R_AARCH64_CALL26), callee) &&
           take_push(reader, 0xa8c27bf0, -32, false);
}

/* A snippet may save x17 or both, find the slots, and count, in that order. */
static bool match_snippet(struct snippet_match *match, const struct side *side, struct section_place place,
                          uint64_t end, struct relocation_span relocations)
{
    struct word_reader reader = {match, side, bytes_at(side, place, end - place.offset), place.offset, relocations};
    const uint32_t first = word_in(reader.code, 0);
    if (register_at(first, 0) / 2 != FIRST_SCRATCH / 2 && first != 0xa9bf47ff)
        return false;
    memset(match, 0, offsetof(struct snippet_match, depths));
    const bool saves_both = take_push(&reader, 0xa9bf47f0, 16, false);
    const bool saves = saves_both || take_push(&reader, 0xa9bf47ff, 16, false);
    match->needs_slots = side->uses_segment ? !take(&reader, 0xd53bd051) : next_word(&reader) != 0x90000010;
    if (!match->needs_slots &&
        !(side->uses_segment ? take_segment_find(&reader)
                             : take_request(&reader, "__hotcold_find", "__hotcold_enter", 0xa8c17bf1)))
        return false;
    const uint32_t restore = saves_both ? 0xa8c147f0 : 0xa8c147ff;
    /* With nothing around them, finding and counting are two snippets. */
    if ((match->needs_slots || (saves && next_word(&reader) != restore)) &&
        !(take_push(&reader, 0xa9be7bf0, 32, true) ? take_branch_count(&reader, (saves_both ? 3U
                                                                                 : saves    ? 2U
                                                                                            : 0U)
                                                                                    << FIRST_SCRATCH)
                                                   : take_count(&reader)))
        return false;
    match->leaves_slots = !match->needs_slots;
    match->destroys = (saves ? 0U : FLAG_OTHERS) | (match->leaves_slots && !saves_both ? FLAG_SCRATCH : 0U);
    return !saves || take_push(&reader, restore, -16, false);
}

static bool reads_operand_of(const struct snippet_match *match, struct bytes branch)
{
    return (word_in(branch, 0) & 0xff9fffff) == (0xd61f0000 | match->operand_register << 5);
}

/* adrp a, f;  add a, a, :lo12:f;  eor a, a, target */
static bool match_guard(struct guard_match *match, struct bytes code, uint64_t place,
                        struct relocation_span relocations, struct bytes branch)
{
    enum { CBNZ_64 = 0x1041 };
    const uint32_t own = register_at(word_in(code, 0), 0);
    const uint32_t target = register_at(word_in(branch, 0), 5);
    const struct side_relocation *fields = relocations.items;
    *match = (struct guard_match){3 * (size_t)STEP, 2, own == FIRST_SCRATCH ? FLAG_SCRATCH : FLAG_OTHERS,
                                  (uint16_t)(CBNZ_64 | own << 1)};
    return (word_in(branch, 0) & ~(1U << 21)) == (0xd61f0000 | target << 5) && own != target &&
           own / 2 == FIRST_SCRATCH / 2 && word_in(code, 0) == (0x90000000 | own) &&
           word_in(code, 1) == (0x91000000 | own << 5 | own) &&
           word_in(code, 2) == (0xca000000 | target << 16 | own << 5 | own) && relocations.len >= 2 &&
           fields[0].offset == place && fields[0].type == R_AARCH64_ADR_PREL_PG_HI21 && !fields[0].addend &&
           fields[1].offset == place + STEP && fields[1].type == R_AARCH64_ADD_ABS_LO12_NC && !fields[1].addend;
}

/* The hints that sign or strip the link register do not name it. */
static enum calling_step calling_step(struct bytes code, const struct operation *operation)
{
    enum { LINK = 30 };
    const uint32_t word = word_in(code, 0);
    const bool is_hint = (word & 0xfffff01f) == 0xd503201f && (word & 0xf20) != 0x400; /* but for bti */
    const bool uses_link = (operation->reads | operation->writes) >> LINK & 1 || operation->result.base == LINK ||
                           operation->inputs[0].base == LINK || operation->inputs[0].index == LINK;
    return word == 0xd65f03c0                           ? CALLING_RETURN
           : is_hint || word >> 24 == 0xd4 || uses_link ? CALLING_OTHER
                                                        : CALLING_NONE;
}

const struct check_target aarch64_check_target = {
    .are_opposite = are_opposite,
    .differ_only_in_field = differ_only_in_field,
    .fills_field = fills_field,
    .use_of_relocation = use_of_relocation,
    .starts_tls_sequence = starts_tls_sequence,
    .match_snippet = match_snippet,
    .reads_operand_of = reads_operand_of,
    .match_guard = match_guard,
    .calling_step = calling_step,
    .match_lookup = match_lookup,
    .is_second_of_pair = is_second_of_pair,
    .thunk_reach = 128 << 20,
    .anchor_reach = 4096,
    .has_mapping_symbols = true,
    .always_holds_slots = true,
    .link_column = 30,
    .tls_tail = 1,
    .result_registers = 1,
    .argument_registers = 0xf,
    .saved_registers = 0x3ff80000, /* x19 to x29 */
    .frame_column = 29,
    .stack_column = 31,
    .longest_tls_sequence = 3,
    .least_alignment = STEP,
    .usual_alignment = 16,
};
