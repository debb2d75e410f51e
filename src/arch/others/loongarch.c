#include "arch/arch.h"

/* Older C libraries have no names for these. */
static const struct relocation_fact relocations[] = {{1, DEBUG_STORE, 4},          {2, DEBUG_STORE, 8},
                                                     {48, DEBUG_ADD, 2},           {50, DEBUG_ADD, 4},
                                                     {51, DEBUG_ADD, 8},           {53, DEBUG_SUBTRACT, 2},
                                                     {55, DEBUG_SUBTRACT, 4},      {56, DEBUG_SUBTRACT, 8},
                                                     {107, DEBUG_ADD, WIDTH_ULEB}, {108, DEBUG_SUBTRACT, WIDTH_ULEB}};

const struct arch loongarch_arch = {ARCH_RELOCATIONS(relocations)};
