#include "arch/x86_64/x86_64.h"

#include <stdatomic.h>

#include "arch/x86_64/extensions.h"
#include "base/cursor.h"
#include "base/vec.h"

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
    out->relative_at = decoded->raw.imm[0].offset;
    out->is_short = decoded->raw.imm[0].size < 32;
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

static void describe_instruction(const ZydisDecodedInstruction *decoded, const uint8_t *code, struct instruction *out)
{
    *out = (struct instruction){
        .length = decoded->length,
        .operands_at = decoded->raw.disp.size     ? decoded->raw.disp.offset
                       : decoded->raw.imm[0].size ? decoded->raw.imm[0].offset
                                                  : decoded->length,
        .condition = CONDITION_ALWAYS,
        .flow = (uint8_t)flow_of(decoded),
        /* The other opcodes that decode as nop are reserved for new instructions. */
        .is_nop = decoded->mnemonic == ZYDIS_MNEMONIC_NOP && (decoded->opcode == 0x90 || decoded->opcode == 0x1f),
        .is_filler = code[0] == OPCODE_INT3,
        .is_landing_mark = decoded->mnemonic == ZYDIS_MNEMONIC_ENDBR64,
    };
    describe_flags(decoded, out);
    if (decoded->raw.imm[0].is_relative) {
        describe_direct(decoded, code, out);
    } else if ((decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM) && decoded->raw.disp.size &&
               (code[decoded->raw.modrm.offset] & MODRM_MASK) == MODRM_RIP) {
        out->relative_at = decoded->raw.disp.offset;
        out->use = decoded->mnemonic == ZYDIS_MNEMONIC_LEA ? USE_ADDRESS : USE_ACCESS;
        out->is_nop = false;
    }
    if (out->use) {
        out->relative_bias = (uint8_t)(out->length - out->relative_at);
        const int64_t field = decoded->raw.imm[0].is_relative ? decoded->raw.imm[0].value.s : decoded->raw.disp.value;
        out->distance = (int32_t)(uint32_t)(out->length + field);
    }
}

static uint8_t register_number(ZydisRegister part)
{
    static const uint8_t numbers[] = {RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15};
    if ((unsigned)part >= NEW_REGISTERS)
        return (uint8_t)(FIRST_NEW_REGISTER + (unsigned)part - NEW_REGISTERS);
    const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
    return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15 ? numbers[whole - ZYDIS_REGISTER_RAX]
                                                                      : NO_REGISTER;
}

/* Without its number, which the cache cannot hold. */
static struct operand operand_of(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operand)
{
    struct operand out = {.size = (uint8_t)(operand->size / 8), .base = NO_REGISTER, .index = NO_REGISTER};
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        out.base = register_number(operand->reg.value);
        out.kind = out.base == NO_REGISTER ? OPERAND_NONE : OPERAND_REGISTER;
    } else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->visibility != ZYDIS_OPERAND_VISIBILITY_HIDDEN) {
        out.kind = OPERAND_MEMORY;
        out.base = register_number(operand->mem.base);
        out.index = register_number(operand->mem.index);
        out.scale = operand->mem.scale;
        out.field_at = decoded->raw.disp.offset;
        out.field_size = (uint8_t)(decoded->raw.disp.size / 8);
    } else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && !operand->imm.is_relative) {
        out.kind = OPERAND_CONSTANT;
        out.field_at = decoded->raw.imm[0].offset;
        out.field_size = (uint8_t)(decoded->raw.imm[0].size / 8);
    }
    return out;
}

static enum operation_kind kind_of(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVSXD:
    case ZYDIS_MNEMONIC_MOVZX:
    case ZYDIS_MNEMONIC_CDQE:
        return OPERATION_MOVE;
    case ZYDIS_MNEMONIC_LEA:
        return OPERATION_ADDRESS;
    case ZYDIS_MNEMONIC_ADD:
        return OPERATION_ADD;
    case ZYDIS_MNEMONIC_SUB:
        return OPERATION_SUBTRACT;
    case ZYDIS_MNEMONIC_AND:
        return OPERATION_MASK;
    case ZYDIS_MNEMONIC_CMP:
        return OPERATION_COMPARE;
    case ZYDIS_MNEMONIC_PUSH:
        return OPERATION_PUSH;
    case ZYDIS_MNEMONIC_CALL:
    case ZYDIS_MNEMONIC_JMP:
        return OPERATION_BRANCH;
    default:
        return decoded->meta.category == ZYDIS_CATEGORY_CMOV ? OPERATION_SELECT : OPERATION_OTHER;
    }
}

