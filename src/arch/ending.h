/* Whether control can run off the end of a piece of code, on each machine that has hand-written code in common use. */
#ifndef HOTCOLD_ARCH_ENDING_H
#define HOTCOLD_ARCH_ENDING_H

#include "base/slice.h"

enum code_ending {
    ENDING_CLOSED, /* or not known to be open */
    ENDING_CALL,   /* open, unless the callee never returns */
    ENDING_OPEN,
};

/* `code` starts with an instruction, and is little-endian. Nops at its end are passed over. */
enum code_ending code_ending(uint16_t machine, struct bytes code, bool is_thumb);

#endif
