#include "arch/arch.h"
#include "unit.h"

#include <elf.h>

#define CODE(text) ((struct bytes){(const uint8_t *)(text), sizeof(text) - 1})

UNIT_TEST(x86_branches_are_found_with_their_targets)
{
    /* nop; call .+21; jmp .-1; and a call that is cut short */
    const struct bytes code = CODE("\x90\xe8\x10\0\0\0\xe9\xfa\xff\xff\xff\xe8\0\0");
    struct direct_branch branch = {0};
    CU_ASSERT(find_direct_branch(arch_for(EM_X86_64), code, 0, &branch) && branch.offset == 1 &&
              branch.distance == 21 && branch.is_call);
    CU_ASSERT(find_direct_branch(arch_for(EM_X86_64), code, 2, &branch) && branch.offset == 6 &&
              branch.distance == UINT64_MAX && !branch.is_call);
    CU_ASSERT_FALSE(find_direct_branch(arch_for(EM_X86_64), code, 7, &branch));
    CU_ASSERT_FALSE(find_direct_branch(arch_for(EM_RISCV), code, 0, &branch));
    CU_ASSERT(ends_with_direct_call(arch_for(EM_386), bytes_part(code, 0, 6), &branch));
    CU_ASSERT_FALSE(ends_with_direct_call(arch_for(EM_386), bytes_part(code, 0, 11), &branch));
}

UNIT_TEST(an_x86_indirect_call_must_end_exactly_at_the_return_address)
{
    CU_ASSERT(arch_for(EM_X86_64)->branches->ends_with_indirect_call(CODE("\xff\xd0"))); /* call *%rax */
    CU_ASSERT(arch_for(EM_X86_64)->branches->ends_with_indirect_call(
        CODE("\xff\x14\xc5\0\x10\0\0"))); /* call *0x1000(,%rax,8) */
    CU_ASSERT_FALSE(
        arch_for(EM_X86_64)->branches->ends_with_indirect_call(CODE("\xff\x15\0\0"))); /* half of call *0(%rip) */
    CU_ASSERT_FALSE(arch_for(EM_X86_64)->branches->ends_with_indirect_call(CODE("\xff\xe0"))); /* jmp *%rax */
    CU_ASSERT(arch_for(EM_X86_64)->branches->starts_with_call(CODE("\x41\xff\xd4")));          /* call *%r12 */
    CU_ASSERT(arch_for(EM_X86_64)->branches->starts_with_return(CODE("\xf3\xc3")));            /* rep ret */
}

UNIT_TEST(aarch64_branches_are_found_only_on_word_boundaries)
{
    const struct bytes code = CODE("\xff\xff\xff\x97\x02\0\0\x14"); /* bl .-4; b .+8 */
    struct direct_branch branch = {0};
    CU_ASSERT(find_direct_branch(arch_for(EM_AARCH64), code, 0, &branch) && branch.distance == UINT64_MAX - 3 &&
              branch.is_call);
    CU_ASSERT(find_direct_branch(arch_for(EM_AARCH64), code, 1, &branch) && branch.offset == 4 &&
              branch.distance == 8 && !branch.is_call);
    CU_ASSERT(arch_for(EM_AARCH64)->branches->ends_with_indirect_call(CODE("\0\x01\x3f\xd6"))); /* blr x8 */
    CU_ASSERT(arch_for(EM_AARCH64)->branches->starts_with_return(CODE("\xc0\x03\x5f\xd6")));
}

UNIT_TEST(a_frame_lasts_from_its_set_up_to_the_return)
{
    const struct bytes code = CODE("\x55\x48\x89\xe5\x5d\xc3"); /* push %rbp; mov %rsp,%rbp; pop %rbp; ret */
    CU_ASSERT_FALSE(arch_for(EM_X86_64)->branches->ends_within_frame(bytes_part(code, 0, 2)));
    CU_ASSERT(arch_for(EM_X86_64)->branches->ends_within_frame(bytes_part(code, 0, 5)));
    CU_ASSERT_FALSE(arch_for(EM_X86_64)->branches->ends_within_frame(code));
}
