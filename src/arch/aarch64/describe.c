/*
 * What an instruction does with general registers, by the groups of the architecture's encoding tables. For the rarer
 * extensions, any field that could name one is taken to be both read and written.
 */
#include "arch/aarch64/aarch64.h"

/* Where the fields lie. */
enum { RD = 0, RN = 5, RA = 10, RM = 16 };

/* What the number 31 means in one. */
enum last_register { IS_ZERO, IS_STACK };

static uint32_t mask_of(uint32_t word, unsigned field, enum last_register last)
{
    return bits_of(word, field, 5) == ZR && last == IS_ZERO ? 0 : 1U << bits_of(word, field, 5);
}

static uint8_t width_of(uint32_t word)
{
    return word >> 31 ? 8 : 4;
}

static struct operand constant(int64_t number, uint8_t size)
{
    return (struct operand){number, OPERAND_CONSTANT, size, NO_REGISTER, NO_REGISTER, .field_size = SIZE};
}

static struct operand source(struct operation *out, uint32_t word, unsigned field, enum last_register last)
{
    out->reads |= mask_of(word, field, last);
    if (!mask_of(word, field, last))
        return (struct operand){0, OPERAND_CONSTANT, width_of(word), NO_REGISTER, NO_REGISTER};
    return (struct operand){0, OPERAND_REGISTER, width_of(word), (uint8_t)bits_of(word, field, 5), NO_REGISTER};
}

static void set_result(struct operation *out, uint32_t word, enum last_register last)
{
    out->writes |= mask_of(word, RD, last);
    if (mask_of(word, RD, last))
        out->result = (struct operand){0, OPERAND_REGISTER, width_of(word), (uint8_t)bits_of(word, RD, 5), NO_REGISTER};
}

static struct operand memory(uint32_t word, int64_t displacement, unsigned size)
{
    return (struct operand){displacement, OPERAND_MEMORY,    (uint8_t)size, (uint8_t)bits_of(word, RN, 5),
                            NO_REGISTER,  .field_size = SIZE};
}

static struct operand indexed(uint32_t word, unsigned shift, unsigned size)
{
    struct operand operand = memory(word, 0, size);
    operand.index = bits_of(word, RM, 5) == ZR ? NO_REGISTER : (uint8_t)bits_of(word, RM, 5);
    operand.scale = (uint8_t)(1U << shift);
    operand.field_size = 0;
    return operand;
}

static void may_use_fields(struct operation *out, uint32_t word, bool may_write_all)
{
    const uint32_t all = mask_of(word, RD, IS_STACK) | mask_of(word, RN, IS_STACK) | mask_of(word, RM, IS_STACK);
    out->reads |= all;
    out->writes |= may_write_all ? all : mask_of(word, RD, IS_STACK);
}

/* A run of ones, rotated within an element, which is repeated. */
static int64_t logical_immediate(uint32_t word)
{
    const uint32_t pattern = bits_of(word, 22, 1) << 6 | (~bits_of(word, 10, 6) & 0x3f);
    const unsigned size = pattern < 2 ? 2 : 1U << (31 - __builtin_clz(pattern));
    const uint64_t ones = UINT64_MAX >> (63 - (bits_of(word, 10, 6) & (size - 1)));
    uint64_t value = 0;
    for (unsigned at = 0; at < 64; at += size)
        value |= ones << at;
    const unsigned turn = bits_of(word, 16, 6);
    value = turn ? value >> turn | value << (64 - turn) : value;
    return word >> 31 ? (int64_t)value : (int64_t)(uint32_t)value;
}

/* One that sets the flags and keeps no result is a comparison. */
static void name_sum(struct operation *out, uint32_t word)
{
    const bool subtracts = bits_of(word, 30, 1);
    out->kind = !out->result.kind ? (subtracts ? OPERATION_COMPARE : OPERATION_OTHER)
                : subtracts       ? OPERATION_SUBTRACT
                                  : OPERATION_ADD;
    out->family = out->result.kind ? FAMILY_SUM : FAMILY_NONE;
}