static enum operation_family family_of(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operands)
{
    const ZydisMnemonic mnemonic = decoded->mnemonic;
    if (decoded->attributes & ZYDIS_ATTRIB_HAS_LOCK)
        return FAMILY_ATOMIC;
    if (mnemonic == ZYDIS_MNEMONIC_MUL || mnemonic == ZYDIS_MNEMONIC_IMUL)
        return FAMILY_PRODUCT;
    if (mnemonic == ZYDIS_MNEMONIC_DIV || mnemonic == ZYDIS_MNEMONIC_IDIV)
        return FAMILY_QUOTIENT;
    if (mnemonic == ZYDIS_MNEMONIC_CMP || mnemonic == ZYDIS_MNEMONIC_TEST)
        return FAMILY_NONE;
    for (size_t i = 0; i < decoded->operand_count_visible; i++)
        if (operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER && register_number(operands[i].reg.value) == NO_REGISTER)
            return FAMILY_VECTOR;
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_BINARY:
        return FAMILY_SUM;
    case ZYDIS_CATEGORY_LOGICAL:
        return FAMILY_LOGIC;
    case ZYDIS_CATEGORY_SHIFT:
    case ZYDIS_CATEGORY_ROTATE:
        return FAMILY_SHIFT;
    case ZYDIS_CATEGORY_CMOV:
    case ZYDIS_CATEGORY_SETCC:
        return FAMILY_CHOICE;
    default:
        return FAMILY_NONE;
    }
}

static void add_operand(struct operation *out, struct operand operand, unsigned actions, bool is_own)
{
    if (operand.kind == OPERAND_REGISTER) {
        out->reads |= actions & ZYDIS_OPERAND_ACTION_MASK_READ ? 1U << operand.base : 0;
        out->writes |= actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? 1U << operand.base : 0;
    }
    if (operand.kind == OPERAND_NONE || !is_own)
        return;
    if ((actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) && (!out->result.kind || operand.kind == OPERAND_MEMORY))
        out->result = operand;
    if ((actions & ZYDIS_OPERAND_ACTION_MASK_READ) && (!out->inputs[1].kind || operand.kind == OPERAND_MEMORY))
        out->inputs[out->inputs[0].kind != OPERAND_NONE] = operand;
}

static void forget_inputs(struct operation *out)
{
    *out = (struct operation){.result = out->result, .writes = out->writes, .kind = OPERATION_MOVE};
}

static void describe_operation(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operands,
                               struct operation *out)
{
    const ZydisMnemonic mnemonic = decoded->mnemonic;
    *out = (struct operation){.kind = (uint8_t)kind_of(decoded), .family = (uint8_t)family_of(decoded, operands)};
    for (size_t i = 0; i < decoded->operand_count && mnemonic != ZYDIS_MNEMONIC_NOP; i++) {
        const bool is_also_read = (out->kind == OPERATION_SELECT && i == 0) || (out->kind == OPERATION_ADDRESS && i);
        add_operand(out, operand_of(decoded, &operands[i]),
                    operands[i].actions | (is_also_read ? ZYDIS_OPERAND_ACTION_READ : 0U),
                    i < decoded->operand_count_visible || mnemonic == ZYDIS_MNEMONIC_CDQE);
    }
    /* These are how compilers make a constant, from whatever a register held. */
    const bool cancels =
        (mnemonic == ZYDIS_MNEMONIC_XOR || mnemonic == ZYDIS_MNEMONIC_SUB || mnemonic == ZYDIS_MNEMONIC_SBB) &&
        decoded->operand_count_visible == 2 && operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
        operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER && operands[0].reg.value == operands[1].reg.value;
    if (cancels || mnemonic == ZYDIS_MNEMONIC_POP)
        forget_inputs(out);
    else if (out->kind == OPERATION_MOVE && !out->result.kind)
        out->kind = OPERATION_OTHER;
}

static void describe_scratch(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operands,
                             const struct operation *operation, struct instruction *out)
{
    bool is_read = operation->reads >> SCRATCH & 1;
    for (const ZydisDecodedOperand *operand = operands; operand < operands + decoded->operand_count && !out->is_nop;
         operand++) {
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
            is_read |= register_number(operand->mem.base) == SCRATCH || register_number(operand->mem.index) == SCRATCH;
        else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && register_number(operand->reg.value) == SCRATCH)
            is_read |= operand->size < 32 || (operand->actions & ZYDIS_OPERAND_ACTION_CONDWRITE);
    }
    out->flags_read = (out->flags_read | (is_read ? FLAG_SCRATCH : 0U)) & ALL_FLAGS;
    out->flags_set = (out->flags_set | (operation->writes >> SCRATCH & 1 ? FLAG_SCRATCH : 0U)) & ALL_FLAGS;
}

