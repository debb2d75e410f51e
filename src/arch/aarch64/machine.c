#include <elf.h>

#include "arch/aarch64/aarch64.h"

/* Newer than some C libraries' headers. */
enum { TYPE_PLT32 = 314, TYPE_GOTPCREL32 = 315 };

enum { CONDITION_HIGHER_OR_SAME = 2, CONDITION_HIGHER = 8, CONDITION_CODE = 15 };

#define B UINT32_C(0x14000000)

/* The page of an address and its low bits each name the address itself, wherever the instruction lies. */
static struct relocation_type relocation_type(uint32_t type)
{
    switch (type) {
    case R_AARCH64_NONE:
        return (struct relocation_type){RELOCATION_NONE, 0};
    case R_AARCH64_ABS64:
        return (struct relocation_type){RELOCATION_ABSOLUTE, 8};
    case R_AARCH64_ABS32:
    case R_AARCH64_ADR_PREL_PG_HI21:
    case R_AARCH64_ADR_PREL_PG_HI21_NC:
    case R_AARCH64_ADD_ABS_LO12_NC:
        return (struct relocation_type){RELOCATION_ABSOLUTE, 4};
    case R_AARCH64_LDST8_ABS_LO12_NC:
    case R_AARCH64_LDST16_ABS_LO12_NC:
    case R_AARCH64_LDST32_ABS_LO12_NC:
    case R_AARCH64_LDST64_ABS_LO12_NC:
    case R_AARCH64_LDST128_ABS_LO12_NC:
        return (struct relocation_type){RELOCATION_ABSOLUTE, 4, .is_access = true};
    case R_AARCH64_PREL64:
        return (struct relocation_type){RELOCATION_RELATIVE, 8, .from_field = true};
    case R_AARCH64_PREL32:
    case TYPE_PLT32:
    case R_AARCH64_LD_PREL_LO19:
    case R_AARCH64_ADR_PREL_LO21:
    case R_AARCH64_TSTBR14:
    case R_AARCH64_CONDBR19:
    case R_AARCH64_JUMP26:
    case R_AARCH64_CALL26:
        return (struct relocation_type){RELOCATION_RELATIVE, 4, .from_field = true};
    case R_AARCH64_ADR_GOT_PAGE:
    case R_AARCH64_LD64_GOT_LO12_NC:
    case R_AARCH64_LD64_GOTPAGE_LO15:
        return (struct relocation_type){RELOCATION_INDIRECT, 4};
    case R_AARCH64_GOT_LD_PREL19:
    case TYPE_GOTPCREL32:
        return (struct relocation_type){RELOCATION_INDIRECT, 4, .from_field = true};
    case R_AARCH64_ABS16:
        return (struct relocation_type){RELOCATION_OTHER, 2};
    case R_AARCH64_TLSDESC_CALL:
        return (struct relocation_type){RELOCATION_OTHER, 0};
    default:
        if (type >= R_AARCH64_MOVW_UABS_G0 && type <= R_AARCH64_MOVW_SABS_G2)
            return (struct relocation_type){RELOCATION_ABSOLUTE, 4};
        if (type >= R_AARCH64_TLSGD_ADR_PREL21 && type <= R_AARCH64_TLSLD_LDST128_DTPREL_LO12_NC)
            return (struct relocation_type){RELOCATION_OTHER, 4};
        return (struct relocation_type){RELOCATION_OTHER, 1, .from_field = true};
    }
}

/* Only the old dialect of TLS. Linkers relax each instruction of a descriptor's sequence by itself. */
static bool starts_sequence(uint32_t type)
{
    return type >= R_AARCH64_TLSGD_ADR_PREL21 && type <= R_AARCH64_TLSLD_MOVW_G0_NC &&
           type != R_AARCH64_TLSGD_ADR_PAGE21 && type != R_AARCH64_TLSLD_ADR_PAGE21;
}

static struct relocation_use use_of_relocation(struct bytes code, uint64_t offset, uint32_t type)
{
    (void)code;
    (void)offset;
    const bool jumps = type == R_AARCH64_JUMP26 || type == R_AARCH64_CONDBR19 || type == R_AARCH64_TSTBR14;
    return (struct relocation_use){type == R_AARCH64_CALL26          ? USE_CALL
                                   : jumps                           ? USE_JUMP
                                   : type == R_AARCH64_ADR_PREL_LO21 ? USE_ADDRESS
                                                                     : USE_ACCESS};
}