static void describe_add_immediate(struct operation *out, uint32_t word)
{
    const int64_t number = (int64_t)bits_of(word, 10, 12) << (12 * bits_of(word, 22, 1));
    const bool sets_flags = bits_of(word, 29, 1);
    set_result(out, word, sets_flags ? IS_ZERO : IS_STACK);
    if (sets_flags) {
        out->inputs[0] = source(out, word, RN, IS_STACK);
        out->inputs[1] = constant(number, width_of(word));
        name_sum(out, word);
    } else if (!number && (bits_of(word, RD, 5) == SP || bits_of(word, RN, 5) == SP)) {
        out->inputs[0] = source(out, word, RN, IS_STACK);
        out->kind = OPERATION_MOVE;
    } else {
        out->inputs[0] = memory(word, bits_of(word, 30, 1) ? -number : number, width_of(word));
        out->kind = OPERATION_ADDRESS;
    }
}

static void describe_logic(struct operation *out, uint32_t word, struct operand second, bool is_plain)
{
    const uint32_t operation = bits_of(word, 29, 2);
    out->inputs[0] = source(out, word, RN, IS_ZERO);
    out->inputs[1] = second;
    out->family = out->result.kind ? FAMILY_LOGIC : FAMILY_NONE;
    if (is_plain && operation == 1 && bits_of(word, RN, 5) == ZR)
        *out = (struct operation){out->result, {second}, out->reads, out->writes, OPERATION_MOVE};
    else if (is_plain && out->result.kind && (operation == 0 || operation == 3))
        out->kind = OPERATION_MASK;
}

static void describe_wide_move(struct operation *out, uint32_t word)
{
    const uint64_t bits = (uint64_t)bits_of(word, 5, 16) << (16 * bits_of(word, 21, 2));
    const bool keeps_rest = bits_of(word, 29, 2) == 3;
    set_result(out, word, IS_ZERO);
    out->inputs[0] = constant((int64_t)(bits_of(word, 29, 2) ? bits : ~bits), width_of(word));
    out->reads = keeps_rest ? out->writes : 0;
    out->kind = keeps_rest ? OPERATION_OTHER : OPERATION_MOVE;
}

static void describe_bit_field(struct operation *out, uint32_t word)
{
    const uint32_t last = bits_of(word, 10, 6);
    const bool inserts = bits_of(word, 29, 2) == 1;
    set_result(out, word, IS_ZERO);
    out->inputs[0] = source(out, word, RN, IS_ZERO);
    out->reads |= inserts ? out->writes : 0;
    if (!inserts && !bits_of(word, 16, 6) && (last == 7 || last == 15 || last == 31)) {
        out->inputs[0].size = (uint8_t)((last + 1) / 8);
        out->kind = OPERATION_MOVE;
    } else {
        out->family = FAMILY_SHIFT;
    }
}

static void describe_immediate_group(struct operation *out, uint32_t word)
{
    switch (bits_of(word, 23, 3)) {
    case 0:
    case 1:
        set_result(out, word | 1U << 31, IS_ZERO);
        if (is_adr(word)) {
            out->inputs[0] = (struct operand){0, OPERAND_MEMORY, 8, NO_REGISTER, NO_REGISTER, .field_size = SIZE};
            out->kind = OPERATION_ADDRESS;
        }
        break;
    case 2:
        describe_add_immediate(out, word);
        break;
    case 3: /* tags, which may name the stack pointer; minimum and maximum */
        set_result(out, word, bits_of(word, 22, 1) ? IS_ZERO : IS_STACK);
        out->inputs[0] = source(out, word, RN, bits_of(word, 22, 1) ? IS_ZERO : IS_STACK);
        break;
    case 4:
        set_result(out, word, bits_of(word, 29, 2) == 3 ? IS_ZERO : IS_STACK);
        describe_logic(out, word, constant(logical_immediate(word), width_of(word)), true);
        break;
    case 5:
        describe_wide_move(out, word);
        break;
    case 6:
        describe_bit_field(out, word);
        break;
    default:
        set_result(out, word, IS_ZERO);
        out->reads = mask_of(word, RN, IS_ZERO) | mask_of(word, RM, IS_ZERO);
        out->family = FAMILY_SHIFT;
    }
}

