/*
 * Most of APX is an old instruction with more registers, so Zydis reads the old one, and the registers are then put
 * right. The rest, and every new vector instruction, has one of a few regular shapes: a prefix, an opcode, a ModR/M
 * operand, and an immediate whose size follows from the opcode. None of them branches.
 */
#include "arch/x86_64/extensions.h"

#include "arch/x86_64/x86_64.h"
#include "base/arith.h"
#include "base/cursor.h"
#include "base/vec.h"

enum {
    PREFIX_EVEX = 0x62,
    PREFIX_VEX = 0xc4,
    OPCODE_JMPABS = 0xa1,
    MAP_PROMOTED = 4, /* APX's EVEX forms of general instructions */
    NO_FIELD = 0xff,
    READ = ZYDIS_OPERAND_ACTION_READ,
    WRITE = ZYDIS_OPERAND_ACTION_WRITE,
};

/* Registers have the numbers that encode them. */
struct encoding {
    struct cursor cursor;
    unsigned map;
    unsigned opcode;
    unsigned implied; /* the prefix that VEX and EVEX fold in: none, 66, f3 or f2 */
    unsigned reg;     /* until ModR/M is read, these three have only their high bits */
    unsigned base;
    unsigned index;
    unsigned third;
    unsigned scale;
    unsigned bits; /* of a general operand */
    size_t modrm_at;
    size_t displacement_at;
    size_t displacement_size;
    bool is_wide;
    bool is_memory;
    bool has_new_destination;
    bool keeps_flags;
};

bool read_with_zydis(struct zydis_reading *reading, struct bytes code)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    /* APX has taken over the encoding of Knights Corner. */
    return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.data, code.len, &reading->decoded, reading->operands)) &&
           reading->decoded.encoding != ZYDIS_INSTRUCTION_ENCODING_MVEX;
}

static unsigned take(struct encoding *encoding)
{
    return (unsigned)cursor_uint(&encoding->cursor, 1, LITTLE_ENDIAN_ORDER);
}

static unsigned bit_as(unsigned byte, unsigned bit, unsigned value)
{
    return byte >> bit & 1 ? value : 0;
}

static ZydisRegister general_register(unsigned number)
{
    return number == NO_FIELD            ? ZYDIS_REGISTER_NONE
           : number < FIRST_NEW_REGISTER ? (ZydisRegister)(ZYDIS_REGISTER_RAX + number)
                                         : (ZydisRegister)(NEW_REGISTERS + number - FIRST_NEW_REGISTER);
}

static void take_modrm(struct encoding *encoding)
{
    enum { NEEDS_SIB = 4, NO_BASE = 5, REGISTER_MODE = 3 };
    encoding->modrm_at = encoding->cursor.offset;
    const unsigned modrm = take(encoding);
    const unsigned mode = modrm >> 6;
    const bool has_sib = mode != REGISTER_MODE && (modrm & 7) == NEEDS_SIB;
    const unsigned last = has_sib ? take(encoding) : modrm;
    const bool has_base = mode || (last & 7) != NO_BASE;
    encoding->is_memory = mode != REGISTER_MODE;
    encoding->reg |= modrm >> 3 & 7;
    encoding->base = has_base ? encoding->base | (last & 7) : NO_FIELD;
    encoding->index |= last >> 3 & 7;
    encoding->index = has_sib && encoding->index != NEEDS_SIB ? encoding->index : NO_FIELD;
    encoding->scale = encoding->index == NO_FIELD ? 0 : 1U << (last >> 6);
    encoding->displacement_at = encoding->cursor.offset;
    encoding->displacement_size = mode == 1 ? 1 : mode == 2 || !has_base ? 4 : 0;
    cursor_take(&encoding->cursor, encoding->displacement_size);
}

static bool is_general(ZydisRegister value)
{
    const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, value);
    return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15;
}

