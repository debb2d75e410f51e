#include "machine/machine.h"

#include <Zydis/Zydis.h>
#include <elf.h>
#include <stdatomic.h>

#include "base/vec.h"
#include "machine/x86_64_probes.h"

enum {
    OPCODE_JCC_SHORT = 0x70,
    OPCODE_JCC_LONG = 0x80, /* after OPCODE_ESCAPE */
    OPCODE_LEA = 0x8d,
    OPCODE_INT3 = 0xcc,
    OPCODE_CALL = 0xe8,
    OPCODE_JMP_LONG = 0xe9,
    OPCODE_JMP_SHORT = 0xeb,
    OPCODE_ESCAPE = 0x0f,
    CONDITION_MASK = 0x0f,
    MODRM_MASK = 0xc7, /* all but the register operand */
    MODRM_RIP = 0x05,
};

static ZydisDecoder new_decoder(void)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return decoder;
}

static enum flow flow_of(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_CALL:
        return FLOW_CALL;
    case ZYDIS_MNEMONIC_JMP:
        return FLOW_JUMP;
    case ZYDIS_MNEMONIC_RET:
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_IRETQ:
    case ZYDIS_MNEMONIC_SYSRET:
    case ZYDIS_MNEMONIC_SYSEXIT:
    case ZYDIS_MNEMONIC_UIRET:
        return FLOW_RETURN;
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_HLT:
        return FLOW_TRAP;
    default:
        /* jcc, jrcxz, loop and xbegin */
        return decoded->raw.imm[0].is_relative ? FLOW_CONDITIONAL : FLOW_NEXT;
    }
}

static void describe_direct(const ZydisDecodedInstruction *decoded, const uint8_t *code, struct instruction *out)
{
    out->distance = (int32_t)decoded->raw.imm[0].value.s;
    out->relative_at = decoded->raw.imm[0].offset;
    out->relative_size = (uint8_t)(decoded->raw.imm[0].size / 8);
    out->use = out->flow == FLOW_CALL ? USE_CALL : USE_JUMP;
    /* With a prefix, the first byte is none of these. */
    if (code[0] == OPCODE_JMP_SHORT || code[0] == OPCODE_JMP_LONG) {
        out->is_plain_branch = true;
    } else if ((code[0] & ~CONDITION_MASK) == OPCODE_JCC_SHORT || code[0] == OPCODE_ESCAPE) {
        out->is_plain_branch = true;
        out->condition = decoded->opcode & CONDITION_MASK;
    }
}

static unsigned groups_of(ZydisAccessedFlagsMask flags, bool needs_all)
{
    const ZydisAccessedFlagsMask others =
        ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF;
    return (flags & ZYDIS_CPUFLAG_CF ? FLAG_CARRY : 0U) |
           ((needs_all ? (flags & others) == others : (flags & others) != 0) ? FLAG_OTHERS : 0U);
}

static void describe_flags(const ZydisDecodedInstruction *decoded, struct instruction *out)
{
    const ZydisAccessedFlags *flags = decoded->cpu_flags;
    /* With a count of 0, these leave the flags as they were. The kernel hands them back as they were. */
    const ZydisInstructionCategory category = decoded->meta.category;
    const bool may_leave = category == ZYDIS_CATEGORY_SHIFT || category == ZYDIS_CATEGORY_ROTATE ||
                           category == ZYDIS_CATEGORY_STRINGOP || category == ZYDIS_CATEGORY_SYSCALL ||
                           category == ZYDIS_CATEGORY_INTERRUPT;
    out->flags_read = groups_of(flags->tested, false) & ALL_FLAGS;
    out->flags_set =
        may_leave ? 0 : groups_of(flags->modified | flags->set_0 | flags->set_1 | flags->undefined, true) & ALL_FLAGS;
}