static void describe_add_register(struct operation *out, uint32_t word)
{
    const bool is_extended = bits_of(word, 21, 1);
    const uint32_t shift = is_extended ? bits_of(word, 10, 3) : bits_of(word, 10, 6) | bits_of(word, 22, 2) << 6;
    set_result(out, word, is_extended && !bits_of(word, 29, 1) ? IS_STACK : IS_ZERO);
    if (!bits_of(word, 29, 2) && shift && shift <= 4 && (is_extended || bits_of(word, RN, 5) != ZR)) {
        out->inputs[0] = indexed(word, shift, width_of(word));
        out->kind = OPERATION_ADDRESS;
        return;
    }
    out->inputs[0] = source(out, word, RN, is_extended ? IS_STACK : IS_ZERO);
    out->inputs[1] = source(out, word, RM, IS_ZERO);
    name_sum(out, word);
}

static void describe_few_sources(struct operation *out, uint32_t word)
{
    const uint32_t operation = bits_of(word, 10, 6);
    if (bits_of(word, 30, 1) ? bits_of(word, 16, 5) != 0 : operation < 2 || (operation & ~9U) == 4) {
        may_use_fields(out, word, false); /* signing and tags */
        return;
    }
    set_result(out, word, IS_ZERO);
    out->reads = mask_of(word, RN, IS_ZERO) | (bits_of(word, 30, 1) ? 0 : mask_of(word, RM, IS_ZERO));
    out->family = bits_of(word, 30, 1) || operation >= 12 ? FAMILY_LOGIC
                  : operation >= 8                        ? FAMILY_SHIFT
                                                          : FAMILY_QUOTIENT;
}

static void describe_register_group(struct operation *out, uint32_t word)
{
    const uint32_t kind = bits_of(word, 28, 1) << 4 | bits_of(word, 21, 4);
    const uint32_t both = mask_of(word, RN, IS_ZERO) | mask_of(word, RM, IS_ZERO);
    if (kind < 8) {
        set_result(out, word, IS_ZERO);
        describe_logic(out, word, source(out, word, RM, IS_ZERO), !bits_of(word, 21, 1) && !bits_of(word, 10, 6));
    } else if (kind < 16) {
        describe_add_register(out, word);
    } else if (kind >= 24) {
        set_result(out, word, IS_ZERO);
        out->reads = both | (kind % 4 == 2 ? 0 : mask_of(word, RA, IS_ZERO));
        out->family = FAMILY_PRODUCT;
    } else if (kind == 18) { /* conditional comparison */
        out->inputs[0] = source(out, word, RN, IS_ZERO);
        out->inputs[1] =
            bits_of(word, 11, 1) ? constant(bits_of(word, RM, 5), width_of(word)) : source(out, word, RM, IS_ZERO);
    } else if (kind == 20) {
        set_result(out, word, IS_ZERO);
        out->inputs[0] = source(out, word, RN, IS_ZERO);
        out->inputs[1] = source(out, word, RM, IS_ZERO);
        out->kind = bits_of(word, 30, 1) || bits_of(word, 10, 2) ? OPERATION_OTHER : OPERATION_SELECT;
        out->family = FAMILY_CHOICE;
    } else if (kind == 22) {
        describe_few_sources(out, word);
    } else if (bits_of(word, 10, 6)) {
        may_use_fields(out, word, false);
    } else { /* with carry */
        set_result(out, word, IS_ZERO);
        out->reads = both;
        out->family = FAMILY_SUM;
    }
}

