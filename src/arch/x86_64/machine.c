#include <Zydis/Zydis.h>
#include <elf.h>

#include "arch/x86_64/x86_64.h"
#include "base/cursor.h"
#include "base/vec.h"

enum { CONDITION_NOT_BELOW = 3, CONDITION_ABOVE = 7 };

/* APX's, for instructions that start 4, 5 and 6 bytes before the field. Older C libraries do not name them. */
enum { FIRST_APX_RELOCATION = 43, LAST_APX_RELOCATION = 51 };

static struct relocation_type relocation_type(uint32_t type)
{
    static const uint32_t older[] = {R_X86_64_GOTPCRELX, R_X86_64_GOTTPOFF, R_X86_64_GOTPC32_TLSDESC};
    if (type >= FIRST_APX_RELOCATION && type <= LAST_APX_RELOCATION)
        type = older[(type - FIRST_APX_RELOCATION) % COUNT_OF(older)];
    switch (type) {
    case R_X86_64_NONE:
        return (struct relocation_type){RELOCATION_NONE, 0};
    case R_X86_64_64:
        return (struct relocation_type){RELOCATION_ABSOLUTE, 8};
    case R_X86_64_GOTOFF64:
        return (struct relocation_type){RELOCATION_ABSOLUTE, 8, .from_got = true};
    case R_X86_64_32:
    case R_X86_64_32S:
        return (struct relocation_type){RELOCATION_ABSOLUTE, 4};
    case R_X86_64_PC32:
    case R_X86_64_PLT32:
        return (struct relocation_type){RELOCATION_RELATIVE, 4, .from_field = true};
    case R_X86_64_PC64:
        return (struct relocation_type){RELOCATION_RELATIVE, 8, .from_field = true};
    case R_X86_64_GOT32:
        return (struct relocation_type){RELOCATION_INDIRECT, 4, .from_got = true};
    case R_X86_64_GOTPCREL:
    case R_X86_64_GOTPCRELX:
    case R_X86_64_REX_GOTPCRELX:
        return (struct relocation_type){RELOCATION_INDIRECT, 4, .from_field = true};
    case R_X86_64_GOTPCREL64:
        return (struct relocation_type){RELOCATION_INDIRECT, 8, .from_field = true};
    case R_X86_64_GOT64:
    case R_X86_64_GOTPLT64:
    case R_X86_64_PLTOFF64:
        return (struct relocation_type){RELOCATION_INDIRECT, 8, .from_got = true};
    case R_X86_64_GOTPC32:
        return (struct relocation_type){RELOCATION_GOT, 4, .from_field = true};
    case R_X86_64_GOTPC64:
        return (struct relocation_type){RELOCATION_GOT, 8, .from_field = true};
    case R_X86_64_TLSGD:
    case R_X86_64_TLSLD:
    case R_X86_64_GOTTPOFF:
    case R_X86_64_GOTPC32_TLSDESC:
        return (struct relocation_type){RELOCATION_OTHER, 4, .from_field = true};
    case R_X86_64_DTPOFF32:
    case R_X86_64_TPOFF32:
    case R_X86_64_SIZE32:
        return (struct relocation_type){RELOCATION_OTHER, 4};
    case R_X86_64_DTPOFF64:
    case R_X86_64_TPOFF64:
    case R_X86_64_SIZE64:
        return (struct relocation_type){RELOCATION_OTHER, 8};
    case R_X86_64_TLSDESC_CALL:
        return (struct relocation_type){RELOCATION_OTHER, 0};
    case R_X86_64_8:
    case R_X86_64_16:
        return (struct relocation_type){RELOCATION_OTHER, 1};
    default:
        return (struct relocation_type){RELOCATION_OTHER, 1, .from_field = true};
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

static struct relocation_use use_of_relocation(struct bytes code, uint64_t offset, uint32_t type)
{
    return (struct relocation_use){use_of_field(code, offset), relocation_type(type).size};
}

static bool may_be_field(struct bytes code, uint64_t offset, int64_t *target)
{
    if (!bytes_contain(code, offset, sizeof(int32_t)) || use_of_field(code, offset) == USE_ACCESS)
        return false;
    *target = (int64_t)(offset + sizeof(int32_t)) + (int32_t)load_uint(code.data + offset, 4, LITTLE_ENDIAN_ORDER);
    return true;
}

static uint64_t values_passing(uint16_t condition, uint64_t limit)
{
    return condition == CONDITION_ABOVE ? limit + 1 : condition == CONDITION_NOT_BELOW ? limit : 0;
}

static enum relation relation_of(uint16_t condition)
{
    /* By pairs: overflow, below, equal, not above, sign, parity, less, not greater. */
    static const enum relation relations[] = {RELATION_OTHER, RELATION_LESS,  RELATION_EQUAL, RELATION_LESS,
                                              RELATION_LESS,  RELATION_OTHER, RELATION_LESS,  RELATION_LESS};
    return condition > CONDITION_MASK ? RELATION_OTHER : relations[condition / 2] + condition % 2U;
}

static bool slot_of_stub(struct bytes code, uint64_t address, uint64_t *slot)
{
    struct instruction instruction;
    for (size_t at = 0; at < code.len && x86_64_decode(bytes_part(code, at, code.len - at), &instruction);
         at += instruction.length) {
        *slot = address + at + (uint64_t)(int64_t)instruction.distance;
        if (instruction.flow != FLOW_NEXT)
            return instruction.flow == FLOW_JUMP && instruction.use == USE_ACCESS;
    }
    return false;
}

static uint16_t invert(uint16_t condition)
{
    return condition ^ 1;
}

static uint8_t branch_length(uint16_t condition, enum branch_form form)
{
    return form == BRANCH_SHORT ? 2 : condition == CONDITION_ALWAYS ? 5 : 6;
}

static bool short_branch_reaches(uint16_t condition, int64_t distance)
{
    distance -= branch_length(condition, BRANCH_SHORT);
    return distance >= INT8_MIN && distance <= INT8_MAX;
}

static void put_branch(struct buffer *out, uint16_t condition, enum branch_form form, int64_t distance)
{
    const bool is_short = form == BRANCH_SHORT;
    uint8_t opcode = is_short ? OPCODE_JMP_SHORT : OPCODE_JMP_LONG;
    if (condition != CONDITION_ALWAYS) {
        opcode = (uint8_t)((is_short ? OPCODE_JCC_SHORT : OPCODE_JCC_LONG) | condition);
        if (!is_short)
            buffer_put_char(out, OPCODE_ESCAPE);
    }
    buffer_add(out, &opcode, 1);
    buffer_put_uint(out, is_short ? 1 : 4, LITTLE_ENDIAN_ORDER, (uint64_t)(distance - branch_length(condition, form)));
}

static struct fixup put_relocated_branch(struct buffer *out, uint16_t condition)
{
    const uint8_t length = branch_length(condition, BRANCH_LONG);
    put_branch(out, condition, BRANCH_LONG, length);
    return (struct fixup){(uint8_t)(length - 4), R_X86_64_PC32, -4};
}

static void set_target(uint8_t *code, const struct instruction *instruction, int64_t distance)
{
    store_uint(code + instruction->relative_at, field_size(instruction), LITTLE_ENDIAN_ORDER,
               (uint64_t)(distance - instruction->length));
}

static struct fixup relocate_target(uint8_t *code, const struct instruction *instruction)
{
    set_target(code, instruction, instruction->length);
    return (struct fixup){instruction->relative_at, R_X86_64_PC32, -instruction->relative_bias};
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

const struct machine x86_64_machine = {
    .decode = x86_64_decode,
    .describe = x86_64_describe,
    .decode_afresh = x86_64_decode_afresh,
    .relocation_type = relocation_type,
    .starts_sequence = starts_sequence,
    .use_of_relocation = use_of_relocation,
    .may_be_field = may_be_field,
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
    .make_guard = x86_64_make_guard,
    .role_in_leaf = x86_64_role_in_leaf,
    .put_call = x86_64_put_call,
    .put_return = x86_64_put_return,
    .may_disturb_segment = x86_64_may_disturb_segment,
    .make_snippet = x86_64_make_snippet,
    .flags_destroyed_by = x86_64_flags_destroyed_by,
    /* r10 is the static chain. */
    .argument_registers = 1U << RDI | 1U << RSI | 1U << RDX | 1U << RCX | 1U << R8 | 1U << R9 | 1U << R10,
    .result_registers = 1U << RAX | 1U << RDX,
    .saved_registers = 1U << RBX | 1U << RBP | 1U << RSP | 1U << R12 | 1U << R13 | 1U << R14 | 1U << R15,
    .stack_register = RSP,
    .frame_register = RBP,
    .link_register = NO_REGISTER,
    .per_thread_symbol = "is_known",
    .address_relocation = R_X86_64_64,
    .offset_relocation = R_X86_64_32,
    .no_relocation = R_X86_64_NONE,
    .relative_relocation = R_X86_64_PC32,
    .usual_branch_size = 3,
    .jump_boundary = 32,
    .filler_length = 1,
    .instruction_alignment = 1,
    .has_long_conditions = true,
    /* A C++ pointer to a member function keeps a flag in the lowest bit. */
    .function_alignment = 2,
    .usual_alignment = 16,
};
