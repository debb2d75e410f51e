/*
 * Where an instruction leads. Every form that depends on its own address is known, and the groups that hold such forms
 * are decoded strictly. In the others, an encoding that is still unallocated passes for one that runs on.
 */
#include "arch/aarch64/aarch64.h"

enum { HINT_PACM = 39 };

static void take_branch(struct instruction *out, int32_t words, uint32_t condition)
{
    out->distance = words * SIZE;
    out->use = USE_JUMP;
    out->flow = condition == CONDITION_ALWAYS ? FLOW_JUMP : FLOW_CONDITIONAL;
    out->condition = (uint16_t)condition;
    out->is_plain_branch = true;
    out->is_short = condition != CONDITION_ALWAYS;
}

static bool decode_register_branch(uint32_t word, struct instruction *out)
{
    const uint32_t operation = bits_of(word, 21, 4);
    const bool is_plain = (word & 0xfc1f) == 0;
    const bool is_signed = (word & 0xf800) == 0x0800 && (operation >= 8 || bits_of(word, 0, 5) == ZR);
    if (operation == 2 && is_plain && bits_of(word, 5, 5) != LR)
        out->flow = FLOW_JUMP;
    else
        out->flow = operation % 8 == 0 ? FLOW_JUMP : operation % 8 == 1 ? FLOW_CALL : FLOW_RETURN;
    return bits_of(word, 16, 5) == ZR && (operation >= 8 ? operation < 10 && is_signed : is_plain || is_signed);
}

/* Signing with the address of the instruction, as pacm asks for, would tie the code to its place. */
static bool decode_system(uint32_t word, struct instruction *out)
{
    const uint32_t hint = (word & 0xfffff01f) == NOP ? bits_of(word, 5, 7) : UINT32_MAX;
    out->is_nop = word == NOP;
    out->is_landing_mark = (hint & ~6U) == 32 || hint == 25 || hint == 27; /* bti; paciasp and pacibsp */
    return hint != HINT_PACM && !bits_of(word, 23, 1);
}

static bool decode_branch_group(uint32_t word, struct instruction *out)
{
    const uint32_t tested = bits_of(word, 0, 5) << 1 | bits_of(word, 24, 1);
    if ((word & 0xfc000000) == 0x14000000) {
        take_branch(out, signed_bits_of(word, 0, 26), CONDITION_ALWAYS);
    } else if ((word & 0xfc000000) == 0x94000000) {
        out->distance = signed_bits_of(word, 0, 26) * SIZE;
        out->use = USE_CALL;
        out->flow = FLOW_CALL;
    } else if ((word & 0x7e000000) == 0x34000000) {
        take_branch(out, signed_bits_of(word, 5, 19), CONDITION_ZERO | word >> 31 << 6 | tested);
    } else if ((word & 0x7e000000) == 0x36000000) {
        take_branch(out, signed_bits_of(word, 5, 14),
                    CONDITION_BIT | word >> 31 << 11 | bits_of(word, 19, 5) << 6 | tested);
    } else if (word >> 24 == 0x54) {
        take_branch(out, signed_bits_of(word, 5, 19), bits_of(word, 0, 5));
        out->is_plain_branch = bits_of(word, 0, 4) < 14; /* "always" has no opposite */
    } else if ((word & 0x7e000000) == 0x74000000) {
        take_branch(out, signed_bits_of(word, 5, 9), 0); /* compare and branch */
        out->is_plain_branch = false;
    } else if (word >> 24 == 0xd4) {
        out->flow = bits_of(word, 0, 2) ? FLOW_NEXT : FLOW_TRAP; /* svc; brk and hlt */
        return bits_of(word, 21, 3) < 7;
    } else if (word >> 24 == 0xd5) {
        return decode_system(word, out);
    } else {
        return word >> 25 == 0x6b && decode_register_branch(word, out);
    }
    return true;
}

static void decode_access(uint32_t word, struct instruction *out)
{
    if ((word & 0x3b000000) == 0x18000000) {
        out->distance = signed_bits_of(word, 5, 19) * SIZE;
        out->use = USE_ACCESS;
        out->is_short = true;
    } else if ((word & 0x3e800000) == 0x08000000 && (word >> 31 || !bits_of(word, 21, 1))) {
        out->reserves = bits_of(word, 22, 1) != 0;
        out->commits = !out->reserves;
    } else if ((word & 0xfb200c00) == 0x19000400) {
        /* Copying or setting memory takes three instructions in a row. */
        out->binds_next = (bits_of(word, 22, 2) == 3 ? bits_of(word, 14, 2) : bits_of(word, 22, 2)) < 2;
    }
}

static bool decode_flow(uint32_t word, struct instruction *out)
{
    *out = (struct instruction){.length = SIZE, .condition = CONDITION_ALWAYS};
    if (is_load_or_store(word)) {
        decode_access(word, out);
    } else if ((word & 0x1c000000) == 0x14000000) {
        return decode_branch_group(word, out);
    } else if (is_adr(word) || is_adrp(word)) {
        out->distance = distance_of_adr(word);
        out->takes_page = is_adrp(word);
        out->is_short = is_adr(word);
        out->use = is_adr(word) ? USE_ADDRESS : USE_NONE;
    } else if (word >> 16 == 0) {
        out->flow = FLOW_TRAP;
        out->is_filler = word == 0;
    } else if (bits_of(word, 25, 4) < 4) {
        out->binds_next = (word & 0xfffffc00) == 0x0420bc00 || (word & 0xff3ee000) == 0x04102000; /* movprfx */
        return bits_of(word, 25, 4) == 2 || (word & 0x9e000000) == 0x80000000;                    /* SVE; SME */
    }
    /* These sign or authenticate with an instruction's address. */
    return (word & 0xffc00000) != 0xf3800000 && (word & 0xffff8000) != 0xdac18000;
}

static unsigned flags_in(uint32_t registers)
{
    return (registers >> X16 & 1 ? FLAG_SCRATCH : 0U) | (registers >> X17 & 1 ? FLAG_OTHERS : 0U);
}

static void note_flags(const struct operation *operation, struct instruction *out)
{
    out->flags_read = flags_in(operation->reads | registers_in_address(&operation->result) |
                               registers_in_address(&operation->inputs[0])) &
                      ALL_FLAGS;
    out->flags_set = flags_in(operation->writes) & ALL_FLAGS;
}

/* Few instructions have either number where a register may be. Only some rare groups imply one. */
static bool may_use_scratch(uint32_t word)
{
    return bits_of(word, 1, 4) == X16 / 2 || bits_of(word, 6, 4) == X16 / 2 || bits_of(word, 11, 4) == X16 / 2 ||
           bits_of(word, 17, 4) == X16 / 2 || word >> 24 == 0xd5 || (word & 0x3f208c00) == 0x38208000 ||
           (is_load_or_store(word) && !bits_of(word, 29, 1));
}

bool aarch64_decode(struct bytes code, struct instruction *out)
{
    const uint32_t word = word_at(code, 0);
    if (code.len < SIZE || !decode_flow(word, out))
        return false;
    if (may_use_scratch(word)) {
        struct operation operation;
        aarch64_describe(code, &operation);
        note_flags(&operation, out);
    }
    return true;
}

bool aarch64_decode_afresh(struct bytes code, struct instruction *instruction, struct operation *operation)
{
    if (code.len < SIZE || !decode_flow(word_at(code, 0), instruction))
        return false;
    aarch64_describe(code, operation);
    note_flags(operation, instruction);
    return true;
}
