#include "arch/branch.h"

#include <elf.h>

#include "base/arith.h"
#include "base/cursor.h"

enum { X86_CALL = 0xe8, X86_JUMP = 0xe9, X86_INDIRECT = 0xff, X86_RETURN = 0xc3, X86_DIRECT_SIZE = 5 };
enum { A64_SIZE = 4, A64_B = 0x05, A64_BL = 0x25, A64_OFFSET_BITS = 26 };

/* Shrink-wrapping can put the frame's set-up after an early exit. Further on, most matches are by chance. */
enum { MAX_PROLOGUE_SIZE = 256 };

static bool is_x86(uint16_t machine)
{
    return machine == EM_X86_64 || machine == EM_386;
}

bool can_decode_branches(uint16_t machine)
{
    return is_x86(machine) || machine == EM_AARCH64;
}

static uint64_t sign_extend(uint64_t value, unsigned bits)
{
    const uint64_t sign = UINT64_C(1) << (bits - 1);
    return ((value & (2 * sign - 1)) ^ sign) - sign;
}

/* 0, which is no instruction, unless all four bytes are there. Instructions are little-endian on every AArch64. */
static uint64_t a64_word(struct bytes code, size_t offset)
{
    return bytes_contain(code, offset, A64_SIZE) ? load_uint(code.data + offset, A64_SIZE, LITTLE_ENDIAN_ORDER) : 0;
}

/* blr, with or without pointer authentication. */
static bool is_a64_indirect_call(uint64_t word)
{
    return (word & 0xfefff000) == 0xd63f0000;
}

static inline bool decode_direct(uint16_t machine, struct bytes code, size_t offset, struct direct_branch *branch)
{
    if (machine == EM_AARCH64) {
        const uint64_t word = a64_word(code, offset);
        const uint64_t opcode = word >> A64_OFFSET_BITS;
        *branch =
            (struct direct_branch){offset, A64_SIZE, sign_extend(word, A64_OFFSET_BITS) * A64_SIZE, opcode == A64_BL};
        return opcode == A64_BL || opcode == A64_B;
    }
    if (!bytes_contain(code, offset, X86_DIRECT_SIZE) ||
        (code.data[offset] != X86_CALL && code.data[offset] != X86_JUMP))
        return false;
    const uint64_t displacement = sign_extend(load_uint(code.data + offset + 1, 4, LITTLE_ENDIAN_ORDER), 32);
    *branch =
        (struct direct_branch){offset, X86_DIRECT_SIZE, X86_DIRECT_SIZE + displacement, code.data[offset] == X86_CALL};
    return true;
}

bool find_direct_branch(uint16_t machine, struct bytes code, size_t from, struct direct_branch *branch)
{
    if (!can_decode_branches(machine))
        return false;
    const size_t step = machine == EM_AARCH64 ? A64_SIZE : 1;
    for (size_t offset = (size_t)align_up(from, step); offset < code.len; offset += step)
        if (decode_direct(machine, code, offset, branch))
            return true;
    return false;
}

bool ends_with_direct_call(uint16_t machine, struct bytes code, struct direct_branch *call)
{
    const size_t size = machine == EM_AARCH64 ? A64_SIZE : X86_DIRECT_SIZE;
    return can_decode_branches(machine) && code.len >= size && decode_direct(machine, code, code.len - size, call) &&
           call->is_call;
}

/* The opcode "ff /2". */
static bool has_x86_indirect_call_opcode(struct bytes code)
{
    return code.len >= 2 && code.data[0] == X86_INDIRECT && (code.data[1] >> 3 & 7) == 2;
}

/* Whether `code` is exactly one such instruction: the opcode, ModRM, and the SIB and displacement that it asks for. */
static bool is_x86_indirect_call(struct bytes code)
{
    if (!has_x86_indirect_call_opcode(code))
        return false;
    const unsigned mode = code.data[1] >> 6;
    const bool has_index = mode != 3 && (code.data[1] & 7) == 4;
    const unsigned base = code.data[has_index && code.len > 2 ? 2 : 1] & 7U;
    const size_t displacement = mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
    return code.len == 2U + has_index + displacement;
}

bool ends_with_indirect_call(uint16_t machine, struct bytes code)
{
    if (machine == EM_AARCH64)
        return code.len >= A64_SIZE && is_a64_indirect_call(a64_word(code, code.len - A64_SIZE));
    for (size_t size = 2; is_x86(machine) && size <= MAX_CALL_ENCODING && size <= code.len; size++)
        if (is_x86_indirect_call(bytes_part(code, code.len - size, size)))
            return true;
    return false;
}

/* Skips a REX, rep, bnd or notrack prefix. */
static struct bytes x86_opcode(struct bytes code)
{
    const unsigned byte = code.len ? code.data[0] : 0;
    const bool is_prefix = byte >> 4 == 4 || byte == 0xf3 || byte == 0xf2 || byte == 0x3e;
    return bytes_part(code, is_prefix, code.len - is_prefix);
}

bool starts_with_call(uint16_t machine, struct bytes code)
{
    if (machine == EM_AARCH64)
        return a64_word(code, 0) >> A64_OFFSET_BITS == A64_BL || is_a64_indirect_call(a64_word(code, 0));
    code = x86_opcode(code);
    return is_x86(machine) && code.len >= 2 && (code.data[0] == X86_CALL || has_x86_indirect_call_opcode(code));
}

bool starts_with_return(uint16_t machine, struct bytes code)
{
    if (machine == EM_AARCH64) /* ret, with or without pointer authentication */
        return (a64_word(code, 0) & 0xfffff000) == 0xd65f0000;
    code = x86_opcode(code);
    return is_x86(machine) && code.len && code.data[0] == X86_RETURN;
}

bool ends_within_frame(uint16_t machine, struct bytes code)
{
    if (!code.len)
        return false;
    const struct bytes prologue = bytes_part(code, 0, min_u64(code.len - 1, MAX_PROLOGUE_SIZE));
    if (is_x86(machine)) /* after mov %rsp,%rbp, and not yet at the ret */
        return code.data[code.len - 1] != X86_RETURN && has_text(str_of_bytes(prologue), "\x89\xe5");
    for (size_t at = 0; machine == EM_AARCH64 && at < prologue.len; at += A64_SIZE)
        if ((a64_word(prologue, at) & 0xffc003ff) == 0x910003fd) /* add x29,sp,#n */
            return true;
    return false;
}
