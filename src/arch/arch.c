#include "arch/arch.h"

#include <elf.h>

#include "arch/machine.h"
#include "base/arith.h"

const struct arch *arch_for(uint16_t elf_machine)
{
    enum { MACHINE_LOONGARCH = 258 }; /* which older C libraries lack */
    static const struct arch unknown;
    static const struct arch *const known[] = {
        [EM_X86_64] = &x86_64_arch, [EM_386] = &i386_arch,      [EM_AARCH64] = &aarch64_arch,
        [EM_ARM] = &arm_arch,       [EM_RISCV] = &riscv_arch,   [EM_XTENSA] = &xtensa_arch,
        [EM_PPC] = &powerpc_arch,   [EM_PPC64] = &powerpc_arch, [EM_S390] = &s390_arch,
        [EM_MIPS] = &mips_arch,     [EM_SPARCV9] = &sparc_arch, [MACHINE_LOONGARCH] = &loongarch_arch};
    return elf_machine < COUNT_OF(known) && known[elf_machine] ? known[elf_machine] : &unknown;
}

const struct machine *machine_for(uint16_t elf_machine, bool is_64)
{
    return is_64 ? arch_for(elf_machine)->machine : NULL;
}

struct relocation_fact relocation_fact(const struct arch *arch, uint32_t type)
{
    for (size_t i = 0; i < arch->relocation_count; i++)
        if (arch->relocations[i].type == type)
            return arch->relocations[i];
    return (struct relocation_fact){0};
}

/* Zeros are padding or data. */
enum code_ending take_ending_by_rules(const struct ending_rule *rules, struct cursor *code, size_t length)
{
    const uint64_t word = cursor_uint(code, length, LITTLE_ENDIAN_ORDER);
    while ((word & rules->mask) != rules->value)
        rules++;
    return word ? rules->ending : ENDING_UNCHANGED;
}

enum code_ending code_ending(const struct arch *arch, struct bytes code, char mapping)
{
    enum code_ending ending = ENDING_UNCHANGED;
    for (struct cursor cursor = cursor_over(code); arch->take_ending && cursor_left(&cursor);) {
        const enum code_ending next = arch->take_ending(&cursor, mapping);
        if (next != ENDING_UNCHANGED && (next != ENDING_NOP || ending == ENDING_UNCHANGED))
            ending = next == ENDING_NOP ? ENDING_OPEN : next;
    }
    return ending == ENDING_UNCHANGED ? ENDING_CLOSED : ending;
}

static bool is_direct_at(const struct branch_recogniser *branches, struct bytes code, size_t offset,
                         struct direct_branch *branch)
{
    *branch = (struct direct_branch){.offset = offset, .size = branches->direct_size};
    return bytes_contain(code, offset, branches->direct_size) && branches->is_direct(code.data + offset, branch);
}

bool find_direct_branch(const struct arch *arch, struct bytes code, size_t from, struct direct_branch *branch)
{
    const struct branch_recogniser *branches = arch->branches;
    for (size_t at = branches ? (size_t)align_up(from, branches->alignment) : code.len; at < code.len;
         at += branches->alignment)
        if (is_direct_at(branches, code, at, branch))
            return true;
    return false;
}

bool ends_with_direct_call(const struct arch *arch, struct bytes code, struct direct_branch *call)
{
    return arch->branches && is_direct_at(arch->branches, code, code.len - arch->branches->direct_size, call) &&
           call->is_call;
}