/* Between `place` and the register in the first field. */
static void transfer(struct operation *out, uint32_t word, struct operand place, bool is_load)
{
    const bool is_general = !bits_of(word, 26, 1);
    out->kind = is_general ? OPERATION_MOVE : OPERATION_OTHER;
    out->family = is_general ? FAMILY_NONE : FAMILY_VECTOR;
    *(is_load ? &out->inputs[0] : &out->result) = place;
    if (is_general && is_load) {
        set_result(out, word, IS_ZERO);
        out->result.size = place.size < 4 ? 4 : place.size;
    } else if (is_general) {
        out->inputs[0] = source(out, word, RD, IS_ZERO);
        out->inputs[0].size = place.size;
    }
}

static void write_back(struct operation *out, uint32_t word)
{
    out->reads |= mask_of(word, RN, IS_STACK);
    out->writes |= mask_of(word, RN, IS_STACK);
}

static void describe_pair(struct operation *out, uint32_t word)
{
    const uint32_t mode = bits_of(word, 23, 2);
    const bool is_load = bits_of(word, 22, 1);
    const unsigned size = bits_of(word, 26, 1)          ? 4U << (word >> 30 == 3 ? 2 : word >> 30)
                          : word >> 30 == 1 && !is_load ? 16
                                                        : width_of(word);
    transfer(out, word, memory(word, mode == 1 ? 0 : signed_bits_of(word, 15, 7) * (int64_t)size, size), is_load);
    const uint32_t second = bits_of(word, 26, 1) ? 0 : mask_of(word, RA, IS_ZERO);
    *(is_load ? &out->writes : &out->reads) |= second;
    out->is_pair = true;
    out->second = second ? (uint8_t)bits_of(word, RA, 5) : NO_REGISTER;
    if (mode % 2)
        write_back(out, word);
}

/* `count` registers from the one in `field`. */
static uint32_t run_of(uint32_t word, unsigned field, unsigned count)
{
    return (uint32_t)(((UINT64_C(1) << count) - 1) << bits_of(word, field, 5)) & ~(1U << ZR);
}

static void describe_atomic(struct operation *out, uint32_t word, uint32_t reads, uint32_t writes)
{
    out->result = out->inputs[0] = memory(word, 0, 1U << (word >> 30));
    out->reads = reads;
    out->writes = writes;
    out->family = FAMILY_ATOMIC;
}

static void describe_exclusive(struct operation *out, uint32_t word)
{
    const bool is_ordered = bits_of(word, 23, 1);
    const bool is_load = bits_of(word, 22, 1);
    const bool is_double = bits_of(word, 21, 1);
    const uint32_t data = mask_of(word, RD, IS_ZERO) | (is_double && !is_ordered ? mask_of(word, RA, IS_ZERO) : 0);
    if (bits_of(word, 24, 1) && is_ordered) { /* unprivileged compare and swap */
        describe_atomic(out, word, run_of(word, RD, 2) | run_of(word, RM, 2), run_of(word, RM, 2));
    } else if (is_double && (is_ordered || !(word >> 31))) {
        const unsigned count = is_ordered ? 1 : 2;
        describe_atomic(out, word, run_of(word, RD, count) | run_of(word, RM, count), run_of(word, RM, count));
    } else if (is_ordered) {
        transfer(out, word, memory(word, 0, 1U << (word >> 30)), is_load);
    } else {
        describe_atomic(out, word, is_load ? 0 : data, is_load ? data : mask_of(word, RM, IS_ZERO));
    }
}