/*
 * A linker may turn `adrp x0, :got:a; ldr x0, [x0, ...]` into another pair, and miss a branch to the load. An early
 * Cortex-A53 may get a multiplication wrong right after an access to memory, so compilers can be told to part the two.
 */
static bool must_part(struct bytes last, struct bytes next)
{
    const uint32_t before = word_at(last, 0);
    const uint32_t after = word_at(next, 0);
    if (is_adrp(before))
        return (after & 0xffc00000) == 0xf9400000 && bits_of(after, 5, 5) == bits_of(before, 0, 5);
    return is_load_or_store(before) && after >> 24 == 0x9b && bits_of(after, 10, 5) != ZR;
}

static uint64_t values_passing(uint16_t condition, uint64_t limit)
{
    return condition == CONDITION_HIGHER ? limit + 1 : condition == CONDITION_HIGHER_OR_SAME ? limit : 0;
}

static enum relation relation_of(uint16_t condition)
{
    /* By pairs: equal, higher or same, minus, overflow, higher, greater or equal, greater, always. */
    static const enum relation relations[] = {RELATION_EQUAL, RELATION_MORE, RELATION_LESS, RELATION_OTHER,
                                              RELATION_MORE,  RELATION_MORE, RELATION_MORE, RELATION_OTHER};
    const bool tests_sign = (condition & CONDITION_BIT) && bits_of(condition, 6, 5) == 31;
    const enum relation even = tests_sign                    ? RELATION_MORE
                               : condition >= CONDITION_ZERO ? RELATION_EQUAL
                                                             : relations[(condition & CONDITION_CODE) / 2];
    return (enum relation)((unsigned)even ^ condition % 2U);
}

/* [bti c;] adrp x16, slot; ldr x17, [x16, :lo12:slot] */
static bool slot_of_stub(struct bytes code, uint64_t address, uint64_t *slot)
{
    const size_t at = is_adrp(word_at(code, 0)) ? 0 : SIZE;
    const uint32_t load = word_at(code, at + SIZE);
    *slot = (((address + at) >> 12) + (uint64_t)(int64_t)distance_of_adr(word_at(code, at))) << 12 |
            (uint64_t)bits_of(load, 10, 12) * sizeof(uint64_t);
    return is_adrp(word_at(code, at)) && (load & 0xffc003ff) == 0xf9400211;
}

static uint16_t invert(uint16_t condition)
{
    return condition ^ 1;
}

static uint8_t branch_length(uint16_t condition, enum branch_form form)
{
    return form == BRANCH_LONG && condition != CONDITION_ALWAYS ? 2 * SIZE : SIZE;
}

static unsigned distance_bits(uint16_t condition)
{
    return condition == CONDITION_ALWAYS ? 26 : condition & CONDITION_BIT ? 14 : 19;
}

static bool short_branch_reaches(uint16_t condition, int64_t distance)
{
    const int64_t reach = (int64_t)SIZE << (distance_bits(condition) - 1);
    return distance >= -reach && distance < reach;
}

static void put_short_branch(struct buffer *out, uint16_t condition, int64_t distance)
{
    const uint32_t field = bits_of((uint32_t)(distance / SIZE), 0, distance_bits(condition));
    const uint32_t tested = bits_of(condition, 0, 1) << 24 | field << 5 | bits_of(condition, 1, 5);
    const uint32_t word = condition == CONDITION_ALWAYS ? B | field
                          : condition & CONDITION_BIT
                              ? 0x36000000 | bits_of(condition, 11, 1) << 31 | bits_of(condition, 6, 5) << 19 | tested
                          : condition & CONDITION_ZERO ? 0x34000000 | bits_of(condition, 6, 1) << 31 | tested
                                                       : 0x54000000 | field << 5 | condition;
    buffer_put_uint(out, SIZE, LITTLE_ENDIAN_ORDER, word);
}

