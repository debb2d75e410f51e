#include "arch/arch.h"

#include <elf.h>

static const struct relocation_fact relocations[] = {{R_SPARC_32, DEBUG_STORE, 4},
                                                     {R_SPARC_UA32, DEBUG_STORE, 4},
                                                     {R_SPARC_64, DEBUG_STORE, 8},
                                                     {R_SPARC_UA64, DEBUG_STORE, 8}};

const struct arch sparc_arch = {ARCH_RELOCATIONS(relocations)};