static void renumber_registers(struct zydis_reading *reading, const struct encoding *encoding)
{
    for (ZydisDecodedOperand *operand = reading->operands;
         operand < reading->operands + reading->decoded.operand_count_visible; operand++) {
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && encoding->is_memory) {
            if (encoding->base != NO_FIELD)
                operand->mem.base = general_register(encoding->base);
            if (operand->mem.type != ZYDIS_MEMOP_TYPE_VSIB) {
                operand->mem.index = general_register(encoding->index);
                operand->mem.scale = (uint8_t)encoding->scale;
            }
        } else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && is_general(operand->reg.value)) {
            if (operand->encoding == ZYDIS_OPERAND_ENCODING_MODRM_REG)
                operand->reg.value = general_register(encoding->reg);
            else if (operand->encoding == ZYDIS_OPERAND_ENCODING_MODRM_RM ||
                     operand->encoding == ZYDIS_OPERAND_ENCODING_OPCODE)
                operand->reg.value = general_register(encoding->base);
        }
    }
}

/* REX2 is REX with a bit more for each register, and one that stands for the escape byte. */
static bool read_rex2(struct zydis_reading *reading, struct encoding *encoding)
{
    const struct bytes code = encoding->cursor.bytes;
    const size_t at = encoding->cursor.offset - 1;
    const unsigned payload = take(encoding);
    const unsigned opcode = take(encoding);
    const bool is_escaped = payload >> 7;
    /* These rows have no register to extend, and the branches are among them. */
    const unsigned reserved_rows = is_escaped ? 1U << 3 | 1U << 8 : 1U << 4 | 1U << 7 | 1U << 0xa | 1U << 0xe;
    if (encoding->cursor.failed || (reserved_rows >> (opcode >> 4) & 1))
        return false;
    uint8_t old[ZYDIS_MAX_INSTRUCTION_LENGTH];
    const size_t len = (size_t)min_u64(code.len, sizeof old);
    if (at + 2 >= len)
        return false;
    memcpy(old, code.data, len);
    /* Only the last REX counts, so two keep the length. */
    old[at] = (uint8_t)(0x40 | (payload & 0xf));
    old[at + 1] = is_escaped ? (uint8_t)OPCODE_ESCAPE : old[at];
    if (!read_with_zydis(reading, (struct bytes){old, len}) || reading->decoded.opcode != opcode ||
        reading->decoded.opcode_map != (is_escaped ? ZYDIS_OPCODE_MAP_0F : ZYDIS_OPCODE_MAP_DEFAULT))
        return false;
    encoding->reg = bit_as(payload, 2, 8) | bit_as(payload, 6, 16);
    encoding->index = bit_as(payload, 1, 8) | bit_as(payload, 5, 16);
    encoding->base = bit_as(payload, 0, 8) | bit_as(payload, 4, 16);
    if (reading->decoded.attributes & ZYDIS_ATTRIB_HAS_MODRM)
        take_modrm(encoding);
    else
        encoding->base |= opcode & 7;
    /* With %rax twice this is a nop, but %r16 makes it an exchange again. */
    if (opcode == 0x90 && !is_escaped && encoding->base == FIRST_NEW_REGISTER) {
        old[at + 1] |= 1;
        read_with_zydis(reading, (struct bytes){old, len});
    }
    renumber_registers(reading, encoding);
    return true;
}

static void add_operand(struct zydis_reading *reading, ZydisDecodedOperand operand, unsigned actions)
{
    operand.actions = (ZydisOperandActions)actions;
    if (!actions)
        return;
    reading->operands[reading->decoded.operand_count++] = operand;
    if (operand.visibility != ZYDIS_OPERAND_VISIBILITY_HIDDEN)
        reading->decoded.operand_count_visible++;
}

static ZydisDecodedOperand register_operand(const struct encoding *encoding, unsigned number)
{
    ZydisDecodedOperand operand = {.type = ZYDIS_OPERAND_TYPE_REGISTER, .size = (uint16_t)encoding->bits};
    operand.reg.value = general_register(number);
    return operand;
}

static void add_hidden(struct zydis_reading *reading, ZydisRegister value, unsigned actions)
{
    ZydisDecodedOperand operand = {
        .type = ZYDIS_OPERAND_TYPE_REGISTER, .visibility = ZYDIS_OPERAND_VISIBILITY_HIDDEN, .size = 64};
    operand.reg.value = value;
    add_operand(reading, operand, actions);
}

