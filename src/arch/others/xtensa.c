#include "arch/arch.h"

enum { ASM_EXPAND = 11, SLOT0_OP = 20 };

static const struct relocation_fact relocations[] = {{ASM_EXPAND, .is_call = true}, {SLOT0_OP, .is_call = true}};

const struct arch xtensa_arch = {ARCH_RELOCATIONS(relocations)};
