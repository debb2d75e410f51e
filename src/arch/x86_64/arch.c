/* Nearly all 32-bit code has its branches, and ends, at the same places when it is read as 64-bit code. */
#include "arch/arch.h"

#include <elf.h>

#include "arch/x86_64/x86_64.h"
#include "base/arith.h"

enum { DIRECT_SIZE = 5, OPCODE_RETURN = 0xc3 };

static enum code_ending take_ending(struct cursor *code, char mapping)
{
    (void)mapping;
    const struct bytes rest = bytes_part(code->bytes, code->offset, cursor_left(code));
    struct instruction instruction;
    code->failed = !x86_64_decode(rest, &instruction);
    /* Two zeros are data or filler, which no code means to run through. */
    if (code->failed || (cursor_take(code, instruction.length).len == 2 && !rest.data[0] && !rest.data[1]))
        return ENDING_CLOSED;
    if (instruction.flow == FLOW_CALL || bytes_start_with(rest, "\x0f\x05") || bytes_start_with(rest, "\xcd\x80"))
        return ENDING_CALL; /* or a system call */
    return instruction.is_nop ? ENDING_NOP : falls_through(&instruction) ? ENDING_OPEN : ENDING_CLOSED;
}

static bool is_direct_branch(const uint8_t *code, struct direct_branch *branch)
{
    branch->distance = DIRECT_SIZE + (uint64_t)(int32_t)load_uint(code + 1, 4, LITTLE_ENDIAN_ORDER);
    branch->is_call = code[0] == OPCODE_CALL;
    return branch->is_call || code[0] == OPCODE_JMP_LONG;
}

static bool has_indirect_call_opcode(struct bytes code)
{
    return code.len >= 2 && code.data[0] == OPCODE_GROUP_5 && (code.data[1] & GROUP_MASK) == GROUP_CALL;
}

/* Whether `code` is exactly one such instruction: the opcode, ModRM, and the SIB and displacement that it asks for. */
static bool is_indirect_call(struct bytes code)
{
    if (!has_indirect_call_opcode(code))
        return false;
    const unsigned mode = code.data[1] >> 6;
    const bool has_index = mode != 3 && (code.data[1] & 7) == 4;
    const unsigned base = code.data[has_index && code.len > 2 ? 2 : 1] & 7U;
    const size_t displacement = mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
    return code.len == 2U + has_index + displacement;
}

static bool ends_with_indirect_call(struct bytes code)
{
    for (size_t size = 2; size <= MAX_CALL_ENCODING && size <= code.len; size++)
        if (is_indirect_call(bytes_part(code, code.len - size, size)))
            return true;
    return false;
}

/* Skips a REX, rep, bnd or notrack prefix. */
static struct bytes from_opcode(struct bytes code)
{
    const unsigned byte = code.len ? code.data[0] : 0;
    const bool is_prefix = byte >> 4 == 4 || byte == 0xf3 || byte == 0xf2 || byte == 0x3e;
    return bytes_part(code, is_prefix, code.len - is_prefix);
}

static bool starts_with_call(struct bytes code)
{
    code = from_opcode(code);
    return code.len >= 2 && (code.data[0] == OPCODE_CALL || has_indirect_call_opcode(code));
}

static bool starts_with_return(struct bytes code)
{
    code = from_opcode(code);
    return code.len && code.data[0] == OPCODE_RETURN;
}

/* After mov %rsp,%rbp, and not yet at the ret. */
static bool ends_within_frame(struct bytes code)
{
    return code.len && code.data[code.len - 1] != OPCODE_RETURN &&
           has_text(str_of_bytes(bytes_part(code, 0, min_u64(code.len - 1, MAX_PROLOGUE_SIZE))), "\x89\xe5");
}

static const struct branch_recogniser branches = {
    1, DIRECT_SIZE, is_direct_branch, ends_with_indirect_call, starts_with_call, starts_with_return, ends_within_frame};

static const struct relocation_fact relocations_64[] = {{R_X86_64_32, DEBUG_STORE, 4},
                                                        {R_X86_64_64, DEBUG_STORE, 8},
                                                        {R_X86_64_PLT32, .is_call = true},
                                                        {R_X86_64_PC8, .reach = 128}};

static const struct relocation_fact relocations_32[] = {{R_386_32, DEBUG_STORE, 4},
                                                        {R_386_PC32, .is_call = true},
                                                        {R_386_PLT32, .is_call = true},
                                                        {R_386_PC8, .reach = 128}};

const struct arch x86_64_arch = {
    ARCH_RELOCATIONS(relocations_64),  take_ending, &branches, &x86_64_machine, .relative_bias = 4,
    .compiles_no_short_branches = true};

const struct arch i386_arch = {
    ARCH_RELOCATIONS(relocations_32),  take_ending, &branches, .relative_bias = 4, .keeps_addends_in_code = true,
    .compiles_no_short_branches = true};