/* `*is_regular` says whether the bytes before the operands decide all but the distance. */
static bool decode_afresh(struct bytes code, struct instruction *out, bool *is_regular)
{
    const ZydisDecoder decoder = new_decoder();
    ZydisDecodedInstruction decoded;
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code.data, code.len, &decoded)))
        return false;
    *out = (struct instruction){
        .length = decoded.length,
        .operands_at = decoded.raw.disp.size     ? decoded.raw.disp.offset
                       : decoded.raw.imm[0].size ? decoded.raw.imm[0].offset
                                                 : decoded.length,
        .condition = CONDITION_ALWAYS,
        .flow = (uint8_t)flow_of(&decoded),
        /* The other opcodes that decode as nop are reserved for new instructions. */
        .is_nop = decoded.mnemonic == ZYDIS_MNEMONIC_NOP && (decoded.opcode == 0x90 || decoded.opcode == 0x1f),
        .is_filler = code.data[0] == OPCODE_INT3,
        .is_landing_mark = decoded.mnemonic == ZYDIS_MNEMONIC_ENDBR64,
    };
    describe_flags(&decoded, out);
    if (decoded.raw.imm[0].is_relative) {
        describe_direct(&decoded, code.data, out);
    } else if ((decoded.attributes & ZYDIS_ATTRIB_HAS_MODRM) && decoded.raw.disp.size &&
               (code.data[decoded.raw.modrm.offset] & MODRM_MASK) == MODRM_RIP) {
        out->distance = (int32_t)decoded.raw.disp.value;
        out->relative_at = decoded.raw.disp.offset;
        out->relative_size = 4;
        out->use = decoded.mnemonic == ZYDIS_MNEMONIC_LEA ? USE_ADDRESS : USE_ACCESS;
        out->is_nop = false;
    }
    /* These keep an opcode or a register where an immediate would be. */
    *is_regular =
        decoded.encoding != ZYDIS_INSTRUCTION_ENCODING_3DNOW && decoded.encoding != ZYDIS_INSTRUCTION_ENCODING_XOP;
    return true;
}

/*
 * Programs use a few thousand prefixes and opcodes over and over, so Zydis's answers are remembered in a trie of the
 * bytes before the operands. That is several times as fast. Threads share it without a lock: an entry is written once,
 * and one that loses a race wastes only a node.
 */
enum { TRIE_NODES = 4096, TRIE_ANSWERS = 1 << 15, IS_ANSWER = 1 << 15 };

static struct {
    atomic_ushort entries[TRIE_NODES][UINT8_MAX + 1]; /* 0, a node, or IS_ANSWER and an index */
    struct instruction answers[TRIE_ANSWERS];
    atomic_uint node_count;
    atomic_uint answer_count;
} trie;

static void remember(const uint8_t *code, const struct instruction *instruction)
{
    if (trie.node_count + instruction->operands_at >= TRIE_NODES || trie.answer_count >= TRIE_ANSWERS)
        return;
    const unsigned answer = trie.answer_count++;
    if (answer >= TRIE_ANSWERS)
        return;
    trie.answers[answer] = *instruction;
    for (unsigned i = 0, node = 0; i < instruction->operands_at && node < TRIE_NODES; i++) {
        atomic_ushort *entry = &trie.entries[node][code[i]];
        if (!*entry) {
            const bool is_last = i + 1 == instruction->operands_at;
            const unsigned value = is_last ? IS_ANSWER | answer : ++trie.node_count;
            if (!is_last && value >= TRIE_NODES)
                return;
            atomic_compare_exchange_strong(entry, &(unsigned short){0}, (unsigned short)value);
        }
        node = *entry;
    }
}

static bool decode(struct bytes code, struct instruction *out)
{
    unsigned entry = 0;
    for (size_t i = 0; i < code.len && entry < IS_ANSWER && (entry || i == 0); i++)
        entry = trie.entries[entry][code.data[i]];
    if (entry < IS_ANSWER) {
        bool is_regular = false;
        const bool is_valid = decode_afresh(code, out, &is_regular);
        if (is_regular)
            remember(code.data, out);
        return is_valid;
    }
    const struct instruction *answer = &trie.answers[entry - IS_ANSWER];
    if (answer->length > code.len)
        return false;
    const uint8_t *field = code.data + answer->relative_at;
    *out = *answer;
    if (answer->relative_size == sizeof(int32_t))
        out->distance = (int32_t)load_uint(field, sizeof(int32_t), LITTLE_ENDIAN_ORDER);
    else if (answer->relative_size == sizeof(int8_t))
        out->distance = (*field ^ 0x80) - 0x80;
    else if (answer->relative_size)
        out->distance = (int16_t)load_uint(field, sizeof(int16_t), LITTLE_ENDIAN_ORDER);
    return true;
}