static ZydisDecodedOperand modrm_operand(const struct encoding *encoding)
{
    if (!encoding->is_memory)
        return register_operand(encoding, encoding->base);
    ZydisDecodedOperand operand = {.type = ZYDIS_OPERAND_TYPE_MEMORY, .size = (uint16_t)encoding->bits};
    operand.mem.base = general_register(encoding->base);
    operand.mem.index = general_register(encoding->index);
    operand.mem.scale = (uint8_t)encoding->scale;
    return operand;
}

/* Takes the immediate, and fills in all that gives the instruction's shape. */
static bool finish_shape(struct zydis_reading *reading, struct encoding *encoding, size_t immediate_size)
{
    static const ZydisAccessedFlags none;
    const struct bytes code = encoding->cursor.bytes;
    ZydisDecodedInstruction *decoded = memset(&reading->decoded, 0, sizeof reading->decoded);
    decoded->raw.imm[0].offset = (uint8_t)encoding->cursor.offset;
    decoded->raw.imm[0].size = (uint8_t)(8 * immediate_size);
    cursor_take(&encoding->cursor, immediate_size);
    if (encoding->cursor.failed || encoding->cursor.offset > ZYDIS_MAX_INSTRUCTION_LENGTH)
        return false;
    decoded->length = (uint8_t)encoding->cursor.offset;
    decoded->cpu_flags = &none;
    decoded->attributes = ZYDIS_ATTRIB_HAS_MODRM;
    decoded->raw.modrm.offset = (uint8_t)encoding->modrm_at;
    decoded->raw.disp.offset = (uint8_t)encoding->displacement_at;
    decoded->raw.disp.size = (uint8_t)(8 * encoding->displacement_size);
    if (encoding->displacement_size == sizeof(int32_t))
        decoded->raw.disp.value = (int32_t)load_uint(code.data + encoding->displacement_at, 4, LITTLE_ENDIAN_ORDER);
    return true;
}

/* What it does is not known, so each field is taken for a general register that it both reads and writes. */
static bool read_unknown(struct zydis_reading *reading, struct encoding *encoding)
{
    const unsigned opcode = encoding->opcode;
    const bool has_byte =
        encoding->map == 3 ||
        (encoding->map == 1 && (opcode >> 2 == 0x70 >> 2 || opcode == 0xc2 || (opcode >= 0xc4 && opcode <= 0xc6)));
    encoding->bits = 64;
    if (!encoding->map || encoding->map > 7 || encoding->map == MAP_PROMOTED ||
        !finish_shape(reading, encoding, encoding->map == 7 ? sizeof(uint32_t) : has_byte))
        return false;
    add_operand(reading, register_operand(encoding, encoding->reg), READ | WRITE);
    add_operand(reading, modrm_operand(encoding), READ | WRITE);
    add_operand(reading, register_operand(encoding, encoding->third), READ | WRITE);
    return true;
}

enum immediate { IMMEDIATE_NONE, IMMEDIATE_BYTE, IMMEDIATE_FULL };

/* The promoted instructions from `first` to `last`, and what they do to their operands without a new destination. */
struct promoted {
    uint8_t first;
    uint8_t last;
    uint8_t reg; /* 0 if that field is a part of the opcode */
    uint8_t rm;
    uint8_t immediate;
    bool has_byte_form; /* whose opcode is even */
};