static void describe_memory_operation(struct operation *out, uint32_t word)
{
    const uint32_t operation = bits_of(word, 12, 4);
    if (bits_of(word, 26, 1))
        describe_atomic(out, word, 0, 0);
    else if (operation == 12)
        transfer(out, word, memory(word, 0, 1U << (word >> 30)), true);
    else if (operation > 8 && word >> 30 == 3) /* 64 bytes at once */
        describe_atomic(out, word, run_of(word, RD, 8),
                        operation == 13 ? run_of(word, RD, 8) : mask_of(word, RM, IS_ZERO));
    else
        describe_atomic(out, word, mask_of(word, RM, IS_ZERO), mask_of(word, RD, IS_ZERO));
}

static void describe_single(struct operation *out, uint32_t word)
{
    const bool is_general = !bits_of(word, 26, 1);
    const unsigned shift = !is_general && bits_of(word, 23, 1) ? 4 : word >> 30;
    const uint32_t mode = bits_of(word, 24, 1) ? 8 : bits_of(word, 21, 1) << 2 | bits_of(word, 10, 2);
    if (mode == 4) {
        describe_memory_operation(out, word);
        return;
    }
    const bool is_signed_pointer = mode == 5 || mode == 7;
    const struct operand place = mode == 8   ? memory(word, (int64_t)bits_of(word, 10, 12) << shift, 1U << shift)
                                 : mode == 6 ? indexed(word, bits_of(word, 12, 1) ? shift : 0, 1U << shift)
                                             : memory(word, mode == 1 ? 0 : signed_bits_of(word, 12, 9), 1U << shift);
    if (is_general && !is_signed_pointer && shift == 3 && bits_of(word, 23, 1))
        out->inputs[0] = place; /* a prefetch */
    else
        transfer(out, word, place, is_signed_pointer || bits_of(word, 22, is_general ? 2 : 1));
    if (is_signed_pointer)
        out->kind = OPERATION_OTHER;
    if (mode == 1 || mode == 3 || mode == 7)
        write_back(out, word);
}

static void describe_access_group(struct operation *out, uint32_t word)
{
    if ((word & 0x3a000000) == 0x38000000) {
        describe_single(out, word);
    } else if ((word & 0x3a000000) == 0x28000000) {
        describe_pair(out, word);
    } else if ((word & 0x3e000000) == 0x08000000) {
        describe_exclusive(out, word);
    } else if ((word & 0x3b000000) == 0x18000000) {
        const struct operand place = {0, OPERAND_MEMORY, word >> 30 == 1 ? 8 : 4, NO_REGISTER, NO_REGISTER, 0, 0, SIZE};
        if (word >> 30 != 3)
            transfer(out, word, place, true);
    } else if ((word & 0xbe000000) == 0x0c000000) { /* structures of vectors */
        transfer(out, word, memory(word, 0, 64), bits_of(word, 22, 1));
        if (bits_of(word, 23, 1)) {
            write_back(out, word);
            out->reads |= mask_of(word, RM, IS_ZERO);
        }
    } else if ((word & 0x3f200c00) == 0x19000000) { /* ordered, with an offset */
        transfer(out, word, memory(word, signed_bits_of(word, 12, 9), 1U << (word >> 30)), bits_of(word, 22, 2));
    } else {
        may_use_fields(out, word, true);
        out->reads |= run_of(word, RD, 2) | run_of(word, RM, 2);
        out->writes |= run_of(word, RM, 2);
    }
}

static void describe_hint(struct operation *out, uint32_t hint)
{
    const uint32_t pair = 1U << X16 | 1U << X17;
    out->writes = hint >= 8 && hint < 16                   ? 1U << X17
                  : hint == 7 || (hint >= 24 && hint < 32) ? 1U << LR
                  : hint == 40                             ? 1U << X16
                                                           : 0;
    out->reads = out->writes == 1U << X17 ? pair : out->writes;
}