/* A long conditional one steps over a jump. */
static void put_branch(struct buffer *out, uint16_t condition, enum branch_form form, int64_t distance)
{
    if (branch_length(condition, form) == SIZE) {
        put_short_branch(out, condition, distance);
    } else {
        put_short_branch(out, invert(condition), 2 * (int64_t)SIZE);
        put_short_branch(out, CONDITION_ALWAYS, distance - SIZE);
    }
}

static struct fixup put_relocated_branch(struct buffer *out, uint16_t condition)
{
    const uint8_t at = (uint8_t)(branch_length(condition, BRANCH_LONG) - SIZE);
    put_branch(out, condition, BRANCH_LONG, at);
    return (struct fixup){at, R_AARCH64_JUMP26};
}

static void set_target(uint8_t *code, const struct instruction *instruction, int64_t distance)
{
    uint32_t word = word_at((struct bytes){code, SIZE}, 0);
    const bool is_wide = !instruction->is_short;
    const unsigned count = is_wide                             ? 26
                           : (word & 0x7e000000) == 0x36000000 ? 14
                           : (word & 0x7e000000) == 0x74000000 ? 9
                                                               : 19;
    const unsigned low = is_wide ? 0 : 5;
    if (is_adr(word))
        word = (word & ~(3U << 29)) | ((uint32_t)distance & 3) << 29;
    word = (word & ~(((1U << count) - 1) << low)) | bits_of((uint32_t)distance, 2, count) << low;
    store_uint(code, SIZE, LITTLE_ENDIAN_ORDER, word);
}

static struct fixup relocate_target(uint8_t *code, const struct instruction *instruction)
{
    set_target(code, instruction, 0);
    return (struct fixup){0, instruction->flow == FLOW_CALL ? R_AARCH64_CALL26 : R_AARCH64_JUMP26};
}

static void put_nops(struct buffer *out, size_t len)
{
    buffer_repeat(out, 0, len % SIZE);
    for (size_t i = 0; i < len / SIZE; i++)
        buffer_put_uint(out, SIZE, LITTLE_ENDIAN_ORDER, NOP);
}

static void put_filler(struct buffer *out, size_t len)
{
    buffer_repeat(out, 0, len);
}

const struct machine aarch64_machine = {
    .decode = aarch64_decode,
    .describe = aarch64_describe,
    .decode_afresh = aarch64_decode_afresh,
    .relocation_type = relocation_type,
    .starts_sequence = starts_sequence,
    .use_of_relocation = use_of_relocation,
    .read_lookup = aarch64_read_lookup,
    .put_lookup = aarch64_put_lookup,
    .must_part = must_part,
    .values_passing = values_passing,
    .relation_of = relation_of,
    .slot_of_stub = slot_of_stub,
    .invert = invert,
    .branch_length = branch_length,
    .short_branch_reaches = short_branch_reaches,
    .put_branch = put_branch,
    .put_relocated_branch = put_relocated_branch,
    .set_target = set_target,
    .relocate_target = relocate_target,
    .put_nops = put_nops,
    .put_filler = put_filler,
    .make_guard = aarch64_make_guard,
    .role_in_leaf = aarch64_role_in_leaf,
    .put_call = aarch64_put_call,
    .put_return = aarch64_put_return,
    .may_disturb_segment = aarch64_may_disturb_segment,
    .make_snippet = aarch64_make_snippet,
    .flags_destroyed_by = aarch64_flags_destroyed_by,
    .per_thread_symbol = "own_distance",
    .code_mark = "$x",
    /* x8 is for a large result, and x18 the static chain. */
    .argument_registers = 0x1ff | 1U << 18,
    .result_registers = 3,
    .saved_registers = 0x3ff80000 | 1U << SP,
    .stack_register = SP,
    .frame_register = FP,
    .link_register = LR,
    .thunk_reach = 1 << 27,
    .address_relocation = R_AARCH64_ABS64,
    .offset_relocation = R_AARCH64_ABS32,
    .no_relocation = R_AARCH64_NONE,
    .relative_relocation = R_AARCH64_PREL32,
    .usual_branch_size = SIZE,
    .filler_length = SIZE,
    .instruction_alignment = SIZE,
    .tls_tail = 1,
    .segment_needs_scratch = true,
    .spares_at_entry = true,
    .function_alignment = SIZE,
    .usual_alignment = 16,
};