static const struct promoted promoted_forms[] = {
    {0x24, 0x24, READ, READ | WRITE, IMMEDIATE_BYTE},    /* shld */
    {0x2c, 0x2c, READ, READ | WRITE, IMMEDIATE_BYTE},    /* shrd */
    {0x40, 0x4f, READ | WRITE, READ | WRITE},            /* cmov, cfcmov and set */
    {0x60, 0x60, WRITE, READ},                           /* movbe */
    {0x61, 0x61, READ, WRITE},                           /* movbe */
    {0x65, 0x66, READ | WRITE, READ | WRITE},            /* wrss, adcx and adox */
    {0x69, 0x69, WRITE, READ, IMMEDIATE_FULL},           /* imul */
    {0x6b, 0x6b, WRITE, READ, IMMEDIATE_BYTE},           /* imul */
    {0x80, 0x80, 0, READ | WRITE, IMMEDIATE_BYTE, true}, /* arithmetic */
    {0x81, 0x81, 0, READ | WRITE, IMMEDIATE_FULL},
    {0x83, 0x83, 0, READ | WRITE, IMMEDIATE_BYTE},
    {0x84, 0x85, READ, READ, IMMEDIATE_NONE, true},      /* ctest */
    {0x88, 0x88, WRITE, READ},                           /* popcnt */
    {0x8a, 0x8b, WRITE, READ, IMMEDIATE_NONE, true},     /* movrs */
    {0x8f, 0x8f, 0, WRITE},                              /* pop2 */
    {0xa5, 0xa5, READ, READ | WRITE},                    /* shld */
    {0xad, 0xad, READ, READ | WRITE},                    /* shrd */
    {0xaf, 0xaf, READ | WRITE, READ},                    /* imul */
    {0xc0, 0xc1, 0, READ | WRITE, IMMEDIATE_BYTE, true}, /* shifts */
    {0xd0, 0xd3, 0, READ | WRITE, IMMEDIATE_NONE, true},
    {0xf0, 0xf2, READ | WRITE, READ},                    /* crc32 and the invalidations */
    {0xf4, 0xf5, WRITE, READ},                           /* tzcnt and lzcnt */
    {0xf6, 0xf7, 0, READ | WRITE, IMMEDIATE_NONE, true}, /* ctest, not, neg, mul and div */
    {0xf8, 0xfc, READ | WRITE, READ | WRITE},            /* direct stores and remote atomics */
    {0xfe, 0xff, 0, READ | WRITE, IMMEDIATE_NONE, true}, /* inc, dec and push2 */
};

enum arithmetic { ADD, OR, ADC, SBB, AND, SUB, XOR, CCMP, NOT_ARITHMETIC };

static enum arithmetic arithmetic_of(const struct encoding *encoding)
{
    const unsigned opcode = encoding->opcode;
    if (opcode < 0x40 && (opcode & 7) < 4)
        return (enum arithmetic)(opcode >> 3);
    return opcode >> 2 == 0x80 >> 2 && opcode != 0x82 ? (enum arithmetic)(encoding->reg & 7) : NOT_ARITHMETIC;
}

static bool is_test(const struct encoding *encoding)
{
    return arithmetic_of(encoding) == CCMP || encoding->opcode >> 1 == 0x84 >> 1 ||
           (encoding->opcode >> 1 == 0xf6 >> 1 && (encoding->reg & 7) < 2);
}

static bool is_product(const struct encoding *encoding)
{
    return encoding->opcode >> 1 == 0xf6 >> 1 && (encoding->reg & 7) >= 4;
}

static bool is_set(const struct encoding *encoding)
{
    return encoding->opcode >> 4 == 4 && encoding->implied == 3 && !encoding->keeps_flags;
}

static bool is_pair(const struct encoding *encoding)
{
    return encoding->opcode == 0x8f || (encoding->opcode == OPCODE_GROUP_5 && (encoding->reg & 7) == GROUP_PUSH >> 3);
}

/* Its `rm` is 0 if there is no such instruction. */
static struct promoted promoted_form_of(const struct encoding *encoding)
{
    const unsigned opcode = encoding->opcode;
    struct promoted form = {0};
    if (opcode < 0x40 && (opcode & 7) < 4)
        form = (struct promoted){
            .reg = opcode & 2 ? READ | WRITE : READ, .rm = opcode & 2 ? READ : READ | WRITE, .has_byte_form = true};
    for (size_t i = 0; i < COUNT_OF(promoted_forms); i++)
        if (opcode >= promoted_forms[i].first && opcode <= promoted_forms[i].last)
            form = promoted_forms[i];
    if (is_set(encoding))
        form = (struct promoted){.rm = READ | WRITE};
    if (opcode >> 1 == 0xf6 >> 1 && is_test(encoding))
        form.immediate = opcode & 1 ? IMMEDIATE_FULL : IMMEDIATE_BYTE;
    if (is_test(encoding) || is_product(encoding) || (is_pair(encoding) && opcode == OPCODE_GROUP_5)) {
        form.reg &= READ;
        form.rm = READ;
    }
    return form;
}