static struct relocation_type relocation_type(uint32_t type)
{
    switch (type) {
    case R_X86_64_NONE:
        return (struct relocation_type){RELOCATION_NONE, 0};
    case R_X86_64_64:
    case R_X86_64_GOTOFF64:
        return (struct relocation_type){RELOCATION_ABSOLUTE, 8};
    case R_X86_64_32:
    case R_X86_64_32S:
        return (struct relocation_type){RELOCATION_ABSOLUTE, 4};
    case R_X86_64_PC32:
    case R_X86_64_PLT32:
        return (struct relocation_type){RELOCATION_RELATIVE, 4};
    case R_X86_64_PC64:
        return (struct relocation_type){RELOCATION_RELATIVE, 8};
    case R_X86_64_GOT32:
    case R_X86_64_GOTPCREL:
    case R_X86_64_GOTPCRELX:
    case R_X86_64_REX_GOTPCRELX:
        return (struct relocation_type){RELOCATION_INDIRECT, 4};
    case R_X86_64_GOT64:
    case R_X86_64_GOTPCREL64:
    case R_X86_64_GOTPLT64:
    case R_X86_64_PLTOFF64:
        return (struct relocation_type){RELOCATION_INDIRECT, 8};
    case R_X86_64_TLSGD:
    case R_X86_64_TLSLD:
    case R_X86_64_DTPOFF32:
    case R_X86_64_GOTTPOFF:
    case R_X86_64_TPOFF32:
    case R_X86_64_GOTPC32:
    case R_X86_64_GOTPC32_TLSDESC:
    case R_X86_64_SIZE32:
        return (struct relocation_type){RELOCATION_OTHER, 4};
    case R_X86_64_DTPOFF64:
    case R_X86_64_TPOFF64:
    case R_X86_64_GOTPC64:
    case R_X86_64_SIZE64:
        return (struct relocation_type){RELOCATION_OTHER, 8};
    case R_X86_64_TLSDESC_CALL:
        return (struct relocation_type){RELOCATION_OTHER, 0};
    default:
        return (struct relocation_type){RELOCATION_OTHER, 1};
    }
}

static bool starts_sequence(uint32_t type)
{
    return type == R_X86_64_TLSGD || type == R_X86_64_TLSLD;
}

/* The byte before the field is an opcode or a ModR/M byte, and no branch's opcode looks like RIP-relative ModR/M. */
static enum address_use use_of_field(struct bytes code, uint64_t offset)
{
    if (offset == 0 || offset > code.len)
        return USE_ACCESS;
    const uint8_t last = code.data[offset - 1];
    const uint8_t before = offset > 1 ? code.data[offset - 2] : 0;
    if (last == OPCODE_CALL)
        return USE_CALL;
    if (last == OPCODE_JMP_LONG || (before == OPCODE_ESCAPE && (last & ~CONDITION_MASK) == OPCODE_JCC_LONG))
        return USE_JUMP;
    return before == OPCODE_LEA && (last & MODRM_MASK) == MODRM_RIP ? USE_ADDRESS : USE_ACCESS;
}

struct full_instruction {
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool take_full(struct bytes *code, struct full_instruction *full)
{
    const ZydisDecoder decoder = new_decoder();
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code->data, code->len, &full->decoded, full->operands)))
        return false;
    *code = bytes_part(*code, full->decoded.length, code->len - full->decoded.length);
    return true;
}

/* A bit for each general register; 0 for any other operand. */
static uint32_t register_bit(const ZydisDecodedOperand *operand)
{
    if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
        return 0;
    const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value);
    return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15 ? 1U << (whole - ZYDIS_REGISTER_RAX) : 0;
}

