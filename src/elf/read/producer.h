/* Tells code that a compiler made from code that may be hand-written, or from a tool whose habits are not known. */
#ifndef HOTCOLD_ELF_READ_PRODUCER_H
#define HOTCOLD_ELF_READ_PRODUCER_H

#include "elf/read/elf_view.h"

enum producer {
    PRODUCER_UNKNOWN,
    PRODUCER_LIKELY_COMPILER, /* distributions strip gcc's signature, but its habits show */
    PRODUCER_COMPILER,        /* gcc, or one that is built on LLVM, has signed it */
};

bool is_signed_by_compiler(const struct elf_view *view);
enum producer producer_of(const struct elf_view *view);

#endif