/* All that the bytes before an instruction's operands decide. */
struct instruction_form {
    struct instruction instruction;
    struct operation operation;
    bool is_or;
};

static int64_t signed_field(const uint8_t *code, size_t at, size_t size)
{
    if (size == sizeof(int32_t))
        return (int32_t)load_uint(code + at, sizeof(int32_t), LITTLE_ENDIAN_ORDER);
    if (size == sizeof(int8_t))
        return (code[at] ^ 0x80) - 0x80;
    const uint64_t bits = load_uint(code + at, size, LITTLE_ENDIAN_ORDER);
    return size == sizeof(int16_t) ? (int16_t)bits : (int64_t)bits;
}

static void fill_operation(const struct instruction_form *form, const uint8_t *code, struct operation *out)
{
    *out = form->operation;
    struct operand *const operands[] = {&out->result, &out->inputs[0], &out->inputs[1]};
    for (size_t i = 0; i < COUNT_OF(operands); i++)
        if (operands[i]->field_size)
            operands[i]->number = signed_field(code, operands[i]->field_at, operands[i]->field_size);
    if (form->is_or && out->inputs[1].kind == OPERAND_CONSTANT && out->inputs[1].number == -1)
        forget_inputs(out);
}

/* `*is_regular` says whether the form holds for all instructions that start so. */
static bool read_form(struct bytes code, struct instruction_form *form, bool *is_regular)
{
    struct zydis_reading reading;
    const ZydisDecodedInstruction *decoded = &reading.decoded;
    if (!read_with_zydis(&reading, code) && !read_extension(&reading, code))
        return false;
    describe_instruction(decoded, code.data, &form->instruction);
    describe_operation(decoded, reading.operands, &form->operation);
    describe_scratch(decoded, reading.operands, &form->operation, &form->instruction);
    form->is_or = decoded->mnemonic == ZYDIS_MNEMONIC_OR;
    /* These keep an opcode or a register where an immediate would be. */
    *is_regular =
        decoded->encoding != ZYDIS_INSTRUCTION_ENCODING_3DNOW && decoded->encoding != ZYDIS_INSTRUCTION_ENCODING_XOP;
    return true;
}

bool x86_64_decode_afresh(struct bytes code, struct instruction *instruction, struct operation *operation)
{
    struct instruction_form form;
    bool is_regular = false;
    if (!read_form(code, &form, &is_regular))
        return false;
    *instruction = form.instruction;
    fill_operation(&form, code.data, operation);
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
    struct instruction instructions[TRIE_ANSWERS];    /* as in `forms`, but dense, for the commonest question */
    struct instruction_form forms[TRIE_ANSWERS];
    atomic_uint node_count;
    atomic_uint answer_count;
} trie;

static void remember(const uint8_t *code, const struct instruction_form *form)
{
    const struct instruction *instruction = &form->instruction;
    if (trie.node_count + instruction->operands_at >= TRIE_NODES || trie.answer_count >= TRIE_ANSWERS)
        return;
    const unsigned answer = trie.answer_count++;
    if (answer >= TRIE_ANSWERS)
        return;
    trie.instructions[answer] = *instruction;
    trie.forms[answer] = *form;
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

/* NO_INDEX if there is none yet. */
static inline uint32_t find_answer(struct bytes code)
{
    unsigned entry = 0;
    for (size_t i = 0; i < code.len && entry < IS_ANSWER && (entry || i == 0); i++)
        entry = trie.entries[entry][code.data[i]];
    return entry < IS_ANSWER ? NO_INDEX : entry - IS_ANSWER;
}

static bool learn(struct bytes code, struct instruction *out)
{
    struct instruction_form form;
    bool is_regular = false;
    if (!read_form(code, &form, &is_regular))
        return false;
    if (is_regular)
        remember(code.data, &form);
    *out = form.instruction;
    return true;
}

bool x86_64_decode(struct bytes code, struct instruction *out)
{
    const uint32_t answer = find_answer(code);
    if (answer == NO_INDEX)
        return learn(code, out);
    const struct instruction *known = &trie.instructions[answer];
    if (known->length > code.len)
        return false;
    *out = *known;
    if (known->use)
        out->distance =
            (int32_t)(uint32_t)(known->length + signed_field(code.data, known->relative_at, field_size(known)));
    return true;
}

void x86_64_describe(struct bytes code, struct operation *out)
{
    const uint32_t answer = find_answer(code);
    if (answer != NO_INDEX)
        fill_operation(&trie.forms[answer], code.data, out);
    else if (!x86_64_decode_afresh(code, &(struct instruction){0}, out))
        *out = (struct operation){0};
}
