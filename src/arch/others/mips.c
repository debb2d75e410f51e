#include "arch/arch.h"

#include <elf.h>

static const struct relocation_fact relocations[] = {{R_MIPS_32, DEBUG_STORE, 4},
                                                     {R_MIPS_64, DEBUG_STORE, 8},
                                                     {R_MIPS_26, .is_call = true},
                                                     {R_MIPS_CALL16, .is_call = true},
                                                     {R_MIPS_PC16, .reach = 1 << 17}};

const struct arch mips_arch = {ARCH_RELOCATIONS(relocations)};
