#include "arch/arch.h"

#include <elf.h>

/* The two sizes of the machine number theirs alike. */
static const struct relocation_fact relocations[] = {{R_PPC_ADDR32, DEBUG_STORE, 4},
                                                     {R_PPC64_ADDR64, DEBUG_STORE, 8},
                                                     {R_PPC_REL24, .is_call = true},
                                                     {R_PPC_PLTREL24, .is_call = true},
                                                     {R_PPC_REL14, .reach = 1 << 15}};

const struct arch powerpc_arch = {ARCH_RELOCATIONS(relocations)};