static bool jumps_to_sum(struct bytes code)
{
    uint32_t sums = 0;
    struct full_instruction full;
    while (take_full(&code, &full)) {
        const ZydisMnemonic mnemonic = full.decoded.mnemonic;
        const uint32_t first = full.decoded.operand_count_visible ? register_bit(&full.operands[0]) : 0;
        if (code.len == 0)
            return (sums & first) != 0;
        if (!first || !(full.operands[0].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            continue;
        const bool is_sum = mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB ||
                            (mnemonic == ZYDIS_MNEMONIC_LEA && full.operands[1].mem.base != ZYDIS_REGISTER_RIP) ||
                            (mnemonic == ZYDIS_MNEMONIC_MOV && (sums & register_bit(&full.operands[1])));
        sums = is_sum ? sums | first : sums & ~first;
    }
    return false;
}

/* Optimised code has movslq (base,index,4). Without optimisation gcc scales the index first, with lea 0(,index,4). */
static bool indexes_words(struct bytes code)
{
    struct full_instruction full;
    while (take_full(&code, &full)) {
        const ZydisDecodedOperand *source = &full.operands[1];
        if (full.decoded.operand_count_visible == 2 && source->type == ZYDIS_OPERAND_TYPE_MEMORY &&
            source->mem.scale == 4 &&
            (full.decoded.mnemonic == ZYDIS_MNEMONIC_MOVSXD ||
             (full.decoded.mnemonic == ZYDIS_MNEMONIC_LEA && source->mem.base == ZYDIS_REGISTER_NONE)))
            return true;
    }
    return false;
}

static uint8_t invert(uint8_t condition)
{
    return condition ^ 1;
}

static uint8_t branch_length(uint8_t condition, enum branch_form form)
{
    return form == BRANCH_SHORT ? 2 : condition == CONDITION_ALWAYS ? 5 : 6;
}

static bool short_branch_reaches(int64_t distance)
{
    return distance >= INT8_MIN && distance <= INT8_MAX;
}

static void put_branch(struct buffer *out, uint8_t condition, enum branch_form form, int64_t distance)
{
    const bool is_short = form == BRANCH_SHORT;
    uint8_t opcode = is_short ? OPCODE_JMP_SHORT : OPCODE_JMP_LONG;
    if (condition != CONDITION_ALWAYS) {
        opcode = (uint8_t)((is_short ? OPCODE_JCC_SHORT : OPCODE_JCC_LONG) | condition);
        if (!is_short)
            buffer_put_char(out, OPCODE_ESCAPE);
    }
    buffer_add(out, &opcode, 1);
    buffer_put_uint(out, is_short ? 1 : 4, LITTLE_ENDIAN_ORDER, (uint64_t)distance);
}

static void put_nops(struct buffer *out, size_t len)
{
    if (len) {
        ZydisEncoderNopFill(buffer_reserve(out, len), len);
        out->len += len;
    }
}

static void put_filler(struct buffer *out, size_t len)
{
    buffer_repeat(out, (char)OPCODE_INT3, len);
}

const struct machine *machine_for(uint16_t elf_machine, bool is_64)
{
    static const struct machine x86_64 = {
        .decode = decode,
        .relocation_type = relocation_type,
        .starts_sequence = starts_sequence,
        .use_of_field = use_of_field,
        .jumps_to_sum = jumps_to_sum,
        .indexes_words = indexes_words,
        .invert = invert,
        .branch_length = branch_length,
        .short_branch_reaches = short_branch_reaches,
        .put_branch = put_branch,
        .put_nops = put_nops,
        .put_filler = put_filler,
        .make_probe = x86_64_make_probe,
        .stack_register = 7,
        .address_relocation = R_X86_64_64,
        .offset_relocation = R_X86_64_32,
        .no_relocation = R_X86_64_NONE,
        .relative_relocation = R_X86_64_PC32,
        .relative_size = 4,
        .filler_length = 1,
        /* A C++ pointer to a member function keeps a flag in the lowest bit. */
        .function_alignment = 2,
        .usual_alignment = 16,
    };
    return elf_machine == EM_X86_64 && is_64 ? &x86_64 : NULL;
}
