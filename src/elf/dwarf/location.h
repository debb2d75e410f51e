/* How sample profiles spell a place in DWARF. */
#ifndef HOTCOLD_ELF_DWARF_LOCATION_H
#define HOTCOLD_ELF_DWARF_LOCATION_H

#include "elf/dwarf/debug_info.h"

struct frame_location {
    uint32_t line;          /* counted from the function's first, and wrapped to 16 bits */
    uint32_t discriminator; /* the base one alone */
    uint32_t copies;        /* of the source line that this code stands for, once unrolled or vectorised */
};

/* Takes one field off an LLVM discriminator: a single 1 bit for zero, else 7 or 14 bits. */
static inline uint32_t take_discriminator_field(uint32_t *packed)
{
    const uint32_t bits = *packed;
    const bool is_long = (bits & 0x40) != 0;
    *packed >>= bits & 1 ? 1 : is_long ? 14 : 7;
    return bits & 1 ? 0 : (bits >> 1 & 0x1f) | (is_long ? bits >> 2 & 0xfe0 : 0);
}

/* A discriminator `is_plain` if it is gcc's, or one of LLVM's flow-sensitive ones. */
static inline struct frame_location location_of_frame(const struct inline_frame *frame, bool is_plain)
{
    const uint32_t line = (frame->line - frame->function_line) & UINT16_MAX;
    uint32_t packed = frame->discriminator;
    if (is_plain)
        return (struct frame_location){line, packed, 1};
    const uint32_t base = take_discriminator_field(&packed);
    const uint32_t copies = take_discriminator_field(&packed);
    return (struct frame_location){line, base, copies ? copies : 1};
}

#endif