/* Those that only may set the flags are said not to, which keeps them live. */
static const ZydisAccessedFlags *flags_of(const struct encoding *encoding)
{
    enum {
        ALL = ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_SF |
              ZYDIS_CPUFLAG_OF
    };
    static const ZydisAccessedFlags flags[2][2] = {{{0}, {.modified = ALL}},
                                                   {{.tested = ALL}, {.tested = ALL, .modified = ALL}}};
    const unsigned opcode = encoding->opcode;
    const enum arithmetic arithmetic = arithmetic_of(encoding);
    const bool rotates_carry = (opcode >> 1 == 0xc0 >> 1 || opcode >> 2 == 0xd0 >> 2) && (encoding->reg & 6) == 2;
    const bool reads = is_test(encoding) || arithmetic == ADC || arithmetic == SBB || opcode >> 4 == 4 ||
                       opcode == 0x66 || rotates_carry;
    return &flags[reads][is_test(encoding) || (arithmetic != NOT_ARITHMETIC && !encoding->keeps_flags)];
}

static bool read_promoted(struct zydis_reading *reading, struct encoding *encoding)
{
    static const ZydisMnemonic mnemonics[NOT_ARITHMETIC + 1] = {
        [ADD] = ZYDIS_MNEMONIC_ADD, [AND] = ZYDIS_MNEMONIC_AND, [SUB] = ZYDIS_MNEMONIC_SUB, [XOR] = ZYDIS_MNEMONIC_XOR};
    const unsigned opcode = encoding->opcode;
    const struct promoted form = promoted_form_of(encoding);
    encoding->bits = form.has_byte_form && !(opcode & 1)      ? 8
                     : encoding->is_wide || is_pair(encoding) ? 64
                     : encoding->implied == 1                 ? 16
                                                              : 32;
    if (!form.rm || !finish_shape(reading, encoding,
                                  form.immediate != IMMEDIATE_FULL ? form.immediate
                                  : encoding->bits == 16           ? 2
                                                                   : 4))
        return false;
    reading->decoded.mnemonic = mnemonics[arithmetic_of(encoding)];
    reading->decoded.cpu_flags = flags_of(encoding);
    /* In imul with a constant and in set, that bit only clears the top of the usual destination. */
    const bool has_third =
        encoding->has_new_destination && !is_test(encoding) && opcode != 0x69 && opcode != 0x6b && !is_set(encoding);
    const unsigned kept = has_third && !is_pair(encoding) ? READ : READ | WRITE;
    add_operand(reading, register_operand(encoding, encoding->third),
                !has_third          ? 0
                : is_pair(encoding) ? form.rm
                                    : WRITE);
    add_operand(reading, register_operand(encoding, encoding->reg), form.reg & WRITE ? form.reg & kept : 0);
    add_operand(reading, modrm_operand(encoding), form.rm & kept);
    add_operand(reading, register_operand(encoding, encoding->reg), form.reg & WRITE ? 0 : form.reg);
    add_operand(reading, (ZydisDecodedOperand){.type = ZYDIS_OPERAND_TYPE_IMMEDIATE, .size = (uint16_t)encoding->bits},
                form.immediate ? READ : 0);
    add_hidden(reading, ZYDIS_REGISTER_RCX, opcode == 0xa5 || opcode == 0xad || opcode >> 1 == 0xd2 >> 1 ? READ : 0);
    add_hidden(reading, ZYDIS_REGISTER_RAX, is_product(encoding) ? READ | WRITE : 0);
    add_hidden(reading, ZYDIS_REGISTER_RDX, is_product(encoding) ? READ | WRITE : 0);
    add_hidden(reading, ZYDIS_REGISTER_RSP, is_pair(encoding) ? READ | WRITE : 0);
    return true;
}

/* The two bytes that VEX and EVEX lay out alike. Their register bits are inverted. */
static void take_vector_prefix(struct encoding *encoding, unsigned first, unsigned second)
{
    encoding->reg = bit_as(~first, 7, 8);
    encoding->index = bit_as(~first, 6, 8);
    encoding->base = bit_as(~first, 5, 8);
    encoding->is_wide = second >> 7;
    encoding->third = ~second >> 3 & 0xf;
    encoding->implied = second & 3;
}