static void describe_branch_group(struct operation *out, uint32_t word)
{
    if ((word & 0x7c000000) == 0x14000000) {
        out->kind = OPERATION_BRANCH;
        out->writes = word >> 31 << LR;
    } else if ((word & 0x7c000000) == 0x34000000) {
        out->inputs[0] = source(out, word, RD, IS_ZERO);
    } else if ((word & 0x7e000000) == 0x74000000) {
        out->reads = mask_of(word, RD, IS_ZERO) | (bits_of(word, 24, 1) ? 0 : mask_of(word, RM, IS_ZERO));
    } else if (word >> 24 == 0xd4 && bits_of(word, 0, 2)) { /* a system call */
        out->reads = 0x13f;
        out->writes = 1;
    } else if ((word & 0xfffff01f) == NOP) {
        describe_hint(out, bits_of(word, 5, 7));
    } else if (word >> 24 == 0xd5) {
        const uint32_t registers = run_of(word, RD, 1 + bits_of(word, 22, 1));
        *(bits_of(word, 21, 1) ? &out->writes : &out->reads) = registers;
    } else if (word >> 25 == 0x6b && bits_of(word, 21, 3) <= 2) {
        const bool returns = bits_of(word, 21, 3) == 2 && (bits_of(word, 11, 1) || bits_of(word, RN, 5) == LR);
        out->reads = returns ? 1U << LR : bits_of(word, 24, 1) ? mask_of(word, RD, IS_STACK) : 0;
        out->writes = bits_of(word, 21, 1) << LR;
        if (!returns) {
            out->inputs[0] = source(out, word, RN, IS_ZERO);
            out->kind = OPERATION_BRANCH;
        }
    }
}

static void describe_vector_group(struct operation *out, uint32_t word)
{
    const uint32_t conversion = bits_of(word, 16, 3);
    const uint32_t copy = (word & 0xbfe08400) == 0x0e000400 ? bits_of(word, 11, 4) : 0;
    const bool converts = (word & 0x5f20fc00) == 0x1e200000 || (word & 0x5f200000) == 0x1e000000;
    out->family = FAMILY_VECTOR;
    /* A newer extension has these convert between vector registers. */
    if (converts && bits_of(word, 21, 1) && bits_of(word, 19, 2) && conversion >= 2 && conversion < 6)
        return;
    if (converts && bits_of(word, 21, 1) && bits_of(word, 19, 2) == 2 && conversion >= 6)
        return;
    if (converts && bits_of(word, 21, 1) && bits_of(word, 19, 2) == 3 && conversion == 7)
        return;
    if (copy == 1 || copy == 3 || (converts && (conversion == 2 || conversion == 3 || conversion == 7)))
        out->reads = mask_of(word, RN, IS_ZERO);
    else if (copy == 5 || copy == 7 || converts)
        set_result(out, word, IS_ZERO);
}

static void describe_scalable_group(struct operation *out, uint32_t word)
{
    const uint32_t top = word >> 24;
    out->family = FAMILY_VECTOR;
    /* Some choose a slice by one of w8 to w15. */
    out->reads = bits_of(word, 25, 4) == 0 || (top == 0x25 && bits_of(word, 21, 1)) ? 0xff00 : 0;
    if (bits_of(word, 25, 4) == 0 || ((top == 0x04 || top == 0x05 || top == 0x25) && bits_of(word, 21, 1)))
        may_use_fields(out, word, false);
    else if (word >> 31)
        out->reads = mask_of(word, RN, IS_STACK) | mask_of(word, RM, IS_ZERO);
}

void aarch64_describe(struct bytes code, struct operation *out)
{
    const uint32_t word = word_at(code, 0);
    *out = (struct operation){0};
    if (is_load_or_store(word))
        describe_access_group(out, word);
    else if (bits_of(word, 26, 3) == 4)
        describe_immediate_group(out, word);
    else if (bits_of(word, 26, 3) == 5)
        describe_branch_group(out, word);
    else if (bits_of(word, 25, 3) == 5)
        describe_register_group(out, word);
    else if (bits_of(word, 25, 3) == 7)
        describe_vector_group(out, word);
    else if (word >> 16)
        describe_scalable_group(out, word);
}
