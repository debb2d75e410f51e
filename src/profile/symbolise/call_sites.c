#include "profile/symbolise/call_sites.h"

#include "arch/arch.h"

static const struct arch *arch_of(const struct linked_file *binary)
{
    return arch_for(binary->view.header.e_machine);
}

/* Enough for any call that ends at `address`, or as much of that as the segment holds. */
static struct bytes code_before(const struct linked_file *binary, uint64_t address)
{
    struct bytes code = {0};
    for (uint64_t size = MAX_CALL_ENCODING; size && !code.len; size--)
        code = linked_code(binary, address - size, size);
    return code;
}

static struct bytes code_from(const struct linked_file *binary, uint64_t address)
{
    struct bytes code = {0};
    for (uint64_t size = MAX_CALL_ENCODING; size && !code.len; size--)
        code = linked_code(binary, address, size);
    return code;
}

struct decoded_call call_before(const struct linked_file *binary, uint64_t address)
{
    const struct arch *arch = arch_of(binary);
    const struct bytes code = code_before(binary, address);
    /* A separate debug file has symbols but no code. */
    if (!arch->branches || !code.len)
        return (struct decoded_call){.exists = true};
    struct direct_branch call = {0};
    const bool is_aligned = address % arch->branches->alignment == 0;
    const bool is_direct = is_aligned && ends_with_direct_call(arch, code, &call);
    const uint64_t target = address - call.size + call.distance;
    if (!is_direct || !linked_code(binary, target, 1).len)
        return (struct decoded_call){.exists = arch->branches->ends_with_indirect_call(code)};
    const struct function *function = linked_function_at(binary, target);
    return (struct decoded_call){true, function && function->offset == target ? function : NULL};
}

bool is_call_at(const struct linked_file *binary, uint64_t address)
{
    return arch_of(binary)->branches && arch_of(binary)->branches->starts_with_call(code_from(binary, address));
}

bool is_return_at(const struct linked_file *binary, uint64_t address)
{
    return arch_of(binary)->branches && arch_of(binary)->branches->starts_with_return(code_from(binary, address));
}

uint64_t find_direct_transfer(const struct linked_file *binary, const struct function *caller,
                              const struct function *callee)
{
    const struct bytes code = linked_code(binary, caller->offset, caller->size);
    struct direct_branch branch;
    for (size_t from = 0; find_direct_branch(arch_of(binary), code, from, &branch); from = branch.offset + 1)
        if (caller->offset + branch.offset + branch.distance == callee->offset)
            return caller->offset + branch.offset + branch.size - 1;
    return UINT64_MAX;
}

bool has_frame_at(const struct linked_file *binary, const struct function *function, uint64_t address)
{
    const struct bytes code = linked_code(binary, function->offset, address - function->offset + 1);
    return !arch_of(binary)->branches || !code.len || arch_of(binary)->branches->ends_within_frame(code);
}
