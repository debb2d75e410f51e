#include "arch/arch.h"

#include <elf.h>

static const struct relocation_fact relocations[] = {{R_390_32, DEBUG_STORE, 4},
                                                     {R_390_64, DEBUG_STORE, 8},
                                                     {R_390_PLT32DBL, .is_call = true},
                                                     {R_390_PC16DBL, .reach = 1 << 16},
                                                     {R_390_PLT16DBL, .reach = 1 << 16}};

const struct arch s390_arch = {ARCH_RELOCATIONS(relocations)};
