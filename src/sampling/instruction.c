#include "sampling/instruction.h"

#include "base/arith.h"

enum {
    X86_CALL = 0xe8,
    X86_JUMP = 0xe9,
    X86_INDIRECT = 0xff,
    X86_RETURN = 0xc3,
    X86_DIRECT_SIZE = 5,
    X86_MAX_INDIRECT_SIZE = 7,
    A64_SIZE = 4,
    MAX_PROLOGUE_SIZE = 256,
};

enum direct_kind { NOT_DIRECT, DIRECT_CALL, DIRECT_JUMP };

static bool is_x86(const struct image *image)
{
    return image->view.header.e_machine == EM_X86_64 || image->view.header.e_machine == EM_386;
}

static bool is_a64(const struct image *image)
{
    return image->view.header.e_machine == EM_AARCH64;
}

static uint64_t sign_extend(uint64_t value, unsigned bits)
{
    const uint64_t sign = UINT64_C(1) << (bits - 1);
    return ((value & (2 * sign - 1)) ^ sign) - sign;
}

static uint64_t a64_word(const struct image *image, uint64_t address)
{
    const struct bytes code = image_code(image, address, A64_SIZE);
    return load_uint(code.data, code.len, LITTLE_ENDIAN_ORDER);
}

static enum direct_kind direct_before(const struct image *image, uint64_t end, uint64_t *target)
{
    if (is_a64(image)) {
        const uint64_t word = end % A64_SIZE ? 0 : a64_word(image, end - A64_SIZE);
        *target = end - A64_SIZE + sign_extend(word, 26) * A64_SIZE;
        return word >> 26 == 0x25 ? DIRECT_CALL : word >> 26 == 0x05 ? DIRECT_JUMP : NOT_DIRECT; /* bl, b */
    }
    const struct bytes code = image_code(image, end - X86_DIRECT_SIZE, X86_DIRECT_SIZE);
    if (!code.len)
        return NOT_DIRECT;
    *target = end + sign_extend(load_uint(code.data + 1, 4, LITTLE_ENDIAN_ORDER), 32);
    return code.data[0] == X86_CALL ? DIRECT_CALL : code.data[0] == X86_JUMP ? DIRECT_JUMP : NOT_DIRECT;
}

/* Whether `code` is exactly one "ff /2" instruction. */
static bool is_x86_indirect_call(struct bytes code)
{
    if (code.len < 2 || code.data[0] != X86_INDIRECT || (code.data[1] >> 3 & 7) != 2)
        return false;
    const unsigned mode = code.data[1] >> 6;
    const bool has_index = mode != 3 && (code.data[1] & 7) == 4;
    const unsigned base = code.data[has_index && code.len > 2 ? 2 : 1] & 7U;
    const size_t displacement = mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
    return code.len == 2U + has_index + displacement;
}

static bool is_indirect_before(const struct image *image, uint64_t end)
{
    if (is_a64(image)) /* blr, with or without pointer authentication */
        return (a64_word(image, end - A64_SIZE) & 0xfefff000) == 0xd63f0000;
    for (uint64_t size = 2; size <= X86_MAX_INDIRECT_SIZE; size++)
        if (is_x86_indirect_call(image_code(image, end - size, size)))
            return true;
    return false;
}

struct decoded_call call_before(const struct image *image, uint64_t address)
{
    /* A separate debug file has symbols but no code. */
    if ((!is_x86(image) && !is_a64(image)) || !image_code(image, address - 1, 1).len)
        return (struct decoded_call){.exists = true};
    uint64_t target = 0;
    if (direct_before(image, address, &target) != DIRECT_CALL || !image_code(image, target, 1).len)
        return (struct decoded_call){.exists = is_indirect_before(image, address)};
    const struct function *function = image_function_at(image, target);
    return (struct decoded_call){true, function && function->offset == target ? function : NULL};
}

/* The opcode at `address` and the byte after it, past a REX, rep, bnd or notrack prefix. */
static struct bytes x86_opcode(const struct image *image, uint64_t address)
{
    const struct bytes first = image_code(image, address, 1);
    const unsigned byte = first.len ? first.data[0] : 0;
    const bool is_prefix = byte >> 4 == 4 || byte == 0xf3 || byte == 0xf2 || byte == 0x3e;
    const struct bytes two = image_code(image, address + is_prefix, 2);
    return two.len ? two : image_code(image, address + is_prefix, 1);
}

bool is_call_at(const struct image *image, uint64_t address)
{
    if (is_a64(image))
        return a64_word(image, address) >> 26 == 0x25 || is_indirect_before(image, address + A64_SIZE);
    const struct bytes code = x86_opcode(image, address);
    return is_x86(image) && code.len == 2 &&
           (code.data[0] == X86_CALL || (code.data[0] == X86_INDIRECT && (code.data[1] >> 3 & 7) == 2));
}

bool is_return_at(const struct image *image, uint64_t address)
{
    if (is_a64(image)) /* ret, with or without pointer authentication */
        return (a64_word(image, address) & 0xfffff000) == 0xd65f0000;
    const struct bytes code = x86_opcode(image, address);
    return is_x86(image) && code.len && code.data[0] == X86_RETURN;
}

uint64_t find_direct_transfer(const struct image *image, const struct function *caller, const struct function *callee)
{
    const uint64_t size = image_code(image, caller->offset, caller->size).len;
    for (uint64_t last = caller->offset; last - caller->offset < size; last++) {
        uint64_t target = 0;
        if (direct_before(image, last + 1, &target) != NOT_DIRECT && target == callee->offset)
            return last;
    }
    return UINT64_MAX;
}

bool has_frame_at(const struct image *image, const struct function *function, uint64_t address)
{
    const struct bytes code = image_code(image, function->offset, address - function->offset + 1);
    if ((!is_x86(image) && !is_a64(image)) || !code.len)
        return true;
    const size_t prologue = (size_t)min_u64(code.len - 1, MAX_PROLOGUE_SIZE);
    if (is_x86(image)) /* mov %rsp,%rbp */
        return code.data[code.len - 1] != X86_RETURN && memmem(code.data, prologue, "\x89\xe5", 2);
    for (size_t at = 0; at + A64_SIZE <= prologue; at += A64_SIZE)
        if ((load_uint(code.data + at, A64_SIZE, LITTLE_ENDIAN_ORDER) & 0xffc003ff) == 0x910003fd) /* add x29,sp,#n */
            return true;
    return false;
}