static bool read_evex(struct zydis_reading *reading, struct encoding *encoding)
{
    enum { BASE_BIT = 3, INDEX_BIT = 2 };
    const struct bytes code = encoding->cursor.bytes;
    const size_t at = encoding->cursor.offset;
    const unsigned first = take(encoding);
    const unsigned second = take(encoding);
    const unsigned third = take(encoding);
    take_vector_prefix(encoding, first, second);
    encoding->map = first & 7;
    encoding->reg |= bit_as(~first, 4, 16);
    encoding->base |= bit_as(first, BASE_BIT, 16);
    encoding->index |= bit_as(~second, INDEX_BIT, 16);
    encoding->third |= bit_as(~third, 3, 16);
    encoding->has_new_destination = third >> 4 & 1;
    encoding->keeps_flags = third >> 2 & 1;
    encoding->opcode = take(encoding);
    take_modrm(encoding);
    if (encoding->cursor.failed || encoding->cursor.offset > ZYDIS_MAX_INSTRUCTION_LENGTH)
        return false;
    if (encoding->map == MAP_PROMOTED)
        return read_promoted(reading, encoding);
    uint8_t old[ZYDIS_MAX_INSTRUCTION_LENGTH];
    const size_t len = (size_t)min_u64(code.len, sizeof old);
    memcpy(old, code.data, len);
    old[at] &= (uint8_t)~(1U << BASE_BIT);
    old[at + 1] |= 1U << INDEX_BIT;
    if (!read_with_zydis(reading, (struct bytes){old, len}) ||
        reading->decoded.encoding != ZYDIS_INSTRUCTION_ENCODING_EVEX)
        return read_unknown(reading, encoding);
    renumber_registers(reading, encoding);
    return true;
}

/* RAO-INT, MOVRS and the user-mode MSR instructions have old prefixes, and opcodes that follow 0f 38. */
static bool read_escaped(struct zydis_reading *reading, struct encoding *encoding, unsigned byte)
{
    const unsigned rex = byte >> 4 == 4 ? byte : 0;
    if ((rex ? take(encoding) : byte) != OPCODE_ESCAPE || take(encoding) != 0x38)
        return false;
    encoding->map = 2;
    encoding->opcode = take(encoding);
    encoding->reg = bit_as(rex, 2, 8);
    encoding->index = bit_as(rex, 1, 8);
    encoding->base = bit_as(rex, 0, 8);
    take_modrm(encoding);
    encoding->third = encoding->reg;
    return (encoding->opcode >> 1 == 0x8a >> 1 || encoding->opcode == 0xf8 || encoding->opcode == 0xfc) &&
           read_unknown(reading, encoding);
}

/* The linker's stubs may have it, but no compiler does. */
static bool read_absolute_jump(struct zydis_reading *reading, struct encoding *encoding)
{
    cursor_take(&encoding->cursor, 2);
    if (!finish_shape(reading, encoding, sizeof(uint64_t)))
        return false;
    reading->decoded.mnemonic = ZYDIS_MNEMONIC_JMP;
    add_operand(reading, (ZydisDecodedOperand){.type = ZYDIS_OPERAND_TYPE_IMMEDIATE, .size = 64}, READ);
    return true;
}

bool read_extension(struct zydis_reading *reading, struct bytes code)
{
    static const char old_prefixes[] = "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3";
    struct encoding encoding = {.cursor =
                                    cursor_over(bytes_part(code, 0, min_u64(code.len, ZYDIS_MAX_INSTRUCTION_LENGTH)))};
    unsigned byte = take(&encoding);
    while (byte && strchr(old_prefixes, (int)byte))
        byte = take(&encoding);
    const size_t at = encoding.cursor.offset;
    if (byte == PREFIX_REX2 && at + 1 < code.len && !(code.data[at] & 0x88) && code.data[at + 1] == OPCODE_JMPABS)
        return read_absolute_jump(reading, &encoding);
    if (byte == PREFIX_REX2)
        return read_rex2(reading, &encoding);
    if (byte == PREFIX_EVEX)
        return read_evex(reading, &encoding);
    if (byte != PREFIX_VEX)
        return read_escaped(reading, &encoding, byte);
    const unsigned first = take(&encoding);
    take_vector_prefix(&encoding, first, take(&encoding));
    encoding.map = first & 0x1f;
    encoding.opcode = take(&encoding);
    take_modrm(&encoding);
    return read_unknown(reading, &encoding);
}
