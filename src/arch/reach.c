#include "arch/reach.h"

#include <elf.h>
#include <string.h>

#include "base/vec.h"

/* Numbers that <elf.h> lacks, or has under older names. */
enum { ARM_THM_CALL = 10, ARM_THM_JUMP11 = 102, ARM_THM_JUMP8 = 103, XTENSA_ASM_EXPAND = 11, XTENSA_SLOT0_OP = 20 };

enum { KIB = 1 << 10, MIB = 1 << 20 };

bool is_call_relocation(uint16_t machine, uint32_t type)
{
    switch (machine) {
    case EM_X86_64:
        return type == R_X86_64_PLT32;
    case EM_386:
        return type == R_386_PC32 || type == R_386_PLT32;
    case EM_ARM:
        return type == R_ARM_PC24 || type == R_ARM_CALL || type == R_ARM_JUMP24 || type == ARM_THM_CALL ||
               type == R_ARM_THM_JUMP24 || type == R_ARM_THM_JUMP19 || type == ARM_THM_JUMP11;
    case EM_AARCH64:
        return type == R_AARCH64_CALL26 || type == R_AARCH64_JUMP26;
    case EM_RISCV:
        return type == R_RISCV_CALL || type == R_RISCV_CALL_PLT || type == R_RISCV_JAL || type == R_RISCV_RVC_JUMP;
    case EM_XTENSA:
        return type == XTENSA_ASM_EXPAND || type == XTENSA_SLOT0_OP;
    case EM_PPC:
    case EM_PPC64:
        return type == R_PPC_REL24 || type == R_PPC_PLTREL24;
    case EM_S390:
        return type == R_390_PLT32DBL;
    case EM_MIPS:
        return type == R_MIPS_26 || type == R_MIPS_CALL16;
    default:
        return false;
    }
}

static const struct {
    uint16_t machine;
    uint16_t type;
    uint32_t reach;
} short_relocations[] = {
    {EM_X86_64, R_X86_64_PC8, 128},
    {EM_386, R_386_PC8, 128},
    {EM_ARM, R_ARM_THM_JUMP6, 128},
    {EM_ARM, ARM_THM_JUMP8, 256},
    {EM_ARM, ARM_THM_JUMP11, 2 * KIB},
    {EM_ARM, R_ARM_THM_PC8, KIB},
    {EM_ARM, R_ARM_THM_PC12, 4 * KIB},
    {EM_ARM, R_ARM_THM_ALU_PREL_11_0, 4 * KIB},
    {EM_ARM, R_ARM_PC13, 4 * KIB},
    {EM_ARM, R_ARM_ALU_PC_G0, 256},
    {EM_AARCH64, R_AARCH64_TSTBR14, 32 * KIB},
    {EM_AARCH64, R_AARCH64_CONDBR19, MIB},
    {EM_AARCH64, R_AARCH64_LD_PREL_LO19, MIB},
    {EM_AARCH64, R_AARCH64_ADR_PREL_LO21, MIB},
    {EM_RISCV, R_RISCV_RVC_BRANCH, 256},
    {EM_RISCV, R_RISCV_RVC_JUMP, 2 * KIB},
    {EM_RISCV, R_RISCV_BRANCH, 4 * KIB},
    {EM_RISCV, R_RISCV_JAL, MIB},
    {EM_PPC, R_PPC_REL14, 32 * KIB},
    {EM_PPC64, R_PPC64_REL14, 32 * KIB},
    {EM_S390, R_390_PC16DBL, 64 * KIB},
    {EM_S390, R_390_PLT16DBL, 64 * KIB},
    {EM_MIPS, R_MIPS_PC16, 128 * KIB},
};

uint64_t relocation_reach(uint16_t machine, uint32_t type)
{
    for (size_t i = 0; i < COUNT_OF(short_relocations); i++)
        if (short_relocations[i].machine == machine && short_relocations[i].type == type)
            return short_relocations[i].reach;
    return 0;
}

bool has_short_relocations(uint16_t machine)
{
    return machine != EM_X86_64 && machine != EM_386;
}

uint64_t callee_reach(uint16_t machine, const char *callee)
{
    /* glibc passes it the number of the system call in ip, the register that veneers destroy. */
    return machine == EM_ARM && strcmp(callee, "__libc_do_syscall") == 0 ? 16 * MIB : 0;
}

uint64_t veneer_size(uint16_t machine)
{
    /* GNU ld's for Armv6-M, and for a far AArch64 call. lld's are no larger. */
    return machine == EM_ARM ? 16 : machine == EM_AARCH64 ? 24 : 0;
}
