/* Instructions that are newer than Zydis 4.0, read into its structures as far as decode.c looks at them. */
#ifndef HOTCOLD_ARCH_X86_64_EXTENSIONS_H
#define HOTCOLD_ARCH_X86_64_EXTENSIONS_H

#include <Zydis/Zydis.h>

#include "base/slice.h"

/* APX's %r16 to %r31 follow Zydis's own registers. */
enum { FIRST_NEW_REGISTER = 16, NEW_REGISTERS = ZYDIS_REGISTER_MAX_VALUE + 1 };

struct zydis_reading {
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

bool read_with_zydis(struct zydis_reading *reading, struct bytes code);
/* For what that refuses. */
bool read_extension(struct zydis_reading *reading, struct bytes code);

#endif
