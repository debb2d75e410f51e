/* How unwind and exception tables encode a pointer: a form in the low bits, and what it counts from in the high ones.
 */
#ifndef HOTCOLD_ELF_UNWIND_ENCODING_H
#define HOTCOLD_ELF_UNWIND_ENCODING_H

#include <stddef.h>
#include <stdint.h>

enum {
    ENCODING_NATIVE = 0x00,
    ENCODING_ULEB = 0x01,
    ENCODING_UDATA4 = 0x03,
    ENCODING_UDATA8 = 0x04,
    ENCODING_SDATA4 = 0x0b,
    ENCODING_SDATA8 = 0x0c,
    ENCODING_PC_RELATIVE = 0x10,
    ENCODING_INDIRECT = 0x80,
    ENCODING_OMITTED = 0xff,
};

/* Of an absolute or PC-relative pointer; 0 for any that a relocation cannot fill. */
static inline size_t encoded_size(uint8_t encoding)
{
    switch (encoding & ~(ENCODING_PC_RELATIVE | ENCODING_INDIRECT)) {
    case ENCODING_UDATA4:
    case ENCODING_SDATA4:
        return 4;
    case ENCODING_NATIVE:
    case ENCODING_UDATA8:
    case ENCODING_SDATA8:
        return 8;
    default:
        return 0;
    }
}

#endif
